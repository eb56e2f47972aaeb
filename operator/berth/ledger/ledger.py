"""The ledger: a function of the observed objects and of the few holds in flight.

Whatever changes, the entry of each task that it may concern is derived afresh, in `_derive`.
No handler adds to or subtracts from a total, so none can forget to.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from berth.ledger import charges
from berth.ledger.aggregates import Ask, Books
from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.holds import Hold, HoldKind, State, check_transition
from berth.model import storage
from berth.model.gangs import Gang
from berth.model.objects import CustomObject, DisruptionBudget, Namespace, Node, Object
from berth.model.pods import DEFAULT_QUEUE, GangKey, Pod
from berth.model.queues import Queue
from berth.model.reservations import Phase, Reservation, ReservationSet, ReservationStatus
from berth.model.settings import Settings
from berth.model.times import NEVER
from berth.util.containers import Alarms, Groups
from berth.util.store import Store, Tombstones


class Ledger(Books):
    def __init__(self, settings: Settings, now: float = 0.0) -> None:
        super().__init__()
        self.settings = settings
        self.now = now
        self.pods: Store[Pod] = Store()
        self.groups: Store[Gang] = Store()
        self.budgets: Store[DisruptionBudget] = Store()
        self.stores: dict[type[Object], Store[Any]] = {
            Namespace: self.namespaces,
            Node: Store(),
            Queue: self.accounts.objects,
            Gang: self.groups,
            DisruptionBudget: self.budgets,
            storage.StorageClass: self.storage.classes,
            storage.Driver: self.storage.drivers,
            storage.Capacity: self.storage.capacities,
            storage.AttachLimits: self.storage.limits,
            storage.Attachment: self.storage.attachments,
            storage.Volume: self.storage.volumes,
            storage.Claim: self.storage.claims,
            ReservationSet: self.reserved.sets,
            Reservation: self.reserved.observed,
            Pod: self.pods,
        }
        self.holds: dict[str, Hold] = {}
        self.evictions: dict[str, str] = {}
        """For each victim whose deletion the API does not show yet, who it makes room for."""
        self.victims: Groups[str, str] = Groups()
        self.members: Groups[GangKey, str] = Groups()
        self.groups_named: Groups[GangKey, str] = Groups()
        self.budgets_in: Groups[str, str] = Groups()
        self.alarms: Alarms[str] = Alarms()
        self._queued: Groups[str, str] = Groups()
        self._lifted: set[str] = set()
        self.gone = Tombstones()

    # What the API shows

    def put(self, value: Object) -> None:
        """Observe an object. An event that is late or repeated changes nothing."""
        store = self.stores[type(value)]
        old = store.named(value.key)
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
        for uid in self.alarms.due(now):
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

    def set_state(self, uid: str, state: State) -> None:
        """Move an assumed task along. Its charge stays as it is."""
        hold = self.holds[uid]
        check_transition(hold.state, state)
        self.holds[uid] = hold._replace(state=state)

    def set_eviction(self, victim: str, beneficiary: str | None) -> None:
        if old := self.evictions.pop(victim, None):
            self.victims.discard(old, victim)
        if beneficiary:
            self.evictions[victim] = beneficiary
            self.victims.add(beneficiary, victim)
        self._derive(victim)

    def assume_status(self, uid: str, status: ReservationStatus | None) -> None:
        if status:
            self.reserved.assumed[uid] = status
        else:
            self.reserved.assumed.pop(uid, None)
        self._reservation_changed(uid)

    def start_afresh(self) -> None:
        """Forget what was in flight, as a restart would, and have the cycle look at everything."""
        for uid in list(self.holds):
            self.set_hold(uid, None)
        for uid in list(self.evictions):
            self.set_eviction(uid, None)
        for uid in list(self.reserved.assumed):
            self.assume_status(uid, None)
        reserving = [pod.uid for pod in self.pods if pod.offer or pod.backs]
        tasks = [pod.uid for pod in self.pods if not pod.node or pod.warning]
        self.changes = Changes(
            tasks=dict.fromkeys((*tasks, *self.reserved.current)),
            topics={"queues"},
            reserving=dict.fromkeys(
                (*self.reserved.current, *self.reserved.sets.by_uid, *reserving)
            ),
            gangs=set(self.members.members),
        )

    @contextmanager
    def without(self, uids: Iterable[str]) -> Iterator[None]:
        """See the cluster as if these held nothing: nothing competes with its own hold."""
        lifted = [uid for uid in uids if uid in self.charges]
        self._lifted.update(lifted)
        try:
            self._derive_all(lifted)
            yield
        finally:
            self._lifted.difference_update(lifted)
            self._derive_all(lifted)

    # Questions

    def has_seen(self, kind: type[Object], uid: str, version: int) -> bool:
        known = self.stores[kind].by_uid.get(uid)
        return known.version >= version if known else uid in self.gone

    def task(self, uid: str) -> Pod | None:
        if pod := self.pods.by_uid.get(uid):
            return pod
        reservation = self.reserved.current.get(uid)
        return reservation.template if reservation else None

    def serves(self, scheduler: str) -> bool:
        """What names no scheduler is served by the primary instance."""
        return scheduler in self.settings.scheduler_names if scheduler else self.settings.primary

    def waits(self, pod: Pod) -> bool:
        return pod.pending and not pod.gated and self.serves(pod.scheduler)

    def state(self, uid: str) -> State:
        if hold := self.holds.get(uid):
            return hold.state
        pod = self.task(uid)
        if pod is None or not pod.node:
            return State.PENDING
        return State.BOUND if pod.running and uid not in self.evictions else State.RELEASING

    def group_of(self, pod: Pod) -> Gang | None:
        if pod.gang is None or not pod.gang.group or pod.template:
            return None
        return self.groups.named((pod.gang.group, pod.namespace, pod.gang.name))

    def queue_of(self, pod: Pod) -> str:
        """The queue that it asks for, which may not exist or may not admit it."""
        group = self.group_of(pod)
        return pod.queue or (group and group.queue) or DEFAULT_QUEUE

    def all_holds(self) -> Iterator[tuple[HoldKind, Charge]]:
        for uid, hold in self.holds.items():
            yield HoldKind.PIPELINED if hold.pipelined else HoldKind.ASSUMED, self.charges[uid]
        for uid in self.reserved.current:
            if uid in self.charges and uid not in self.holds:
                yield HoldKind.RESERVATION, self.charges[uid]
        for uid in self.reserved.offers:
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
                self.changes.reserving[value.uid] = None
                if old != new:
                    self.changes.topics.add(("gang", ("", value.name)))
            case Gang():
                key = value.namespace, value.name
                self.groups_named.apply(key, value.uid, 1 if new else -1)
                self.changes.gangs.add(key)
                if old != new:
                    self.changes.topics.update((("gang", key), ("group", key)))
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
                self.tallies.forget_namespaces()
                self.changes.topics.add("namespaces")
            case DisruptionBudget():
                self.budgets_in.apply(value.namespace, value.uid, 1 if new else -1)
                self.changes.topics.add("budgets")
            case _:
                for each, sign in ((old, -1), (new, 1)):
                    if each:
                        self.changes.topics.update(self.storage.index(each, sign))

    def _pod_changed(self, old: Pod | None, new: Pod | None, either: Pod) -> None:
        uid = either.uid
        if any(pod and (pod.offer or pod.backs) for pod in (old, new)):
            self.changes.reserving[uid] = None
            if either.backs:
                self.changes.reserving[either.backs] = None
        if old == new:
            return
        for pod, sign in ((old, -1), (new, 1)):
            if pod and pod.backs:
                self.reserved.placeholders.apply(pod.backs, uid, sign)
        running = new is not None and new.running
        self.reserved.set_offer(uid, new.offer if new and running else None)
        if not running and uid in self.evictions:
            self.changes.topics.add(("evicted", self.evictions[uid]))
            self.victims.discard(self.evictions.pop(uid), uid)
        hold = self.holds.get(uid)
        self._task_changed(uid, old, new)
        if new and hold and hold.source and new.node == hold.node and not new.backs:
            self._record_consumer(hold.source.uid, new)

    def _record_consumer(self, uid: str, pod: Pod) -> None:
        """Berth's own word that it charged the pod, whatever the pod's author had annotated."""
        reservation = self.reserved.current.get(uid)
        if reservation and reservation.status.placed and reservation.status.node == pod.node:
            owners = tuple(sorted({*reservation.status.owners, pod.ref}, key=lambda ref: ref.uid))
            self.assume_status(uid, replace(reservation.status, owners=owners))

    def _reservation_changed(self, uid: str) -> None:
        old, new = self.reserved.refresh(uid)
        self.changes.reserving[uid] = None
        ours = new and self.serves(new.template.scheduler)
        usable = new and ours and self.reserved.usable(new)
        self.reserved.set_offer(uid, new.offer if new and usable else None)
        for each in filter(None, (old, new)):
            if each.member_of:
                self.changes.reserving[each.member_of.uid] = None
            if each.status.placed and (room := self.nodes.rooms.get(each.status.node)):
                self._derive_all(room.charges)
        self._task_changed(uid, old.template if old else None, new.template if new else None)
        if old != new:
            self.changes.topics.add(("reservation", uid))

    def _task_changed(self, uid: str, old: Pod | None, new: Pod | None) -> None:
        if not (new and self.waits(new)):
            self.holds.pop(uid, None)
        if old != new:
            self.changes.tasks[uid] = None
            for pod, sign in ((old, -1), (new, 1)):
                if pod and (key := pod.gang_key):
                    self.members.apply(key, uid, sign)
                    self.changes.gangs.add(key)
                if pod and (pod.queue or pod.gang):
                    self._queued.apply(pod.queue, uid, sign)
            if _standing(old) != _standing(new):
                keys = (pod.gang_key for pod in (old, new) if pod and pod.gang)
                self.changes.topics.update(("gang", key) for key in keys)
        self._derive(uid)

    def _queue_changed(self, materially: bool) -> None:
        accounts = self.accounts

        def admission() -> object:
            return accounts.paths, {name: each.namespaces for name, each in accounts.queues.items()}

        before = admission()
        accounts.rebuild_tree()
        self.changes.topics.add("queue objects")
        if materially:
            self.changes.topics.add("queues")
        if admission() != before:
            self._derive_all(uid for group in self._queued.members.values() for uid in group)

    def _derive_all(self, uids: Iterable[str]) -> None:
        for uid in list(uids):
            self._derive(uid)

    def _derive(self, uid: str) -> None:
        pod = self.task(uid)
        if (pod and pod.gang) or uid in self.rolls.places:
            hold, waits = self.holds.get(uid), pod is not None and self.waits(pod)
            self.rolls.post(uid, pod, hold, evicted=uid in self.evictions, waits=waits)
        entry = None if pod is None or uid in self._lifted else self._entry(pod)
        bound = pod and pod.node and not (pod.finished or pod.template)
        self.alarms.set(uid, charges.changes_at(pod, self.now) if pod and bound else NEVER)
        for reservation in self.post(uid, entry):
            self._derive(reservation)

    def _entry(self, pod: Pod) -> Charge | Ask | None:
        if pod.finished:
            return None
        queue = self.queue_of(pod)
        admitted = self.accounts.admits(queue, pod.namespace)
        if not admitted:
            queue = DEFAULT_QUEUE
        if hold := self.holds.get(pod.uid):
            source = self.reserved.current.get(hold.source.uid) if hold.source else None
            there = source and source.status.phase is Phase.AVAILABLE
            inside = source if source and there and source.status.node == hold.node else None
            return charges.of_hold(pod, hold, queue, inside)
        if not pod.node:
            asks = admitted and self.waits(pod) and not (pod.problem or pod.backs)
            return Ask(queue, pod.requests) if asks else None
        if pod.template:
            reservation = self.reserved.current[pod.uid]
            consumers = (self.charges[uid] for uid in self.reserved.inside[pod.uid])
            # Another scheduler's Reservation has its room whatever Berth makes of it.
            void = pod.problem and self.serves(pod.scheduler)
            return None if void else charges.of_reservation(reservation, queue, consumers)
        return charges.of_bound(
            pod,
            queue,
            self.reserved.consumed_by(pod),
            ours=self.serves(pod.scheduler),
            evicted=pod.uid in self.evictions,
            now=self.now,
        )


def _standing(pod: Pod | None) -> object:
    """All that a pod's fellow gang members depend on."""
    return pod and (pod.gang, pod.pending, pod.running, pod.gated, pod.problem)
