"""Who may use a Reservation's room, how much of it, and which Reservation is chosen."""

import json

import pytest

from berth.ledger.index.reservations import ReservationIndex
from berth.model.reservations import Reservation
from tests.objects import (
    GPU,
    HOSTNAME,
    ZONE,
    claim,
    node,
    owned_by,
    pod,
    reservation,
    taint,
    volume,
)
from tests.reserving import consumers, owner, requiring, reusable, says
from tests.world import World

GI = 2**30
TERMS = "requiredDuringSchedulingIgnoredDuringExecution"


def settled(*manifests, **config):
    return World(*manifests, **config).settle()


def replica():
    made = pod("web-5d9-x", 1, namespace="a", labels={"app": "web", "pod-template-hash": "5d9"})
    parent = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d9", "uid": "rs"}
    made["metadata"]["ownerReferences"] = [parent | {"controller": True}]
    return made


WEB = {"matchLabels": {"app": "web"}}


@pytest.mark.parametrize(
    ("owners", "matches"),
    [
        ([{"object": {"name": "web-5d9-x", "apiVersion": "v1", "kind": "Pod"}}], True),
        ([{"object": {"name": "web-5d9-x", "namespace": "b"}}], False),
        ([{"object": {"name": "web-5d9-x", "uid": "another"}}], False),
        ([{"controller": {"kind": "ReplicaSet", "name": "web-5d9"}}], True),
        ([{"controller": {"kind": "ReplicaSet", "name": "web-5d9", "uid": "another"}}], False),
        ([{"controller": {"kind": "Deployment", "name": "web", "namespace": "a"}}], True),
        ([{"controller": {"kind": "Deployment", "name": "web", "uid": "unseen"}}], True),
        ([{"controller": {"kind": "Deployment", "name": "web", "namespace": "b"}}], False),
        ([{"controller": {"kind": "Job", "name": "web"}}], False),
        ([{"labelSelector": {}}], True),
        ([{"labelSelector": WEB, "object": {"namespace": "a"}}], True),
        ([{"labelSelector": WEB, "object": {"namespace": "b"}}], False),
        ([{"object": {"namespace": "b"}}, {"labelSelector": WEB}], True),
    ],
)
def test_owners(owners, matches):
    world = settled(node("n1", 4), reservation("r", 4, owners=owners)).add(replica()).settle()
    assert bool(world.node("web-5d9-x")) == bool(consumers(world)) == matches

    early = replica()
    early["metadata"]["annotations"] = requiring()
    world = settled(node("n1", 4), early).add(reservation("r", 4, owners=owners)).settle()
    assert bool(world.node("web-5d9-x")) == matches, "an owner that was already parked"


def test_a_new_reservation_costs_nothing_for_the_parked_pods_of_others(monkeypatch):
    crowd = (pod(f"huge-{i}", 5) for i in range(20))
    world = settled(node("n1", 4), owner("o", 4, annotations=requiring()), *crowd)
    asked, offered_to = set(), ReservationIndex.offered_to
    monkeypatch.setattr(
        ReservationIndex, "offered_to", lambda r, p: asked.add(p.name) or offered_to(r, p)
    )
    world.add(reservation("r", 4)).settle()
    assert (world.node("o"), asked - {"r"}) == ("n1", {"o"})


def test_a_consumer_is_not_counted_twice():
    world = settled(node("n1", 32), reusable("r", 8)).add(owner("o", 4)).settle()
    world.add(pod("fits", 24), pod("too-much", 1)).settle()
    assert (world.node("fits"), world.node("too-much")) == ("n1", "")
    assert (world.status("r").allocatable, world.status("r").allocated) == (
        {"cpu": 8000},
        {"cpu": 4000},
    )


@pytest.mark.parametrize(
    ("policy", "charged", "memory"), [("Restricted", 3, 7), ("Aligned", 4, 9), (None, 4, 9)]
)
def test_policies_agree_with_koordinators_own_example(policy, charged, memory):
    world = settled(node("n1", 8), reusable("r", 4, "8Gi", allocatePolicy=policy))
    for index, size in enumerate([(2, "2Gi"), (2, "2Gi"), (None, "3Gi"), (None, "2Gi")]):
        world.add(owner(f"o{index}", *size, annotations=requiring())).settle()
    assert len(consumers(world)) == sum(bool(each.node) for each in world.all()) == charged
    assert world.status("r").allocated == {"cpu": 4000, "memory": memory * GI}


def test_a_spill_counts_against_the_node():  # koordinator#1949
    world = settled(node("n1", 8), reusable("r", 4)).add(owner("o", 6)).settle()
    world.add(pod("stranger", 3), owner("second", 3)).settle()
    assert (world.node("o"), world.node("stranger"), world.node("second")) == ("n1", "", "")


def test_restricted_options_cap_only_what_they_list():  # koordinator#1926
    only_cpu = {"berth.dev/reservation-restricted-options": '{"resources": ["cpu"]}'}
    held = reusable("r", 2, "1Gi", allocatePolicy="Restricted", annotations=only_cpu)
    world = settled(node("n1", 8), held).add(owner("wide", 1, "4Gi"), owner("long", 3)).settle()
    assert (consumers(world), world.node("long")) == (["wide"], "n1")


@pytest.mark.parametrize("slots", [1, 2])
def test_a_number_of_pods_caps_the_consumers(slots):
    model = pod("r", 4, resources={"pods": slots})
    world = settled(node("n1", 4), reusable("r", model=model, allocatePolicy="Restricted"))
    world.add(*(owner(name, 1) for name in "abc")).settle()
    assert len(consumers(world)) == slots


@pytest.mark.parametrize("policy", ["Aligned", "Restricted"])
def test_a_withheld_slice_is_kept_from_owners(policy):
    withheld = {"node.koordinator.sh/reservation": '{"resources": {"cpu": "1"}}'}
    world = settled(node("n1", 4), reusable("r", 4, allocatePolicy=policy, annotations=withheld))
    world.add(owner("all", 4), owner("most", 3)).settle()
    assert (consumers(world), world.node("all")) == (["most"], "")


def test_two_reservations_are_never_pooled():  # koordinator#2738, koordinator#3173
    both = (reusable(name, gpu=2, owners=owned_by("r")) for name in "ab")
    world = settled(node("n1", gpu=4), *both).add(owner("o", gpu=3)).settle()
    assert world.node("o") == ""


def test_each_pod_in_a_restricted_reservation_is_charged_or_kept_off():  # koordinator#2729
    world = settled(node("n1", gpu=8), reusable("r", gpu=8, allocatePolicy="Restricted"))
    world.add(pod("stranger", gpu=1), *(owner(f"o{i}", gpu=1) for i in range(9))).settle()
    assert consumers(world) == sorted(each.name for each in world.all() if each.node)
    assert world.status("r").allocated == {GPU: 8000}


def test_a_single_use_is_not_spent_twice():
    world = settled(node("n1", 4), reservation("r", 4))
    world.add(*(owner(name, 1, annotations=requiring(name="r")) for name in "ab")).settle()
    assert (consumers(world), world.report("b").reason) == (["a"], "WaitingForReservation")


def test_room_returns_once_a_consumer_is_gone_and_wakes_the_next_owner():  # koordinator#2308
    world = settled(node("n1", 4), reusable("r", 4)).add(owner("first", 4)).settle()
    world.add(pod("stranger", 4), owner("second", 4)).terminate("first").settle()
    assert (consumers(world), world.report("second").reason) == (["first"], "Pipelined")
    world.remove("first").settle()
    assert (consumers(world), world.node("stranger")) == (["second"], "")


def test_an_owner_that_shares_no_resource_with_it_does_not_spend_it():
    world = settled(node("n1", gpu=1), reservation("r", gpu=1)).add(owner("o", 1)).settle()
    assert (world.node("o"), world.status("r").phase) == ("n1", "Available")


def test_the_lowest_order_wins_and_then_the_tightest_fit():
    def offer(name, cpu, order=None):
        labels = order and {"berth.dev/reservation-order": order}
        return reservation(name, cpu, owners=owned_by("r"), labels=labels)

    offers = offer("loose", 4, "x"), offer("tight", 1), offer("2nd", 4, "7"), offer("1st", 4, "-1")
    world = settled(node("n1", 8), node("n2", 8), *offers)
    for name in ("1st", "2nd", "tight", "loose"):
        assert consumers(world.add(owner(f"for-{name}", 1)).settle(), name) == [f"for-{name}"]


def term(kind, key, value):
    requirement = {"key": key, "operator": "In", "values": [value]}
    return {TERMS: {"reservationSelectorTerms": [{kind: [requirement]}]}}


CLOSED, TAINTED = {"unschedulable": True}, {"taints": [taint("k")]}
ANY_TAINT = {"tolerations": [{"operator": "Exists", "tolerationSeconds": 5}]}


@pytest.mark.parametrize(
    ("spec", "annotations", "consumes"),
    [
        ({}, requiring(), True),
        ({}, {"berth.dev/reservation-affinity": ""}, True),
        ({}, requiring(name="other"), False),
        ({}, requiring(reservationSelector={"tier": "gold"}), True),
        ({}, requiring(reservationSelector={"tier": "tin"}), False),
        ({}, requiring(**term("matchExpressions", ZONE, "a")), True),
        ({}, requiring(**term("matchFields", "metadata.name", "r")), True),
        ({}, requiring(**term("matchFields", "metadata.name", "n1")), False),
        ({}, {"berth.dev/exact-match-reservation": '{"resourceNames": ["x/y", "cpu"]}'}, False),
        ({}, {"berth.dev/exact-match-reservation": '{"resourceNames": ["memory"]}'}, True),
        (CLOSED, None, False),
        (CLOSED, requiring(name="r"), True),
        (CLOSED, requiring(**ANY_TAINT), True),
        (TAINTED, None, False),
        (TAINTED, requiring(), False),
        (TAINTED, requiring(**ANY_TAINT), True),
        ({"taints": [taint("k", effect="PreferNoSchedule")]}, None, True),
    ],
)
def test_affinity_exact_match_and_taints(spec, annotations, consumes):
    held = reservation("r", 4, "1Gi", labels={"tier": "gold"}, **spec)
    world = settled(node("n1", 4, zone="a"), held)
    world.add(owner("o", 1, "1Gi", annotations=annotations)).settle()
    assert bool(consumers(world)) == bool(world.node("o")) == consumes


def test_a_pod_that_requires_one_waits_for_it_beside_free_room():  # koordinator#2072
    world = settled(node("n1", 8), owner("o", 1, annotations=requiring()))
    assert world.report("o").reason == "WaitingForReservation"
    assert consumers(world.add(reservation("r", 1)).settle()) == ["o"]


def test_edits_to_owners_and_unschedulable_take_effect():  # koordinator#1740
    world = settled(node("n1", 4), reusable("r", 4, owners=owned_by("x")), owner("o", 1))
    assert consumers(world.add(reusable("r", 4, unschedulable=True)).settle()) == []
    assert consumers(world.add(reusable("r", 4)).settle()) == ["o"]


def test_ports_are_held_lent_once_and_freed_only_if_unused():  # koordinator#1364
    world = settled(node("n1", 8), reusable("r", model=pod("r", 4, ports=[80, 81])))
    world.add(owner("o", 1, ports=[80]), owner("again", 1, ports=[80])).settle()
    world.add(pod("s80", ports=[80]), pod("s81", ports=[81])).settle()
    assert [each.name for each in world.all() if each.node] == ["o"]
    world.remove("r", kind=Reservation).settle()
    assert [each.name for each in world.all() if each.node] == ["o", "s81"]


def test_its_anti_affinity_repels_strangers_but_not_its_consumer():
    apart = {"podAntiAffinity": {TERMS: [{"labelSelector": WEB, "topologyKey": HOSTNAME}]}}
    web = {"labels": {"app": "web"}, "affinity": apart}
    world = settled(node("n1", 8), reservation("r", model=pod("r", 1, **web)))
    world.add(pod("stranger", 1, labels={"app": "web"})).settle().add(owner("o", 1, **web)).settle()
    assert (world.node("stranger"), consumers(world)) == ("", ["o"])


def test_it_counts_for_spread_again_when_its_consumer_has_gone():  # koordinator#1238
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    web = {"labels": {"app": "web"}, "topologySpreadConstraints": [rule | {"labelSelector": WEB}]}
    held = reusable("r", model=pod("r", 1, node="a", **web))
    world = settled(node("a", 8, zone="a"), node("b", 1, zone="b"), held)
    assert consumers(world.add(owner("o", 1, **web)).settle()) == ["o"]
    assert world.remove("o").add(pod("stranger", 2, **web)).settle().node("stranger") == ""


def test_its_claim_for_a_single_pod_does_not_block_its_owner():  # koordinator#923
    single = {"access": "ReadWriteOncePod"}
    bound = claim(
        "data", volumeName="pv", annotations={"pv.kubernetes.io/bind-completed": "yes"}, **single
    ) | {"status": {"phase": "Bound"}}
    held = reservation("r", model=pod("r", 1, claims=["data"]))
    world = settled(node("n1"), volume("pv", **single), bound, held)
    assert consumers(world.add(owner("o", 1, claims=["data"])).settle()) == ["o"]


def test_only_an_owner_evicts_a_consumer():  # koordinator#1371, koordinator#2647
    world = settled(node("n1", 4), reusable("r", 4)).add(owner("low", 4)).settle()
    assert world.add(pod("outsider", 4, priority=9)).settle().victims == []
    assert world.add(owner("high", 4, priority=5)).settle().victims == ["low"]
    assert consumers(world.remove("low").settle()) == ["high"]


def test_a_failed_bind_leaves_it_whole_for_the_next_owner():  # koordinator#1741, koordinator#429
    world = settled(node("n1", 4), reservation("r", 4))
    world.refuses_bind = lambda each: each.name == "first"
    world.add(owner("first", 4)).wait(10)
    assert (consumers(world), world.status("r").phase) == ([], "Available")
    assert consumers(world.remove("first").add(owner("second", 4)).settle()) == ["second"]


IGNORED = {"berth.dev/reservation-ignored": "true"}


def test_reservation_ignored_works_only_in_the_listed_namespaces():  # koordinator#2844
    world = settled(node("n1", 4), reusable("r", 4), reservations={"ignoreNamespaces": ["ops"]})
    world.add(pod("tenant", 1, labels=IGNORED), owner("o", 1, labels=IGNORED)).settle()
    assert (world.node("tenant"), consumers(world)) == ("", ["o"])
    world.add(owner("agent", 1, labels=IGNORED, namespace="ops")).settle()
    assert (world.node("agent"), consumers(world)) == ("n1", ["o"])
    assert says(world, "Displaced") == (True, "RoomTaken")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "is not valid JSON"),
        (json.dumps({"name": 1}), "name: 1 is not a string"),
        (json.dumps({"reservationName": "r"}), 'unknown field "reservationName"'),
    ],
)
def test_a_malformed_affinity_stops_only_its_pod(text, cause):
    bad = owner("bad", 1, annotations={"berth.dev/reservation-affinity": text})
    world = settled(node("n1", 4), reusable("r", 4)).add(bad, owner("good", 1)).settle()
    assert cause in world.report("bad").message
    assert consumers(world) == ["good"]
