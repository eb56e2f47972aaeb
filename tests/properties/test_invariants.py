"""A state machine that drives the ledger and the cycle as a bad day would.

Events come late, twice, out of order or never; binds fail; victims are recreated at once; and Berth
restarts at any instant, in the middle of an eviction too.
"""

import os
from itertools import count

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from berth.cycle import decisions
from berth.ledger.holds import Cause
from berth.model.objects import Node
from berth.model.reservations import Reservation
from berth.model.times import timestamp
from tests import objects
from tests.properties import oracle
from tests.world import World

EXPLORING = "BERTH_EXAMPLES" in os.environ
EXAMPLES = int(os.environ.get("BERTH_EXAMPLES", "150"))
SETTINGS = settings(
    max_examples=EXAMPLES,
    stateful_step_count=40,
    derandomize=not EXPLORING,
    # Shrinking a failure takes minutes.
    phases=(Phase.generate, Phase.shrink) if EXPLORING else (Phase.generate,),
    database=None,
    report_multiple_bugs=False,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

LONER = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchLabels": {"loner": ""}}, "topologyKey": objects.HOSTNAME}
        ]
    }
}
TRAITS = {
    "plain": {},
    "loner": {"labels": {"loner": ""}, "affinity": LONER},
    "port": {"ports": [80]},
    "zoned": {"nodeSelector": {objects.ZONE: "a"}},
    "owner": {"labels": {"owner": "team"}},
    "finite": {"activeDeadlineSeconds": 40, "restartPolicy": "Never"},
}

picks = st.integers(0, 63)
sizes = st.integers(1, 4)
pods = st.fixed_dictionaries(
    {
        "cpu": sizes,
        "priority": st.integers(0, 2),
        "queue": st.sampled_from(["default", "default", "a", "b"]),
        "trait": st.sampled_from(["plain", "plain", "owner", *TRAITS]),
    }
)


def pick(items, index):
    items = list(items)
    return items[index % len(items)] if items else None


def options(queue, trait, **rest):
    labels = TRAITS[trait].get("labels", {}) | {"berth.dev/queue": queue}
    return TRAITS[trait] | rest | {"labels": labels}


class Cluster(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(
            objects.queue("a", deserved={"cpu": 4}),
            objects.queue(oracle.LIMITED_QUEUE, deserved={"cpu": 2}, limit={"cpu": 6}),
            starvation={"holdAfter": "20s"},
        )
        self.names = (f"x{number}" for number in count())
        self.manifests = {}
        self.evictions = []
        self.paid = set()
        """Those for whom evictions are complete, and whose promise no rule has revoked since."""
        self.shaken = False
        """Evictions were called off, so room that was promised will not come free after all."""

    def create(self, *manifests):
        self.manifests |= {each["metadata"]["name"]: each for each in manifests}
        self.world.add(*manifests)

    # What happens in the cluster

    @initialize(nodes=st.integers(1, 3), work=st.lists(pods, max_size=5))
    def start(self, nodes, work):
        for index in range(nodes):
            self.add_node("ab"[index % 2])
        for each in work:
            self.add_pod(each)
        self.come_to_rest()

    @precondition(lambda self: len(self.world.all(Node)) < 3)
    @rule(zone=st.sampled_from("ab"))
    def add_node(self, zone):
        self.create(objects.node(next(self.names), 4, zone=zone))

    @rule(index=picks, remove=st.booleans())
    def lose_or_cordon_node(self, index, remove):
        if node := pick(self.world.all(Node), index):
            if remove:
                self.world.drop(node)
            else:
                self.world.change(node.name, Node, cordoned=not node.cordoned)

    @rule(pod=pods)
    def add_pod(self, pod):
        self.create(objects.pod(next(self.names), **options(**pod)))

    @rule(pod=pods, minimum=st.integers(2, 3), elastic=st.integers(0, 1))
    def add_gang(self, pod, minimum, elastic):
        pod = options(**pod | {"cpu": min(pod["cpu"], 2)})
        self.create(*objects.gang(next(self.names), minimum + elastic, minimum=minimum, **pod))

    @rule(cpu=sizes, kind=st.sampled_from(["once", "reusable", "restricted", "backed", "booked"]))
    def add_reservation(self, cpu, kind):
        spec = {
            "reusable": {"allocateOnce": False},
            "restricted": {"allocateOnce": False, "allocatePolicy": "Restricted"},
            "backed": {"backing": "Pod"},
            "booked": {"startsAt": timestamp(self.world.now + 100)},
        }.get(kind, {})
        owners = objects.owned_by("team")
        self.create(objects.reservation(next(self.names), cpu, owners=owners, ttl="5m", **spec))

    @rule(cpu=sizes)
    def add_operating_pod(self, cpu):
        self.create(objects.operating_pod(next(self.names), cpu, owner="team"))

    @rule(index=picks, how=st.sampled_from(["terminate", "terminate", "force", "finish"]))
    def end_pod(self, index, how):
        if pod := pick(self.world.all(), index):
            if how == "terminate":
                self.world.terminate(pod.name)
            elif how == "finish" and pod.running:
                self.world.change(pod.name, phase="Succeeded")
            else:
                self.world.drop(pod)

    @rule(index=picks)
    def terminating_pod_goes(self, index):
        if pod := pick((each for each in self.world.all() if each.deleted is not None), index):
            self.world.drop(pod)

    @rule(index=picks)
    def delete_reservation(self, index):
        if reservation := pick(self.world.all(Reservation), index):
            self.world.drop(reservation)

    @rule(seconds=st.sampled_from([1, 25, 100]))
    def time_passes(self, seconds):
        self.world.now += seconds

    # What happens between the cluster and Berth

    @rule(index=picks, fate=st.sampled_from(["once", "once", "twice", "never"]))
    def an_event_overtakes_the_others(self, index, fate):
        if events := self.world.events:
            event = pick(events, index)
            if fate != "twice":
                events.remove(event)
            if fate != "never":
                self.world.deliver(event)

    @rule(catch_up=st.booleans())
    def cycle(self, catch_up):
        world, ledger = self.world, self.world.ledger
        if catch_up:
            world.catch_up()
        before = dict(ledger.holds)
        made = world.cycle()
        # One who is outranked may in turn outrank another on the same node.
        contested = {hold.node for uid, hold in ledger.holds.items() if hold != before.get(uid)}
        stronger = [
            (ledger.task(uid), hold.node)
            for uid, hold in ledger.holds.items()
            if hold.node in contested
        ]
        for uid, hold in before.items():
            pod, now = ledger.task(uid), ledger.holds.get(uid)
            if not hold.pipelined or not pod.pending:
                continue
            # A gang's promise stands or falls as one, and a limit may be reached by an outsider.
            alone = not (pod.gang or pod.template or self.shaken)
            if not alone or oracle.may_lose_promise(ledger, pod, hold, stronger):
                self.paid.discard(uid)
            else:
                assert now, f"{pod.name} lost its promise"
                assert now.node == hold.node or not now.pipelined, f"{pod.name} was pushed away"
        self.shaken = self.shaken and world.scheduler.due <= world.now
        for each in made:
            if isinstance(each, decisions.Bind):
                oracle.assert_minimum_has_room(ledger, each.pod)
            elif isinstance(each, decisions.Evict):
                self.check_eviction(each)

    def check_eviction(self, decision):
        ledger = self.world.ledger
        assert not self.paid & set(decision.promised), "one need caused evictions twice"
        chosen = [victim.pod for victim in decision.victims if not victim.handed_over]
        oracle.assert_no_gang_is_maimed(ledger, chosen)
        if all(uid in ledger.holds for uid in decision.promised):  # Else it is called off.
            for uid in decision.promised:
                oracle.assert_minimum_has_room(ledger, ledger.task(uid))
        for victim in decision.victims:
            if victim.reason == "Preempted" and "borrowed" not in victim.message:
                same_queue = (victim.pod.queue or "default") == victim.beneficiary.queue
                assert not same_queue or victim.pod.priority < victim.beneficiary.priority

    @rule(index=picks, fails=st.booleans())
    def a_write_lands(self, index, fails):
        world = self.world
        if decision := pick(world.writes, index):
            world.writes.remove(decision)
            world.refuses_bind = lambda _: fails
            self.carry_out(decision)

    def carry_out(self, decision):
        world = self.world
        if isinstance(decision, decisions.Evict):
            self.evictions.append((decision, world.eviction_steps(decision)))
            return
        unbound = isinstance(decision, decisions.Bind) and world.objects.get(decision.pod.uid)
        world.carry_out(decision)
        if unbound and not unbound.node:
            self.paid.discard(unbound.uid)
            if (pod := world.objects[unbound.uid]).node:
                oracle.assert_kubelet_accepts(world, pod)

    @precondition(lambda self: self.evictions)
    @rule(steps=st.integers(1, 3))
    def an_eviction_goes_on(self, steps):
        world, (decision, rest) = self.world, self.evictions[0]
        done = len(world.evicted)
        if any(next(rest, "end") == "end" for _ in range(steps)):
            self.evictions.pop(0)
            holds = world.ledger.holds
            if all(uid in holds for uid in decision.promised):
                self.paid.update(uid for uid in decision.promised if holds[uid].pipelined)
            else:
                self.shaken = True
        for victim in world.evicted[done:]:
            if manifest := self.manifests.get(victim.pod.name):
                self.create(
                    manifest | {"metadata": manifest["metadata"] | {"name": next(self.names)}}
                )

    @rule()
    def restart(self):
        # A promise that was not written yet is lost, and so is the certainty that they all fit.
        self.shaken = bool(self.evictions or self.world.writes or self.world.events)
        self.evictions.clear()
        self.world.restart()
        self.paid &= self.world.ledger.holds.keys()

    # What must hold once things have calmed down

    def relist(self):
        world = self.world
        world.catch_up()
        for kind, store in world.ledger.stores.items():
            for uid in store.by_uid.keys() - world.objects.keys():
                world.ledger.remove(kind, uid)
        for value in world.objects.values():
            world.ledger.put(value)

    @rule()
    def come_to_rest(self):
        world = self.world
        world.refuses_bind = lambda _: False
        self.relist()
        for _ in range(100):
            while world.writes:
                self.carry_out(world.writes.popleft())
            while self.evictions:
                self.an_eviction_goes_on(1)
            world.catch_up()
            if world.scheduler.due > world.now:
                break
            self.cycle(catch_up=False)
        else:
            raise AssertionError(f"it does not come to rest: {world.decided[-3:]}")
        world.assert_ledger_is_sound()
        oracle.assert_nothing_is_promised_twice(world)
        oracle.assert_everybody_says_why(world)

    @rule()
    def a_restart_at_rest_changes_nothing(self):
        """Invariant 6. It also shows that no waiting pod had missed a change that could help it."""
        world = self.world
        # A shift in fair shares is acted on within seconds, and a hold for the starved likewise.
        last, quiet = None, 0
        while quiet < 4:
            self.time_passes(2)
            self.come_to_rest()
            seen = len(world.decided), dict(world.ledger.charges)
            last, quiet = seen, quiet + 1 if seen == last else 0
        memories = world.scheduler.context.tasks.values()
        if any(each.failure and each.failure.retry_at > world.now for each in memories):
            return

        def state():
            holds = world.ledger.holds.items()
            promises = {uid: (h.node, h.cause) for uid, h in holds if h.cause is not Cause.AHEAD}
            return promises, {pod.name: pod.node for pod in world.all()}, len(world.evicted)

        before = state()
        self.restart()
        self.come_to_rest()
        assert state() == before

    def teardown(self):
        """Invariant 2: when the workloads are gone, nothing at all is left."""
        world = self.world
        world.assert_ledger_is_sound()
        for value in (*world.all(Reservation), *world.all()):
            world.drop(value)
        self.come_to_rest()
        ledger, context = world.ledger, world.scheduler.context
        assert world.holds() == {}
        assert not any((ledger.charges, ledger.asks, ledger.holds, ledger.evictions))
        assert all(
            not room.now and not room.later and room.node for room in ledger.nodes.rooms.values()
        )
        assert not any((context.tasks, context.gangs, context.claimed, context.waitlist.parked))
        assert not context.waitlist.watchers


TestCluster = Cluster.TestCase
TestCluster.settings = SETTINGS
