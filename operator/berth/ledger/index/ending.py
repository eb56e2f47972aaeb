"""The charges that will end by themselves, as columns, for a forecast over all nodes at once."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from berth.ledger.charges import Charge
from berth.ledger.index.node_table import NodeTable
from berth.model.times import NEVER
from berth.util.row_table import Row, RowTable

ROW, END, END_WITH_GRACE, IS_FINITE, HAS_END = _FIELDS = range(5)


class EndingIndex:
    def __init__(self, nodes: NodeTable, charges: Mapping[str, Charge]) -> None:
        self._nodes, self._charges = nodes, charges
        self._table = RowTable(len(_FIELDS), self._rows)
        self.known_ends = 0
        """How many of the charges that take room now are expected to end at a known time."""
        self._repelling: dict[str, Charge] = {}
        self.repelling: Mapping[str, Charge] = MappingProxyType(self._repelling)
        """The charges with anti-affinity, whether or not they end."""

    def current(self) -> RowTable[str]:
        """By UID. The amounts are what each takes from `future`."""
        self._table.catch_up()
        return self._table

    def _apply(self, charge: Charge, sign: int) -> None:
        task = charge.task
        if not task.timing.never_ends or charge.end != NEVER:
            self._table.touch(task.uid, exists=sign > 0)
        if charge.end != NEVER and charge.from_future:
            self.known_ends += sign
        if task.constraints.anti_affinity:
            if sign > 0:
                self._repelling[task.uid] = charge
            else:
                del self._repelling[task.uid]

    def _rows(self, uid: str) -> Iterator[Row]:
        charge = self._charges.get(uid)
        if charge and charge.from_future and (charge.is_finite or charge.end != NEVER):
            ends = charge.gone_by(grace=False), charge.gone_by(grace=True)
            row = self._nodes.by_name[charge.node].row
            yield (row, *ends, charge.is_finite, charge.end != NEVER), charge.from_future

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        return self._table.check(list(self._charges))
