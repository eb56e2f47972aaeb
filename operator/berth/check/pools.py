"""Whether the instances of Berth keep to their own scheduler names and nodes."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from berth.check.findings import Check, Fault, Finding, Severity, Subject
from berth.model.objects import Node
from berth.model.selectors import Selector, matches, selector_text
from berth.model.settings import Settings


class Instance(NamedTuple):
    source: Subject
    """Its configuration file, or its SchedulerStatus."""
    settings: Settings

    def pool(self, nodes: Collection[Node]) -> list[Node]:
        return [each for each in nodes if matches(self.settings.node_selector, each.labels)]


def findings(instances: Sequence[Instance], nodes: Collection[Node] | None) -> Iterator[Finding]:
    """With no nodes to go by, pools overlap if any node could be in both."""
    for each in instances:
        selector = each.settings.node_selector
        if not _can_match(selector):
            cause = "contradicts itself"
        elif selector and nodes is not None and not each.pool(nodes):
            cause = "matches no node"
        else:
            continue
        message = f"The pool {selector_text(selector)} {cause}, so its pods would wait."
        remedy = "Correct the selector, or label the nodes."
        yield Fault(Check.POOL, "nodeSelector", message, remedy).of(each.source)
    for one, other in combinations(instances, 2):
        yield from (fault.of(one.source) for fault in _between(one, other, nodes))
    if (len(instances) > 1 or nodes is not None) and not any(e.settings.primary for e in instances):
        message = "No instance would write Queue statuses or serve Reservations that name none."
        remedy = "Give one of the instances the scheduler name berth."
        fault = Fault(Check.POOL, "schedulerNames", message, remedy, Severity.WARNING)
        yield fault.of(instances[0].source)


def _between(one: Instance, other: Instance, nodes: Collection[Node] | None) -> Iterator[Fault]:
    if names := sorted({*one.settings.scheduler_names} & {*other.settings.scheduler_names}):
        message = f"{other.source} also answers to {', '.join(names)}."
        yield Fault(Check.POOL, "schedulerNames", message, "Give each name to one instance.")
    if not _can_match(one.settings.node_selector + other.settings.node_selector):
        return
    theirs = f"{other.source} ({selector_text(other.settings.node_selector) or 'every node'})"
    if shared := [each.name for each in other.pool(one.pool(nodes or ()))]:
        message = f"Its pool shares {len(shared)} node(s), such as {min(shared)}, with {theirs}."
    else:
        message = f"A node could be both in its pool and in that of {theirs}."
    remedy = "Split the nodes by one label, such as pool=gpu and pool!=gpu."
    fault = Fault(Check.POOL, "nodeSelector", message, remedy)
    yield fault.warning_if(nodes is not None and not shared)


def _can_match(selector: Selector) -> bool:
    """For each label it is enough to try the values that are named, another one, and none."""
    for key in {each.key for each in selector}:
        requirements = [each for each in selector if each.key == key]
        values = [None, "<other>", *(value for each in requirements for value in each.values)]
        if not any(all(each.admits(value) for each in requirements) for value in values):
            return False
    return True
