"""A workload from the ledger of a live cluster: its present jobs, or a list on its nodes."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim
from berth.model.flavors import Flavor, matching
from berth.model.gangs import Gang
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Node, Object
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation, ReservationSet
from berth.model.resources import total
from berth.model.tasks import Timing
from berth.model.times import NEVER
from berth.model.usage import Usage
from berth.model.workloads import Workload as Owner
from berth.replay import quota
from berth.replay.comparison import span
from berth.replay.workload import (
    MODEL,
    RACK,
    History,
    Job,
    LeftOut,
    Member,
    Present,
    Surroundings,
    Workload,
)

_MODEL_LABELS = (
    "nvidia.com/gpu.product",
    "amd.com/gpu.product-name",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
)
_OF_THE_PRESENT = (Reservation, ReservationSet, MaintenanceWindow, Usage, Gang, Owner)
"""The kinds that a list, with its own times and jobs, is replayed without."""
_ABOVE_ALL = 2**33


def present_jobs(name: str, ledger: Ledger, assumed_runtime: float) -> Workload:
    """Berth's running and waiting jobs. All arrive now, so waits count from now."""
    groups: dict[Hashable, list[Pod]] = {}
    for pod in sorted(ledger.pods, key=lambda each: (each.created, each.path)):
        if _is_berths(ledger, pod) and (pod.running or pod.pending):
            groups.setdefault(pod.gang_key or pod.uid, []).append(pod)
    jobs, left_out, notes = list[Job](), list[LeftOut](), Counter[str]()
    for pods in groups.values():
        label = "/".join(key) if (key := pods[0].gang_key) else pods[0].path
        if not (pods := [pod for pod in pods if not pod.gated]):
            left_out.append(LeftOut(label, "Held back by a scheduling gate"))
            continue
        present = tuple(
            Present(_with_volumes(ledger, pod), _duration(pod, ledger.now, assumed_runtime))
            for pod in pods
        )
        duration, queue = max(each.duration for each in present), ledger.requested_queue(pods[0])
        jobs.append(Job(label, (), ledger.now, duration, NEVER, queue, present=present))
        notes.update(_assumptions(ledger, pods, assumed_runtime))
    taken = {each.pod.uid for job in jobs for each in job.present}
    others = [each for each in _objects(ledger) if each.uid not in taken]
    running = sum(job.is_running for job in jobs)
    return replace(
        _cluster(name, ledger, others),
        jobs=tuple(jobs),
        left_out=tuple(left_out),
        notes=(
            f"Running now: {running}. Waiting: {len(jobs) - running}, whose waits count from now.",
            *(f"{text}: {count}." for text, count in notes.items()),
            *_others_note(ledger, others),
        ),
    )


def with_history(name: str, ledger: Ledger, history: History) -> Workload:
    """The list's jobs in place of Berth's. Other schedulers' pods stay throughout."""
    kept = {pod.uid for pod in ledger.pods if pod.running and not _is_berths(ledger, pod)}
    kept -= {pod.uid for pod in ledger.pods if pod.is_placeholder}
    others: list[Object] = []
    for each in _objects(ledger):
        if isinstance(each, Pod):
            fixed = replace(each, timing=Timing(), priority=_ABOVE_ALL, never_reclaimed=True)
            others += [fixed] if each.uid in kept else []
        elif isinstance(each, ResourceClaim):
            others.append(each.without(set(each.reserved_for) - kept))
        elif not isinstance(each, _OF_THE_PRESENT):
            others.append(each)
    workload = replace(_cluster(name, ledger, others), jobs=history.jobs, left_out=history.left_out)
    notes = [*history.notes, *_others_note(ledger, others)]
    if unknown := quota.unknown_queues(workload):
        shown = ", ".join(unknown[:10])
        notes.append(f"Queues that the cluster lacks, given weight 1: {len(unknown)} ({shown}).")

    @cache
    def on_nodes(member: Member) -> Member:
        models = (_models_named(each, workload) or {each} for each in member.models)
        return member._replace(models=frozenset().union(*models))

    return replace(workload.with_members(on_nodes), notes=tuple(notes))


def _is_berths(ledger: Ledger, pod: Pod) -> bool:
    """Whether it is part of a job that Berth schedules."""
    is_a_job = not (pod.is_placeholder or (pod.belongs_to_node and pod.node))
    return is_a_job and ledger.is_responsible_for(pod.scheduler)


def _objects(ledger: Ledger) -> Iterator[Object]:
    for kind, store in ledger.stores.items():
        if kind not in (Node, Queue, Flavor):
            yield from store


def _cluster(name: str, ledger: Ledger, others: Sequence[Object]) -> Workload:
    nodes = sorted(ledger.stores[Node], key=lambda node: node.name)
    equipped = map(ledger.devices.inventory.with_devices, nodes)
    devices = total({key: e.allocatable[key] for key in e.from_devices} for e in equipped)
    aliases = (pair for each in ledger.topologies for pair in each.aliases)
    rack_labels = [label for alias, label in aliases if alias == "rack"]
    keys = sorted({key for node in nodes for key in node.labels})
    rack_labels += (key for key in keys if re.search(r"(?:^|[/.])rack$", key))
    return Workload(
        name,
        tuple(_labelled(node, next(iter(rack_labels), ""), ledger.flavors) for node in nodes),
        (),
        tuple(ledger.stores[Queue]),
        tuple(ledger.flavors),
        Surroundings(tuple(others), devices, ledger.unavailable),
    )


def _labelled(node: Node, rack_label: str, flavors: Iterable[Flavor]) -> Node:
    """With its model and its rack under the labels that listed jobs select by."""
    models = [node.labels[key] for key in _MODEL_LABELS if key in node.labels]
    models += (each.name for each in matching(flavors, node))
    found = {MODEL: next(iter(models), ""), RACK: node.labels.get(rack_label, "")}
    added = {key: value.casefold() for key, value in found.items() if value}
    return replace(node, labels={**node.labels, **added})


def _models_named(name: str, workload: Workload) -> set[str]:
    """A list's `a100` is a node's `nvidia-a100-sxm4-80gb`, or the models of a Flavor `a100`."""
    words = set(re.findall("[a-z0-9]+", name))
    found = {each for each in workload.models if words <= set(re.findall("[a-z0-9]+", each))}
    flavors = [each for each in workload.flavors if each.name == name]
    return found or {node.labels[MODEL] for node in workload.nodes if matching(flavors, node)}


def _stated_duration(pod: Pod, now: float) -> float:
    """From its start. NEVER if nothing says, or if the time has passed."""
    start = pod.running_since if pod.node else now
    end = min(start + pod.timing.runtime, pod.timing.deadline)
    return end - start if end > now else NEVER


def _duration(pod: Pod, now: float, assumed: float) -> float:
    if (stated := _stated_duration(pod, now)) != NEVER or pod.timing.endless:
        return stated
    return assumed + (max(now - pod.running_since, 0) if pod.node else 0)


def _unbound_claims(ledger: Ledger, pod: Pod) -> set[str]:
    names = (each.name for each in pod.constraints.claims)
    claims = filter(None, (ledger.storage.claims.get_by_key((pod.namespace, e)) for e in names))
    return {claim.name for claim in claims if not claim.bound}


def _with_volumes(ledger: Ledger, pod: Pod) -> Pod:
    """Without the claims that have no volume yet, since nothing here would provision one."""
    if not (unbound := _unbound_claims(ledger, pod)):
        return pod
    claims = tuple(each for each in pod.constraints.claims if each.name not in unbound)
    return replace(pod, constraints=replace(pod.constraints, claims=claims))


def _assumptions(ledger: Ledger, pods: Sequence[Pod], runtime: float) -> Iterator[str]:
    unknown = [pod for pod in pods if _stated_duration(pod, ledger.now) == NEVER]
    if any(not pod.timing.endless for pod in unknown):
        yield (
            f"Jobs with no run time, or past it, taken to run for {span(runtime)} more "
            "(see --assume-runtime)"
        )
    if any(pod.timing.endless for pod in unknown):
        yield "Jobs that run until they are deleted, such as a Deployment's pods, and never end"
    if any(_unbound_claims(ledger, pod) for pod in pods):
        yield "Jobs whose volumes do not exist yet, taken to get them on any node"


def _others_note(ledger: Ledger, others: Iterable[Object]) -> Iterator[str]:
    pods = (each for each in others if isinstance(each, Pod) and each.running)
    if count := sum(not ledger.is_responsible_for(pod.scheduler) for pod in pods):
        yield f"Pods of other schedulers, which keep their room and are in no figure: {count}."
