"""A job is what one attempt places: a pod, a Reservation, or the minimum of a gang.

Whatever keeps a job waiting however much room there is, is found here, before any node is tried.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from berth.ledger.index.gang_members import Standing
from berth.model.gangs import LARGEST_GANG, Gang
from berth.model.pods import Pod, Reason, Report
from berth.model.resources import PODS, Resources, describe, excess, fits, total
from berth.placement.base import When
from berth.placement.volumes import pvcs
from berth.scheduler.preemption.policy import obtainable
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import STARTED, Need, Roster
from berth.scheduler.state.scheduling_queue import Wait


@dataclass(slots=True)
class Job:
    members: list[Pod]
    need: Need = field(default_factory=Need)
    roster: Roster | None = None
    elastic: bool = False

    @property
    def gang(self) -> Gang | None:
        return self.roster.gang if self.roster else None

    @property
    def ganged(self) -> bool:
        return self.roster is not None and not self.elastic

    @property
    def topics(self) -> frozenset[Hashable]:
        if self.roster is None:
            return frozenset(["queues"])
        return frozenset(["queues", ("group" if self.elastic else "gang", self.roster.key)])

    def needed(self) -> list[Pod]:
        """The first members that would make up the minimum."""
        need, chosen = self.need.copy(), []
        for pod in self.members:
            if need.wants(pod):
                need.count(pod)
                chosen.append(pod)
        return chosen

    def requests(self) -> Resources:
        return total(pod.requests for pod in self.needed())

    def wait(self, reason: Reason, message: str, *topics: Hashable) -> Wait:
        return Wait(Report(reason, message), self.topics.union(topics))


def job_of(context: Context, pod: Pod) -> Job:
    key = pod.gang_key
    if key is None or pod.problem:
        return Job([pod])
    roster = context.roster(key)
    if key in context.rosters and roster.gang and roster.gang.minimum:
        return Job([pod], roster=roster, elastic=True)
    need = roster.need(Standing.ASSUMED) if roster.gang else Need()
    return Job(sorted(roster.waiting, key=context.order), need, roster)


def admit(context: Context, job: Job) -> Wait | None:
    """Park the members that cannot go anywhere, and say what holds up the rest, if anything."""
    if not job.ganged:
        return _obstacle(context, job, job.members[0])
    blocked = {pod.uid: wait for pod in job.members if (wait := _obstacle(context, job, pod))}
    culprit = next((pod for pod in job.members if pod.uid in blocked), None)
    for pod in job.members if culprit else ():
        if pod.uid in blocked:
            context.ledger.set_hold(pod.uid, None)
            context.park([pod], blocked[pod.uid])
    job.members = [pod for pod in job.members if pod.uid not in blocked]
    assert job.roster is not None
    name, gang = job.roster.name, job.gang
    if gang is None:
        return job.wait(Reason.GANG, f"The group {name} does not exist yet.")
    if problem := gang_problem(gang):
        return job.wait(Reason.INVALID, f"Gang {name}: {problem}.")
    if len(queues := {context.queue(pod) for pod in job.members}) > 1:
        some = " and ".join(sorted(queues)[:2])
        return job.wait(Reason.INVALID, f"Gang {name}: its members are in several queues, {some}.")
    if not job.need:
        return job.wait(Reason.GANG, f"Gang {name} is binding its minimum first.")
    if len(job.needed()) < len(job.need):
        if culprit and (report := blocked[culprit.uid].report):
            message = f"Gang {name} waits for its member {culprit.name}: {report.message}"
            return job.wait(Reason.GANG, message, *blocked[culprit.uid].topics)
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


def queue_problem(context: Context, name: str, namespace: str) -> Report | None:
    accounts = context.ledger.accounts
    if name not in accounts.queues:
        return Report(Reason.NO_QUEUE, f"Queue {name} does not exist.")
    if problem := accounts.problems.get(name):
        return Report(Reason.QUEUE_CLOSED, f"Queue {name} is not usable: {problem}.")
    for each in accounts.paths[name]:
        queue = accounts.queues[each]
        if queue.closed:
            return Report(Reason.QUEUE_CLOSED, f"Queue {queue.name} is closed.")
        if not queue.admits(namespace):
            message = f"Queue {queue.name} does not list the namespace {namespace}."
            return Report(Reason.QUEUE_CLOSED, message)
    return None


def limit_report(context: Context, queue: str, resource: str) -> Report:
    limit = describe({resource: context.ledger.accounts.queues[queue].limit[resource]})
    return Report(Reason.QUEUE_LIMIT, f"Queue {queue} would pass its limit of {limit}.")


def _obstacle(context: Context, job: Job, pod: Pod) -> Wait | None:
    ledger = context.ledger
    if pod.problem:
        return Wait(pod.problem)
    if report := queue_problem(context, ledger.queue_of(pod), pod.namespace):
        return Wait(report, job.topics)
    if pod.constraints.claims and (found := pvcs.of(ledger, pod)).problems:
        message = f"0/{ledger.nodes.count} nodes are available: {', '.join(found.problems)}."
        return job.wait(Reason.VOLUME, message, *found.topics)._replace(volume_error=True)
    return None


def _lacks_min_resources(context: Context, job: Job, gang: Gang) -> Wait | None:
    """A driver must not start unless there is room for the executors that it will create."""
    assert job.roster is not None
    if not gang.min_resources or job.roster.count(*STARTED):
        return None
    present = [*job.needed(), *job.roster.assumed]
    rest = excess(gang.min_resources, total(pod.requests for pod in present))
    rest.pop(PODS, None)
    if not rest:
        return None
    first, wanted = job.members[0], total((rest, job.requests()))
    with context.ledger.without(pod.uid for pod in job.members):
        passed = context.shares.over_limit(context.queue(first), wanted, When.LATER)
        enough = fits(wanted, obtainable(context, first, wanted))
    if passed:
        report = limit_report(context, *passed)
    elif not enough:
        message = f"Gang {job.roster.name} needs minResources of {describe(gang.min_resources)}."
        report = Report(Reason.GANG, f"{message} The cluster has less to spare.")
    else:
        return None
    return Wait(report, job.topics | {"nodes", "freed"})
