"""What the ledger holds, and the questions that can be asked of it."""

from collections.abc import Hashable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from berth.ledger.aggregates import Aggregates
from berth.ledger.charges import Charge
from berth.model import membership
from berth.model.claims import ClaimName, ResourceClaim, ResourceClaimTemplate
from berth.model.constraints import NodeRules
from berth.model.devices import DeviceClass, DeviceTaintRule, ResourceSlice
from berth.model.flavors import Flavor
from berth.model.gangs import NO_OPTIONS, Gang, GangKey
from berth.model.holds import Hold, HoldKind, TaskStatus
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import (
    VOLCANO,
    DisruptionBudget,
    KindKey,
    Namespace,
    Node,
    Object,
    Unavailable,
)
from berth.model.pods import ExpectedMember, Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation, ReservationSet
from berth.model.storage import (
    PV,
    PVC,
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    StorageClass,
    VolumeAttachment,
)
from berth.model.tasks import DEFAULT_QUEUE, Task
from berth.model.topology import HyperNode, Topology
from berth.model.usage import Usage
from berth.model.workloads import Workload
from berth.util.containers import Deadlines, ReadOnlyMultiMap
from berth.util.store import Store


class LedgerState(Aggregates):
    now: float
    unavailable: Mapping[KindKey, Unavailable] = MappingProxyType({})

    def _reset(self) -> None:
        super()._reset()
        self.pods: Store[Pod] = Store()
        self.pod_groups: Store[Gang] = Store()
        self.pod_groups_named: ReadOnlyMultiMap[GangKey, str] = ReadOnlyMultiMap()
        self.pod_groups_in: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """By the queue that they name."""
        self.workloads: Store[Workload] = Store()
        self.usage_records: Store[Usage] = Store()
        self.topologies: Store[Topology] = Store()
        self.maintenance_windows: Store[MaintenanceWindow] = Store()
        self.hyper_nodes: Store[HyperNode] = Store()
        self.pods_of: ReadOnlyMultiMap[Hashable, str] = ReadOnlyMultiMap()
        """By the key of a PodGroup or a workload, the pods that name it."""
        self._children: ReadOnlyMultiMap[Hashable, Hashable] = ReadOnlyMultiMap()
        """By the key of a workload, the keys of those that it controls."""
        self._controlled: ReadOnlyMultiMap[Hashable, str] = ReadOnlyMultiMap()
        """By the key of a workload of a watched kind, the pods that it controls."""
        self._expected: dict[str, ExpectedMember] = {}
        self.expected: Mapping[str, ExpectedMember] = MappingProxyType(self._expected)
        self.dependents: ReadOnlyMultiMap[ClaimName, str] = ReadOnlyMultiMap()
        """By the name of a DRA claim or a claim template, the tasks that name it."""
        self._estimates: ReadOnlyMultiMap[Any, str] = ReadOnlyMultiMap()
        """By a request for devices, the tasks that ask for the least that it comes to."""
        self._payer_of: dict[ClaimName, str] = {}
        self.payer_of: Mapping[ClaimName, str] = MappingProxyType(self._payer_of)
        """By the name of a DRA claim, the one of its pods that is charged for it."""
        stores: dict[type[Object], Store[Any]] = {
            Namespace: self.namespaces,
            Node: Store(),
            Queue: self.queues.objects,
            Flavor: self.flavors,
            Usage: self.usage_records,
            Topology: self.topologies,
            MaintenanceWindow: self.maintenance_windows,
            HyperNode: self.hyper_nodes,
            Workload: self.workloads,
            Gang: self.pod_groups,
            DisruptionBudget: self.budgets.objects,
            StorageClass: self.storage.classes,
            CSIDriver: self.storage.drivers,
            CSIStorageCapacity: self.storage.capacities,
            CSINode: self.storage.limits,
            VolumeAttachment: self.storage.attachments,
            PV: self.storage.volumes,
            PVC: self.storage.claims,
            DeviceClass: self.devices.inventory.classes,
            DeviceTaintRule: self.devices.inventory.rules,
            ResourceSlice: self.devices.inventory.slices,
            ResourceClaimTemplate: self.devices.usage.templates,
            ResourceClaim: self.devices.usage.claims,
            ReservationSet: self.reservations.sets,
            Reservation: self.reservations.observed,
            Pod: self.pods,
        }
        self.stores: Mapping[type[Object], Store[Any]] = MappingProxyType(stores)

        self._holds: dict[str, Hold] = {}
        self.holds: Mapping[str, Hold] = MappingProxyType(self._holds)
        self._preemptor_of: dict[str, str] = {}
        self.preemptor_of: Mapping[str, str] = MappingProxyType(self._preemptor_of)
        """For each victim whose deletion the API does not show yet, whom it makes room for."""
        self.victims_of: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        self._eviction_backoff: Deadlines[str] = Deadlines()
        self.eviction_backoff = self._eviction_backoff.times
        """The pods whose eviction was refused, and until when they are not chosen again."""
        self._blocked: dict[str, None] = {}
        self.blocked: Mapping[str, None] = MappingProxyType(self._blocked)
        """The waiting tasks that no amount of free room would start."""

    def task(self, uid: str) -> Task | None:
        if pod := self.pods._by_uid.get(uid):
            return pod
        reservation = self.reservations._effective.get(uid)
        return reservation.template if reservation else self._expected.get(uid)

    def owner_of(self, pod: Pod) -> membership.Owner:
        workload = self.workloads.get_by_key(pod.position.owner)
        if workload is None or pod.position.owner_uid not in ("", workload.uid):
            return membership.NO_OWNER
        return membership.Owner(workload, self.workloads.get_by_key(workload.parent))

    def with_gang(self, pod: Pod) -> Pod:
        """The pod with the gang and the queue that its PodGroup, workload and labels give it."""
        owner = self.owner_of(pod) if pod.position.owner else membership.NO_OWNER
        plain = pod.gang is None and pod.stated is None and pod.options is NO_OPTIONS
        has_a_say = owner.workload and owner.workload.has_a_say
        if plain and not (pod.position.roles or pod.optional_queues or has_a_say):
            return pod
        pod_group = self.pod_groups.get_by_key(pod.pod_group_key)
        return membership.resolve(pod, pod_group, owner, self.settings, self.queues.first_existing)

    def is_responsible_for(self, scheduler: str) -> bool:
        """Whether this instance serves the scheduler name. The primary serves the empty one."""
        return scheduler in self.settings.scheduler_names if scheduler else self.settings.primary

    def is_pending_for_us(self, task: Task) -> bool:
        return task.schedulable and self.is_responsible_for(task.scheduler)

    def status(self, uid: str) -> TaskStatus:
        if hold := self._holds.get(uid):
            return hold.status
        task = self.task(uid)
        if task is None or not task.node:
            return TaskStatus.PENDING
        stays = task.running and uid not in self._preemptor_of
        return TaskStatus.BOUND if stays else TaskStatus.RELEASING

    def requested_queue(self, task: Task) -> str:
        """The queue that it or its PodGroup names, which may not exist or may not admit it."""
        if task.queue or not (task.gang and task.gang.api_group):
            return task.queue or DEFAULT_QUEUE
        group = self.pod_groups.get_by_key((task.gang.api_group, task.namespace, task.gang.name))
        return (group and group.queue) or DEFAULT_QUEUE

    def queue_of(self, task: Task) -> str:
        """The requested queue if it exists, and otherwise the default one."""
        name = self.requested_queue(task)
        return name if name in self.queues._by_name else DEFAULT_QUEUE

    @property
    def has_later_starts(self) -> bool:
        """Whether a task's run time may decide where it fits."""
        windows = self.maintenance_windows
        return bool(self.nodes.held_ahead) or any(each.ends > self.now for each in windows)

    @property
    def flavors_unknown(self) -> bool:
        kind = self.unavailable.get((Flavor, "berth.dev"))
        return kind is not None and not kind.was_listed

    def node_rules(self, task: Task) -> NodeRules:
        """The task's own, with those of its queue."""
        rules, by_queue = task.constraints.nodes, self.queues._affinity
        affinity = by_queue.get(self.queue_of(task)) if by_queue else None
        return rules._replace(node_groups=affinity.required) if affinity else rules

    def undefined_by(self, task: Task) -> Unavailable | None:
        """The unavailable kind that would say what the task's gang or queue is, if there is one."""
        if not self.unavailable:
            return None
        if isinstance(task, Pod) and (kind := self._gang_hidden_by(task)):
            return kind
        queue = self.requested_queue(task)
        unknown = queue not in self.queues._by_name or queue in self.queues.problems
        return self.unavailable.get((Queue, VOLCANO)) if unknown else None

    def _gang_hidden_by(self, pod: Pod) -> Unavailable | None:
        if key := pod.pod_group_key:
            return self.unavailable.get((Gang, key[0]))
        owner = pod.position.owner
        if owner and not self.owner_of(pod).workload:
            ours = self.is_responsible_for(pod.scheduler)
            if ours and self.settings.gangs.infers_from(owner.kind):
                return self.unavailable.get((Workload, owner.kind))
        return None

    def queue_hidden_by(self, task: Task) -> Unavailable | None:
        """The kind that would say which queue the task is in, if it has never been listed."""
        if task.gang and not task.queue:
            kind = self.unavailable.get((Gang, task.gang.api_group))
            if kind and not kind.was_listed:
                return kind
        kind = self.unavailable.get((Queue, VOLCANO))
        exists = self.requested_queue(task) in self.queues._by_name
        return None if exists or kind is None or kind.was_listed else kind

    def all_holds(self) -> Iterator[tuple[HoldKind, Charge]]:
        for uid, hold in self.holds.items():
            kind = HoldKind.PIPELINED if hold.pipelined else HoldKind.ASSUMED
            if expected := self._expected.get(uid):
                kind = HoldKind.EXPECTED if expected.gang else HoldKind.REPLACEMENT
            yield kind, self.charges[uid]
        for uid in self.reservations.effective:
            if uid in self.charges and uid not in self.holds:
                yield HoldKind.RESERVATION, self.charges[uid]
        for uid in self.reservations.terms:
            if uid in self.pods.by_uid and self.nodes.live(self.charges[uid].node):
                yield HoldKind.OPERATING_POD, self.charges[uid]
