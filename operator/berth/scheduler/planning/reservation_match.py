"""The reserved room that a pod may use, best first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.constraints import CORDON, untolerated
from berth.model.objects import ObjectRef
from berth.model.pods import ExpectedMember, Pod
from berth.model.reservation_terms import ReservationTerms
from berth.model.reservations import Phase
from berth.model.resources import NOTHING, PODS, Resources, excess, total
from berth.model.selectors import NAME, matches
from berth.model.tasks import Task
from berth.model.times import NEVER


class MatchedReservation(NamedTuple):
    """A Reservation or an operating pod, open to one of its owners."""

    ref: ObjectRef
    node_info: NodeInfo
    terms: ReservationTerms
    amounts: Resources
    occupant: Pod | None
    """The pod that has to go first: the operating pod itself, or a placeholder."""
    expires: float = NEVER

    @property
    def excluded_charges(self) -> list[str]:
        """The charges that are left out when an owner is placed. An operating pod's is not."""
        return [] if self.is_operating_pod else [self.ref.uid]

    @property
    def is_operating_pod(self) -> bool:
        return self.occupant is not None and self.occupant.uid == self.ref.uid


def ignores(ledger: Ledger, task: Task) -> bool:
    """Whether it may use any unconsumed reserved room, which only listed namespaces may."""
    asks = isinstance(task, Pod) and task.reservation_affinity.ignores
    return asks and task.namespace in ledger.settings.reservations.ignore_namespaces


def is_required(task: Task) -> bool:
    """Whether it may run only in reserved room."""
    return isinstance(task, Pod) and (task.reservation_affinity.required or task.is_placeholder)


def matching_reservations(ledger: Ledger, pod: Task) -> list[MatchedReservation]:
    if not (ledger.reservations.terms and isinstance(pod, Pod)) or ignores(ledger, pod):
        return []
    if pod.placeholder_for:
        return _for_placeholder(ledger, pod)
    found = (match(ledger, uid, pod) for uid in ledger.reservations.offered_to(pod))
    usable = [each for each in found if each and _suits(each, pod)]
    if isinstance(pod, ExpectedMember):  # A hand-over needs an owner that exists.
        usable = [each for each in usable if each.occupant is None]
    return sorted(usable, key=lambda each: _preference(ledger, each, pod))


def booked_node(ledger: Ledger, task: Task) -> NodeInfo | None:
    """The node of the booking whose empty placeholder the task is."""
    backed = ledger.reservations.effective.get(task.placeholder_for) if type(task) is Pod else None
    if not (backed and backed.status.phase is Phase.WAITING and backed.placeholder):
        return None
    assert isinstance(task, Pod)
    is_own = backed.backed_by(task) and task.name == backed.placeholder.name
    # A tenant can imitate it, and must not get room that way.
    is_empty = task.requests.keys() <= {PODS}
    return ledger.nodes.live(backed.status.node) if is_own and is_empty else None


def _for_placeholder(ledger: Ledger, pod: Pod) -> list[MatchedReservation]:
    """Match a placeholder to the whole of its Reservation, whatever the terms for owners."""
    backed = ledger.reservations.effective.get(pod.placeholder_for)
    wanted = backed.placeholder if backed and backed.backed_by(pod) else None
    own = match(ledger, pod.placeholder_for, pod) if wanted and wanted.name == pod.name else None
    if own is None or own.occupant:
        return []
    return [own._replace(terms=replace(own.terms, restricted=False, withheld=NOTHING))]


def match(ledger: Ledger, uid: str, pod: Pod) -> MatchedReservation | None:
    terms, charge = ledger.reservations.terms.get(uid), ledger.charges.get(uid)
    node_info = charge and ledger.nodes.live(charge.node)
    if not (terms and charge and node_info):
        return None
    if reservation := ledger.reservations.effective.get(uid):
        pods, consumers = ledger.pods.by_uid, ledger.reservations.consumers[uid]
        inside = [pods.get(each) or ledger.expected[each] for each in consumers]
        if terms.once and any(not each.placeholder_for or not each.node for each in inside):
            return None
        occupant = next((each for each in inside if each.placeholder_for), None)
        amounts = reservation.status.allocatable
        return MatchedReservation(
            reservation.ref, node_info, terms, amounts, occupant, reservation.expires
        )
    unclaimed = terms.claimant is None or terms.claimant.uid == pod.uid
    holder = ledger.pods.by_uid[uid]
    ready = holder.ready and holder.phase == "Running" and uid not in ledger.preemptor_of
    # Were operating pods to take each other over, a warm pool would never come to rest.
    if ready and unclaimed and not pod.terms:
        return MatchedReservation(holder.ref, node_info, terms, holder.requests, holder)
    return None


def within_policy(ledger: Ledger, found: MatchedReservation, task: Task, *, later: bool) -> bool:
    """Whether a Restricted source has enough left. An Aligned one lets the pod spill over."""
    terms = found.terms
    if not terms.restricted:
        return True
    capped = (found.amounts.keys() & terms.restricted_to) or found.amounts.keys()
    used = total((terms.withheld, *_charged(ledger, found, later=later)))
    rest = excess(found.amounts, used)
    return all(task.requests.get(name, 0) <= rest.get(name, 0) for name in capped)


def _charged(ledger: Ledger, found: MatchedReservation, *, later: bool) -> Iterator[Resources]:
    for uid in ledger.reservations.consumers[found.ref.uid]:
        charge = ledger.charges[uid]
        if not charge.task.is_placeholder:
            yield charge.from_future if later else charge.task.requests


def _suits(found: MatchedReservation, pod: Pod) -> bool:
    affinity, terms = pod.reservation_affinity, found.terms
    if any(pod.requests.get(name) != found.amounts.get(name) for name in affinity.exact):
        return False
    if affinity.name:
        return affinity.name == found.ref.name
    if not affinity.required and not (pod.requests.keys() & found.amounts.keys()) - {PODS}:
        return False
    taints = (*terms.taints, CORDON) if terms.unschedulable else terms.taints
    if any(each.effect != "PreferNoSchedule" for each in untolerated(taints, affinity.tolerations)):
        return False
    if affinity.terms == ((),):
        return True
    assert found.node_info.node is not None
    labels = {**found.node_info.node.labels, **terms.labels, NAME: found.ref.name}
    return any(matches(term, labels) for term in affinity.terms)


def _preference(ledger: Ledger, found: MatchedReservation, pod: Pod) -> tuple[object, ...]:
    """A hand-over that was begun, then idle room, then the order label, then the tightest fit."""
    used = total((pod.requests, *_charged(ledger, found, later=True)))
    parts = [used.get(name, 0) / size for name, size in found.amounts.items() if name != PODS]
    tightness = sum(part for part in parts if part <= 1) / max(len(parts), 1)
    terms = found.terms
    return (
        terms.claimant is None,
        found.occupant is not None,
        terms.order or NEVER,
        -tightness,
        found.ref.name,
    )
