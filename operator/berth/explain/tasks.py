"""Explain why a task is pending: the scheduler's own result, plus the evidence for it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from berth.explain import cluster, device_requests, devices, misses
from berth.explain.cluster import Awaited, HoldCause, HoldView
from berth.explain.device_requests import RequestView
from berth.explain.devices import GivenDevice
from berth.explain.dry_run import DryRunScheduler
from berth.explain.misses import NearMiss
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.gang_members import MemberState
from berth.ledger.transaction import Transaction, excluding
from berth.model.flavors import QuotaScope
from berth.model.holds import Hold, HoldKind
from berth.model.moves import Move
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.record import NO_RECORD
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import NEVER, timestamp
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import bookings
from berth.scheduler.planning.job import Job, job_of
from berth.scheduler.planning.shortfall import Misfit, Shortfall
from berth.scheduler.preemption.policy import passed_limit
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import STARTED


class Verdict(StrEnum):
    FITS = "fits"
    PIPELINED = "pipelined"
    WAITING = "waiting"
    PLACED = "placed"
    ENDED = "ended"
    OTHER_SCHEDULER = "other-scheduler"


class Limit(NamedTuple):
    queue: str
    resource: str
    limit: int
    used: int
    requested: int
    scope: QuotaScope


class GangProgress(NamedTuple):
    """A gang's member counts. `fitting` is how many waiting members fit together, if tried."""

    name: str
    minimum: int | None
    started: int
    waiting: int
    fitting: int | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    task: Task
    verdict: Verdict
    message: str
    reason: str = ""
    node: str = ""
    source: ObjectRef | None = None
    """The Reservation or operating pod whose reserved capacity the task uses."""
    queue: str = ""
    gang: GangProgress | None = None
    nodes: int | None = None
    """The number of nodes; None if the cluster was not read."""
    blockers: tuple[tuple[str, int], ...] = ()
    misses: tuple[NearMiss, ...] = ()
    in_the_way: tuple[HoldView, ...] = ()
    limit: Limit | None = None
    awaits: tuple[Awaited, ...] = ()
    moves: tuple[Move, ...] = ()
    """Those for its job: planned, under way or over."""
    start: float = NEVER
    devices: tuple[GivenDevice, ...] | None = None
    """Those that it has, is promised or would get. None if neither it nor the cluster uses DRA."""
    requests: tuple[RequestView, ...] = ()
    missing_templates: tuple[str, ...] = ()


def recorded(task: Task) -> Explanation:
    """Explain a task from its own spec and status alone, without reading the cluster."""
    if task.finished:
        return Explanation(task, Verdict.ENDED, "It has ended.", node=task.node)
    if task.node:
        verb = "is bound to" if isinstance(task, Pod) else "holds room on"
        return Explanation(task, Verdict.PLACED, f"It {verb} {task.node}.", node=task.node)
    if task.terminating:
        return Explanation(task, Verdict.ENDED, "It is being deleted.")
    if not task.schedulable:
        message = "No scheduler looks at it until its schedulingGates are removed."
        return Explanation(task, Verdict.WAITING, message, "SchedulingGated")
    condition = task.condition or ScheduledCondition("", "No scheduler has recorded a reason yet.")
    record = task.record if isinstance(task, Pod) else NO_RECORD
    hold, moves = record.hold, record.moves
    node = condition.node or (hold.node if hold and hold.pipelined else "")
    verdict = Verdict.PIPELINED if node else Verdict.WAITING
    result = Explanation(task, verdict, condition.message, str(condition.reason), node, moves=moves)
    if hold and hold.allocation.devices:
        return replace(result, devices=devices.given(task, hold.allocation.devices))
    return result


class Explainer:
    """Explains tasks after a dry run. Evidence is cached, since replicas wait for one reason."""

    def __init__(self, dry_run: DryRunScheduler) -> None:
        self._dry_run, self._context = dry_run, dry_run.context
        self._ledger = dry_run.ledger
        self._holds = {each.holder.uid: each for each in cluster.holds(self._ledger)}
        self._evidence: dict[object, Explanation] = {}

    def explain(self, asked: Task) -> Explanation:
        """`asked` is the task as it was before the dry run."""
        ledger, result = self._ledger, self._explain(asked)
        if not (asked.claim_refs or devices.has_dra(ledger)):
            return result
        task = ledger.task(asked.uid) or asked
        given = devices.of_task(ledger, task)
        if reservation := ledger.reservations.effective.get(task.uid):
            given = given or devices.given(task, reservation.held_devices)
        if result.verdict is Verdict.WAITING and isinstance(task, Pod):
            missing = tuple(device_requests.missing_templates(ledger, task))
            result = replace(result, missing_templates=missing)
        requests = result.requests or (() if given else device_requests.asked(task))
        return replace(result, devices=given, requests=requests)

    def _explain(self, asked: Task) -> Explanation:
        ledger = self._ledger
        result = replace(
            recorded(asked), queue=ledger.requested_queue(asked), nodes=ledger.nodes.count
        )
        if not asked.schedulable:
            held = self._holds.get(asked.uid)
            if held and held.why is HoldCause.BOOKED and held.node == result.node:
                message = f"It holds room on {held.node} from {timestamp(held.start)}."
                return replace(result, message=message, start=held.start, awaits=held.awaits)
            return result
        if not ledger.is_responsible_for(asked.scheduler):
            message = (
                f"Its schedulerName is {asked.scheduler or 'not set'}, and Berth answers to "
                f"{', '.join(ledger.settings.scheduler_names)}. Change that, or if this is "
                "another instance of Berth, pass its --scheduler-name or --config."
            )
            return replace(result, verdict=Verdict.OTHER_SCHEDULER, reason="", message=message)
        task = ledger.task(asked.uid) or asked
        if not task.pending:
            return self._settled(result, task)
        hold = ledger.holds.get(asked.uid)
        if hold and not hold.pipelined:
            message = f"It fits on {hold.node}, and is bound once {self._awaited(task)}."
            result = replace(result, node=hold.node, source=hold.source)
            return replace(result, verdict=Verdict.FITS, reason="", message=message)
        condition = self._context.sink.condition_of(task) or ScheduledCondition("", result.message)
        asks = tuple(task.requests.items()), task.devices and task.devices.signature
        key = condition, result.queue, task.gang_key, asks, task.constraints
        if key not in self._evidence:
            result = replace(
                result, reason=str(condition.reason), message=condition.message, node=""
            )
            self._evidence[key] = self._gather(result, task, hold)
        return replace(self._evidence[key], task=asked)

    def _awaited(self, task: Task) -> str:
        """What an assumed pod waits for."""
        ledger = self._ledger
        given = devices.of_task(ledger, task)
        names = self._dry_run.conditions.get(task.uid) or devices.conditions(ledger, task, given)
        if names:
            volumes = " and the volumes are ready" * bool(task.constraints.claims)
            return f"its devices report {', '.join(names)}{volumes}"
        if given and task.gang and not task.constraints.claims:
            return "the rest of its gang is ready"
        return "the volumes are ready"

    def _settled(self, result: Explanation, task: Task) -> Explanation:
        # A Reservation may have been placed and consumed in one dry run, or have expired.
        reservation = self._ledger.reservations.effective.get(task.uid)
        status = reservation.status if reservation else None
        node = status.node if status else task.node
        if status and not node:
            ready = status.condition("Ready")
            message = ready.message if ready else "It has ended."
            return replace(result, verdict=Verdict.ENDED, reason="", message=message)
        hold, held = self._dry_run.bound.get(task.uid), self._holds.get(task.uid)
        source, start = hold.source if hold else None, held.start if held else NEVER
        message = f"It fits on {node}"
        if source:
            message += f", in the room reserved by {source.name}"
        if start != NEVER:
            message += f" from {timestamp(start)}"
        if hold and hold.allocation.borrowed_until != NEVER:
            message += ", by borrowing room that is held for another"
        if names := self._dry_run.conditions.get(task.uid):
            message += f", and is bound once its devices report {', '.join(names)}"
        result = replace(
            result, node=node, source=source, start=start, awaits=held.awaits if held else ()
        )
        return replace(result, verdict=Verdict.FITS, reason="", message=f"{message}.")

    def _gather(self, result: Explanation, task: Task, hold: Hold | None) -> Explanation:
        job = job_of(self._context, task)
        result = replace(result, verdict=Verdict.WAITING, gang=_gang_progress(job))
        if hold:
            holds = [self._holds[each.uid] for each in job.members if each.uid in self._holds]
            awaits = {each.pod.uid: each for held in holds for each in held.awaits}
            starts = [held.start for held in holds if held.awaits] or [holds[0].start]
            result = replace(result, awaits=tuple(awaits.values()), start=max(starts))
            pods = (each for each in job.members if isinstance(each, Pod))
            moves = (e for pod in pods for e in self._context.moves.recorded(self._ledger, pod))
            result = replace(result, moves=tuple(moves))
            return replace(result, verdict=Verdict.PIPELINED, node=hold.node, source=hold.source)
        if isinstance(task, Pod) and task.placeholder_for in self._ledger.pods.by_uid:
            return result  # It stands for a gang's member, and no node would take it.
        if result.reason == Reason.QUEUE_LIMIT and (limit := _limit(self._context, job)):
            return replace(result, limit=limit)
        by_device_filter = task.devices and result.reason in (Reason.DEVICES, Reason.QUEUE_LIMIT)
        if result.reason != Reason.UNSCHEDULABLE and not by_device_filter:
            return result
        if task.devices:
            own = PodFilter(self._ledger, task)
            requests = device_requests.with_supply(self._ledger, task, own.eligible)
            result = replace(result, requests=requests)
            if own.devices and own.devices.problem:
                return result
        if bookings.booking(self._ledger, job):
            return result
        return self._diagnose_unschedulable(result, job)

    def _diagnose_unschedulable(self, result: Explanation, job: Job) -> Explanation:
        """Diagnose the task, or the first member that does not fit beside the others."""
        ledger = self._ledger
        with Transaction(ledger) as transaction:
            misfit: Misfit | None = Misfit(job.members[0], 0)
            if job.gang_info:
                misfit = Shortfall(self._context, job).misfit(transaction)
            if misfit is None:
                return result
            pod_filter = PodFilter(ledger, misfit.task, misfit.within)
            blockers = tuple(pod_filter.diagnose(View.FUTURE).reasons.most_common())
            result = replace(result, blockers=blockers, misses=misses.nearest(ledger, pod_filter))
            if misfit.task.devices:
                requests = device_requests.with_supply(ledger, misfit.task, pod_filter.eligible)
                result = replace(result, requests=requests)
            result = replace(result, in_the_way=self._in_the_way(pod_filter))
        result = replace(result, misses=misses.mark_planned(result.misses, self._is_planned))
        if result.gang and not job.elastic:
            return replace(result, gang=result.gang._replace(fitting=misfit.placed))
        return result

    def _is_planned(self, task: Task) -> bool:
        """It was bound by the dry run, or placed only to diagnose its gang."""
        return task.uid in self._dry_run.bound or task.uid not in self._ledger.charges

    def _in_the_way(self, pod_filter: PodFilter) -> tuple[HoldView, ...]:
        """The holds on the nodes where the task would fit if there were no holds."""
        ledger = self._ledger
        holds = [each for each in self._holds.values() if each.kind is not HoldKind.ASSUMED]
        excluded = [*{each.holder.uid for each in holds} - ledger.expected.keys()]
        excluded += [uid for each in excluded for uid in ledger.reservations.placeholders[each]]
        excluded += ledger.expected
        rows = {each.node: ledger.nodes.by_name[each.node].row for each in holds}
        with excluding(ledger, excluded):
            counted = pod_filter.nodes(View.FUTURE)
            freed = {
                name
                for name, row in rows.items()
                if counted[row] and pod_filter.finds_devices(ledger.nodes.at(row), FUTURE)
            }
        return tuple(each for each in holds if each.node in freed)


def _gang_progress(job: Job) -> GangProgress | None:
    if (gang_info := job.gang_info) is None:
        return None
    minimum = gang_info.gang.minimum if gang_info.gang else None
    if minimum and (missing := gang_info.missing()):  # Its roles and sub-groups may need more.
        minimum = max(minimum, gang_info.count(*STARTED) + len(missing))
    return GangProgress(
        gang_info.name,
        minimum,
        gang_info.count(*STARTED),
        gang_info.count(MemberState.WAITING, MemberState.ASSUMED),
    )


def _limit(context: Context, job: Job) -> Limit | None:
    ledger, shape = context.ledger, job.shape(context)
    if (passed := passed_limit(ledger, ledger.queue_of(job.members[0]), shape)) is None:
        return None
    (queue, scope, amounts), resource = passed
    used = ledger.usage.from_future.of(queue, scope).get(resource, 0)
    return Limit(queue, resource, amounts[resource], used, dict(shape.requests)[resource], scope)
