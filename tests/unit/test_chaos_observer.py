"""The chaos run's judge finds what it is there to find."""

import time

import pytest

from berth.model.times import timestamp
from tests import devices as dra
from tests.chaos.claims import Claims
from tests.chaos.disruptions import BUDGET, RIVAL
from tests.chaos.meter import QUEUE, Meter
from tests.chaos.observer import Observer
from tests.objects import gang, pod


def seen(manifest, node=None, **status):
    metadata = manifest["metadata"] | {"uid": f"uid-{manifest['metadata']['name']}"}
    spec = manifest["spec"] | ({"nodeName": node} if node else {})
    return {"metadata": metadata, "spec": spec, "status": {"phase": "Running"} | status}


def evict(observer, name, node):
    mark = {"type": "DisruptionTarget", "message": "berth: preempted (for uid-urgent)"}
    victim = seen(pod(name, 1), node, conditions=[mark])
    victim["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    observer.changed(victim)


def test_a_refusal_is_remembered_after_its_pod_is_gone():
    observer = Observer()
    observer.removed(seen(pod("p", 1), "n1", phase="Failed", message="Pod was rejected: no room"))
    assert list(observer.refusals) == ["p"]


def test_a_gang_is_partly_bound_until_it_reaches_its_minimum():
    observer, (first, second) = Observer(), gang("g", 2, 1)
    observer.changed(seen(first, "n1"))
    assert observer.partly_bound() == ["g"]
    observer.changed(seen(second, "n1"))
    assert observer.partly_bound() == []


def test_a_rival_that_is_bound_has_taken_a_moved_pod_s_place():
    observer, rival = Observer(), pod("rival", 3, labels={RIVAL: "true"})
    observer.changed(seen(rival, phase="Pending"))
    assert not observer.disruptions.lost_places
    observer.changed(seen(rival, "n1"))
    assert observer.disruptions.lost_places == {"rival was bound to n1"}


def test_a_budget_is_broken_when_its_last_pod_goes():
    observer = Observer()
    first, second = (seen(pod(name, 1, labels={BUDGET: "b"}), "n1") for name in "pq")
    observer.changed(first)
    observer.changed(second)
    observer.disruptions.budgets.add("b")
    observer.removed(first)
    observer.changed(seen(pod("replacement", 1, labels={BUDGET: "b"}), phase="Pending"))
    assert not observer.disruptions.broken_budgets
    observer.removed(second)
    assert observer.disruptions.broken_budgets == {"b"}


def test_only_a_pod_that_came_after_a_window_and_was_bound_before_its_end_breaches_it():
    observer = Observer()
    observer.disruptions.close("n1", time.time() + 3600)
    observer.disruptions.close("n2", time.time())
    for name, node, delay in (("early", "n1", -60), ("late", "n1", 60), ("after", "n2", 60)):
        bound = seen(pod(name, 1), node)
        bound["metadata"]["creationTimestamp"] = timestamp(time.time() + delay)
        observer.changed(bound)
    assert observer.disruptions.breached_windows == {"late was bound to n1"}


def test_victims_on_a_node_that_a_window_closed_are_no_repeat():
    observer = Observer()
    observer.changed(seen(pod("urgent", 2), phase="Pending"))
    evict(observer, "a", "n1")
    observer.forget_victims("n1")
    evict(observer, "b", "n2")
    assert (observer.repeated_evictions(), observer.evictions) == ([], 2)


def test_victims_beyond_one_plan_are_a_repeat_unless_the_first_node_was_lost():
    observer = Observer()
    observer.changed(seen(pod("urgent", 2), phase="Pending"))
    evict(observer, "a", "n1")
    evict(observer, "b", "n1")
    assert not observer.repeated_evictions()
    evict(observer, "c", "n2")
    assert observer.repeated_evictions()
    observer.deleted_nodes.add("n1")
    assert not observer.repeated_evictions()
    evict(observer, "d", "n2")
    evict(observer, "e", "n2")
    assert observer.repeated_evictions()


def team_pod(name, node="n1"):
    return seen(pod(name, 1, labels={QUEUE: "team"}), node)


def test_a_flavor_limit_counts_the_pods_that_run_together():
    observer = Observer()
    meter = observer.meter
    meter.flavors, meter.limits = {"n1": "old", "n2": "new"}, {("team", "old"): 1}
    observer.changed(team_pod("a"))
    observer.changed(team_pod("elsewhere", "n2"))
    observer.removed(team_pod("a"))
    observer.changed(team_pod("b"))
    assert not meter.passed_limits
    observer.changed(team_pod("c"))
    assert meter.passed_limits


@pytest.mark.parametrize(
    ("stored", "outlives_the_faults", "is_right"),
    [
        (300, True, True),
        (320, True, False),
        (280, True, False),
        (245, False, True),
        (220, False, False),
    ],
)
def test_usage_may_lack_a_minute_of_a_pod_that_ended_among_the_faults(
    stored, outlives_the_faults, is_right
):
    now = 0
    meter = Meter(lambda: now)
    meter.flavors = {"n1": "old"}
    meter.note(team_pod("p"), (), over=False)
    if outlives_the_faults:
        meter.calm()
    now = 300
    meter.note(team_pod("p"), (), over=True)
    usage = {"spec": {"queues": {"team": {"hours": {"old": {"cpu": stored / 3600}}}}}}
    assert (meter.miscounts([usage], takeovers=1) == []) is is_right


def at(version, item):
    return item | {"metadata": item["metadata"] | {"resourceVersion": str(version)}}


def holding(name, *results, node="n1", pods=()):
    return dra.allocated(dra.claim(name), node, *results, pods=pods)


def share(amount):
    return dra.result("n1", consumed={"memory": amount})


@pytest.mark.parametrize(
    ("first", "second", "is_twice"),
    [
        ("gpu-0", "gpu-0", True),
        ("gpu-0", "gpu-1", False),
        ("gpu-0", share("1Mi"), True),
        (share("30Gi"), share("10240Mi"), False),
        (share("30Gi"), share("10241Mi"), True),
    ],
)
def test_a_device_that_was_given_twice_is_remembered(first, second, is_twice):
    claims = Claims()
    claims.changed(at(1, holding("a", first)))
    claims.changed(at(2, holding("b", second)))
    claims.changed(at(3, dra.claim("a")))
    assert (bool(claims.given_twice), claims.left_allocated()) == (is_twice, ["b"])


@pytest.mark.parametrize(("now_has", "is_twice"), [("gpu-1", False), ("gpu-0", True)])
def test_a_list_of_claims_is_judged_as_a_whole(now_has, is_twice):
    claims = Claims()
    claims.changed(at(1, holding("a", "gpu-0")))
    claims.watch_broke()
    claims.changed(at(5, holding("b", "gpu-0")))
    claims.changed(at(4, holding("a", now_has)))
    claims.listed(9)
    assert bool(claims.given_twice) is is_twice


USER = seen(dra.pod("p", "c"), "n1")
ITS_OWN = holding("c", "gpu-0", pods=[USER])


@pytest.mark.parametrize(
    ("history", "lacked"),
    [
        ({9: ITS_OWN, 21: dra.claim("c")}, False),
        ({11: ITS_OWN}, True),
        ({9: ITS_OWN, 19: dra.claim("c")}, True),
        ({9: holding("c", "gpu-0")}, True),
        ({9: holding("c", "gpu-0", node="n2", pods=[USER])}, True),
    ],
)
def test_a_pod_needs_its_claim_from_its_binding_to_its_end(history, lacked):
    observer = Observer()
    observer.changed(at(10, USER))
    observer.removed(at(20, USER))
    for version, claim in history.items():
        observer.claims.changed(at(version, claim))
    assert bool(observer.claims.bound_without()) is lacked


def test_an_extended_resource_needs_a_claim_unless_that_went_unseen():
    observer = Observer()
    observer.claims.watch_broke()
    observer.claims.listed(15)
    observer.changed(at(10, seen(pod("unseen", gpu=1), "n1")))
    observer.changed(at(20, seen(pod("p", gpu=1), "n1")))
    assert observer.claims.bound_without() == ["p on n1 lacked claim None"]
