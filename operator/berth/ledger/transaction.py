"""Tentative changes to the ledger, which are committed or rolled back together.

This is the one way to ask "what if", and the one way to make or release a hold or an eviction.
"""

from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

from berth.ledger.events import EvictionEnded, GangChanged
from berth.ledger.ledger import Ledger
from berth.model.holds import Hold, TaskStatus, check_transition
from berth.model.pods import ExpectedMember

K = TypeVar("K")
V = TypeVar("V")
Undo = Callable[[Any, Any], object]


class Transaction:
    """Leaving the `with` block, by any road, undoes whatever was not committed."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._set_hold, self._set_eviction = ledger._set_hold, ledger._set_eviction
        self._set_expected = ledger._set_expected
        self._log: list[tuple[Undo, Any, Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.roll_back()

    def hold(self, uid: str, hold: Hold | None) -> None:
        """Give a task a hold in place of the one that it has. None releases it."""
        self._log.append((self._set_hold, uid, self.ledger._holds.get(uid)))
        self._set_hold(uid, hold)

    def evict(self, victim: str, preemptor: str | None) -> None:
        """Count a pod as being released, and debit its budgets. `preemptor=None` undoes it."""
        self._log.append((self._set_eviction, victim, self.ledger._preemptor_of.get(victim)))
        self._set_eviction(victim, preemptor)

    def expect(self, uid: str, task: ExpectedMember | None) -> None:
        """Add or replace a member that does not exist yet. None takes it away, with its hold."""
        if task is None:
            self.hold(uid, None)
        self._log.append((self._set_expected, uid, self.ledger._expected.get(uid)))
        self._set_expected(uid, task)

    def exclude(self, uids: Iterable[str]) -> None:
        """Leave the charges of these tasks out. This cannot be committed."""
        if charged := [uid for uid in uids if uid in self.ledger._charges]:
            self._log.append((self.ledger._set_excluded, charged, False))
            self.ledger._set_excluded(charged, True)

    def include(self, uid: str) -> None:
        """Count the charge of an excluded task again."""
        self._log.append((self.ledger._set_excluded, [uid], True))
        self.ledger._set_excluded([uid], False)

    def on_roll_back(self, undo: Callable[[K, V], object], key: K, value: V) -> None:
        """Have `undo(key, value)` called if what follows is rolled back, for a search's state."""
        self._log.append((undo, key, value))

    def savepoint(self) -> int:
        return len(self._log)

    def roll_back(self, savepoint: int = 0) -> None:
        while len(self._log) > savepoint:
            undo, key, value = self._log.pop()
            undo(key, value)

    def commit(self) -> None:
        holds: dict[str, Hold | None] = {}
        evictions: dict[str, str | None] = {}
        for undo, key, before in reversed(self._log):
            if undo is self._set_hold:
                holds[key] = before
            elif undo is self._set_eviction:
                evictions[key] = before
            elif undo is self._set_expected:
                self.ledger._announce_expected(key, before)
            elif undo == self.ledger._set_excluded:
                raise AssertionError("an exclusion cannot be committed")
        for uid, hold in holds.items():
            self._hold_committed(uid, hold)
        for uid, preemptor in evictions.items():
            self._eviction_committed(uid, preemptor)
        self._log.clear()

    def _hold_committed(self, uid: str, before: Hold | None) -> None:
        ledger, after = self.ledger, self.ledger._holds.get(uid)
        if before is after:
            return
        promised = before is not None and before.pipelined
        released = TaskStatus.PENDING if promised else TaskStatus.FAILED
        old = before.status if before else TaskStatus.PENDING
        check_transition(old, after.status if after else released)
        if (moved := ledger._expected.get(uid)) and moved.gang_key and before != after:
            ledger.changes.gangs.add(moved.gang_key)  # Another member's record lists its node.
        if after is None and (task := ledger.task(uid)) and (key := task.gang_key):
            ledger.changes.gangs.add(key)
            if not promised:  # The members that were to bind with it cannot any more.
                ledger.changes.events.add(GangChanged(key))

    def _eviction_committed(self, uid: str, before: str | None) -> None:
        ledger, after = self.ledger, self.ledger._preemptor_of.get(uid)
        if before == after:
            return
        pod = ledger.pods._by_uid[uid]
        if before and not after:
            ledger.changes.events.add(EvictionEnded(before))
            ledger._announce_pod(pod)
        if key := pod.gang_key:
            ledger.changes.gangs.add(key)
            ledger.changes.events.add(GangChanged(key))


def excluding(ledger: Ledger, uids: Iterable[str]) -> Transaction:
    """For a `with` block that sees the cluster as if these tasks held nothing."""
    transaction = Transaction(ledger)
    transaction.exclude(uids)
    return transaction


def release(ledger: Ledger, uids: Iterable[str]) -> None:
    """Release these tasks' holds, with all that their allocations include."""
    with Transaction(ledger) as transaction:
        for uid in uids:
            transaction.hold(uid, None)
        transaction.commit()
