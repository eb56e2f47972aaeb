"""A workload of any kind: a Job, a PyTorchJob, a RayCluster."""

from collections.abc import Iterator

from berth.kube.parse.values import DEEPEST_TEMPLATE, Json, identity
from berth.model.objects import Workload


def workload(raw: Json) -> Workload:
    return Workload(**identity(raw), schedulers=frozenset(_scheduler_names(raw.get("spec"))))


def _scheduler_names(value: object, depth: int = 0) -> Iterator[str]:
    """Each kind keeps its pod templates somewhere else, so the whole spec is searched."""
    if isinstance(value, dict):
        if (name := value.get("schedulerName")) and isinstance(name, str):
            yield name
        value = list(value.values())
    for each in value if isinstance(value, list) and depth < DEEPEST_TEMPLATE else ():
        yield from _scheduler_names(each, depth + 1)
