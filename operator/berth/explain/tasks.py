"""Why a task waits. The verdict is the scheduler's own; this adds the evidence for it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from berth.explain import cluster
from berth.explain.cluster import Awaited, Held
from berth.explain.dry_run import Rehearsal
from berth.ledger.holds import Hold, HoldKind, State
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.objects import Ref
from berth.model.pods import Pod, Reason, Report
from berth.model.resources import Resources, excess
from berth.model.times import NEVER, timestamp
from berth.placement import resources
from berth.placement.base import When
from berth.placement.filter import Fit
from berth.scheduler.planning.job import Job, job_of
from berth.scheduler.state.context import Context

_NEAREST = 3


class Verdict(StrEnum):
    FITS = "fits"
    PIPELINED = "pipelined"
    WAITING = "waiting"
    PLACED = "placed"
    ENDED = "ended"
    OTHER_SCHEDULER = "other-scheduler"


class Miss(NamedTuple):
    node: str
    short: Resources


class Limit(NamedTuple):
    queue: str
    resource: str
    limit: int
    used: int
    requested: int


class Muster(NamedTuple):
    """How a gang stands. `fitting` of its waiting members find room together, if that was tried."""

    name: str
    minimum: int | None
    started: int
    waiting: int
    fitting: int | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    pod: Pod
    verdict: Verdict
    message: str
    reason: str = ""
    node: str = ""
    source: Ref | None = None
    """The Reservation or operating pod whose room it takes."""
    queue: str = ""
    gang: Muster | None = None
    nodes: int | None = None
    """How many there are; None if the cluster was not read."""
    blockers: tuple[tuple[str, int], ...] = ()
    misses: tuple[Miss, ...] = ()
    in_the_way: tuple[Held, ...] = ()
    limit: Limit | None = None
    awaits: tuple[Awaited, ...] = ()
    start: float = NEVER


def recorded(pod: Pod) -> Explanation:
    """All that the pod itself shows."""
    if pod.finished:
        return Explanation(pod, Verdict.ENDED, "It has ended.", node=pod.node)
    if pod.node:
        verb = "holds room on" if pod.template else "is bound to"
        return Explanation(pod, Verdict.PLACED, f"It {verb} {pod.node}.", node=pod.node)
    if pod.deleted is not None:
        return Explanation(pod, Verdict.ENDED, "It is being deleted.")
    if pod.gated:
        message = "No scheduler looks at it until its schedulingGates are removed."
        return Explanation(pod, Verdict.WAITING, message, "SchedulingGated")
    report = pod.report or Report("", "No scheduler has recorded a reason yet.")
    verdict = Verdict.PIPELINED if report.node else Verdict.WAITING
    return Explanation(pod, verdict, report.message, str(report.reason), report.node)


class Explainer:
    """Replicas wait for the same reason, so the evidence is gathered once for all of them."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal, self._context = rehearsal, rehearsal.context
        self._ledger = rehearsal.ledger
        self._holds = {each.holder.uid: each for each in cluster.holds(self._ledger)}
        self._evidence: dict[object, Explanation] = {}

    def explain(self, pod: Pod) -> Explanation:
        """`pod` is the task as it was before the rehearsal."""
        ledger = self._ledger
        result = replace(recorded(pod), queue=ledger.queue_of(pod), nodes=ledger.nodes.count)
        if not pod.pending or pod.gated:
            return result
        if not ledger.serves(pod.scheduler):
            message = (
                f"Its schedulerName is {pod.scheduler or 'not set'}, and Berth answers to "
                f"{', '.join(ledger.settings.scheduler_names)}. Change that, or if this is "
                "another instance of Berth, pass its --scheduler-name or --config."
            )
            return replace(result, verdict=Verdict.OTHER_SCHEDULER, reason="", message=message)
        task = ledger.task(pod.uid) or pod
        if not task.pending:
            return self._settled(result, task)
        hold = ledger.holds.get(pod.uid)
        if hold and not hold.pipelined:
            message = f"It fits on {hold.node}, and is bound once the volumes are ready."
            result = replace(result, node=hold.node, source=hold.source)
            return replace(result, verdict=Verdict.FITS, reason="", message=message)
        report = self._context.memory(task).report or Report("", result.message)
        key = report, result.queue, task.gang_key, tuple(task.requests.items()), task.constraints
        if key not in self._evidence:
            result = replace(result, reason=str(report.reason), message=report.message, node="")
            self._evidence[key] = self._gather(result, task, hold)
        return replace(self._evidence[key], pod=pod)

    def _settled(self, result: Explanation, task: Pod) -> Explanation:
        # A Reservation may have been placed and consumed in one rehearsal, or have expired.
        status = self._ledger.reserved.current[task.uid].status if task.template else None
        node = status.node if status else task.node
        if status and not node:
            ready = status.condition("Ready")
            message = ready.message if ready else "It has ended."
            return replace(result, verdict=Verdict.ENDED, reason="", message=message)
        hold, held = self._rehearsal.bound.get(task.uid), self._holds.get(task.uid)
        source, start = hold.source if hold else None, held.start if held else NEVER
        message = f"It fits on {node}"
        if source:
            message += f", in the room reserved by {source.name}"
        if start != NEVER:
            message += f" from {timestamp(start)}"
        if hold and hold.borrowed_until != NEVER:
            message += ", by borrowing room that is held for another"
        result = replace(result, node=node, source=source, start=start)
        return replace(result, verdict=Verdict.FITS, reason="", message=f"{message}.")

    def _gather(self, result: Explanation, task: Pod, hold: Hold | None) -> Explanation:
        job = job_of(self._context, task)
        result = replace(result, verdict=Verdict.WAITING, gang=_muster(job))
        if hold:
            holds = [self._holds[each.uid] for each in job.members if each.uid in self._holds]
            awaits = {each.pod.uid: each for held in holds for each in held.awaits}
            starts = [held.start for held in holds if held.awaits] or [holds[0].start]
            result = replace(result, awaits=tuple(awaits.values()), start=max(starts))
            return replace(result, verdict=Verdict.PIPELINED, node=hold.node, source=hold.source)
        if result.reason == Reason.QUEUE_LIMIT:
            return replace(result, limit=_limit(self._context, job))
        booking = (
            task.template and self._ledger.reserved.current[task.uid].starts > self._ledger.now
        )
        if result.reason == Reason.UNSCHEDULABLE and not booking:
            return self._lack_of_room(result, job)
        return result

    def _lack_of_room(self, result: Explanation, job: Job) -> Explanation:
        """Seat the members one by one, and see what stops the first that finds no node."""
        ledger, seated = self._ledger, 0
        with Transaction(ledger) as trial:
            for pod in job.needed():
                fit = Fit(ledger, pod)
                if not (open_to_it := fit.nodes(When.LATER)).any():
                    blockers = fit.diagnose(When.LATER).reasons.most_common()
                    result = replace(result, blockers=tuple(blockers), misses=_misses(ledger, fit))
                    result = replace(result, in_the_way=self._in_the_way(fit))
                    break
                room = ledger.nodes.at(int(open_to_it.argmax()))
                trial.hold(pod.uid, Hold(room.name, State.ALLOCATED, ledger.now))
                seated += 1
        if result.gang and job.ganged:
            return replace(result, gang=result.gang._replace(fitting=seated))
        return result

    def _in_the_way(self, fit: Fit) -> tuple[Held, ...]:
        """The holds on the nodes where it would fit but for them."""
        ledger = self._ledger
        holds = [each for each in self._holds.values() if each.kind is not HoldKind.ASSUMED]
        lifted = [each.holder.uid for each in holds]
        lifted += [uid for each in lifted for uid in ledger.reserved.placeholders[each]]
        rows = {each.node: ledger.nodes.rooms[each.node].row for each in holds}
        with ledger.without(lifted):
            freed = fit.nodes(When.LATER)
        return tuple(each for each in holds if freed[rows[each.node]])


def _muster(job: Job) -> Muster | None:
    if (roster := job.roster) is None:
        return None
    minimum = roster.gang.minimum if roster.gang else None
    return Muster(
        roster.name, minimum, len(roster.started), len(roster.waiting) + len(roster.assumed)
    )


def _limit(context: Context, job: Job) -> Limit | None:
    wanted = job.requests()
    passed = context.shares.over_limit(context.queue(job.members[0]), wanted, When.LATER)
    if passed is None:
        return None
    queue, resource = passed
    limit = context.ledger.accounts.queues[queue].limit[resource]
    used = context.shares.usage(queue).get(resource, 0)
    return Limit(queue, resource, limit, used, wanted[resource])


def _misses(ledger: Ledger, fit: Fit) -> tuple[Miss, ...]:
    """Of the nodes that lack only room, those that lack the smallest part of the request."""
    requests = fit.pod.requests
    free = resources.free(ledger.nodes, requests, When.LATER)
    allowed: Mask = fit.allowed(When.LATER, fit.eligible)
    # A node that is large enough may come free; one that is too small never will.
    if (large := resources.could_ever_fit(ledger, requests, allowed)).any():
        allowed = large
    lacking = np.sum([(1 - free[name] / n).clip(0) for name, n in requests.items()], axis=0)
    rows = sorted(
        map(int, np.flatnonzero(allowed)), key=lambda row: (lacking[row], ledger.nodes.at(row).name)
    )
    return tuple(
        Miss(ledger.nodes.at(row).name, excess(requests, {k: int(free[k][row]) for k in free}))
        for row in rows[:_NEAREST]
    )
