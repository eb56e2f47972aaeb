"""Keeping what Berth has written on running pods true: records, victims' marks and claims.

Nothing here is undone by the step that failed. What a pod should show is derived from the ledger,
so a mark that is left by a refusal, a crash or another release goes in the same way.
"""

from collections.abc import Callable, Iterable
from functools import cache

from berth.model.gangs import GangKey
from berth.model.holds import Allocation, Hold, TaskStatus
from berth.model.pods import Pod
from berth.model.record import Record
from berth.model.times import NEVER
from berth.scheduler.decisions import CancelHandOver, UpdateRecord
from berth.scheduler.preemption import evictions
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info


class RunningPodController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.pending: set[str] = set()
        """The running pods whose status or annotations may be out of date."""

    def observe(self, uids: Iterable[str]) -> None:
        """Note the pods that changed, and finish evicting any gang that was partly deleted."""
        ledger, marked = self._context.ledger, set()
        for pod in filter(None, map(ledger.pods.by_uid.get, uids)):
            if not pod.node:
                continue
            claimed = pod.terms and pod.terms.claimant
            if (
                pod.gang
                or pod.record.eviction
                or pod.record.expected
                or pod.record.moves
                or pod.uid in self._context.moves.by_job
                or claimed
                or pod.timing.borrowed_until != NEVER
            ):
                self.pending.add(pod.uid)
                if pod.record.eviction and pod.gang_key and self._is_ours(pod, pod.evicted_for):
                    marked.add(pod.gang_key)
        for gang_info in (get_gang_info(ledger, key) for key in marked):
            if evictions.is_cut_short(gang_info):
                left = gang_info.running
                if not any(pod.uid in ledger.eviction_backoff for pod in left):
                    evictions.evict_rest_of_gang(self._context, left)

    def reconcile(self) -> None:
        """Run after the attempts, which may choose a marked or claimed pod again."""
        context, ledger = self._context, self._context.ledger
        cut_short = cache(self._is_cut_short)
        uids, self.pending = self.pending, set()
        for pod in filter(None, map(ledger.pods.by_uid.get, uids)):
            if not pod.running or pod.uid in ledger.preemptor_of:
                continue
            claimant = pod.terms.claimant.uid if pod.terms and pod.terms.claimant else None
            if (claimant or "") in context.queue.active or pod.evicted_for in context.queue.active:
                self.pending.add(pod.uid)
                continue
            if claimant is not None and self._is_ours(pod, claimant):
                context.sink.emit_once(pod, CancelHandOver, CancelHandOver(pod))
            if self.record_of(pod, cut_short) is not None:
                context.sink.emit(UpdateRecord(pod))

    def record_of(
        self, pod: Pod, cut_short: Callable[[GangKey], bool] | None = None
    ) -> Record | None:
        """The record that a pod should have, with no `DisruptionTarget`; None if all is right."""
        ledger, record, marked = self._context.ledger, pod.record, pod.disruption_target
        if not pod.running or pod.uid in ledger.preemptor_of:
            return None
        if record.eviction and not self._is_ours(pod, pod.evicted_for):
            return None
        # The rest of a gang is tried again, so its record stays.
        if record.eviction and not (
            pod.gang_key and (cut_short or self._is_cut_short)(pod.gang_key)
        ):
            record = record._replace(eviction=None)
        if ledger.is_responsible_for(pod.scheduler):
            if self._context.gangs.has_started(pod):
                record = record._replace(gang_started=True)
            moves = self._context.moves.recorded(ledger, pod)
            record = record._replace(expected=self._context.expected_room(pod), moves=moves)
            if record.hold is None and pod.borrowed_until != NEVER:  # Release 0.1.0 bound it.
                loan = Allocation(pod.node, borrowed_until=pod.borrowed_until)
                hold = Hold(loan, TaskStatus.BINDING, 0).recorded(TaskStatus.BINDING)
                record = record._replace(hold=hold)
        return record if marked or record != pod.record else None

    def _is_cut_short(self, key: GangKey) -> bool:
        return evictions.is_cut_short(get_gang_info(self._context.ledger, key))

    def _is_ours(self, pod: Pod, preemptor: str) -> bool:
        """Whether a mark or claim for this task is this instance's to look after."""
        ledger = self._context.ledger
        if task := ledger.task(preemptor):
            return ledger.is_responsible_for(task.scheduler)
        return ledger.settings.primary or ledger.is_responsible_for(pod.scheduler)
