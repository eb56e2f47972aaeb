"""Whatever a tenant writes harms only its own object, which says so."""

import copy
import json
import random

import pytest

from berth.kube import kinds
from berth.kube.client import deep_json
from berth.kube.parse.schemas import PREFERRED, REQUIRED
from berth.model.pods import Pod
from berth.model.reservations import Reservation, ReservationSet
from berth.model.times import timestamp
from tests.objects import HOSTNAME, container, manifest, node, operating_pod, pod, reservation
from tests.world import START, World, stored

TEXTS = [
    *("", " ", "0", "-1", "1", "true", "1e999999", "1e-999999", "9" * 5000, "8Ei", "NaN", "٣", "²"),
    *("1ns", "876000h", "9" * 12 + "h", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
    *("\x1b[2J", "[bold]x[/]", "a\nb", "\0", "\u202e", "x" * 40_000, "pods", "Reservation"),
    *(
        "null",
        "{}",
        "[]",
        "[{}]",
        "[null]",
        "[[]]",
        "[" * 9000,
        '"',
        '{"name": "\\ud800"}',
        "1e999",
    ),
]
VALUES = [*TEXTS, None, True, 0, -1, 2**31, 2**63 - 1, -(2**63), 1.5, 1e308, [], {}, [None], [{}]]
KEYS = [
    *(
        f"berth.dev/{name}"
        for name in (
            *("gang", "gang-min", "gang-topology-required", "gang-topology-preferred", "queue"),
            *("expected-runtime", "hold-after", "backfill", "borrowed-until", "placeholder"),
            *("operating-mode", "reservation-owners", "reservation-current-owner"),
            *("reservation-affinity", "reservation-allocated", "reservation-order"),
            *("reservation-restricted-options", "exact-match-reservation", "reservation-ignored"),
        )
    ),
    *("node.koordinator.sh/reservation", "koordinator.sh/priority", "volcano.sh/task-spec"),
    *("gang.scheduling.koordinator.sh/groups", "scheduling.k8s.io/group-name"),
]
REQUIREMENT = {"key": "k", "operator": "NotIn", "values": ["v"]}
SELECTOR = {"matchLabels": {"a": "b"}, "matchExpressions": [REQUIREMENT]}
TERM = {"labelSelector": SELECTOR, "topologyKey": HOSTNAME, "matchLabelKeys": ["a"]}
OWNERS = [{"labelSelector": SELECTOR}, {"object": {"name": "x"}, "controller": {"kind": "Job"}}]
AFFINITY = {
    "reservationSelector": {"a": "b"},
    REQUIRED: {"reservationSelectorTerms": [{"matchExpressions": [REQUIREMENT]}]},
    "tolerations": [{"key": "k", "operator": "Exists"}],
}
EMBEDDED = {
    "berth.dev/reservation-owners": OWNERS,
    "berth.dev/reservation-affinity": AFFINITY,
    "berth.dev/reservation-current-owner": {"namespace": "default", "name": "x", "uid": "u"},
    "node.koordinator.sh/reservation": {"resources": {"cpu": "1"}},
}
ORNATE = pod(
    "x",
    1,
    "1Gi",
    ports=[80],
    labels={"a": "b"},
    priority=1,
    overhead={"cpu": "1m"},
    initContainers=[container("init", 1)],
    tolerations=[{"key": "k", "operator": "Exists"}],
    topologySpreadConstraints=[TERM | {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}],
    affinity={
        "nodeAffinity": {
            REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [REQUIREMENT]}]},
            PREFERRED: [{"weight": 1, "preference": {"matchExpressions": [REQUIREMENT]}}],
        },
        "podAntiAffinity": {REQUIRED: [TERM], PREFERRED: [{"weight": 1, "podAffinityTerm": TERM}]},
    },
)
# Only the neighbour tolerates the second node, so that nothing valid can take its room.
APART = {"key": "apart", "value": "yes", "effect": "NoSchedule"}


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def mutated(value, rng):
    """With one value or key, anywhere in it, replaced or left out."""
    value, places = json.loads(json.dumps(value)), []
    pending = [value]
    while pending:
        parent = pending.pop()
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            pending += [parent[key]] if isinstance(parent[key], list | dict) else []
    parent, key = rng.choice(places)
    if isinstance(parent, dict) and rng.random() < 0.25:
        moved = parent.pop(key)
        parent.update({rng.choice(TEXTS): moved} if rng.random() < 0.5 else {})
    else:
        parent[key] = copy.deepcopy(rng.choice(VALUES))
    return value


def odd_metadata(rng):
    annotations = {key: rng.choice(TEXTS) for key in rng.sample(KEYS, rng.randint(0, 3))}
    if rng.random() < 0.5:
        key = rng.choice(list(EMBEDDED))
        annotations[key] = json.dumps(mutated(EMBEDDED[key], rng))
    values = ["", "0", "true", "Reservation", "9" * 63]
    labels = {key: rng.choice(values) for key in rng.sample(KEYS, 2)}
    labels |= {"berth.dev/operating-mode": "Reservation"} if rng.random() < 0.5 else {}
    return {"labels": labels, "annotations": annotations}


def odd_pod(rng):
    """The API server checks the types in a pod, but hardly the sizes."""
    return pod(
        "x",
        1,
        rng.choice(["1", "1", "1n", "8Ei", "1e999999"]),
        node=rng.choice([None, "a"]),
        grace=rng.choice([0, 30, 2**63 - 1]),
        activeDeadlineSeconds=rng.choice([None, 1, 2**31 - 1]),
        restartPolicy="Never",
        **odd_metadata(rng),
    )


def odd_reservation(rng):
    odd = reservation("x", model=ORNATE, backing=rng.choice(["None", "Pod"]), owners=OWNERS)
    odd["spec"]["template"] = mutated(odd["spec"]["template"], rng)
    if rng.random() < 0.3:
        odd["metadata"] |= odd_metadata(rng)
    if rng.random() < 0.3:
        times = [*TEXTS, *(timestamp(START + 2) for _ in range(9))]
        odd["spec"][rng.choice(["ttl", "expires", "startsAt"])] = rng.choice(times)
    return odd


def odd_set(rng):
    spec = {"replicas": 2, "template": {"spec": odd_reservation(rng)["spec"]}}
    return manifest("berth.dev/v1alpha1", "ReservationSet", "x", spec=spec)


def odd_koordinator_reservation(rng):
    """Its definition leaves the owners and the status unchecked too."""
    odd = reservation("x", 1, api_version="scheduling.koordinator.sh/v1alpha1")
    odd["spec"]["owners"] = [mutated(each, rng) for each in OWNERS]
    status = {
        "phase": "Pending",
        "nodeName": "a",
        "allocatable": {"cpu": "1"},
        "currentOwners": [{"name": "x"}],
        "conditions": [{"type": "Ready", "lastTransitionTime": timestamp(START)}],
    }
    return odd | {"status": mutated(status, rng)}


def beside_a_neighbour(*odd):
    """Returns the world, in which a well-formed pod has been scheduled all the same."""
    world = World(node("a"), node("b", taints=[APART]), *odd).settle()
    world.add(pod("neighbour", 1, tolerations=[APART], nodeSelector={HOSTNAME: "b"})).wait(3)
    assert world.node("neighbour") == "b"
    return world


def complaint(world):
    if found := world.find("x", ReservationSet):
        return found.status.message
    if found := world.find("x", Reservation):
        return found.status.condition("Scheduled").message
    return world.report("x").message


@pytest.mark.parametrize("make", [odd_pod, odd_reservation, odd_set, odd_koordinator_reservation])
def test_nothing_that_a_tenant_writes_harms_another(make):
    refused = 0
    for seed in range(300):
        print("seed", seed)
        world = beside_a_neighbour(make(random.Random(seed)))
        for value in world.objects.values():
            task = world.ledger.task(value.uid)
            if isinstance(value, Pod) and value.running:
                assert world.ledger.charges[value.uid].from_idle == value.requests
            elif task and task.problem and world.ledger.is_pending_for_us(task):
                refused += 1
                assert task.condition.reason == task.problem.reason
                assert task.condition.message.isprintable()
    assert refused > 30


def test_nothing_in_a_pod_group_harms_another():
    status = {"phase": "Running", "running": 1, "conditions": [{"type": "Unschedulable"}]}
    member = pod("x", 1, annotations={"scheduling.k8s.io/group-name": "g"})
    for seed in range(200):
        print("seed", seed)
        rng = random.Random(seed)
        choices = {
            "minMember": rng.choice([-1, 0, 1, 2**63 - 1]),
            "minTaskMember": {rng.choice(TEXTS): rng.choice([-1, 1, 2**63 - 1]) for _ in "ab"},
            "minResources": {rng.choice(["cpu", *TEXTS]): rng.choice(TEXTS)},
            "queue": rng.choice(TEXTS),
            "networkTopology": {"mode": rng.choice(VALUES)},
        }
        spec = dict(rng.sample(list(choices.items()), rng.randint(1, 2)))
        group = manifest("scheduling.volcano.sh/v1beta1", "PodGroup", "g", spec=spec)
        world = beside_a_neighbour(group | {"status": mutated(status, rng)}, member)
        assert world.node("x") or complaint(world).isprintable()


def apart(terms, requirements=1, values=1):
    each = REQUIREMENT | {"values": [f"v{index}" for index in range(values)]}
    term = {"labelSelector": {"matchExpressions": [each] * requirements}, "topologyKey": HOSTNAME}
    return {"podAntiAffinity": {REQUIRED: [term] * terms}}


def wishing(text):
    return pod("x", annotations={"berth.dev/reservation-affinity": text})


def reserving(**template):
    return reservation("x", model=pod("x", 1, **template))


def in_a_set(member):
    spec = {"template": {"spec": member["spec"]}}
    return manifest("berth.dev/v1alpha1", "ReservationSet", "x", spec=spec)


PAST_A_LIMIT = {
    "limit of 2^53": pod("x", "1e999999"),
    "limit is 64": pod("x", resources={f"a.b/r{index}": 1 for index in range(65)}),
    "17 terms about other pods": pod("x", affinity=apart(17)),
    "129 requirements in all": pod("x", affinity=apart(3, 43)),
    "10002 values and namespaces in all": pod("x", affinity=apart(2, 1, 5001)),
    "1025 host ports": pod("x", ports=range(1, 1026)),
    "257 claims": pod("x", claims=[f"c{index}" for index in range(257)]),
    "longer than 32768": wishing(" " * 32769),
    "nested more than 16": wishing("[" * 17),
    "not valid Unicode": wishing('{"name": "\\ud800"}'),
    "longer than 100 years": pod("x", annotations={"berth.dev/hold-after": "999999h"}),
    "limit of 10000": pod("x", annotations={"berth.dev/gang": "g", "berth.dev/gang-min": "10001"}),
    "more than 20000 fields": reserving(containers=[{}] * 20_000),
    "nested more than 32": reserving(anything=nested(40)),
    "130 requirements in all": reserving(affinity=apart(13, 10)),
    "template is nested more than 32": in_a_set(reserving(anything=nested(40))),
    "1280 requirements": reservation(
        "x", 1, owners=[{"labelSelector": {"matchExpressions": [REQUIREMENT] * 5}}] * 256
    ),
}


@pytest.mark.parametrize("words", PAST_A_LIMIT)
def test_past_a_limit_an_object_is_refused_and_says_why(words):
    assert words in complaint(beside_a_neighbour(PAST_A_LIMIT[words]))


def test_a_pod_at_the_limits_is_scheduled():
    assert World(node("a"), pod("x", affinity=apart(16, 8, 78))).settle().node("x") == "a"


def test_a_bound_pod_past_a_limit_keeps_its_room_and_its_ports():
    world = World(node("a", 4), pod("x", 3, node="a", ports=[80], affinity=apart(3, 43)))
    world.add(pod("large", 2), pod("web", ports=[80])).settle()
    assert "Insufficient cpu" in world.report("large").message
    assert "ports" in world.report("web").message


def test_an_operating_pod_with_too_many_owners_runs_and_is_warned():
    owners = {"berth.dev/reservation-owners": json.dumps([{"object": {"name": "a"}}] * 257)}
    world = beside_a_neighbour(operating_pod("x", 1, owner="o", annotations=owners))
    assert (world.node("x"), world.holds()) == ("a", {})
    assert "257 owners" in world.notices("x", "InvalidAnnotation")[0]


def test_json_as_deep_as_the_api_server_stores_is_read():
    raw = stored(pod("x", 1, annotations={"brackets": '\\"[{' * 99}))
    raw["metadata"]["managedFields"] = [{"fieldsV1": "DEEP"}]
    text = json.dumps([raw, raw]).replace('"DEEP"', '{"f:a]":' * 9990 + "{}" + "}" * 9990)
    for decoder in (deep_json.WHOLE, kinds.PODS.decoders.page):
        items = deep_json.loads(f'{{"items":{text}}}'.encode(), decoder)["items"]
        assert [kinds.parse(each) for each in items] == [kinds.parse(raw)] * 2
