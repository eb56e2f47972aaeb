"""Where a job could fit by a quick count: the whole cluster, or each topology domain."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.gang_members import MemberState
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.resources import Resources
from berth.placement import eligibility
from berth.placement.resources import Free
from berth.scheduler.planning.job import Job

_MOST_SHAPES = 8
_MOST_DOMAINS = 32
_MEMBERS_SAMPLED = 64

FreeFor = Callable[[Resources], Free]


def candidate_domains(ledger: Ledger, job: Job, free: FreeFor | None) -> Iterator[Mask | None]:
    """The sets of nodes to try, tightest first; None is all of them.

    `free` is the most that the job could get on each node. Without it nothing is ruled out.
    """
    gang = job.gang
    if gang is None or job.gang_info is None:
        yield None
        return
    required, preferred = gang.required_topology, gang.preferred_topology
    placed = map(job.gang_info.members, (MemberState.RUNNING, MemberState.ASSUMED))
    sample = islice(chain(*placed), _MEMBERS_SAMPLED if required or preferred else 0)
    charges = filter(None, (ledger.charges.get(task.uid) for task in sample))
    rows = [node_info.row for each in charges if (node_info := ledger.nodes.live(each.node))]
    outer = ledger.nodes.label(required).ids if required else ledger.nodes.present.astype(np.intp)
    for within in _tightest(ledger, job, free, outer, rows):
        if preferred:
            inner = ledger.nodes.label(preferred).ids * within
            yield from _tightest(ledger, job, free, inner, rows)
        yield within if required else None


def _tightest(
    ledger: Ledger, job: Job, free: FreeFor | None, ids: NDArray[np.intp], placed_rows: list[int]
) -> Iterator[Mask]:
    size = int(ids.max()) + 1
    possible = np.bincount(ids, minlength=size) > 0
    possible[0] = False
    if placed_rows:
        possible &= np.arange(size) == np.bincount(ids[placed_rows]).argmax()
    slack = np.zeros(size)
    if free is not None:
        shapes = Counter((tuple(p.requests.items()), p.constraints.nodes) for p in job.members)
        optional = len(job.members) - len(job.missing)
        for (shape, rules), count in shapes.most_common(_MOST_SHAPES):
            available = free(dict(shape))
            each = np.min([available[name] // amount for name, amount in shape], axis=0).clip(0)
            places = np.bincount(ids, each * eligibility.eligible(ledger, rules), size)
            possible &= places >= count - optional
            slack += places / count
    order = np.flatnonzero(possible)
    order = order[np.argsort(slack[order], kind="stable")]
    # A rule that the count does not see may refuse the tight ones, so try the emptiest too.
    if len(order) > _MOST_DOMAINS:
        order = np.concatenate((order[: _MOST_DOMAINS // 2], order[-_MOST_DOMAINS // 2 :]))
    for domain in order:
        yield ids == domain
