"""How many of a job's members each node could take, by arithmetic over all nodes at once.

Every count is an upper bound. Where one is too low the job cannot fit, and no plan need be made.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import LabelCodes, Mask
from berth.ledger.ledger import Ledger
from berth.model.constraints import NodeRules, Toleration
from berth.model.tasks import Task
from berth.placement import eligibility, pod_affinity, topology_spread
from berth.placement.base import FilterFailure, View
from berth.placement.devices.filter import DeviceFilter
from berth.placement.domains import Domains, Ids
from berth.placement.filter import PodFilter
from berth.scheduler.planning.shapes import Counts, Shape, Shapes

Matrix = NDArray[np.float64]
"""A row for each resource or shape, and a column for each node or domain."""

_ROUNDING = 1e-6
_UNLIMITED = 1e9
_PASSING = tuple(
    Toleration(f"node.kubernetes.io/{each}", "Exists")
    for each in ("unschedulable", "not-ready", "unreachable")
)


class Units(NamedTuple):
    """Sub-groups of one shape and size, each of which must be in one domain."""

    domains: Domains
    shape: int
    size: int
    number: int


class Demand(NamedTuple):
    """Some members, of which `need` must be placed."""

    counts: Counts
    least: Counts
    """How many of each shape must be placed."""
    need: int
    units: Units | None = None


class Capacity:
    """`steps` has the free resources of each node, and then the same with ever costlier victims."""

    def __init__(
        self,
        shapes: Shapes,
        steps: Sequence[Matrix],
        allowed: NDArray[np.bool_],
        most: Matrix,
        apart: Mapping[int, Ids],
    ) -> None:
        """`allowed` has the nodes that each shape may use, and `most` how many may share one.

        `apart` has each node's domain, for the shapes of which no two may share one.
        """
        self._apart = apart
        self.shapes, self.steps, self.allowed = shapes, steps, allowed
        self._limit = np.where(allowed, most, 0)
        requests = shapes.requests
        self._inverse = (1 / np.where(requests > 0, requests, np.inf))[:, :, np.newaxis]
        self._unasked = np.where(requests > 0, _ROUNDING, _UNLIMITED)[:, :, np.newaxis]
        covers = (requests[np.newaxis] >= requests[:, np.newaxis]).all(axis=2)
        self._covers: Matrix = np.asarray(covers, np.float64)
        """Whether the column's shape asks for at least all that the row's does."""
        self._taken = np.zeros_like(steps[0])
        self._members = np.zeros(allowed.shape)
        self._pending: list[tuple[Task, int, int]] = []
        self._cache: dict[int, tuple[Matrix, Matrix, Matrix]] = {}

    def take(self, placed: tuple[Task, int], sign: int) -> None:
        """Count a member on the node in this row, or with -1 undo that."""
        self._pending.append((*placed, sign))

    def places(self, step: int = -1) -> Matrix:
        """How many more of each shape each node could take."""
        return self._counted(step)[2]

    @property
    def used(self) -> Mask:
        """The nodes on which a member has been placed."""
        self._catch_up()
        return np.asarray(self._members.any(axis=0))

    def could_hold(
        self, demand: Demand, within: Mask | None, domains: Domains | None = None, step: int = -1
    ) -> Mask:
        """For each domain, or for all the nodes as one, whether the members might fit."""
        free, by_size, places = self._counted(step)
        (present,) = demand.counts.nonzero()
        counts, places = demand.counts[present, np.newaxis], places[present]
        sums = _sums(places, within, domains)
        for index, shape in enumerate(present.tolist()) if self._apart else ():
            if shape in self._apart:
                sums[index] = np.minimum(
                    sums[index], self._one_a_domain(shape, places[index], within, domains)
                )
        possible: Mask = np.minimum(sums, counts).sum(axis=0) >= demand.need
        if len(present) > 1 and possible.any():
            possible &= (sums >= demand.least[present, np.newaxis]).all(axis=0)
            # A larger member takes a place of a smaller one's too, on any node that it can use.
            covers, spare = self._covers[present][:, present], counts.sum() - demand.need
            usable = covers @ (places > 0) > 0
            least = np.maximum(
                covers @ demand.least[present], covers @ demand.counts[present] - spare
            )
            sums = _sums(by_size[present] * usable, within, domains)
            possible &= (sums >= np.reshape(least, (-1, 1))).all(axis=0)
            totals = _sums(free * usable.any(axis=0), within, domains) * (1 + _ROUNDING)
            asked = self.shapes.requests.T @ demand.least[:, np.newaxis]
            possible &= (totals >= asked).all(axis=0)
        if (units := demand.units) and (domains is None or nests(units.domains, domains)):
            whole = self.in_units(units, within, step)[np.newaxis]
            possible &= _sums(whole, None, domains)[0] + _ROUNDING >= units.number * units.size
        if domains:
            possible[0] = False
        return possible

    def tightest(self, task: Task, within: Mask | None) -> Mask | None:
        """Of the nodes with a free place, those that members like it would leave the least of."""
        shape = self.shapes.shape_of[task.uid]
        free, by_size, places = self._counted(0)
        usable = places[shape] > 0 if within is None else (places[shape] > 0) & within
        if not usable.any():
            return None
        left = (free * self._inverse[shape] + self._unasked[shape]).min(axis=0) - by_size[shape]
        return np.asarray(usable & (left <= left[usable].min() + _ROUNDING))

    def in_units(self, units: Units, within: Mask | None, step: int) -> NDArray[np.float64]:
        """Each node's places, less its part of those in its domain that make no whole unit."""
        places = self.places(step)[units.shape]
        places = places if within is None else places * within
        sums = units.domains.sums(places)
        usable = sums // units.size * units.size / np.maximum(sums, 1)
        usable[0] = 0
        return np.asarray(places * usable[units.domains.ids])

    def _one_a_domain(
        self, shape: int, places: NDArray[np.float64], within: Mask | None, domains: Domains | None
    ) -> NDArray[np.float64]:
        ids, places = self._apart[shape], places if within is None else places * within
        outer, size = (domains.ids, len(domains.names)) if domains else (np.zeros_like(ids), 1)
        usable = (places > 0) & ~np.isin(ids, [0, *ids[self._members[shape] > 0]])
        pairs = np.unique(outer[usable] * len(ids) + ids[usable] - 1)
        unlabelled = np.bincount(outer, places * (ids == 0), size)
        return np.asarray(unlabelled + np.bincount(pairs // len(ids), minlength=size))

    def _counted(self, step: int) -> tuple[Matrix, Matrix, Matrix]:
        """The free resources, and the places by size alone and by all that is known."""
        self._catch_up()
        step %= len(self.steps)
        if step not in self._cache:
            free = np.maximum(self.steps[step] - self._taken, 0)
            by_size = np.floor((free * self._inverse + self._unasked).min(axis=1))
            places = np.minimum(by_size, np.maximum(self._limit - self._members, 0))
            self._cache[step] = free, by_size, places
        return self._cache[step]

    def _catch_up(self) -> None:
        if self._pending:
            self._cache.clear()
        for task, row, sign in self._pending:
            shape = self.shapes.shape_of[task.uid]
            self._taken[:, row] += sign * self.shapes.requests[shape]
            self._members[shape, row] += sign
        self._pending.clear()


def capacity(
    ledger: Ledger,
    shapes: Shapes,
    steps: Sequence[Matrix],
    view: View,
    *,
    evicts: bool = False,
    reserved: Sequence[Mask] = (),
    confined: Iterable[int] = (),
    as_they_are: Mask | None = None,
    start: float | None = None,
) -> Capacity:
    """`reserved` has for each shape the nodes with a Reservation open to it, and `confined`
    the shapes that may use no others. `as_they_are` has the nodes on which only the devices that
    are free in this view can be had.
    """
    allowed = np.array([_allowed(ledger, shapes, e, None, evicts, start) for e in shapes.shapes])
    now = np.array([_allowed(ledger, shapes, e, view, evicts, start) for e in shapes.shapes])
    # A Reservation's own ports and labels do not stand in its owner's way.
    allowed = now | (allowed & np.array(reserved)) if reserved else now
    for index in confined:
        allowed[index] &= reserved[index]
    return _limited(ledger, shapes, steps, allowed, view, as_they_are)


def when_empty(ledger: Ledger, shapes: Shapes) -> Capacity:
    """With nothing on the nodes, and those that are cordoned or down back in service."""

    def eligible(rules: NodeRules) -> Mask:
        return eligibility.eligible(
            ledger, rules._replace(tolerations=rules.tolerations + _PASSING)
        )

    rules = ({ledger.node_rules(task) for task in each.kinds} for each in shapes.shapes)
    allowed = np.array([np.logical_or.reduce(list(map(eligible, each))) for each in rules])
    return _limited(ledger, shapes, [whole(ledger, shapes)], allowed)


def whole(ledger: Ledger, shapes: Shapes) -> Matrix:
    """The allocatable resources."""
    columns = [ledger.nodes.column(name).allocatable for name in shapes.resources]
    return np.array(columns, np.float64)


def _limited(
    ledger: Ledger,
    shapes: Shapes,
    steps: Sequence[Matrix],
    allowed: Mask,
    view: View = View.FUTURE,
    as_they_are: Mask | None = None,
) -> Capacity:
    most = np.array([_most_on_a_node(ledger, each) for each in shapes.shapes])
    for index, shape in enumerate(shapes.shapes):
        if shape.model and shape.model.devices:
            devices = DeviceFilter(ledger, shape.model, allowed[index].copy())
            most[index] = np.minimum(most[index], devices.most_on_a_node(None))
            if as_they_are is not None:
                free = np.minimum(most[index], devices.most_on_a_node(view.window()))
                most[index] = np.where(as_they_are, free, most[index])
            allowed[index] &= most[index] > 0
    apart = {
        index: min(spanning, key=lambda each: len(each.numbers)).ids
        for index, shape in enumerate(shapes.shapes)
        if (spanning := [each for each in _kept_apart_by(ledger, shape) if not each.unique])
    }
    return Capacity(shapes, steps, allowed, most, apart)


def _allowed(
    ledger: Ledger,
    shapes: Shapes,
    shape: Shape,
    view: View | None,
    evicts: bool,
    start: float | None,
) -> Mask:
    """The nodes that no rule refuses in a way that the plan itself could put right."""
    rules = {ledger.node_rules(task) for task in shape.kinds}
    mask: Mask = np.logical_or.reduce([eligibility.eligible(ledger, each) for each in rules])
    if shape.model is None or view is None:
        return mask
    pod_filter = PodFilter(ledger, shape.model, start=start)
    if pod_filter.maintenance:
        mask = mask & ~pod_filter.maintenance.nodes
    for failure in pod_filter.conflicts(view):
        by_eviction = evicts and failure.resolvable_by_preemption is not None
        if not (by_eviction or _members_may_resolve(shapes, pod_filter, failure)):
            mask = mask & ~failure.nodes
    return mask


def _members_may_resolve(shapes: Shapes, pod_filter: PodFilter, failure: FilterFailure) -> bool:
    if failure.reason == pod_affinity.AFFINITY:
        return any(shapes.selected_by(term.pods) for term in pod_filter.task.constraints.affinity)
    shared = any(claim.spans_nodes for claim in pod_filter.claims.unbound)
    return failure.reason == topology_spread.REASON or (failure.volumes and shared)


def _most_on_a_node(ledger: Ledger, shape: Shape) -> NDArray[np.float64]:
    most, task = np.full(ledger.nodes.size, _UNLIMITED), shape.model
    if task and task.constraints.ports:
        most[:] = 1
    for topology in _kept_apart_by(ledger, shape):
        most[topology.has_value] = 1
    return most


def _kept_apart_by(ledger: Ledger, shape: Shape) -> list[LabelCodes[str]]:
    """The topologies of the shape's anti-affinity to itself."""
    if (task := shape.model) is None:
        return []
    own = (
        term
        for term in task.constraints.anti_affinity
        if ledger.pod_counts.selects(term.pods, task)
    )
    return [ledger.nodes.label(term.topology) for term in own]


def _sums(rows: Matrix, within: Mask | None, domains: Domains | None) -> Matrix:
    rows = rows if within is None else rows * within
    if domains is None:
        return np.asarray(rows.sum(axis=1, keepdims=True))
    return np.array([domains.sums(each) for each in rows]).reshape(len(rows), len(domains.names))


def nests(inner: Domains, outer: Domains) -> bool:
    return bool(((outer.ids[inner.rows][inner.ids] == outer.ids) | (inner.ids == 0)).all())
