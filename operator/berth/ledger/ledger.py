"""The ledger: a function of the observed objects and of the few holds in flight.

Whatever changes, the entry of each task that it may concern is derived afresh, in `_derive`.
No handler adds to or subtracts from a total, so none can forget to.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from berth.ledger import charges
from berth.ledger.aggregates import Aggregates, PendingRequest
from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.holds import Hold, HoldKind, TaskStatus, check_transition
from berth.model import storage
from berth.model.gangs import Gang
from berth.model.objects import CustomObject, DisruptionBudget, Namespace, Node, Object
from berth.model.pods import DEFAULT_QUEUE, GangKey, Pod
from berth.model.queues import Queue
from berth.model.reservations import Phase, Reservation, ReservationSet, ReservationStatus
from berth.model.settings import Settings
from berth.model.times import NEVER
from berth.util.containers import Deadlines, MultiMap
from berth.util.store import Store, Tombstones


class Ledger(Aggregates):
    def __init__(self, settings: Settings, now: float = 0.0) -> None:
        super().__init__()
        self.settings = settings
        self.now = now
        self.pods: Store[Pod] = Store()
        self.pod_groups: Store[Gang] = Store()
        self.budgets: Store[DisruptionBudget] = Store()
        self.stores: dict[type[Object], Store[Any]] = {
            Namespace: self.namespaces,
            Node: Store(),
            Queue: self.queues.objects,
            Gang: self.pod_groups,
            DisruptionBudget: self.budgets,
            storage.StorageClass: self.storage.classes,
            storage.CSIDriver: self.storage.drivers,
            storage.CSIStorageCapacity: self.storage.capacities,
            storage.CSINode: self.storage.limits,
            storage.VolumeAttachment: self.storage.attachments,
            storage.PV: self.storage.volumes,
            storage.PVC: self.storage.claims,
            ReservationSet: self.reservations.sets,
            Reservation: self.reservations.observed,
            Pod: self.pods,
        }
        self.holds: dict[str, Hold] = {}
        self.preemptor_of: dict[str, str] = {}
        """For each victim whose deletion the API does not show yet, who it makes room for."""
        self.victims_of: MultiMap[str, str] = MultiMap()
        self.members: MultiMap[GangKey, str] = MultiMap()
        self.pod_groups_named: MultiMap[GangKey, str] = MultiMap()
        self.budgets_in: MultiMap[str, str] = MultiMap()
        self.deadlines: Deadlines[str] = Deadlines()
        self._queued: MultiMap[str, str] = MultiMap()
        self._excluded: set[str] = set()
        self.gone = Tombstones()

    # What the API shows

    def put(self, value: Object) -> None:
        """Observe an object. An event that is late or repeated changes nothing."""
        store = self.stores[type(value)]
        old = store.get_by_key(value.key)
        if value.uid in self.gone or (old and old.version > value.version):
            return
        if old and old.uid != value.uid:
            self.remove(type(old), old.uid)
            old = None
        store.put(value)
        self._observe(old, value)

    def remove(self, kind: type[Object], uid: str) -> None:
        self.gone.add(uid, self.now)
        if old := self.stores[kind].by_uid.get(uid):
            self.stores[kind].remove(old)
            self._observe(old, None)

    def advance(self, now: float) -> None:
        self.now = now
        for uid in self.deadlines.due(now):
            self._derive(uid)

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        return changes

    # What is in flight

    def set_hold(self, uid: str, hold: Hold | None) -> None:
        if hold:
            self.holds[uid] = hold
        else:
            self.holds.pop(uid, None)
        self._derive(uid)

    def set_state(self, uid: str, state: TaskStatus) -> None:
        """Move an assumed task along. Its charge stays as it is."""
        hold = self.holds[uid]
        check_transition(hold.status, state)
        self.holds[uid] = hold._replace(status=state)

    def set_eviction(self, victim: str, preemptor: str | None) -> None:
        if old := self.preemptor_of.pop(victim, None):
            self.victims_of.discard(old, victim)
        if preemptor:
            self.preemptor_of[victim] = preemptor
            self.victims_of.add(preemptor, victim)
        self._derive(victim)

    def assume_status(self, uid: str, status: ReservationStatus | None) -> None:
        if status:
            self.reservations.assumed[uid] = status
        else:
            self.reservations.assumed.pop(uid, None)
        self._reservation_changed(uid)

    def reset_in_flight(self) -> None:
        """Forget what was in flight, as a restart would, and have the cycle look at everything."""
        for uid in list(self.holds):
            self.set_hold(uid, None)
        for uid in list(self.preemptor_of):
            self.set_eviction(uid, None)
        for uid in list(self.reservations.assumed):
            self.assume_status(uid, None)
        reserving = [pod.uid for pod in self.pods if pod.terms or pod.placeholder_for]
        tasks = [pod.uid for pod in self.pods if not pod.node or pod.warning]
        self.changes = Changes(
            tasks=dict.fromkeys((*tasks, *self.reservations.effective)),
            events={"queues"},
            reservations=dict.fromkeys(
                (*self.reservations.effective, *self.reservations.sets.by_uid, *reserving)
            ),
            gangs=set(self.members.members),
        )

    @contextmanager
    def excluding(self, uids: Iterable[str]) -> Iterator[None]:
        """See the cluster as if these held nothing: nothing competes with its own hold."""
        lifted = [uid for uid in uids if uid in self.charges]
        self._excluded.update(lifted)
        try:
            self._derive_all(lifted)
            yield
        finally:
            self._excluded.difference_update(lifted)
            self._derive_all(lifted)

    # Questions

    def has_seen(self, kind: type[Object], uid: str, version: int) -> bool:
        known = self.stores[kind].by_uid.get(uid)
        return known.version >= version if known else uid in self.gone

    def task(self, uid: str) -> Pod | None:
        if pod := self.pods.by_uid.get(uid):
            return pod
        reservation = self.reservations.effective.get(uid)
        return reservation.template if reservation else None

    def is_responsible_for(self, scheduler: str) -> bool:
        """What names no scheduler is served by the primary instance."""
        return scheduler in self.settings.scheduler_names if scheduler else self.settings.primary

    def is_pending_for_us(self, pod: Pod) -> bool:
        return pod.pending and not pod.gated and self.is_responsible_for(pod.scheduler)

    def state(self, uid: str) -> TaskStatus:
        if hold := self.holds.get(uid):
            return hold.status
        pod = self.task(uid)
        if pod is None or not pod.node:
            return TaskStatus.PENDING
        return (
            TaskStatus.BOUND
            if pod.running and uid not in self.preemptor_of
            else TaskStatus.RELEASING
        )

    def group_of(self, pod: Pod) -> Gang | None:
        if pod.gang is None or not pod.gang.api_group or pod.template:
            return None
        return self.pod_groups.get_by_key((pod.gang.api_group, pod.namespace, pod.gang.name))

    def queue_of(self, pod: Pod) -> str:
        """The queue that it asks for, which may not exist or may not admit it."""
        group = self.group_of(pod)
        return pod.queue or (group and group.queue) or DEFAULT_QUEUE

    def all_holds(self) -> Iterator[tuple[HoldKind, Charge]]:
        for uid, hold in self.holds.items():
            yield HoldKind.PIPELINED if hold.pipelined else HoldKind.ASSUMED, self.charges[uid]
        for uid in self.reservations.effective:
            if uid in self.charges and uid not in self.holds:
                yield HoldKind.RESERVATION, self.charges[uid]
        for uid in self.reservations.terms:
            if uid in self.pods.by_uid and self.nodes.live(self.charges[uid].node):
                yield HoldKind.OPERATING_POD, self.charges[uid]

    # Derivation

    def _observe(self, old: Object | None, new: Object | None) -> None:
        value = new or old
        if old and new is None and isinstance(old, CustomObject | Pod):
            self.changes.gone.add(old.uid)
        match value:
            case Pod():
                assert isinstance(old, Pod | None)
                self._pod_changed(old, self.pods.by_uid.get(value.uid), value)
            case Reservation():
                self._reservation_changed(value.uid)
            case ReservationSet():
                self.changes.reservations[value.uid] = None
                if old != new:
                    self.changes.events.add(("gang", ("", value.name)))
            case Gang():
                key = value.namespace, value.name
                self.pod_groups_named.apply(key, value.uid, 1 if new else -1)
                self.changes.gangs.add(key)
                if old != new:
                    self.changes.events.update((("gang", key), ("group", key)))
                    self._derive_all(self.members[key])
            case Queue():
                self._queue_changed(old != new)
            case _ if old == new:
                pass
            case Node():
                if self.nodes.set_node(value.name, value if new else None):
                    self.storage.node_changed(value.name)
                    self.changes.nodes.add(value.name)
            case Namespace():
                self.pod_counts.forget_namespaces()
                self.changes.events.add("namespaces")
            case DisruptionBudget():
                self.budgets_in.apply(value.namespace, value.uid, 1 if new else -1)
                self.changes.events.add("budgets")
            case _:
                for each, sign in ((old, -1), (new, 1)):
                    if each:
                        self.changes.events.update(self.storage.index(each, sign))

    def _pod_changed(self, old: Pod | None, new: Pod | None, either: Pod) -> None:
        uid = either.uid
        if any(pod and (pod.terms or pod.placeholder_for) for pod in (old, new)):
            self.changes.reservations[uid] = None
            if either.placeholder_for:
                self.changes.reservations[either.placeholder_for] = None
        if old == new:
            return
        for pod, sign in ((old, -1), (new, 1)):
            if pod and pod.placeholder_for:
                self.reservations.placeholders.apply(pod.placeholder_for, uid, sign)
        running = new is not None and new.running
        self.reservations.set_terms(uid, new.terms if new and running else None)
        if not running and uid in self.preemptor_of:
            self.changes.events.add(("evicted", self.preemptor_of[uid]))
            self.victims_of.discard(self.preemptor_of.pop(uid), uid)
        hold = self.holds.get(uid)
        self._task_changed(uid, old, new)
        if new and hold and hold.source and new.node == hold.node and not new.placeholder_for:
            self._record_consumer(hold.source.uid, new)

    def _record_consumer(self, uid: str, pod: Pod) -> None:
        """Berth's own word that it charged the pod, whatever the pod's author had annotated."""
        reservation = self.reservations.effective.get(uid)
        if reservation and reservation.status.placed and reservation.status.node == pod.node:
            owners = tuple(sorted({*reservation.status.owners, pod.ref}, key=lambda ref: ref.uid))
            self.assume_status(uid, replace(reservation.status, owners=owners))

    def _reservation_changed(self, uid: str) -> None:
        old, new = self.reservations.refresh(uid)
        self.changes.reservations[uid] = None
        ours = new and self.is_responsible_for(new.template.scheduler)
        usable = new and ours and self.reservations.usable(new)
        self.reservations.set_terms(uid, new.terms if new and usable else None)
        for each in filter(None, (old, new)):
            if each.member_of:
                self.changes.reservations[each.member_of.uid] = None
            if each.status.placed and (node_info := self.nodes.by_name.get(each.status.node)):
                self._derive_all(node_info.charges)
        self._task_changed(uid, old.template if old else None, new.template if new else None)
        if old != new:
            self.changes.events.add(("reservation", uid))

    def _task_changed(self, uid: str, old: Pod | None, new: Pod | None) -> None:
        if not (new and self.is_pending_for_us(new)):
            self.holds.pop(uid, None)
        if old != new:
            self.changes.tasks[uid] = None
            for pod, sign in ((old, -1), (new, 1)):
                if pod and (key := pod.gang_key):
                    self.members.apply(key, uid, sign)
                    self.changes.gangs.add(key)
                if pod and (pod.queue or pod.gang):
                    self._queued.apply(pod.queue, uid, sign)
            if _gang_fields(old) != _gang_fields(new):
                keys = (pod.gang_key for pod in (old, new) if pod and pod.gang)
                self.changes.events.update(("gang", key) for key in keys)
        self._derive(uid)

    def _queue_changed(self, materially: bool) -> None:
        queues = self.queues

        def admission() -> object:
            return queues.ancestors, {
                name: each.namespaces for name, each in queues.by_name.items()
            }

        before = admission()
        queues.rebuild_tree()
        self.changes.events.add("queue objects")
        if materially:
            self.changes.events.add("queues")
        if admission() != before:
            self._derive_all(uid for group in self._queued.members.values() for uid in group)

    def _derive_all(self, uids: Iterable[str]) -> None:
        for uid in list(uids):
            self._derive(uid)

    def _derive(self, uid: str) -> None:
        pod = self.task(uid)
        if (pod and pod.gang) or uid in self.gangs.state_by_uid:
            hold, waits = self.holds.get(uid), pod is not None and self.is_pending_for_us(pod)
            self.gangs.replace_member(uid, pod, hold, evicted=uid in self.preemptor_of, waits=waits)
        entry = None if pod is None or uid in self._excluded else self._entry(pod)
        bound = pod and pod.node and not (pod.finished or pod.template)
        self.deadlines.set(uid, charges.changes_at(pod, self.now) if pod and bound else NEVER)
        for reservation in self.replace_entry(uid, entry):
            self._derive(reservation)

    def _entry(self, pod: Pod) -> Charge | PendingRequest | None:
        if pod.finished:
            return None
        queue = self.queue_of(pod)
        admitted = self.queues.admits(queue, pod.namespace)
        if not admitted:
            queue = DEFAULT_QUEUE
        if hold := self.holds.get(pod.uid):
            source = self.reservations.effective.get(hold.source.uid) if hold.source else None
            there = source and source.status.phase is Phase.AVAILABLE
            inside = source if source and there and source.status.node == hold.node else None
            return charges.of_hold(pod, hold, queue, inside)
        if not pod.node:
            asks = (
                admitted
                and self.is_pending_for_us(pod)
                and not (pod.problem or pod.placeholder_for)
            )
            return PendingRequest(queue, pod.requests) if asks else None
        if pod.template:
            reservation = self.reservations.effective[pod.uid]
            consumers = (self.charges[uid] for uid in self.reservations.consumers[pod.uid])
            # Another scheduler's Reservation has its room whatever Berth makes of it.
            void = pod.problem and self.is_responsible_for(pod.scheduler)
            return None if void else charges.of_reservation(reservation, queue, consumers)
        return charges.of_bound(
            pod,
            queue,
            self.reservations.consumed_by(pod),
            ours=self.is_responsible_for(pod.scheduler),
            evicted=pod.uid in self.preemptor_of,
            now=self.now,
        )


def _gang_fields(pod: Pod | None) -> object:
    """All that a pod's fellow gang members depend on."""
    return pod and (pod.gang, pod.pending, pod.running, pod.gated, pod.problem)
