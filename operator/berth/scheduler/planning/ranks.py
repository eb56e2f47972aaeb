"""Moving a plan's members among its nodes, so that neighbouring ranks are on neighbouring nodes."""

from collections.abc import Hashable

import numpy as np

from berth.ledger.transaction import Transaction
from berth.model.tasks import Task
from berth.placement import domains
from berth.scheduler.planning.search import Place
from berth.scheduler.planning.shapes import Shapes
from berth.scheduler.planning.tree import Group


def arrange(
    transaction: Transaction, root: Group, shapes: Shapes, members: list[Task], place: Place
) -> dict[str, Task]:
    """Returns the member that now has each one's place, by UID, for those that have moved."""
    ledger = transaction.ledger
    ranks = {t.uid: t.gang.rank for t in members if t.gang and t.gang.rank is not None}
    if len(ranks) < 2:
        return {}
    rules = (each.required or each.preferred for each in root.walk())
    levels = max((each.levels for each in rules if each), key=len, default=domains.default(ledger))
    order, nodes = domains.positions(ledger.nodes, levels), ledger.nodes.by_name
    holds = {uid: ledger.holds[uid] for uid in ranks}
    position = {uid: int(order[nodes[hold.node].row]) for uid, hold in holds.items()}
    alike = [shapes.apart_from_volumes(task) for task in shapes.kinds]
    kinds = {key: number for number, key in enumerate(alike)}
    kind_of = [kinds[key] for key in alike]
    slots = {uid: uid for uid in ranks}
    """The member whose place each one gets."""

    def permute(units: list[tuple[Hashable, list[Task]]]) -> None:
        same: dict[Hashable, list[list[Task]]] = {}
        for key, unit in units:
            same.setdefault((key, *(kind_of[shapes.kind_of[t.uid]] for t in unit)), []).append(unit)
        for each in same.values():
            taken = sorted(
                ([slots[t.uid] for t in unit] for unit in each), key=lambda s: position[s[0]]
            )
            for unit, slot in zip(sorted(each, key=lambda u: ranks[u[0].uid]), taken, strict=True):
                slots.update(zip((task.uid for task in unit), slot, strict=True))

    def ranked(tasks: list[Task]) -> list[Task]:
        return sorted((task for task in tasks if task.uid in ranks), key=lambda t: ranks[t.uid])

    for group in reversed(list(root.walk())):
        permute(
            [(None, [each]) for each in group.items if isinstance(each, Task) and each.uid in ranks]
        )
        permute(
            [
                ((_layout(child, ranks)), ranked(child.members))
                for child in group.children
                if not child.rows and all(task.uid in ranks for task in child.members)
            ]
        )
    moved = [t for t in members if t.uid in ranks and holds[slots[t.uid]].node != holds[t.uid].node]
    savepoint = transaction.savepoint()
    if not (any(task.constraints.claims for task in moved) or any(e.devices for e in members)):
        for task in (each for each in members if slots.get(each.uid, each.uid) != each.uid):
            transaction.hold(task.uid, holds[slots[task.uid]])
        return {slots[task.uid]: task for task in moved}
    # Volumes may tie a member to its node, and devices go with claims, so these are placed again.
    for task in moved:
        transaction.hold(task.uid, None)
    for task in moved:
        if not place(task, np.arange(len(order)) == nodes[holds[slots[task.uid]].node].row):
            transaction.roll_back(savepoint)
            return {}
    return {slots[task.uid]: task for task in moved}


def _layout(group: Group, ranks: dict[str, int]) -> Hashable:
    """Equal for groups whose members can change places one for one, in the order of their ranks."""
    order = {t.uid: n for n, t in enumerate(sorted(group.members, key=lambda t: ranks[t.uid]))}
    return tuple(
        (
            *(level and level.domains.level for level in (each.required, each.preferred)),
            frozenset(order[task.uid] for task in each.members),
        )
        for each in group.walk()
    )
