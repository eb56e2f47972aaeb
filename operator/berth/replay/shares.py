"""Fill a cluster with pods that ask for shares of GPUs, to see how much of it gets allocated.

Pods are offered one at a time and never end. One that does not fit is withdrawn.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from berth.ledger.ledger import Ledger
from berth.model.claims import ClaimRef, ClaimSpec, DeviceQuery, ResourceClaim, SubRequest
from berth.model.constraints import Constraints, NodeRules
from berth.model.devices import (
    Capacity,
    Device,
    DeviceClass,
    DeviceId,
    Reach,
    ResourceSlice,
    qualified,
)
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.resources import CPU, MEMORY, MILLI, PODS, Resources
from berth.model.selectors import Requirement
from berth.model.settings import Settings
from berth.replay.workload import GPU, MODEL, Member
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler

MOST_ON_A_NODE = 128 * MILLI
"""The API's limit for the devices of a slice."""

_DRIVER = "gpu.replay.berth.dev"
_CAPACITY = {qualified(MEMORY, _DRIVER): Capacity(MEMORY, MILLI)}

Rule = Callable[[Member], bool]
"""Places a pod, and returns whether it did."""


class Fill(NamedTuple):
    """What one rule made of one sequence of pods."""

    capacity: int
    offered: Sequence[Member]
    placed: Sequence[Member]


def capacity(nodes: Iterable[Node]) -> int:
    return sum(node.allocatable.get(GPU, 0) for node in nodes)


def asked(pods: Iterable[Member]) -> int:
    return sum(pod.gpus * pod.share for pod in pods)


def inflated(pods: Sequence[Member], amount: float, seed: int) -> list[Member]:
    """The pods shuffled, with random ones repeated or dropped until they ask for `amount`."""
    chance = random.Random(f"inflate {seed}")
    result, total = chance.sample(pods, len(pods)), asked(pods)
    while total > amount:
        total -= asked([result.pop()])
    while total < amount:
        result.append(chance.choice(pods))
        total += asked(result[-1:])
    chance.shuffle(result)
    return result


def fill(
    nodes: Sequence[Node], pods: Sequence[Member], rule: Rule, offered: Callable[[], object]
) -> Fill:
    placed = []
    for pod in pods:
        if rule(pod):
            placed.append(pod)
        offered()
    return Fill(capacity(nodes), pods, placed)


def caption(nodes: Sequence[Node], fills: Sequence[Fill]) -> str:
    load = fmean(asked(each.offered) / each.capacity for each in fills)
    return (
        f"Nodes: {len(nodes)}. GPUs: {capacity(nodes) // MILLI}. "
        f"The pods ask for {load:.1%} of them, and none ends."
    )


def table(columns: Sequence[tuple[str, Sequence[Fill]]]) -> list[list[str]]:
    """A row of headings, then a row for each figure. A column has a fill for each seed."""
    figures: list[tuple[str, Callable[[Fill], float], str]] = [
        ("GPU capacity allocated", lambda each: asked(each.placed) / each.capacity, ".2%"),
        ("Pods placed", lambda each: len(each.placed), ".0f"),
        ("With several GPUs", lambda each: sum(pod.gpus > 1 for pod in each.placed), ".0f"),
    ]
    rows = [["", *(name for name, _ in columns)]]
    for label, figure, form in figures:
        rows.append([label, *(_cell([*map(figure, fills)], form) for _, fills in columns)])
    return rows


def _cell(values: Sequence[float], form: str) -> str:
    extremes = f" ({min(values):{form}}-{max(values):{form}})" if len(values) > 1 else ""
    return f"{fmean(values):{form}}{extremes}"


def _without_gpus(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if name != GPU}


class Baseline:
    """First fit takes the first node and GPUs that have room. Best fit takes the fullest.

    A node's fullness is by its free GPU capacity and its free cpu, each relative to the largest.
    """

    def __init__(self, nodes: Sequence[Node], *, best: bool) -> None:
        self._best = best
        self._models = np.array([node.labels[MODEL] for node in nodes])
        self._free = {
            name: np.array([node.allocatable.get(name, 0) for node in nodes], np.float64)
            for name in (CPU, MEMORY, PODS, GPU)
        }
        self._largest = {name: self._free[name].max() for name in (CPU, GPU)}
        starts = np.arange(0, self._largest[GPU], MILLI)[:, np.newaxis]
        self._gpus = np.where(starts < self._free[GPU], MILLI, 0)

    def __call__(self, pod: Member) -> bool:
        requests = {**pod.requests, GPU: asked([pod])}
        fits = (self._gpus >= pod.share).sum(axis=0) >= pod.gpus
        for name, amount in requests.items():
            fits &= self._free[name] >= amount
        if pod.models:
            fits &= np.isin(self._models, list(pod.models))
        if not fits.any():
            return False
        left = sum(self._free[name] / most for name, most in self._largest.items())
        row = np.where(fits, left, np.inf).argmin() if self._best else fits.argmax()
        gpus = self._gpus[:, row]
        order = gpus.argsort(kind="stable") if self._best else np.arange(len(gpus))
        gpus[order[gpus[order] >= pod.share][: pod.gpus]] -= pod.share
        for name, amount in requests.items():
            self._free[name][row] -= amount
        return True


class Cycle(Interpreter):
    """Berth's own rule. Each GPU is a shareable DRA device, and each pod has a claim."""

    def __init__(self, nodes: Sequence[Node], settings: Settings) -> None:
        ledger = Ledger(settings)
        ledger.put(DeviceClass(uid=_DRIVER, name=_DRIVER))
        for node in nodes:
            for value in _published(node):
                ledger.put(value)
        super().__init__(Scheduler(ledger))
        self._offered = 0

    def __call__(self, member: Member) -> bool:
        self._offered += 1
        ledger, name = self.ledger, str(self._offered)
        terms = ((Requirement(MODEL, "In", member.models),),) if member.models else None
        pod = Pod(
            uid=name,
            name=name,
            namespace="default",
            requests=_without_gpus(member.requests),
            created=ledger.now,
            constraints=Constraints(NodeRules(terms)),
            scheduler=ledger.settings.scheduler_names[0],
            claim_refs=(ClaimRef("gpu", name),) if member.gpus else (),
        )
        values = [_claim(name, member), pod] if member.gpus else [pod]
        for value in values:
            ledger.put(value)
        while self.scheduler.next_cycle_at <= ledger.now and not ledger.pods.by_uid[name].node:
            for decision in self.scheduler.run_cycle(ledger.now):
                self.carry_out(decision)
        if ledger.pods.by_uid[name].node:
            return True
        for value in reversed(values):
            self.drop(value)
        return False


def _published(node: Node) -> Iterator[Node | ResourceSlice]:
    name, reach = node.name, Reach(node.name)
    yield Node(
        uid=node.uid, name=name, allocatable=_without_gpus(node.allocatable), labels=node.labels
    )
    ids = (DeviceId(_DRIVER, name, f"gpu-{index}") for index in range(capacity([node]) // MILLI))
    gpus = tuple(Device(id=each, reach=reach, capacity=_CAPACITY, shareable=True) for each in ids)
    yield ResourceSlice(
        uid=f"slice {name}", name=name, driver=_DRIVER, pool=name, reach=reach, devices=gpus
    )


def _claim(name: str, pod: Member) -> ResourceClaim:
    request = SubRequest("gpu", DeviceQuery(_DRIVER, capacity=((MEMORY, pod.share),)), pod.gpus)
    return ResourceClaim(
        uid=f"claim {name}", name=name, namespace="default", spec=ClaimSpec(((request,),))
    )
