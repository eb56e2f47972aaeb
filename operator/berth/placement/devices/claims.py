"""A task's claims at one point of a transaction: those that have devices, and those that do not."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from berth.ledger.ledger import Ledger
from berth.model.claims import ClaimAllocation, ClaimNeed, ClaimSpec, SubRequest, own_key
from berth.model.objects import Node
from berth.model.tasks import Task
from berth.placement.devices.reasons import Asked


class Claims(NamedTuple):
    settled: tuple[tuple[ClaimNeed, ClaimAllocation], ...]
    """They have their devices, from an earlier allocation or from another pod's hold."""
    open: tuple[ClaimNeed, ...]
    extended: tuple[SubRequest, ...]

    @classmethod
    def of(cls, ledger: Ledger, task: Task) -> "Claims":
        needs, allocation_of = task.devices, ledger.devices.allocation_of
        assert needs is not None
        given, extended = [(e, allocation_of(e.key)) for e in needs.claims], needs.extended
        if extended and (found := allocation_of(own_key(task.uid))):
            given, extended = [*given, (ClaimNeed(found.key, "", ClaimSpec()), found)], ()
        settled = tuple((need, each) for need, each in given if each)
        return cls(settled, tuple(need for need, each in given if not each), extended)

    @property
    def signature(self) -> Hashable:
        """Equal for claims that fit the same devices."""
        settled = tuple((each.key, each.results) for _, each in self.settled)
        return settled, tuple((each.entry, each.spec) for each in self.open), self.extended

    def asked(self) -> Iterator[Asked]:
        yield from (Asked(each.entry, e) for each in self.open for e in each.spec.requests)
        yield from (Asked("", (each,)) for each in self.extended)

    def to_allocate(self, task: Task, node: Node) -> list[ClaimNeed]:
        """The open ones, and one for the extended resources that no device plugin serves there."""
        plugins = node.allocatable.keys() - node.from_devices if self.extended else ()
        if requests := tuple((each,) for each in self.extended if each.name not in plugins):
            return [*self.open, ClaimNeed(own_key(task.uid), "", ClaimSpec(requests))]
        return list(self.open)
