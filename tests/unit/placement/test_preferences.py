"""Each preference, tried on both of two nodes so that no order of nodes can pass for it."""

from collections import Counter

import pytest

from tests.objects import HOSTNAME, node, pod, taint
from tests.placing import PREFERRED, beside, expression, spread, term
from tests.world import World

WEB = {"app": "web"}

both_ways = pytest.mark.parametrize(("good", "bad"), [("a", "b"), ("b", "a")])


def chosen(*manifests, **scoring):
    return World(node("a"), node("b"), *manifests, scoring=scoring).settle().node("p")


def prefers(**weights):
    terms = [
        {"weight": weight, "preference": {"matchExpressions": [expression(HOSTNAME, "In", name)]}}
        for name, weight in weights.items()
    ]
    return {"nodeAffinity": {PREFERRED: terms}}


def leans(kind, app):
    return {kind: {PREFERRED: [{"weight": 10, "podAffinityTerm": term(app)}]}}


def replica(name, **options):
    model = pod(name, **options)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "web"}
    model["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return model


@both_ways
def test_the_resource_strategy(good, bad):
    manifests = pod("old", cpu=1, memory="4Gi", node=bad), pod("p", cpu=1, memory="4Gi")
    assert chosen(*manifests) == good
    assert chosen(*manifests, strategy="pack") == bad


@both_ways
def test_cpu_and_memory_are_kept_in_balance(good, bad):
    residents = pod("m", memory="8Gi", node=good), pod("c", cpu=2, node=bad)
    assert chosen(*residents, pod("p", cpu=2)) == good


@both_ways
def test_the_heavier_preferred_node_term_wins(good, bad):
    assert chosen(pod("p", affinity=prefers(**{good: 20, bad: 10}))) == good


@both_ways
def test_a_soft_taint_is_avoided_unless_tolerated(good, bad):
    soft = node(bad, taints=[taint("k", effect="PreferNoSchedule")])
    busy = pod("old", cpu=1, node=good)
    assert chosen(soft, busy, pod("p")) == good
    assert chosen(soft, busy, pod("p", tolerations=[{"operator": "Exists"}])) == bad


@both_ways
def test_weights_settle_a_conflict(good, bad):
    soft = node(bad, taints=[taint("k", effect="PreferNoSchedule")])
    torn = pod("p", affinity=prefers(**{bad: 1}))
    assert chosen(soft, torn) == good
    assert chosen(soft, torn, weights={"nodeAffinity": 4}) == bad


@both_ways
def test_preferred_pod_affinity_pulls_and_pushes_both_ways(good, bad):
    for kind, where in (("podAffinity", good), ("podAntiAffinity", bad)):
        rule = leans(kind, "web")
        busy = pod("busy", cpu=1, node=good)
        assert chosen(busy, pod("old", labels=WEB, node=where), pod("p", affinity=rule)) == good
        assert chosen(busy, pod("old", affinity=rule, node=where), pod("p", labels=WEB)) == good


@both_ways
def test_a_placed_pods_required_affinity_attracts(good, bad):
    old = pod("old", affinity=beside(term("web")), node=good)
    assert chosen(old, pod("p", labels=WEB)) == good


@both_ways
def test_soft_spread_prefers_the_emptier_domain_and_forbids_nothing(good, bad):
    soft = pod(
        "p", cpu=1, labels=WEB, **spread("web", HOSTNAME, whenUnsatisfiable="ScheduleAnyway")
    )
    old = pod("old", labels=WEB, node=bad)
    assert chosen(old, pod("busy", cpu=1, node=good), soft) == good
    assert chosen(old, pod("busy", cpu=4, node=good), soft) == bad


@both_ways
def test_replicas_of_one_controller_spread_by_default(good, bad):
    residents = replica("old", node=bad), pod("busy", cpu=1, node=good)
    assert chosen(*residents, replica("p")) == good
    assert chosen(*residents, pod("p")) == bad


def test_default_spread_does_not_shun_nodes_without_a_zone():
    world = World(node("a", zone="a"), node("b"), *(replica(f"p{n}") for n in range(6))).settle()
    assert Counter(each.node for each in world.all()) == {"a": 3, "b": 3}


@both_ways
def test_a_node_that_has_the_image_is_preferred(good, bad):
    stocked = node(good)
    stocked["status"]["images"] = [{"names": ["pause:latest"], "sizeBytes": 900 * 2**20}]
    manifests = stocked, pod("old", node=good), pod("p")
    assert chosen(*manifests) == good
    assert chosen(*manifests, weights={"imageLocality": 0}) == bad
