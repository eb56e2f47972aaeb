"""The tenants' stories with DRA devices, on the few nodes that have GPUs.

These pods ask for no CPU, so they evict and are evicted only for devices.
"""

import asyncio
import time
from collections import Counter
from functools import partial

from tests import devices, objects
from tests.chaos.observer import GIBIBYTES
from tests.chaos.workload import GLANCE_SECONDS, Workload, brief_pod

DRA = f"/apis/{devices.API}"
RESOURCE_CLAIMS = f"{DRA}/namespaces/default/resourceclaims"
TEMPLATES = f"{DRA}/namespaces/default/resourceclaimtemplates"

NODES_PER_GPU_NODE = 16
GPUS_PER_NODE = 2
STORIES_PER_GPU = 2
"""At once, at most, so that GPUs are scarce and the backlog ends soon after the faults."""
DEALLOCATION_SECONDS = 60
PREEMPTOR_SECONDS = 10
SIZES = {"one": 40, "two": 80, "quarter": 10, "half": 20}
"""The GiB of GPU memory that each template takes."""


class GpuWorkload(Workload):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._wanted = Counter()
        """How many nodes are to have GPUs of each mode."""
        self._modes = {}
        self._told = 0

    async def furnish(self, nodes):
        each = max(1, nodes // NODES_PER_GPU_NODE // 2)
        self._wanted.update(whole=each, shareable=each)
        # A share must not take a whole GPU of the other mode, or its size would be unknown.
        shareable = "device.allowMultipleAllocations"
        for name, size in SIZES.items():
            whole = devices.request(count=size // SIZES["one"])
            share = devices.request("gpu", 1, shareable, capacity={"memory": f"{size}Gi"})
            request = whole if size >= SIZES["one"] else share
            await self._create(TEMPLATES, devices.claim_template(name, request))
        await super().furnish(nodes)

    def _node_annotations(self, name):
        """A node that replaces one with GPUs has the same."""
        present = Counter(self._modes[each] for each in self.nodes if each in self._modes)
        if not (mode := next(iter(self._wanted - present), None)):
            return None
        self._modes[name] = mode
        return {devices.GPU_COUNT: str(GPUS_PER_NODE), devices.GPU_MODE: mode}

    def _weights(self):
        stories = {
            self._pod_with_template: 8,
            self._pod_with_extended_resource: 3,
            self._urgent_gpu_pod: 2,
            self._preemption: 3,
            self._gpu_gang: 1,
            self._shared_claim: 2,
            self._unbindable_gpu_pod: 1,
        }
        return super()._weights() | {partial(self._tell, k): n for k, n in stories.items()}

    async def _tell(self, story, name, dice):
        if self._told < STORIES_PER_GPU * GPUS_PER_NODE * self._wanted.total():
            self._told += 1
            await story(name, dice)
            self._told -= 1

    async def _pod_with_template(self, name, dice):
        template = dice.choice(("one", "one", "two", "quarter", "quarter", "half"))
        model = brief_pod(name, None, dice, labels=_sized(SIZES[template]))
        await self._live(devices.using(model, templates=[template]))

    async def _pod_with_extended_resource(self, name, dice):
        await self._live(brief_pod(name, None, dice, gpu=1, labels=_sized(SIZES["one"])))

    async def _urgent_gpu_pod(self, name, dice):
        template = dice.choice(("one", "two"))
        options = {"labels": _sized(SIZES[template]), "priority_class": "urgent"}
        await self._live(
            devices.using(brief_pod(name, None, dice, **options), templates=[template])
        )

    async def _preemption(self, name, dice):
        """A pod runs until an urgent one has had all the GPUs of its node, or has given up."""
        template = dice.choice(("one", "quarter"))
        low = devices.pod(name, templates=[template], labels=_sized(SIZES[template]), grace=1)
        lives = {name: asyncio.create_task(self._live(low))}
        while name not in self._observer.bound and not lives[name].done():
            await asyncio.sleep(GLANCE_SECONDS)
        if node := self._observer.pods.get(name, low)["spec"].get("nodeName"):
            options = {"priority_class": "urgent", "nodeSelector": {objects.HOSTNAME: node}}
            high = brief_pod(f"{name}-high", None, dice, labels=_sized(SIZES["two"]), **options)
            life = asyncio.create_task(self._live(devices.using(high, templates=["two"])))
            lives[f"{name}-high"] = life
            await asyncio.wait([life], timeout=PREEMPTOR_SECONDS)
        await asyncio.gather(*map(self._remove, lives, lives.values()))

    async def _gpu_gang(self, name, dice):
        options = {"priority_class": dice.choice(("urgent", "steady")), "grace": 1}
        members = objects.gang(name, dice.randint(2, 3), labels=_sized(SIZES["one"]), **options)
        await self._start_gang(name, [devices.using(each, templates=["one"]) for each in members])

    async def _shared_claim(self, name, dice):
        await self._create(RESOURCE_CLAIMS, devices.claim(name))
        labels = _sized(SIZES["one"] // 2)
        pods = [brief_pod(f"{name}-{n}", None, dice, labels=labels) for n in range(2)]
        await asyncio.gather(*(self._live(devices.using(each, name)) for each in pods))
        await self._delete_once_free(name)

    async def _unbindable_gpu_pod(self, name, dice):
        """Each attempt allocates its claim, and has to undo that."""
        name = f"unbindable-{name}"
        await self._create(RESOURCE_CLAIMS, devices.claim(name))
        life = asyncio.create_task(self._live(devices.pod(name, name)))
        await asyncio.sleep(dice.uniform(1, 4))
        await self._remove(name, life)
        await self._delete_once_free(name)

    async def _delete_once_free(self, name):
        """A claim that stays allocated is left for the judge."""
        deadline = time.monotonic() + DEALLOCATION_SECONDS
        while time.monotonic() < deadline:
            if "allocation" not in (await self._send("GET", f"{RESOURCE_CLAIMS}/{name}"))["status"]:
                await self._delete(RESOURCE_CLAIMS, name)
                return
            await asyncio.sleep(GLANCE_SECONDS)


def _sized(gibibytes):
    return {GIBIBYTES: str(gibibytes)}
