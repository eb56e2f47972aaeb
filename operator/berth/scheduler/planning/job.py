"""A job is what one attempt places: a pod, a Reservation, or the minimum of a gang.

Whatever keeps a job waiting however much room there is, is found here, before any node is tried.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from berth.ledger.index.gang_members import MemberState
from berth.model.gangs import LARGEST_GANG, Gang
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.model.resources import PODS, Resources, describe, excess, fits, total
from berth.placement.base import View
from berth.placement.volumes import pvcs
from berth.scheduler.preemption.policy import free_or_preemptible
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import STARTED, GangInfo, MissingMembers
from berth.scheduler.state.scheduling_queue import WaitCondition


@dataclass(slots=True)
class Job:
    members: list[Pod]
    missing: MissingMembers = field(default_factory=MissingMembers)
    gang_info: GangInfo | None = None
    elastic: bool = False

    @property
    def gang(self) -> Gang | None:
        return self.gang_info.gang if self.gang_info else None

    @property
    def is_all_or_nothing(self) -> bool:
        return self.gang_info is not None and not self.elastic

    @property
    def wake_events(self) -> frozenset[Hashable]:
        if self.gang_info is None:
            return frozenset(["queues"])
        return frozenset(["queues", ("group" if self.elastic else "gang", self.gang_info.key)])

    def needed(self) -> list[Pod]:
        """The first members that would make up the minimum."""
        need, chosen = self.missing.copy(), []
        for pod in self.members:
            if need.wants(pod):
                need.count(pod)
                chosen.append(pod)
        return chosen

    def requests(self) -> Resources:
        return total(pod.requests for pod in self.needed())

    def wait(self, reason: Reason, message: str, *events: Hashable) -> WaitCondition:
        return WaitCondition(ScheduledCondition(reason, message), self.wake_events.union(events))


def job_of(context: Context, pod: Pod) -> Job:
    key = pod.gang_key
    if key is None or pod.problem:
        return Job([pod])
    gang_info = context.gang_info(key)
    if key in context.gang_infos and gang_info.gang and gang_info.gang.minimum:
        return Job([pod], gang_info=gang_info, elastic=True)
    need = gang_info.missing(MemberState.ASSUMED) if gang_info.gang else MissingMembers()
    return Job(sorted(gang_info.waiting, key=context.sort_key), need, gang_info)


def pre_enqueue(context: Context, job: Job) -> WaitCondition | None:
    """Park the members that cannot go anywhere, and say what holds up the rest, if anything."""
    if not job.is_all_or_nothing:
        return _pre_filter(context, job, job.members[0])
    blocked = {pod.uid: wait for pod in job.members if (wait := _pre_filter(context, job, pod))}
    culprit = next((pod for pod in job.members if pod.uid in blocked), None)
    for pod in job.members if culprit else ():
        if pod.uid in blocked:
            context.ledger.set_hold(pod.uid, None)
            context.park([pod], blocked[pod.uid])
    job.members = [pod for pod in job.members if pod.uid not in blocked]
    assert job.gang_info is not None
    name, gang = job.gang_info.name, job.gang
    if gang is None:
        return job.wait(Reason.GANG, f"The group {name} does not exist yet.")
    if problem := gang_problem(gang):
        return job.wait(Reason.INVALID, f"Gang {name}: {problem}.")
    if len(queues := {context.queue_name(pod) for pod in job.members}) > 1:
        some = " and ".join(sorted(queues)[:2])
        return job.wait(Reason.INVALID, f"Gang {name}: its members are in several queues, {some}.")
    if not job.missing:
        return job.wait(Reason.GANG, f"Gang {name} is binding its minimum first.")
    if len(job.needed()) < len(job.missing):
        if culprit and (condition := blocked[culprit.uid].condition):
            message = f"Gang {name} waits for its member {culprit.name}: {condition.message}"
            return job.wait(Reason.GANG, message, *blocked[culprit.uid].wake_events)
        roles = "".join(f", {count} of them {role}" for role, count in gang.role_minimums.items())
        return job.wait(
            Reason.GANG, f"Gang {name} needs {gang.minimum} members{roles}; fewer can be scheduled."
        )
    return _lacks_min_resources(context, job, gang)


def gang_problem(gang: Gang) -> str:
    if gang.minimum > LARGEST_GANG:
        return f"its minimum of {gang.minimum} is above the limit of {LARGEST_GANG}"
    if not gang.uid and gang.minimum < 1:
        return "no member states its minimum, as with the annotation berth.dev/gang-min"
    return gang.problem


def queue_problem(context: Context, name: str, namespace: str) -> ScheduledCondition | None:
    queues = context.ledger.queues
    if name not in queues.by_name:
        return ScheduledCondition(Reason.NO_QUEUE, f"Queue {name} does not exist.")
    if problem := queues.problems.get(name):
        return ScheduledCondition(Reason.QUEUE_CLOSED, f"Queue {name} is not usable: {problem}.")
    for each in queues.ancestors[name]:
        queue = queues.by_name[each]
        if queue.closed:
            return ScheduledCondition(Reason.QUEUE_CLOSED, f"Queue {queue.name} is closed.")
        if not queue.admits(namespace):
            message = f"Queue {queue.name} does not list the namespace {namespace}."
            return ScheduledCondition(Reason.QUEUE_CLOSED, message)
    return None


def limit_condition(context: Context, queue: str, resource: str) -> ScheduledCondition:
    limit = describe({resource: context.ledger.queues.by_name[queue].limit[resource]})
    return ScheduledCondition(Reason.QUEUE_LIMIT, f"Queue {queue} would pass its limit of {limit}.")


def _pre_filter(context: Context, job: Job, pod: Pod) -> WaitCondition | None:
    ledger = context.ledger
    if pod.problem:
        return WaitCondition(pod.problem)
    if condition := queue_problem(context, ledger.queue_of(pod), pod.namespace):
        return WaitCondition(condition, job.wake_events)
    if pod.constraints.claims and (found := pvcs.of(ledger, pod)).problems:
        message = f"0/{ledger.nodes.count} nodes are available: {', '.join(found.problems)}."
        return job.wait(Reason.VOLUME, message, *found.wake_events)._replace(volume_error=True)
    return None


def _lacks_min_resources(context: Context, job: Job, gang: Gang) -> WaitCondition | None:
    """A driver must not start unless there is room for the executors that it will create."""
    assert job.gang_info is not None
    if not gang.min_resources or job.gang_info.count(*STARTED):
        return None
    present = [*job.needed(), *job.gang_info.assumed]
    rest = excess(gang.min_resources, total(pod.requests for pod in present))
    rest.pop(PODS, None)
    if not rest:
        return None
    first, wanted = job.members[0], total((rest, job.requests()))
    with context.ledger.excluding(pod.uid for pod in job.members):
        passed = context.shares.over_limit(context.queue_name(first), wanted, View.FUTURE)
        enough = fits(wanted, free_or_preemptible(context, first, wanted))
    if passed:
        condition = limit_condition(context, *passed)
    elif not enough:
        message = f"Gang {job.gang_info.name} needs minResources of {describe(gang.min_resources)}."
        condition = ScheduledCondition(Reason.GANG, f"{message} The cluster has less to spare.")
    else:
        return None
    return WaitCondition(condition, job.wake_events | {"nodes", "freed"})
