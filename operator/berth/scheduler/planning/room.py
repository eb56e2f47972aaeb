"""All the room that a job might get in each tier: free, reserved for it, lent, or preemptible."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.ledger import Ledger
from berth.model.holds import Hold, PipelineCause
from berth.model.resources import Resources, excess, largest
from berth.placement import resources
from berth.placement.base import View
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.capacity import Capacity, Matrix, capacity, whole
from berth.scheduler.planning.shapes import Shapes
from berth.scheduler.preemption.policy import Preemptible

_MOST_STEPS = 8


class Room:
    def __init__(self, ledger: Ledger, shapes: Shapes, promises: Mapping[str, Hold]) -> None:
        self._ledger, self._shapes, self._promises = ledger, shapes, promises
        self._holders: set[str] = set()
        """The Reservations, operating pods and placeholders whose room is open to a member."""
        self._by_shape: list[Mask] = []
        if ledger.reservations.terms or any(hold.source for hold in promises.values()):
            self._find_reserved()

    @cached_property
    def reserved(self) -> Mask | None:
        """The nodes with room that is reserved for a member."""
        found = np.any(self._by_shape, axis=0) if self._by_shape else None
        return found if found is not None and found.any() else None

    def without_victims(self, view: View) -> Capacity:
        # A promise from a hand-over is kept in every tier, though its room is not idle.
        if any(hold.cause is PipelineCause.HAND_OVER for hold in self._promises.values()):
            view = View.FUTURE
        return self._capacity([self._free(view)], view)

    def with_victims(self, preemptible: Preemptible, *, violates: bool) -> Capacity:
        """The pods that a budget protects are the last step, or without `violates` are left out."""
        ledger, names = self._ledger, self._shapes.resources
        steps = [self._free(View.FUTURE)]
        *tiers, guarded = preemptible.tiers(names, _MOST_STEPS).held
        for held in (*tiers, *([guarded] if violates and guarded.any() else ())):
            steps.append(steps[-1] + held)
        # Borrowers give room back, and what is held ahead is no simple sum.
        lent = (ledger.nodes.live(name) for name in lent_nodes(self._promises))
        taken_over = [e for e in ledger.nodes.held_ahead.values() if _takes_over(e, preemptible)]
        if rows := [each.row for each in (*lent, *taken_over) if each]:
            steps.append(steps[-1].copy())
            steps[-1][:, rows] = whole(ledger, self._shapes)[:, rows]
        return self._capacity(steps, View.FUTURE, evicts=True)

    def _capacity(self, steps: list[Matrix], view: View, *, evicts: bool = False) -> Capacity:
        confined = [
            index
            for index, shape in enumerate(self._shapes.shapes)
            if all(map(reservation_match.is_required, shape.kinds))
        ]
        nowhere = [np.zeros(self._ledger.nodes.size, np.bool_)] * len(self._shapes.shapes)
        reserved = self._by_shape or (nowhere if confined else ())
        return capacity(
            self._ledger,
            self._shapes,
            steps,
            view,
            evicts=evicts,
            reserved=reserved,
            confined=confined,
            as_they_are=None if evicts else self._plain_nodes(),
        )

    def _plain_nodes(self) -> Mask | None:
        """Those with no devices that a member might borrow, or have reserved for it."""
        ledger = self._ledger
        if not any(task.devices for task in self._shapes.kinds):
            return None
        others = self.reserved is not None or ledger.nodes.held_ahead
        if others and ledger.devices.inventory.remote.members:
            return None
        mask = ledger.nodes.present.copy() if self.reserved is None else ~self.reserved
        mask[[each.row for each in ledger.nodes.held_ahead.values()]] = False
        return mask

    def _free(self, view: View) -> Matrix:
        ledger, names = self._ledger, self._shapes.resources
        free = resources.free(ledger.nodes, dict.fromkeys(names, 0), view)
        matrix = np.array([free[name] for name in names], np.float64)

        def column(amounts: Resources) -> list[int]:
            return [amounts.get(name, 0) for name in names]

        timings = [task.timing for task in self._shapes.kinds]
        borrows = any(each.is_bounded or each.accepts_eviction for each in timings)
        for node_info in ledger.nodes.held_ahead.values():
            lends = borrows and (view is View.IDLE or node_info.is_only_booked)
            if lends or (self.reserved is not None and self.reserved[node_info.row]):
                matrix[:, node_info.row] = column(
                    excess(node_info.allocatable, node_info.from_future)
                )
        for charge in filter(None, map(ledger.charges.get, self._holders)):
            row = ledger.nodes.by_name[charge.node].row
            matrix[:, row] += column(largest((charge.from_idle, charge.from_future)))
        return matrix

    def _find_reserved(self) -> None:
        ledger, shapes = self._ledger, self._shapes
        self._by_shape = [np.zeros(ledger.nodes.size, np.bool_) for _ in shapes.shapes]
        for task in shapes.kinds:
            uids = []
            if reservation_match.ignores(ledger, task):
                uids = [uid for uid in ledger.reservations.effective if uid in ledger.charges]
            for each in reservation_match.matching_reservations(ledger, task):
                uids += [each.ref.uid, *([each.occupant.uid] if each.occupant else ())]
            self._holders.update(uids)
            rows = [ledger.nodes.by_name[ledger.charges[uid].node].row for uid in uids]
            self._by_shape[shapes.shape_of[task.uid]][rows] = True
        for uid, hold in self._promises.items():
            if hold.source and (node_info := ledger.nodes.live(hold.node)):
                self._by_shape[shapes.shape_of[uid]][node_info.row] = True


def lent_nodes(promises: Mapping[str, Hold]) -> set[str]:
    """The nodes of the job's starvation holds, where others may have borrowed."""
    return {hold.node for hold in promises.values() if hold.cause is PipelineCause.AHEAD}


def _takes_over(node_info: NodeInfo, preemptible: Preemptible) -> bool:
    return any(
        VictimClass.of(each) in preemptible.classes for each in node_info.held_ahead.values()
    )
