"""Disruption budgets, less the evictions that their status does not show yet."""

from collections import Counter
from collections.abc import Iterable

from berth.cycle.context import Context
from berth.model.objects import DisruptionBudget
from berth.model.pods import Pod
from berth.model.selectors import matches

SETTLES_IN = 5.0
"""A status written this long after an eviction is taken to include it."""
_FORGOTTEN_IN = 120.0


def covering(context: Context, pod: Pod) -> list[DisruptionBudget]:
    ledger = context.ledger
    budgets = (ledger.budgets.by_uid[uid] for uid in ledger.budgets_in[pod.namespace])
    return [
        budget
        for budget in budgets
        if budget.selector
        and matches(budget.selector, pod.labels)
        and pod.name not in budget.disrupted
    ]


def violations(context: Context, pods: Iterable[Pod], planned: Counter[str]) -> int:
    """How many of these evictions break a budget. They are added to `planned`."""
    count = 0
    for pod in pods:
        budgets = covering(context, pod)
        planned.update(budget.uid for budget in budgets)
        count += any(
            planned[each.uid] + _unsettled(context, each) > each.allowed for each in budgets
        )
    return count


def record(context: Context, victims: Iterable[Pod]) -> None:
    for uid in list(context.disruptions):
        if context.now - context.disruptions[uid][-1][0] > _FORGOTTEN_IN:
            del context.disruptions[uid]
    for pod in victims:
        for budget in covering(context, pod):
            recent = context.disruptions.setdefault(budget.uid, [])
            recent[:] = [each for each in recent if context.now - each[0] < _FORGOTTEN_IN]
            recent.append((context.now, budget.version))


def _unsettled(context: Context, budget: DisruptionBudget) -> int:
    return sum(
        context.now - time < (SETTLES_IN if budget.version > version else _FORGOTTEN_IN)
        for time, version in context.disruptions.get(budget.uid, ())
    )
