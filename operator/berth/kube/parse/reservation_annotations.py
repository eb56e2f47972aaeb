"""Reservation labels and annotations, under Berth's prefix or Koordinator's."""

import json
from collections.abc import Mapping
from typing import Any

from berth.kube.parse import schemas, selectors
from berth.kube.parse.values import EMPTY, Invalid, Json, at_most, json_annotation, positive, quote
from berth.model.objects import ObjectRef
from berth.model.reservation_terms import (
    BERTH_PREFIX,
    KOORDINATOR_PREFIX,
    Owner,
    ReservationAffinity,
    ReservationTerms,
)
from berth.model.selectors import Labels, Terms, int64

PREFIXES = (BERTH_PREFIX, KOORDINATOR_PREFIX)
ALLOCATED = "reservation-allocated"
CURRENT_OWNER = "reservation-current-owner"
OPERATING_MODE = "operating-mode"
WITHHELD = "node.koordinator.sh/reservation"

MOST_OWNERS = 256
MOST_OWNER_REQUIREMENTS = 1024


class Keys:
    """An object's labels or annotations, looked up by the name that follows the prefix."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def prefix(self, name: str) -> str:
        return next((prefix for prefix in PREFIXES if prefix + name in self._values), "")

    def get(self, name: str) -> str | None:
        prefix = self.prefix(name)
        return self._values[prefix + name] if prefix else None

    def json(self, name: str, shape: object) -> Any:
        if not (text := self.get(name)):
            return None
        where = f"annotation {self.prefix(name)}{name}"
        value = json_annotation(text, shape, where)
        refuse_unknown(json.loads(text), value, where)
        return value


def refuse_unknown(raw: Any, known: Any, where: str) -> None:
    """Reject unknown fields. A misspelt field would count as omitted, and match anything."""
    if isinstance(raw, list):
        for index, each in enumerate(raw):
            refuse_unknown(each, known[index], f"{where}[{index}]")
    elif isinstance(raw, dict):
        for key, each in raw.items():
            if key in known:
                refuse_unknown(each, known[key], f"{where}.{key}")
            elif each is not None:
                raise Invalid(f"{where} has an unknown field {quote(key)}")


def owners(raw: list[Json]) -> tuple[Owner, ...]:
    at_most(MOST_OWNERS, raw, "owners")
    found = tuple(
        Owner(
            ObjectRef(*reference(each["object"])[:3]) if "object" in each else None,
            _controller(each["controller"]) if "controller" in each else None,
            selectors.selector(each.get("labelSelector", EMPTY), f"owners[{index}].labelSelector"),
        )
        for index, each in enumerate(raw)
    )
    requirements = [requirement for each in found for requirement in each.labels]
    at_most(MOST_OWNER_REQUIREMENTS, requirements, "requirements in its owners")
    return found


def reference(raw: Json, namespace: str = "") -> ObjectRef:
    return ObjectRef(
        raw.get("namespace", namespace),
        raw.get("name", ""),
        raw.get("uid", ""),
        raw.get("kind", ""),
        raw.get("apiVersion", ""),
        raw.get("controller"),
    )


def options(labels: Labels, annotations: Json) -> Json:
    """The ReservationTerms fields that Reservations and operating pods both set in metadata."""
    restricted = Keys(annotations).json("reservation-restricted-options", {"resources": [str]})
    withheld = EMPTY
    if text := annotations.get(WITHHELD):
        withheld = json_annotation(
            text, {"resources": schemas.QUANTITIES}, f"annotation {WITHHELD}"
        )
    return {
        "labels": labels,
        "order": int64(Keys(labels).get("reservation-order") or "") or 0,
        "restricted_to": frozenset((restricted or EMPTY).get("resources", ())),
        "withheld": positive(withheld.get("resources"), WITHHELD),
    }


def operating(labels: Labels, annotations: Json) -> ReservationTerms | None:
    if Keys(labels).get(OPERATING_MODE) != "Reservation":
        return None
    keys = Keys(annotations)
    claimant = keys.json(CURRENT_OWNER, schemas.REFERENCE)
    return ReservationTerms(
        owners=owners(keys.json("reservation-owners", schemas.OWNERS) or []),
        prefix=Keys(labels).prefix(OPERATING_MODE),
        claimant=reference(claimant) if claimant else None,
        **options(labels, annotations),
    )


def reservation_affinity(labels: Labels, annotations: Json) -> ReservationAffinity:
    keys, required = Keys(annotations), "reservation-affinity"
    affinity = keys.json(required, schemas.RESERVATION_AFFINITY) or EMPTY
    exact = keys.json("exact-match-reservation", {"resourceNames": [str]}) or EMPTY
    terms: Terms = ((),)
    if (raw := affinity.get(schemas.REQUIRED)) is not None:
        terms = selectors.node_terms(raw.get("reservationSelectorTerms"), required, strict=True)
    base = selectors.selector({"matchLabels": affinity.get("reservationSelector")}, required)
    ignores = Keys(labels).get("reservation-ignored") == "true"
    if ignores and keys.get(required) is not None:
        raise Invalid("it both requires a reservation and ignores them")
    return ReservationAffinity(
        required=keys.get(required) is not None,
        name=affinity.get("name", ""),
        terms=tuple(base + term for term in terms),
        tolerations=selectors.tolerations(affinity.get("tolerations")),
        exact=frozenset(exact.get("resourceNames", ())),
        ignores=ignores,
        prefix=keys.prefix(required) or keys.prefix("exact-match-reservation"),
        annotated=tuple(prefix for prefix in PREFIXES if annotations.get(prefix + ALLOCATED)),
    )


def consumes(metadata: Json) -> str:
    """The UID in a `reservation-allocated` annotation that came with the pod's Binding.

    Creating or editing a pod records a manager for each field that is set, and a Binding does not.
    So an annotation that has a manager was not set by a Binding, and is ignored.
    """
    managed = [
        entry.get("fieldsV1", EMPTY).get("f:metadata", EMPTY).get("f:annotations", EMPTY)
        for entry in metadata.get("managedFields") or ()
    ]
    for key in (prefix + ALLOCATED for prefix in PREFIXES):
        text = metadata["annotations"].get(key)
        if text and managed and not any(f"f:{key}" in each for each in managed):
            try:
                return str(json_annotation(text, schemas.REFERENCE, key).get("uid", ""))
            except Invalid:
                continue
    return ""


def _controller(raw: Json) -> ObjectRef:
    found = reference(raw)
    # A pod's Deployment is known by name, from its ReplicaSet's name, but not by UID.
    return found._replace(uid="") if found.kind == "Deployment" else found
