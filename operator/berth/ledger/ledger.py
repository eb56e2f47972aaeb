"""The ledger: a function of the observed objects and of what is in flight.

Whatever changes, the entry of each task that it may concern is derived afresh, in `_derive`.
No handler adds to or subtracts from a total, so none can forget to. Holds and evictions are made
and undone only through a `Transaction`.
"""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

from berth.ledger import charges
from berth.ledger.changes import Changes
from berth.ledger.entries import entry_of
from berth.ledger.events import (
    ClusterEvent,
    EvictionEnded,
    GangChanged,
    PodGroupChanged,
    ReservationChanged,
    SubGroupChanged,
    WorkloadChanged,
)
from berth.ledger.index.gang_members import MemberState, member
from berth.ledger.index.volumes import DETACH_TIMEOUT
from berth.ledger.state import LedgerState
from berth.model.gangs import Gang, GangKey
from berth.model.holds import Hold, TaskStatus, check_transition
from berth.model.objects import (
    CustomObject,
    DisruptionBudget,
    KindKey,
    Namespace,
    Node,
    Object,
    Unavailable,
)
from berth.model.pods import ExpectedMember, Pod
from berth.model.queues import Queue
from berth.model.record import NO_RECORD
from berth.model.reservations import Reservation, ReservationSet, ReservationStatus
from berth.model.settings import Settings
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.model.topology import HyperNode, Topology
from berth.model.workloads import Workload
from berth.util.containers import Deadlines, MultiMap
from berth.util.store import Tombstones


class Ledger(LedgerState):
    def __init__(self, settings: Settings, now: float = 0.0) -> None:
        self.settings = settings
        self.now = now
        self.changes = Changes()
        self.outside_changes = 0
        """Counts what others did that could break a hard rule for a pod that has been placed."""
        self._gone = Tombstones()
        self._reset()

    def _reset(self) -> None:
        super()._reset()
        self._deadlines: Deadlines[str] = Deadlines()
        self._by_queue_label: MultiMap[str, str] = MultiMap()
        self._excluded: set[str] = set()

    # What the API shows

    def put(self, value: Object) -> None:
        """Observe an object. An event that is late or repeated changes nothing."""
        store = self.stores[type(value)]
        old = store.get_by_key(value.key)
        if value.uid in self._gone or (old and old.version > value.version):
            return
        if old and old.uid != value.uid:
            self.remove(type(old), old.uid)
            old = None
        if type(value) is Pod:
            value = self.resolved(value)
        store._put(value)
        self._observe(old, value)

    def remove(self, kind: type[Object], uid: str, *, may_return: bool = False) -> None:
        if not may_return:
            self._gone.add(uid, self.now)
        if old := self.stores[kind].by_uid.get(uid):
            self.stores[kind]._remove(old)
            self._observe(old, None)

    def has_seen(self, kind: type[Object], uid: str, version: int) -> bool:
        known = self.stores[kind].by_uid.get(uid)
        return known.version >= version if known else uid in self._gone

    def set_unavailable(self, kinds: Mapping[KindKey, Unavailable]) -> None:
        if kinds != self.unavailable:
            self.unavailable = kinds
            self._derive_all(chain.from_iterable(self._by_queue_label.members.values()))
            if self.settings.gangs.infer:
                self._derive_all(chain.from_iterable(self.pods_of.members.values()))
            self._announce_all()

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        return changes

    # Time

    @property
    def next_deadline(self) -> float:
        return min(
            self._deadlines.next,
            self._eviction_backoff.next,
            self.budgets._deadlines.next,
            self.storage._detaching.next,
        )

    def advance(self, now: float) -> None:
        self.now = now
        if self.next_deadline > now:
            return
        for uid in self._deadlines.due(now):
            self._derive(uid)
        for uid in self._eviction_backoff.due(now):
            self._derive(uid)
            self._announce_pod(self.pods.by_uid[uid])
        if self.budgets._expire(now):
            self.changes.events.add(ClusterEvent.BUDGETS)
        if self.storage._expire(now):
            self.changes.events.add(ClusterEvent.ATTACHMENTS)

    # What is in flight

    def set_status(self, uid: str, status: TaskStatus) -> None:
        """Move a task along that keeps its allocation."""
        old = self._holds[uid]
        check_transition(old.status, status)
        self._holds[uid] = old._replace(status=status)
        if not {old.status, status} <= _SAME_CHARGE:
            self._derive(uid)

    def set_unwritten(self, uid: str, parts: frozenset[str]) -> None:
        self._holds[uid] = self._holds[uid]._replace(unwritten=parts)

    def assume_status(self, uid: str, status: ReservationStatus | None) -> None:
        """Put a Reservation's status in force until the API shows it."""
        if status:
            self.reservations._assumed[uid] = status
        else:
            self.reservations._assumed.pop(uid, None)
        self._reservation_changed(uid)

    def expect(self, uid: str, task: ExpectedMember | None) -> None:
        """Add a member that does not exist yet. None takes it away, and its hold with it."""
        old = self._expected.get(uid)
        self._set_expected(uid, task)
        self._announce_expected(uid, old)

    def back_off_eviction(self, uid: str, until: float) -> None:
        self._eviction_backoff.set(uid, until)
        self._derive(uid)

    def expect_detaches(self, node: str) -> None:
        """Count the node's unused attachments as being released, though no pod was seen to go."""
        for uid in self.storage._unused_attachments(node):
            self.storage._expect_detach(uid, self.now + DETACH_TIMEOUT)

    def reset_in_flight(self) -> None:
        """Forget what was in flight, as a restart would, and have the cycle look at everything."""
        for uid in list(self._holds):
            self._set_hold(uid, None)
        for uid in list(self._preemptor_of):
            self._set_eviction(uid, None)
        for uid in list(self.reservations.assumed):
            self.assume_status(uid, None)
        for uid in list(self._expected):
            self.expect(uid, None)
        self.changes = Changes()
        self._announce_all()

    def _announce_all(self) -> None:
        self.changes.events.update((ClusterEvent.QUEUES, ClusterEvent.TOPOLOGY))
        self.changes.gangs.update(self.gangs)
        self.changes.reservations |= dict.fromkeys(self.reservations.effective)
        self.changes.reservations |= dict.fromkeys(self.reservations.sets.by_uid)
        for pod in self.pods:
            if not pod.node or _concerns_the_cycle(pod):
                self._announce_pod(pod)
                self._announce_consumer(pod)
        self.changes.tasks |= dict.fromkeys(self.reservations.effective)

    def _set_hold(self, uid: str, hold: Hold | None) -> None:
        if hold:
            self._holds[uid] = hold
        else:
            self._holds.pop(uid, None)
        self._derive(uid)

    def _set_expected(self, uid: str, task: ExpectedMember | None) -> None:
        if old := self._expected.get(uid):
            self._by_queue_label.discard(old.queue, uid)
        if task:
            self._expected[uid] = task
            self._by_queue_label.add(task.queue, uid)
        else:
            self._expected.pop(uid, None)
            self._holds.pop(uid, None)
        self._derive(uid)

    def _announce_expected(self, uid: str, old: ExpectedMember | None) -> None:
        self.changes.tasks[uid] = None
        for key in {
            key for each in (old, self._expected.get(uid)) if each and (key := each.gang_key)
        }:
            self.changes.gangs.add(key)
            self.changes.events.add(GangChanged(key))

    def _set_eviction(self, victim: str, preemptor: str | None) -> None:
        self._end_eviction(victim, None)
        if preemptor:
            self._preemptor_of[victim] = preemptor
            self.victims_of._apply(preemptor, victim, 1)
            if self.budgets._by_namespace:
                self.budgets._debit(self.pods.by_uid[victim])
        self._derive(victim)

    def _end_eviction(self, victim: str, deleted_at: float | None) -> None:
        if preemptor := self._preemptor_of.pop(victim, None):
            self.victims_of._apply(preemptor, victim, -1)
            self.budgets._end_eviction(victim, deleted_at)

    def _set_excluded(self, uids: list[str], excluded: bool) -> None:
        (self._excluded.update if excluded else self._excluded.difference_update)(uids)
        self._derive_all(uids)

    # What each change concerns

    def _observe(self, old: Any, new: Any) -> None:
        """`old` and `new` are of one type, and one of them may be None."""
        value, changes = new or old, self.changes
        if new is None and isinstance(old, CustomObject | Pod):
            changes.gone.add(old.uid)
        match value:
            case Pod():
                self._pod_changed(old, new, value)
            case Reservation():
                self._reservation_changed(value.uid)
            case ReservationSet():
                changes.reservations[value.uid] = None
                if old != new:
                    changes.events.add(GangChanged(("", value.name)))
            case Gang():
                self._pod_group_changed(old, new, value)
            case Workload():
                self._workload_changed(old, new, value)
            case Queue():
                self._queue_changed(materially=old != new)
            case DisruptionBudget():
                self.budgets._changed(old, new)
                if new is None:
                    self.protected._forget_budget(old.uid)
                if old != new:
                    changes.events.add(ClusterEvent.BUDGETS)
            case _ if old == new:
                pass
            case Node():
                if self.nodes._set_node(value.name, new):
                    self.storage._recount(value.name)
                    changes.nodes.add(value.name)
                    self.outside_changes += 1
            case Topology() | HyperNode():
                self.nodes._memo.clear()
                changes.events.add(ClusterEvent.TOPOLOGY)
            case Namespace():
                self.pod_counts._forget_namespaces()
                changes.events.add(ClusterEvent.NAMESPACES)
                self.outside_changes += 1
            case _:
                for each, sign in ((old, -1), (new, 1)):
                    if each:
                        changes.events.update(self.storage._index(each, sign))
                self.outside_changes += 1

    def _pod_changed(self, old: Pod | None, new: Pod | None, either: Pod) -> None:
        uid = either.uid
        for pod in (old, new):
            if pod and (pod.terms or pod.placeholder_for):
                self._announce_reserving(pod)
        # A waiting pod's record is only a copy of what the scheduler knows.
        if old and new and old == new and not (new.node and old.record != new.record):
            return
        for pod, sign in ((old, -1), (new, 1)):
            if pod and pod.placeholder_for:
                self.reservations.placeholders._apply(pod.placeholder_for, uid, sign)
        if either.gang or either.position.owner or (old and (old.gang or old.position.owner)):
            self._index_definers(uid, old, new)
        running = new is not None and new.running
        self.reservations._set_terms(uid, new.terms if new and running else None)
        if not running:
            if preemptor := self._preemptor_of.get(uid):
                self.changes.events.add(EvictionEnded(preemptor))
                self._end_eviction(uid, self.now)
            if uid in self.eviction_backoff:
                self._eviction_backoff.set(uid, NEVER)
        left = new is None or new.finished
        if left and old and old.node and old.constraints.claims and not old.finished:
            self.storage._pod_left(old, self.now)
        if new and new.node and not (old and old.node):
            self._announce_consumer(new)
        if new and not self._is_expected(new):
            self.outside_changes += 1
        self.changes.tasks[uid] = None
        self._task_changed(uid, old, new)

    def _index_definers(self, uid: str, old: Pod | None, new: Pod | None) -> None:
        """A workload that was read on demand goes with its last pod."""
        before, after = self._definers(old), self._definers(new)
        for was, key in zip(before, after, strict=True):
            if key and key != was:
                self.pods_of._apply(key, uid, 1)
            if was and was != key:
                self.pods_of._apply(was, uid, -1)
                workload = was not in self.pods_of and self.workloads.get_by_key(was)
                if workload and not self.settings.gangs.watches(workload.kind):
                    self.remove(Workload, workload.uid, may_return=True)

    def _definers(self, pod: Pod | None) -> tuple[Hashable, Hashable]:
        if pod is None:
            return None, None
        ours = pod.scheduler in self.settings.scheduler_names
        return pod.pod_group_key, pod.position.owner if ours else None

    def _is_expected(self, new: Pod) -> bool:
        """Whether the hard rules see of the pod just what they saw before."""
        charge = self._charges.get(new.uid)
        if charge is None:
            return not new.node or new.finished
        # Of all that other pods' rules read of it, only the labels can be edited.
        return charge.task.labels == new.labels and new.node in ("", charge.node)

    def _reservation_changed(self, uid: str) -> None:
        old, new = self.reservations._refresh(uid)
        self.changes.reservations[uid] = None
        ours = new and self.is_responsible_for(new.template.scheduler)
        usable = new and ours and self.reservations.usable(new)
        self.reservations._set_terms(uid, new.terms if new and usable else None)
        for each in filter(None, (old, new)):
            if each.member_of:
                self.changes.reservations[each.member_of.uid] = None
            if each.status.placed and (node_info := self.nodes.by_name.get(each.status.node)):
                self._derive_all(node_info.charges)
        self._task_changed(uid, old.template if old else None, new.template if new else None)
        if old != new:
            self.changes.events.add(ReservationChanged(uid))

    def _task_changed(self, uid: str, old: Task | None, new: Task | None) -> None:
        if not (new and self.is_pending_for_us(new)):
            self._holds.pop(uid, None)
        if old != new:
            self.changes.tasks[uid] = None
            keys = set()
            for task, sign in ((old, -1), (new, 1)):
                if task and (task.queue or task.gang):
                    self._by_queue_label.apply(task.queue, uid, sign)
                if task and (key := task.gang_key):
                    keys.add(key)
                    if isinstance(task, Pod) and (named := task.pod_group_key):
                        self.changes.gangs.add(named[1:])
            self.changes.gangs |= keys
            if keys and _gang_fields(old) != _gang_fields(new):
                self.changes.events.update(map(GangChanged, keys))
                self.changes.events.update(chain(_subgroup_events(old), _subgroup_events(new)))
        self._derive(uid)

    def _pod_group_changed(self, old: Gang | None, new: Gang | None, either: Gang) -> None:
        key: GangKey = either.namespace, either.name
        for group, sign in ((old, -1), (new, 1)):
            if group:
                self.pod_groups_named._apply(key, group.uid, sign)
        self.changes.gangs.add(key)
        if old != new:
            self.changes.events.update((GangChanged(key), PodGroupChanged(key)))
            self._resolve_again(either.key)
            members = self.gangs.members(key)
            self._derive_all(task.uid for state in MemberState for task in members.in_state(state))

    def _workload_changed(
        self, old: Workload | None, new: Workload | None, either: Workload
    ) -> None:
        for each, sign in ((old, -1), (new, 1)):
            if each and each.parent:
                self._children._apply(each.parent, each.key, sign)
        if old != new:
            self.changes.events.add(WorkloadChanged(either.key))
            for key in (either.key, *self._children[either.key]):
                self._resolve_again(key)
        if old != new or (old and new and old.finished != new.finished):
            pods = (self.pods.by_uid[uid] for uid in self.pods_of[either.key])
            keys = {key for pod in pods if (key := pod.gang_key)}
            self.changes.gangs |= keys
            self.changes.events.update(map(GangChanged, keys))

    def _resolve_again(self, definer: Hashable) -> None:
        for uid in list(self.pods_of[definer]):
            pod = self.pods.by_uid[uid]
            if (new := self.resolved(pod)) is not pod:
                self.pods._put(new)
                self._pod_changed(pod, new, new)
            elif self.unavailable:
                self._derive(uid)

    def _queue_changed(self, *, materially: bool) -> None:
        queues = self.queues

        def admission() -> object:
            return queues.ancestors, {name: q.namespaces for name, q in queues.by_name.items()}

        before = admission()
        queues._rebuild_tree()
        self.changes.queues = True
        if materially:
            self.changes.events.add(ClusterEvent.QUEUES)
        if admission() != before:
            self._derive_all(chain.from_iterable(self._by_queue_label.members.values()))

    def _announce_pod(self, pod: Pod) -> None:
        """Have the cycle look at the pod, although the API shows no change to it."""
        self.changes.tasks[pod.uid] = None
        if pod.terms or pod.placeholder_for:
            self._announce_reserving(pod)

    def _announce_reserving(self, pod: Pod) -> None:
        self.changes.reservations[pod.uid] = None
        if pod.placeholder_for:
            self.changes.reservations[pod.placeholder_for] = None

    def _announce_consumer(self, pod: Pod) -> None:
        if pod.node and (uid := pod.recorded_source or pod.reservation_uid):
            self.changes.consumers.setdefault(uid, []).append(pod)
            self.changes.reservations[uid] = None

    # Derivation

    def _derive_all(self, uids: Iterable[str]) -> None:
        for uid in list(uids):
            self._derive(uid)

    def _derive(self, uid: str) -> None:
        task = self.task(uid)
        if task and task.gang:
            evicted, ours = uid in self._preemptor_of, self.is_responsible_for(task.scheduler)
            hold = self._holds.get(uid)
            self.gangs._replace_member(uid, member(task, hold, evicted=evicted, ours=ours))
        elif uid in self.gangs._by_uid:
            self.gangs._replace_member(uid, None)
        entry = None if task is None or uid in self._excluded else entry_of(self, task)
        deadline = NEVER
        if task and task.node and not task.finished and (pod := self.pods._by_uid.get(uid)):
            deadline = charges.changes_at(pod, self.now)
        self._deadlines.set(uid, deadline)
        for reservation in self._replace_entry(uid, entry):
            self._derive(reservation)


_SAME_CHARGE = {TaskStatus.ALLOCATED, TaskStatus.BINDING}


def _gang_fields(task: Task | None) -> object:
    """All that the other members of its gang depend on."""
    return task and (task.gang, task.pending, task.running, task.schedulable, task.problem)


def _subgroup_events(task: Task | None) -> Iterable[SubGroupChanged]:
    if not (task and task.gang and (key := task.gang_key)):
        return ()
    return (SubGroupChanged(key, each.path) for each in task.gang.subgroups)


def _concerns_the_cycle(pod: Pod) -> bool:
    """Whether a new leader has anything to do for this bound pod."""
    reserving = pod.terms or pod.placeholder_for or pod.reservation_uid
    recorded = pod.gang or pod.record != NO_RECORD or pod.timing.borrowed_until != NEVER
    return bool(pod.warning or reserving or recorded)
