"""A pod's effective requests, summed exactly and rounded up once."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from berth.kube.parse.values import EMPTY, Json, nanos, round_up
from berth.model.resources import CPU, MEMORY, PODS, Resources, accumulate, largest

_CONTAINERS = ("containers", "initContainers")
_STATUS = ("containerStatuses", "initContainerStatuses", "resources", "allocatedResources")
_LONGEST_CACHED = 4096


def effective(spec: Json, status: Json) -> Resources:
    """`status` is that of a bound pod, which may be in the middle of a resize."""
    infeasible = False
    for each in status.get("conditions", ()):
        if each["type"] == "PodResizePending":
            infeasible |= each.get("reason") == "Infeasible"
    # Replicas agree in all that the sum reads, and encoding it is far quicker than the sum.
    inputs = (
        {key: spec[key] for key in ("resources", "overhead") if key in spec}
        | {key: [*map(_resource_fields, spec.get(key) or ())] for key in _CONTAINERS},
        {key: status[key] for key in _STATUS if key in status},
        infeasible,
    )
    try:
        key = msgspec.msgpack.encode(inputs)
    except (OverflowError, TypeError, UnicodeError):  # A manifest file may hold any value.
        return _sum(*inputs)
    return _cached_sum(key) if len(key) <= _LONGEST_CACHED else _sum(*inputs)


def limits(spec: Json) -> Resources:
    """The sum for each resource on which a template sets a limit. A request stands in for none."""
    limited: set[str] = set()

    def as_requests(owner: Json) -> Json:
        resources = owner.get("resources") or EMPTY
        stated = resources.get("limits") or EMPTY
        limited.update(stated)
        amounts = {**(resources.get("requests") or EMPTY), **stated}
        return {**owner, "resources": {"requests": amounts}} if amounts else owner

    containers = {key: [*map(as_requests, spec.get(key) or ())] for key in _CONTAINERS}
    summed = effective({**as_requests(spec), **containers}, EMPTY)
    return {name: amount for name, amount in summed.items() if name in limited}


def _resource_fields(container: Json) -> Json:
    return {
        key: container[key] for key in ("name", "resources", "restartPolicy") if key in container
    }


@lru_cache(maxsize=1024)
def _cached_sum(inputs: bytes) -> Resources:
    return _sum(*msgspec.msgpack.decode(inputs))


def _sum(spec: Json, status: Json, infeasible: bool) -> Resources:
    statuses = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    resized = {each["name"]: each for each in statuses}

    def during_resize(asked: Resources, actual: Json | None) -> Resources:
        """The larger of spec and status. A resize that cannot be made does not count."""
        if actual is None or actual.get("resources") is None:
            return asked
        parts = [actual["resources"].get("requests"), actual.get("allocatedResources")]
        return largest([*map(_nanos, parts), EMPTY if infeasible else asked])

    def running(container: Json) -> Resources:
        asked = _requests(container.get("resources"))
        return during_resize(asked, resized.get(container.get("name")))

    sidecars: dict[str, int] = {}
    peaks = []
    for container in spec.get("initContainers") or ():
        if is_sidecar(container):
            accumulate(sidecars, running(container))
        else:
            # The sidecars' sum only grows, so only what this container requests can peak here.
            asked = _requests(container.get("resources"))
            peaks.append({name: sidecars.get(name, 0) + each for name, each in asked.items()})
    for container in spec.get("containers") or ():
        accumulate(sidecars, running(container))
    result = largest([sidecars, *peaks]) if peaks else sidecars
    if own := spec.get("resources"):
        # A pod-level limit stands in for a missing request only if no container makes one.
        limits = {
            name: each for name, each in _nanos(own.get("limits")).items() if name not in result
        }
        whole = limits | _nanos(own.get("requests"))
        actual = during_resize(whole, status)
        for name, amount in whole.items():
            if name in (CPU, MEMORY) or name.startswith("hugepages-"):
                result[name] = actual.get(name, amount)
    accumulate(result, _nanos(spec.get("overhead")))
    return _shared(
        tuple((name, round_up(name, result[name])) for name in sorted(result) if result[name])
    )


def is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def long_lived(spec: Json) -> Iterable[Json]:
    return (*(spec.get("containers") or ()), *filter(is_sidecar, spec.get("initContainers") or ()))


def _requests(resources: Json | None) -> dict[str, int]:
    """Requests, defaulted from limits. The API server does this for pods, but not templates."""
    if not resources:
        return {}
    return _nanos({**(resources.get("limits") or EMPTY), **(resources.get("requests") or EMPTY)})


def _nanos(raw: Json | None) -> dict[str, int]:
    return {name: nanos(value, name) for name, value in raw.items()} if raw else {}


@lru_cache(maxsize=4096)
def _shared(items: tuple[tuple[str, int], ...]) -> Resources:
    """Add the `pods` slot, and intern the result so that equal requests share one dict."""
    result = dict(items)
    result.setdefault(PODS, 1)
    return result
