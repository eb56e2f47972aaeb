"""The ledger's device indexes together, and the questions that take more than one of them."""

from collections import Counter
from collections.abc import Iterable, Mapping

from berth.ledger.charges import Charge
from berth.ledger.devices.inventory import DeviceInventory, reaches
from berth.ledger.devices.matches import Matches
from berth.ledger.devices.table import DeviceTable
from berth.ledger.devices.usage import DeviceUsage
from berth.ledger.index.node_table import NodeTable
from berth.model.claims import ClaimAllocation, own_key
from berth.model.devices import DeviceId, Reach
from berth.model.resources import Resources, total
from berth.model.tasks import Task
from berth.util.token_bucket import TokenBucket

_LONG_SEARCHES_A_SECOND, _LONG_SEARCHES_AT_ONCE = 0.5, 2


class DeviceIndex:
    def __init__(self, nodes: NodeTable, charges: Mapping[str, Charge]) -> None:
        self._nodes, self._charges = nodes, charges
        self.inventory = DeviceInventory()
        self.usage = DeviceUsage(self.inventory, charges)
        self.table = DeviceTable(self.inventory, self.usage)
        self.matches = Matches(self.table, self.inventory.classes)
        self.long_searches = TokenBucket(_LONG_SEARCHES_A_SECOND, _LONG_SEARCHES_AT_ONCE)
        """The ration of searches for devices that take many steps and fail."""

    def allocation_of(self, key: str) -> ClaimAllocation | None:
        """What a claim has been given: as the API shows it, or as it is to be written."""
        usage = self.usage
        if (claim := usage.claim(key)) and claim.results is not None:
            return ClaimAllocation(key, claim.results)
        for each in usage.writes.get(key, {}).values():
            if each.results:
                return each
        held = (each for uid in usage.held_for[key] for each in self._charges[uid].devices)
        return next((each for each in held if each.key == key), None)

    def is_charged_to_a_hold(self, key: str) -> bool:
        held = (each for uid in self.usage.held_for[key] for each in self._charges[uid].devices)
        return any(each.key == key and each.charged for each in held)

    def amounts(
        self, task: Task, stated: Resources, claims: Iterable[ClaimAllocation]
    ) -> tuple[Resources, Resources]:
        """A task's requests with these devices, and the overlap in them."""
        extended, amounts, overlap = own_key(task.uid), dict(stated), list[Resources]()
        # The devices of extended resources take the place of what was asked for.
        for claim in sorted(claims, key=lambda each: each.key != extended):
            taken, more = self.inventory.amounts(claim.results if claim.charged else ())
            amounts = amounts | taken if claim.key == extended else total((amounts, taken))
            overlap.append(more)
        return in_order(amounts, stated), total(overlap)

    def census(self) -> Counter[tuple[str, str]]:
        """How many devices each driver has that are in use, unusable and free."""
        used = self.usage._uses
        return Counter(
            (
                device.driver,
                "in-use"
                if device in used
                else "unusable"
                if each.problem or each.taints
                else "free",
            )
            for device, each in self.inventory.by_id.items()
        )

    def nodes_reaching(self, devices: Iterable[DeviceId]) -> set[str]:
        found = filter(None, map(self.inventory.by_id.get, devices))
        return self.nodes_in({each.device.reach for each in found})

    def nodes_in(self, places: Iterable[Reach]) -> set[str]:
        def names(reach: Reach) -> list[str]:
            return self._nodes.memo(
                reach,
                lambda: sorted(e.name for e in self._nodes if e.node and reaches(reach, e.node)),
            )

        return {name for each in places for name in ([each.node] if each.node else names(each))}


def in_order(amounts: Resources, stated: Resources) -> Resources:
    """Equal requests must list their names alike, since classes of tasks are keyed by them."""
    return stated if amounts == stated else {name: amounts[name] for name in sorted(amounts)}
