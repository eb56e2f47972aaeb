"""The stored forms of reservations, their schemas, and what a malformed one does."""

import copy
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from berth.kube import kinds
from berth.kube.parse import schemas
from berth.model.constraints import Taint
from berth.model.objects import ObjectRef
from berth.model.reservation_terms import KOORDINATOR_PREFIX, Owner
from berth.model.reservations import Condition, Phase, ReservationStatus
from berth.model.selectors import matches
from berth.model.times import parse_instant
from berth.sandbox.install import shipped
from tests.objects import container, node, pod, reservation
from tests.reserving import says
from tests.world import World, stored

SAMPLES = Path(__file__).parents[2] / "stored"
STORED = (SAMPLES / "reservations-v1alpha1.yaml").read_text()
RESERVATION, SET, OPERATING, ASKING, PLACEHOLDER = yaml.safe_load_all(STORED)
MONDAY = parse_instant("2027-01-04T09:00:00Z")


def schema(plural):
    definition = yaml.safe_load((shipped("crds") / f"{plural}.yaml").read_text())
    return definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def fields(part, path=()):
    for name, each in part.get("items", part).get("properties", {}).items():
        yield (*path, name), each
        yield from fields(each, (*path, name))


def test_a_stored_reservation_is_read_whole():
    read = kinds.parse(RESERVATION)
    offer, template = read.terms, read.template
    assert (read.problem, read.starts, read.expires) == ("", MONDAY, MONDAY + 86400)
    assert (read.member_of, read.revision) == (ObjectRef(name="s", uid="s-uid"), "0123456789ab")
    assert (template.namespace, template.queue, template.priority) == ("team", "research", 5)
    assert read.amounts == {"cpu": 2000, "memory": 2**30}
    by_name, by_job = offer.owners
    assert by_name == Owner(ObjectRef("team", "p", "p-uid"))
    assert by_job.controller == ObjectRef("team", "j", "j-uid", "Job", "batch/v1", controller=True)
    selected = [matches(by_job.labels, {"app": "web", "tier": each}) for each in ("gold", "tin")]
    assert selected == [True, False]
    assert (offer.once, offer.restricted, offer.unschedulable) == (True, True, True)
    assert (offer.order, offer.restricted_to, offer.withheld) == (-3, {"cpu"}, {"cpu": 500})
    assert offer.taints == (Taint("k", "v", "NoSchedule"),)
    assert read.placeholder.name.startswith("s-0-")
    assert read.status == ReservationStatus(
        phase=Phase.AVAILABLE,
        node="n1",
        nominated="n2",
        allocatable={"cpu": 2000, "memory": 2**30},
        allocated={"cpu": 1500},
        owners=(ObjectRef("team", "p", "p-uid"),),
        conditions=(Condition("Resized", False, "InsufficientRoom", "It cannot grow.", MONDAY),),
    )


def test_a_stored_set_is_read_whole():
    read = kinds.parse(SET)
    assert (read.replicas, read.required_topology, read.scheduler) == (8, "rack", "second")
    assert read.status == (8, 7, 1, "Waiting", "Why not.")
    member = json.loads(read.member.manifest)
    assert member["metadata"]["labels"] == {"a": "b", "berth.dev/reservation-set": "s"}
    assert member["metadata"]["annotations"] == {"c": "d"}
    assert member["spec"] == SET["spec"]["template"]["spec"] | {"expires": "2027-01-05T09:00:00Z"}


@pytest.mark.parametrize("prefix", ["berth.dev/", KOORDINATOR_PREFIX])
def test_stored_annotations_are_read_whole(prefix):
    giver, asker = (
        kinds.parse(json.loads(json.dumps(each).replace("berth.dev/", prefix)))
        for each in (OPERATING, ASKING)
    )
    offer, wish = giver.terms, asker.reservation_affinity
    assert (giver.reservation_uid, offer.claimant) == ("r-uid", ObjectRef("team", "p", "p-uid"))
    assert (offer.owners, offer.order, offer.prefix) == ((Owner(ObjectRef("team")),), 2, prefix)
    assert (wish.required, wish.name, wish.exact, wish.prefix) == (True, "s-0", {"cpu"}, prefix)
    assert [each.key for each in wish.tolerations] == ["k"]
    (term,) = wish.terms
    candidates = {"app": "web", "tier": "x"}, {"app": "web"}, {"tier": "x"}
    assert [matches(term, each) for each in candidates] == [True, False, False]


def test_a_stored_placeholder_is_recognised():
    assert kinds.parse(RESERVATION).backed_by(kinds.parse(PLACEHOLDER))


def has(value, path):
    if isinstance(value, list):
        return any(has(each, path) for each in value)
    return not path or (path[0] in value and has(value[path[0]], path[1:]))


def test_the_stored_objects_have_every_field_and_each_is_described():
    single, several = schema("reservations"), schema("reservationsets")
    assert [
        path for path, each in (*fields(single), *fields(several)) if not each.get("description")
    ] == []
    member = several["properties"]["spec"]["properties"]["template"]["properties"].pop("spec")
    assert member == single["properties"]["spec"]
    files = "v5/reservation-devices.yaml", "v6/booking-over.yaml", "v6/node-loss.yaml"
    later = (each for file in files for each in yaml.safe_load_all((SAMPLES / file).read_text()))
    samples = [RESERVATION, *(each for each in later if each["kind"] == "Reservation")]
    assert [path for path, _ in fields(single) if not has(samples, path)] == []
    assert [path for path, _ in fields(several) if not has(SET, path)] == []


def with_spec(**spec):
    return reservation("r", model=pod("r", 4, **spec))


def test_a_template_is_defaulted_as_a_pod_is():
    bare = {"resources": {"requests": {"cpu": 0.5}, "limits": {"cpu": 2, "memory": 1e9}}}
    made = with_spec(hostNetwork=True, containers=[bare | {"ports": [{"containerPort": 80}]}])
    world = World(node("n1"), made).settle().add(pod("stranger", ports=[80])).settle()
    assert world.status("r").allocatable == {"cpu": 500, "memory": 10**9}
    assert world.node("stranger") == ""


BAD_OPERATOR = {"matchExpressions": [{"key": "a", "operator": "Near"}]}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (reservation("r", "lots"), '"lots" is not a quantity'),
        (reservation("r", -1), '"-1" is not a quantity'),
        (reservation("r", 4, owners=[{"labelSelector": BAD_OPERATOR}]), "owners[0].labelSelector"),
        (reservation("r", 4, owners=[{"selector": {}}]), 'unknown field "selector"'),
        (reservation("r", 4, preAllocation=True), "preAllocation is not supported"),
        (reservation("r", 4, ttl="9999999h"), "longer than 100 years"),
        (
            reservation("r", 4, annotations={"berth.dev/reservation-restricted-options": "{"}),
            "reservation-restricted-options is not valid JSON",
        ),
        (with_spec(containers=[]), "no containers"),
        (with_spec(containers=container()), "containers: "),
        (with_spec(nodeSelector={"gpu": True}), "nodeSelector.gpu: true is not a string"),
        (with_spec(resourceClaims=[{"name": "gpu"}]), "needs either"),
        (
            with_spec(resourceClaims=[{"name": "a", "resourceClaimName": "c"}]),
            "only claim templates",
        ),
    ],
)
@pytest.mark.parametrize("edited", [False, True])
def test_a_malformed_one_says_so_and_holds_nothing_until_it_is_mended(bad, cause, edited):
    world = World(node("n1", 4), reservation("r", 4) if edited else bad).settle()
    world.add(bad, pod("other", 4)).settle()
    assert says(world, "Scheduled") == (False, "Invalid")
    assert cause in world.status("r").condition("Scheduled").message
    assert (world.node("other"), world.holds()) == ("n1", {})
    assert world.remove("other").add(reservation("r", 4)).settle().status("r").phase == "Available"


def shaped(shape):
    """Values that have the right types, and any content."""
    if isinstance(shape, list):
        return st.lists(shaped(shape[0]), max_size=2)
    if isinstance(shape, dict) and str in shape:
        return st.dictionaries(shaped(str), shaped(shape[str]), max_size=2)
    if isinstance(shape, dict):
        return st.fixed_dictionaries({}, optional={k: shaped(each) for k, each in shape.items()})
    words = ["", "1", "cpu", "pods", "In", "Exists", "Gt", "DoNotSchedule", "Always", "a b"]
    leaves = {str: st.sampled_from(words), int: st.integers(-1, 2), bool: st.booleans()}
    return leaves[shape[0] if isinstance(shape, tuple) else shape]


PARTS = sorted(schemas.TEMPLATE["spec"].keys() - {"schedulerName"})


@pytest.mark.parametrize("part", PARTS)
@given(data=st.data())
@settings(max_examples=25, deadline=None)
def test_whatever_a_template_holds_it_is_placed_or_says_why_not(part, data):
    made = copy.deepcopy(reservation("r", 1, backing="Pod"))
    made["spec"]["template"]["spec"][part] = data.draw(shaped(schemas.TEMPLATE["spec"][part]))
    world = World(node("n1", 4), stored(made))
    world.cycle()
    world.cycle()
    assert world.ledger.reservations.effective["uid"].status.condition("Scheduled")
