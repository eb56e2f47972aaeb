"""Reservations and operating pods, their owners, and the pods that are charged to them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType

from berth.model.holds import Hold
from berth.model.pods import Pod
from berth.model.reservation_terms import Owner, ReservationTerms
from berth.model.reservations import Phase, Reservation, ReservationSet, ReservationStatus
from berth.model.selectors import NAME, Selector, equals
from berth.model.times import NEVER
from berth.util.containers import ReadOnlyMultiMap
from berth.util.label_index import OWNER, SelectorIndex
from berth.util.store import Store


class ReservationIndex:
    def __init__(self) -> None:
        self.observed: Store[Reservation] = Store()
        self.sets: Store[ReservationSet] = Store()
        self._assumed: dict[str, ReservationStatus] = {}
        self.assumed: Mapping[str, ReservationStatus] = MappingProxyType(self._assumed)
        """Statuses that are being written. They are in force until the API shows them."""
        self._effective: dict[str, Reservation] = {}
        self.effective: Mapping[str, Reservation] = MappingProxyType(self._effective)
        self.on_node: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        self.consumers: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        self.placeholders: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        self.members: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        self._terms: dict[str, ReservationTerms] = {}
        self.terms: Mapping[str, ReservationTerms] = MappingProxyType(self._terms)
        self._by_owner: SelectorIndex[str] = SelectorIndex()

    def _refresh(
        self, uid: str, resolve: Callable[[Reservation], Reservation]
    ) -> tuple[Reservation | None, Reservation | None]:
        """Apply the assumed status to the observed Reservation. Returns the old and new result."""
        old, new = self._effective.pop(uid, None), self.observed.by_uid.get(uid)
        if new is None or new.status.ended or self._assumed.get(uid) == new.status:
            self._assumed.pop(uid, None)
        if new is not None:
            new = resolve(_with_status(new, self._assumed.get(uid, new.status)))
            self._effective[uid] = new
        for each, sign in ((old, -1), (new, 1)):
            if each and each.status.placed:
                self.on_node._apply(each.status.node, uid, sign)
            if each and each.member_of:
                self.members._apply(each.member_of.uid, uid, sign)
        return old, new

    def usable(self, reservation: Reservation) -> bool:
        """Whether owners may use it. The API must show its node, so that a restart keeps that."""
        stored = self.observed.by_uid[reservation.uid].status
        return (
            reservation.status.phase is stored.phase is Phase.AVAILABLE
            and reservation.status.node == stored.node
            and not (reservation.terminating or reservation.problem)
        )

    def _set_terms(self, uid: str, terms: ReservationTerms | None) -> None:
        old = self._terms.pop(uid, None)
        if terms:
            self._terms[uid] = terms
        if old is not terms:
            for each, sign in ((old, -1), (terms, 1)):
                for owner in each.owners if each else ():
                    self._by_owner.apply(uid, _selector(owner), sign)

    def offered_to(self, pod: Pod) -> list[str]:
        return [uid for uid in self._by_owner.candidates(pod) if pod.owns(self._terms[uid])]

    def selectors_of(self, uids: Iterable[str]) -> list[Selector]:
        return [_selector(owner) for uid in uids for owner in self._terms[uid].owners]

    def held_within(self, hold: Hold) -> Reservation | None:
        """The Reservation that a hold is charged to, if any."""
        source = hold.allocation.source
        found = self._effective.get(source.uid) if source else None
        available = found and found.status.phase is Phase.AVAILABLE
        return found if found and available and found.status.node == hold.node else None

    def consumed_by(self, pod: Pod) -> Reservation | None:
        """The Reservation that a bound pod is charged to, if any."""
        for each in map(self._effective.__getitem__, self.on_node[pod.node]):
            if each.status.phase is Phase.AVAILABLE and (
                each.backed_by(pod) or pod.ref in each.status.owners or each.admitted(pod)
            ):
                return each
        return None

    def evicts_at(self, pod: Pod) -> float:
        """The start of the first booking that was made over a bound pod."""
        if pod.node not in self.on_node:
            return NEVER
        there = map(self._effective.__getitem__, self.on_node[pod.node])
        starts = (e.starts for e in there if e.evict_at_start and pod.ref in e.status.victims)
        return min(starts, default=NEVER)


def _with_status(reservation: Reservation, status: ReservationStatus) -> Reservation:
    template = replace(
        reservation.template,
        node=status.node if status.placed else "",
        ended=status.ended,
        being_deleted=reservation.terminating,
    )
    return replace(reservation, status=status, template=template)


def _selector(owner: Owner) -> Selector:
    """What the indexes can tell of the pods that an owner matches."""
    names = {NAME: owner.pod and owner.pod.name, OWNER: owner.controller and owner.controller.name}
    return (*owner.labels, *equals({key: name for key, name in names.items() if name}))
