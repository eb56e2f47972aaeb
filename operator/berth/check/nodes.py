"""Resources and labels that are asked for and that no node has."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from berth.check.findings import Check, Fault
from berth.check.survey import Survey
from berth.model.claims import DEVICE_MODELS
from berth.model.flavors import DEFAULT_FLAVOR, NODE_GROUP, Flavor, QuotaScope
from berth.model.gangs import Gang, GangOptions
from berth.model.objects import VOLCANO, Node, Object
from berth.model.queues import Queue
from berth.model.reservations import Reservation
from berth.model.selectors import NAME, equals, selector_text
from berth.model.tasks import Task
from berth.model.topology import HyperNode, Level, Topology, TopologyRule
from berth.model.workloads import Workload
from berth.placement import domains, node_affinity

_DEVICE_PLUGIN = "Correct the name, or install what publishes the resource on the nodes."
_LABEL = "Correct the name, or label the nodes."


class Nodes:
    """It finds nothing that depends on a kind which could not be read."""

    def __init__(self, survey: Survey) -> None:
        self._ledger, self._unread = survey.ledger, survey.unread
        nodes = [each.node for each in survey.ledger.nodes if each.node]
        self._labels = {NAME, *(key for each in nodes for key in each.labels)}
        self._groups = {each.labels.get(NODE_GROUP) for each in nodes}
        self._resources = set(survey.ledger.nodes.capacity)
        self._in_pool = {
            name: {resource for each in pool for resource in each.allocatable}
            for instance in survey.instances
            if instance.settings.node_selector and (pool := instance.pool(nodes))
            for name in instance.settings.scheduler_names
        }
        self._hints: dict[str, str] = {}

    def of_object(self, value: Object | None) -> Iterator[Fault]:
        if Node in self._unread:
            return
        match value:
            case Queue():
                yield from self._of_queue(value)
            case Flavor():
                selector = equals(value.node_labels)
                if not node_affinity.matching(self._ledger.nodes, (selector,)).any():
                    message = f"No node has the labels {selector_text(selector)}."
                    yield Fault(Check.NODE_LABEL, "spec.nodeLabels", message, _LABEL)
            case Topology():
                yield from self._of_labels("spec.levels", value.levels)
            case Gang():
                yield from self._of_resources("spec.minResources", value.min_resources)
                yield from self.of_options(value.options)
                yield from self._of_rules(each.topology for each in value.policies)
            case Workload():
                yield from self.of_options(value.options)
            case Reservation():
                yield from self.of_task(value.template)

    def of_task(self, task: Task) -> Iterator[Fault]:
        if Node in self._unread:
            return
        known, rules = self._in_pool.get(task.scheduler), task.constraints
        asked = task.stated_requests
        yield from self._of_resources("resources.requests", asked, known, " of its pool")
        yield from self._of_labels("spec.affinity", (each.topology for each in rules.affinity))
        spread = (each.topology for each in rules.spread if each.hard)
        yield from self._of_labels("spec.topologySpreadConstraints", spread)
        # Of terms that are ORed, one that can match is enough.
        lacking = [
            {e.key for e in term if not (e.admits(None) or e.key in self._labels)}
            for term in rules.nodes.affinity or ()
        ]
        fewest = min(lacking, default=set[str](), key=len)
        yield from self._of_labels("spec.nodeSelector or affinity", fewest)

    def of_options(self, options: GangOptions) -> Iterator[Fault]:
        segments = (each.topology for each in options.segments)
        return self._of_rules((options.topology, options.subgroup_topology, *segments))

    def _of_queue(self, queue: Queue) -> Iterator[Fault]:
        flavors = {"", DEFAULT_FLAVOR, *(each.name for each in self._ledger.flavors)}
        groups = {scope.node_group for scope in queue.scoped} - {""}
        for scope, quota in queue.quotas():
            if scope.flavor not in flavors and Flavor not in self._unread:
                message = f"There is no Flavor {scope.flavor}."
                yield Fault(Check.NODE_LABEL, "spec.flavors", message, "Create it, or correct it.")
            for part, amounts in quota._asdict().items():
                # An amount of zero guards against nodes that may come.
                named = (name for name, amount in amounts.items() if amount)
                there = self._resources_in(scope)
                yield from self._of_resources(
                    _field(queue, scope, part), named, there, scope.suffix
                )
        yield from self._of_resources(
            "spec.budget.hours", queue.budget.hours if queue.budget else ()
        )
        for each in queue.affinity.required if queue.affinity else ():
            groups |= each.values if each.operator == "In" else set()
        for name in sorted(groups - self._groups):
            message = f"No node has the label {NODE_GROUP}={name}."
            yield Fault(Check.NODE_LABEL, "spec.affinity or node-group limits", message, _LABEL)

    def _resources_in(self, scope: QuotaScope) -> set[str] | None:
        """None if it has no nodes, which is a finding of its own."""
        capacities = self._ledger.nodes.capacity_of
        found = {name for key, each in capacities.items() if scope.covers(key) for name in each}
        return found if found and scope.suffix else None

    def _of_resources(
        self, field: str, names: Iterable[str], known: set[str] | None = None, where: str = ""
    ) -> Iterator[Fault]:
        for name in names:
            if name not in self._resources:
                message = f"No node has the resource {name}.{self._hint(name, self._resources)}"
            elif known is not None and name not in known:
                message = f"No node{where} has the resource {name}."
            else:
                continue
            # A DRA driver's devices count as resources too.
            if not ("/" in name and self._unread.intersection(DEVICE_MODELS)):
                yield Fault(Check.RESOURCE, field, message, _DEVICE_PLUGIN)

    def _of_labels(self, field: str, keys: Iterable[str]) -> Iterator[Fault]:
        for key in sorted(set(keys) - self._labels):
            message = f"No node has the label {key}.{self._hint(key, self._labels)}"
            yield Fault(Check.NODE_LABEL, field, message, _LABEL)

    def _of_rules(self, rules: Iterable[TopologyRule]) -> Iterator[Fault]:
        for rule in (
            filter(None, rules) if self._unread.isdisjoint((Node, Topology, HyperNode)) else ()
        ):
            for mode, level in rule._asdict().items():
                if level and not domains.hierarchy(self._ledger, level).domains.ids.any():
                    fault = self._of_level(level, f"{mode} topology")
                    yield fault.warning_if(mode == "preferred")

    def _of_level(self, level: Level, field: str) -> Fault:
        if level.topology and all(e.name != level.topology for e in self._ledger.topologies):
            message = f"There is no Topology {level.topology}."
            return Fault(Check.NODE_LABEL, field, message, "Create it, or correct the name.")
        hint = self._hint(level.name, self._labels) if level.name else ""
        remedy = _LABEL if level.name else "Create a Topology or HyperNodes that have this tier."
        return Fault(Check.NODE_LABEL, field, f"No node is in a domain of {level}.{hint}", remedy)

    def _hint(self, name: str, known: set[str]) -> str:
        if name not in self._hints:
            near = sorted(each for each in known if each.endswith(f"/{name}"))
            near = near or get_close_matches(name, known, n=1, cutoff=0.8)
            self._hints[name] = f" Did you mean {near[0]}?" if near else ""
        return self._hints[name]


def _field(queue: Queue, scope: QuotaScope, part: str) -> str:
    if scope.node_group:
        return "metadata.annotations[volcano.sh/nodegroup-resource-limits]"
    if scope.flavor:
        return f"spec.flavors.{part}"
    return "spec.capability" if queue.group == VOLCANO and part == "limit" else f"spec.{part}"
