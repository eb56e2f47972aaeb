"""Inter-pod affinity and anti-affinity, in both directions."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.charges import Presence
from berth.ledger.index.node_table import Mask, Scores
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.selectors import PodSelector
from berth.placement.base import Refusal, When, in_domains, occupied, scaled

AFFINITY = "node(s) didn't match pod affinity rules"
ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
EXISTING = "node(s) didn't satisfy existing pods anti-affinity rules"

_REAL = (Presence.LIVE, Presence.LEAVING, Presence.STUCK)


def repulsions(ledger: Ledger, pod: Pod, when: When) -> Iterator[Refusal]:
    tallies, nodes = ledger.tallies, ledger.nodes
    for term in pod.constraints.anti_affinity:
        if (counts := tallies.of(term.pods).of(when.obstacles)) is not None:
            taken = occupied(nodes.label(term.topology), counts)
            yield Refusal(ANTI_AFFINITY, taken, (term.pods,), counts)
    for held in tallies.terms_about(pod, repel=True):
        if (counts := tallies.of(held).of(when.obstacles)) is not None:
            taken = occupied(nodes.label(held.term.topology), counts)
            yield Refusal(EXISTING, taken, (held, "namespaces"), counts)


def attraction(ledger: Ledger, pod: Pod, when: When) -> Refusal:
    terms = pod.constraints.affinity
    wanted = PodSelector(
        tuple(requirement for term in terms for requirement in term.pods.labels),
        tuple(scope for term in terms for scope in term.pods.scopes),
    )
    topologies = [ledger.nodes.label(term.topology) for term in terms]
    tally = ledger.tallies.of(wanted)
    # A promise may be revoked, so a pod that binds now must be right with and without it.
    views = [when.obstacles]
    if when is When.NOW and not pod.template:
        views = [_REAL, when.obstacles] if tally.totals[Presence.PROMISED] else [_REAL]
    passes = np.logical_and.reduce([topology.given for topology in topologies])
    for view in views:
        counts = tally.of(view)
        company = [] if counts is None else [occupied(each, counts) for each in topologies]
        if any(mask.any() for mask in company):
            passes = passes & np.logical_and.reduce(company)
        elif not ledger.tallies.selects(wanted, pod):  # Else it is the first of its kind.
            passes = np.zeros_like(passes)
    return Refusal(AFFINITY, ~passes, (wanted,))


def score(ledger: Ledger, pod: Pod, among: Mask) -> Scores | None:
    tallies = ledger.tallies
    own, others = pod.constraints.preferred_pods, tallies.terms_about(pod, repel=False)
    if not (own or others):
        return None
    pulls = [(term, tallies.of(term.pods)) for term in own]
    pulls += [(each.term, tallies.of(each)) for each in others]
    result = None
    for term, tally in pulls:
        if (counts := tally.of(When.NOW.obstacles)) is not None:
            pull = in_domains(ledger.nodes.label(term.topology), counts) * np.float32(term.weight)
            result = pull if result is None else result + pull
    return None if result is None else scaled(result, among)
