"""The chaos run's judge finds what it is there to find."""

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
