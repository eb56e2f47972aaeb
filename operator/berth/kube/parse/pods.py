"""Parse a pod. Even an invalid pod is parsed far enough to be counted on its node."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from sys import intern

from berth.kube.parse import (
    claims,
    gang_options,
    gangs,
    limits,
    positions,
    queues,
    record,
    requests,
    reservation_annotations,
)
from berth.kube.parse.constraints import constraints
from berth.kube.parse.values import (
    EMPTY,
    Invalid,
    Json,
    at_most,
    duration,
    identity,
    instant,
    largest_amount,
    quote,
)
from berth.kube.wellknown import BORROWED_UNTIL, CHECKPOINTED_AT, MOVABLE, PLACEHOLDER
from berth.model import sentences
from berth.model.constraints import Constraints
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.reservation_terms import NO_AFFINITY
from berth.model.resources import Resources
from berth.model.selectors import CONTROLLER, Labels
from berth.model.tasks import Reason, ScheduledCondition, Timing
from berth.model.times import NEVER
from berth.model.workloads import REPLICATED

MOST_RESOURCES = 64

Parser = Callable[..., object]

_KOORDINATOR_NETWORK = f"{gang_options.KOORDINATOR_PREFIX}network-topology-spec"
_RULES = ("affinity", "topologySpreadConstraints")
_FALLBACKS = ((), _RULES, (*_RULES, "volumes"))
_SYSTEM_CRITICAL = 2_000_000_000


def pod(raw: Json) -> Pod:
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or EMPTY
    fields, annotations = identity(raw), metadata.get("annotations") or EMPTY
    namespace = fields["namespace"] = intern(fields["namespace"])
    node = intern(spec.get("nodeName", ""))
    controllers, labels = _owners_and_labels(metadata, namespace)
    kinds = {each.kind for each in controllers if each.controller}
    fields |= _status_fields(metadata, status, node)
    fields["requests"] = requests.effective(spec, status if node else EMPTY)
    problems: list[str] = []

    def attempt(field: str, parse: Parser, *arguments: object) -> None:
        try:
            fields[field] = parse(*arguments)
        except Invalid as error:
            problems.append(str(error))

    attempt("requests", checked_requests, fields["requests"])
    # For a bound pod, drop the fields that exceed a limit, so its ports and claims still count.
    belongs_to_node = "DaemonSet" in kinds or "Node" in kinds
    for left_out in _FALLBACKS if node else _FALLBACKS[:1]:
        replaceable = bool(kinds) and not (belongs_to_node or left_out)
        name = fields["name"]
        attempt("constraints", _constraints, spec, left_out, namespace, name, labels, replaceable)
        if "constraints" in fields:
            break
    if "resourceClaims" in spec:
        attempt("claim_refs", claims.references, spec, status)
    attempt("timing", _timing, spec, annotations, kinds)
    if "timing" not in fields:
        fields["timing"] = _timing(spec, EMPTY, kinds)
    if node and (text := annotations.get(BORROWED_UNTIL)):
        # Parsed separately, so that an error in another annotation does not drop this deadline.
        with suppress(Invalid):
            fields["timing"] = fields["timing"]._replace(borrowed_until=instant(text))
    if (text := annotations.get(CHECKPOINTED_AT)) is not None:
        try:
            fields["checkpointed"] = instant(text.strip(), f"annotation {CHECKPOINTED_AT}")
        except Invalid as error:
            fields["warning"] = f"Its work counts from its start: {error}."
    if (text := annotations.get(MOVABLE)) is not None:
        fields["movable"] = text == "true"
        if text not in ("true", "false"):
            fields["warning"] = f'It is not moved: {MOVABLE} is {quote(text)}, and not "true".'
    if controllers or labels:
        fields["position"] = positions.position(namespace, labels, annotations, controllers)
    if annotations or labels or "schedulingGroup" in spec:
        attempt("queue", queues.queue_name, labels, annotations)
        fields["optional_queues"] = queues.optional_queues(labels, annotations)
        attempt("gang", gangs.membership, labels, annotations, spec)
        attempt("options", gang_options.options, labels, annotations, namespace)
        if any(key.startswith(reservation_annotations.PREFIXES) for key in (*labels, *annotations)):
            if not node:
                attempt(
                    "reservation_affinity",
                    reservation_annotations.reservation_affinity,
                    labels,
                    annotations,
                )
            fields |= _reserving(metadata, labels, controllers)
    if not fields.get("terms"):
        fields.pop("ready", None)
    if causes := "; ".join(dict.fromkeys(problems)):
        fields["problem"] = ScheduledCondition(Reason.INVALID, f"The pod is not valid: {causes}.")
    elif annotations and (message := gpu_fraction(annotations)):
        fields["problem"] = ScheduledCondition(Reason.UNSUPPORTED, message)
    if spec.get("workloadRef"):
        fields["warning"] = "Berth does not read spec.workloadRef. Use berth.dev/gang."
    elif _KOORDINATOR_NETWORK in annotations:
        fields["warning"] = (
            f"Berth does not read {_KOORDINATOR_NETWORK}. Use berth.dev/gang-topology-required."
        )
    priority = spec.get("priority", 0)
    return Pod(
        **fields,
        created=instant(metadata["creationTimestamp"]),
        generation=metadata.get("generation", 0),
        labels=labels,
        scheduler=intern(spec.get("schedulerName") or "default-scheduler"),
        priority=priority,
        can_preempt=spec.get("preemptionPolicy") != "Never",
        never_reclaimed=priority >= _SYSTEM_CRITICAL or belongs_to_node,
        belongs_to_node=belongs_to_node,
        gated=bool(spec.get("schedulingGates")),
        controllers=controllers,
        node=node,
    )


def gpu_fraction(annotations: Json) -> str:
    """KAI's shares need its own code on the node. Such a pod would be bound with no GPU at all."""
    if key := next((each for each in ("gpu-fraction", "gpu-memory") if each in annotations), ""):
        return (
            f"Berth does not read the annotation {key}, and the pod would get no GPU. "
            "To share a GPU, give it a ResourceClaim with capacity.requests, or for a partition."
        )
    return ""


def checked_requests(amounts: Resources) -> Resources:
    at_most(MOST_RESOURCES, amounts, "kinds of resource")
    for name, amount in amounts.items():
        if amount >= largest_amount(name):
            raise Invalid(f"its request for {quote(name)} is above the limit of 2^53 units")
    return amounts


def _constraints(
    spec: Json,
    left_out: tuple[str, ...],
    namespace: str,
    name: str,
    labels: Labels,
    replaceable: bool,
) -> Constraints:
    if left_out:
        spec = {key: each for key, each in spec.items() if key not in left_out}
    limits.check_rules(spec)
    return constraints(spec, namespace, name, labels, replaceable=replaceable)


def _owners_and_labels(metadata: Json, namespace: str) -> tuple[tuple[ObjectRef, ...], Labels]:
    """Its owners, with the Deployment behind a ReplicaSet; and its labels."""
    labels = dict(metadata.get("labels") or EMPTY)
    owners = [
        reservation_annotations.reference(each, namespace)
        for each in metadata.get("ownerReferences") or ()
    ]
    suffix = f"-{labels.get('pod-template-hash')}"
    for each in [each for each in owners if each.controller and each.kind in REPLICATED]:
        labels[CONTROLLER] = each.uid
        if each.kind == "ReplicaSet" and each.name.endswith(suffix):
            name = each.name.removesuffix(suffix)
            owners.append(ObjectRef(namespace, name, "", "Deployment", "apps/v1", controller=True))
    return _shared(tuple(owners), tuple(labels.items()))


@lru_cache(maxsize=1024)
def _shared(
    owners: tuple[ObjectRef, ...], labels: tuple[tuple[str, str], ...]
) -> tuple[tuple[ObjectRef, ...], Labels]:
    """Intern owners and labels, so that replicas share one copy."""
    return owners, {intern(key): value for key, value in labels}


def _status_fields(metadata: Json, status: Json, node: str) -> Json:
    conditions = {each["type"]: each for each in status.get("conditions") or ()}
    scheduled = conditions.get("PodScheduled", EMPTY)
    fields: Json = {"phase": intern(status.get("phase", "Pending"))}
    if deleted := metadata.get("deletionTimestamp"):
        fields["deleted"] = instant(deleted)
    if not node:
        nominated = status.get("nominatedNodeName", "")
        if scheduled or nominated:
            reason, message = scheduled.get("reason", ""), scheduled.get("message", "")
            fields["condition"] = ScheduledCondition(reason, message, nominated)
        if conditions or nominated:
            fields["record"] = record.of_waiting(conditions, fields.get("condition"))
        return fields
    fields["ready"] = conditions.get("Ready", EMPTY).get("status") == "True"
    if started := status.get("startTime") or scheduled.get("lastTransitionTime"):
        fields["started"] = instant(started)
    target = conditions.get("DisruptionTarget", EMPTY)
    marked = target.get("status") == "True"
    marked_for = sentences.read_victim(target.get("message", "")) if marked else ""
    if marked_for or record.CONDITION in conditions:
        fields["record"] = record.of_bound(conditions, node, marked_for)
        fields["disruption_target"] = bool(marked_for)
    return fields


def _timing(spec: Json, annotations: Json, controllers: set[str]) -> Timing:
    replicated = not controllers.isdisjoint((*REPLICATED, "DaemonSet"))
    runtime = spec.get("activeDeadlineSeconds") or NEVER
    hold_after = None
    if annotations:
        if (text := annotations.get(key := "berth.dev/expected-runtime")) is not None:
            runtime = min(runtime, duration(text, f"annotation {key}"))
        if (text := annotations.get(key := "berth.dev/hold-after")) is not None:
            hold_after = duration(text, f"annotation {key}")
    restarts = bool(controllers) and spec.get("restartPolicy", "Always") == "Always"
    return Timing(
        NEVER if replicated else runtime,
        spec.get("terminationGracePeriodSeconds", 30),
        replicated or (restarts and runtime == NEVER),
        hold_after,
        annotations.get("berth.dev/backfill") == "true",
    )


def _reserving(metadata: Json, labels: Labels, controllers: tuple[ObjectRef, ...]) -> Json:
    annotations = metadata.get("annotations") or EMPTY
    backed = (e.uid for e in controllers if e.kind in ("Reservation", "Pod") and e.controller)
    if PLACEHOLDER in labels and (uid := next(backed, "")):
        return {"placeholder_for": uid, "reservation_affinity": NO_AFFINITY}
    fields: Json = {
        "reservation_uid": reservation_annotations.consumes(metadata) if annotations else ""
    }
    try:
        fields["terms"] = reservation_annotations.operating(labels, annotations)
    except Invalid as error:
        fields["warning"] = f"This operating pod holds room for nobody: {error}."
    return fields
