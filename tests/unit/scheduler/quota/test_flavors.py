"""Quota by GPU model, and by Volcano's node groups."""

import json

import pytest

from berth.model.flavors import NODE_GROUP, Flavor, FlavorStatus
from berth.model.queues import Queue, QueueAmounts
from berth.model.times import timestamp
from tests.groups import volcano_queue
from tests.objects import GPU, flavor, node, pod, queue, reservation
from tests.teams import FLAVORS, MODEL, churn, gang, gpus, held, nodes, options, pods
from tests.world import START, World

FLEET = [*FLAVORS, *nodes("a100", 2), *nodes("h100", 2)]


def entry(name, deserved=None, limit=None):
    quota = {"deserved": deserved, "limit": limit}
    return {"name": name} | {key: gpus(n) for key, n in quota.items() if n is not None}


def test_a_model_comes_back_while_another_lies_idle():
    world = World(*FLEET, queue("a", weight=100), queue("b", flavors=[entry("h100", 12)]))
    world.add(*pods("a", 4, 4, "h100")).settle().add(*pods("b", 3, 4, "h100"))
    assert held(churn(world)) == {("a", "h100"): 4, ("b", "h100"): 12}


def test_what_is_borrowed_of_one_model_does_not_count_against_another():
    b = queue("b", deserved=gpus(8), flavors=[entry("h100", 8)])
    world = World(*FLEET, queue("a", weight=100), b, *pods("b", 2, 8, "a100"))
    world.add(*pods("a", 2, 8, "h100")).settle().add(*pods("b", 1, 8, "h100", first=2))
    assert held(churn(world))["b", "h100"] == 8


def test_a_queue_deserves_nothing_of_a_model_whose_entry_is_zero():
    b = queue("b", deserved=gpus(16), flavors=[entry("h100", 0)])
    world = World(*FLEET, queue("a", weight=100), b, *pods("a", 2, 8, "h100")).settle()
    assert churn(world.add(*pods("b", 1, 8, "h100"))).victims == []


@pytest.mark.parametrize("model", ["a100", "h100"])
@pytest.mark.parametrize("where", ["own", "parent's"])
def test_a_pod_goes_first_where_its_queue_deserves_room(model, where):
    quota = {"flavors": [entry(model, 8)]}
    tree = [queue("org", **(quota if where != "own" else {}))]
    tree.append(queue("a", parent="org", **(quota if where == "own" else {})))
    assert held(World(*FLEET, *tree, *pods("a", 8)).settle()) == {("a", model): 8}


@pytest.mark.parametrize("model", ["a100", "h100"])
def test_a_pod_that_takes_any_model_leaves_the_one_that_another_queue_waits_for(model):
    other = "a100" if model == "h100" else "h100"
    busy = [*pods("b", 1, 4, node=f"{model}-0"), *pods("b", 1, 4, first=1, node=f"{model}-1")]
    world = World(*FLEET, queue("a"), queue("b"), *busy, *pods("b", 1, 8, model, first=2)).settle()
    assert held(world.add(*pods("a", 8)).settle())["a", other] == 8


def test_a_queue_that_can_use_one_model_gets_its_share_of_it():
    world = World(*FLEET, queue("a"), queue("b"), *pods("a", 40)).settle()
    churn(world.add(*pods("b", 16, 1, "h100")))
    assert held(world) == {("a", "a100"): 16, ("a", "h100"): 8, ("b", "h100"): 8}
    assert len(world.victims) == 8


def test_a_pod_passes_over_a_flavor_whose_limit_it_would_break():
    tree = [queue("org", flavors=[entry("h100", limit=4)]), queue("a", parent="org")]
    world = World(*FLEET, *tree, *pods("a", 21)).settle()
    assert held(world) == {("a", "a100"): 16, ("a", "h100"): 4}
    said = f"Queue org would pass its limit of {GPU}=4 in flavor h100."
    assert (world.report("a-20").reason, said in world.report("a-20").message) == (
        "Unschedulable",
        True,
    )
    pinned = world.add(*pods("a", 1, 1, "h100", first=21)).settle().report("a-21")
    assert pinned[:2] == ("QueueLimitReached", said)


@pytest.mark.parametrize("model", [None, "h100"])
def test_a_siblings_end_wakes_a_pod_that_then_fits_on_another_node(model):
    tree = [queue("org", flavors=[entry("h100", limit=8)])]
    tree += [queue("a", parent="org"), queue("b", parent="org", reclaimable=False)]
    fillers = [pod(f"on-{n}", gpu=8, node=f"a100-{n}") for n in range(2)]
    fillers.append(pod("half", gpu=4, node="h100-0"))
    world = World(*FLEET, *tree, *fillers, *pods("b", 1, 4, node="h100-0"), *pods("a", 1, 8, model))
    assert not world.wait(10).node("a-0")
    assert world.remove("b-0").settle().node("a-0") == "h100-1"


@pytest.mark.parametrize(("size", "placed"), [(3, 24), (4, 0)])
def test_a_gang_is_divided_among_flavors_as_their_limits_allow(size, placed):
    limits = [entry("h100", limit=8), entry("a100", limit=16)]
    world = World(*FLEET, queue("a", flavors=limits), *gang("a", "g", size, 8)).settle()
    assert (held(world).total(), held(world)["a", "h100"]) == (placed, 8 * bool(placed))
    assert placed or world.report("g-0").reason == "QueueLimitReached"


@pytest.mark.parametrize("leaves", ["moved", "deleted"])
def test_a_sibling_that_leaves_frees_the_parents_limit(leaves):
    tree = [queue("org", flavors=[entry("h100", limit=8)]), queue("b", parent="org")]
    fillers = [pod(f"on-{n}", gpu=8, node=f"a100-{n}", scheduler="other") for n in range(2)]
    world = World(*FLEET, *tree, queue("a", parent="org"), *fillers, *pods("a", 1, 8, "h100"))
    assert not world.settle().add(*pods("b", 1, 8)).wait(5).node("b-0")
    world.add(queue("a")) if leaves == "moved" else world.remove("a", kind=Queue)
    assert world.settle().node("b-0")


def test_a_gang_takes_back_what_its_queue_deserves_of_two_flavors_together():
    names = [f"{model}-{n}" for model in ("a100", "h100") for n in range(2)]
    guests = [pod(f"on-{each}", 1, gpu=1, node=each, **options("guest")) for each in names]
    owner = queue("a", flavors=[entry("a100", 8), entry("h100", 8)])
    world = churn(World(*FLEET, queue("guest"), owner, *guests, *gang("a", "g", 2, 8)))
    assert (held(world)["a", "a100"], held(world)["a", "h100"], len(world.victims)) == (8, 8, 2)


def test_a_gang_that_must_stay_on_one_model_needs_room_under_one_limit():
    limits = [entry("h100", limit=8), entry("a100", limit=8)]
    job = gang("a", "g", 2, 8, annotations={"berth.dev/gang-topology-required": MODEL})
    world = World(*FLEET, queue("a", flavors=limits), *job).settle()
    assert world.report("g-0").reason == "QueueLimitReached"


def test_priority_preempts_under_a_flavors_limit_only_in_that_flavor():
    world = World(*FLEET, queue("a", flavors=[entry("h100", limit=4)]), *pods("a", 4, 1, "h100"))
    world.wait(50).add(*pods("a", 4, 1, "a100", first=4)).settle()
    churn(world.add(*pods("a", 1, 2, "h100", first=8, priority=1)))
    assert (world.node("a-8")[:4], len(world.victims), held(world)["a", "a100"]) == ("h100", 2, 4)


def test_a_booking_keeps_to_a_flavors_limit():
    later = {"startsAt": timestamp(START + 500), "ttl": "1h"}
    booked = reservation("r", model=pod("r", gpu=8, **options("a")), **later)
    world = World(*FLEET, queue("a", flavors=[entry("a100", limit=0)]), booked).settle()
    assert world.status("r").node.startswith("h100")


def test_nodes_that_match_no_flavor_form_one_more():
    limited = queue("a", flavors=[entry("default", limit=2)])
    world = World(*FLEET, *nodes("t4", 1), limited, *pods("a", 3, 1, "t4")).wait(2)
    assert held(world) == {("a", "t4"): 2}
    assert world.status("a", Queue).flavors["default"].allocated[GPU] == 2000


def test_the_status_is_by_flavor_up_the_tree_and_follows_a_nodes_labels():
    world = World(*FLEET, queue("org"), queue("a", parent="org"), *pods("a", 3, 8, "h100")).wait(2)
    amounts = {"cpu": 2000, GPU: 16000}, {}, {"cpu": 1000, GPU: 8000}, {"cpu": 3000, GPU: 16000}
    for name in ("a", "org"):
        assert world.status(name, Queue).flavors == {"h100": QueueAmounts(*amounts)}
    moved = world.add(node("h100-0", 64, gpu=8, labels={MODEL: "a100"})).wait(2)
    assert moved.status("org", Queue).flavors["a100"].allocated[GPU] == 8000
    assert world.remove("a100", "h100", kind=Flavor).wait(2).status("a", Queue).flavors == {}


def test_an_overlap_is_reported_on_both_and_the_narrower_flavor_has_the_node():
    fast = node("fast", gpu=8, labels={MODEL: "h100", "nvlink": "yes"})
    world = World(*FLEET, fast, flavor("linked", **{MODEL: "h100", "nvlink": "yes"})).wait(2)
    said = "It overlaps with Flavor {} on 1 node(s), such as fast, which counts as linked."
    assert {each.name: each.status for each in world.all(Flavor)} == {
        "a100": FlavorStatus(2),
        "h100": FlavorStatus(2, said.format("linked")),
        "linked": FlavorStatus(1, said.format("h100")),
    }
    assert world.notices("h100", "Overlap") == [said.format("linked")]
    assert world.remove("linked", kind=Flavor).wait(2).status("h100", Flavor) == FlavorStatus(3)


def test_only_queues_with_flavors_wait_while_those_cannot_be_read():
    world = World(*FLEET, queue("a", flavors=[entry("h100", limit=0)]), queue("b")).settle()
    world.cannot_read("flavors.berth.dev").add(*pods("a", 1), *pods("b", 1)).settle()
    assert (world.report("a-0").reason, bool(world.node("b-0"))) == ("KindUnavailable", True)
    assert world.cannot_read().settle().node("a-0").startswith("a100")


@pytest.mark.parametrize(
    ("spec", "warning"),
    [
        ({"limit": {"gpu": 4}}, f"Its limit names gpu, which no node has. Did you mean {GPU}?"),
        ({"deserved": {f"{GPU}s": 4}}, f"names {GPU}s, which no node has. Did you mean {GPU}?"),
        ({"deserved": gpus(33)}, f"It deserves {GPU}=33, but the nodes have only {GPU}=32."),
        ({"flavors": [entry("h100", 17)]}, f"{GPU}=17 in flavor h100, but the nodes have only"),
        ({"flavors": [entry("h200", limit=1)]}, "There is no Flavor h200."),
        ({"flavors": [entry("default", 1)]}, "which no node in flavor default has"),
        ({"deserved": gpus(4), "limit": gpus(2)}, "which is above its limit"),
        ({"budget": {"period": "1d", "hours": {"gpu": 1}}}, "Its budget names gpu"),
        ({"deserved": gpus(30)}, f"With its siblings it deserves more {GPU} than the nodes have."),
        ({"deserved": gpus(9), "parent": "org"}, "than queue org deserves"),
        ({"flavors": [entry("a100", 9)]}, f"more {GPU} in flavor a100 than the nodes have."),
        (
            {"flavors": [entry("h100", 9)], "parent": "org"},
            "in flavor h100 than queue org deserves",
        ),
        ({"flavors": [entry("h100", 4)], "limit": gpus(2)}, "which is above its limit"),
        ({"deserved": gpus(13), "parent": "org"}, "above the limit of queue org"),
        ({"minRuntime": "2h", "parent": "org"}, "Its minRuntime is cut to that of queue org."),
    ],
)
def test_a_queue_warns_of_what_looks_wrong(spec, warning):
    org = queue(
        "org", deserved=gpus(8), limit=gpus(12), flavors=[entry("a100", 8)], minRuntime="1h"
    )
    world = World(*FLEET, org, queue("a", **spec)).wait(2)
    assert warning in world.status("a", Queue).warning
    assert (len(world.notices("a", "InvalidQuota")), world.status("a", Queue).problem) == (1, "")
    assert world.add(queue("a", limit=gpus(64))).wait(2).status("a", Queue).warning == ""


def test_a_warning_goes_when_a_node_brings_the_resource():
    world = World(node("cpus"), queue("a", limit=gpus(4))).wait(2)
    assert world.status("a", Queue).warning
    assert not world.add(*nodes("h100", 1)).wait(3).status("a", Queue).warning


# Volcano's node groups

GROUPS = [each for name in "xyz" for each in nodes(name, 1, labels={NODE_GROUP: name})]


def affinity(**rules):
    names = {"needs": "required", "bars": "required", "likes": "preferred", "shuns": "preferred"}
    spec = {}
    for key, groups in rules.items():
        rule = "nodeGroupAffinity" if key in ("needs", "likes") else "nodeGroupAntiAffinity"
        term = f"{names[key]}DuringSchedulingIgnoredDuringExecution"
        spec.setdefault(rule, {})[term] = list(groups)
    return {"affinity": spec}


@pytest.mark.parametrize(
    ("rules", "order"),
    [
        ({"needs": "y"}, "y"),
        ({"bars": "xy"}, "z"),
        ({"needs": "xz", "likes": "z"}, "zx"),
        ({"likes": "y", "shuns": "x"}, "yzx"),
    ],
)
def test_a_volcano_queues_affinity_is_honoured_down_the_tree(rules, order):
    tree = [volcano_queue("org", **affinity(**rules)), volcano_queue("a", parent="org")]
    world = World(*GROUPS, *tree, *pods("a", 3, 8)).settle()
    assert "".join(world.node(f"a-{n}")[:1] for n in range(3)) == order
    assert len(order) == 3 or "didn't match the queue's node groups" in world.report("a-2").message
    assert held(world.add(volcano_queue("org")).settle()).total() == 24


def test_a_gang_keeps_to_its_queues_node_groups():
    world = World(*GROUPS, volcano_queue("a", **affinity(bars="x")), *gang("a", "g", 2, 8))
    assert held(world.settle()) == {("a", "y"): 8, ("a", "z"): 8}


def test_a_queue_that_is_confined_to_a_node_group_gets_its_share_of_it():
    queues = [volcano_queue("a"), volcano_queue("b", **affinity(needs="x"))]
    world = World(*GROUPS, *queues, *pods("a", 30)).settle()
    assert held(churn(world.add(*pods("b", 8))))["b", "x"] == 4


def with_limits(text):
    manifest = volcano_queue("a")
    manifest["metadata"]["annotations"] = {"volcano.sh/nodegroup-resource-limits": text}
    return manifest


def test_a_volcano_queues_node_group_limits_are_honoured():
    limits = with_limits(json.dumps({"x": {GPU: "2"}, "y": {GPU: 0}}))
    world = World(*GROUPS, limits, *pods("a", 12)).settle()
    assert held(world) == {("a", "x"): 2, ("a", "z"): 8}
    assert "in node group" in world.report("a-11").message


@pytest.mark.parametrize("text", ["{", "[]", '{"x": 4}', '{"x": {"cpu": "lots"}}'])
def test_limits_that_cannot_be_read_stop_the_queue_and_say_why(text):
    world = World(*GROUPS, with_limits(text), *pods("a", 1)).settle()
    assert "nodegroup-resource-limits" in world.report("a-0").message


def test_a_volcano_queue_is_warned_by_an_event():
    world = World(*GROUPS, volcano_queue("a", priority=3, capability={"gpu": 1})).wait(2)
    [said] = world.notices("a", "InvalidQuota")
    assert said.startswith("Berth ignores spec.priority. Its limit names gpu")
