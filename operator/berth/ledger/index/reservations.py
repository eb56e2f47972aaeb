"""Reserved room: who offers it, and who is charged to it."""

from collections.abc import Iterable
from dataclasses import replace

from berth.model.pods import Pod
from berth.model.reservation_terms import Owner, ReservationTerms
from berth.model.reservations import Phase, Reservation, ReservationSet, ReservationStatus
from berth.model.selectors import NAME, index_keys
from berth.util.containers import MultiMap
from berth.util.label_index import OWNER, IndexKeys, SelectorIndex
from berth.util.store import Store


class ReservationIndex:
    def __init__(self) -> None:
        self.observed: Store[Reservation] = Store()
        self.sets: Store[ReservationSet] = Store()
        self.assumed: dict[str, ReservationStatus] = {}
        """Statuses that are being written. They are in force until the API shows them."""
        self.effective: dict[str, Reservation] = {}
        self.on_node: MultiMap[str, str] = MultiMap()
        self.consumers: MultiMap[str, str] = MultiMap()
        self.placeholders: MultiMap[str, str] = MultiMap()
        self.members: MultiMap[str, str] = MultiMap()
        self.terms: dict[str, ReservationTerms] = {}
        self._by_owner: SelectorIndex[str] = SelectorIndex()

    def refresh(self, uid: str) -> tuple[Reservation | None, Reservation | None]:
        """Lay the assumed status over the observed Reservation. Returns the old and new result."""
        old, new = self.effective.pop(uid, None), self.observed.by_uid.get(uid)
        if new is None or new.status.ended or self.assumed.get(uid) == new.status:
            self.assumed.pop(uid, None)
        if new is not None:
            new = self.effective[uid] = _with_status(new, self.assumed.get(uid, new.status))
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

    def set_terms(self, uid: str, terms: ReservationTerms | None) -> None:
        old = self.terms.pop(uid, None)
        if terms:
            self.terms[uid] = terms
        if old is not terms:
            for each, sign in ((old, -1), (terms, 1)):
                for owner in each.owners if each else ():
                    self._by_owner.apply(uid, _index_keys(owner), sign)

    def offered_to(self, pod: Pod) -> list[str]:
        return [uid for uid in self._by_owner.candidates(pod) if pod.owns(self.terms[uid])]

    def index_keys_of(self, uids: Iterable[str]) -> list[IndexKeys]:
        return [_index_keys(owner) for uid in uids for owner in self.terms[uid].owners]

    def consumed_by(self, pod: Pod) -> Reservation | None:
        """The Reservation that a bound pod is charged to, if any."""
        for each in map(self.effective.__getitem__, self.on_node[pod.node]):
            if each.status.phase is Phase.AVAILABLE and (
                each.backed_by(pod)
                or pod.ref in each.status.owners
                or (pod.reservation_uid == each.uid and pod.owns(each.terms))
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


def _index_keys(owner: Owner) -> IndexKeys:
    if owner.pod and owner.pod.name:
        return [(NAME, owner.pod.name)]
    if owner.controller and owner.controller.name:
        return [(OWNER, owner.controller.name)]
    return index_keys(owner.labels)
