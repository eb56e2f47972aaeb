"""The stories of moves and maintenance windows. Each is told again and again, one at a time."""

import asyncio
import itertools
import random
import time

from berth.model.times import timestamp
from tests import groups, objects
from tests.chaos.disruptions import BUDGET, RIVAL
from tests.chaos.gpu_workload import GpuWorkload
from tests.chaos.workload import GLANCE_SECONDS, NODES, PODS
from tests.e2e.cluster import condition

WINDOWS = "/apis/berth.dev/v1alpha1/maintenancewindows"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
CONTROLLERS = {
    "/apis/apps/v1/namespaces/default/deployments": objects.deployment,
    "/apis/apps/v1/namespaces/default/statefulsets": objects.stateful_set,
}

APART = {"apart": "true"}
APART_NODES = ("apart-0", "apart-1")
"""Only the story of a move runs there, so that its outcome is known."""
ON_APART = {"nodeSelector": APART, "tolerations": [{"key": "apart"}], "grace": 2}
WINDOW_SECONDS = 6


class TimeWorkload(GpuWorkload):
    async def furnish(self, nodes):
        await super().furnish(nodes)
        for name in APART_NODES:
            taints = [objects.taint("apart")]
            await self._create(NODES, objects.node(name, 4, labels=APART, taints=taints))

    async def run(self, pods_per_second, stop):
        async with asyncio.TaskGroup() as group:
            group.create_task(self._repeat(self._move_and_window, "move", stop))
            group.create_task(self._repeat(self._window_on_a_busy_node, "window", stop))
            await super().run(pods_per_second, stop)

    async def _repeat(self, story, prefix, stop):
        for number in itertools.count():
            if stop.is_set():
                return
            await story(f"{prefix}-{number}", random.Random(f"{self._seed}/{prefix}/{number}"))

    async def _move_and_window(self, name, dice):
        """Two pods share a budget. One is moved for a large pod, and then both nodes close."""
        judge = self._observer.disruptions
        budget = groups.budget(name, minAvailable=1, selector={"matchLabels": {BUDGET: name}})
        await self._create(BUDGETS, budget)
        for (path, make), node in zip(
            CONTROLLERS.items(), dice.sample(APART_NODES, 2), strict=True
        ):
            await self._create(path, make(_movable(f"{name}-{node}", name, node)))
        await self._until(lambda: len(self._running(name)) == len(CONTROLLERS))
        judge.budgets.add(name)
        await self._move(name)
        await self._window(name, APART_NODES, APART)
        # The window is still there, and must hold nothing.
        await self._until(lambda: len(self._running(name)) == len(CONTROLLERS))
        judge.budgets.remove(name)
        await self._delete(WINDOWS, name)
        for path, node in itertools.product(CONTROLLERS, APART_NODES):
            await self._delete(path, f"{name}-{node}")
        await self._delete(BUDGETS, name)
        await self._send("DELETE", PODS, query={"labelSelector": f"{BUDGET}={name}"})
        await self._until(lambda: not self._under(name))

    async def _move(self, name):
        """As soon as a pod is on the move, one of higher priority comes for its destination."""
        before, large, rival = self._running(name), f"{name}-large", f"{name}-rival"
        lives = {large: asyncio.create_task(self._live(objects.pod(large, 4, **ON_APART)))}
        await self._until(lambda: self._running(name) != before or large in self._observer.bound)
        if self._running(name) != before:
            self._observer.disruptions.moves += 1
            options = {"labels": {RIVAL: "true"}, "priority_class": "steady", **ON_APART}
            lives[rival] = asyncio.create_task(self._live(objects.pod(rival, 3, **options)))
        await self._until(
            lambda: (
                rival in self._observer.bound
                or (large in self._observer.bound and len(self._running(name)) == len(before))
            )
        )
        for each in reversed(lives):
            await self._remove(each, lives[each])

    async def _window_on_a_busy_node(self, name, dice):
        await asyncio.sleep(dice.uniform(1, WINDOW_SECONDS))
        node = dice.choice(self.nodes)
        await self._window(name, [node], {objects.HOSTNAME: node})
        self._observer.forget_victims(node)
        await self._delete(WINDOWS, name)

    async def _window(self, name, nodes, labels):
        """Returns at its end."""
        judge, starts = self._observer.disruptions, int(time.time()) + 2
        ends, is_known, is_drained = starts + WINDOW_SECONDS, False, False
        window = objects.maintenance_window(
            name, timestamp(starts), f"{WINDOW_SECONDS}s", evict=True, **labels
        )
        await self._create(WINDOWS, window)
        while time.time() < ends:
            found = await self._send("GET", f"{WINDOWS}/{name}")
            if "status" in found and not is_known:
                is_known = True
                for node in nodes:
                    judge.close(node, ends)
            if is_known and not is_drained and condition(found, "Drained")["status"] == "True":
                is_drained = True
                left = [each for node in nodes for each in await self._unfinished_on(node)]
                if left and time.time() < ends:
                    judge.breached_windows.add(f"{name} was drained of all but {left}")
            await asyncio.sleep(GLANCE_SECONDS)
        judge.windows += 1
        judge.drained += is_drained

    async def _unfinished_on(self, node):
        fields = f"spec.nodeName={node},status.phase!=Succeeded,status.phase!=Failed"
        found = await self._send("GET", PODS, query={"fieldSelector": fields})
        return [each["metadata"]["name"] for each in found["items"]]

    def _under(self, budget):
        pods = self._observer.pods.values()
        return [each for each in pods if each["metadata"].get("labels", {}).get(BUDGET) == budget]

    def _running(self, budget):
        return {
            each["metadata"]["uid"]
            for each in self._under(budget)
            if each["status"]["phase"] == "Running" and "deletionTimestamp" not in each["metadata"]
        }

    async def _until(self, test):
        """A story that waits for ever leaves its pods for the judge."""
        while not test():
            await asyncio.sleep(GLANCE_SECONDS / 2)


def _movable(name, budget, node):
    here = {"matchExpressions": [{"key": objects.HOSTNAME, "operator": "In", "values": [node]}]}
    preferred = [{"weight": 100, "preference": here}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    annotations = {"berth.dev/movable": "true", objects.STOP_AFTER: "1500ms"}
    options = {"labels": {BUDGET: budget}, "annotations": annotations, "affinity": affinity}
    return objects.pod(name, 1, **options, **ON_APART)
