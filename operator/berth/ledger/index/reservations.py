"""Reserved room: who offers it, and who is charged to it."""

from collections.abc import Iterable
from dataclasses import replace

from berth.model.pods import Pod
from berth.model.reservation_terms import Offer, Owner
from berth.model.reservations import Phase, Reservation, ReservationSet, ReservationStatus
from berth.model.selectors import NAME, anchors
from berth.util.containers import Groups
from berth.util.label_index import OWNER, Anchors, PatternIndex
from berth.util.store import Store


class Reserved:
    def __init__(self) -> None:
        self.observed: Store[Reservation] = Store()
        self.sets: Store[ReservationSet] = Store()
        self.assumed: dict[str, ReservationStatus] = {}
        """Statuses that are being written. They are in force until the API shows them."""
        self.current: dict[str, Reservation] = {}
        self.on_node: Groups[str, str] = Groups()
        self.inside: Groups[str, str] = Groups()
        self.placeholders: Groups[str, str] = Groups()
        self.members: Groups[str, str] = Groups()
        self.offers: dict[str, Offer] = {}
        self._by_owner: PatternIndex[str] = PatternIndex()

    def refresh(self, uid: str) -> tuple[Reservation | None, Reservation | None]:
        """Lay the assumed status over the observed Reservation. Returns the old and new result."""
        old, new = self.current.pop(uid, None), self.observed.by_uid.get(uid)
        if new is None or new.status.ended or self.assumed.get(uid) == new.status:
            self.assumed.pop(uid, None)
        if new is not None:
            new = self.current[uid] = _with_status(new, self.assumed.get(uid, new.status))
        for each, sign in ((old, -1), (new, 1)):
            if each and each.status.placed:
                self.on_node.apply(each.status.node, uid, sign)
            if each and each.member_of:
                self.members.apply(each.member_of.uid, uid, sign)
        return old, new

    def usable(self, reservation: Reservation) -> bool:
        """An owner may take it only once the API shows its place, which a restart then keeps."""
        stored = self.observed.by_uid[reservation.uid].status
        return (
            reservation.status.phase is stored.phase is Phase.AVAILABLE
            and reservation.status.node == stored.node
            and not (reservation.terminating or reservation.problem)
        )

    def set_offer(self, uid: str, offer: Offer | None) -> None:
        old = self.offers.pop(uid, None)
        if offer:
            self.offers[uid] = offer
        if old is not offer:
            for each, sign in ((old, -1), (offer, 1)):
                for owner in each.owners if each else ():
                    self._by_owner.apply(uid, _anchors(owner), sign)

    def offered_to(self, pod: Pod) -> list[str]:
        return [uid for uid in self._by_owner.near(pod) if pod.owns(self.offers[uid])]

    def anchors_of(self, uids: Iterable[str]) -> list[Anchors]:
        return [_anchors(owner) for uid in uids for owner in self.offers[uid].owners]

    def consumed_by(self, pod: Pod) -> Reservation | None:
        """The Reservation that a bound pod is charged to, if any."""
        for each in map(self.current.__getitem__, self.on_node[pod.node]):
            if each.status.phase is Phase.AVAILABLE and (
                each.backed_by(pod)
                or pod.ref in each.status.owners
                or (pod.consumes == each.uid and pod.owns(each.offer))
            ):
                return each
        return None


def _with_status(reservation: Reservation, status: ReservationStatus) -> Reservation:
    template = replace(
        reservation.template,
        node=status.node if status.placed else "",
        phase="Succeeded" if status.ended else "Pending",
        deleted=0.0 if reservation.terminating else None,
    )
    return replace(reservation, status=status, template=template)


def _anchors(owner: Owner) -> Anchors:
    if owner.pod and owner.pod.name:
        return [(NAME, owner.pod.name)]
    if owner.controller and owner.controller.name:
        return [(OWNER, owner.controller.name)]
    return anchors(owner.labels)
