"""Inter-pod affinity and anti-affinity: the incoming pod's terms and those of existing pods."""

from collections.abc import Iterable, Iterator

import numpy as np

from berth.ledger.charges import Charge, Presence
from berth.ledger.events import ClusterEvent
from berth.ledger.index.node_table import LabelCodes, Mask, Scores
from berth.ledger.index.pod_counts import CountKey
from berth.ledger.ledger import Ledger
from berth.model.constraints import PodTerm
from berth.model.pods import Pod
from berth.model.selectors import PodSelector
from berth.model.tasks import Task
from berth.placement.base import FilterFailure, View, in_domains, occupied, scaled

AFFINITY = "node(s) didn't match pod affinity rules"
ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
EXISTING = "node(s) didn't satisfy existing pods anti-affinity rules"


def anti_affinity_filter(ledger: Ledger, task: Task, view: View) -> Iterator[FilterFailure]:
    pod_counts, nodes = ledger.pod_counts, ledger.nodes
    for term in task.constraints.anti_affinity:
        if (counts := pod_counts.of(term.pods).of(view.obstacles)) is not None:
            taken = occupied(nodes.label(term.topology), counts)
            yield FilterFailure(ANTI_AFFINITY, taken, (term.pods,), counts)
    for held in pod_counts.terms_about(task, repel=True):
        if (counts := pod_counts.of(held).of(view.obstacles)) is not None:
            taken = occupied(nodes.label(held.term.topology), counts)
            yield FilterFailure(EXISTING, taken, (held, ClusterEvent.NAMESPACES), counts)


def repelling(ledger: Ledger, task: Task) -> Iterator[tuple[LabelCodes[str], Iterable[Charge]]]:
    """For each anti-affinity rule that spans nodes, its topology and the pods that it counts."""
    counts = ledger.pod_counts
    own: list[tuple[PodTerm, CountKey]] = [(t, t.pods) for t in task.constraints.anti_affinity]
    for term, key in own + [(each.term, each) for each in counts.terms_about(task, repel=True)]:
        if not (topology := ledger.nodes.label(term.topology)).unique:
            yield (
                topology,
                (e for e in counts.counted_in(key) if e.presence is not Presence.RELEASING),
            )


def wanted_by(terms: tuple[PodTerm, ...]) -> PodSelector:
    """A pod satisfies required affinity only if it matches all the terms."""
    return PodSelector(
        tuple(requirement for term in terms for requirement in term.pods.labels),
        tuple(scope for term in terms for scope in term.pods.scopes),
    )


def affinity_filter(ledger: Ledger, task: Task, view: View) -> FilterFailure:
    terms = task.constraints.affinity
    wanted = wanted_by(terms)
    topologies = [ledger.nodes.label(term.topology) for term in terms]
    cached = ledger.pod_counts.of(wanted)
    # A PROMISED charge (a pipelined task or a Reservation) may be revoked, so a pod that binds now
    # must pass both with and without those.
    variants = [view.obstacles]
    if view is View.IDLE and isinstance(task, Pod):
        variants = [View.ACTUAL.obstacles, *(variants if cached.totals[Presence.PROMISED] else ())]
    passes = np.logical_and.reduce([topology.has_value for topology in topologies])
    for presences in variants:
        counts = cached.of(presences)
        matched = [] if counts is None else [occupied(each, counts) for each in topologies]
        if any(mask.any() for mask in matched):
            passes = passes & np.logical_and.reduce(matched)
        elif not ledger.pod_counts.selects(wanted, task):  # A first pod may match itself.
            passes = np.zeros_like(passes)
    return FilterFailure(AFFINITY, ~passes, (wanted,))


def score(ledger: Ledger, task: Task, among: Mask) -> Scores | None:
    pod_counts = ledger.pod_counts
    own, others = task.constraints.preferred_pods, pod_counts.terms_about(task, repel=False)
    if not (own or others):
        return None
    pulls = [(term, pod_counts.of(term.pods)) for term in own]
    pulls += [(each.term, pod_counts.of(each)) for each in others]
    result = None
    for term, cached in pulls:
        if (counts := cached.of(View.IDLE.obstacles)) is not None:
            pull = in_domains(ledger.nodes.label(term.topology), counts) * np.float32(term.weight)
            result = pull if result is None else result + pull
    return None if result is None else scaled(result, among)
