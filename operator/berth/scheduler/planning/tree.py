"""A job as a tree: the groups that have a topology rule, with the members as its leaves."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from berth.ledger.ledger import Ledger
from berth.model.gangs import Path
from berth.model.tasks import Task
from berth.model.topology import TopologyRule
from berth.placement import domains, pod_affinity
from berth.placement.base import View
from berth.placement.domains import Hierarchy
from berth.scheduler.planning.capacity import Units
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.shapes import Counts, Shapes
from berth.scheduler.state.gang_info import GangInfo

_NODES_SAMPLED = 64
_MOST_IMPLIED = 64


@dataclass(slots=True, eq=False)
class Group:
    path: Path | None
    """None for members that are a group only by their affinity to each other."""
    required: Hierarchy | None = None
    preferred: Hierarchy | None = None
    is_segment: bool = False
    size: int = 0
    """As in `SubGroup`."""
    rows: list[int] = field(default_factory=list)
    """Some nodes of its members that are not in the job, and run or have a hold."""
    members: list[Task] = field(default_factory=list)
    """All that are below it."""
    items: list["Task | Group"] = field(default_factory=list)
    """Its own members and its children."""
    counts: Counts = field(init=False)
    signature: Hashable = None
    """Equal for groups that can change places."""
    units: Units | None = None

    @property
    def has_rule(self) -> bool:
        return bool(self.required or self.preferred)

    @property
    def children(self) -> list["Group"]:
        return [each for each in self.items if isinstance(each, Group)]

    def walk(self) -> Iterator["Group"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def sort(self, key: Callable[["Task | Group"], Any]) -> None:
        for child in self.children:
            child.sort(key)
        self.items.sort(key=key)
        self.members = [
            task
            for each in self.items
            for task in (each.members if isinstance(each, Group) else [each])
        ]


def build(ledger: Ledger, job: Job, shapes: Shapes) -> Group:
    """Call it once the job's own holds are released, or they would fix its domains."""
    gang_info = job.gang_info
    assert gang_info is not None
    root = _group(gang_info, (), gang_info.topology)
    groups: dict[Path, Group | None] = {}
    for task in job.members:
        parent = root
        parent.members.append(task)
        for subgroup in task.gang.subgroups if task.gang else ():
            if subgroup.path not in groups:
                rule = (gang_info.subgroup(subgroup.path) or subgroup).topology
                child = groups[subgroup.path] = (
                    _group(gang_info, subgroup.path, rule) if rule else None
                )
                if child:
                    child.is_segment, child.size = subgroup.is_segment, subgroup.size
                    parent.items.append(child)
            if child := groups[subgroup.path]:
                parent = child
                parent.members.append(task)
        parent.items.append(task)
    _group_by_affinity(ledger, root, shapes)
    _summarize(root, shapes)
    return root


def _group(gang_info: GangInfo, path: Path, rule: TopologyRule) -> Group:
    """Within a required domain, the narrowest level is preferred unless another is."""
    ledger = gang_info.ledger
    required, preferred = (each and domains.hierarchy(ledger, each) for each in rule)
    names = islice(gang_info.index.of(path).nodes, _NODES_SAMPLED)
    rows = [each.row for each in map(ledger.nodes.live, names) if each]
    return Group(path, required, preferred or (required and required.narrowest), rows=rows)


def _group_by_affinity(ledger: Ledger, root: Group, shapes: Shapes) -> None:
    """Members that only each other can attract must share a domain, as if they required it."""
    rules = {task.constraints.affinity for task in shapes.kinds} - {()}
    for terms in rules if len(rules) <= _MOST_IMPLIED else ():
        wanted = pod_affinity.wanted_by(terms)
        kinds = {shapes.kind_of[task.uid] for task in shapes.selected_by(wanted)}
        having = {shapes.kind_of[t.uid] for t in shapes.kinds if t.constraints.affinity == terms}
        if kinds != having or ledger.pod_counts.of(wanted).of(View.IDLE.obstacles) is not None:
            continue
        tasks = [task for task in root.members if shapes.kind_of[task.uid] in kinds]
        uids = {task.uid for task in tasks}
        parent = [each for each in root.walk() if uids <= {t.uid for t in each.members}][-1]
        inside = [each for each in parent.items if _uids(each) <= uids]
        if sum(len(_uids(each)) for each in inside) == len(uids):
            levels = (domains.of_label(ledger.nodes, term.topology) for term in terms)
            narrowest = max(levels, key=lambda each: len(each.domains.names))
            parent.items = [each for each in parent.items if not _uids(each) <= uids]
            parent.items.append(Group(None, narrowest, members=tasks, items=inside))


def _uids(item: Task | Group) -> set[str]:
    return {task.uid for task in item.members} if isinstance(item, Group) else {item.uid}


def _summarize(group: Group, shapes: Shapes) -> None:
    children = group.children
    for child in children:
        _summarize(child, shapes)
    group.counts = shapes.count(group.members)
    own = Counter(shapes.kind_of[each.uid] for each in group.items if isinstance(each, Task))
    levels = (each and each.domains.level for each in (group.required, group.preferred))
    below = Counter(child.signature for child in children)
    pinned = id(group) if group.rows and group.required else None
    group.signature = frozenset(own.items()), frozenset(below.items()), *levels, pinned
    alike = Counter(
        (child.required.domains.level, int(child.counts.argmax()), int(child.counts.max()))
        for child in children
        if child.required
    )
    if alike:
        (level, shape, size), number = max(alike.items(), key=lambda each: each[0][2] * each[1])
        found = (each.required.domains for each in children if each.required)
        group.units = Units(
            next(each for each in found if each.level == level), shape, size, number
        )
