"""The state machine of the invariants, on nodes with DRA devices and with pods that claim them.

Claims are written step by step, so that a restart or an event may come between two writes.
"""

from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from berth.ledger.charges import STUCK_AFTER
from berth.model.claims import ResourceClaim
from berth.model.devices import DeviceTaintRule, ResourceSlice
from berth.model.holds import PipelineCause
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.reservations import Reservation
from berth.model.times import timestamp
from berth.scheduler import decisions
from tests import devices as dra
from tests import objects
from tests.properties import oracle, test_invariants, workloads
from tests.properties.device_oracle import Inventory, allocated
from tests.properties.test_invariants import EXAMPLES, SETTINGS, pick, picks

FIRST = f"device.attributes['{dra.DRIVER}'].uuid == 'GPU-0'"
TEMPLATES = {
    "one": dra.request(),
    "two": dra.request(count=2),
    "first": dra.request("gpu", 1, FIRST),
    "half": dra.request(capacity={"memory": "20Gi"}),
    "most": dra.request(capacity={"memory": "30Gi"}),
    "partition": dra.mig_request(profile="3g.20gb"),
    "link": dra.request(device_class="link"),
}
SLICES = {
    "whole": lambda name: dra.gpu_slice(name, 2),
    "shareable": lambda name: dra.gpu_slice(name, 2, shareable=True),
    "partitioned": lambda name: dra.mig_slice(name, 1, ["3g.20gb"]),
    "attached": lambda name: dra.resource_slice(name, [dra.gpu(0, **dra.binding())]),
}
FURNITURE = (
    dra.gpu_class(),
    dra.mig_class(),
    dra.device_class("link", f"device.driver == '{dra.NETWORK_DRIVER}'"),
    *(dra.claim_template(name, request) for name, request in TEMPLATES.items()),
    dra.claim("common"),
)
asks = st.sampled_from(["one", "one", "half", "common", "extended", *TEMPLATES])


def asking(manifest, what):
    if what == "extended":
        [first] = manifest["spec"]["containers"]
        first["resources"] = {"limits": {objects.GPU: "1"}} | first.get("resources", {})
        return manifest
    return dra.using(manifest, what) if what == "common" else dra.using(manifest, templates=[what])


class DeviceCluster(test_invariants.Cluster):
    def __init__(self):
        super().__init__()
        self.world.add(*FURNITURE)
        self.allocations = []
        self.turn = 0
        self.withdrawn = None

    def create(self, *manifests):
        """Nodes with no device plugin get devices, and most new pods ask for some."""
        self.turn += 1
        what = ["one", "half", None, "extended", "one", None, *TEMPLATES, None, "common"]
        what = what[self.turn * 7 % len(what)]
        for each in manifests:
            spec, name = each.get("spec", {}), each["metadata"]["name"]
            if each["kind"] == "Node" and objects.GPU not in each["status"]["allocatable"]:
                self.world.add(pick(SLICES.values(), self.turn)(name))
            is_new = each["kind"] == "Pod" and "resourceClaims" not in spec
            super().create(asking(each, what) if is_new and what else each)

    # What happens in the cluster

    @rule(
        what=asks, priority=st.integers(0, 2), trait=st.sampled_from(["plain", "owner", "finite"])
    )
    def add_device_pod(self, what, priority, trait):
        [manifest] = workloads.pod(next(self.names), 1, priority, "default", trait)
        super().create(asking(manifest, what))

    @rule(what=asks, kind=st.sampled_from(["once", "reusable", "booked"]))
    def reserve_devices(self, what, kind):
        spec = {"allocateOnce": kind != "reusable", "ttl": "5m"}
        spec |= {"startsAt": timestamp(self.world.now + 100)} if kind == "booked" else {}
        model = asking(objects.pod("model", 1), "one" if what == "common" else what)
        owners = objects.owned_by("team")
        self.create(objects.reservation(next(self.names), model=model, owners=owners, **spec))

    @rule()
    def a_device_that_all_nodes_reach_appears(self):
        self.world.add(dra.network_slice("fabric", [dra.device("link")]))

    @rule(index=picks)
    def a_device_is_tainted_or_recovers(self, index):
        world = self.world
        if old := world.find("sick", DeviceTaintRule):
            world.drop(old)
        elif node := pick(world.all(Node), index):
            world.add(dra.taint_rule("sick", "xid", pool=node.name, device="gpu-0"))
        self.at_once()

    @rule(index=picks)
    def a_driver_stops_or_starts_again(self, index):
        world = self.world
        if self.withdrawn:
            world.store(replace(self.withdrawn, uid=next(self.names)))
            self.withdrawn = None
        elif found := pick((e for e in world.all(ResourceSlice) if e.reach.node), index):
            world.drop(found)
            self.withdrawn = found
        self.at_once()

    @rule()
    def the_claim_controller_catches_up(self):
        self.world.control_claims()

    @rule(index=picks, fails=st.sampled_from([False, False, True]))
    def a_driver_answers(self, index, fails):
        if claim := pick((each for each in self.world.all(ResourceClaim) if each.awaited), index):
            self.world.store(
                replace(claim, failure="failed") if fails else replace(claim, awaited=())
            )
            self.at_once()

    # What happens between the cluster and Berth

    def carry_out(self, decision):
        world = self.world
        if isinstance(decision, decisions.AllocateDevices):
            self.allocations.append(world.allocation_steps(decision))
            return
        before = isinstance(decision, decisions.Bind) and world.objects.get(decision.pod.uid)
        super().carry_out(decision)
        if before and not before.node and (pod := world.objects[before.uid]).node:
            assert_has_its_devices(world, pod)

    @precondition(lambda self: self.allocations)
    @rule(index=picks, fails=st.sampled_from([False, False, True]))
    def a_claim_is_written(self, index, fails):
        steps = pick(self.allocations, index)
        self.world.refuses_allocation = lambda claim: fails
        if next(steps, "end") == "end":
            self.allocations.remove(steps)
        self.shaken |= fails

    def write_everything(self):
        super().write_everything()
        while self.allocations:
            self.a_claim_is_written(0, fails=False)
        self.world.control_claims()

    def may_be_shaken(self):
        """A device is overdue or withdrawn, or several pods' promises of a claim stand as one."""
        ledger = self.world.ledger
        overdue = any(self.world.now >= at + STUCK_AFTER for at in ledger._orphaned_at.values())
        ends = (pod.deleted for pod in ledger.pods if pod.devices and pod.terminating)
        overdue |= any(self.world.now >= each + STUCK_AFTER for each in ends)
        common = self.world.get("common", ResourceClaim).uid
        return overdue or bool(self.withdrawn) or len(ledger.devices.usage.held_for[common]) > 1

    def forget_writes(self):
        super().forget_writes()
        self.shaken |= bool(self.allocations)
        self.allocations.clear()

    # What must hold

    @precondition(lambda self: not self.withdrawn)
    @rule()
    def a_restart_at_rest_changes_nothing(self):
        """A new process does not know the devices of a pool that is being published again."""
        super().a_restart_at_rest_changes_nothing()

    @invariant()
    def no_device_is_given_twice(self):
        assert Inventory(self.world).fit_together(allocated(self.world))

    def check_at_rest(self):
        super().check_at_rest()
        assert_no_claim_is_leaked(self.world)
        assert_no_device_is_promised_twice(self.world)
        assert_nobody_waits_for_free_devices(self.world)

    def teardown(self):
        super().teardown()
        ledger, usage = self.world.ledger, self.world.ledger.devices.usage
        assert allocated(self.world) == []
        assert not any((usage._uses, usage.writes, usage.users.members, usage.held_for.members))
        assert not any((ledger.dependents.members, ledger.payer_of, ledger._depends_on))


def claims_of(world, pod):
    return [each for each in world.all(ResourceClaim) if pod.uid in each.reserved_for]


def assert_has_its_devices(world, pod):
    claims, devices = claims_of(world, pod), Inventory(world).devices
    assert {ref.claim for ref in pod.claim_refs} <= {each.name for each in claims}
    for claim in claims:
        assert (claim.awaited, claim.failure) == ((), "")
        assert {devices[each.device].reach.node for each in claim.results} <= {"", pod.node}
    if (node := world.find(pod.node, Node)) and objects.GPU not in node.allocatable:
        extended = sum(len(each.results) for each in claims if each.for_extended)
        assert extended * 1000 == pod.requests.get(objects.GPU, 0)


def assert_no_claim_is_leaked(world):
    for claim in world.all(ResourceClaim):
        assert bool(claim.reserved_for) == (claim.results is not None), claim.name
        for pod in map(world.objects.get, claim.reserved_for):
            hold = world.ledger.holds.get(pod.uid)
            assert pod.node or (hold and not hold.pipelined), f"{claim.name} is left allocated"


def assert_no_device_is_promised_twice(world):
    """What stays and what is promised fit together, and so do Reservations and strangers."""
    results, inside = {}, set()
    for pod in world.all(Pod):
        if pod.node and (pod.deleted is None or world.now >= pod.deleted + STUCK_AFTER):
            own = {each.allocation_key: each.results for each in claims_of(world, pod)}
            results |= own
            inside.update(own if pod.reservation_uid or pod.placeholder_for else ())
    for hold in world.ledger.holds.values():
        if hold.cause is not PipelineCause.AHEAD:
            own = {each.key: each.results for each in hold.allocation.devices}
            results |= own
            inside.update(own if hold.source else ())
    inventory = Inventory(world)
    assert inventory.fit_together([each for part in results.values() for each in part])
    strangers = [each for key, part in results.items() if key not in inside for each in part]
    for status in (each.status for each in world.all(Reservation)):
        displaced = status.condition("Displaced")
        if status.phase == "Available" and not (displaced and displaced.status):
            strangers += status.devices
    assert inventory.fit_together(strangers)


def assert_nobody_waits_for_free_devices(world):
    """It judges lone pods with claims of their own, away from holds and Reservations."""
    ledger, inventory = world.ledger, Inventory(world)
    spoken_for = {hold.node for hold in ledger.holds.values()}
    spoken_for |= {each.status.node for each in world.all(Reservation) if each.status.placed}
    nodes = [each for each in world.all(Node) if not (each.cordoned or each.name in spoken_for)]
    for pod in world.all(Pod):
        templates = {ref.template for ref in pod.claim_refs}
        judged = pod.pending and templates and not templates & {"", "link"}
        if not judged or pod.problem or ledger.pods.by_uid[pod.uid].gang or ledger.unavailable:
            continue
        if pod.uid in ledger.holds or oracle.backs_off(world, pod) or pod.queue == "b":
            continue
        specs = [world.get(ref.claim, ResourceClaim).spec for ref in pod.claim_refs]
        for node in (each for each in nodes if oracle.fits_on(world, pod, each)):
            assert not inventory.can_allocate(specs, node.name, allocated(world)), pod.condition


TestDeviceCluster = DeviceCluster.TestCase
TestDeviceCluster.settings = settings(SETTINGS, max_examples=EXAMPLES // 3)
