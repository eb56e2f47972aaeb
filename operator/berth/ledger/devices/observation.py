"""Taking in DRA objects: which nodes and tasks each change concerns."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

from berth.ledger.charges import STUCK_AFTER
from berth.ledger.derivation import Derivation
from berth.ledger.devices import needs
from berth.ledger.devices.needs import Estimate
from berth.ledger.events import ClusterEvent, NodeCapacityChanged, ResourceClaimChanged
from berth.model.claims import (
    ClaimAllocation,
    ClaimName,
    ResourceClaim,
    ResourceClaimTemplate,
    same_devices,
)
from berth.model.devices import DeviceClass, DeviceId, Reach
from berth.model.objects import Node, Object
from berth.model.pods import Pod
from berth.model.resources import is_extended
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.util.containers import Deadlines


class DeviceObservation(Derivation):
    outside_changes: int

    def _reset(self) -> None:
        super()._reset()
        self._depends_on: dict[str, tuple[Hashable, ...]] = {}
        self._orphaned_at: dict[str, float] = {}
        """By key, since when an allocated claim has had no pod."""
        self._orphans: Deadlines[str] = Deadlines()
        self._classes_changed = False

    @abstractmethod
    def _resolve_task(self, uid: str) -> None: ...

    @abstractmethod
    def _node_changed(self, name: str) -> None: ...

    def catch_up_devices(self) -> None:
        """Bring nodes and tasks up to date with the slices, classes and taint rules."""
        devices, inventory = self.devices, self.devices.inventory
        if inventory._reviews.next <= self.now:
            inventory._stale |= dict.fromkeys(inventory._reviews.due(self.now))
        if not (inventory._stale or self._classes_changed):
            return
        estimates = {
            key: None if self._classes_changed else devices.matches.least(key.request)
            for key in self._estimates.members
        }
        reaches: set[Reach] = set()
        changed: list[DeviceId] = []
        for old, new in inventory._catch_up(self.now, devices.usage.is_allocated):
            devices.table._replace(old, new)
            for pool in filter(None, (old, new)):
                reaches.update(pool.incomplete_for, (each.device.reach for each in pool.devices))
                changed += (each.device.id for each in pool.devices)
        if not (reaches or self._classes_changed):
            return
        devices.table._changed()
        self.changes.events.add(ClusterEvent.DEVICES)
        self.outside_changes += 1
        for name in sorted(devices.nodes_in(reaches)):
            self._node_changed(name)
            self.changes.nodes.add(name)
        keys = {key for device in changed for key in devices.usage.keys_on(device)}
        self.changes.claims |= keys
        stale = [self._estimates[k] for k, n in estimates.items() if n != devices.matches.least(*k)]
        stale += map(self._users_of, keys)
        if self._classes_changed:
            self._classes_changed = False
            stale.append([each.uid for each in self._tasks() if _asks_for_devices(each)])
        for uid in dict.fromkeys(chain.from_iterable(stale)):
            self._resolve_task(uid)
            self._follow_claims(uid)
            self._derive(uid)

    def set_claim_write(self, key: str, pod: str, allocation: ClaimAllocation | None) -> None:
        """Count a write to a claim as landed until it is known whether it has. None ends that."""
        usage = self.devices.usage
        old = usage.writes.get(key, {}).get(pod)
        usage._set_write(key, pod, allocation)
        if old and not allocation:
            claim = usage.claim(key)
            landed = claim is not None and claim.results is not None
            self._announce_claim(key, freed=() if landed else (e.device for e in old.results))

    def _may_have_devices(self, task: Task) -> bool:
        """A quick test that spares the others all work on devices."""
        devices = self.devices
        if task.claim_refs or task.devices:
            return True
        in_use = devices.inventory._served_by or devices.usage.with_key._members
        return bool(in_use) and _asks_for_devices(task)

    def _inventory_changed(self, old: Object | None, new: Object | None) -> None:
        for each, sign in ((old, -1), (new, 1)):
            if each:
                self.devices.inventory._index(each, sign)
        self._classes_changed |= isinstance(new or old, DeviceClass)
        self.changes.inventory = True

    def _plugins_changed(self, old: Node | None, new: Node | None) -> None:
        if self.devices.inventory._count_plugins(old, new):
            self._classes_changed = self.changes.inventory = True

    def _template_changed(self, template: ResourceClaimTemplate) -> None:
        self._resolve_all(self.dependents[ClaimName(template.namespace, template.name, True)])

    def _claim_changed(
        self, old: ResourceClaim | None, new: ResourceClaim | None, either: ResourceClaim
    ) -> None:
        usage = self.devices.usage
        for each, sign in ((old, -1), (new, 1)):
            if each:
                usage._index(each, sign)
        if old and old.results:  # A pool that has lapsed goes with its last claim.
            inventory = self.devices.inventory
            lapsed = {each.device[:2] for each in old.results} & inventory._reviews.times.keys()
            inventory._stale |= dict.fromkeys(lapsed)
        before, after = ({r.device for r in (e and e.results) or ()} for e in (old, new))
        for key in {each.allocation_key for each in (old, new) if each}:
            self._announce_claim(key, freed=before - after)
            self._follow_consumers(key)
        if after - before and not (new and self._is_as_held(new)):
            self.outside_changes += 1
            self._announce_taken(after)
        elif old and old.results is not None:
            self.outside_changes += 1
        owners = [each.owner_uid for each in (old, new) if each and each.for_extended]
        self._resolve_all([*self.dependents[ClaimName(either.namespace, either.name)], *owners])

    def _is_as_held(self, claim: ResourceClaim) -> bool:
        """Whether a hold has chosen the devices that the claim has been given."""
        key, results = claim.allocation_key, claim.results or ()
        held = (e for uid in self.devices.usage.held_for[key] for e in self._charges[uid].devices)
        return any(each.key == key and same_devices(each.results, results) for each in held)

    def _follow_claims(self, uid: str) -> None:
        """Index what a task depends on, and resolve again those who share a claim with it."""
        task, before = self.task(uid), self._depends_on.pop(uid, ())
        if after := needs.dependencies(self, task) if task else ():
            self._depends_on[uid] = after
        stale: list[str] = []
        for key in dict.fromkeys((*before, *after)):
            sign = 1 if key in after else -1
            if isinstance(key, Estimate):
                self._estimates._apply(key, uid, sign)
            elif isinstance(key, ClaimName):
                self.dependents._apply(key, uid, sign)
                if not key.is_template:
                    stale += self._elect_payer(key, uid)
                    # A claim counts as shared from its second pod on.
                    is_few = (key in before) != (key in after) and len(self.dependents[key]) <= 2
                    stale += self.dependents[key] if is_few else ()
        usage = self.devices.usage
        for each in usage.reserved_for[uid]:
            self._follow_consumers(usage.claims.by_uid[each].allocation_key)
        self._resolve_all(stale)

    def _elect_payer(self, name: ClaimName, changed: str) -> list[str]:
        """One of the pods that name a claim is charged for it. Returns the old and the new one."""
        old, pods = self._payer_of.pop(name, ""), self.pods.by_uid
        uids: Iterable[str] = self.dependents[name] if old in ("", changed) else (old, changed)
        candidates = (pods[e] for e in uids if e in pods and e in self.dependents[name])
        if payer := min(candidates, key=_payer_rank, default=None):
            self._payer_of[name] = payer.uid
        new = payer.uid if payer else ""
        return [] if new == old else [old, new]

    def _follow_consumers(self, key: str) -> None:
        """Work out whether the claim will be deallocated once its running pods are gone."""
        claim = self.devices.usage.claim(key)
        results = (claim and claim.results) or ()
        consumers = map(self.pods.by_uid.get, claim.reserved_for if claim else ())
        live = [pod for pod in consumers if pod and not pod.finished]
        if results and not live:
            stuck_at = self._orphaned_at.setdefault(key, self.now) + STUCK_AFTER
        else:
            self._orphaned_at.pop(key, None)
            stuck_at = NEVER
        self._orphans.set(key, stuck_at if stuck_at > self.now else NEVER)
        kept = bool(claim and results) and (
            stuck_at <= self.now
            or not (claim and claim.protected and claim.reserved_for)
            or claim.has_other_consumer
            or not all(self._accounts_for(each, claim) for each in live)
        )
        if self.devices.usage._set_kept(key, kept):
            self._announce_claim(key, freed=() if kept else (each.device for each in results))
            self._announce_taken(each.device for each in results)

    def _accounts_for(self, pod: Pod, claim: ResourceClaim) -> bool:
        """Whether the pod's charge or hold tells how long it keeps the claim."""
        names_it = claim.for_extended or any(each.claim == claim.name for each in pod.claim_refs)
        return names_it and (not pod.pending or self.is_pending_for_us(pod))

    def _announce_claim(self, key: str, freed: Iterable[DeviceId]) -> None:
        self.changes.claims.add(key)
        self.changes.events.add(ResourceClaimChanged(key))
        self.changes.devices_freed |= self.devices.nodes_reaching(freed)

    def _announce_taken(self, devices: Iterable[DeviceId]) -> None:
        """Have those that hold these devices look whether they still can."""
        devices = self.devices.inventory.with_siblings(devices)
        for uid, charge in self.devices.usage.holders(devices).items():
            if charge.devices:
                self.changes.events.add(NodeCapacityChanged(charge.node))
            if charge.is_reservation:
                self.changes.reservations[uid] = None

    def _users_of(self, key: str) -> list[str]:
        usage = self.devices.usage
        claim = usage.claim(key)
        named = self.dependents[ClaimName(claim.namespace, claim.name)] if claim else ()
        return [*named, *usage.users[key], *usage.held_for[key]]

    def _resolve_all(self, uids: Iterable[str]) -> None:
        for uid in dict.fromkeys(uids):
            self._resolve_task(uid)

    def _tasks(self) -> Iterator[Task]:
        yield from self.pods
        yield from (each.template for each in self.reservations.effective.values())
        yield from self._expected.values()


def _asks_for_devices(task: Task) -> bool:
    return bool(task.claim_refs) or any(map(is_extended, task.stated_requests))


def _payer_rank(pod: Pod) -> tuple[bool, bool, bool, float, str]:
    return not pod.node, pod.terminating, not pod.node and pod.gated, pod.created, pod.uid
