"""Why a job cannot be replayed, and the count of jobs for each cause."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from berth.model.resources import fits
from berth.model.settings import Settings
from berth.model.tasks import DEFAULT_QUEUE, Reason, ScheduledCondition
from berth.model.topology import ANYWHERE
from berth.replay.cluster import Run
from berth.replay.simulation import Probe
from berth.replay.workload import MODEL, RACK, Job, LeftOut, Member, Workload

_NAMES_SHOWN = 3
_MODELS_SHOWN = 10
_BY_REASON: dict[str, str] = {
    Reason.QUEUE_LIMIT: "Over the limit of queue {}, or of one above it",
    Reason.QUEUE_BUDGET: "Over the budget of queue {}, or of one above it",
    Reason.QUEUE_CLOSED: "Not admitted by queue {}",
    Reason.PIPELINED: "Waits for room that running pods never give up",
    Reason.NO_QUEUE: "In queue {}, which does not exist or has a problem",
}


def of_listed(workload: Workload, misfits: Iterable[Job], settings: Settings) -> list[LeftOut]:
    """For jobs that do not fit the empty cluster."""
    probe = Probe(workload, settings)
    equipped = tuple(map(probe.ledger.devices.inventory.with_devices, workload.nodes))
    of_member = cache(partial(of_pod, replace(workload, nodes=equipped)))
    has_racks = any(RACK in node.labels for node in workload.nodes)

    def cause(job: Job) -> str:
        if found := next(filter(None, map(of_member, job.members)), ""):
            return found
        if found := _by_reason(job, probe.attempt(job).condition):
            return found
        if job.topology.required and probe.fits(replace(job, topology=ANYWHERE)):
            if has_racks:
                return "Must stay in one rack, and no rack is large enough"
            return f"Must stay in one rack, but {_lacks(workload, 'rack')}"
        if all(probe.fits(replace(job, members=(each,))) for each in job.members):
            return "A gang that is larger than all the nodes that it may use"
        return ""

    return [
        LeftOut(job.name, text)
        if (text := cause(job))
        else _refused(job, probe.attempt(job).condition)
        for job in misfits
    ]


def of_pod(workload: Workload, member: Member) -> str:
    """What keeps a listed pod off every node, by their models, racks and sizes alone."""
    nodes, which = workload.nodes, ""
    if member.models:
        if not workload.models:
            return f"Names a GPU model, but {_lacks(workload, 'model')} (see --any-model)"
        nodes, which = (
            tuple(e for e in nodes if e.labels.get(MODEL) in member.models),
            " of its model",
        )
        if not nodes:
            known = _some(sorted(workload.models), _MODELS_SHOWN)
            wanted = " or ".join(sorted(member.models))
            return f"Needs model {wanted}, which no node has (they have {known})"
    if member.rack:
        if not any(node.labels.get(RACK) == member.rack for node in workload.nodes):
            return f"Needs rack {member.rack}, which no node is in"
        nodes = tuple(each for each in nodes if each.labels.get(RACK) == member.rack)
        which += " in its rack"
    if any(fits(member.requests, node.allocatable) for node in nodes):
        return ""
    short = [
        name
        for name, amount in member.requests.items()
        if all(node.allocatable.get(name, 0) < amount for node in nodes)
    ]
    return f"Too large for any node{which}" + (f" ({', '.join(short)})" if nodes and short else "")


def of_unstarted(workload: Workload, run: Run) -> LeftOut:
    """For a job that still waited when the replay ended."""
    job, nodes = run.job, workload.nodes
    stated = (each.pod.stated_requests for each in job.present if not each.pod.devices)
    if not all(any(fits(each, node.allocatable) for node in nodes) for each in stated):
        return LeftOut(job.name, "Too large for any node")
    cause = _by_reason(job, run.condition)
    return LeftOut(job.name, cause) if cause else _refused(job, run.condition)


def lines(left_out: Sequence[LeftOut]) -> list[str]:
    """One for each cause, the most frequent first."""
    by_cause: dict[str, list[LeftOut]] = {}
    for each in left_out:
        by_cause.setdefault(each.cause, []).append(each)
    return [
        f"{cause}: {count(group)}, such as {', '.join(e.name for e in group[:_NAMES_SHOWN])}."
        + (f" For {group[0].name}: {group[0].message}" if group[0].message else "")
        for cause, group in sorted(by_cause.items(), key=lambda pair: -count(pair[1]))
    ]


def count(left_out: Iterable[LeftOut]) -> int:
    return sum(each.jobs for each in left_out)


def _by_reason(job: Job, condition: ScheduledCondition | None) -> str:
    text = _BY_REASON.get(condition.reason, "") if condition else ""
    return text.format(job.queue or DEFAULT_QUEUE)


def _refused(job: Job, condition: ScheduledCondition | None) -> LeftOut:
    """The scheduler's own words. Its message differs from job to job, so it is no cause."""
    if condition is None:
        return LeftOut(job.name, "Never placed")
    return LeftOut(
        job.name, f"Never placed, with the reason {condition.reason}", message=condition.message
    )


def _lacks(workload: Workload, column: str) -> str:
    if workload.live:
        return f"no node has a label for its {column}"
    return f"the node list has no {column} column, or it is empty"


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
