"""Waking the waiters whom a limit no longer stops, or who may now have somebody to evict.

Any change may shift every queue's share, so the queues are looked at in turn, at a bounded rate.
A small cluster is gone through at once. A queue that has lost room goes first.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import IntEnum, auto

from berth.ledger.transaction import Transaction
from berth.model.tasks import Task
from berth.placement.base import View
from berth.scheduler.preemption import policy
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.quota import limits
from berth.scheduler.requeue import places
from berth.scheduler.state.context import Context, Step
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.wait_condition import CapacityInterest
from berth.scheduler.state.waiters import WaiterClass
from berth.util.token_bucket import TokenBucket

# In tokens, about as they take time. An attempt that places its job costs nothing.
_LOOK, _COUNT, _FAILED_ATTEMPT = 1, 4, 16
_TOKENS_A_SECOND, _BURST = 32, 256

_MAY_EVICT = (CapacityInterest.EVICTABLE, CapacityInterest.RESERVED, CapacityInterest.QUEUE_LIMIT)


class _Verdict(IntEnum):
    NONE_OF_ITS_CLASS = auto()
    NOT_THIS_ONE = auto()
    TRY = auto()
    OUT_OF_DATE = auto()
    """It is tried for the sake of its message."""


class QueueReview:
    def __init__(self, context: Context) -> None:
        self._context, self._ledger, self._waiters = context, context.ledger, context.queue.waiters
        self._tokens = TokenBucket(_TOKENS_A_SECOND, _BURST)
        self._unlimited: dict[str, Iterator[str]] = {}
        """The queues under a limit that has more left now. They are not kept waiting."""
        self._round: OrderedDict[str, Iterator[str]] = OrderedDict()
        self._paused: dict[str, Iterator[str]] = {}
        """Those in which an attempt has failed. They go on in the next round."""
        self._seen: dict[str, int] = {}
        """For each queue, the count of changes when its last review began."""
        self._all_seen = -1
        self._trying = ""

    def on_quota_freed(self, queues: Iterable[str]) -> None:
        """These queues, or some below them, hold less than they did."""
        for name in queues:
            for queue, _ in self._waiters.by_limit[name]:
                self._unlimited[queue] = self._unlimited_in(queue)
            if name in self._waiters.by_queue:
                self._paused.pop(name, None)
                self._round[name] = self._review(name)
                self._round.move_to_end(name, last=False)

    def activate_next(self, keep_going: Callable[[], bool]) -> None:
        """Wake the next waiter, if the last has had its turn."""
        context, now = self._context, self._ledger.now
        if self._trying in context.queue.active:
            return
        while self._unlimited:
            queue = context.turns.first(self._unlimited)
            if self._wake(self._unlimited[queue]):
                return
            del self._unlimited[queue]
        while self._round or self._start_round():
            if not (self._tokens.allows(now) and keep_going()):
                due = now if self._tokens.allows(now) else self._tokens.next_batch_at
                context.steps.no_later(Step.QUEUE_REVIEW, due)
                return
            queue, candidates = next(iter(self._round.items()))
            if self._wake(candidates):
                return
            if self._round.get(queue) is candidates:
                del self._round[queue]

    def _wake(self, candidates: Iterator[str]) -> bool:
        self._trying = next(candidates, "")
        self._context.queue.activate(self._trying)
        return bool(self._trying)

    def _start_round(self) -> bool:
        changes = self._context.queue.changes
        if not self._paused and self._all_seen == changes:
            return False
        queues = self._waiters.by_queue.members
        self._seen = {name: self._seen.get(name, -1) for name in queues}
        stale = (name for name in queues if self._seen[name] != changes)
        self._round.update({name: self._review(name) for name in stale} | self._paused)
        self._all_seen, self._paused = -1 if self._paused else changes, {}
        return bool(self._round)

    def _review(self, queue: str) -> Iterator[str]:
        """Each is to have its attempt before the next is asked for. "" says that it has paused."""
        ledger, self._seen[queue] = self._ledger, self._context.queue.changes
        self._spend(_LOOK)
        for waiter_class, tasks in self._by_class(queue):
            for task in tasks:
                if (verdict := self._could_start(waiter_class, task)) is _Verdict.NONE_OF_ITS_CLASS:
                    break
                if verdict >= _Verdict.TRY:
                    yield task.uid
                    has_failed = self._has_failed(task, waiter_class)
                    if not has_failed and (verdict is _Verdict.TRY or task.uid in ledger.holds):
                        continue
                    self._spend(_FAILED_ATTEMPT)
                if queue in self._round:
                    self._paused[queue] = self._round.pop(queue)
                yield ""
                if waiter_class.wait.alike is not None and self._has_failed(task, waiter_class):
                    break

    def _unlimited_in(self, queue: str) -> Iterator[str]:
        for waiter_class, tasks in self._by_class(queue):
            for task in tasks:
                if not self._is_unlimited(waiter_class, queue):
                    break
                yield task.uid
                if waiter_class.wait.alike is not None and self._has_failed(task, waiter_class):
                    break

    def _by_class(self, queue: str) -> Iterator[tuple[WaiterClass, Iterator[Task]]]:
        waiters, gangs = self._waiters, set[Hashable]()

        def tasks(number: int, once_a_gang: bool) -> Iterator[Task]:
            key = None
            while key := waiters.after(number, queue, key):
                task = self._context.queue.unschedulable[key.uid].task
                if not (once_a_gang and task.gang and task.gang_key in gangs):
                    gangs.add(task.gang_key)
                    yield task

        firsts = ((waiters.after(each, queue, None), each) for each in waiters.by_queue[queue])
        for _, number in sorted((key, number) for key, number in firsts if key):
            if found := waiters.classes.get(number):
                yield found, tasks(number, found.wait.alike is None)

    def _has_failed(self, task: Task, waiter_class: WaiterClass) -> bool:
        parked = self._context.queue.unschedulable.get(task.uid)
        return parked is not None and parked.waiter_class == waiter_class

    def _is_unlimited(self, waiter_class: WaiterClass, queue: str) -> bool:
        """Whether a limit that had stopped the class leaves it room now."""
        ledger, (wait, shape, borrows) = self._ledger, waiter_class
        if not wait.limited_by or self._is_limited(waiter_class, queue):
            return False
        if wait.interest is CapacityInterest.QUEUE_LIMIT:
            return True
        within = limits.nodes_within(ledger, queue, dict(shape.requests), View.FUTURE)
        counts = places.count(ledger, shape, borrows=borrows)
        if not (counts if within is None else counts * within).any():
            return False
        if wait.places is None:
            return True
        counts = places.count(ledger, wait.places.shape, borrows=borrows)
        return bool(counts.sum() >= wait.places.members)

    def _is_limited(self, waiter_class: WaiterClass, queue: str) -> bool:
        ledger, job = self._ledger, waiter_class.wait.job
        if job is None or queue not in ledger.queues.limits:
            return False
        return bool(policy.passed_limit(ledger, queue, job))

    def _could_start(self, waiter_class: WaiterClass, task: Task) -> _Verdict:
        context, ledger, wait = self._context, self._ledger, waiter_class.wait
        if wait.interest not in _MAY_EVICT or wait.job is None:
            return _Verdict.NONE_OF_ITS_CLASS
        queue, is_limited = ledger.queue_of(task), wait.interest is CapacityInterest.QUEUE_LIMIT
        if task.uid in ledger.holds:
            members = get_gang_info(ledger, key).waiting if (key := task.gang_key) else [task]
            self._spend(_LOOK)
            with Transaction(ledger) as transaction:
                for each in members:
                    transaction.hold(each.uid, None)
                preemptible = policy.preemptible_by(context, queue, task.priority, wait.job)
                verdict = self._could_evict(waiter_class, task, preemptible)
            return max(verdict, _Verdict.NOT_THIS_ONE)  # Holders are of any queue.
        if is_limited != self._is_limited(waiter_class, queue):
            self._spend(_LOOK)
            return _Verdict.TRY
        preemptible = policy.preemptible_by(context, queue, task.priority, wait.job)
        reclaim = preemptible.reclaim or policy.reclaim_for(context, queue, wait.job)
        if not is_limited and wait.is_deserved != (reclaim is not None and reclaim.is_deserved):
            return _Verdict.OUT_OF_DATE
        return self._could_evict(waiter_class, task, preemptible)

    def _could_evict(
        self, waiter_class: WaiterClass, task: Task, preemptible: Preemptible
    ) -> _Verdict:
        context, ledger, (wait, shape, _) = self._context, self._ledger, waiter_class
        if not (preemptible and wait.job):
            return _Verdict.NONE_OF_ITS_CLASS
        self._spend(_COUNT)
        passed = policy.passed_limit(ledger, preemptible.queue, wait.job)
        if passed and not preemptible.under(passed.limit):
            return _Verdict.NONE_OF_ITS_CLASS
        shape, members = wait.places or (shape, 1)
        held = preemptible.tiers([name for name, _ in shape.requests], 1).held
        gain = (held[:-1] if ledger.budgets.strict else held).sum(axis=0)
        if places.count(ledger, shape, borrows=False, gain=gain).sum() < members:
            return _Verdict.NONE_OF_ITS_CLASS
        could_fit = places.gang_count(context, task)
        fits = could_fit is None or could_fit(preemptible)
        return _Verdict.TRY if fits else _Verdict.NOT_THIS_ONE

    def _spend(self, tokens: int) -> None:
        self._tokens.spend(tokens, self._ledger.now)
