"""Waking the waiters who may now have somebody to evict, or whose reason has gone out of date.

Any change may shift every queue's share, so the queues are looked at in turn, at a bounded rate.
A small cluster is gone through at once. Queues that have lost room have a rate of their own.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import IntEnum, auto
from itertools import chain

from berth.ledger.transaction import Transaction
from berth.model.gangs import GangKey
from berth.model.tasks import Task
from berth.scheduler.preemption import policy
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.quota import budget
from berth.scheduler.requeue import places
from berth.scheduler.state.context import Context, Step
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.wait_condition import CapacityInterest, JobShape
from berth.scheduler.state.waiters import WaiterClass
from berth.util.token_bucket import TokenBucket

# In tokens, about as they take time. An attempt that places its job costs nothing.
_LOOK, _COUNT, _FAILED_ATTEMPT = 1, 4, 16
_CLASSES_A_TURN = 32
_TOKENS_A_SECOND, _BURST = 32, 256

_MAY_EVICT = (CapacityInterest.EVICTABLE, CapacityInterest.RESERVED, CapacityInterest.QUEUE_LIMIT)


class _Verdict(IntEnum):
    NONE_OF_ITS_CLASS = auto()
    NOT_THIS_ONE = auto()
    TRY = auto()
    OUT_OF_DATE = auto()
    """It is tried only for the sake of its message."""


class QueueReview:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._shrunk, self._all = _Line(context), _Line(context)
        self._changes_seen = -1

    def on_quota_freed(self, queues: Iterable[str]) -> None:
        """These queues, or some below them, hold less than they did."""
        self._shrunk.add(each for each in queues if each in self._context.queue.waiters.by_queue)

    def activate_next(self, keep_going: Callable[[], bool]) -> None:
        """Wake the next waiter, if the last has had its turn."""
        queue = self._context.queue
        if not queue.waiters.classes:
            return
        self._shrunk.activate_next(keep_going)
        self._all.activate_next(keep_going)
        if self._changes_seen != queue.changes and self._all.has_begun_each:
            self._changes_seen = queue.changes
            names = queue.waiters.by_queue.members
            self._all.add(chain(self._context.turns.in_order(names), names))
            self._all.activate_next(keep_going)


class _Line:
    """Queues that take turns at being reviewed. A turn ends with an attempt that fails."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._tokens = TokenBucket(_TOKENS_A_SECOND, _BURST)
        self._reviews: OrderedDict[str, Iterator[Task | None]] = OrderedDict()
        self._not_begun: set[str] = set()
        self._again: set[str] = set()
        """Those that were added once more in the middle of their review."""
        self._trying = ""

    @property
    def has_begun_each(self) -> bool:
        return not self._not_begun

    def add(self, queues: Iterable[str]) -> None:
        for queue in queues:
            if queue not in self._reviews:
                self._reviews[queue] = _Reviewer(self._context, self._tokens).review(queue)
                self._not_begun.add(queue)
            elif queue not in self._not_begun:
                self._again.add(queue)

    def activate_next(self, keep_going: Callable[[], bool]) -> None:
        context, now = self._context, self._context.ledger.now
        while self._reviews and self._trying not in context.queue.active:
            if not (self._tokens.allows(now) and keep_going()):
                due = now if self._tokens.allows(now) else self._tokens.next_batch_at
                context.steps.no_later(Step.QUEUE_REVIEW, due)
                return
            queue, review = next(iter(self._reviews.items()))
            self._not_begun.discard(queue)
            try:
                task = next(review)
            except StopIteration:
                del self._reviews[queue]
                self.add(self._again & {queue})
                self._again.discard(queue)
                continue
            if task:
                self._trying = task.uid
                context.queue.activate(task.uid)
            else:
                self._reviews.move_to_end(queue)


class _Reviewer:
    def __init__(self, context: Context, tokens: TokenBucket) -> None:
        self._context, self._ledger, self._tokens = context, context.ledger, tokens

    def review(self, queue: str) -> Iterator[Task | None]:
        """Each task is to have its attempt before the next is asked for. None ends the turn."""
        self._spend(_LOOK)
        for count, (waiter_class, tasks) in enumerate(self._by_class(queue), 1):
            if count % _CLASSES_A_TURN == 0:
                self._spend(_COUNT)
                yield None
            for task in tasks:
                if (verdict := self._judge(waiter_class, task)) is _Verdict.NONE_OF_ITS_CLASS:
                    break
                if verdict >= _Verdict.TRY:
                    yield task
                    if task.uid in self._ledger.holds and not self._stays(task, waiter_class):
                        continue
                    is_cheap = verdict is _Verdict.TRY and not self._stays(task, waiter_class)
                    self._spend(_LOOK if is_cheap else _FAILED_ATTEMPT)
                yield None
                # One with a shorter run time may fit where this one does not.
                timed = waiter_class.borrows and self._ledger.has_later_starts
                alike = waiter_class.wait.alike is not None and not timed
                if alike and self._stays(task, waiter_class):
                    break

    def _by_class(self, queue: str) -> Iterator[tuple[WaiterClass, Iterator[Task]]]:
        waiters, gangs = self._context.queue.waiters, set[GangKey | None]()

        def tasks(number: int, *, once_a_gang: bool) -> Iterator[Task]:
            key = None
            while key := waiters.after(number, queue, key):
                task = self._context.queue.unschedulable[key.uid].task
                if not (once_a_gang and task.gang and task.gang_key in gangs):
                    gangs.add(task.gang_key)
                    yield task

        firsts = ((waiters.after(each, queue, None), each) for each in waiters.by_queue[queue])
        for _, number in sorted((key, number) for key, number in firsts if key):
            if found := waiters.classes.get(number):
                yield found, tasks(number, once_a_gang=found.wait.alike is None)

    def _stays(self, task: Task, waiter_class: WaiterClass) -> bool:
        parked = self._context.queue.unschedulable.get(task.uid)
        return parked is not None and parked.waiter_class == waiter_class

    def _judge(self, waiter_class: WaiterClass, task: Task) -> _Verdict:
        context, ledger, wait = self._context, self._ledger, waiter_class.wait
        if wait.interest not in _MAY_EVICT or (job := wait.job) is None:
            return _Verdict.NONE_OF_ITS_CLASS
        queue, hold = ledger.queue_of(task), ledger.holds.get(task.uid)
        if not (hold and hold.will_evict) and self._has_spent_budget(queue, job):
            return _Verdict.TRY
        if hold:
            self._spend(_LOOK)
            members = get_gang_info(ledger, key).waiting if (key := task.gang_key) else [task]
            with Transaction(ledger) as transaction:
                for each in members:
                    transaction.hold(each.uid, None)
                preemptible = policy.preemptible_by(context, task, task.priority, job)
                verdict = self._could_make_room(waiter_class, task, preemptible)
            return max(verdict, _Verdict.NOT_THIS_ONE)  # Holders are of any queue.
        says_limited = wait.interest is CapacityInterest.QUEUE_LIMIT
        if says_limited != bool(policy.passed_limit(ledger, queue, job)):
            return _Verdict.TRY
        preemptible = policy.preemptible_by(context, task, task.priority, job)
        may_evict = policy.may_evict(ledger, job) and policy.is_usage_known(ledger)
        reclaim = preemptible.reclaim if may_evict else policy.reclaim_for(context, queue, job)
        if not says_limited and wait.is_deserved != (reclaim is not None and reclaim.is_deserved):
            return _Verdict.OUT_OF_DATE
        return self._could_make_room(waiter_class, task, preemptible)

    def _could_make_room(
        self, waiter_class: WaiterClass, task: Task, preemptible: Preemptible
    ) -> _Verdict:
        verdict, job = self._could_evict(waiter_class, task, preemptible), waiter_class.wait.job
        if verdict is _Verdict.TRY or job is None:
            return verdict
        movable = policy.movable_for(self._context, preemptible.queue, job)
        return max(verdict, self._could_evict(waiter_class, task, movable))

    def _has_spent_budget(self, queue: str, job: JobShape) -> bool:
        """If it has not, the queue is looked at again when it would have at its present rate."""
        context, asked = self._context, dict(job.requests).keys()
        if job.repairs or not budget.applies(self._ledger, queue):
            return False
        if budget.spent(self._ledger, context.history, queue, asked):
            return True
        runs_out = budget.runs_out_at(self._ledger, context.history, queue, asked)
        context.steps.no_later(Step.USAGE_AGES, runs_out)
        return False

    def _could_evict(
        self, waiter_class: WaiterClass, task: Task, preemptible: Preemptible
    ) -> _Verdict:
        ledger, (wait, shape, _) = self._ledger, waiter_class
        if not (preemptible and wait.job):
            return _Verdict.NONE_OF_ITS_CLASS
        self._spend(_COUNT)
        passed = policy.passed_limit(ledger, preemptible.queue, wait.job)
        if passed and not preemptible.under(passed.limit):
            return _Verdict.NONE_OF_ITS_CLASS
        shape, members = wait.places or (shape, 1)
        # One that has no hold yet would get one for victims that are still protected.
        if task.uid not in ledger.holds:
            preemptible = replace(preemptible, waits=True)
        held = preemptible.tiers([name for name, _ in shape.requests], 1).held
        gain = (held[:-1] if ledger.budgets.strict else held).sum(axis=0)
        if places.count(ledger, shape, borrows=False, gain=gain).sum() < members:
            return _Verdict.NONE_OF_ITS_CLASS
        could_fit = places.gang_count(self._context, task)
        fits = could_fit is None or could_fit(preemptible)
        return _Verdict.TRY if fits else _Verdict.NOT_THIS_ONE

    def _spend(self, tokens: int) -> None:
        self._tokens.spend(tokens, self._ledger.now)
