"""The ledger: a function of the observed objects and of what is in flight.

Whatever changes, the entry of each task that it may concern is derived afresh, in `_derive`.
No handler adds to or subtracts from a total, so none can forget to. Holds and evictions are made
and undone only through a `Transaction`.
"""

from collections.abc import Mapping
from itertools import chain

from berth.ledger.changes import Changes
from berth.ledger.charges import with_status
from berth.ledger.devices import needs
from berth.ledger.events import (
    ClusterEvent,
    GangChanged,
)
from berth.ledger.index.volumes import DETACH_TIMEOUT
from berth.ledger.observation import Observation
from berth.model.holds import Hold, TaskStatus, check_transition
from berth.model.objects import (
    KindKey,
    Unavailable,
)
from berth.model.pods import ExpectedMember, Pod
from berth.model.record import NO_RECORD
from berth.model.reservations import ReservationStatus
from berth.model.settings import Settings
from berth.model.times import NEVER
from berth.util.store import Tombstones


class Ledger(Observation):
    def __init__(self, settings: Settings, now: float = 0.0) -> None:
        self.settings = settings
        self.now = now
        self.changes = Changes()
        self.outside_changes = 0
        """Counts what others did that could break a hard rule for a pod that has been placed."""
        self._gone = Tombstones()
        self._reset()

    def set_unavailable(self, kinds: Mapping[KindKey, Unavailable]) -> None:
        if kinds != self.unavailable:
            self.unavailable = kinds
            self._derive_all(chain.from_iterable(self._by_queue_label.members.values()))
            if self.settings.gangs.infer:
                self._derive_all(chain.from_iterable(self.pods_of.members.values()))
            self._announce_all()

    def take_changes(self) -> Changes:
        self.catch_up_devices()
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
            self._orphans.next,
            self._window_deadlines.next,
            self.devices.inventory._reviews.next,
        )

    def advance(self, now: float) -> None:
        self.now = now
        self.catch_up_devices()
        if self.next_deadline > now:
            return
        for uid in self._deadlines.due(now):
            self._derive(uid)
        for uid in self._eviction_backoff.due(now):
            self._derive(uid)
            self._announce_pod(self.pods.by_uid[uid])
        for key in self._orphans.due(now):
            self._follow_consumers(key)
        windows = self.maintenance_windows.by_uid
        self._announce_windows([windows[uid] for uid in self._window_deadlines.due(now)])
        if self.budgets._expire(now):
            self.changes.events.add(ClusterEvent.BUDGETS)
        if self.storage._expire(now):
            self.changes.events.add(ClusterEvent.ATTACHMENTS)

    # What is in flight

    def set_status(self, uid: str, status: TaskStatus) -> None:
        """Move a task along that keeps its allocation."""
        old = self._holds[uid]
        check_transition(old.status, status)
        self._holds[uid] = new = old._replace(status=status)
        if {old.status, status} <= _SAME_CHARGE:
            return
        charge = self._charges.get(uid)
        if charge and not (old.pipelined or new.pipelined or charge.task.gang):
            self._set_preemptibility(charge, with_status(charge, new))
        else:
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

    def set_blocked(self, uid: str, blocked: bool) -> None:
        """Say whether a waiting task could not start however much room were free."""
        if blocked != (uid in self._blocked):
            if not blocked:
                del self._blocked[uid]
            elif (task := self.task(uid)) and self.is_pending_for_us(task):
                self._blocked[uid] = None
            self._derive(uid)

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
        for uid in list(self._blocked):
            self.set_blocked(uid, False)
        for key, pods in list(self.devices.usage.writes.items()):
            for pod in list(pods):
                self.set_claim_write(key, pod, None)
        self.catch_up_devices()
        self.changes = Changes()
        self._announce_all()

    def _announce_all(self) -> None:
        self.changes.events.update((ClusterEvent.QUEUES, ClusterEvent.TOPOLOGY))
        self.changes.queues.update(self.queues.by_name)
        self.changes.flavors = True
        self.changes.windows.update(self.maintenance_windows.by_uid)
        self.changes.claims.update(self.devices.usage.with_key.members)
        self.changes.gangs.update(self.gangs, self.pod_groups_named.members)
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
            self._expected[uid] = (
                needs.resolve(self, task) if self._may_have_devices(task) else task
            )
            self._by_queue_label.add(task.queue, uid)
        else:
            self._expected.pop(uid, None)
            self._blocked.pop(uid, None)
            self._holds.pop(uid, None)
        self._derive(uid)
        if uid in self._depends_on or (task and self._may_have_devices(task)):
            self._follow_claims(uid)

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

    def _set_excluded(self, uids: list[str], excluded: bool) -> None:
        (self._excluded.update if excluded else self._excluded.difference_update)(uids)
        self._derive_all(uids)


_SAME_CHARGE = {TaskStatus.ALLOCATED, TaskStatus.BINDING}


def _concerns_the_cycle(pod: Pod) -> bool:
    """Whether a new leader has anything to do for this bound pod."""
    reserving = pod.terms or pod.placeholder_for or pod.reservation_uid
    recorded = pod.gang or pod.record != NO_RECORD or pod.timing.borrowed_until != NEVER
    return bool(pod.warning or reserving or recorded)
