"""The core on its own: a cluster of model values, in virtual time, with every write in our hands.

`World.settle` runs cycles and carries out their decisions until nothing is left to do. The state
machine instead takes the steps one by one, so that events and writes can be late, lost or failed.
"""

import copy
import json
from collections import deque
from dataclasses import replace
from itertools import count

from berth.kube import kinds
from berth.kube.parse import templates
from berth.kube.wellknown import REVISION
from berth.ledger import audit
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim, ResourceClaimTemplate
from berth.model.devices import ResourceSlice
from berth.model.objects import Unavailable
from berth.model.pods import Pod
from berth.model.record import NO_RECORD
from berth.model.reservations import Reservation
from berth.model.settings import Settings
from berth.model.storage import PV, PVC
from berth.model.times import timestamp
from berth.model.workloads import Workload
from berth.scheduler import decisions
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler
from tests.objects import volume

START = 1_800_000_000.0
CLUSTER_SCOPED = {
    *("Node", "Namespace", "Reservation", "ReservationSet", "Queue", "PersistentVolume"),
    *("StorageClass", "CSIDriver", "CSINode", "VolumeAttachment", "Topology", "HyperNode"),
    *("Flavor", "Usage", "MaintenanceWindow", "DeviceClass", "ResourceSlice", "DeviceTaintRule"),
}


def stored(manifest, uid="uid", version=1, now=START):
    """The manifest with what the API server would add to it."""
    raw = copy.deepcopy(manifest)
    defaults = {"uid": uid, "creationTimestamp": timestamp(now)}
    if raw["kind"] not in CLUSTER_SCOPED:
        defaults["namespace"] = "default"
    raw["metadata"] = defaults | raw["metadata"] | {"resourceVersion": str(version)}
    return raw


class World(Interpreter):
    """`config` is as in the configuration file. A name stands for a pod unless a type is given."""

    def __init__(self, *manifests, **config):
        self.settings = Settings.model_validate(config)
        self.now = START
        self.objects = {}
        self.events = deque()
        """What the watches have yet to deliver: (value, whether it was deleted)."""
        self.writes = deque()
        """Decisions that are not carried out yet."""
        self.decided = []
        self.evicted = []
        self.owners = {}
        """By UID or by key, the workloads that can be read on demand."""
        self.controls_claims = True
        """Whether `settle` plays the claim controller."""
        self._versions = count(1)
        self.add(*manifests)
        self.restart()

    # The API server, as the interpreter sees it

    def clock(self):
        return self.now

    def read(self, kind, uid):
        return found if isinstance(found := self.objects.get(uid), kind) else None

    def store(self, value):
        value = self.objects[value.uid] = replace(value, version=next(self._versions))
        self.events.append((value, False))
        return value

    def drop(self, value):
        self.events.append((self.objects.pop(value.uid), True))

    def create(self, decision):
        match decision:
            case decisions.CreatePlaceholder(reservation):
                manifest = json.loads(reservation.placeholder.manifest)
                manifest["metadata"]["name"] = reservation.placeholder.name
                manifest["spec"]["schedulerName"] = self.settings.scheduler_names[0]
                if not self.find(reservation.placeholder.name):
                    self.add(manifest)
            case decisions.CreateGangPlaceholders(leader):
                self._create_gang_placeholders(leader)
            case decisions.ApplySetMember(_, name, template):
                manifest = json.loads(template.manifest)
                manifest["metadata"]["name"] = name
                manifest["metadata"]["annotations"][REVISION] = template.name
                self.add(manifest)

    def _create_gang_placeholders(self, leader):
        while missing := self.scheduler.missing_placeholder(leader.uid):
            name, member = missing
            manifest = templates.gang_placeholder(leader, member, self.ledger.node_rules(member))
            manifest["metadata"]["name"] = name
            manifest["spec"]["schedulerName"] = leader.scheduler
            if not self.find(name):
                self.add(manifest)
            self.ledger.put(self.get(name))

    def read_owner(self, ref):
        known = (each for each in self.all(Workload) if each.key == ref)
        return self.owners.get(ref.uid or ref) or next(known, None)

    def binding_conditions(self, results):
        slices = self.all(ResourceSlice)
        devices = {device.id: device for each in slices for device in each.devices}
        found = (devices[each.device] for each in results if each.device in devices)
        return tuple(name for device in found for name in device.binding_conditions)

    def on_evicted(self, victim):
        self.evicted.append(victim)

    # What users, controllers and kubelets do

    def add(self, *manifests):
        """Create objects. A manifest with the name of an existing object is an edit of it."""
        for manifest in manifests:
            value = kinds.parse(stored(manifest, f"uid-{next(self._versions):06}", now=self.now))
            if old := self._namesake(value):
                created = getattr(getattr(old, "template", None) or old, "created", self.now)
                value = kinds.parse(stored(manifest, old.uid, now=created))
                if "status" not in manifest and hasattr(old, "status"):
                    value = replace(value, status=old.status)
            if isinstance(value, Pod) and value.running and "status" not in manifest:
                value = replace(value, phase="Running", ready=True, started=self.now)
            self.store(value)
        return self

    def add_like(self, pod, name):
        """Create a pod as its controller would, in place of one that has gone."""
        fresh = {"node": "", "phase": "Pending", "ready": False, "started": None, "deleted": None}
        unmarked = {"condition": None, "record": NO_RECORD, "disruption_target": False}
        fresh["claim_refs"] = tuple(
            e._replace(claim="") if e.template else e for e in pod.claim_refs
        )
        uid = f"uid-{next(self._versions):06}"
        self.store(replace(pod, uid=uid, name=name, created=self.now, **fresh, **unmarked))
        return self

    def change(self, name, kind=Pod, **fields):
        self.store(replace(self.get(name, kind), **fields))
        return self

    def terminate(self, *names):
        """Delete pods gracefully: each stays until `remove`."""
        for pod in map(self.get, names):
            if not pod.node or pod.finished:
                self.drop(pod)
            elif pod.deleted is None:
                self.store(replace(pod, deleted=self.now + pod.timing.grace))
        return self

    def remove(self, *names, kind=Pod):
        for name in names:
            self.drop(self.get(name, kind))
        return self

    def provision(self, name, **place):
        """Make a volume for a claim and bind the two. `place` is its `node` or `zone`."""
        claim = self.get(name, PVC)
        self.add(volume(f"pv-{name}", claim.storage_class, **place))
        self.change(f"pv-{name}", PV, claim=claim.ref)
        return self.change(name, PVC, volume=f"pv-{name}", bound=True)

    def control_claims(self):
        """Make claims from templates, and take the pods that have ended off their claims."""
        for claim in self.all(ResourceClaim):
            pods = {uid: self.objects.get(uid) for uid in (*claim.reserved_for, claim.owner_uid)}
            ended = [uid for uid, pod in pods.items() if uid and (pod is None or pod.finished)]
            if claim.owner_uid in ended:
                self.drop(claim)
            elif ended and not claim.has_other_consumer:
                self.store(claim.without(ended))
        for pod in self.all(Pod):
            if pod.claim_refs and not pod.finished:
                refs = tuple(self._with_claim(pod, each) for each in pod.claim_refs)
                if refs != pod.claim_refs:
                    self.store(replace(pod, claim_refs=refs))
        return self

    def _with_claim(self, pod, ref):
        if ref.claim or not (template := self.find(ref.template, ResourceClaimTemplate)):
            return ref
        name, uid = f"{pod.name}-{ref.entry}", f"uid-{next(self._versions):06}"
        if self.find(name, ResourceClaim):
            name = f"{name}-{uid}"
        claim = ResourceClaim(
            uid=uid, name=name, namespace=pod.namespace, spec=template.spec, owner_uid=pod.uid
        )
        return ref._replace(claim=self.store(claim).name)

    # What Berth does

    def restart(self):
        """Whatever was in memory or on its way is lost."""
        self.events.clear()
        self.writes.clear()
        ledger = Ledger(self.settings, self.now)
        for value in self.objects.values():
            ledger.put(value)
        self.scheduler = Scheduler(ledger)
        return self

    def cannot_read(self, *resources, listed=True):
        """Berth finds that it cannot read these kinds, and that it can read all others."""
        lost = (kind for kind in kinds.KINDS if kind.resource in resources)
        self.ledger.set_unavailable({kind.key: Unavailable(kind.resource, listed) for kind in lost})
        return self

    def deliver(self, event):
        value, deleted = event
        if deleted:
            self.ledger.remove(type(value), value.uid)
        else:
            self.ledger.put(value)

    def cycle(self):
        made = self.scheduler.run_cycle(self.now)
        for each in made:
            if isinstance(each, decisions.InternalError):
                raise each.error
        self.decided += made
        self.writes += made
        return made

    def catch_up(self):
        while self.events:
            self.deliver(self.events.popleft())

    def settle(self):
        for _ in range(200):
            if self.controls_claims:
                self.control_claims()
            self.catch_up()
            if self.scheduler.next_cycle_at > self.now and not self.writes:
                self.assert_ledger_is_sound()
                return self
            self.cycle()
            while self.writes:
                self.carry_out(self.writes.popleft())
        raise AssertionError(f"the scheduler does not come to rest: {self.decided[-3:]}")

    def wait(self, seconds):
        """Let time pass, with a cycle whenever the scheduler has asked for one."""
        end = self.now + seconds
        while self.settle().scheduler.next_cycle_at <= end:
            self.now = self.scheduler.next_cycle_at
        self.now = end
        self.ledger.advance(end)
        return self.settle()

    def _namesake(self, value):
        return next((each for each in self.all(type(value)) if each.key == value.key), None)

    # What can be seen

    def all(self, kind=Pod):
        return [each for each in self.objects.values() if type(each) is kind]

    def find(self, name, kind=Pod):
        return next((each for each in self.all(kind) if each.name == name), None)

    def get(self, name, kind=Pod):
        found = self.find(name, kind)
        assert found, f"there is no {kind.__name__} {name}"
        return found

    def node(self, name):
        """Where a pod is bound, or the empty string."""
        return self.get(name).node

    def devices(self, name):
        """The names of the devices that are allocated to a pod's claims."""
        uid = self.get(name).uid
        claims = (each for each in self.all(ResourceClaim) if uid in each.reserved_for)
        return sorted(result.device.name for each in claims for result in each.results)

    def report(self, name):
        return self.get(name).condition

    def status(self, name, kind=Reservation):
        return self.get(name, kind).status

    @property
    def victims(self):
        return [victim.pod.name for victim in self.evicted]

    def notices(self, name, reason=None):
        """The messages of the events that the cycle has decided on for an object."""
        events = (each for each in self.decided if isinstance(each, decisions.Event))
        return [e.message for e in events if e.target.name == name and reason in (None, e.reason)]

    def holds(self):
        """The names of what has a hold, by kind."""
        found = {}
        for kind, charge in self.ledger.all_holds():
            found.setdefault(str(kind), set()).add(charge.task.name)
        return found

    def assert_ledger_is_sound(self):
        faults = audit.faults(self.ledger)
        assert not faults, faults
        # A copy is audited, so that what is kept up to date is never replaced by a fresh start.
        self.scheduler.context.shares.refresh(self.ledger.changes)
        assert not copy.copy(self.scheduler.context.shares).audit()
