"""What the controllers share: making an owner's objects, and saying when a pod is made."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from berth.cli.manifests.defaults import Admission
from berth.cli.manifests.shapes import one_of
from berth.kube.parse import requests
from berth.kube.parse.schemas import REQUIRED
from berth.kube.parse.values import EMPTY, InvalidField, Json
from berth.model.objects import PLUGINS, VOLCANO
from berth.model.resources import PODS, quantity, total

MOST_REPLICAS = 10_000
DRAFT = "draft"
"""Stands for the hash or random suffix in a name."""
VOLCANO_GROUP = f"{VOLCANO}/v1beta1", "PodGroup"
PLUGINS_GROUP = f"{PLUGINS}/v1alpha1", "PodGroup"
NETWORK_TOPOLOGY = {
    "mode": one_of("hard", "soft"),
    "highestTierAllowed": int,
    "highestTierName": str,
}


class CannotTell(Exception):
    """Why the workload's pods cannot be known from the files and the cluster."""


class Dependency(NamedTuple):
    """Pods that must run, or complete, before others are made."""

    name: str
    uids: frozenset[str]
    minimum: int
    complete: bool = False


class Wait(NamedTuple):
    dependencies: tuple[Dependency, ...]
    any_suffices: bool = False


class Late(NamedTuple):
    """A pod that its controller makes only once others run or have completed."""

    pod: Json
    wait: Wait


class Note(NamedTuple):
    text: str


Made = Json | Late | Note


class Controller(NamedTuple):
    spec: Json
    """The types of the fields of the workload's spec that bear on scheduling."""
    expand: Callable[[Json, Admission], Iterator[Made]]
    """Yields all that the workload leads to: its owners, PodGroups, claims and pods."""


def count(number: int, path: str) -> int:
    if not 0 <= number <= MOST_REPLICAS:
        raise InvalidField(f"{path} is {number}, and explain takes 0 to {MOST_REPLICAS}")
    return number


def child(owner: Json, kind: tuple[str, str], name: str, template: Json) -> Json:
    """An object that `owner` controls, with the template's labels, annotations and spec."""
    above, given = owner["metadata"], template.get("metadata", EMPTY)
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    metadata = {
        "name": name,
        "namespace": above["namespace"],
        "uid": f"{above['uid']}-{kind[1].lower()}-{name}",
        "labels": given.get("labels", EMPTY),
        "annotations": given.get("annotations", EMPTY),
        "ownerReferences": [reference | {"name": above["name"], "uid": above["uid"]}],
    }
    return {"apiVersion": kind[0], "kind": kind[1], "metadata": metadata, "spec": template["spec"]}


def pod(owner: Json, stem: str, index: int, template: Json) -> Json:
    """No real pod has a # in its name, so none is taken for this one."""
    return child(owner, ("v1", "Pod"), f"{stem}#{index}", template)


def marked(template: Json, labels: Json = EMPTY, annotations: Json = EMPTY) -> Json:
    return merged(template, {"metadata": {"labels": labels, "annotations": annotations}})


def with_defaults(template: Json, **fields: object) -> Json:
    """The template with these fields in its spec, unless it has its own."""
    return template | {"spec": {k: each for k, each in fields.items() if each} | template["spec"]}


def with_more(template: Json, field: str, items: Iterable[Json]) -> Json:
    spec = template["spec"]
    return template | {"spec": spec | {field: [*spec.get(field, ()), *items]}}


def with_container(template: Json, name: str, change: Callable[[Json], Json]) -> Json:
    """Change the container of this name, or else the first."""
    containers = list(template["spec"].get("containers") or [{"name": name}])
    index = next((n for n, each in enumerate(containers) if each.get("name") == name), 0)
    containers[index] = change(containers[index])
    return template | {"spec": template["spec"] | {"containers": containers}}


def merged(base: Json, patch: Json) -> Json:
    """A strategic merge: objects merge by key, and lists of named objects by name."""
    result = dict(base)
    for key, new in patch.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            new = merged(old, new)
        elif (olds := _by_name(old)) and (news := _by_name(new)):
            new = list(merged(olds, news).values())
        result[key] = new
    return result


def _by_name(items: object) -> Json:
    if isinstance(items, list) and all(isinstance(e, dict) and "name" in e for e in items):
        return {each["name"]: each for each in items}
    return EMPTY


def with_claims(made: Json, templates: Iterable[Json]) -> Iterator[Json]:
    """A StatefulSet's pod, after the claims that are made for it."""
    metadata = made["metadata"]
    for template in templates:
        volume = template["metadata"]["name"]
        name = f"{volume}-{metadata['name']}"
        others = [each for each in made["spec"].get("volumes", ()) if each["name"] != volume]
        made = made | {"spec": made["spec"] | {"volumes": [*others, claim_volume(volume, name)]}}
        yield claim(name, metadata["namespace"], template)
    yield made


def claim(name: str, namespace: str, template: Json) -> Json:
    given = template.get("metadata", EMPTY)
    metadata = {key: given[key] for key in ("labels", "annotations") if key in given}
    metadata |= {"name": name, "namespace": namespace}
    kind = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    return kind | {"metadata": metadata, "spec": template["spec"]}


def claim_volume(name: str, claim_name: str) -> Json:
    return {"name": name, "persistentVolumeClaim": {"claimName": claim_name}}


def exclusive(template: Json, label: str, value: str, topology_key: str) -> Json:
    """Keep the pods with this value of the label in one domain, and those with another out."""
    same = [{"key": label, "operator": "In", "values": [value]}]
    others = [{"key": label, "operator": "Exists"}, same[0] | {"operator": "NotIn"}]
    for side, expressions in (("podAffinity", same), ("podAntiAffinity", others)):
        terms = template["spec"].get("affinity", EMPTY).get(side, EMPTY).get(REQUIRED, ())
        term = {"labelSelector": {"matchExpressions": expressions}, "topologyKey": topology_key}
        template = merged(template, {"spec": {"affinity": {side: {REQUIRED: [*terms, term]}}}})
    return template


def in_group(template: Json, group: Json) -> Json:
    """The template of a PodGroup's members."""
    name = group["metadata"]["name"]
    if group["apiVersion"] == VOLCANO_GROUP[0]:
        return marked(template, annotations={"scheduling.k8s.io/group-name": name})
    return marked(template, {f"{PLUGINS}/pod-group": name})


def min_resources(counts: Iterable[tuple[Json, int]]) -> Json:
    """The sum of the requests of so many pods of each template."""
    amounts = total(
        {name: amount * number for name, amount in requests.effective(each["spec"], EMPTY).items()}
        for each, number in counts
    )
    return {name: quantity(name, amount) for name, amount in amounts.items() if name != PODS}


def dependency(name: str, made: Iterable[Made], *, complete: bool = False) -> Dependency:
    """On all the pods among `made`."""
    objects = (each.pod if isinstance(each, Late) else each for each in made)
    uids = frozenset(
        e["metadata"]["uid"] for e in objects if isinstance(e, dict) and e["kind"] == "Pod"
    )
    return Dependency(name, uids, len(uids), complete)


def after(wait: Wait, made: Iterable[Made]) -> Iterator[Made]:
    """Delay the pods among `made`. One that is late already waits for a pod that is delayed."""
    for each in made:
        if wait.dependencies and isinstance(each, dict) and each["kind"] == "Pod":
            each = Late(each, wait)
        yield each


def mounted(volumes: Iterable[Json], containers: Iterable[Json]) -> list[Json]:
    names = {each.get("name") for one in containers for each in one.get("volumeMounts", ())}
    return [each for each in volumes if each["name"] in names]
