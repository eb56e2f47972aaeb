"""When a gang has expected members, and when they go.

Until a member is placed they follow the gang's definition, and are planned with it. From then on
they only become fewer: as real members take their room, and all at once when the time is up.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count

from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction, release
from berth.model import membership
from berth.model.constraints import NodeRules, Toleration
from berth.model.gangs import GangKey
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.pods import ExpectedMember, Pod
from berth.model.record import ExpectedRoom
from berth.model.resources import PODS, fits, total
from berth.model.times import NEVER
from berth.scheduler.decisions import Event
from berth.scheduler.planning import expected_members
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.substitution import surplus
from berth.scheduler.state.context import Context
from berth.scheduler.state.expectation import Expectation
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.util.containers import Deadlines

EMPTY_SECONDS = 10.0
"""How long a restarted gang may have no pod at all, since some controllers replace every one."""


class ExpectedMemberController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.deadlines: Deadlines[GangKey] = Deadlines()

    def reconcile(self, keys: Iterable[GangKey]) -> list[str]:
        """Returns the members whose record may have to change."""
        ledger, expectations, recorders = self._context.ledger, self._context.gangs.expectations, []
        for key in keys:
            gang_info, known = get_gang_info(ledger, key), expectations.get(key)
            recorders += [known.recorded_on] if known else []
            if known is None and expectations:
                known = self._inherit(gang_info)
            if known and (known.is_restart or gang_info.has_placed):
                self.deadlines.set(key, self._keep(gang_info, known))
            elif known or not gang_info.has_placed:
                self.deadlines.set(key, NEVER)
                self._follow(gang_info)
            if known := expectations.get(key):
                recorders.append(known.recorded_on)
        return recorders

    def _follow(self, gang_info: GangInfo) -> None:
        ledger, expectations = self._context.ledger, self._context.gangs.expectations
        wanted, expectation = _wanted(gang_info)
        if wanted != gang_info.expected:
            for task in gang_info.expected:
                ledger.expect(task.uid, None)
            for task in wanted:
                ledger.expect(task.uid, task)
        if wanted:
            expectations.setdefault(gang_info.key, expectation).total = expectation.total
            if not any(task.uid in ledger.holds for task in gang_info.waiting):
                held = [task.uid for task in wanted if task.uid in ledger.holds]
                release(ledger, held)
                for uid in held:  # Or their own room would wake the gang out of its back-off.
                    self._context.queue.remove(uid)
        else:
            expectations.pop(gang_info.key, None)

    def _keep(self, gang_info: GangInfo, expectation: Expectation) -> float:
        """Returns when the time is up."""
        context, ledger = self._context, self._context.ledger
        until, running = expectation.until, gang_info.running
        if expectation.is_restart:
            since = expectation.empty_since
            expectation.empty_since = None if gang_info.size else since or ledger.now
            until = min(until, (expectation.empty_since or NEVER) + EMPTY_SECONDS)
        elif running:
            until = (
                min(pod.started or pod.created for pod in running)
                + ledger.settings.gangs.hold_timeout
            )
        elif not gang_info.assumed:
            until = -NEVER
        gone = [each.uid for each in gang_info.expected]
        if ledger.now < until:
            gone = surplus(gang_info, expectation, ())
        for uid in gone:
            ledger.expect(uid, None)
        pods = running + gang_info.assumed + gang_info.pods(MemberState.WAITING)
        if gone and pods and ledger.now >= until > -NEVER:
            message = (
                f"The room held for members of gang {gang_info.name} that did not come is released."
            )
            context.sink.emit(Event(pods[0], "HoldExpired", message))
        if not gang_info.expected:
            del context.gangs.expectations[gang_info.key]
            return NEVER
        if pods and all(pod.uid != expectation.recorded_on for pod in pods):
            expectation.recorded_on = pods[0].uid
            context.queue.activate(pods[0].uid)
        return until

    def _inherit(self, gang_info: GangInfo) -> Expectation | None:
        """A JobSet's restart is a new gang, which gets the room that was held for the last."""
        ledger, expectations = self._context.ledger, self._context.gangs.expectations
        pod = next(iter(gang_info.members(MemberState.WAITING)), None)
        if not (isinstance(pod, Pod) and pod.gang and pod.gang.workload):
            return None
        key = pod.namespace, membership.earlier_gang(pod.gang.name, pod.position)
        if not ((found := expectations.get(key)) and found.is_restart):
            return None
        with Transaction(ledger) as transaction:
            for uid in [task.uid for task in get_gang_info(ledger, key).expected]:
                old = ledger.expected[uid]
                assert old.gang is not None
                transaction.expect(uid, replace(old, gang=old.gang._replace(name=pod.gang.name)))
            transaction.commit()
        expectations[gang_info.key] = expectations.pop(key)
        return found


def recover(ledger: Ledger) -> dict[GangKey, Expectation]:
    """Hold again the room that members' records list. Call it once their own holds are taken up."""
    found: dict[GangKey, Expectation] = {}
    for pod in ledger.pods:
        if not ((record := pod.record.expected) and (key := pod.gang_key)) or key in found:
            continue
        if not (ledger.is_responsible_for(pod.scheduler) and (pod.running or pod.pending)):
            continue
        gang_info = get_gang_info(ledger, key)
        expectation = Expectation(dict(record.total), pod.uid, record.until)
        if expectation.is_restart or gang_info.has_placed:
            members = _from_record(pod, record)
        else:
            members, expectation = _wanted(gang_info)
            expectation.recorded_on = pod.uid
        if members:
            found[key] = expectation
            _hold_again(ledger, members, record, ledger.holds.get(pod.uid))
    return found


def _wanted(gang_info: GangInfo) -> tuple[list[ExpectedMember], Expectation]:
    gang, ledger = gang_info.gang, gang_info.ledger
    leads = gang and not gang.problem and (gang.min_resources or _has_late_roles(gang_info))
    if not (gang and leads) or gang_info.has_placed or gang_info.missing(MemberState.WAITING):
        return [], Expectation({})
    waiting = sorted(gang_info.waiting, key=lambda task: (task.created, task.name))
    job = Job(waiting, gang_info.missing(), gang_info)
    members = expected_members.followers(ledger, job)
    asked = total(task.requests for task in (*job.needed(), *members))
    if any(each.is_share for each in members):
        asked.pop(PODS, None)
    return members, Expectation(asked)


def _has_late_roles(gang_info: GangInfo) -> bool:
    pod, ledger = next(iter(gang_info.members(MemberState.WAITING)), None), gang_info.ledger
    if not (gang_info.workload and isinstance(pod, Pod)):
        return False
    roles = membership.roles_of(pod.position, ledger.owner_of(pod).workload, ledger.settings)
    return any(each.late for each in roles)


def _from_record(pod: Pod, record: ExpectedRoom) -> list[ExpectedMember]:
    """Their rules are not recorded, so each stays on its node."""
    numbers, is_share = count(), PODS not in dict(record.total)
    return [
        expected_members.sized(
            pod,
            next(numbers),
            dict(shape.requests),
            NodeRules(tolerations=(Toleration(operator="Exists"),), pinned_to=node),
            is_share=is_share,
        )
        for shape in record.shapes
        for node in shape.each_node()
    ]


def _hold_again(
    ledger: Ledger, members: list[ExpectedMember], record: ExpectedRoom, leaders: Hold | None
) -> None:
    """Room that no longer fits is left out: a member may have taken it since the record."""
    nodes: Mapping[object, Iterator[str]] = {
        each.requests: each.each_node() for each in record.shapes
    }
    start = leaders.start if leaders else None
    with Transaction(ledger) as transaction:
        for task in members:
            ledger.expect(task.uid, task)
            name = next(nodes.get(tuple(sorted(task.requests.items())), iter(())), "")
            node_info, ahead = ledger.nodes.live(name), record.cause is PipelineCause.AHEAD
            if node_info and (ahead or fits(task.requests, node_info.future())):
                hold = Hold(Allocation(name), TaskStatus.PIPELINED, ledger.now, record.cause, start)
                transaction.hold(task.uid, hold)
        transaction.commit()
