"""The tenants: a stream of short stories, each of which cleans up after itself."""

import asyncio
import itertools
import random
import time
from contextlib import asynccontextmanager, contextmanager

from berth.kube.client.api import MERGE_PATCH, ApiError
from tests import fabric, objects, workloads
from tests.chaos.meter import QUEUE
from tests.e2e import policies
from tests.e2e.sweep import NOW

PODS = "/api/v1/namespaces/default/pods"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
NODES = "/api/v1/nodes"
RESERVATIONS = "/apis/berth.dev/v1alpha1/reservations"
TOPOLOGIES = "/apis/berth.dev/v1alpha1/topologies"
FLAVORS = "/apis/berth.dev/v1alpha1/flavors"
QUEUES = "/apis/berth.dev/v1alpha1/queues"
USAGES = "/apis/berth.dev/v1alpha1/usages"
PRIORITIES = "/apis/scheduling.k8s.io/v1/priorityclasses"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
POLICIES = f"/apis/{policies.VERSION}/validatingadmissionpolicies"
POLICY_BINDINGS = f"/apis/{policies.VERSION}/validatingadmissionpolicybindings"

STUCK = "stuck"
STUCK_PODS = 100
"""More than Berth writes at once."""
PROTECTED = {"protected": "true"}
SEGMENTS = fabric.berth(segment_size=2, segment_topology_required="rack")
EXCLUSIVE = {f"{workloads.LWS}exclusive-topology": "rack"}

MODELS = ("old", "new")
TEAMS = ("sheltered", "thrifty")
RESIDENTS = "residents"
BUDGET_SECONDS = 5
NODES_PER_TEAM_CPU = 32
BACKLOG = 3
"""How many times its limit a team has in pods, at most, so that it ends soon after the faults."""

NODE_CPUS = 8
MOST_STORIES = 1500
GLANCE_SECONDS = 0.5
SLOW_SECONDS = 0.1
MOST_REQUESTS = 48
"""Fewer than the connections, so that no request times out while it waits for one."""


class Workload:
    def __init__(self, api, observer, seed):
        self._api, self._observer, self._seed = api, observer, seed
        self._serial = itertools.count()
        self._stories = set()
        self._requests = asyncio.Semaphore(MOST_REQUESTS)
        self._asked_at = {}
        """By task, when its request in flight was made."""
        self._start = 0.0
        """When the pods so far would have begun, at the full rate."""
        self._limit = 0
        """Each team's, in CPUs on each flavor."""
        self._is_paused = False
        self.nodes = []
        self.created = 0

    async def furnish(self, nodes):
        for _ in range(nodes):
            await self._add_node()
        await self._create(TOPOLOGIES, fabric.topology(objects.ZONE, "rack"))
        await self._add_queues(nodes)
        refusing = {"refuse-on": ",".join(self.nodes[::4]), "delay": "200ms"}
        await self._create(CLASSES, objects.storage_class("flaky", parameters=refusing))
        # Gangs rank with the urgent pods, so the only victims are lone pods, easy to account for.
        await self._create(
            PRIORITIES,
            objects.priority_class("urgent", 100),
            objects.priority_class("steady", 100, preemptionPolicy="Never"),
        )
        by_berth = "request.userInfo.username.endsWith(':berth')"
        # The selector spares the API server an expression on every pod that is deleted.
        for name, operation, resource, match in (
            ("unbindable", "CREATE", "pods/binding", {}),
            ("protected", "DELETE", "pods", {"objectSelector": {"matchLabels": PROTECTED}}),
        ):
            refused = f"request.name.startsWith('{name}-') && {by_berth}"
            policy, binding = policies.refusal(name, operation, resource, refused, **match)
            await self._create(POLICIES, policy)
            await self._create(POLICY_BINDINGS, binding)

    async def _add_queues(self, nodes):
        """The teams reclaim only from each other, so that their victims too are lone pods."""
        self._limit = limit = max(1, nodes // NODES_PER_TEAM_CPU)
        self._observer.meter.limits = dict.fromkeys(itertools.product(TEAMS, MODELS), limit)
        quotas = [
            {"name": each, "deserved": {"cpu": (limit + 1) // 2}, "limit": {"cpu": limit}}
            for each in MODELS
        ]
        hours = {"cpu": f"{limit * 10**6 // 3600}u"}  # A second at one flavor's limit.
        budget = {"period": f"{BUDGET_SECONDS}s", "hours": hours}
        await self._create(FLAVORS, *(objects.flavor(each, model=each) for each in MODELS))
        await self._create(
            QUEUES,
            objects.queue("default", reclaimable=False),
            objects.queue(RESIDENTS, reclaimable=False),
            objects.queue("sheltered", flavors=quotas, minRuntime="2s"),
            objects.queue("thrifty", flavors=quotas, budget=budget),
        )

    def _weights(self):
        return {
            self._lone_pod: 61,
            self._team_pod: 12,
            self._unbindable_pod: 1,
            self._protected_pod: 2,
            self._urgent_pod: 5,
            self._gang: 4,
            self._leader: 2,
            self._reservation: 4,
            self._operating_pod: 4,
            self._pod_with_volume: 5,
        }

    async def run(self, pods_per_second, stop):
        """Start stories until `stop` is set, and return when all have ended."""
        weights = self._weights()
        async with asyncio.TaskGroup() as group:
            for model in MODELS:
                group.create_task(self._resident(model, stop))
            for number in itertools.count():
                await asyncio.sleep(0)
                while not stop.is_set() and not self._has_room(pods_per_second):
                    await asyncio.sleep(0.02)
                if stop.is_set():
                    return
                dice = random.Random(f"{self._seed}/{number}")
                [story] = dice.choices(list(weights), list(weights.values()))
                task = group.create_task(story(f"s{number}", dice))
                self._stories.add(task)
                task.add_done_callback(self._stories.discard)

    def _has_room(self, pods_per_second):
        """Tenants ease off while the API server is slow, and do not make up for lost time.

        As administrators they are exempt from its priorities, so they could slow it without limit,
        and a takeover would time the machine instead of Berth.
        """
        now = time.monotonic()
        self._start = max(self._start, now - 1 - self.created / pods_per_second)
        slow = now - min(self._asked_at.values(), default=now) > SLOW_SECONDS
        due = self.created <= pods_per_second * (now - self._start)
        return due and not (slow or self._is_paused) and len(self._stories) < MOST_STORIES

    @contextmanager
    def paused(self):
        """No new story starts, so that a machine that the tenants keep busy can catch up."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    async def replace_node(self, dice):
        name = self.nodes.pop(dice.randrange(len(self.nodes)))
        self._observer.deleted_nodes.add(name)
        await self._delete(NODES, name)
        await self._add_node()

    @asynccontextmanager
    async def probe_pod(self):
        """A pod that is first in line and fits anywhere, whatever the tenants are doing."""
        name = f"probe-{next(self._serial)}"
        await self._create(PODS, objects.pod(name, priority_class="steady"))
        yield name
        await self._delete(PODS, name)

    @asynccontextmanager
    async def stuck_pods(self):
        """Pods of no size, in a namespace that the observer does not watch."""
        path = f"/api/v1/namespaces/{STUCK}/pods"
        await self._create("/api/v1/namespaces", objects.namespace(STUCK))
        await asyncio.gather(
            *(self._create(path, objects.pod(f"p-{i}")) for i in range(STUCK_PODS))
        )
        yield
        await self._send("DELETE", path, NOW)

    async def false_failures(self):
        """The events that blame a placeholder for Berth's own second try at creating it."""
        events = await self._api.items("/api/v1/events", {"fieldSelector": "reason=FailedCreate"})
        return [each["message"] for each in events if "already exists" in each["message"]]

    async def usages(self):
        return await self._api.items(USAGES)

    async def _resident(self, model, stop):
        """A pod that runs through every fault, so that its usage is known to within seconds."""
        stopped = asyncio.create_task(stop.wait())
        options = {"labels": {QUEUE: RESIDENTS}, "nodeSelector": {"model": model}}
        while not stop.is_set():  # Its node may be deleted.
            name = f"resident-{next(self._serial)}"
            life = asyncio.create_task(self._live(objects.pod(name, 1, **options)))
            await asyncio.wait([life, stopped], return_when=asyncio.FIRST_COMPLETED)
            await self._remove(name, life)

    async def _team_pod(self, name, dice):
        """It takes any flavor or one, and may preempt within its team."""
        team, model = dice.choice(TEAMS), dice.choice((None, *MODELS))
        options = {"nodeSelector": {"model": model}} if model else {}
        options |= {"priority_class": "urgent"} if dice.random() < 0.25 else {}
        if self._observer.meter.present[team] < BACKLOG * self._limit:
            await self._live(brief_pod(name, 1, dice, labels={QUEUE: team}, **options))

    async def _lone_pod(self, name, dice):
        ports = [8080] if dice.random() < 0.03 else []
        await self._live(brief_pod(name, dice.choice((1, 1, 1, 2)), dice, ports=ports))

    async def _urgent_pod(self, name, dice):
        await self._live(brief_pod(name, dice.randint(2, 6), dice, priority_class="urgent"))

    async def _unbindable_pod(self, name, dice):
        """It may preempt, but a policy refuses its Binding. Its tenant gives up after a while."""
        name = f"unbindable-{name}"
        life = asyncio.create_task(self._live(brief_pod(name, 4, dice, priority_class="urgent")))
        await asyncio.sleep(dice.uniform(2, 12))
        await self._remove(name, life)

    async def _protected_pod(self, name, dice):
        """A policy keeps Berth from deleting it. It runs for a while, and until it has no mark."""
        name = f"protected-{name}"
        life = asyncio.create_task(self._live(objects.pod(name, 2, grace=1, labels=PROTECTED)))
        await asyncio.sleep(dice.uniform(2, 6))
        while self._observer.is_marked(name) and not life.done():
            await asyncio.sleep(GLANCE_SECONDS)
        await self._remove(name, life)

    async def _remove(self, name, life):
        """The pod's creation may still be under way."""
        while not life.done():
            await self._delete(PODS, name)
            await asyncio.wait([life], timeout=4 * GLANCE_SECONDS)

    async def _gang(self, name, dice):
        rank = dice.choice(("urgent", "steady", "steady"))
        claims = [name] if dice.random() < 0.2 else []
        await self._create(
            CLAIMS, *(objects.claim(each, "flaky", access="ReadWriteMany") for each in claims)
        )
        size = dice.randint(2, 6)
        options = {"priority_class": rank, "grace": 1, "claims": claims}
        members = objects.gang(name, size, 2, **options)
        if dice.random() < 0.5:
            members = fabric.ranked(name, size, 2, annotations=SEGMENTS, **options)
        await self._start_gang(name, members, claims)

    async def _start_gang(self, name, members, claims=()):
        """Its members run until all are bound, so that a partly bound gang stays in sight."""
        lives = [asyncio.create_task(self._live(each)) for each in members]
        while True:
            await asyncio.sleep(2 * GLANCE_SECONDS)
            for each in claims:
                await self._unstick(each)
            gang = self._observer.gangs.get(name)
            lost = any(life.done() for life in lives)
            if gang and (gang.started or (lost and not gang.running)):
                break
        for each in members:
            await self._delete(PODS, each["metadata"]["name"])
        await asyncio.gather(*lives)
        for each in claims:
            await self._delete(CLAIMS, each)

    async def _leader(self, name, dice):
        """A leader that is bound first, with room held for a worker that comes later or never."""
        options = {"annotations": EXCLUSIVE, "priority_class": "steady", "grace": 1}
        pods = workloads.lws_pods(name, 0, 2, [0, 1], 1, **options)
        for each in pods:
            del each["metadata"]["ownerReferences"]  # The garbage collector would delete it.
        names, comes = [each["metadata"]["name"] for each in pods], dice.random() < 0.8
        lives = [asyncio.create_task(self._live(pods[0]))]
        while names[0] not in self._observer.bound and not lives[0].done():
            await asyncio.sleep(GLANCE_SECONDS)
        lives += [asyncio.create_task(self._live(pods[1]))] if comes else []
        await asyncio.sleep(dice.uniform(1, 4))
        await asyncio.gather(*map(self._remove, names, lives))

    async def _reservation(self, name, dice):
        """It is consumed, or expires, or is deleted with its owners still to come."""
        once, ttl = dice.random() < 0.5, f"{dice.randint(2, 8)}s"
        backed = {"backing": "Pod"} if once and dice.random() < 0.3 else {}
        reserving = objects.reservation(name, 3, allocateOnce=once, ttl=ttl, **backed)
        await self._create(RESERVATIONS, reserving)
        await asyncio.sleep(dice.uniform(0, 3))
        if dice.random() < 0.3:
            await self._delete(RESERVATIONS, name)
        owners = [brief_pod(f"{name}-{n}", 1, dice, labels={"owner": name}) for n in range(2)]
        await asyncio.gather(*map(self._live, owners))

    async def _operating_pod(self, name, dice):
        """It is handed over, or finishes, or is deleted."""
        script = {objects.RUN_FOR: "5s"}
        warm = objects.operating_pod(name, 2, owner=name, annotations=script, grace=1)
        life = asyncio.create_task(self._live(warm))
        await asyncio.sleep(dice.uniform(1, 3))
        if (luck := dice.random()) < 0.6:
            await self._live(brief_pod(f"{name}-owner", 2, dice, labels={"owner": name}))
        elif luck < 0.8:
            await self._delete(PODS, name)
        await life

    async def _pod_with_volume(self, name, dice):
        await self._create(CLAIMS, objects.claim(name, "flaky"))
        life = asyncio.create_task(self._live(brief_pod(name, 1, dice, claims=[name])))
        while not (await asyncio.wait([life], timeout=10 * GLANCE_SECONDS))[0]:
            await self._unstick(name)
        await life
        await self._delete(CLAIMS, name)

    async def _unstick(self, name):
        """The provisioner would wait for ever for a claim's node that is gone."""
        claim = await self._send("GET", f"{CLAIMS}/{name}")
        node = claim["metadata"].get("annotations", {}).get(objects.SELECTED_NODE)
        if node in self._observer.deleted_nodes:
            patch = {"metadata": {"annotations": {objects.SELECTED_NODE: None}}}
            await self._send("PATCH", f"{CLAIMS}/{name}", patch, content_type=MERGE_PATCH)

    async def _live(self, pod):
        """Create a pod, and remove it once it has ended or its node has gone."""
        name, observer = pod["metadata"]["name"], self._observer
        ended = observer.ended(name)
        self.created += 1
        await self._create(PODS, pod)
        while not (await asyncio.wait([ended], timeout=4 * GLANCE_SECONDS))[0]:
            seen = observer.pods.get(name)
            if seen and seen["spec"].get("nodeName") in observer.deleted_nodes:
                break
            # It may have come and gone during a gap in the observer's watch.
            if not seen and not await self._send("GET", f"{PODS}/{name}"):
                return
        await self._delete(PODS, name)

    async def _add_node(self):
        number = next(self._serial)
        self.nodes.append(name := f"node-{number}")
        labels = {"rack": str(number // 8 % 4), "model": MODELS[number // 2 % 2]}
        self._observer.domains[name] = number % 2, labels["rack"]
        self._observer.meter.flavors[name] = labels["model"]
        metadata = {"labels": labels, "annotations": self._node_annotations(name)}
        await self._create(
            NODES, objects.node(name, NODE_CPUS, zone=f"zone-{number % 2}", **metadata)
        )

    def _node_annotations(self, name):
        return None

    async def _create(self, path, *manifests):
        for manifest in manifests:
            await self._send("POST", path, manifest)

    async def _delete(self, path, name):
        await self._send("DELETE", f"{path}/{name}", NOW)

    async def _send(self, method, path, body=None, **options):
        """Outlasts a restart of the API server, which at first even refuses what it will allow."""
        deadline = time.monotonic() + 120
        while True:
            try:
                return await self._request(method, path, body, **options)
            except ApiError as error:
                if error.status == (409 if method == "POST" else 404):
                    return None
                if error.status in (400, 422) or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(2 * GLANCE_SECONDS)

    async def _request(self, *arguments, **options):
        self._asked_at[asyncio.current_task()] = time.monotonic()
        try:
            async with self._requests:
                return await self._api.request(*arguments, **options)
        finally:
            del self._asked_at[asyncio.current_task()]


def brief_pod(name, cpu, dice, **options):
    script = {objects.RUN_FOR: f"{dice.randint(200, 3000)}ms"}
    return objects.pod(name, cpu, annotations=script, grace=1, **options)
