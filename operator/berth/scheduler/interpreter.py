"""Carrying decisions out on model values, with no API server: for `explain`, `replay` and tests.

It plays the writers, the API server and the kubelet's part in a bind. Each write shows in the
ledger at once, unless a subclass keeps the objects apart and passes them on later.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar, assert_never

from berth.ledger.ledger import Ledger
from berth.model.claims import (
    ClaimAllocation,
    ClaimSpec,
    ResourceClaim,
    Results,
    own_key,
    same_devices,
)
from berth.model.holds import Hold
from berth.model.objects import Object, ObjectRef
from berth.model.pods import Pod
from berth.model.record import Eviction
from berth.model.reservations import ReservationStatus
from berth.model.selectors import NAME, Terms, equals
from berth.model.storage import PV, PVC
from berth.model.usage import Usage
from berth.model.workloads import Workload
from berth.scheduler.decisions import (
    AllocateDevices,
    ApplySetMember,
    Bind,
    BindVolumes,
    CancelHandOver,
    CreateGangPlaceholders,
    CreatePlaceholder,
    DeallocateDevices,
    Decision,
    Delete,
    DryRunBindings,
    Event,
    Evict,
    InternalError,
    ReadOwner,
    ReadWorkload,
    Status,
    StoreUsage,
    UpdatePodCondition,
    UpdateRecord,
    Victim,
    WriteStatus,
)
from berth.scheduler.scheduler import Scheduler

T = TypeVar("T", bound=Object)

_serial = count()


class Interpreter:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler

    @property
    def ledger(self) -> Ledger:
        return self.scheduler.ledger

    # The API server

    def clock(self) -> float:
        return self.ledger.now

    def read(self, kind: type[T], uid: str) -> T | None:
        value: T | None = self.ledger.stores[kind].by_uid.get(uid)
        return value

    def store(self, value: T) -> T:
        value = replace(value, version=value.version + 1)
        self.ledger.put(value)
        return value

    def drop(self, value: Object) -> None:
        self.ledger.remove(type(value), value.uid)

    def create(self, decision: CreatePlaceholder | CreateGangPlaceholders | ApplySetMember) -> None:
        """Only a subclass can: the core does not read manifests."""
        raise NotImplementedError

    def read_owner(self, ref: ObjectRef) -> Workload | None:
        return None

    def refuses_bind(self, pod: Pod) -> bool:
        return False

    def refuses_deletion(self, pod: Pod) -> bool:
        return False

    def refuses_allocation(self, claim: ResourceClaim) -> bool:
        return False

    def binding_conditions(self, results: Results) -> tuple[str, ...]:
        """Those that the devices wait for once they are allocated. No driver is played here."""
        return ()

    def on_evicted(self, victim: Victim) -> None:
        """The victim's deletion has been accepted."""

    # The writers

    def carry_out(self, decision: Decision) -> None:
        match decision:
            case InternalError(_, error):
                raise error
            case Bind(pod, hold):
                self._bind(pod.uid, hold)
            case BindVolumes(pod, hold):
                self._bind_volumes(pod.uid, hold)
            case AllocateDevices():
                deque(self.allocation_steps(decision), maxlen=0)
            case DeallocateDevices():
                self._deallocate(decision)
            case DryRunBindings(placements):
                refused = {pod.uid: "refused" for pod, _ in placements if self.refuses_bind(pod)}
                self.scheduler.dry_run_finished(decision, refused)
            case UpdatePodCondition(pod):
                self._sync_condition(pod.uid)
            case UpdateRecord(pod):
                self._sync_record(pod.uid)
            case Evict():
                deque(self.eviction_steps(decision), maxlen=0)
            case CancelHandOver(pod):
                if pod.terms and self._is_unchanged(pod):
                    self.store(replace(pod, terms=replace(pod.terms, claimant=None)))
            case WriteStatus(target, status):
                self._write_status(target, status)
            case StoreUsage(spec):
                old = self.read(Usage, uid := f"usage {spec.name}")
                self.store(
                    Usage(uid=uid, name=spec.name, version=old.version if old else 0, spec=spec)
                )
            case CreatePlaceholder() | CreateGangPlaceholders() | ApplySetMember():
                self.create(decision)
            case Delete(target):
                if value := self.read(type(target), target.uid):
                    self.drop(value)
            case ReadOwner(_, owner):
                self.scheduler.owner_read(decision, self.read_owner(owner))
            case ReadWorkload(_, key):
                self.scheduler.workload_read(decision, self.read_owner(key))
            case Event():
                pass
            case _:
                assert_never(decision)

    def eviction_steps(self, decision: Evict) -> Iterator[None]:
        """Yields between writes, where a crash may come."""
        for uid in (*decision.promised, *filter(None, [decision.recorded_on])):
            self._sync_condition(uid)
            yield
        refused: list[Victim] = []
        if promised := all(uid in self.ledger.holds for uid in decision.promised):
            for victim in decision.victims:
                self._mark(victim)
                yield
            refused = [each for each in decision.victims if self.refuses_deletion(each.pod)]
        for victim in decision.victims:
            if refused or not promised:
                cause = "refused" if victim in refused else None
                self.scheduler.eviction_failed(victim.pod.uid, cause)
                continue
            if (pod := self.read(Pod, victim.pod.uid)) and pod.running:
                self.store(replace(pod, deleted=self.clock() + pod.timing.grace))
                self.on_evicted(victim)
            yield

    def allocation_steps(self, decision: AllocateDevices) -> Iterator[None]:
        """Yields between writes, where a crash may come."""
        (pod, hold), error = (decision.pod, decision.hold), ""
        for held in hold.allocation.devices:
            if not self.scheduler.is_current_hold(pod.uid, hold):
                break
            known = self.ledger.devices.usage.claim(held.key)
            claim = known and self.read(ResourceClaim, known.uid)
            if held.key == own_key(pod.uid) and not known:
                claim = self._write(_extended_claim(pod))
                yield
            if claim is None or claim.terminating or self.refuses_allocation(claim):
                error = "its claim cannot be written"
                break
            if claim.results is None:
                results, nodes = held.results, self._nodes_of(held)
                claim = replace(claim, protected=True, results=results, nodes=nodes)
                if awaited := self.binding_conditions(results):
                    claim = replace(claim, awaited=awaited, allocated_at=self.clock())
            elif not same_devices(claim.results, held.results):
                self.ledger.put(claim)
                error = "its claim has been given other devices"
                break
            consumers = tuple(dict.fromkeys((*claim.reserved_for, pod.uid)))
            self._write(replace(claim, reserved_for=consumers))
            yield
        self.scheduler.devices_written(pod.uid, hold, error)

    def _nodes_of(self, held: ClaimAllocation) -> Terms | None:
        if held.node:
            return (equals({NAME: held.node}),)
        found = (self.ledger.devices.inventory.by_id.get(each.device) for each in held.results)
        terms = [each.device.reach.terms for each in found if each]
        joined = tuple(requirement for each in terms if each for requirement in each[0])
        return (joined,) if joined else None

    def _deallocate(self, decision: DeallocateDevices) -> None:
        pod, claim = self.read(Pod, decision.pod.uid), self.read(ResourceClaim, decision.claim.uid)
        if pod and pod.node:
            self.ledger.put(pod)
        elif claim is None or claim.for_extended:
            if claim:
                self.drop(claim)
            self.ledger.remove(ResourceClaim, decision.claim.uid)
        else:
            self._write(claim.without([decision.pod.uid]))
        self.scheduler.devices_undone(decision)

    def _bind(self, uid: str, hold: Hold) -> None:
        scheduler, pod = self.scheduler, self.read(Pod, uid)
        if not (pod and pod.pending and scheduler.is_current_hold(uid, hold)):
            return
        if (terms := pod.record_for_binding(hold, scheduler.expected_room(pod))) is not None:
            pod = self._write(replace(pod, record=terms))
        refusal = "refused" if self.refuses_bind(pod) else ""
        if obstacle := scheduler.bind_obstacle(uid) or refusal:
            scheduler.bind_failed(uid, hold, obstacle)
            return
        bound = replace(
            pod,
            node=hold.node,
            phase="Running",
            ready=True,
            started=self.clock(),
            condition=None,
            record=pod.record.once_bound(hold.node),
            reservation_uid=hold.source.uid if hold.source and not pod.placeholder_for else "",
            timing=pod.timing._replace(borrowed_until=hold.allocation.borrowed_until),
        )
        self.store(bound)

    def _bind_volumes(self, uid: str, hold: Hold) -> None:
        """Only the scheduler's half. No controller binds the claims, and nothing provisions."""
        self._sync_condition(uid)
        if not self.scheduler.is_current_hold(uid, hold):
            return
        for ref, name, node in hold.allocation.volumes:
            claim, planned = self.read(PVC, ref.uid), self.ledger.storage.volumes.get_by_key(name)
            if claim is None or claim.volume:
                continue
            if planned and (volume := self.read(PV, planned.uid)):
                self._write(replace(volume, claim=ref))
            elif node and not claim.selected_node:
                self._write(replace(claim, selected_node=node))
        self.scheduler.volumes_written(uid, hold)

    def _sync_condition(self, uid: str) -> None:
        pod, status = self.read(Pod, uid), self.scheduler.status_of(uid)
        if pod and pod.pending and status and status != (pod.condition, pod.record):
            self._write(replace(pod, condition=status.condition, record=status.record))

    def _sync_record(self, uid: str) -> None:
        if pod := self.read(Pod, uid):
            self.ledger.put(pod)  # A writer with an old version would be refused, and read again.
            if (record := self.scheduler.record_of(uid)) is not None:
                self._write(replace(pod, record=record, disruption_target=False))

    def _mark(self, victim: Victim) -> None:
        pod = self.read(Pod, victim.pod.uid)
        if not (pod and pod.running):
            return
        if not victim.handed_over:
            # Without a record, the condition's sentence names only the preemptor.
            told = victim.eviction if victim.recorded else Eviction(victim.eviction.preemptor, None)
            record = pod.record._replace(eviction=told)
            marked = self.store(replace(pod, record=record, disruption_target=True))
            if pod.gang:
                self.ledger.put(marked)
        elif pod.terms and victim.preemptor:
            self._write(replace(pod, terms=replace(pod.terms, claimant=victim.preemptor.ref)))

    def _write_status(self, target: Any, status: Status) -> None:
        if not self._is_unchanged(target) or status == target.status:
            return
        if isinstance(status, ReservationStatus):
            condition = status.scheduled_condition()
            target = replace(target, template=replace(target.template, condition=condition))
        self._write(replace(target, status=status))

    def _write(self, value: T) -> T:
        """A write whose reply the writer takes in, without waiting for the watch."""
        self.ledger.put(stored := self.store(value))
        return stored

    def _is_unchanged(self, value: Object) -> bool:
        latest = self.read(type(value), value.uid)
        return latest is not None and latest.version == value.version


def _extended_claim(pod: Pod) -> ResourceClaim:
    """Each has a UID of its own, since the ledger remembers those that it has seen go."""
    return ResourceClaim(
        uid=f"extended-{next(_serial)}",
        name=f"{pod.name}-extended-resources",
        namespace=pod.namespace,
        spec=ClaimSpec(),
        owner_uid=pod.uid,
        for_extended=True,
        protected=True,
    )
