"""The corners of each hard rule. tests/parity checks the same rules against kube-scheduler."""

import pytest

from tests.objects import HOSTNAME, ZONE, container, namespace, node, pod, sidecar, taint
from tests.placing import allowed, apart, beside, expression, on_nodes, spread, term
from tests.world import World

WEB, DB = {"app": "web"}, {"app": "db"}


def zones(*more):
    """Nodes a1 and a2 in one zone, b1 in another, and x in none."""
    return World(node("a1", zone="a"), node("a2", zone="a"), node("b1", zone="b"), node("x"), *more)


def test_only_resources_that_are_asked_for_are_checked():
    world = World(node("a", cpu=1, pods=2), pod("hog", cpu=2, node="a"))
    assert allowed(world, pod("p", memory="1Gi")) == {"a"}
    assert not allowed(world, pod("p", cpu="1m"))
    assert not allowed(world, pod("p", gpu=1))
    assert not allowed(world.add(pod("second", node="a")), pod("p"))


def test_a_terminating_pod_takes_room_and_a_finished_one_does_not():
    world = World(node("a", cpu=1), pod("old", cpu=1, node="a")).terminate("old")
    assert not allowed(world, pod("p", cpu=1))
    assert allowed(world.change("old", phase="Failed"), pod("p", cpu=1)) == {"a"}


@pytest.mark.parametrize(
    ("used", "wanted", "clash"),
    [
        ({}, {}, True),
        ({}, {"protocol": "UDP"}, False),
        ({}, {"hostIP": "10.0.0.1"}, True),
        ({"hostIP": "10.0.0.1"}, {}, True),
        ({"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}, False),
        ({"hostIP": "::"}, {"hostIP": "10.0.0.1"}, False),
    ],
)
def test_host_ports(used, wanted, clash):
    world = World(node("a"), pod("old", node="a", ports=[{"hostPort": 80} | used]))
    assert bool(allowed(world, pod("p", ports=[{"hostPort": 80} | wanted]))) != clash


def test_a_sidecar_needs_its_host_port_and_an_init_container_does_not():
    world = World(node("a"), pod("old", node="a", ports=[80]))
    assert not allowed(world, pod("p", initContainers=[sidecar(ports=[80])]))
    assert allowed(world, pod("p", initContainers=[container("init", ports=[80])]))


@pytest.mark.parametrize(
    ("toleration", "nodes"),
    [
        ({"key": "other", "operator": "Exists"}, set()),
        ({"key": "k"}, {"evicting"}),
        ({"key": "k", "value": "v"}, {"closed"}),
        ({"key": "k", "operator": "Exists"}, {"closed", "evicting"}),
        ({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}, {"evicting"}),
        ({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}, {"cordoned"}),
        ({"operator": "Exists"}, {"closed", "evicting", "cordoned"}),
    ],
)
def test_taints_and_cordons(toleration, nodes):
    world = World(
        node("closed", taints=[taint("k", "v")]),
        node("evicting", taints=[taint("k", effect="NoExecute")]),
        node("soft", taints=[taint("k", effect="PreferNoSchedule")]),
        node("cordoned", unschedulable=True),
    )
    assert allowed(world, pod("p", tolerations=[toleration])) == nodes | {"soft"}


def labelled(*arguments):
    return {"matchExpressions": [expression("n", *arguments)]}


@pytest.mark.parametrize(
    ("terms", "nodes"),
    [
        ([], set()),
        ([{}], set()),
        ([labelled("NotIn", "2")], {"ten", "odd", "none"}),
        ([labelled("DoesNotExist"), labelled("In", "2")], {"none", "two"}),
        ([labelled("Gt", "2")], {"ten"}),
        ([labelled("Lt", "10")], {"two"}),
        ([labelled("Gt", "x"), labelled("In", "2")], {"two"}),
        ([{"matchFields": [expression("metadata.name", "In", "none")]}], {"none"}),
    ],
)
def test_node_affinity(terms, nodes):
    values = {"two": "2", "ten": "10", "odd": "1_0"}
    world = World(
        *(node(name, labels={"n": value}) for name, value in values.items()),
        node("none", labels={HOSTNAME: "other"}),
    )
    assert allowed(world, pod("p", affinity=on_nodes(*terms))) == nodes


def test_a_node_selector_and_node_affinity_must_both_hold():
    affinity = on_nodes({"matchExpressions": [expression(HOSTNAME, "In", "a2", "b1")]})
    assert allowed(zones(), pod("p", nodeSelector={ZONE: "a"}, affinity=affinity)) == {"a2"}


def test_the_first_pod_of_its_kind_needs_only_the_topology_key():
    first = pod("p", labels=WEB, affinity=beside(term("web", ZONE)))
    assert allowed(zones(), first) == {"a1", "a2", "b1"}
    assert allowed(zones(pod("old", labels=WEB, node="x")), first) == {"a1", "a2", "b1"}
    assert allowed(zones(pod("old", labels=WEB, node="a1")), first) == {"a1", "a2"}
    assert not allowed(zones(), pod("p", affinity=beside(term("web", ZONE))))


def test_one_pod_must_match_all_affinity_terms():
    world = zones(pod("web", labels=WEB, node="a1"), pod("db", labels=DB, node="a1"))
    assert not allowed(world, pod("p", affinity=beside(term("web"), term("db"))))


def test_anti_affinity_holds_both_ways_and_spares_nodes_without_the_key():
    loner = apart(term("web", ZONE))
    world = zones(pod("old", labels=WEB, node="a1"), pod("nowhere", labels=WEB, node="x"))
    assert allowed(world.terminate("old"), pod("p", affinity=loner)) == {"b1", "x"}
    world = zones(pod("old", affinity=loner, node="a1"))
    assert allowed(world, pod("p", labels=WEB)) == {"b1", "x"}
    assert len(allowed(world, pod("p", labels=WEB, namespace="other"))) == 4


@pytest.mark.parametrize(
    ("scope", "nodes"),
    [
        ({}, {"a1"}),
        ({"namespaces": ["red"]}, {"a2"}),
        ({"namespaceSelector": {}}, {"a1", "a2", "b1"}),
        (
            {"namespaceSelector": {"matchLabels": {"team": "b"}}, "namespaces": ["red"]},
            {"a2", "b1"},
        ),
        (
            {"namespaceSelector": {"matchExpressions": [expression("team", "NotIn", "b")]}},
            {"a1", "a2"},
        ),
        ({"labelSelector": None}, set()),
    ],
)
def test_the_namespaces_of_a_term(scope, nodes):
    homes = {"default": "a1", "red": "a2", "blue": "b1"}
    world = zones(
        namespace("red", {"team": "a"}),
        namespace("blue", {"team": "b"}),
        *(pod(name, labels=WEB, namespace=name, node=at) for name, at in homes.items()),
    )
    assert allowed(world, pod("p", affinity=beside(term("web", **scope)))) == nodes


def web(**options):
    return pod("p", labels=WEB, **options)


def test_spread_counts_live_pods_of_the_namespace_and_the_pod_itself():
    world = zones(pod("old", labels=WEB, node="a1"))
    assert allowed(world, web(**spread("web"))) == {"b1"}
    every = {"a1", "a2", "b1"}
    assert allowed(world, web(**spread("web", maxSkew=2))) == every
    assert allowed(world, pod("p", **spread("web"))) == every
    assert allowed(world, web(namespace="other", **spread("web"))) == every
    assert allowed(world, web(**spread("web", labelSelector={}))) == every
    assert allowed(world.terminate("old"), web(**spread("web"))) == every


def test_too_few_domains_make_the_minimum_zero():
    world = zones(pod("one", labels=WEB, node="a1"), pod("two", labels=WEB, node="b1"))
    assert allowed(world, web(**spread("web", minDomains=2)))
    assert not allowed(world, web(**spread("web", minDomains=3)))


def test_spread_honours_node_affinity_and_ignores_taints_unless_told():
    world, in_a = zones(pod("old", labels=WEB, node="a1")), {ZONE: "a"}
    assert allowed(world, web(nodeSelector=in_a, **spread("web"))) == {"a1", "a2"}
    assert not allowed(world, web(nodeSelector=in_a, **spread("web", nodeAffinityPolicy="Ignore")))
    world.add(node("b1", zone="b", taints=[taint("k")]))
    assert not allowed(world, web(**spread("web")))
    assert allowed(world, web(**spread("web", nodeTaintsPolicy="Honor"))) == {"a1", "a2"}


def test_match_label_keys_narrow_spread_to_one_revision():
    world = zones(pod("old", labels=WEB | {"rev": "1"}, node="a1"))
    rule = spread("web", matchLabelKeys=["rev"])
    assert allowed(world, pod("p", labels=WEB | {"rev": "1"}, **rule)) == {"b1"}
    assert len(allowed(world, pod("p", labels=WEB | {"rev": "2"}, **rule))) == 3


def test_a_gated_pod_is_left_alone_until_its_gate_goes():
    world = World(node("a"), pod("p", schedulingGates=[{"name": "wait"}])).settle()
    assert not world.decided
    assert world.add(pod("p")).settle().node("p") == "a"


def test_each_node_reports_its_first_failing_rule_and_every_shortage():
    world = World(
        node("cordoned", cpu=1, unschedulable=True),
        node("tainted", cpu=1, taints=[taint("k")]),
        node("small", cpu=1, memory="1Gi"),
        pod("p", cpu=2, memory="2Gi"),
    )
    assert (
        world.settle()
        .report("p")
        .message.startswith(
            "0/3 nodes are available: 1 Insufficient cpu, 1 Insufficient memory, "
            "1 node(s) had untolerated taint(s), 1 node(s) were unschedulable."
        )
    )
