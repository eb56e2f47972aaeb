"""A state machine that drives the ledger and the cycle as a bad day would.

Events come late, twice, out of order or never; binds and deletions are refused; volumes are slow;
tenants edit their pods; another scheduler takes room; a kind cannot be read; victims are recreated
at once; a leader's followers come late or never; and Berth restarts at any instant, in the middle
of an eviction too.
"""

import os
from dataclasses import replace
from itertools import count

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from berth.model.holds import PipelineCause
from berth.model.objects import DisruptionBudget, Node
from berth.model.pods import Pod
from berth.model.reservations import Reservation
from berth.model.storage import PVC, VolumeAttachment
from berth.model.times import NEVER, timestamp
from berth.scheduler import decisions
from berth.scheduler.controllers.expected_members import EMPTY_SECONDS
from tests import objects, placing
from tests.properties import forecasts, oracle, workloads
from tests.properties.workloads import GUARDED, pods, sizes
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

picks = st.integers(0, 63)


def pick(items, index):
    items = list(items)
    return items[index % len(items)] if items else None


class Cluster(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(*workloads.FURNITURE, **workloads.CONFIG)
        self.world.refuses_deletion = lambda pod: pod.name in self.undeletable
        self.names = (f"x{number}" for number in count())
        self.manifests = {}
        self.followers = {}
        """By the name of a leader, the pods that are still to be made."""
        self.evictions = []
        self.calm = False
        """Berth comes to rest after each step, which reaches deeper states than a storm does."""
        self.paid = set()
        """Those for whom evictions are complete, and whose promise no rule has revoked since."""
        self.shaken = False
        """Room that was promised will not come free after all, or an outsider has taken it."""
        self.unbindable, self.undeletable = set(), set()
        self.refused = set()
        """The unbindable pods whose status says that a Binding has failed."""
        self.started = set()
        """The gangs that have been at their minimum at a rest, and have run ever since."""

    def create(self, *manifests):
        self.manifests |= {e["metadata"]["name"]: e for e in manifests if e["kind"] == "Pod"}
        self.world.add(*manifests)

    def at_once(self):
        """Berth hears of this change before it writes again. It cannot win a race with one."""
        self.relist()
        self.shaken = True

    # What happens in the cluster

    @initialize(
        nodes=st.lists(workloads.nodes, min_size=1, max_size=4),
        work=st.lists(pods, max_size=8),
        calm=st.booleans(),
    )
    def start(self, nodes, work, calm):
        for each in nodes:
            self.add_node(each)
        for each in work:
            self.add_pod(each)
        self.come_to_rest()
        self.calm = calm

    @precondition(lambda self: len(self.world.all(Node)) < 5)
    @rule(node=workloads.nodes)
    def add_node(self, node):
        self.create(*workloads.node(next(self.names), **node))
        self.relist()

    @rule(index=picks, remove=st.booleans())
    def lose_or_cordon_node(self, index, remove):
        if node := pick(self.world.all(Node), index):
            if remove:
                self.world.drop(node)
            else:
                self.world.change(node.name, Node, cordoned=not node.cordoned)

    @rule(pod=pods)
    def add_pod(self, pod):
        self.create(*workloads.pod(next(self.names), **pod))

    @rule(
        pod=pods,
        minimum=st.integers(2, 3),
        elastic=st.integers(0, 1),
        layout=st.sampled_from(list(workloads.LAYOUTS)),
    )
    def add_gang(self, pod, minimum, elastic, layout):
        self.create(*workloads.gang(next(self.names), minimum, elastic, layout, **pod))

    @rule(
        pod=pods, kind=st.sampled_from(["exclusive", "minResources"]), followers=st.integers(1, 2)
    )
    def add_leader(self, pod, kind, followers):
        first, later = workloads.leader_and_followers(next(self.names), kind, followers, **pod)
        self.create(*first)
        self.followers[first[-1]["metadata"]["name"]] = later

    @rule(index=picks)
    def a_follower_comes(self, index):
        leaders = (pod for pod in self.world.all() if pod.running and self.followers.get(pod.name))
        if leader := pick(leaders, index):
            self.create(self.followers[leader.name].pop())

    @rule(index=picks)
    def a_members_node_is_drained(self, index):
        """Its controller makes the member anew."""
        world = self.world
        members = (each for each in world.all() if each.gang and each.running)
        if (pod := pick(members, index)) and world.find(pod.node, Node):
            world.change(pod.node, Node, cordoned=True).drop(pod)
            self.recreate(pod)

    def recreate(self, pod):
        if manifest := self.manifests.get(pod.name):
            self.create(manifest | {"metadata": manifest["metadata"] | {"name": next(self.names)}})

    @rule(index=picks, cpu=sizes, trait=st.sampled_from(["plain", "port", "loner"]))
    def another_scheduler_binds_a_pod(self, index, cpu, trait):
        world = self.world
        if node := pick(world.all(Node), index):
            place = {"node": node.name, "scheduler": "other"}
            [manifest] = workloads.pod(next(self.names), cpu, 0, "default", trait, **place)
            if oracle.fits_on(world, oracle.parsed(manifest), node):
                world.add(manifest)
                self.at_once()

    @rule(index=picks, edit=st.sampled_from(["invalid", "valid", "label", "loan"]))
    def a_tenant_edits_a_pod(self, index, edit):
        if pod := pick((each for each in self.world.all() if not each.placeholder_for), index):
            fields = {
                "invalid": {"problem": workloads.INVALID},
                "valid": {"problem": None},
                "label": {"labels": {**pod.labels, "loner": ""}},
                "loan": {"timing": pod.timing._replace(borrowed_until=NEVER)},
            }
            self.world.store(replace(pod, **fields[edit]))
            self.at_once()

    @rule(index=picks, binding=st.booleans())
    def a_policy_refuses_a_pod(self, index, binding):
        """It refuses the Binding of a waiting pod, or the deletion of a running one."""
        if pod := pick((each for each in self.world.all() if each.pending == binding), index):
            (self.unbindable if binding else self.undeletable).add(pod.name)

    @rule(index=picks, refuses=st.sampled_from([False, False, True]))
    def the_provisioner_answers(self, index, refuses):
        asked = (each for each in self.world.all(PVC) if each.selected_node and not each.bound)
        if claim := pick(asked, index):
            if refuses:
                self.world.change(claim.name, PVC, selected_node="")
            else:
                self.world.provision(claim.name)
            self.at_once()

    @rule(index=picks)
    def a_volume_is_detached(self, index):
        world = self.world
        used = {(pod.node, f"pv-{name}") for pod in world.all() for name in oracle.claims_of([pod])}
        unused = (
            each for each in world.all(VolumeAttachment) if (each.node, each.volume) not in used
        )
        if attachment := pick(unused, index):
            world.drop(attachment)

    @rule(allowed=st.integers(0, 2))
    def a_budget_is_counted_again(self, allowed):
        self.world.change(GUARDED, DisruptionBudget, allowed=allowed)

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

    @rule(resource=st.sampled_from([None, None, oracle.CSI_NODES, oracle.BUDGETS]))
    def a_kind_cannot_be_read(self, resource):
        self.world.cannot_read(resource)

    @rule(catch_up=st.booleans())
    def cycle(self, catch_up):
        world, ledger = self.world, self.world.ledger
        if catch_up:
            world.catch_up()
        before = dict(ledger.holds)
        self.shaken |= self.may_be_shaken()
        made = world.cycle()
        oracle.assert_nothing_rests_on_an_unavailable_kind(ledger, before, made)
        # One who is outranked may in turn outrank another on the same node.
        contested = {hold.node for uid, hold in ledger.holds.items() if hold != before.get(uid)}
        stronger = [
            (ledger.task(uid), hold.node)
            for uid, hold in ledger.holds.items()
            if hold.node in contested
        ]
        # A pod that is placed can be preempted as if it ran, even in the cycle that placed it.
        events = (each for each in made if isinstance(each, decisions.Event))
        preempted = {each.target.uid for each in events if each.reason == "Preempted"}
        self.paid -= preempted
        for uid, hold in before.items():
            pod, now = ledger.task(uid), ledger.holds.get(uid)
            if not hold.pipelined or not (pod and pod.pending) or uid in preempted:
                continue
            # A gang's promise stands or falls as one, and a limit may be reached by an outsider.
            alone = not (pod.gang or not isinstance(pod, Pod) or self.shaken)
            if not alone or oracle.may_lose_promise(ledger, pod, hold, stronger):
                self.paid.discard(uid)
            else:
                assert now, f"{pod.name} lost its promise"
                assert now.node == hold.node or not now.pipelined, f"{pod.name} was pushed away"
        self.shaken = self.shaken and world.scheduler.next_cycle_at <= world.now
        for each in made:
            if isinstance(each, decisions.Bind):
                oracle.assert_minimum_has_room(ledger, each.pod)
            elif isinstance(each, decisions.Evict):
                self.check_eviction(each)
        self.cycle_made(made)

    def cycle_made(self, made):
        pass

    def may_be_shaken(self):
        return False

    def check_eviction(self, decision):
        ledger = self.world.ledger
        assert not self.paid & set(decision.promised), "one need caused evictions twice"
        chosen = [victim.pod for victim in decision.victims if not victim.handed_over]
        oracle.assert_no_gang_is_maimed(ledger, chosen)
        if all(uid in ledger.holds for uid in decision.promised):  # Else it is called off.
            for uid in decision.promised if not decision.recorded_on else ():
                oracle.assert_minimum_has_room(ledger, ledger.task(uid))
        assert not self.refused & set(decision.promised), "it evicts although it cannot bind"
        for victim in decision.victims:
            if victim.reason == "GangRolledBack":
                assert victim.pod.gang_key not in self.started, "a started gang is rolled back"
            if victim.reason == "GangRestarted":
                assert victim.pod.options.restarts, "a gang is restarted unasked"
                assert len(decision.promised) > len(decision.victims), "too little is held for it"
            if victim.reason == "Preempted" and not oracle.time_was_up(victim):
                same_queue = (victim.pod.queue or "default") == victim.preemptor.queue
                assert not same_queue or victim.pod.priority < victim.preemptor.priority

    @rule(index=picks, fails=st.booleans())
    def a_write_lands(self, index, fails):
        world = self.world
        if decision := pick(world.writes, index):
            world.writes.remove(decision)
            world.refuses_bind = lambda pod: fails or pod.name in self.unbindable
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
                for name in oracle.claims_of([pod]):
                    world.add(placing.attachment(f"pv-{name}", pod.node))

    @precondition(lambda self: self.evictions)
    @rule(steps=st.integers(1, 3))
    def an_eviction_goes_on(self, steps):
        world, (decision, rest) = self.world, self.evictions[0]
        done = len(world.evicted)
        if any(next(rest, "end") == "end" for _ in range(steps)):
            self.evictions.pop(0)
            holds = world.ledger.holds
            left = [world.objects.get(victim.pod.uid) for victim in decision.victims]
            spared = any(each and each.running for each in left)
            if not spared and all(uid in holds for uid in decision.promised):
                promised = (uid for uid in decision.promised if uid in world.objects)
                self.paid.update(uid for uid in promised if holds[uid].pipelined)
            else:
                self.shaken = True
        for victim in world.evicted[done:]:
            self.recreate(victim.pod)

    @rule()
    def usage_is_stored(self):
        world = self.world
        for decision in world.scheduler.store_usage(world.now):
            world.carry_out(decision)

    @rule()
    def restart(self):
        # A promise that was not written yet is lost, and so is the certainty that they all fit.
        self.shaken = bool(self.world.writes or self.world.events)
        self.forget_writes()
        self.world.restart()
        self.paid &= self.world.ledger.holds.keys()

    def forget_writes(self):
        self.shaken |= bool(self.evictions)
        self.evictions.clear()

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
        world.refuses_bind = lambda pod: pod.name in self.unbindable
        self.relist()
        for _ in range(100):
            self.write_everything()
            world.catch_up()
            if world.scheduler.next_cycle_at > world.now:
                break
            self.cycle(catch_up=False)
        else:
            raise AssertionError(f"it does not come to rest: {world.decided[-3:]}")
        self.check_at_rest()
        self.take_notes()

    def write_everything(self):
        while self.world.writes:
            self.carry_out(self.world.writes.popleft())
        while self.evictions:
            self.an_eviction_goes_on(1)

    def check_at_rest(self):
        world = self.world
        world.assert_ledger_is_sound()
        oracle.assert_nothing_is_promised_twice(world)
        oracle.assert_everybody_says_why(world)
        oracle.assert_every_hold_will_end(world)
        oracle.assert_nobody_waits_who_fits(world)
        oracle.assert_no_false_mark_stays(world)

    def take_notes(self):
        """What Berth has had the time to write down, and must not forget."""
        ledger, everybody = self.world.ledger, self.world.all()
        running = {pod.gang_key: pod for pod in everybody if pod.gang and pod.running}
        self.started &= running.keys()
        self.started |= {key for key, pod in running.items() if oracle.at_minimum(ledger, pod)}
        self.refused |= {
            pod.uid
            for pod in everybody
            if pod.name in self.unbindable
            and pod.condition
            and "PodBindFailure" in pod.condition.message
        }

    @invariant()
    def rest_if_calm(self):
        if self.calm:
            self.come_to_rest()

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
        # A restart forgets back-offs, and which deletions were refused.
        if world.ledger.unavailable:  # The next process can read it.
            return
        if self.undeletable or any(oracle.backs_off(world, pod) for pod in world.all()):
            return

        def state():
            holds = world.ledger.holds.items()
            # A restart gives expected members new UIDs, and the greatest of their causes.
            promises = sorted(
                ("", hold.node, 0) if uid in world.ledger.expected else (uid, hold.node, hold.cause)
                for uid, hold in holds
                if hold.cause is not PipelineCause.AHEAD
            )
            return promises, {pod.name: pod.node for pod in world.all()}, len(world.evicted)

        before = state()
        self.usage_is_stored()
        self.restart()
        self.come_to_rest()
        assert state() == before

    def teardown(self):
        """Invariant 2: when the workloads are gone, nothing at all is left."""
        world = self.world
        world.assert_ledger_is_sound()
        forecasts.assert_sound(world)
        for value in (*world.all(Reservation), *world.all()):
            world.drop(value)
        self.come_to_rest()
        self.time_passes(EMPTY_SECONDS)
        self.come_to_rest()
        ledger, context = world.ledger, world.scheduler.context
        assert world.holds() == {}
        assert not any((ledger.charges, ledger.pending_requests, ledger.holds, ledger.preemptor_of))
        assert all(
            not room.from_idle and not room.from_future and room.node
            for room in ledger.nodes.by_name.values()
        )
        queue = context.queue
        assert not any(
            (
                queue.infos,
                queue.unschedulable,
                queue.by_label,
                queue.waiters.classes,
                context.gangs.by_key,
            )
        )
        gangs = context.gangs
        assert not any((ledger.expected, gangs.expectations, gangs.searches, gangs.could_fit))
        assert not any((context.sink.statuses, ledger.workloads, ledger.pods_of.members))


TestCluster = Cluster.TestCase
TestCluster.settings = SETTINGS
