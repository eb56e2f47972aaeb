"""The rows that show what many selectors cost, in process and with no API server."""

import gc
import time
from collections.abc import Callable

from berth.kube import kinds
from berth.kube.client.api import Json
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.scheduler.decisions import Bind, Evict
from berth.scheduler.scheduler import Scheduler
from tests import objects
from tests.benchmarks.bench import Bench
from tests.benchmarks.row import BERTH, Figures, Row, RunError, Target
from tests.benchmarks.workloads import scaled
from tests.world import START, stored

HELM = "placement with Helm's labels, x that with unique ones"
NAMESPACED = "placement with one label in a namespace each, x that with unique ones"
BUDGETED = "preemption with budgets, x that with none"

TURNS = 10
Labelling = Callable[[int], tuple[str, dict[str, str]]]


def unique(app: int) -> tuple[str, dict[str, str]]:
    return "default", {"app": f"app-{app}"}


def helm(app: int) -> tuple[str, dict[str, str]]:
    prefix = "app.kubernetes.io/"
    return "default", {f"{prefix}component": "web", f"{prefix}instance": f"app-{app}"}


def namespaced(app: int) -> tuple[str, dict[str, str]]:
    return f"team-{app}", {"app": "web"}


async def selectors(bench: Bench, _: str) -> Figures:
    """Placing among 2,000 apps with anti-affinity, and preempting among 3,000 budgets.

    Each app has five pods on 2,000 nodes that avoid each other's hosts, and gets a sixth. Its
    selector is one unique label; or one label that all apps share and one that is unique; or
    `app: web` in a namespace of its own. For preemption, 3,000 apps of ten pods fill 1,000 nodes,
    with a budget each, selected as Helm does, or with none. 500 pods must each evict two. The
    clusters of a comparison take turns, a tenth of the pods at a time.
    """
    plain, shared, spread = _costs(
        [_apps(each, bench.scale) for each in (unique, helm, namespaced)], Bind
    )
    free, budgeted = _costs([_full(bench.scale, budgets=each) for each in (False, True)], Evict)
    return {
        "placement with unique labels, ms": plain,
        HELM: shared / plain,
        NAMESPACED: spread / plain,
        "preemption with no budgets, ms": free,
        BUDGETED: budgeted / free,
    }


def _apps(labelling: Labelling, scale: float) -> tuple[list[Json], list[Json]]:
    count = max(scaled(2000, scale), TURNS)

    def member(app: int, index: int, node: str | None = None) -> Json:
        namespace, labels = labelling(app)
        term = {"labelSelector": {"matchLabels": labels}, "topologyKey": objects.HOSTNAME}
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        placed = {"namespace": namespace, "labels": labels, "node": node, "affinity": apart}
        return objects.pod(f"app-{app}-{index}", 1, "1Gi", **placed)

    nodes = [objects.node(f"node-{i}", 32, "128Gi") for i in range(count)]
    running = [member(a, i, f"node-{(a + i) % count}") for a in range(count) for i in range(5)]
    return nodes + running, [member(app, 5) for app in range(count)]


def _full(scale: float, *, budgets: bool) -> tuple[list[Json], list[Json]]:
    count = max(scaled(1000, scale), 2 * TURNS)
    made = [objects.node(f"node-{i}", 30, "128Gi") for i in range(count)]
    for i in range(30 * count):
        made.append(objects.pod(f"p-{i}", 1, labels=helm(i // 10)[1], node=f"node-{i % count}"))
    for app in range(3 * count if budgets else 0):
        spec, status = {"selector": {"matchLabels": helm(app)[1]}}, {"disruptionsAllowed": 2}
        made.append(
            objects.manifest(
                "policy/v1", "PodDisruptionBudget", f"b-{app}", spec=spec, status=status
            )
        )
    return made, [objects.pod(f"urgent-{i}", 2, priority=100) for i in range(count // 2)]


def _costs(clusters: list[tuple[list[Json], list[Json]]], wanted: type) -> list[float]:
    """For each cluster and its newcomers, the milliseconds of cycles for one newcomer."""
    schedulers, seconds = [], [0.0] * len(clusters)
    for present, _ in clusters:
        ledger = Ledger(Settings(), START)
        _put(ledger, present)
        schedulers.append(Scheduler(ledger))
        schedulers[-1].run_cycle(START)
    gc.collect()
    gc.freeze()  # As `berth run` does once it has synced.
    try:
        for turn in range(TURNS):
            for index, (scheduler, (_, newcomers)) in enumerate(
                zip(schedulers, clusters, strict=True)
            ):
                _put(scheduler.ledger, batch := newcomers[turn::TURNS])
                began = time.perf_counter()
                made = scheduler.run_cycle(START)
                seconds[index] += time.perf_counter() - began
                if sum(isinstance(each, wanted) for each in made) != len(batch):
                    raise RunError(f"not every pod led to a {wanted.__name__}")
                budgets = scheduler.ledger.budgets
                if any(budgets.allowed(uid) < 0 for uid in budgets.objects.by_uid):
                    raise RunError("a budget was broken, although others had evictions to spare")
    finally:
        gc.unfreeze()
    return [1000 * each / len(clusters[0][1]) for each in seconds]


def _put(ledger: Ledger, manifests: list[Json]) -> None:
    for each in manifests:
        ledger.put(kinds.parse(stored(each, each["metadata"]["name"])))


ROW = Row(
    "selectors",
    selectors,
    (Target(HELM, "<=", 1.5), Target(NAMESPACED, "<=", 1.5), Target(BUDGETED, "<=", 2)),
    (BERTH,),
)
