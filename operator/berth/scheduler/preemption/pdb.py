"""Disruption budgets, less the evictions that their status does not show yet."""

from collections.abc import Iterable, Mapping

from berth.model.pods import Pod
from berth.model.selectors import matches
from berth.model.times import NEVER
from berth.scheduler.state.context import Context

SETTLES_IN = 5.0
"""A status written this long after an eviction is taken to include it."""
_FORGOTTEN_IN = 120.0
_UNEVICTABLE = 2**31


def disrupted_by(context: Context, pod: Pod) -> dict[str, int]:
    """What evicting a pod takes from each budget, by the budget's UID."""
    ledger = context.ledger
    covering = [
        budget.uid
        for budget in (ledger.budgets.by_uid[uid] for uid in ledger.budgets_in[pod.namespace])
        if (budget.selector or (budget.covers_all and strict(context)))
        and matches(budget.selector, pod.labels)
        and pod.name not in budget.disrupted
    ]
    # The Eviction API refuses any pod that has two budgets.
    return dict.fromkeys(covering, _UNEVICTABLE if len(covering) > 1 and strict(context) else 1)


def strict(context: Context) -> bool:
    return context.settings.preemption.disruption_budgets == "strict"


class DisruptionsAllowed:
    """How many more evictions each budget allows, as one job's plan grows."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._left: dict[str, int] = {}

    def violations(self, disrupts: Mapping[str, int]) -> int:
        return sum(max(count - max(self._of(uid), 0), 0) for uid, count in disrupts.items())

    def spend(self, disrupts: Mapping[str, int], sign: int = 1) -> None:
        for uid, count in disrupts.items():
            self._left[uid] = self._of(uid) - sign * count

    def _of(self, uid: str) -> int:
        if uid not in self._left:
            context = self._context
            budget = context.ledger.budgets.by_uid[uid]
            self._left[uid] = budget.allowed - sum(
                context.now < time + (SETTLES_IN if budget.version > version else _FORGOTTEN_IN)
                for time, version in context.disruptions.get(uid, ())
            )
        return self._left[uid]


def record(context: Context, victims: Iterable[Pod]) -> None:
    known = context.ledger.budgets
    for pod in victims if known else ():
        for uid in disrupted_by(context, pod):
            context.disruptions.setdefault(uid, []).append((context.now, known.by_uid[uid].version))
            context.step_alarms.no_later("evictions", context.now + SETTLES_IN)


def forget_eviction(context: Context, pod: Pod) -> None:
    """An eviction that was recorded has not happened."""
    for uid in disrupted_by(context, pod):
        if recent := context.disruptions.get(uid):
            recent.pop()


def expire(context: Context) -> float:
    """Forget old evictions. Returns when the next one may cease to count."""
    now, due = context.now, NEVER
    for uid, recent in list(context.disruptions.items()):
        recent[:] = [each for each in recent if now < each[0] + _FORGOTTEN_IN]
        for time, _ in recent:
            due = min(due, time + (SETTLES_IN if now < time + SETTLES_IN else _FORGOTTEN_IN))
        if not recent:
            del context.disruptions[uid]
    return due
