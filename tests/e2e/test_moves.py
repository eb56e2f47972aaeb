"""Moving the pods of real controllers to make room for a job."""

from tests.groups import budget
from tests.objects import STOP_AFTER, deployment, node, pod, priority_class, queue, stateful_set

MOVABLE = {"berth.dev/movable": "true"}


async def test_moved_pods_keep_their_places_though_berth_is_killed_on_the_way(cluster, berth):
    stuck, in_queue = {STOP_AFTER: "never"}, {"berth.dev/queue": "light"}
    await cluster.create(
        node("n1", gpu=8),
        queue("light", movable=True),
        priority_class("urgent", 9, preemptionPolicy="Never"),
    )
    await cluster.create(
        deployment(pod("web", gpu=2, annotations=MOVABLE | stuck)),
        stateful_set(pod("db", gpu=2, labels=in_queue, annotations=stuck)),
        budget("web", maxUnavailable=1),
    )
    web = await cluster.pod_of("web")
    await cluster.running("db-0")
    await cluster.until_object(
        "PodDisruptionBudget", "web", lambda found: found["status"]["disruptionsAllowed"]
    )
    await cluster.create(node("n2", gpu=8), pod("fixed", gpu=2, node="n2"), pod("big", gpu=8))

    await cluster.waiting("big", "Pipelined", "Promised room on n1 by moving pods.")
    for name in (web, "db-0"):
        message = (await cluster.event(name, "Moved"))["message"]
        assert f"from n1 to n2, to make room for pod {cluster.namespace}/big" in message
    # A Deployment replaces a pod at once, and a StatefulSet only when it is gone.
    assert await cluster.bound(await cluster.pod_of("web")) == "n2"
    await cluster.until_holds({"pipelined": 1, "replacement": 1})

    berth.kill()
    await cluster.create(pod("rival", gpu=4, priority_class="urgent"))
    await berth.restart()
    await cluster.waiting("rival", "Unschedulable")
    await cluster.until_holds({"pipelined": 1, "replacement": 1})

    for name in (web, "db-0"):
        await cluster.delete("Pod", name, grace=0)
    assert [await cluster.bound("big"), await cluster.bound("db-0")] == ["n1", "n2"]
    await cluster.waiting("rival", "Unschedulable")
    await cluster.until_holds({})
