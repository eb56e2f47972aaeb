"""Whether a queue, or an ancestor, has spent its budget of resource-hours."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from berth.ledger.ledger import Ledger
from berth.model.resources import hours_text
from berth.model.tasks import Reason, ScheduledCondition
from berth.model.times import HOUR, NEVER, timestamp
from berth.scheduler.quota.history import UsageHistory


class SpentBudget(NamedTuple):
    renews: float
    resource: str
    condition: ScheduledCondition


def applies(ledger: Ledger, queue: str) -> bool:
    queues = ledger.queues
    return any(queues.by_name[name].budget for name in queues.ancestors[queue])


def spent(
    ledger: Ledger, history: UsageHistory, queue: str, asked: Iterable[str]
) -> SpentBudget | None:
    """Of those that are spent in one of the resources asked for, the last to renew."""
    found = []
    for name in ledger.queues.ancestors[queue]:
        if (budget := ledger.queues.by_name[name].budget) is None:
            continue
        for resource in budget.hours.keys() & asked:
            if history.spent(name).get(resource, 0) >= budget.hours[resource]:
                renews = budget.period_start(ledger.now) + budget.period
                message = (
                    f"Queue {name} has spent its budget of "
                    f"{hours_text(resource, budget.hours[resource])} hours of {resource}. "
                    f"It renews at {timestamp(renews)}."
                )
                condition = ScheduledCondition(Reason.QUEUE_BUDGET, message)
                found.append(SpentBudget(renews, resource, condition))
    return max(found, default=None)


def runs_out_at(ledger: Ledger, history: UsageHistory, queue: str, asked: Iterable[str]) -> float:
    """When the first would be spent, if the queues went on holding what they do."""
    times = [NEVER]
    for name in ledger.queues.ancestors[queue]:
        if (budget := ledger.queues.by_name[name].budget) is None:
            continue
        held, used = ledger.usage.from_idle.of(name), history.spent(name)
        for resource in budget.hours.keys() & asked & held.keys():
            left = budget.hours[resource] - used.get(resource, 0)
            times.append(math.floor(ledger.now + left / held[resource] * HOUR) + 1)
    return min(times)
