"""How the commands print DRA devices, and what they say to a user who may not read them."""

import json
import re
from types import SimpleNamespace

import pytest
import typer

from berth.cli import answers, as_json, as_text, drafts, placed_devices
from berth.explain import cluster as views
from berth.explain import devices
from berth.explain.tasks import recorded
from berth.explain.usage import UsageReport, UsedHours
from berth.kube import kinds
from berth.kube.client.api import ApiError
from berth.kube.informer import list_once
from berth.model.settings import Settings
from tests import devices as dra
from tests import objects
from tests.objects import GPU, node, queue, reservation
from tests.unit.cli.test_manifests import drafted
from tests.unit.cli.test_output import MANUAL, NASTY, fields
from tests.unit.explain.test_explain import listed, surveyed
from tests.unit.scheduler.devices.scenes import CLASS, asking, cluster, one_by_one, pod
from tests.world import World, stored

ESCAPED = r"[red]x[/]:smile:\x1b[2J\x9b"
TEAM = {"berth.dev/queue": "team"}


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "dumb", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def world():
    world = cluster(
        *(node("m"), dra.mig_slice("m", 8), dra.network_slice("fabric", [dra.device("link")])),
        *(
            dra.taint_rule("t", NASTY, pool="a", device="gpu-3"),
            queue("team", limit={GPU: "1500m"}),
        ),
        gpus=4,
        shareable=True,
    )
    on_a = {"nodeSelector": {"kubernetes.io/hostname": "a"}}
    return one_by_one(
        world,
        pod("notebook", "quarter", labels=TEAM, **on_a),
        reservation("r", model=pod("x", "two", **on_a)),
        asking("slice", dra.mig_request()),
        pod("late", **on_a),
        asking("odd", dra.request("gpu", 1, f"device.driver == r'''{NASTY}'''")),
    )


def printed(world, how, capsys):
    ledger, found = surveyed(world), {}
    for name in ("notebook", "late", "odd"):
        fresh = listed(world)
        how.explanations(answers.for_task(fresh, fresh.task(world.get(name).uid)))
        found[name] = capsys.readouterr().out
    for command, arguments in {
        "nodes": (views.nodes(ledger), devices.remote(ledger)),
        "holds": (views.holds(ledger),),
        "queues": (views.tree(ledger),),
    }.items():
        getattr(how, command)(*arguments)
        found[command] = capsys.readouterr().out
    return found


def test_text_is_narrow_and_short_and_a_tenants_words_stay_text(world, capsys):
    text = printed(world, as_text, capsys)
    assert all(
        len(each) <= 80 and each.isprintable() for each in "".join(text.values()).split("\n")
    )
    assert [ESCAPED in text[each] for each in ("late", "odd", "nodes")] == [True] * 3
    assert len(text["nodes"].splitlines()) < 30
    assert "deviceclass.resource" not in "".join(text.values())


def test_text_says_who_has_what_and_what_is_left(world, capsys):
    text = {name: " ".join(each.split()) for name, each in printed(world, as_text, capsys).items()}
    assert 'Devices gpu-0 (memory=10Gi) for request "gpu" of claim "quarter"' in text["notebook"]
    assert "gpu-0 on a has memory=30Gi left: used by default/notebook" in text["late"]
    assert "gpu-1 taken reserved by Reservation r" in text["nodes"]
    assert re.search(r"gpu.nvidia.com \S+ 0.25 0 2 1.75 4 ", text["nodes"])
    assert re.search(r"gpu-0-counter-set split \d+ of 15 partitions are free 7 dev", text["nodes"])
    assert "a r gpu-1 (memory=40Gi) reserved" in text["holds"]
    assert "team nvidia.com/gpu 0.25 0 0 0.25 - 1.5" in text["queues"]
    assert "class/mig.nvidia.com" in text["queues"]
    assert "class/gpu.nvidia.com" not in text["queues"]


def test_a_queue_shows_the_name_that_its_quota_has(capsys):
    world = cluster(queue("team", limit={CLASS: "1"}), pod("p", labels=TEAM))
    as_text.queues(views.tree(surveyed(world)))
    assert capsys.readouterr().out.split()[-8:] == [
        "team",
        "class/gpu.nvidia.com",
        "1",
        "0",
        "0",
        "1",
        "-",
        "1",
    ]


def test_usage_shows_parts_of_devices_under_both_names(capsys):
    as_text.usage(UsageReport(0, 3600, [UsedHours("q", "f", {CLASS: 250, GPU: 250})]))
    lines = [" ".join(each.split()) for each in capsys.readouterr().out.splitlines()]
    assert lines[1:] == ["class/", f"QUEUE FLAVOR gpu.nvidia.com {GPU}", "q f 0.25 0.25"]


def test_json_has_bytes_and_the_manual_names_every_field(world, capsys):
    found = {name: json.loads(each) for name, each in printed(world, as_json, capsys).items()}
    shared = found["nodes"]["items"][0]["devices"][0]
    assert (shared["state"], shared["left"]) == ("shared", {f"{dra.DRIVER}/memory": 30 * 2**30})
    assert shared["uses"][0]["holders"][0]["name"] == "notebook"
    assert found["odd"]["items"][0]["deviceRequests"][0]["supply"]["obstacle"] == "selector"
    named = {each for each in fields(list(found.values())) if "/" not in each}
    assert named - set(re.findall(r"`(\w+)`", MANUAL.read_text())) == set()


def test_json_has_no_device_fields_without_dra(capsys):
    world = World(node("a", 4, gpu=1), reservation("r", 3), objects.pod("p", 2, gpu=1)).settle()
    as_json.explanations(answers.for_task(listed(world), world.get("p")))
    as_json.nodes(views.nodes(surveyed(world)))
    as_json.holds(views.holds(surveyed(world)))
    assert not re.search(r'(?i)device\w*"|"taken"', capsys.readouterr().out)


class Api:
    """Serves these manifests, and answers 403 for one kind."""

    def __init__(self, forbidden, *manifests):
        self.forbidden = forbidden
        self.manifests = [stored(each, f"uid-{n}") for n, each in enumerate(manifests)]

    def _at(self, path):
        if self.forbidden in path.split("/")[1:]:
            raise ApiError(403, "forbidden")
        paths = {(each.api_version, each.name): each.path for each in kinds.KINDS}
        for each in self.manifests:
            where, metadata = paths[each["apiVersion"], each["kind"]], each["metadata"]
            if path in (where(), where(metadata.get("namespace", ""), metadata["name"])):
                yield each

    async def pages(self, path, decoder):
        yield {"items": list(self._at(path))}

    async def get(self, path):
        if path == "/apis/resource.k8s.io/v1":
            return {"resources": [{"kind": "Any", "name": self.forbidden}]}
        return next(self._at(path), None)


def api(forbidden):
    waiting = dra.pod("claims", "c"), objects.pod("gpu", gpu=1), objects.pod("cpu", 1)
    return Api(forbidden, node("a"), dra.gpu_class(), dra.gpu_slice("a"), dra.claim("c"), *waiting)


async def test_the_listing_counts_devices_for_nodes_too():
    ledger = await list_once.load_ledger(api(""), Settings(), for_filters=False)
    assert views.nodes(ledger)[0].resources[GPU].idle == 1000


@pytest.mark.parametrize("kind", ["resourceclaims", "resourceslices", "deviceclasses"])
async def test_without_one_kind_no_device_is_shown_as_free(kind):
    ledger = await list_once.load_ledger(api(kind), Settings(), for_filters=False)
    (view,) = views.nodes(ledger)
    assert (view.devices, GPU in view.resources) == (None, False)
    assert list_once.without_devices(ledger) == f"you cannot list {kind}"


@pytest.mark.parametrize(("name", "nodes"), [("claims", None), ("gpu", None), ("cpu", 1)])
async def test_without_one_kind_a_pod_that_needs_devices_gets_its_recorded_reason(name, nodes):
    ledger = await list_once.load_ledger(api("resourceclaims"), Settings())
    answer = answers.for_task(ledger, next(each for each in ledger.pods if each.name == name))
    assert (answer.items[0][1].nodes, bool(answer.notes)) == (nodes, nodes is None)


async def test_without_one_kind_a_file_with_claims_is_refused(capsys):
    ledger = await list_once.load_ledger(api("resourceslices"), Settings())
    with pytest.raises(typer.Exit):
        drafts.for_draft(ledger, drafted(pod("p"), world=SimpleNamespace(ledger=ledger)))
    assert "you cannot list resourceslices" in capsys.readouterr().err


@pytest.mark.parametrize("forbidden", ["", "resourceclaims"])
async def test_a_bound_pods_devices_are_read_from_its_claims(forbidden):
    raw = stored(dra.pod("p", "c", node="a"))
    raw.setdefault("status", {})["extendedResourceClaimStatus"] = {"resourceClaimName": "e"}
    claims = (dra.allocated(dra.claim(name), "a", f"gpu-{name}") for name in "ce")
    value = kinds.parse(raw)
    found, notes = await placed_devices.add(Api(forbidden, *claims), recorded(value), value, raw)
    given = [(each.claim, each.result.device.name) for each in found.devices or ()]
    assert (given, len(notes)) == (([], 1) if forbidden else ([("c", "gpu-c"), ("", "gpu-e")], 0))
