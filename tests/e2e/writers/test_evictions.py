"""The writer of evictions, on a real API server."""

import json

import pytest

from tests.e2e.cluster import condition
from tests.e2e.writers.harness import Writers, before, connect
from tests.groups import budget
from tests.objects import READY, STOP_AFTER, gang, node, operating_pod, pod, priority_class
from tests.proxy import fail
from tests.reserving import owner, requiring

STUCK = {STOP_AFTER: "never"}
STRICT = {"preemption": {"disruptionBudgets": "strict"}}
CLAIM = "berth.dev/reservation-current-owner"
PROMISE = "^PATCH .*/pods/urgent/status$"
BOTH = {"v-0", "v-1"}


@pytest.fixture
async def writers(cluster, proxy):
    async with connect(proxy) as api:
        yield Writers(cluster, api)


def singles(count=2, **options):
    return [
        pod(f"v-{n}", 4 // count, node="n1", annotations=STUCK, **options) for n in range(count)
    ]


def a_gang():
    return gang("v", 2, 2, node="n1", annotations=STUCK)


async def decide_to_evict(cluster, writers, victims):
    """The victims fill `n1`, and `urgent` needs all of it. Returns `urgent`."""
    await cluster.create(node("n1", 4), priority_class("high", 100), *victims)
    for victim in victims:
        await cluster.running(victim["metadata"]["name"])
    urgent = await cluster.create(pod("urgent", 4, priority_class="high"))
    await writers.decide()
    return urgent


async def decide_to_hand_over(cluster, writers):
    """Operating pod `v-0` is to give its room to `urgent`. Returns `urgent`."""
    giver = operating_pod("v-0", 4, owner="r", node="n1", annotations=STUCK)
    await cluster.create(node("n1", 4), giver)
    await cluster.running("v-0")
    urgent = await cluster.create(owner("urgent", 4, annotations=requiring()))
    await writers.decide()
    return urgent


async def names(cluster, test):
    return {each["metadata"]["name"] for each in await cluster.list("Pod") if test(each)}


async def deleted(cluster):
    return await names(cluster, lambda each: "deletionTimestamp" in each["metadata"])


async def marked(cluster):
    return await names(cluster, lambda p: condition(p, "DisruptionTarget").get("status") == "True")


async def promised(cluster):
    return await names(cluster, lambda each: each["status"].get("nominatedNodeName") == "n1")


async def claim(cluster):
    value = (await cluster.get("Pod", "v-0"))["metadata"]["annotations"].get(CLAIM)
    return value and json.loads(value)


async def failure(cluster, writers):
    """What `urgent` is told once the scheduler has heard that an eviction failed."""
    await writers.settle()
    assert not await promised(cluster)
    (event,) = await cluster.events("urgent", "EvictionFailed")
    return event["message"]


def refuse_deletion(proxy, name):
    """Let the dry run pass, and refuse the request that follows the mark."""
    mark = f"^PATCH .*/pods/{name}/status$"
    proxy.inject(f"^DELETE .*/pods/{name}$", fail(403), when=lambda: proxy.seen(mark))


async def test_the_order_is_promise_dry_run_mark_delete(cluster, proxy, writers):
    urgent = await decide_to_evict(cluster, writers, singles())
    found = []

    async def note_the_state():
        found.append((await promised(cluster), await marked(cluster)))

    proxy.inject("^DELETE ", before(note_the_state))
    await writers.write()
    assert found == 2 * [({"urgent"}, set())] + 2 * [({"urgent"}, BOTH)]
    assert await deleted(cluster) == BOTH
    for name in BOTH:
        mark = condition(await cluster.get("Pod", name), "DisruptionTarget")
        assert mark["reason"] == "PreemptionByScheduler"
        assert urgent["metadata"]["uid"] in mark["message"]
        (event,) = await cluster.events(name, "Preempted")
        assert f"{cluster.namespace}/urgent" in event["message"]


async def test_a_lone_victim_needs_no_dry_run(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles(1))
    await writers.write()
    assert await deleted(cluster) == await marked(cluster) == {"v-0"}
    assert len(proxy.seen("^DELETE ")) == 1
    assert not proxy.seen("/eviction$")


async def test_a_refused_promise_touches_no_victim(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles())
    proxy.inject(PROMISE, fail(403))
    await writers.write()
    assert not proxy.seen("/pods/v-")
    proxy.heal()
    assert "injected 403" in await failure(cluster, writers)


async def test_a_refused_dry_run_marks_and_deletes_nobody(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles())
    proxy.inject("^DELETE .*/pods/v-1$", fail(403))
    await writers.write()
    assert await deleted(cluster) == await marked(cluster) == set()
    assert "v-1: injected 403" in await failure(cluster, writers)


async def test_a_refused_mark_deletes_nobody(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles())
    proxy.inject("^PATCH .*/pods/v-1/status$", fail(403))
    await writers.write()
    assert await deleted(cluster) == set()
    assert "v-1: injected 403" in await failure(cluster, writers)


async def test_a_refused_deletion_is_reported_and_not_repeated(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles(1))
    refuse_deletion(proxy, "v-0")
    await writers.write()
    assert "v-0: injected 403" in await failure(cluster, writers)
    assert len(proxy.seen("^DELETE ")) == 1
    assert not await cluster.events("v-0", "Preempted")


async def test_a_server_error_is_tried_again_at_each_step(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles(1))
    for step in (PROMISE, "^PATCH .*/pods/v-0/status$", "^DELETE "):
        proxy.inject(step, fail(500), times=1)
    await writers.write()
    assert await promised(cluster) == {"urgent"}
    assert await deleted(cluster) == await marked(cluster) == {"v-0"}


@pytest.mark.parametrize("step", ["promise", "dry run", "mark"])
async def test_nobody_is_deleted_once_the_promise_is_lost(cluster, proxy, writers, step):
    async def withdraw():
        await cluster.delete("Pod", "urgent")
        await writers.look()

    await decide_to_evict(cluster, writers, singles())
    request = {"promise": PROMISE, "dry run": "^DELETE ", "mark": "^PATCH .*/pods/v-0/status$"}
    proxy.inject(request[step], before(withdraw), times=1)
    await writers.write()
    assert await cluster.get("Pod", "urgent") is None
    assert await deleted(cluster) == set()
    assert step == "mark" or not await marked(cluster)

    # Nobody refused, so the same victims can be chosen for another pod.
    await cluster.create(pod("another", 4, priority_class="high"))
    await writers.settle()
    assert await deleted(cluster) == BOTH


async def test_a_victim_that_is_gone_does_not_stop_the_others(cluster, writers):
    await decide_to_evict(cluster, writers, singles())
    await cluster.delete("Pod", "v-0", grace=0)
    await writers.write()
    assert await deleted(cluster) == {"v-1"}
    assert not await cluster.events("v-0", "Preempted")


@pytest.mark.parametrize("config", [{}, STRICT], ids=["deletion", "eviction"])
async def test_a_new_pod_with_a_victims_name_is_unharmed(cluster, writers, config):
    writers.config = config
    await decide_to_evict(cluster, writers, singles())
    await cluster.delete("Pod", "v-0", grace=0)
    await cluster.create(node("n2", 4), pod("v-0", 1, node="n2", annotations=STUCK))
    await cluster.running("v-0")
    await writers.write()
    assert await deleted(cluster) == await marked(cluster) == {"v-1"}


async def test_a_gang_goes_whole(cluster, writers):
    await decide_to_evict(cluster, writers, a_gang())
    await writers.write()
    assert await deleted(cluster) == await marked(cluster) == BOTH


async def test_a_gang_stays_whole_if_its_first_member_is_refused(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, a_gang())
    refuse_deletion(proxy, "v-0")
    await writers.write()
    assert "v-0: injected 403" in await failure(cluster, writers)
    assert await deleted(cluster) == set()


async def test_a_later_refusal_in_a_gang_is_reported(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, a_gang())
    refuse_deletion(proxy, "v-1")
    await writers.write()
    assert await deleted(cluster) == {"v-0"}
    assert "v-1: injected 403" in await failure(cluster, writers)


async def test_pods_of_no_gang_are_deleted_each_on_its_own(cluster, proxy, writers):
    await decide_to_evict(cluster, writers, singles())
    refuse_deletion(proxy, "v-0")
    await writers.write()
    assert await deleted(cluster) == {"v-1"}


async def test_strict_mode_uses_the_eviction_api_with_a_dry_run(cluster, proxy, writers):
    writers.config = STRICT
    await decide_to_evict(cluster, writers, singles(1))
    await writers.write()
    assert await deleted(cluster) == {"v-0"}
    assert len(proxy.seen("^POST .*/pods/v-0/eviction$")) == 2
    assert not proxy.seen("^DELETE ")


async def test_strict_mode_keeps_a_budget_that_berth_has_not_seen(cluster, proxy, writers):
    async def without_a_pause(forward):
        reply = await forward()
        reply.headers["Retry-After"] = "0"
        return reply

    writers.config = STRICT
    await decide_to_evict(cluster, writers, singles(1, labels={"app": "v"}))
    await cluster.create(budget("v", minAvailable=1))
    await cluster.until_object("PodDisruptionBudget", "v", lambda b: b["status"]["currentHealthy"])
    proxy.inject("/eviction$", without_a_pause)
    await writers.write()
    assert await deleted(cluster) == await marked(cluster) == set()
    assert "disruption budget" in await failure(cluster, writers)


@pytest.mark.parametrize("config", [{}, STRICT], ids=["best-effort", "strict"])
async def test_a_hand_over_claims_the_pod_and_then_deletes_it(cluster, proxy, writers, config):
    writers.config = config
    uid = (await decide_to_hand_over(cluster, writers))["metadata"]["uid"]
    await cluster.patch("Pod", "v-0", {"metadata": {"labels": {"version": "later"}}})
    found = []

    async def note_the_state():
        found.append((await promised(cluster), await claim(cluster)))

    proxy.inject("^DELETE ", before(note_the_state))
    await writers.write()
    assert found == [({"urgent"}, {"namespace": cluster.namespace, "name": "urgent", "uid": uid})]
    assert await deleted(cluster) == {"v-0"}
    assert await cluster.events("v-0", "HandedOver")


@pytest.mark.parametrize(
    "change",
    [{CLAIM: json.dumps({"name": "other", "uid": "other"})}, {READY: "false"}],
    ids=["claimed", "unready"],
)
async def test_a_pod_that_is_no_longer_on_offer_is_not_handed_over(cluster, writers, change):
    await decide_to_hand_over(cluster, writers)
    await cluster.patch("Pod", "v-0", {"metadata": {"annotations": change}})
    ready = "False" if READY in change else "True"
    await cluster.until_object("Pod", "v-0", lambda p: condition(p, "Ready")["status"] == ready)
    earlier = await claim(cluster)
    await writers.write()
    assert await claim(cluster) == earlier
    assert await deleted(cluster) == set()
    assert "no longer open to a hand-over" in await failure(cluster, writers)


async def test_the_claim_is_undone_if_the_deletion_is_refused(cluster, proxy, writers):
    await decide_to_hand_over(cluster, writers)
    proxy.inject("^DELETE ", fail(403))
    await writers.write()
    assert proxy.seen("^PATCH .*/pods/v-0$")
    assert "v-0: injected 403" in await failure(cluster, writers)
    assert await claim(cluster) is None


async def test_the_claim_is_undone_if_the_owner_leaves(cluster, proxy, writers):
    async def withdraw():
        await cluster.delete("Pod", "urgent")
        await writers.look()

    await decide_to_hand_over(cluster, writers)
    proxy.inject("^PATCH .*/pods/v-0$", before(withdraw), times=1)
    await writers.write()
    await writers.settle()
    assert await cluster.get("Pod", "urgent") is None
    assert await claim(cluster) is None
    assert await deleted(cluster) == set()


async def test_another_schedulers_lone_victim_is_marked_but_gets_no_record(cluster, writers):
    options = {"node": "n1", "annotations": STUCK}
    victims = [pod("v-0", 2, **options), pod("v-1", 2, scheduler="other", **options)]
    await decide_to_evict(cluster, writers, victims)
    await writers.write()

    assert await marked(cluster) == await deleted(cluster) == BOTH
    assert await names(cluster, lambda each: condition(each, "berth.dev/Record")) == {
        "v-0",
        "urgent",
    }
