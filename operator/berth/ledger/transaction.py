"""Tentative changes to the ledger, which are committed or rolled back together."""

from typing import Self

from berth.ledger.holds import Hold, TaskStatus, check_transition
from berth.ledger.ledger import Ledger


class Transaction:
    """Leaving the `with` block, by any road, undoes whatever was not committed."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._undo: list[tuple[str, Hold | str | None, bool]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.roll_back()

    def hold(self, uid: str, hold: Hold | None) -> None:
        self._undo.append((uid, self._ledger.holds.get(uid), True))
        self._ledger.set_hold(uid, hold)

    def evict(self, victim: str, preemptor: str | None) -> None:
        self._undo.append((victim, self._ledger.preemptor_of.get(victim), False))
        self._ledger.set_eviction(victim, preemptor)

    def savepoint(self) -> int:
        return len(self._undo)

    def roll_back(self, savepoint: int = 0) -> None:
        while len(self._undo) > savepoint:
            uid, before, is_hold = self._undo.pop()
            if is_hold:
                assert not isinstance(before, str)
                self._ledger.set_hold(uid, before)
            else:
                assert not isinstance(before, Hold)
                self._ledger.set_eviction(uid, before)

    def commit(self) -> None:
        for uid, before in self.holds_before().items():
            after = self._ledger.holds.get(uid)
            if before is not after:
                old = before.status if before else TaskStatus.PENDING
                released = TaskStatus.PENDING if old is TaskStatus.PIPELINED else TaskStatus.FAILED
                check_transition(old, after.status if after else released)
        self._undo.clear()

    def holds_before(self) -> dict[str, Hold | None]:
        """Each hold that was touched, as it was at the start."""
        return {
            uid: before
            for uid, before, is_hold in reversed(self._undo)
            if is_hold and not isinstance(before, str)
        }
