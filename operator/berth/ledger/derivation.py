"""Deriving a task's entry afresh, which is the one way that any total changes."""

from collections.abc import Iterable

from berth.ledger import charges
from berth.ledger.entries import entry_of
from berth.ledger.index.gang_members import member
from berth.ledger.state import LedgerState
from berth.model.times import NEVER
from berth.util.containers import Deadlines


class Derivation(LedgerState):
    def _reset(self) -> None:
        super()._reset()
        self._deadlines: Deadlines[str] = Deadlines()
        """When each entry has to be derived again, though no object changes."""
        self._excluded: set[str] = set()

    def _derive_all(self, uids: Iterable[str]) -> None:
        for uid in list(uids):
            self._derive(uid)

    def _derive(self, uid: str) -> None:
        task = self.task(uid)
        if task and task.gang:
            evicted, ours = uid in self._preemptor_of, self.is_responsible_for(task.scheduler)
            hold = self._holds.get(uid)
            self.gangs._replace_member(uid, member(task, hold, evicted=evicted, ours=ours))
        elif uid in self.gangs._by_uid:
            self.gangs._replace_member(uid, None)
        entry = None if task is None or uid in self._excluded else entry_of(self, task)
        deadline = NEVER
        if task and task.node and not task.finished and (pod := self.pods._by_uid.get(uid)):
            min_runtime = self.queues._min_runtime.get(entry.queue, 0) if entry else 0
            deadline = charges.changes_at(pod, min_runtime, self.now)
        self._deadlines.set(uid, deadline)
        for reservation in self._replace_entry(uid, entry):
            self._derive(reservation)
