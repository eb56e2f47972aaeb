"""The state machine of the invariants, with maintenance windows, moves and inherited run times."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from berth.model.holds import PipelineCause
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.reservations import Reservation
from berth.model.times import NEVER, timestamp
from berth.model.workloads import Workload
from berth.scheduler import decisions
from tests import objects
from tests.properties import forecasts, oracle, test_invariants, workloads
from tests.properties.test_invariants import EXAMPLES, SETTINGS, pick, picks
from tests.properties.workloads import GUARDED, LIMITED_QUEUE, pods, sizes
from tests.workloads import owned, workload

MOVABLE = {"berth.dev/movable": "true"}
TRAITS = ["plain", "plain", GUARDED, "port", "zoned", "loner"]


class TimedCluster(test_invariants.Cluster):
    def __init__(self):
        super().__init__()
        self.destinations = {}
        """By controller, where room is held for the replacement of a pod that has been deleted."""
        self.late = []
        """The moved pods whose controllers have yet to replace them."""
        self.rules_were_lost = False
        """Whether a restart found no pod from which to read a replacement's rules."""

    # What happens in the cluster

    @rule(
        index=picks,
        key=st.sampled_from([objects.HOSTNAME, objects.HOSTNAME, objects.ZONE]),
        start=st.sampled_from([0, 50, 120]),
        evict=st.booleans(),
    )
    def add_window(self, index, key, start, evict):
        if node := pick(self.world.all(Node), index):
            times, labels = (timestamp(self.world.now + start), "100s"), {key: node.labels[key]}
            self.create(objects.maintenance_window(next(self.names), *times, evict=evict, **labels))
            self.at_once()

    @precondition(lambda self: self.world.all(MaintenanceWindow))
    @rule(index=picks)
    def delete_window(self, index):
        self.world.drop(pick(self.world.all(MaintenanceWindow), index))

    @rule(
        traits=st.lists(st.sampled_from(TRAITS), min_size=5, max_size=5),
        queue=st.sampled_from(["default", "default", "a", "b"]),
        members=st.sampled_from([1, 1, 2]),
    )
    def room_is_scattered(self, traits, queue, members):
        """A small movable pod comes to each node that has room, and then a job that needs it."""
        self.come_to_rest()
        world = self.world
        if queue == LIMITED_QUEUE and world.ledger.holds:
            return  # Pods that come bound could take what was promised under its limit.
        for node, trait in zip(world.all(Node), traits, strict=False):
            name = next(self.names)
            [small] = workloads.pod(name, 1, 0, queue, trait, annotations=MOVABLE)
            self.manifests[name] = small = owned(small, "apps/v1", "ReplicaSet", name)
            bound = small | {"spec": small["spec"] | {"nodeName": node.name}}
            if oracle.fits_on(world, oracle.parsed(small), node) and not self.is_spoken_for(node):
                world.add(bound)
        self.create(*objects.gang(next(self.names), members, 4))
        self.at_once()

    def is_spoken_for(self, node):
        held = any(each.node == node.name for _, each in self.world.ledger.all_holds())
        return held or bool(oracle.windows_on(self.world, node.name))

    def recreate(self, pod):
        """Every other moved pod is replaced only later."""
        move = self.world.scheduler.context.moves.open.get(pod.uid)
        if move and (hold := self.world.ledger.holds.get(move.stand_in)):
            self.destinations[move.controller] = hold.node, move.until
            if len(self.world.evicted) % 2:
                self.late.append(pod)
                return
        super().recreate(pod)

    @precondition(lambda self: self.late)
    @rule()
    def a_late_replacement_comes(self):
        super().recreate(self.late.pop())

    @rule(pod=pods, seconds=st.sampled_from([20, 70]))
    def add_job(self, pod, seconds):
        name, status = next(self.names), {"startTime": timestamp(self.world.now)}
        *storage, made = workloads.pod(f"{name}-0", **pod)
        job = workload("batch/v1", "Job", name, {"activeDeadlineSeconds": seconds}, status=status)
        self.create(*storage, job, owned(made, "batch/v1", "Job", name))

    @rule(seconds=st.sampled_from([None, "40s"]))
    def the_default_queue_gets_a_max_runtime(self, seconds):
        self.create(objects.queue("default", **objects.given(maxRuntime=seconds)))
        self.at_once()

    @rule(cpu=sizes, backing=st.sampled_from(["None", "Pod"]), start=st.sampled_from([10, 100]))
    def add_booking_over_others(self, cpu, backing, start):
        spec = {"evictAtStart": True, "onNodeLoss": "Replace", "backing": backing, "ttl": "2m"}
        spec |= {"startsAt": timestamp(self.world.now + start), "owners": objects.owned_by("team")}
        self.create(objects.reservation(next(self.names), cpu, **spec))

    # What must hold

    def cycle_made(self, made):
        world = self.world
        for each in made:
            if isinstance(each, decisions.Bind) and not (
                each.hold.source or each.pod.placeholder_for
            ):
                assert_stays_out_of_windows(world, each.pod, each.hold.node, world.now)
        self.forget_lost_destinations()

    def may_be_shaken(self):
        """Time has passed, so a pod may no longer end before a window or a booking."""
        ledger = self.world.ledger
        loans = (each.allocation.borrowed_until != NEVER for each in ledger.holds.values())
        return bool(ledger.maintenance_windows) or any(loans) or self.rules_were_lost

    def forget_lost_destinations(self):
        world = self.world
        for controller, (name, until) in list(self.destinations.items()):
            node = world.find(name, Node)
            lost = not node or node.cordoned or oracle.windows_on(world, name)
            if lost or self.shaken or until <= world.now:
                del self.destinations[controller]

    def check_eviction(self, decision):
        super().check_eviction(decision)
        ledger = self.world.ledger
        for victim in decision.victims:
            pod = victim.pod
            if victim.reason in ("Moved", "Maintenance"):
                assert victim.by_eviction_api
                assert all(ledger.budgets.allowed(e) >= 0 for e in ledger.budgets.covering(pod))
            if victim.reason == "Moved":
                assert pod.movable, "a pod is moved unasked"
                assert pod.queue != "a" or ledger.now >= pod.started + 30, "a young pod is moved"
                assert ledger.holds[f"{pod.uid}-replacement"].node != pod.node
        if decision.victims[0].reason == "Maintenance":
            window = ledger.maintenance_windows.by_uid[decision.victims[0].eviction.preemptor]
            nodes = (ledger.nodes.live(each.pod.node) for each in decision.victims)
            assert any(each and oracle.selects(window, each.node) for each in nodes)

    def check_at_rest(self):
        super().check_at_rest()
        self.forget_lost_destinations()
        assert_no_hold_collides_with_a_window(self.world)
        assert_windows_have_evicted(self.world)
        self.assert_moved_pods_have_their_place()

    def assert_moved_pods_have_their_place(self):
        world, holds = self.world, self.world.ledger.holds
        for controller, (node, _) in list(self.destinations.items()):
            made = [e for e in world.all() if e.controller and e.controller.uid == controller]
            if new := next((each for each in made if not each.terminating), None):
                del self.destinations[controller]
                excused = new.problem or new.name in self.unbindable or oracle.backs_off(world, new)
                assert new.node or new.uid in holds or excused, f"{new.name} lost its place"
            elif any(pod.controller.uid == controller for pod in self.late):
                held = (holds[uid].node for uid in world.ledger.expected if uid in holds)
                assert node in held, f"nothing is held on {node}"

    def forget_writes(self):
        """A destination is recorded on the job's pod, which may have gone."""
        super().forget_writes()
        recorded = {move.controller for pod in self.world.all() for move in pod.record.moves}
        present = {each.controller.uid for each in self.world.all() if each.controller}
        self.rules_were_lost |= bool(recorded - present)
        self.destinations = {k: v for k, v in self.destinations.items() if k in recorded}

    @precondition(lambda self: not self.world.scheduler.context.moves.open)
    @rule()
    def a_restart_at_rest_changes_nothing(self):
        """A new process does not know when the last pods were moved."""
        self.time_passes(30)
        self.come_to_rest()
        has_aged = self.world.ledger.holds and self.may_be_shaken()
        if not (self.world.scheduler.context.moves.open or has_aged):
            super().a_restart_at_rest_changes_nothing()

    def teardown(self):
        world = self.world
        forecasts.assert_sound(world)
        for kind in (MaintenanceWindow, Workload, Reservation, Pod):
            for value in world.all(kind):
                world.drop(value)
        self.come_to_rest()
        self.time_passes(world.settings.defragmentation.hold_timeout + 31)
        super().teardown()
        moves = world.scheduler.context.moves
        assert not any((moves.open, moves.by_job, world.ledger._controlled.members))
        assert not world.scheduler._maintenance._drains


def assert_stays_out_of_windows(world, pod, node, start):
    timing = pod.timing
    end = min(start + min(timing.runtime, timing.max_runtime), max(timing.deadline, start))
    for window in oracle.windows_on(world, node):
        if window.ends > start and window.uid in world.ledger.maintenance_windows.by_uid:
            in_time = end + timing.grace <= window.starts
            assert in_time or (timing.accepts_eviction and start < window.starts), pod.name


def assert_no_hold_collides_with_a_window(world):
    ledger = world.ledger
    for uid, hold in ledger.holds.items():
        task = ledger.task(uid)
        if type(task) is not Pod or hold.source or not hold.pipelined:
            continue
        # A promise is checked when it is made and when it is kept, not while time passes.
        start = hold.start if hold.cause is PipelineCause.AHEAD and hold.start else hold.since
        assert_stays_out_of_windows(world, task, hold.node, start)
    for each in (each for each in world.all(Reservation) if each.status.placed):
        windows = oracle.windows_on(world, each.status.node)
        if any(e.ends > each.starts and e.starts < each.expires for e in windows):
            assert not each.status.condition("NodeSchedulable").status, each.name


def assert_windows_have_evicted(world):
    """What is left on a window's nodes at its start is listed, with a reason that holds."""
    for window in world.all(MaintenanceWindow):
        if not window.starts <= world.now < window.ends:
            assert (window.status.phase == "Finished") == (world.now >= window.ends)
            continue
        nodes = {each.name for each in world.all(Node) if oracle.selects(window, each)}
        listed = {each.name: each.reason for each in window.status.in_the_way}
        for pod in world.all():
            if pod.running and pod.node in nodes and not pod.placeholder_for:
                assert pod.name in listed
                if window.evicts and pod.scheduler == "berth":
                    assert listed[pod.name] in ("DisruptionBudget", "EvictionRefused"), pod.name


TestTimedCluster = TimedCluster.TestCase
TestTimedCluster.settings = settings(SETTINGS, max_examples=EXAMPLES // 3)
