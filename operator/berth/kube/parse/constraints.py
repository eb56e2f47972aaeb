"""A pod's placement constraints."""

from collections.abc import Iterator
from functools import lru_cache

from berth.kube.parse import selectors, storage
from berth.kube.parse.requests import long_lived
from berth.kube.parse.schemas import PREFERRED, REQUIRED
from berth.kube.parse.selectors import MOST_TERMS
from berth.kube.parse.values import EMPTY, Invalid, Json, at_most, quote
from berth.model.constraints import (
    ANY_ADDRESS,
    Constraints,
    Disk,
    HostPort,
    NodeRules,
    PodTerm,
    PVCRef,
    Spread,
)
from berth.model.selectors import (
    CONTROLLER,
    NOBODY,
    Labels,
    PodSelector,
    Requirement,
    Scope,
    Selector,
    Terms,
    equals,
)

MOST_PORTS = 1024
MOST_VOLUMES = 256

_DEFAULT_SKEWS = {"kubernetes.io/hostname": 3, "topology.kubernetes.io/zone": 5}


def constraints(
    spec: Json,
    namespace: str,
    name: str,
    labels: Labels,
    *,
    template: bool = False,
    replaceable: bool = False,
) -> Constraints:
    """Parse a pod spec's constraints.

    A bound pod keeps only those that affect other pods, unless a replacement may have to be placed.
    """
    affinity = spec.get("affinity") or EMPTY
    together, apart = affinity.get("podAffinity") or EMPTY, affinity.get("podAntiAffinity") or EMPTY
    # For a pod, the API server has merged matchLabelKeys into the selectors already.
    own = labels if template else EMPTY
    volumes = spec.get("volumes") or ()
    claims, disks = tuple(_claims(volumes, name)), tuple(_disks(volumes))
    at_most(MOST_VOLUMES, claims + disks, "claims and disks")
    fields: Json = {"ports": _ports(spec), "claims": claims, "disks": disks}
    if together or apart:
        fields["affinity"] = _required(together, namespace, own, "podAffinity")
        fields["anti_affinity"] = _required(apart, namespace, own, "podAntiAffinity")
        fields["preferred_pods"] = (
            *_preferred(together, 1, namespace, own),
            *_preferred(apart, -1, namespace, own),
        )
    if template or replaceable or not spec.get("nodeName"):
        node_affinity = affinity.get("nodeAffinity") or EMPTY
        containers = (*(spec.get("initContainers") or ()), *(spec.get("containers") or ()))
        fields["nodes"] = NodeRules(
            _node_affinity(spec.get("nodeSelector") or EMPTY, node_affinity, template),
            selectors.tolerations(spec.get("tolerations")),
            spec.get("nodeName", "") if template else "",
            frozenset(_features(spec, containers)),
        )
        fields["preferred_nodes"] = _preferred_nodes(node_affinity, template)
        fields["spread"] = _spread(spec.get("topologySpreadConstraints") or [], namespace, labels)
        fields["images"] = tuple(_image(each.get("image", "")) for each in containers[:MOST_TERMS])
    return _shared(Constraints(**fields))


@lru_cache(maxsize=1024)
def _shared(value: Constraints) -> Constraints:
    return value


def _features(spec: Json, containers: tuple[Json, ...]) -> Iterator[str]:
    """The features that a node must declare to run the pod, as kube-scheduler infers them."""
    if spec.get("hostNetwork") and spec.get("hostUsers") is False:
        yield "UserNamespacesHostNetworkSupport"
    for container in containers:
        for rule in container.get("restartPolicyRules") or ():
            if rule.get("action") == "RestartAllContainers":
                yield "RestartAllContainersOnContainerExits"
        for mount in container.get("volumeMounts") or ():
            if mount.get("bindMountOptions"):
                yield "VolumeBindMountOptions"


def _image(name: str) -> str:
    return name if name.rfind(":") > name.rfind("/") else f"{name}:latest"


def _ports(spec: Json) -> tuple[HostPort, ...]:
    found = {
        HostPort(port.get("protocol") or "TCP", number, port.get("hostIP") or ANY_ADDRESS)
        for container in long_lived(spec)
        for port in container.get("ports") or ()
        if (
            number := port.get("hostPort")
            or (spec.get("hostNetwork") and port.get("containerPort"))
        )
    }
    at_most(MOST_PORTS, found, "host ports")
    return tuple(sorted(found))


def _claims(volumes: list[Json] | tuple[()], pod: str) -> Iterator[PVCRef]:
    uses: dict[PVCRef, None] = {}
    for volume in volumes:
        if claim := volume.get("persistentVolumeClaim"):
            uses[PVCRef(claim.get("claimName", ""))] = None
        elif "ephemeral" in volume:
            uses[PVCRef(f"{pod}-{volume['name']}", ephemeral=True)] = None
    yield from uses


def _disks(volumes: list[Json] | tuple[()]) -> Iterator[Disk]:
    for volume in volumes:
        if migrated := storage.migrated(volume):
            driver, handle = migrated
            written = (disk := volume.get("gcePersistentDisk")) and not disk.get("readOnly")
            yield Disk(handle, bool(written) or "awsElasticBlockStore" in volume, driver)
        elif disk := volume.get("iscsi"):
            yield Disk(disk["iqn"], not disk.get("readOnly"))
        elif disk := volume.get("rbd"):
            for monitor in disk["monitors"]:
                identity = f"{monitor}/{disk.get('pool', 'rbd')}/{disk['image']}"
                yield Disk(identity, not disk.get("readOnly"))


def _node_affinity(node_selector: Labels, raw: Json, strict: bool) -> Terms | None:
    labels = (
        selectors.selector({"matchLabels": node_selector}, "nodeSelector") if node_selector else ()
    )
    if (required := raw.get(REQUIRED)) is None:
        return (labels,) if labels else None
    terms = selectors.node_terms(required.get("nodeSelectorTerms"), "nodeAffinity", strict=strict)
    return tuple(labels + term for term in terms)


def _preferred_nodes(raw: Json, strict: bool) -> tuple[tuple[int, Terms], ...]:
    preferred = raw.get(PREFERRED) or ()
    at_most(MOST_TERMS, preferred, "preferred nodeAffinity terms")
    return tuple(
        (
            each.get("weight", 0),
            selectors.node_terms([each.get("preference", EMPTY)], "nodeAffinity", strict=strict),
        )
        for each in preferred
    )


def _required(raw: Json, namespace: str, own: Labels, where: str) -> tuple[PodTerm, ...]:
    terms = raw.get(REQUIRED) or ()
    at_most(MOST_TERMS, terms, f"{where} terms")
    return tuple(_term(each, 0, namespace, own, where) for each in terms)


def _preferred(raw: Json, sign: int, namespace: str, own: Labels) -> Iterator[PodTerm]:
    terms = raw.get(PREFERRED) or ()
    at_most(MOST_TERMS, terms, "preferred pod affinity terms")
    for each in terms:
        weight = sign * each.get("weight", 0)
        yield _term(each.get("podAffinityTerm", EMPTY), weight, namespace, own, "podAffinityTerm")


def _term(raw: Json, weight: int, namespace: str, own: Labels, where: str) -> PodTerm:
    names, by_label = raw.get("namespaces") or [], raw.get("namespaceSelector")
    at_most(selectors.MOST_VALUES, names, f"namespaces in {where}")
    scope = Scope(frozenset(names or [namespace]))
    if by_label is not None:
        scope = Scope(frozenset(names), selectors.selector(by_label, f"{where}.namespaceSelector"))
    return PodTerm(PodSelector(_pods(raw, own, where), (scope,)), _topology(raw, where), weight)


def _pods(raw: Json, own: Labels, where: str) -> Selector:
    base = selectors.selector(raw.get("labelSelector"), f"{where}.labelSelector")
    merged = [
        Requirement(key, operator, frozenset([own[key]]))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in raw.get(field) or ()
        if key in own
    ]
    return base if base is NOBODY else tuple(dict.fromkeys((*base, *merged)))


def _topology(raw: Json, where: str) -> str:
    if not raw.get("topologyKey"):
        raise Invalid(f"{where} has no topologyKey")
    return str(raw["topologyKey"])


def _spread(raw: list[Json], namespace: str, labels: Labels) -> tuple[Spread, ...]:
    if not raw and CONTROLLER in labels:
        siblings = PodSelector.within(namespace, equals({CONTROLLER: labels[CONTROLLER]}))
        return tuple(
            Spread(siblings, key, skew, hard=False, implied=True)
            for key, skew in _DEFAULT_SKEWS.items()
        )
    where = "topologySpreadConstraints"
    at_most(MOST_TERMS, raw, where)
    for each in raw:
        if each.get("maxSkew", 0) < 1 or each.get("minDomains", 1) < 1:
            raise Invalid(f"{where}: maxSkew and minDomains must be at least 1")
        if (action := each.get("whenUnsatisfiable")) not in ("DoNotSchedule", "ScheduleAnyway"):
            raise Invalid(f"{where}: {quote(action)} is neither DoNotSchedule nor ScheduleAnyway")
    return tuple(
        Spread(
            PodSelector.within(namespace, _pods(each, labels, where)),
            _topology(each, where),
            each["maxSkew"],
            each["whenUnsatisfiable"] == "DoNotSchedule",
            each.get("minDomains", 1),
            each.get("nodeAffinityPolicy") != "Ignore",
            each.get("nodeTaintsPolicy") == "Honor",
        )
        for each in raw
    )
