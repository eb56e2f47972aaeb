"""The reserved room that a pod may use, best first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from berth.ledger.index.node_info import Room
from berth.ledger.ledger import Ledger
from berth.model.constraints import CORDON, untolerated
from berth.model.objects import Ref
from berth.model.pods import Pod
from berth.model.reservation_terms import Offer
from berth.model.resources import NOTHING, PODS, Resources, excess, total
from berth.model.selectors import NAME, matches
from berth.model.times import NEVER


class Source(NamedTuple):
    """A Reservation or an operating pod, open to one of its owners."""

    ref: Ref
    room: Room
    offer: Offer
    amounts: Resources
    occupant: Pod | None
    """The pod that has to go first: the operating pod itself, or a placeholder."""
    expires: float = NEVER

    @property
    def lifted(self) -> list[str]:
        """What does not compete with the owner. An operating pod is real, so it does."""
        return [] if self.ref.namespace else [self.ref.uid]


def ignores(ledger: Ledger, pod: Pod) -> bool:
    """Whether it may use any unconsumed reserved room. In other namespaces the label is idle."""
    return pod.wish.ignores and pod.namespace in ledger.settings.reservations.ignore_namespaces


def sources(ledger: Ledger, pod: Pod) -> list[Source]:
    if pod.template or ignores(ledger, pod):
        return []
    if pod.backs:
        return _for_placeholder(ledger, pod)
    found = (source(ledger, uid, pod) for uid in ledger.reserved.offered_to(pod))
    usable = [each for each in found if each and _suits(each, pod)]
    return sorted(usable, key=lambda each: _preference(ledger, each, pod))


def _for_placeholder(ledger: Ledger, pod: Pod) -> list[Source]:
    """It fills the whole of its Reservation, whatever the terms are for owners."""
    backed = ledger.reserved.current.get(pod.backs)
    wanted = backed.placeholder if backed and backed.backed_by(pod) else None
    own = source(ledger, pod.backs, pod) if wanted and wanted.name == pod.name else None
    if own is None or own.occupant:
        return []
    return [own._replace(offer=replace(own.offer, restricted=False, withheld=NOTHING))]


def source(ledger: Ledger, uid: str, pod: Pod) -> Source | None:
    offer, charge = ledger.reserved.offers.get(uid), ledger.charges.get(uid)
    room = charge and ledger.nodes.live(charge.node)
    if not (offer and charge and room):
        return None
    if reservation := ledger.reserved.current.get(uid):
        inside = [ledger.charges[each].pod for each in ledger.reserved.inside[uid]]
        if offer.once and any(not each.backs or not each.node for each in inside):
            return None
        occupant = next((each for each in inside if each.backs), None)
        amounts = reservation.status.allocatable
        return Source(reservation.ref, room, offer, amounts, occupant, reservation.expires)
    unclaimed = offer.claimant is None or offer.claimant.uid == pod.uid
    holder = charge.pod
    ready = holder.ready and holder.phase == "Running" and uid not in ledger.evictions
    # Were operating pods to take each other over, a warm pool would never come to rest.
    if ready and unclaimed and not pod.offer:
        return Source(holder.ref, room, offer, holder.requests, holder)
    return None


def within_policy(ledger: Ledger, found: Source, pod: Pod, *, later: bool) -> bool:
    """Whether a Restricted source has enough left. An Aligned one lets the pod spill over."""
    offer = found.offer
    if not offer.restricted:
        return True
    capped = (found.amounts.keys() & offer.restricted_to) or found.amounts.keys()
    used = total((offer.withheld, *_charged(ledger, found, later=later)))
    rest = excess(found.amounts, used)
    return all(pod.requests.get(name, 0) <= rest.get(name, 0) for name in capped)


def _charged(ledger: Ledger, found: Source, *, later: bool) -> Iterator[Resources]:
    for uid in ledger.reserved.inside[found.ref.uid]:
        charge = ledger.charges[uid]
        if not charge.pod.backs:
            yield charge.later if later else charge.pod.requests


def _suits(found: Source, pod: Pod) -> bool:
    wish, offer = pod.wish, found.offer
    if any(pod.requests.get(name) != found.amounts.get(name) for name in wish.exact):
        return False
    if wish.name:
        return wish.name == found.ref.name
    if not wish.required and not (pod.requests.keys() & found.amounts.keys()) - {PODS}:
        return False
    taints = (*offer.taints, CORDON) if offer.unschedulable else offer.taints
    if any(each.effect != "PreferNoSchedule" for each in untolerated(taints, wish.tolerations)):
        return False
    if wish.terms == ((),):
        return True
    assert found.room.node is not None
    labels = {**found.room.node.labels, **offer.labels, NAME: found.ref.name}
    return any(matches(term, labels) for term in wish.terms)


def _preference(ledger: Ledger, found: Source, pod: Pod) -> tuple[object, ...]:
    """A hand-over that was begun, then idle room, then the order label, then the tightest fit."""
    used = total((pod.requests, *_charged(ledger, found, later=True)))
    parts = [used.get(name, 0) / size for name, size in found.amounts.items() if name != PODS]
    tightness = sum(part for part in parts if part <= 1) / max(len(parts), 1)
    offer = found.offer
    return (
        offer.claimant is None,
        found.occupant is not None,
        offer.order or NEVER,
        -tightness,
        found.ref.name,
    )
