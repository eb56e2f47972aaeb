"""Each gang's life: whether it has started, needs repair or must be rolled back."""

from collections.abc import Iterable

from berth.ledger.index.gang_members import MemberState
from berth.model.gangs import GangKey
from berth.model.holds import TaskStatus
from berth.model.times import NEVER
from berth.scheduler.planning.unavailable import awaited_by
from berth.scheduler.preemption import evictions
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import unreserve_and_back_off
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.scheduler.state.gang_state import GangState
from berth.util.containers import Deadlines


class GangController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.deadlines: Deadlines[GangKey] = Deadlines()

    def reconcile(self, keys: Iterable[GangKey]) -> list[str]:
        """Returns the running members of the gangs that are newly known to have started."""
        ledger, gangs, newly_started = self._context.ledger, self._context.gangs, list[str]()
        for key in keys:
            gang_info = get_gang_info(ledger, key)
            if not gang_info.size:
                gangs.forget(key)
            is_set = not key[0]
            if is_set or not gang_info.count(MemberState.RUNNING, MemberState.ASSUMED):
                gangs.by_key.pop(key, None)
                self.deadlines.set(key, NEVER)
                continue
            known = gangs.by_key.get(key)
            was_started = known is not None and known.started
            state = gangs.by_key[key] = known or _recover(gang_info)
            _update(state, gang_info)
            if state.started and not was_started:
                newly_started += (each.uid for each in gang_info.members(MemberState.RUNNING))
            since = state.starting_since
            if since is None or state.paused_at is not None:
                since = NEVER
            deadline = since + ledger.settings.gangs.start_timeout
            self.deadlines.set(
                key, deadline if deadline > ledger.now else self._roll_back(gang_info)
            )
        return newly_started

    def _roll_back(self, gang_info: GangInfo) -> float:
        """Returns when to look again: a Binding whose outcome is unknown has to be waited for."""
        context, ledger = self._context, self._context.ledger
        if any(ledger.status(pod.uid) is TaskStatus.BINDING for pod in gang_info.assumed):
            return ledger.now + 1
        del context.gangs.by_key[gang_info.key]
        message = f"Gang {gang_info.name} did not reach its minimum in time and is rolled back"
        if unbound := [*gang_info.assumed, *gang_info.waiting]:
            unreserve_and_back_off(context, unbound, "GangRolledBack", message)
        evictions.evict_rest_of_gang(context, gang_info.running, rolled_back=message)
        return NEVER


def _recover(gang_info: GangInfo) -> GangState:
    """The state of a gang whose start this leader has not seen.

    Only a start that is known to be incomplete is timed. A gang with no record may have been
    started by release 0.1.0, or just before a crash.
    """
    running = gang_info.running
    unbound = gang_info.pods(MemberState.WAITING) + gang_info.assumed
    if any(pod.record.gang_started for pod in running + unbound):
        return GangState(started=True)
    # A member that was there before the others bound is no replacement.
    first_bound = min((pod.started or pod.created for pod in running), default=-NEVER)
    interrupted = any(pod.created <= first_bound for pod in unbound)
    return GangState(starting_since=gang_info.ledger.now if interrupted else None)


def _update(state: GangState, gang_info: GangInfo) -> None:
    at_minimum, runs = gang_info.at_minimum, gang_info.count(MemberState.RUNNING) > 0
    state.repairing = runs and not at_minimum
    if not (state.repairing and gang_info.count(MemberState.WAITING)):
        state.stuck_since = None
    # Once nothing of it runs, its next members start afresh.
    state.started = at_minimum or (state.started and runs)
    now, paused = gang_info.ledger.now, _awaits_a_kind(gang_info)
    undeclared = gang_info.gang is None and not paused
    if state.started or undeclared or gang_info.count(MemberState.SUCCEEDED):
        state.starting_since = None
    elif state.starting_since is not None and state.paused_at is not None:
        state.starting_since = min(now, state.starting_since + now - state.paused_at)
    state.paused_at = now if paused else None


def _awaits_a_kind(gang_info: GangInfo) -> bool:
    ledger = gang_info.ledger
    return bool(ledger.unavailable) and (
        any(map(ledger.undefined_by, gang_info.running + gang_info.assumed))
        or any(awaited_by(ledger, task) for task in gang_info.members(MemberState.WAITING))
    )
