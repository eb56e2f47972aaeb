"""What a queue's `deserved` covers, in total and by flavor."""

from collections.abc import Iterable

from berth.ledger.index.queue_usage import ByNodeSet
from berth.model.queues import Queue
from berth.model.resources import grain, is_extended, round_down
from berth.scheduler.quota.demand import Amounts, SetResource


def is_within(queue: Queue, usage: ByNodeSet, flavor: str, asked: Iterable[str]) -> bool | None:
    """Whether `deserved` covers this usage, for a pod of this flavor that asks for these resources.

    Only those that it names count, so GPUs bring the CPU and memory that go with them. CPUs bring
    no devices. None says that the queue deserves nothing that bears on such a pod.
    """
    if not (queue.deserved or queue.scoped):
        return None
    there, asked = queue.deserved_in(flavor), list(asked)
    named = [name for name in asked if name in there or name in queue.deserved]
    if not named or (any(map(is_extended, asked)) and not any(map(is_extended, named))):
        return None
    for name in named:
        used: dict[str, int] = {}
        for node_set, amounts in usage.items():
            used[node_set.flavor] = used.get(node_set.flavor, 0) + amounts.get(name, 0)
        if name in there:
            if used.get(flavor, 0) > there[name]:
                return False
        # What it borrows of a flavor that has an entry does not use up its total.
        elif (
            sum(min(n, queue.deserved_in(f).get(name, n)) for f, n in used.items())
            > (queue.deserved[name])
        ):
            return False
    return True


def guaranteed(queue: Queue, demand: Amounts, below: Amounts) -> Amounts:
    """The part of its demand that it deserves, spread over the node sets as the demand is.

    For a resource that it does not name, it is what the queues below it have: `below`.
    """
    result: dict[SetResource, int] = {}
    groups: dict[tuple[str, str], list[SetResource]] = {}
    for key, amount in demand.items():
        node_set, name = key
        if name in queue.deserved_in(node_set.flavor):
            groups.setdefault((node_set.flavor, name), []).append(key)
        elif name in queue.deserved:
            groups.setdefault(("", name), []).append(key)
        elif key in below:
            result[key] = min(amount, below[key])
    left = dict(queue.deserved)
    for (flavor, name), keys in sorted(groups.items(), reverse=True):  # The totals come last.
        wanted = sum(demand[key] for key in keys)
        part = min(wanted, queue.deserved_in(flavor)[name] if flavor else max(left[name], 0))
        left[name] = left.get(name, 0) - part
        step = grain(name, part, *(demand[key] for key in keys))
        result |= {key: round_down(part * demand[key] // wanted, step) for key in keys}
    return result
