"""The elector, on a real API server. Candidate `a` goes through the proxy, and `b` does not."""

import asyncio
import time
from datetime import datetime

import pytest

from berth.sandbox.install import NAMESPACE
from tests.e2e.writers.harness import Candidate, before, connect
from tests.proxy import Detour, drop, fail

LEASE = "election"
DURATION = 2
SHORT = {"leaseDuration": f"{DURATION}s", "renewDeadline": "1500ms", "retryPeriod": "100ms"}
# Longer than any test waits, so nothing can be the result of an expiry.
LONG = {"leaseDuration": "120s", "renewDeadline": "90s", "retryPeriod": "100ms"}


@pytest.fixture
async def candidates(cluster, proxy):
    """Makes `a` and `b`. The test fails if both are ever seen to lead at once."""
    made, overlaps = [], []

    def make(periods):
        made.append(Candidate(api, "a", LEASE, **periods))
        made.append(Candidate(cluster.api, "b", LEASE, **periods))
        return made

    async def watch():
        while True:
            if made and all(each.term for each in made):
                overlaps.append(time.monotonic())
            await asyncio.sleep(0.005)

    async with connect(proxy) as api:
        watcher = asyncio.create_task(watch())
        yield make
        watcher.cancel()
    assert not overlaps, "there were two leaders"


async def lease(cluster, test=lambda _: True):
    """The Lease's spec, once it passes `test`."""
    found = await cluster.until_object(
        "Lease", LEASE, lambda each: test(each["spec"]), namespace=NAMESPACE
    )
    return found["spec"]


async def renewed(cluster):
    last = (await lease(cluster))["renewTime"]
    return await lease(cluster, lambda spec: spec["renewTime"] > last)


async def until_it_has_looked(cluster, proxy):
    """Wait until `a` has read the Lease as it is now, and has acted on it."""
    count = len(proxy.seen("^GET "))
    await cluster.until(lambda: len(proxy.seen("^GET ")) >= count + 2)


async def test_a_candidate_creates_the_lease_and_renews_it(cluster, candidates):
    a, _ = candidates(LONG)
    async with a:
        await cluster.until(lambda: a.term)
        first = await lease(cluster)
        assert first["holderIdentity"] == "a"
        assert (first["leaseDurationSeconds"], first["leaseTransitions"]) == (120, 0)
        later = await renewed(cluster)
        assert later == first | {"renewTime": later["renewTime"]}
        assert a.announced == [1]


async def test_failed_renewals_within_the_deadline_keep_the_term(cluster, proxy, candidates):
    a, _ = candidates(LONG)
    async with a:
        await cluster.until(lambda: a.term)
        count = len(proxy.seen("^PUT "))
        for fault in (fail(500), fail(409), drop(landed=True)):
            proxy.inject("^PUT ", fault, times=1)
        await cluster.until(lambda: len(proxy.seen("^PUT ")) > count + 4)
        assert a.announced == [1]


async def test_a_rival_leaves_a_lease_that_is_being_renewed(cluster, proxy, candidates):
    a, b = candidates(SHORT)
    async with b:
        await cluster.until(lambda: b.term)
        async with a:
            await cluster.until(lambda: len(proxy.requests) > 1)
            await cluster.until(lambda: proxy.requests[-1].at > proxy.requests[1].at + DURATION)
            await until_it_has_looked(cluster, proxy)
            assert not proxy.writes()


async def test_a_cut_off_leader_lapses_and_a_rival_waits_the_duration(cluster, proxy, candidates):
    a, b = candidates(SHORT)
    async with a:
        await cluster.until(lambda: a.term)
        async with b:
            await renewed(cluster)
            proxy.cut_off()
            last = await lease(cluster)
            await cluster.until(lambda: b.term)
            assert a.term is None
            spec = await lease(cluster)
            assert (spec["holderIdentity"], spec["leaseTransitions"]) == ("b", 1)
            start, end = map(datetime.fromisoformat, (last["renewTime"], spec["acquireTime"]))
            assert (end - start).total_seconds() >= DURATION

            await cluster.until(lambda: a.announced[-1] is None)
            proxy.heal()
            await until_it_has_looked(cluster, proxy)
            assert a.term is None


async def test_a_lapsed_term_does_not_resume(cluster, proxy, candidates):
    a, _ = candidates(SHORT)
    async with a:
        first = await cluster.until(lambda: a.term)
        proxy.inject("^PUT ", Detour(), times=1)  # It is never answered.
        proxy.inject("^PUT ", fail(500))
        await cluster.until(lambda: a.announced[-1] is None)
        proxy.heal()
        assert await cluster.until(lambda: a.term, timeout=5) > first


async def test_a_leader_stands_down_once_the_lease_names_another(cluster, candidates):
    a, _ = candidates(LONG)
    async with a:
        await cluster.until(lambda: a.term)
        await cluster.patch("Lease", LEASE, {"spec": {"holderIdentity": "c"}}, namespace=NAMESPACE)
        await cluster.until(lambda: a.announced == [1, None])
        assert (await lease(cluster))["holderIdentity"] == "c"


async def test_a_released_lease_is_taken_without_waiting(cluster, candidates):
    a, b = candidates(LONG)
    async with a:
        await cluster.until(lambda: a.term)
        async with b:
            await a.release()
            assert a.term is None
            await cluster.until(lambda: b.term)


async def test_a_release_is_repeated_if_a_late_renewal_lands(cluster, proxy, candidates):
    a, _ = candidates(LONG)
    async with a:
        await cluster.until(lambda: a.term)
        late, count = Detour(drop()), len(proxy.seen("^PUT "))
        proxy.inject("^PUT ", late)
        await cluster.until(lambda: len(proxy.seen("^PUT ")) > count)
    proxy.heal()
    proxy.inject("^PUT ", before(late.deliver), times=1)
    await a.release()
    assert not (await lease(cluster)).get("holderIdentity")


async def test_a_standby_does_not_release_the_leaders_lease(cluster, proxy, candidates):
    a, b = candidates(LONG)
    async with b:
        await cluster.until(lambda: b.term)
        async with a:
            await a.release()
        assert not proxy.writes()


async def test_the_leader_restores_a_deleted_lease_in_the_same_term(cluster, candidates):
    a, _ = candidates(LONG)
    async with a:
        await cluster.until(lambda: a.term)
        await cluster.delete("Lease", LEASE, namespace=NAMESPACE)
        assert (await renewed(cluster))["holderIdentity"] == "a"
        assert a.announced == [1]


async def test_a_standby_waits_out_a_deleted_lease(cluster, proxy, candidates):
    a, b = candidates(SHORT)
    async with b:
        await cluster.until(lambda: b.term)
    async with a:
        async with b:
            await until_it_has_looked(cluster, proxy)
        deleted = time.monotonic()
        await cluster.delete("Lease", LEASE, namespace=NAMESPACE)
        await cluster.until(lambda: a.term)
        assert proxy.seen("^POST ")[0].at >= deleted + DURATION


@pytest.mark.parametrize("method", ["POST", "PUT"], ids=["absent", "released"])
async def test_of_two_that_find_the_lease_free_only_one_leads(cluster, proxy, candidates, method):
    a, b = candidates(LONG)
    if method == "PUT":
        async with b:
            await cluster.until(lambda: b.term)
            await b.release()
    slow = Detour()
    proxy.inject(f"^{method} ", slow, times=1)
    async with a:
        await cluster.until(lambda: proxy.seen(f"^{method} "))
        async with b:
            await cluster.until(lambda: b.term)
            assert await slow.deliver() == 409
            await until_it_has_looked(cluster, proxy)
            assert a.announced == []
