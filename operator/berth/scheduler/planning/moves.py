"""Planning moves: small pods leave a node for a job, and room is held elsewhere for each."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace

from berth.ledger import run_times
from berth.ledger.charges import Charge
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.moves import Move, stand_in_for
from berth.model.pods import ExpectedMember, Pod
from berth.model.tasks import Timing
from berth.model.times import NEVER
from berth.placement import resources
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import planner
from berth.scheduler.planning.admission import eviction_obstacle, is_admissible
from berth.scheduler.planning.forecast import Forecast
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.pod_placer import PodPlacer, Tier
from berth.scheduler.planning.task_planner import Plan
from berth.scheduler.preemption import policy
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.state.context import Context
from berth.scheduler.state.move_state import replaces

_PLANS = 8
"""Each that fails rules out one pod."""
_MOST_FOR_ONE_JOB = 32


def _candidates(context: Context, job: Job, *, could_evict: bool) -> Preemptible | None:
    """What may be moved for the job. One that would evict instead is not held to the interval."""
    ledger, first = context.ledger, job.members[0]
    if not ledger.preemptible.movable or type(first) is not Pod or first.is_placeholder:
        return None
    found = policy.movable_for(
        context, ledger.queue_of(first), job.shape(context), paced=not could_evict
    )
    if not found or job.reserved_only or eviction_obstacle(context, job):
        return None
    return found


def plan(
    context: Context,
    transaction: Transaction,
    job: Job,
    promises: Mapping[str, Hold],
    *,
    could_evict: bool,
) -> Plan | None:
    """Moves are better than evicting for good, and worse than a wait that costs less."""
    ledger, wait = context.ledger, NEVER
    if (movable := _candidates(context, job, could_evict=could_evict)) is None:
        return None
    if not could_evict:
        start = Forecast(ledger, booking=False).earliest_start(job, ledger.nodes.present)
        if (wait := start - ledger.now) <= ledger.settings.defragmentation.short_wait:
            return None
    may_move, savepoint = _Movable(context, job, wait), transaction.savepoint()
    for _ in range(_PLANS):
        found = planner.with_victims(
            context, transaction, job, promises, replace(movable, may_move=may_move)
        )
        groups = found.victims if found else ()
        moved = (each.tasks[0] for each in groups if each.cause is PipelineCause.MOVE)
        pods = [ledger.pods.by_uid[task.uid] for task in moved]
        if not (found and pods):
            break
        saved = wait - max(pod.timing.grace for pod in pods)
        if _lost_work(ledger, pods) > may_move.size * saved:
            break
        pods.sort(key=lambda pod: -ledger.nodes.dominant_share(pod.requests))
        misfit = _beyond_limits(context, pods, may_move.most) or next(
            (pod for pod in pods if not _hold_for(context, transaction, pod)), None
        )
        if misfit is None:
            return found._replace(moves=tuple(_move(ledger, pod) for pod in pods))
        transaction.roll_back(savepoint)
        may_move.ruled_out.add(misfit.uid)
    transaction.roll_back(savepoint)
    return None


class _Movable:
    """Whether a pod is smaller than the job, has somewhere to go, and was not moved for it yet."""

    def __init__(self, context: Context, job: Job, wait: float) -> None:
        self._ledger = ledger = context.ledger
        self._longest_grace = min(wait, ledger.settings.defragmentation.hold_timeout)
        by_job = context.moves.by_job
        self._earlier = [move for each in job.members for move in by_job.get(each.uid, {}).values()]
        self.most = min(context.moves.allowed(ledger), _MOST_FOR_ONE_JOB - len(self._earlier))
        self.size = ledger.nodes.dominant_share(job.requests())
        self.ruled_out: set[str] = set()
        self._room: dict[Hashable, Mask] = {}

    def __call__(self, charge: Charge) -> bool:
        ledger, pod = self._ledger, self._ledger.pods.by_uid[charge.task.uid]
        if pod.uid in self.ruled_out or ledger.nodes.dominant_share(pod.requests) >= self.size:
            return False
        if pod.timing.grace > self._longest_grace:
            return False
        if any(replaces(pod, move) for move in self._earlier) or not is_admissible(ledger, pod):
            return False
        if (key := (ledger.node_rules(pod), *pod.requests.items())) not in self._room:
            free = resources.free(ledger.nodes, pod.requests, View.FUTURE)
            eligible = PodFilter(ledger, _stand_in(ledger, pod)).in_service
            self._room[key] = resources.enough(pod.requests, free, eligible)
        room = self._room[key]
        return bool(room.sum() > room[ledger.nodes.by_name[pod.node].row])


def _lost_work(ledger: Ledger, pods: list[Pod]) -> float:
    share = ledger.nodes.dominant_share
    return sum(share(pod.requests) * max(ledger.now - pod.unsaved_since, 0) for pod in pods)


def _beyond_limits(context: Context, pods: list[Pod], most: int) -> Pod | None:
    """One too many for the pace, its budget or its Job. The ledger has debited the budgets."""
    ledger, budgets = context.ledger, context.ledger.budgets
    lost = Counter(each.controller for each in context.moves.open.values())
    for count, pod in enumerate(pods, 1):
        if count > most or any(budgets.allowed(each) < 0 for each in budgets.covering(pod)):
            return pod
        if owner := next(run_times.owners(ledger, pod), None):
            lost[owner.uid] += 1
            if lost[owner.uid] > owner.will_replace:
                return pod
    return None


def _hold_for(context: Context, transaction: Transaction, pod: Pod) -> bool:
    ledger, task = context.ledger, _stand_in(context.ledger, pod)
    elsewhere = ledger.nodes.present.copy()
    elsewhere[ledger.nodes.by_name[pod.node].row] = False
    transaction.expect(task.uid, task)
    placer = PodPlacer(context, transaction, {}, Tier.RELEASING, None, lambda: False)
    if is_placed := placer.place(ledger.expected[task.uid], elsewhere):
        hold = ledger.holds[task.uid]
        transaction.hold(
            task.uid, hold._replace(status=TaskStatus.PIPELINED, cause=PipelineCause.MOVE)
        )
    context.queue.forget(task.uid)
    return is_placed


def _stand_in(ledger: Ledger, pod: Pod) -> ExpectedMember:
    """The replacement will have claims and ephemeral volumes of its own."""
    lasting = tuple(each for each in pod.constraints.claims if not each.ephemeral)
    latest_end = pod.timing.end(_until(ledger, pod))
    return ExpectedMember(
        uid=stand_in_for(pod.uid),
        name=pod.name,
        namespace=pod.namespace,
        requests=pod.stated_requests,
        claim_refs=tuple(each._replace(claim="") for each in pod.claim_refs),
        labels=pod.labels,
        constraints=replace(pod.constraints, claims=lasting),
        created=pod.created,
        scheduler=pod.scheduler,
        priority=pod.priority,
        can_preempt=False,
        queue=pod.queue,
        timing=Timing(grace=pod.timing.grace, hold_after=NEVER, deadline=latest_end),
    )


def _until(ledger: Ledger, pod: Pod) -> float:
    return int(ledger.now + pod.timing.grace + ledger.settings.defragmentation.hold_timeout) + 1


def _move(ledger: Ledger, pod: Pod) -> Move:
    assert pod.controller is not None
    return Move(
        pod.ref,
        pod.controller.uid,
        since=int(ledger.now),
        until=_until(ledger, pod),
        ordinal=pod.position.ordinal,
        origin=pod.node,
        queue=pod.queue,
        priority=pod.priority,
        requests=tuple(sorted(pod.requests.items())),
    )
