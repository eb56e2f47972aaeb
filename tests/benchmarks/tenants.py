"""Trees of queues, and full GPU clusters that their teams wait for."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator

from berth.kube.client.api import Json
from tests import fabric, objects

QUEUE = "berth.dev/queue"
MODEL = "nvidia.com/gpu.product"
MODELS = ("h100", "a100", "l40s")
NODE_GPUS = 8
RACK_NODES = 10
WEIGHTS = (1, 1, 2)
HIGH = 100
SHAPES = ((2, 1), (2, 4), (2, 4), (4, 2), (2, 8), (2, 8), (4, 8), (8, 8))
"""A gang's members, and the GPUs of each."""


def team(index: int) -> str:
    return f"team-{index}"


def tree(teams: int, deserved: int, homes: list[str] | None = None) -> list[Json]:
    """Teams in departments in divisions. A parent deserves and weighs what its teams do together.

    Each team deserves that many GPUs. With `homes`, they are of the flavor given there for it, and
    one team in four has a limit on that flavor.
    """
    fan = max(2, round(teams ** (1 / 3)))
    parents: dict[str, str | None] = {}
    weights, gpus, by_flavor = Counter(), Counter(), defaultdict(Counter)
    for index in range(teams):
        path = [team(index), f"department-{index // fan}", f"division-{index // fan**2}"]
        for name, parent in zip(path, [*path[1:], None], strict=True):
            parents[name] = parent
            weights[name] += WEIGHTS[index % len(WEIGHTS)]
            gpus[name] += deserved
            if homes:
                by_flavor[name][homes[index]] += deserved
    limited = set(map(team, range(0, teams, 4)))

    def queue(name: str) -> Json:
        limit = {"limit": objects.amounts(gpu=8 * deserved)} if name in limited else {}
        flavors = [
            {"name": flavor, "deserved": objects.amounts(gpu=count)} | limit
            for flavor, count in by_flavor[name].items()
        ]
        optional = objects.given(parent=parents[name], flavors=flavors or None)
        owed = objects.amounts(gpu=gpus[name])
        return objects.queue(name, deserved=owed, weight=weights[name], **optional)

    return [queue(name) for name in parents]


def flavors() -> list[Json]:
    return [
        objects.manifest("berth.dev/v1alpha1", "Flavor", each, spec={"nodeLabels": {MODEL: each}})
        for each in MODELS
    ]


def model_of(node: int) -> str:
    return MODELS[node // RACK_NODES % len(MODELS)]


def gpu_node(index: int, labels: dict[str, str] | None = None, **spec: object) -> Json:
    labels = {MODEL: model_of(index), "rack": str(index // RACK_NODES)} | (labels or {})
    return objects.node(f"node-{index}", 128, "1Ti", NODE_GPUS, labels=labels, **spec)


def resident(node: int, queue: str, **options: object) -> Json:
    """A pod that has all of a node's GPUs."""
    placed = {"node": f"node-{node}", "labels": {QUEUE: queue}}
    return objects.pod(f"resident-{node}", 64, "512Gi", NODE_GPUS, **placed, **options)


def fleet(teams: int, gangs: int) -> Iterator[Json]:
    """Two full nodes for each team, of which it deserves one, and a mix of gangs that wait."""
    yield from flavors()
    yield from tree(teams, NODE_GPUS, [model_of(2 * index) for index in range(teams)])
    for index in range(2 * teams):
        yield gpu_node(index)
        yield resident(index, team(index // 2), priority=HIGH)
    chance = random.Random(0)
    for index in range(gangs):
        yield from _gang(f"gang-{index}", team(index % teams), chance)


def _gang(name: str, queue: str, chance: random.Random) -> list[Json]:
    members, gpus = chance.choice(SHAPES)
    options = {
        "memory": f"{64 * gpus}Gi",
        "gpu": gpus,
        "labels": {QUEUE: queue},
        "priority": HIGH if chance.random() < 0.2 else 0,
        "annotations": fabric.REQUIRED if chance.random() < 0.25 else None,
    }
    if chance.random() < 0.5:
        options["nodeSelector"] = {MODEL: chance.choice(MODELS)}
    return objects.gang(name, members, 8 * gpus, **options)
