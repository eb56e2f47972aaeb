"""Gangs on a fabric: levels, sub-groups, segments and ranks, in each dialect."""

import json

import pytest

from berth.model.objects import Node
from berth.model.topology import Topology
from tests.fabric import (
    PREFERRED,
    REQUIRED,
    berth,
    blocks,
    bound,
    filling,
    finish_evictions,
    hyper_node,
    racks,
    racks_used,
    ranked,
    topology,
)
from tests.groups import members, volcano_group
from tests.objects import HOSTNAME, claim, gang, node, pod, storage_class
from tests.placing import NO_PROVISIONER, bound_claim, free_volume
from tests.workloads import COMPLETION_INDEX
from tests.world import World

KUEUE = "kueue.x-k8s.io/podset-"
SEGMENTS = berth(segment_size=2, segment_topology_required="rack")
TOPOLOGIES = [
    "berth.dev/v1alpha1",
    "kueue.x-k8s.io/v1beta2",
    "kueue.x-k8s.io/v1beta1",
    "kai.scheduler/v1alpha1",
]
HYPER_NODES = [
    hyper_node("x-0", 1, "x00", "x01", tierName="leaf"),
    hyper_node("x-1", 1, {"regexMatch": {"pattern": "^x1"}}, tierName="leaf"),
    hyper_node("y-0", 1, {"labelMatch": {"matchLabels": {"block": "y"}}}, tierName="leaf"),
    hyper_node("x", 2, "x-0", {"regexMatch": {"pattern": "x-1"}}, tierName="spine"),
]


def rack_by_rank(world, size):
    return [world.node(f"g-{rank}")[:-1] for rank in range(size)]


# Levels


@pytest.mark.parametrize("api_version", TOPOLOGIES)
def test_a_domain_is_the_whole_path_of_values(api_version):
    world = World(*blocks(x=(1, 1), y=(1, 1)), topology("block", "rack", api_version=api_version))
    assert bound(world.add(*gang("g", 2, 4, annotations=REQUIRED)).settle()) == {}
    assert "the best rack, x/0," in world.report("g-0").message
    assert racks_used(world.remove("fabric", kind=Topology).settle()) == {"x0", "y0"}


def test_a_label_that_two_topologies_list_has_the_wider_levels_of_both():
    world = World(
        *blocks(x=(1,), y=(1,)), topology("zone", "rack", name="a"), topology("block", "rack")
    )
    assert bound(world.add(*gang("g", 2, 4, annotations=REQUIRED)).settle()) == {}


def test_kai_names_a_topology_and_an_alias_of_its_level():
    level = {"nodeLabel": "block", "alias": "pod"}
    wish = {"kai.scheduler/topology": "fabric", "kai.scheduler/topology-required-placement": "pod"}
    world = World(*blocks(x=(1,), y=(1, 1)), topology(level, "rack", api_version=TOPOLOGIES[3]))
    assert racks_used(world.add(*gang("g", 2, 4, annotations=wish)).settle()) == {"y0", "y1"}


def test_within_a_required_block_the_fewest_racks_are_used():
    world = World(*blocks(x=(1, 1, 2, 2)), topology("block", "rack", HOSTNAME))
    world.add(*gang("g", 4, 4, annotations=berth(gang_topology_required="block"))).settle()
    assert racks_used(world) == {"x2", "x3"}


def test_an_empty_value_is_a_domain_and_a_missing_label_is_not_kubernetes_140308():
    nodes = [
        node("e0", labels={"rack": ""}),
        node("e1", labels={"rack": ""}),
        node("m0"),
        node("m1"),
    ]
    world = World(*nodes, *racks(a=1), *gang("g", 3, 4, minimum=2, annotations=REQUIRED)).settle()
    assert set(bound(world).values()) == {"e0", "e1"}


def test_a_replacement_stays_in_the_domain_of_those_that_run_koordinator_3181():
    world = World(*racks(a=2, b=3), *gang("g", 2, 4, annotations=REQUIRED)).settle()
    world.change(world.node("g-1"), Node, cordoned=True).remove("g-1")
    world.add(*gang("g", 1, 4, minimum=2, first=2)).settle()
    assert world.node("g-2") == ""
    assert world.add(node("a2", labels={"rack": "a"})).settle().node("g-2") == "a2"


def test_a_domain_with_room_for_the_elastic_members_too_goes_first():
    world = World(*racks(a=2, b=4, c=5), *gang("g", 4, 4, minimum=2, annotations=REQUIRED)).settle()
    assert (racks_used(world), len(bound(world))) == ({"b"}, 4)
    world = World(*racks(a=2, b=7), *gang("g", 8, 4, minimum=2, annotations=REQUIRED)).settle()
    assert len(bound(world)) == 7


@pytest.mark.parametrize(
    ("network", "size", "used"),
    [
        ({"highestTierAllowed": 1}, 2, {"x0"}),
        ({"highestTierAllowed": 1}, 4, set()),
        ({"mode": "hard", "highestTierName": "leaf"}, 3, {"y0"}),
        ({"mode": "hard", "highestTierAllowed": 2}, 3, {"y0"}),
        ({"highestTierName": "spine"}, 4, {"x0", "x1"}),
        ({"highestTierAllowed": 2}, 5, set()),
        ({"mode": "soft", "highestTierAllowed": 1}, 5, {"x1", "y0"}),
    ],
)
def test_volcanos_network_topology_goes_by_hyper_nodes(network, size, used):
    world = World(*blocks(x=(2, 2), y=(3,)), *HYPER_NODES)
    world.add(volcano_group("g", size, networkTopology=network), *members("volcano", "g", size, 4))
    assert racks_used(world.settle()) == used


def test_tiers_and_levels_are_the_same_thing():
    world = World(*blocks(x=(1,), y=(1, 1)), topology("block", "rack", HOSTNAME))
    world.add(volcano_group("g", 2, networkTopology={"highestTierAllowed": 2}))
    assert racks_used(world.add(*members("volcano", "g", 2, 4)).settle()) == {"y0", "y1"}
    world = World(*blocks(x=(2, 2), y=(3,)), *HYPER_NODES)
    world.add(*gang("g", 3, 4, annotations=berth(gang_topology_required="leaf")))
    assert racks_used(world.settle()) == {"y0"}


def test_a_hyper_node_that_cannot_be_read_says_so_and_harms_no_other():
    broken = hyper_node("bad", 1, {"regexMatch": {"pattern": "("}})
    world = World(*blocks(x=(2,)), HYPER_NODES[0], broken, *members("volcano", "g", 2, 4))
    world.add(volcano_group("g", 2, networkTopology={"highestTierAllowed": 1})).settle()
    assert (len(bound(world)), len(world.notices("bad", "Invalid"))) == (2, 1)


# Sub-groups


def head_and_workers(workers, wish, minimum=None):
    minimum = minimum or workers + 1
    return [
        *gang("g", 1, 1, minimum=minimum),
        *gang("g", workers, 4, minimum=minimum, first=1, annotations=wish),
    ]


@pytest.mark.parametrize(
    "wish",
    [
        berth(subgroup="workers", subgroup_topology_required="rack"),
        {f"{KUEUE}required-topology": "rack"},
    ],
)
def test_workers_share_a_rack_while_the_head_goes_anywhere(wish):
    world = World(node("cpu", 1), *racks(a=1, b=1), *head_and_workers(2, wish)).settle()
    assert bound(world) == {}
    world.add(node("b1", labels={"rack": "b"})).settle()
    assert {world.node("g-1"), world.node("g-2")} == {"b0", "b1"}


def test_the_released_annotations_bind_the_whole_gang_though_one_member_has_them():
    world = World(node("cpu", 1), *racks(a=2), *head_and_workers(2, REQUIRED | berth(subgroup="w")))
    assert bound(world.settle()) == {}


def test_kueues_podsets_with_one_group_name_share_a_domain():
    def podset(first, cpu, name):
        wish = {f"{KUEUE}required-topology": "rack", f"{KUEUE}group-name": name}
        return gang("g", 1, cpu, minimum=2, first=first, annotations=wish)

    assert (
        len(bound(World(*racks(a=1, b=1), *podset(0, 3, "one"), *podset(1, 4, "two")).settle()))
        == 2
    )
    assert bound(World(*racks(a=1, b=1), *podset(0, 3, "one"), *podset(1, 4, "one")).settle()) == {}


def test_a_subgroup_has_its_own_minimum():
    spare = gang("g", 3, 4, minimum=2, annotations=berth(subgroup="spare"))
    vital = gang("g", 2, 4, minimum=2, first=3, annotations=berth(subgroup="vital", subgroup_min=2))
    world = World(*racks(a=2), *spare, vital[0]).settle()
    assert (
        world.report("g-0").message
        == "Gang default/g needs 2 members in its sub-group vital, but only 1 exists."
    )
    assert set(bound(world.add(vital[1]).settle())) == {"g-3", "g-4"}


def test_no_victim_is_taken_from_a_subgroup_at_its_minimum():
    vital = gang("g", 2, 4, minimum=2, annotations=berth(subgroup="vital", subgroup_min=2))
    world = World(*racks(a=3), *vital).wait(5).add(*gang("g", 1, 4, minimum=2, first=2)).settle()
    world.add(pod("urgent", 4, priority=9, nodeSelector={HOSTNAME: world.node("g-0")})).settle()
    assert sorted(world.victims) == ["g-0", "g-1", "g-2"]


def test_a_subgroup_that_starts_late_gets_a_rack_for_all_of_it():
    wish = berth(subgroup="workers", subgroup_topology_required="rack")
    world = World(node("cpu", 1), *gang("g", 1, 1)).settle().add(*racks(a=1, b=3))
    world.add(*gang("g", 3, 4, minimum=1, first=1, annotations=wish)).settle()
    assert {world.node(f"g-{n}")[0] for n in (1, 2, 3)} == {"b"}


def partitions(count, size, **policy):
    """The PodGroup's minimum is 1, so that the policy alone decides."""
    policy |= {"name": "part", "subGroupSize": size, "matchLabelKeys": ["part"]}
    policy["networkTopology"] = {"highestTierName": "rack"}
    pods = [
        members("volcano", "g", 1, 4, first=n, labels={"part": str(n // size)})[0]
        for n in range(count * size)
    ]
    return [volcano_group("g", 1, subGroupPolicy=[policy]), *pods]


def test_volcanos_subgroups_run_whole_and_each_in_one_domain():
    world = World(*racks(a=3, b=1), *partitions(3, 2, minSubGroups=2)).settle()
    assert bound(world) == {}
    world.add(node("b1", labels={"rack": "b"})).settle()
    assert len(bound(world)) == 4
    assert len(bound(world.add(*racks(c=1)).settle())) == 4
    by_rank = rack_by_rank(world.add(node("c1", labels={"rack": "c"})).settle(), 6)
    assert (by_rank[::2], set(by_rank)) == (by_rank[1::2], {"a", "b", "c"})


def test_volcanos_gang_waits_for_the_subgroups_that_it_needs():
    *first, _ = partitions(2, 2, minSubGroups=2)
    report = World(*racks(a=4), *first).settle().report("g-0")
    assert report[:2] == (
        "WaitingForGang",
        "Gang default/g needs 2 members in its sub-group part 1, but only 1 exists.",
    )


def test_a_subgroup_that_the_gang_can_spare_is_evicted_whole():
    world = World(*racks(a=2, b=2), *partitions(2, 2, minSubGroups=1)).settle()
    world.add(pod("urgent", 4, priority=9)).settle()
    assert sorted(world.victims) in (["g-0", "g-1"], ["g-2", "g-3"])


def test_an_optional_subgroup_binds_together_once_its_volumes_are_ready():
    group, *pods = partitions(2, 2, minSubGroups=1)
    pods[3]["spec"]["volumes"] = pod("", claims=["data"])["spec"]["volumes"]
    world = World(*racks(a=2, b=2), storage_class("disk"), claim("data", "disk"), group, *pods[:2])
    assert len(bound(world.settle().add(*pods[2:]).settle())) == 2
    assert len(bound(world.provision("data").settle())) == 4


# Segments and ranks


@pytest.mark.parametrize(
    "wish",
    [
        SEGMENTS,
        {f"{KUEUE}slice-size": "2", f"{KUEUE}slice-required-topology": "rack"},
        {
            "kai.scheduler/segment-size": "2",
            "kai.scheduler/segment-topology-required-placement": "rack",
        },
    ],
)
def test_each_run_of_ranks_stays_in_one_domain(wish):
    world = World(*racks(a=3, b=1, c=1), *ranked("g", 5, 4, annotations=wish)).settle()
    assert bound(world) == {}
    by_rank = rack_by_rank(world.add(node("c1", labels={"rack": "c"})).settle(), 5)
    assert by_rank[:4] == ["a", "a", "c", "c"]


def test_kueues_slices_nest():
    layers = [{"topology": "block", "size": 4}, {"topology": "rack", "size": 2}]
    wish = {f"{KUEUE}slice-required-topology-constraints": json.dumps(layers)}
    world = World(*blocks(x=(3, 1), y=(2, 2), z=(2, 3)), topology("block", "rack"))
    by_rank = rack_by_rank(world.add(*ranked("g", 8, 4, annotations=wish)).settle(), 8)
    assert by_rank == ["y0", "y0", "y1", "y1", "z0", "z0", "z1", "z1"]


def test_a_segment_above_the_minimum_is_placed_whole():
    world = World(*racks(a=2, b=1), *ranked("g", 4, 4, minimum=2, annotations=SEGMENTS)).settle()
    assert set(bound(world)) == {"g-0", "g-1"}
    assert rack_by_rank(world.add(*racks(c=2)).settle(), 4) == ["a", "a", "c", "c"]


@pytest.mark.parametrize(("minimum", "small"), [(4, 1), (6, 2)])
def test_a_segment_whose_pods_come_one_by_one_takes_a_rack_for_them_all(minimum, small):
    world = World(*racks(a=4, b=small, c=4))
    for each in ranked("g", 8, 4, minimum=minimum, annotations=SEGMENTS | berth(segment_size=4)):
        world.add(each).wait(1)
    assert rack_by_rank(world, 8) == list("aaaacccc")


@pytest.mark.parametrize("sizes", [(2, 3, 4), (2, 4, 4)])
def test_a_segment_may_be_wider_than_the_preferred_level(sizes):
    wish = PREFERRED | berth(segment_size=6, segment_topology_required="block")
    world = World(*blocks(x=sizes), topology("block", "rack"), *ranked("g", 6, 4, annotations=wish))
    assert len(bound(world.settle())) == 6


def test_a_minimum_may_end_inside_a_segment():
    world = World(*racks(a=2, b=1), *ranked("g", 4, 4, minimum=3, annotations=SEGMENTS)).settle()
    assert rack_by_rank(world, 4) == ["a", "a", "b", ""]


def test_segments_evict_the_fewest_and_keep_their_racks_over_a_restart():
    nodes = racks(a=2, b=2, c=2)
    world = World(*nodes, *filling(["a0", "b0", "b1", "c0"]))
    world.add(*ranked("g", 4, 4, priority=5, annotations=SEGMENTS)).settle().restart().settle()
    assert sorted(world.victims) == ["on-a0", "on-c0"]
    assert rack_by_rank(finish_evictions(world), 4) == ["a", "a", "c", "c"]


@pytest.mark.parametrize("wish", [{}, PREFERRED, SEGMENTS])
@pytest.mark.parametrize(
    "label", [COMPLETION_INDEX, "apps.kubernetes.io/pod-index", "berth.dev/rank"]
)
def test_neighbouring_ranks_land_on_neighbouring_nodes(label, wish):
    nodes = blocks(8, y=(1, 1), x=(1, 1))[::-1]
    pods = [
        gang("g", 1, 4, minimum=8, first=n, labels={label: str(n)}, annotations=wish)[0]
        for n in range(8)
    ]
    world = World(*nodes, topology("block", "rack"), *pods[::-1]).settle()
    assert rack_by_rank(world, 8) == ["x0", "x0", "x1", "x1", "y0", "y0", "y1", "y1"]


def test_ranks_are_ordered_where_volumes_allow_it():
    world = World(*racks(a=3)[::-1], storage_class("local", provisioner=NO_PROVISIONER))
    for n in range(3):
        world.add(free_volume(f"pv{n}", "local", node=f"a{n}"), claim(f"data{n}", "local"))
        world.add(*ranked("g", 1, 4, minimum=3, first=n, claims=[f"data{n}"]))
    holds = world.settle().ledger.holds
    assert [holds[world.get(f"g-{n}").uid].node for n in range(3)] == ["a0", "a1", "a2"]
    world = World(
        *racks(a=2), *bound_claim("data", node="a1"), *ranked("g", 1, 4, minimum=2, claims=["data"])
    )
    assert bound(world.add(*ranked("g", 1, 4, minimum=2, first=1)).settle()) == {
        "g-0": "a1",
        "g-1": "a0",
    }


def test_bound_members_are_facts_and_ranks_order_only_the_rest_kueue_9210():
    world = World(*racks(a=4), *ranked("g", 3, 4, annotations=REQUIRED)).settle()
    world.remove("g-0").remove("a0", kind=Node).add(
        *ranked("g", 1, 4, minimum=3, annotations=REQUIRED)
    )
    assert bound(world.settle()) == {"g-0": "a3", "g-1": "a1", "g-2": "a2"}


def test_a_replacement_joins_its_own_segment():
    world = World(*racks(a=2, b=3), *ranked("g", 4, 4, annotations=SEGMENTS)).settle()
    world.change("a0", Node, cordoned=True).remove("g-0")
    world.add(*ranked("g", 1, 4, minimum=4, annotations=SEGMENTS)).settle()
    assert "In its rack for segment 0, a, g-0 does not fit" in world.report("g-0").message


# Saying why


@pytest.mark.parametrize(
    ("wish", "reason", "message"),
    [
        (
            berth(gang_topology_required="rak"),
            "WaitingForGang",
            'No node has the label "rak", which gang default/g requires.',
        ),
        (
            {"volcano.sh/network-topology-highest-tier": "2"},
            "WaitingForGang",
            "Nothing defines tier 2, which gang default/g requires.",
        ),
        (
            REQUIRED,
            "Unschedulable",
            "There is no room for all 3 members of gang default/g within one rack. "
            "In the best rack, b, g-2 does not fit: Insufficient cpu.",
        ),
        (
            berth(gang_topology_required=HOSTNAME),
            "Unschedulable",
            f"No {HOSTNAME} could ever hold the gang, even with nothing else there.",
        ),
        (
            berth(segment_size=3, segment_topology_required="rack"),
            "Unschedulable",
            "In the best rack for segment 0, b, g-2 does not fit: Insufficient cpu.",
        ),
    ],
)
def test_a_gang_says_what_it_lacks(wish, reason, message):
    world = World(*racks(a=1, b=3), *filling(["b0"]), *ranked("g", 3, 4, annotations=wish)).settle()
    assert (world.report("g-0").reason, world.report("g-0").message[-len(message) :]) == (
        reason,
        message,
    )


def test_a_gang_waits_for_a_topology_that_it_names():
    wish = {"kai.scheduler/topology": "fabric", "kai.scheduler/topology-required-placement": "rack"}
    report = World(*racks(a=2), *gang("g", 2, 4, annotations=wish)).settle().report("g-0")
    assert report.message.startswith("Nothing defines the Topology fabric,")


def test_a_preferred_label_that_no_node_has_is_warned_of():
    world = World(
        *racks(a=2), *gang("g", 2, 4, annotations=berth(gang_topology_preferred="rak"))
    ).settle()
    assert (len(bound(world)), '"rak"' in world.notices("g-0", "InvalidAnnotation")[0]) == (2, True)


def test_a_cordon_does_not_make_a_gang_too_large_for_ever():
    world = World(*racks(a=2)).change("a0", Node, cordoned=True)
    assert (
        "ever"
        not in world.add(*gang("g", 2, 4, annotations=REQUIRED)).settle().report("g-0").message
    )


def test_a_gang_says_when_too_few_pods_exist():
    world = World(*racks(a=3), *gang("g", 2, 4, minimum=3)).settle()
    assert world.report("g-0").message == "Gang default/g needs 3 members, but only 2 exist."


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        (berth(segment_size=2), "segment-size needs a topology"),
        (berth(segment_topology_required="rack"), "no berth.dev/segment-size"),
        (SEGMENTS, "neither berth.dev/rank nor an index label"),
        (berth(segment_size=0, segment_topology_required="rack"), '"0" is not a positive integer'),
        (berth(rank=-1), '"-1" is not a whole number'),
        (berth(subgroup_min="many"), '"many" is not a positive integer'),
        (berth(gang_when_stuck="retry"), '"retry" is neither wait nor restart'),
        ({"volcano.sh/network-topology-mode": "firm"}, "neither hard nor soft"),
        ({f"{KUEUE}slice-required-topology-constraints": '[{"size": 2}]'}, "needs a topology"),
    ],
)
def test_a_malformed_annotation_is_named(wish, cause):
    report = World(*racks(a=2), *gang("g", 2, 4, annotations=wish)).settle().report("g-0")
    assert (report.reason, cause in report.message) == ("Invalid", True)


@pytest.mark.parametrize("wish", [REQUIRED, {f"{KUEUE}required-topology": "rack"}])
def test_a_topology_on_a_pod_that_is_in_no_gang_is_warned_of(wish):
    world = World(*racks(a=1), pod("p", 1, annotations=wish)).settle()
    assert (world.node("p"), "in no gang" in world.notices("p", "InvalidAnnotation")[0]) == (
        "a0",
        True,
    )
