"""The chaos run's judge finds what it is there to find."""

import pytest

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
