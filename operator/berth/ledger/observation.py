"""Taking in what the API shows: which entries and which waiting tasks each change concerns."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from berth.ledger import run_times
from berth.ledger.devices import needs
from berth.ledger.devices.observation import DeviceObservation
from berth.ledger.events import (
    ClusterEvent,
    EvictionEnded,
    GangChanged,
    PodGroupChanged,
    QueueChanged,
    QuotaFreed,
    ReservationChanged,
    SubGroupChanged,
    WorkloadChanged,
)
from berth.ledger.index.gang_members import MemberState
from berth.model import flavors
from berth.model.claims import ResourceClaim, ResourceClaimTemplate
from berth.model.devices import DeviceClass, DeviceTaintRule, ResourceSlice
from berth.model.flavors import PLAIN_NODES, Flavor
from berth.model.gangs import Gang, GangKey
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import (
    CustomObject,
    DisruptionBudget,
    Namespace,
    Node,
    Object,
)
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation, ReservationSet
from berth.model.selectors import matches
from berth.model.tasks import DEFAULT_QUEUE, Task
from berth.model.times import NEVER
from berth.model.topology import HyperNode, Topology
from berth.model.usage import Usage
from berth.model.workloads import WATCHED_KINDS, Workload
from berth.util.containers import Deadlines, MultiMap
from berth.util.store import Tombstones


class Observation(DeviceObservation):
    _gone: Tombstones

    def _reset(self) -> None:
        super()._reset()
        self._by_queue_label: MultiMap[str, str] = MultiMap()
        self._pods_by_optional_queue: MultiMap[str, str] = MultiMap()
        self._workloads_by_optional_queue: MultiMap[str, Hashable] = MultiMap()
        self._window_deadlines: Deadlines[str] = Deadlines()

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

    def resolved(self, pod: Pod) -> Pod:
        """The pod with what its PodGroup, its owners, its queue and its claims add to it."""
        pod = run_times.resolve(self, self.with_gang(pod))
        return needs.resolve(self, pod) if self._may_have_devices(pod) else pod

    def has_seen(self, kind: type[Object], uid: str, version: int) -> bool:
        known = self.stores[kind].by_uid.get(uid)
        return known.version >= version if known else uid in self._gone

    def _observe(self, old: Any, new: Any) -> None:
        """`old` and `new` are of one type, and one of them may be None."""
        value, changes = new or old, self.changes
        if new is None and isinstance(old, CustomObject | Pod | ResourceClaim):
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
            case Usage():
                pass
            case Queue():
                self._queue_changed(value.name)
            case Flavor():
                self._flavor_changed(materially=old != new)
            case MaintenanceWindow():
                changes.windows.add(value.uid)
                if old != new:
                    self.nodes._memo.clear()
                    self._announce_windows(filter(None, (old, new)))
            case DisruptionBudget():
                self.budgets._changed(old, new)
                if new is None:
                    self.protected._forget_budget(old.uid)
                if old != new:
                    changes.events.add(ClusterEvent.BUDGETS)
                    changes.budget_selectors |= not (old and new and old.selector == new.selector)
            case _ if old == new:
                pass
            case Node():
                self._plugins_changed(old, new)
                self._node_changed(value.name)
            case ResourceClaim():
                self._claim_changed(old, new, value)
            case ResourceClaimTemplate():
                self._template_changed(value)
            case ResourceSlice() | DeviceClass() | DeviceTaintRule():
                self._inventory_changed(old, new)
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
            if pod and pod.controllers and (key := run_times.controller_key(pod)):
                self._controlled._apply(key, uid, sign)
            for path in pod.optional_queues if pod else ():
                self._pods_by_optional_queue.apply(path[-1], uid, sign)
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

    def _end_eviction(self, victim: str, deleted_at: float | None) -> None:
        if preemptor := self._preemptor_of.pop(victim, None):
            self.victims_of._apply(preemptor, victim, -1)
            self.budgets._end_eviction(victim, deleted_at)

    def _index_definers(self, uid: str, old: Pod | None, new: Pod | None) -> None:
        """A workload that was read on demand goes with its last pod."""
        before, after = self._definers(old), self._definers(new)
        for was, key in zip(before, after, strict=True):
            if key and key != was:
                self.pods_of._apply(key, uid, 1)
            if was and was != key:
                self.pods_of._apply(was, uid, -1)
                workload = was not in self.pods_of and self.workloads.get_by_key(was)
                if workload and workload.kind not in WATCHED_KINDS:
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
        old, new = self.reservations._refresh(uid, self._with_devices)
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

    def _with_devices(self, reservation: Reservation) -> Reservation:
        """Another project's Reservation has no status field for devices, and holds amounts."""
        if reservation.group != "berth.dev" or not self._may_have_devices(reservation.template):
            return reservation
        template = needs.resolve(self, reservation.template, reservation.held_devices)
        return replace(reservation, template=template)

    def _resolve_task(self, uid: str) -> None:
        if pod := self.pods.by_uid.get(uid):
            if (new := self.resolved(pod)) is not pod:
                self.pods._put(new)
                self._pod_changed(pod, new, new)
        elif uid in self.reservations.effective:
            self._reservation_changed(uid)
        elif (old := self._expected.get(uid)) and (member := needs.resolve(self, old)) is not old:
            self._expected[uid], self.changes.tasks[uid] = member, None
            self._derive(uid)
            self._follow_claims(uid)

    def _task_changed(self, uid: str, old: Task | None, new: Task | None) -> None:
        if not (new and self.is_pending_for_us(new)):
            self._holds.pop(uid, None)
            self._blocked.pop(uid, None)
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
        is_known = uid in self._depends_on or uid in self.devices.usage.reserved_for._members
        if is_known or (new and self._may_have_devices(new)):
            self._follow_claims(uid)

    def _pod_group_changed(self, old: Gang | None, new: Gang | None, either: Gang) -> None:
        key: GangKey = either.namespace, either.name
        for group, sign in ((old, -1), (new, 1)):
            if group:
                self.pod_groups_named._apply(key, group.uid, sign)
                self.pod_groups_in._apply(group.queue or DEFAULT_QUEUE, group.uid, sign)
        self.changes.gangs.add(key)
        if old != new:
            self.changes.events.update((GangChanged(key), PodGroupChanged(key)))
            self._resolve_again(either.key)
            self._derive_all(self._members([key]))

    def _workload_changed(
        self, old: Workload | None, new: Workload | None, either: Workload
    ) -> None:
        for each, sign in ((old, -1), (new, 1)):
            if each and each.parent:
                self._children._apply(each.parent, each.key, sign)
            for path in each.optional_queues if each else ():
                self._workloads_by_optional_queue.apply(path[-1], either.key, sign)
        if old != new:
            self.changes.events.add(WorkloadChanged(either.key))
            self._resolve_members(either.key)
            self._resolve_pods(self._controlled_by(either.key))
        if bool(old and old.will_replace) != bool(new and new.will_replace):
            self._derive_all(self._controlled[either.key])
        if old != new or (old and new and old.finished != new.finished):
            pods = (self.pods.by_uid[uid] for uid in self.pods_of[either.key])
            keys = {key for pod in pods if (key := pod.gang_key)}
            self.changes.gangs |= keys
            self.changes.events.update(map(GangChanged, keys))

    def _controlled_by(self, key: Hashable) -> list[str]:
        """The pods of a workload and of those below it."""
        keys, found = [key], list[str]()
        for _ in range(run_times.OWNER_LEVELS):
            found += (uid for each in keys for uid in self._controlled[each])
            keys = [child for each in keys for child in self._children[each]]
        return found

    def _resolve_members(self, workload: Hashable) -> None:
        for key in (workload, *self._children[workload]):
            self._resolve_again(key)

    def _resolve_again(self, definer: Hashable) -> None:
        self._resolve_pods(self.pods_of[definer])

    def _resolve_pods(self, uids: Iterable[str]) -> None:
        for uid in list(filter(self.pods.by_uid.__contains__, uids)):
            pod = self.pods.by_uid[uid]
            if (new := self.resolved(pod)) is not pod:
                self.pods._put(new)
                self._pod_changed(pod, new, new)
            elif self.unavailable:
                self._derive(uid)

    def _node_changed(self, name: str) -> None:
        before, node = self.nodes.set_of(name), self.stores[Node].get_by_key(name)
        node = node and self.devices.inventory.with_devices(node)
        node_set = flavors.node_set(self.flavors, node) if node else PLAIN_NODES
        if self.nodes._set_node(name, node, node_set):
            self.storage._recount(name)
            self.changes.nodes.add(name)
            self.outside_changes += 1
        if node_set != before and (node_info := self.nodes.by_name.get(name)):
            self._derive_all(node_info.charges)

    def _announce_windows(self, windows: Iterable[MaintenanceWindow]) -> None:
        """Their nodes count as changed, so that holds there are checked and waiters are woken."""
        for window in windows:
            current = self.maintenance_windows.by_uid.get(window.uid)
            due = current.next_change(self.now) if current else NEVER
            self._window_deadlines.set(window.uid, due)
            nodes = (each for each in self.stores[Node] if matches(window.selector, each.labels))
            self.changes.nodes.update(each.name for each in nodes)
            self.changes.windows.add(window.uid)
            self.outside_changes += 1

    def _flavor_changed(self, *, materially: bool) -> None:
        self.changes.flavors = True
        if materially:
            self.changes.events.add(ClusterEvent.QUEUES)
            for node_info in list(self.nodes):
                self._node_changed(node_info.name)

    def _queue_changed(self, name: str) -> None:
        queues, changes = self.queues, self.changes
        changes.queues.add(name)
        affected = queues._with_descendants(name)
        before = {each: self._queue_terms(each) for each in affected}
        if not queues._look_up(name):
            return
        moved = []
        for each in affected:
            old = queues.ancestors.get(each, ())
            queues._derive(each)
            self.usage._moved(old, new := queues.ancestors.get(each, ()))
            changes.events.update(map(QuotaFreed, {*old} - {*new}))
            changes.usage.update(old, [each])
            changes.demand.add((each, None))
            moved += [each] if old != new else []
        changes.queues.update(affected)
        for each in affected:
            changes.events.add(QueueChanged(each))
            groups = map(self.pod_groups.by_uid.__getitem__, self.pod_groups_in[each])
            keys = [(group.namespace, group.name) for group in groups]
            changes.gangs.update(keys)
            if self._queue_terms(each) != before[each]:
                # Any task may be charged to the default queue.
                everybody = chain(self.pods.by_uid, self.reservations.effective, self._expected)
                uids = [*(everybody if each == DEFAULT_QUEUE else self._by_queue_label[each])]
                uids += self._members(keys)
                self._derive_all(uids)
                self._resolve_pods(uids)
        for each in moved:
            self._resolve_pods(self._pods_by_optional_queue[each])
            for key in list(self._workloads_by_optional_queue[each]):
                self._resolve_members(key)

    def _queue_terms(self, name: str) -> object:
        """All that the entries of its tasks depend on."""
        queues = self.queues
        admitted = [queues.by_name[each].namespaces for each in queues.ancestors.get(name, ())]
        return (
            admitted,
            queues.problems.get(name),
            queues.min_runtime.get(name),
            queues.max_runtime.get(name),
            queues.movable.get(name),
            queues.affinity.get(name),
        )

    def _members(self, keys: Iterable[GangKey]) -> Iterator[str]:
        for members in map(self.gangs.members, keys):
            yield from (task.uid for state in MemberState for task in members.in_state(state))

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


def _gang_fields(task: Task | None) -> object:
    """All that the other members of its gang depend on."""
    return task and (task.gang, task.pending, task.running, task.schedulable, task.problem)


def _subgroup_events(task: Task | None) -> Iterable[SubGroupChanged]:
    if not (task and task.gang and (key := task.gang_key)):
        return ()
    return (SubGroupChanged(key, each.path) for each in task.gang.subgroups)
