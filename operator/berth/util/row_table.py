"""Rows of numbers that are derived by key, kept as NumPy columns and updated when they are read."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

K = TypeVar("K", bound=Hashable)
Row = tuple[tuple[float, ...], Mapping[str, int]]
"""Its fields, and its amounts by name."""

_MOST_COLUMNS = 32


class RowTable(Generic[K]):
    """Each key has any number of rows, each in a slot. A slot that is not in use is all zeros."""

    def __init__(
        self, width: int, rows_of: Callable[[K], Iterable[Row]], keys: Iterable[K] = ()
    ) -> None:
        self._rows_of = rows_of
        self._blank: Row = (0.0,) * width, {}
        self._stale = dict.fromkeys(keys)
        self._slots: dict[K, list[int]] = {}
        self._spare: list[int] = []
        self._amounts: list[Mapping[str, int]] = []
        self._columns: dict[str, NDArray[np.float64]] = {}
        self.fields = np.zeros((width, 0))

    def touch(self, key: K, *, exists: bool) -> None:
        """Say that the key's rows may have changed. One that came and went unread is forgotten."""
        if exists or key in self._slots:
            self._stale[key] = None
        else:
            self._stale.pop(key, None)

    def slots_of(self, key: K) -> list[int]:
        return self._slots.get(key, [])

    def amounts(self, name: str) -> NDArray[np.float64]:
        if name not in self._columns:
            if len(self._columns) >= _MOST_COLUMNS:
                self._columns.clear()
            column = [each.get(name, 0) for each in self._amounts]
            self._columns[name] = np.array(column, np.float64)
        return self._columns[name]

    def catch_up(self) -> None:
        if not self._stale:
            return
        written: dict[int, Row] = {}
        for key in self._stale:
            for slot in self._slots.pop(key, ()):
                self._spare.append(slot)
                written[slot] = self._blank
            for row in self._rows_of(key):
                slot = self._spare.pop() if self._spare else self._grow()
                self._slots.setdefault(key, []).append(slot)
                written[slot] = row
        self._stale = {}
        if slots := list(written):
            self.fields[:, slots] = np.array([fields for fields, _ in written.values()]).T
        for slot, (_, amounts) in written.items():
            self._amounts[slot] = amounts
        for name, column in self._columns.items():
            column[slots] = [amounts.get(name, 0) for _, amounts in written.values()]

    def check(self, keys: Iterable[K]) -> Iterator[tuple[K, bool]]:
        """Derive the rows of each key that is taken to be current again, and compare them."""
        for key in {*keys, *self._slots}:
            if key not in self._stale:
                columns = self._columns
                kept = [
                    (*self.fields[:, slot].tolist(), *(each[slot] for each in columns.values()))
                    for slot in self.slots_of(key)
                ]
                fresh = [
                    (*fields, *(float(amounts.get(name, 0)) for name in columns))
                    for fields, amounts in self._rows_of(key)
                ]
                yield key, sorted(kept) == sorted(fresh)

    def _grow(self) -> int:
        """Add slots, and return the first."""
        size = len(self._amounts)
        more = max(8, size // 4)
        self._spare.extend(reversed(range(size + 1, size + more)))
        self._amounts.extend([self._blank[1]] * more)
        self.fields = np.pad(self.fields, ((0, 0), (0, more)))
        self._columns = {name: np.pad(each, (0, more)) for name, each in self._columns.items()}
        return size
