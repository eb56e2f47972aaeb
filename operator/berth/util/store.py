"""Storage for observed objects, and tombstones that guard against late or reordered events."""

from collections.abc import Hashable, Iterator, Mapping
from types import MappingProxyType
from typing import Generic, TypeVar

from berth.model.objects import Object

T = TypeVar("T", bound=Object)


class Store(Generic[T]):
    """The objects of one type, by UID and by key. Only the ledger calls `_put` and `_remove`."""

    def __init__(self) -> None:
        self._by_uid: dict[str, T] = {}
        self.by_uid: Mapping[str, T] = MappingProxyType(self._by_uid)
        self._by_key: dict[Hashable, T] = {}

    def __iter__(self) -> Iterator[T]:
        return iter(self._by_uid.values())

    def __len__(self) -> int:
        return len(self._by_uid)

    def get_by_key(self, key: Hashable) -> T | None:
        return self._by_key.get(key)

    def _put(self, value: T) -> None:
        self._by_uid[value.uid] = self._by_key[value.key] = value

    def _remove(self, value: T) -> None:
        del self._by_uid[value.uid], self._by_key[value.key]


class Tombstones:
    """UIDs of deleted objects, kept long enough that no queued event can add one again."""

    LIFETIME = 300.0

    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._older: set[str] = set()
        self._turned = 0.0

    def __contains__(self, uid: str) -> bool:
        return uid in self._recent or uid in self._older

    def add(self, uid: str, now: float) -> None:
        if now - self._turned > self.LIFETIME:
            self._older, self._recent, self._turned = self._recent, set(), now
        self._recent.add(uid)
