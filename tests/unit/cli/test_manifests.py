"""Manifests for `explain -f`: as people save them, and as the cluster would complete them."""

import json

import pytest
import yaml

from berth.cli.manifests import dry_apply, load
from berth.cli.manifests.load import BadManifest
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer, Verdict
from berth.model.storage import PVC
from tests import objects
from tests.objects import deployment, job, manifest, node, pod, priority_class, reservation
from tests.world import World

TEXT = """\
# Café
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels:
    app.kubernetes.io/version: "2"
  annotations:
spec:
  schedulerName: berth
  containers:
  - name: main
    resources:
      limits:
        cpu: 1.5
"""
VALUE = yaml.safe_load(TEXT)
LIST = {"apiVersion": "v1", "kind": "List", "items": [VALUE]}


def drafted(*manifests, data=None, world=None):
    found = load.read(data or json.dumps(manifests).encode(), "f.yaml")
    dry_apply.check(found)
    return dry_apply.draft(found, [], (world or World()).ledger, "team")


def pods(*manifests, **options):
    return [each for _, each in drafted(*manifests, **options).tasks]


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(TEXT.replace("\n", end).encode() for end in ("\r\n", "\r", "\t\n")),
        f"---\n# nothing\n---\n{TEXT}---\napiVersion: v1\nkind: Service\n...\n".encode(),
        "---\n".encode("utf-8-sig") + TEXT.encode("utf-8-sig"),
        yaml.safe_dump(LIST).encode(),
        json.dumps(VALUE, indent="\t").encode("utf-16"),
        (json.dumps(LIST) + '\n{"apiVersion": "v1", "kind": "Secret"}').encode(),
        json.dumps(VALUE).replace('"2"', '"\\ud83d\\udd2c"').encode(),
        TEXT.replace("spec:", "spec:\n  activeDeadlineSeconds: 60.0").encode(),
        json.dumps(VALUE | {"status": {"phase": "Failed"}}).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    (found,) = pods(data=data)
    assert (found.path, found.requests["cpu"], found.pending) == ("team/web", 1500, True)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("1.5", "1,5", 'line 15: spec.containers[0].resources.limits.cpu: "1,5" is not a quantity'),
        ('"2"', "2", "line 7: metadata.labels.app.kubernetes.io/version: 2 is not a string"),
        ("resources", "resouces", "line 13: spec.containers[0].resouces: no such field"),
        ("  schedulerName", "\tschedulerName", "line 10: a tab"),
        ("web", "{{ .Release.Name }}", "line 5: this is a template"),
        ("kind: Pod", "kind: pod", "line 3: no such kind as v1 pod: did you mean v1 Pod?"),
        ("kind: Pod", "kind: Deploymnet", "line 3: no such kind as v1 Deploymnet: did you mean"),
        ("apiVersion: ", "apiVersion:\xa0", "line 2: a no-break space"),
        ("  schedulerName", "\xa0\xa0schedulerName", "line 10: a no-break space"),
        ("# Café", "```yaml", "line 1: a backtick"),
        ("kind: Pod\n", "", "line 2: this object has no kind"),
        ("  name: web\n", "", "line 4: this Pod has no metadata.name"),
        ("1.5\n", f"1.5\n{TEXT}", "line 17: apiVersion is given twice"),
        ("schedulerName", "priorityClassName", "line 2: Pod web: there is no PriorityClass berth"),
        ("main", "ma\x1bin", "line 12: a control character"),
        (TEXT, '{"kind": "Pod",\n}', "line 2: Expecting property name"),
        (TEXT, "hello", "line 1: this is not a Kubernetes object"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, complaint):
    with pytest.raises(BadManifest) as raised:
        drafted(data=TEXT.replace(old, new).encode())
    assert str(raised.value).startswith(f"f.yaml, {complaint}")


@pytest.mark.parametrize(
    ("kind", "spec", "complaint"),
    [
        ("Flavor", {"nodeLabel": {"a": "b"}}, "did you mean nodeLabels?"),
        ("Flavor", {"nodeLabels": {"a": 1}}, "spec.nodeLabels.a: 1 is not a string"),
        ("Flavor", {"nodeLabels": {}}, "this Flavor has no spec.nodeLabels"),
        ("Queue", {"flavours": []}, "did you mean flavors?"),
        ("Queue", {"flavors": {"h100": {}}}, "is not a list"),
        ("Queue", {"flavors": [{"name": "a", "limits": {}}]}, "did you mean limit?"),
        ("Queue", {"minRunTime": "1m"}, "did you mean minRuntime?"),
        ("Queue", {"budget": {"period": "1d", "hours": {"cpu": "1h"}}}, "is not a quantity"),
    ],
)
def test_a_quota_that_would_count_as_absent_is_a_fault(kind, spec, complaint):
    with pytest.raises(BadManifest) as raised:
        drafted(manifest("berth.dev/v1alpha1", kind, "x", spec=spec))
    assert complaint in str(raised.value)


def test_a_time_without_quotes_is_a_string():
    text = yaml.safe_dump(reservation("r", 1, startsAt="X")).replace("X", "2030-01-01T00:00:00Z")
    assert drafted(data=text.encode()).objects[0].starts == 1893456000


def test_workloads_make_as_many_pods_as_their_controllers_would():
    cron = manifest("batch/v1", "CronJob", "c", spec={"jobTemplate": job(pod("c", 1), 2)})
    found = drafted(deployment(pod("d", 1), 3), job(pod("j", 1), 4, parallelism=9), cron)
    titles = [title for title, _ in found.tasks]
    assert titles == ["Deployment d"] * 3 + ["Job j"] * 4 + ["CronJob c"] * 2


def test_a_kind_whose_pods_cannot_be_known_is_said_to_be_left_out():
    found = drafted(deployment(pod("agent", 1)) | {"kind": "DaemonSet"})
    assert (found.tasks, found.notes[0][:27]) == ([], "DaemonSet agent is left out")


def test_priorities_come_from_classes_anywhere_in_the_file():
    classes = priority_class("usual", 5, globalDefault=True), priority_class("polite", 9)
    classes[1]["preemptionPolicy"] = "Never"
    found = pods(pod("a"), pod("b", priority_class="polite"), *classes)
    assert [(each.priority, each.can_preempt) for each in found] == [(5, True), (9, False)]


def test_limit_ranges_and_runtime_classes_add_to_the_requests():
    default = {"type": "Container", "defaultRequest": {"cpu": "1", "memory": "1Ki"}}
    (found,) = pods(
        manifest("v1", "LimitRange", "l", spec={"limits": [default]}),
        manifest("node.k8s.io/v1", "RuntimeClass", "vm", overhead={"podFixed": {"cpu": "250m"}}),
        pod("p", 2, runtimeClassName="vm"),
    )
    assert found.requests == {"cpu": 2250, "memory": 1024, "pods": 1}


def test_claims_are_made_for_templates_and_get_the_default_class():
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    template = {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
    scratch = [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": template}}]
    found = drafted(
        objects.storage_class("fast", annotations=default),
        objects.stateful_set(pod("db", volumes=scratch), claims=[template]),
    )
    claims = {each.name: each.storage_class for each in found.objects if isinstance(each, PVC)}
    assert claims == {"data-db-0": "fast", "db-0-tmp": "fast"}
    assert verdicts(World(node("a")), found) == [Verdict.FITS]


def test_what_exists_is_taken_as_it_is():
    world = World(node("a"), pod("p", 1, namespace="team", node="a"))
    found = drafted(pod("p", 99), world=world)
    assert (found.objects, found.tasks) == ([], [("Pod p", world.get("p"))])


def test_an_owner_finds_the_reservation_that_is_in_the_same_file():
    found = drafted(pod("own", 4, labels={"owner": "r"}), pod("other", 1), reservation("r", 4))
    assert verdicts(World(node("a", 4)), found) == [Verdict.FITS, Verdict.WAITING, Verdict.FITS]


@pytest.mark.parametrize(("replicas", "verdict"), [(2, Verdict.FITS), (3, Verdict.WAITING)])
def test_a_reservation_set_is_placed_all_or_none(replicas, verdict):
    spec = {"replicas": replicas, "template": {"spec": reservation("r", 2)["spec"]}}
    found = drafted(manifest("berth.dev/v1alpha1", "ReservationSet", "s", spec=spec))
    assert verdicts(World(node("a", 4)), found) == [verdict] * replicas


def verdicts(world, found):
    rehearsal = DryRunScheduler(world.ledger)
    rehearsal.add(found.objects)
    explainer = Explainer(rehearsal)
    return [explainer.explain(each).verdict for _, each in found.tasks]
