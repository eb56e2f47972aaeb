"""What goes wrong: one fault after another, dealt from a shuffled deck."""

import asyncio
import itertools
import random
import time
from collections import Counter, defaultdict
from functools import partial

from berth.kube.client.api import TIMEOUT_SECONDS
from tests.chaos.workload import STUCK
from tests.proxy import Proxy, delay, drop, fail

PATIENCE_SECONDS = 90
PROMPT_BIND_SECONDS = 1
LAST_WRITE_SECONDS = 1
"""Twice the time within which a leader stops writing after SIGTERM."""


async def until(test, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := await test()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        await asyncio.sleep(0.1)
    return result


class Faults:
    """The first replica is paused and cut off but never ended, so that a leak would add up."""

    def __init__(self, plane, proxies, workload, observer, seed, pace):
        """`proxies` has one for each replica. `pace` is the seconds that a mild fault lasts."""
        self._plane, self._proxies = plane, proxies
        self._workload, self._observer = workload, observer
        self._dice, self._luck = random.Random(seed), random.Random(seed)
        self._pace = pace
        self._delays_end = 0.0
        self._endings = itertools.cycle((self._kill_leader, self._terminate_leader))
        self._absences = itertools.cycle((self._pause_leader, self._cut_off_leader))
        self.counts = Counter()
        self.takeovers = defaultdict(list)

    async def run(self, enough, say):
        """Plays at least one whole deck, however soon it is `enough`."""
        mild = [self._drop_replies, self._delay_replies, self._fail_replies]
        deck = [self._depose, self._expire_watches, self._delete_node] * 2
        deck += [*mild, self._restart_api_server, self._fail_watches]
        deck += [self._lose_kind, self._hang_namespace]
        while True:
            for fault in self._dice.sample(deck, len(deck)):
                if self.counts.total() >= len(deck) and enough():
                    return
                await asyncio.sleep(self._pace * self._dice.uniform(0.5, 1.5))
                name = await fault()
                self.counts[name] += 1
                say(name)

    async def _leader(self, among):
        async def found():
            for replica in among:
                if (await replica.metrics())["berth_leader"]:
                    return replica
            return None

        return await until(found, "a leader")

    async def _depose(self):
        veteran, _ = self._proxies
        leader = await self._leader(self._proxies)
        return await next(self._absences if leader is veteran else self._endings)(leader)

    async def _succession(self, leader, name, since=None):
        """The leader can write no more, so it is the other replica that binds the next pod."""
        since = since or time.monotonic()
        self.takeovers[name].append(await self.next_bind("the new leader to bind a pod") - since)
        await self._leader([each for each in self._proxies if each is not leader])
        return name

    async def next_bind(self, what, seconds=PATIENCE_SECONDS):
        """Create a pod, and return when it was seen bound."""

        async def is_bound():
            return "nodeName" in self._observer.pods.get(name, {}).get("spec", {})

        async with self._workload.probe_pod() as name:
            await until(is_bound, what, seconds)
            return time.monotonic()

    async def _binds_promptly(self):
        start = time.monotonic()
        return await self.next_bind("a bind") - start < PROMPT_BIND_SECONDS

    async def _kill_leader(self, leader):
        leader.kill()
        name = await self._succession(leader, "leader killed")
        await leader.start()
        return name

    async def _terminate_leader(self, leader):
        # With a write unanswered it would keep the Lease on purpose, as if it had been killed.
        await asyncio.sleep(self._delays_end - time.monotonic())
        since, stopping = time.monotonic(), asyncio.create_task(leader.stop())
        await asyncio.wait([stopping], timeout=LAST_WRITE_SECONDS)
        name = await self._succession(leader, "leader stopped", since)
        if code := await stopping:
            raise RuntimeError(f"after SIGTERM the leader ended with {code}")
        await leader.start()
        return name

    async def _pause_leader(self, leader):
        leader.pause()
        name = await self._succession(leader, "leader paused")
        leader.resume()
        return name

    async def _cut_off_leader(self, leader):
        await self._proxies[leader].call(Proxy.cut_off)
        name = await self._succession(leader, "leader cut off")
        await self._proxies[leader].call(Proxy.heal)
        return name

    async def _restart_api_server(self):
        await self._plane.restart_api_server()
        return "API server restarted"

    async def _expire_watches(self):
        for each in self._proxies.values():
            await each.call(Proxy.expire_watches)
        return "watches expired"

    async def _fail_watches(self):
        for each in self._proxies.values():
            await each.call(Proxy.expire_watches, 500)
        return "watches failed"

    async def _lose_kind(self):
        """A kind cannot be listed or watched. The leader must say so, and go on binding."""
        kind = self._dice.choice(("csinodes.storage.k8s.io", "poddisruptionbudgets.policy"))
        for each in self._proxies.values():
            await each.call(_refuse, f"/{kind.partition('.')[0]}$")

        async def degraded():
            leader = await self._leader(self._proxies)
            return (await leader.metrics())[f'berth_kind_unavailable{{kind="{kind}"}}']

        await until(degraded, f"the leader to go on without {kind}")
        await self.next_bind("a bind without that kind")
        await self._heal()
        return "kind unlistable"

    async def _hang_namespace(self):
        """The Bindings of a namespace of its own get no answer, and take every slot they can.

        Another pod must bind before those requests time out.
        """
        await asyncio.sleep(self._delays_end - time.monotonic())
        # The tenants' backlog would be taken for the effect of this fault.
        with self._workload.paused():
            await until(self._binds_promptly, "a prompt bind before the namespace hangs")
            for each in self._proxies.values():
                await each.call(_hang, f"/namespaces/{STUCK}/pods/.*/binding$")
            async with self._workload.stuck_pods():
                await asyncio.sleep(self._pace)
                await self.next_bind("a bind beside the namespace that hangs", TIMEOUT_SECONDS / 2)
                await self._heal()
        self._delays_end = time.monotonic() + TIMEOUT_SECONDS
        return "namespace hung"

    async def _delete_node(self):
        await self._workload.replace_node(self._dice)
        return "node deleted"

    async def _drop_replies(self):
        await self._spoil(drop, partial(drop, landed=True))
        return "replies dropped"

    async def _delay_replies(self):
        # The longer one outlasts Berth's timeout.
        await self._spoil(partial(delay, self._pace / 2), partial(delay, 4 * self._pace))
        self._delays_end = time.monotonic() + 4 * self._pace
        return "replies delayed"

    async def _fail_replies(self):
        throttle = partial(fail, 429, retry_after=1)
        for each in self._proxies.values():
            await each.call(_refuse_some, random.Random(self._luck.random()))
        await self._spoil(partial(fail, 503), partial(fail, 500, landed=True), throttle)
        return "replies failed"

    async def _spoil(self, *makers):
        for each in self._proxies.values():
            await each.call(_spoil_some, makers, random.Random(self._luck.random()))
        await asyncio.sleep(self._pace)
        await self._heal()

    async def _heal(self):
        for each in self._proxies.values():
            await each.call(Proxy.heal)


def _refuse(proxy, pattern):
    proxy.inject(pattern, fail(500))
    proxy.break_watches()


def _hang(proxy, pattern):
    async def never(_):
        await asyncio.sleep(2 * TIMEOUT_SECONDS)

    proxy.inject(pattern, never)


def _refuse_some(proxy, luck):
    """As a webhook would that answers with a conflict, and as a disruption budget would."""
    by_budget = fail(429, cause="DisruptionBudget")
    for pattern, fault in (("/status$", fail(409)), ("^DELETE .*/pods/", by_budget)):
        proxy.inject(pattern, fault, when=lambda: luck.random() < 0.15)


def _spoil_some(proxy, makers, luck):
    for make in makers:
        # A watch has no last byte after which its reply could be spoilt.
        proxy.inject("^(?!WATCH)", make(), when=lambda: luck.random() < 0.15)
