"""Keeping the Queues' statuses up to date, at a rate that does not grow with their number."""

from collections import deque

from berth.ledger.changes import Changes
from berth.model.objects import VOLCANO
from berth.model.queues import QueueStatus
from berth.model.resources import NOTHING
from berth.scheduler.quota.status import QueueStatuses
from berth.scheduler.state.context import Context, Step
from berth.util.token_bucket import TokenBucket

PERIOD = 1.0
"""A busy queue's status changes with every pod, so it is written at most this often."""

_LOOK, _WRITE = 1, 4
_TOKENS_A_SECOND, _BURST = 16, 320
_EDITED_A_PERIOD = 100


class QueueController:
    """Queues that were edited go first, then those whose own amounts have changed.

    The rest are gone through in turn, since any change may move their shares.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._ledger = context, context.ledger
        self._tokens = TokenBucket(_TOKENS_A_SECOND, _BURST)
        self._edited: dict[str, None] = {}
        self._changed: dict[str, None] = {}
        self._round: deque[str] = deque()
        self._needs_round, self._changes_seen = False, -1
        self._written: dict[str, QueueStatus] = {}

    def run(self, changes: Changes, *, is_due: bool) -> None:
        ledger, paths = self._ledger, self._ledger.queues.ancestors
        if not (ledger.settings.primary and ledger.queues.objects):
            return
        for name in changes.queues:
            queue = ledger.queues.by_name.get(name)
            if name in changes.usage or not queue or queue.status != self._written.get(name):
                self._edited[name] = None
        for name in changes.usage:
            self._changed |= dict.fromkeys(paths.get(name, ()))
        seen, self._changes_seen = self._changes_seen, self._context.queue.changes
        self._needs_round |= bool(
            seen != self._changes_seen or changes.queues & changes.usage or changes.flavors
        )
        if is_due:
            self._write_some()
        if self._edited or self._changed or self._round or self._needs_round:
            self._context.steps.no_later(Step.QUEUE_STATUS, ledger.now + PERIOD)

    def _write_some(self) -> None:
        ledger, seen = self._ledger, set[str]()
        statuses = QueueStatuses(ledger, self._context.shares)
        if self._needs_round and not self._round:
            self._round, self._needs_round = deque(ledger.queues.by_name), False
        for name in list(self._edited)[:_EDITED_A_PERIOD]:
            self._update(statuses, name, seen)
        # The round gets a turn in every period, however many queues are busy.
        if self._round and self._tokens.allows(ledger.now):
            self._tokens.spend(self._update(statuses, self._round.popleft(), seen), ledger.now)
        while (self._changed or self._round) and self._tokens.allows(ledger.now):
            name = next(iter(self._changed)) if self._changed else self._round.popleft()
            self._tokens.spend(self._update(statuses, name, seen), ledger.now)

    def _update(self, statuses: QueueStatuses, name: str, seen: set[str]) -> int:
        """Returns what it has cost, in tokens."""
        ledger, sink = self._ledger, self._context.sink
        self._edited.pop(name, None)
        self._changed.pop(name, None)
        queue = ledger.queues.by_name.get(name)
        if not (queue and queue.uid):
            self._written.pop(name, None)
        if name in seen or not (queue and queue.uid):
            return 0
        seen.add(name)
        shown = statuses.of(name)
        sink.warn_once(queue, "InvalidQuota", shown.warning)
        if queue.group == VOLCANO:
            if queue.foreign_status and not ledger.settings.replaces_volcano:
                return _LOOK
            # Only `allocated` is written there, and it counts the pods too.
            shown = QueueStatus(dict(ledger.usage.from_idle.of(name)), NOTHING, NOTHING, NOTHING)
        self._written[name] = shown
        if shown == queue.status:
            return _LOOK
        sink.write_status(queue, shown)
        return _WRITE
