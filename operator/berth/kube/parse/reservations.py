"""Reservations, Berth's and Koordinator's, and ReservationSets."""

import hashlib
import json
import math
from dataclasses import replace

from berth.kube.parse import (
    claims,
    limits,
    queues,
    requests,
    reservation_annotations,
    schemas,
    selectors,
    templates,
)
from berth.kube.parse.constraints import constraints
from berth.kube.parse.pods import checked_requests, gpu_fraction
from berth.kube.parse.values import (
    EMPTY,
    Invalid,
    Json,
    check_size,
    checked,
    duration,
    identity,
    instant,
    positive,
    typed,
)
from berth.kube.wellknown import REVISION
from berth.model.gangs import Membership
from berth.model.objects import ObjectRef
from berth.model.reservation_terms import BERTH_PREFIX, KOORDINATOR_PREFIX, ReservationTerms
from berth.model.reservations import (
    Condition,
    ObjectTemplate,
    Phase,
    Reservation,
    ReservationSet,
    ReservationStatus,
    ReservationTask,
    SetStatus,
)
from berth.model.resources import NOTHING, PODS
from berth.model.selectors import int64
from berth.model.tasks import Reason, ScheduledCondition, Timing
from berth.model.times import NEVER

_DEFAULT_TTL = "24h"
_HIGHEST_PRIORITY = 2**31 - 1
_STATUS = {
    **dict.fromkeys(("phase", "nodeName", "nominatedNodeName"), str),
    **dict.fromkeys(("allocatable", "allocated"), schemas.QUANTITIES),
    "devices": [claims.STORED_DEVICE],
    **{key: [schemas.REFERENCE] for key in ("currentOwners", "victims")},
    "conditions": [
        dict.fromkeys(("type", "status", "reason", "message", "lastTransitionTime"), str)
    ],
}


def reservation(raw: Json) -> Reservation:
    metadata, spec = raw["metadata"], raw.get("spec") or EMPTY
    group = raw["apiVersion"].partition("/")[0]
    own = group == "berth.dev"
    status, created = _status(raw.get("status") or EMPTY), instant(metadata["creationTimestamp"])
    sets = (
        each for each in metadata.get("ownerReferences") or () if each["kind"] == "ReservationSet"
    )
    owner = next(sets, None) if own else None
    value = Reservation(
        **identity(raw),
        group=group,
        template=ReservationTask(
            **identity(raw),
            requests=NOTHING,
            created=created,
            scheduler=_own_scheduler(spec) if own else _scheduler(spec) or "default-scheduler",
            gang=Membership(owner["name"]) if owner else None,
            condition=status.scheduled_condition(),
        ),
        terms=ReservationTerms(owners=(), once=spec.get("allocateOnce", True)),
        terminating="deletionTimestamp" in metadata,
        member_of=ObjectRef(name=owner["name"], uid=owner["uid"]) if owner else None,
        revision=(metadata.get("annotations") or EMPTY).get(REVISION, ""),
        status=status,
    )
    try:
        starts, expires = _period(spec, created)
        value = replace(value, starts=starts, expires=expires)
        return _complete(value, raw)
    except Invalid as error:
        problem = ScheduledCondition(Reason.INVALID, f"The Reservation is not valid: {error}.")
        return replace(
            value, problem=problem.message, template=replace(value.template, problem=problem)
        )


def reservation_set(raw: Json) -> ReservationSet:
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or EMPTY
    template, problem, expires, member = spec["template"], "", NEVER, ObjectTemplate("", "")
    try:
        check_size(template, "template")
        _, expires = _period(template["spec"], instant(metadata["creationTimestamp"]))
        member = _object_template("", templates.member(metadata, template, expires))
    except Invalid as error:
        problem = f"The ReservationSet is not valid: {error}."
    return ReservationSet(
        **identity(raw),
        problem=problem,
        replicas=spec.get("replicas", 1),
        member=member,
        expires=expires,
        scheduler=_own_scheduler(template["spec"]),
        required_topology=spec.get("topologyKey", ""),
        terminating="deletionTimestamp" in metadata,
        status=SetStatus(
            status.get("replicas", 0),
            status.get("placed", 0),
            status.get("available", 0),
            Phase(status["phase"]) if "phase" in status else None,
            status.get("message", ""),
        ),
    )


def _complete(value: Reservation, raw: Json) -> Reservation:
    metadata, spec = raw["metadata"], raw.get("spec") or EMPTY
    template = checked(spec.get("template", EMPTY), schemas.TEMPLATE, "template")
    inner, pod_spec = template.get("metadata", EMPTY), template.get("spec", EMPTY)
    labels = inner.get("labels", EMPTY) | (metadata.get("labels") or EMPTY)
    annotations = inner.get("annotations", EMPTY) | (metadata.get("annotations") or EMPTY)
    namespace, backed = inner.get("namespace") or "default", spec.get("backing") == "Pod"
    refs, fraction = claims.references(pod_spec, EMPTY), gpu_fraction(annotations)
    for fault, message in (
        (not spec.get("owners"), "it has no owners"),
        (not pod_spec.get("containers"), "template.spec has no containers"),
        (spec.get("preAllocation"), "preAllocation is not supported"),
        (fraction, fraction.rstrip(".")),
        (
            any(each.claim for each in refs),
            "its template may name only claim templates, not claims",
        ),
        (refs and value.group != "berth.dev", "only a berth.dev Reservation can hold DRA devices"),
        (refs and backed, "backing: Pod cannot be used with resourceClaims"),
        (backed and not value.terms.once, "backing: Pod needs allocateOnce"),
        (spec.get("evictAtStart") and not value.starts, "evictAtStart needs startsAt"),
    ):
        if fault:
            raise Invalid(message)
    limits.check_rules(pod_spec)
    by_label = int64(labels.get("koordinator.sh/priority", ""))
    pod = replace(
        value.template,
        namespace=namespace,
        labels=labels,
        requests=checked_requests(requests.effective(pod_spec, EMPTY)),
        constraints=constraints(pod_spec, namespace, value.name, labels, template=True),
        claim_refs=refs,
        priority=pod_spec.get("priority", _HIGHEST_PRIORITY if by_label is None else by_label),
        queue=queues.queue_name(labels, annotations),
        timing=Timing(value.expires - max(value.starts, value.template.created), 0),
    )
    owners = checked(spec["owners"], schemas.OWNERS, "owners")
    reservation_annotations.refuse_unknown(spec["owners"], owners, "owners")
    terms = ReservationTerms(
        owners=reservation_annotations.owners(owners),
        prefix=BERTH_PREFIX if value.group == "berth.dev" else KOORDINATOR_PREFIX,
        once=value.terms.once,
        restricted=spec.get("allocatePolicy") == "Restricted",
        unschedulable=spec.get("unschedulable", False),
        taints=selectors.taints(spec.get("taints")),
        **reservation_annotations.options(labels, annotations),
    )
    if backed:
        prefix = f"{value.name[:40].rstrip('.-')}-"
        full, empty = templates.placeholders(raw, pod, pod_spec, annotations)
        value = replace(
            value,
            full_placeholder=_object_template(prefix, full),
            empty_placeholder=_object_template(prefix, empty) if value.starts else None,
        )
    counts_pods = any(
        PODS in amounts
        for container in pod_spec["containers"]
        for amounts in container.get("resources", EMPTY).values()
    )
    return replace(
        value,
        template=pod,
        terms=terms,
        counts_pods=counts_pods,
        evict_at_start=bool(spec.get("evictAtStart")),
        survives_node_loss=spec.get("onNodeLoss") == "Replace",
    )


def _object_template(prefix: str, manifest: Json) -> ObjectTemplate:
    text = json.dumps(manifest, sort_keys=True)
    return ObjectTemplate(prefix + hashlib.sha256(text.encode()).hexdigest()[:10], text)


def _own_scheduler(spec: Json) -> str:
    """The scheduler name of a berth.dev object, with `koord-scheduler` treated as unset.

    Koordinator never reads Berth's kinds, so that name is left over from a converted manifest.
    """
    return "" if (name := _scheduler(spec)) == "koord-scheduler" else name


def _scheduler(spec: Json) -> str:
    """Read schedulerName without validation, so a malformed Reservation still has a scheduler."""
    value: object = spec
    for key in ("template", "spec", "schedulerName"):
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def _period(spec: Json, created: float) -> tuple[float, float]:
    """The start and expiry. Expiry is a whole second, so a set's members can copy it exactly."""
    starts = instant(spec["startsAt"], "startsAt") if spec.get("startsAt") else 0.0
    if spec.get("expires"):
        expires = math.ceil(instant(spec["expires"], "expires"))
        if expires <= starts:
            raise Invalid("it expires before it starts")
        return starts, expires
    ttl = duration(spec.get("ttl") or _DEFAULT_TTL, "ttl")
    return starts, math.ceil((starts or created) + ttl) if ttl else NEVER


def _status(raw: Json) -> ReservationStatus:
    try:
        raw = typed(raw, _STATUS, "status")
        return ReservationStatus(
            phase=Phase(raw.get("phase") or Phase.PENDING),
            node=raw.get("nodeName", ""),
            nominated=raw.get("nominatedNodeName", ""),
            allocatable=positive(raw.get("allocatable"), "allocatable"),
            allocated=positive(raw.get("allocated"), "allocated"),
            devices=tuple(map(claims.from_stored, raw.get("devices") or ())),
            owners=tuple(map(_pod, raw.get("currentOwners") or ())),
            victims=tuple(map(_pod, raw.get("victims") or ())),
            conditions=tuple(map(condition, raw.get("conditions") or ())),
        )
    except (Invalid, KeyError, ValueError):
        return ReservationStatus()  # Only a scheduler writes it, so ours will replace it.


def _pod(raw: Json) -> ObjectRef:
    return ObjectRef(raw.get("namespace", ""), raw.get("name", ""), raw.get("uid", ""))


def condition(raw: Json) -> Condition:
    since = instant(raw["lastTransitionTime"]) if raw.get("lastTransitionTime") else 0.0
    status = raw.get("status") == "True"
    return Condition(
        raw.get("type", ""), status, raw.get("reason", ""), raw.get("message", ""), since
    )
