"""Who may use the capacity that a Reservation or an operating pod reserves, and how."""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.constraints import Taint, Toleration
from berth.model.objects import ObjectRef
from berth.model.resources import Resources
from berth.model.selectors import Labels, Selector, Terms

BERTH_PREFIX = "berth.dev/"
KOORDINATOR_PREFIX = "scheduling.koordinator.sh/"


class Owner(NamedTuple):
    """One item of `owners`. A pod must match every field that is set."""

    pod: ObjectRef | None = None
    controller: ObjectRef | None = None
    labels: Selector = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ReservationTerms:
    owners: tuple[Owner, ...]
    prefix: str = BERTH_PREFIX
    labels: Labels = field(default_factory=dict)
    order: int = 0
    once: bool = True
    restricted: bool = False
    restricted_to: frozenset[str] = frozenset()
    withheld: Resources = field(default_factory=dict)
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    claimant: ObjectRef | None = None
    """The pod that an operating pod's capacity is being handed over to."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ReservationAffinity:
    """A pod's requirements on the Reservations and operating pods that it may use."""

    required: bool = False
    name: str = ""
    terms: Terms = ((),)
    tolerations: tuple[Toleration, ...] = ()
    exact: frozenset[str] = frozenset()
    ignores: bool = False
    prefix: str = ""
    """The prefix of the pod's own annotations, if any. Berth annotates it with the same one."""
    annotated: tuple[str, ...] = ()
    """The prefixes under which it already has a `reservation-allocated` annotation."""


NO_AFFINITY = ReservationAffinity()
