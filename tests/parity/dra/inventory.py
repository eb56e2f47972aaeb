"""The random devices of a scene: nodes, classes, pools, taint rules, and claims that hold some.

Partitions and shareable GPUs have classes of their own, so that a case can keep clear of what
kube-scheduler 1.34 gets wrong about them.
"""

import uuid

from tests import devices, objects
from tests.devices import DRIVER, GPU_CLASS, MIG_CLASS, NETWORK_DRIVER, version
from tests.parity import pods

NAMESPACE = "devices"
NIC_CLASS, SHARED_CLASS, LARGE_CLASS, ANY_CLASS = "nic", "shared", "large", "any"
NIC = "example.com/nic"
ROOT = "resource.kubernetes.io/pcieRoot"
TAINT_KEYS = ["xid", "drain"]
PLUGIN_NODES = "n0", "n1"
PLUGIN_GPUS = 3
"""On the node that has both a device plugin and DRA. No case asks for more."""
TWIN = "twin"
"""A claim that is allocated the same device as another."""

_MODELS = [
    ("NVIDIA A100-PCIE-40GB", "Ampere", "8.0.0", "40Gi"),
    ("NVIDIA A100-SXM4-80GB", "Ampere", "8.0.0", "81920Mi"),
    ("NVIDIA H100 80GB HBM3", "Hopper", "9.0.0", "80Gi"),
    ("Tesla T4", "Turing", "7.5.0", "16G"),
]
_SHARED_MEMORY = [
    "40Gi",
    devices.policy("40Gi", "10Gi"),
    devices.policy("40Gi", "8Gi", values=["8Gi", "16Gi", "32Gi"]),
    devices.policy("40Gi", "4Gi", minimum="4Gi", step="6Gi"),
    devices.policy("40Gi", "2Gi", minimum="2Gi", maximum="20Gi"),
]
_CLASSES = [
    devices.gpu_class(),
    devices.mig_class(),
    devices.device_class(NIC_CLASS, f"device.driver == '{NETWORK_DRIVER}'", extended=NIC),
    devices.device_class(
        SHARED_CLASS, f"device.attributes['{DRIVER}'].?type.orValue('') == 'shared'"
    ),
    devices.device_class(
        LARGE_CLASS,
        f"device.driver == '{DRIVER}'",
        f"device.attributes['{DRIVER}'].type == 'gpu'",
        f"device.capacity['{DRIVER}'].memory.isGreaterThan(quantity('40Gi'))",
    ),
    devices.device_class(ANY_CLASS),
]


class Inventory:
    def __init__(self, dice, sharing):
        self._dice = dice
        self.sharing = sharing
        self._incomplete = dice.choice([0, 0, 0, 0.2])
        """The chance that a pool lacks a slice."""
        self.manifests = list(_CLASSES)
        self.allocated = []
        """The names of the claims that hold devices."""
        self._pools = []
        """Those that taint rules may name."""
        for name in pods.NODES:
            self._node(name)
        for name in dice.sample(pods.NODES, 2):
            self._partitions(name)
        for name in dice.sample(pods.NODES, 4 if sharing else 0):
            self._shareable(name)
        self._network()
        for index in range(dice.randint(1, 2)):
            self._rule(f"rule-{index}")

    def _node(self, name):
        """The first has only a device plugin, and the second may have one beside its DRA driver."""
        dice = self._dice
        plugin = {"n0": dice.randint(1, 2), "n1": dice.choice([0, PLUGIN_GPUS])}.get(name, 0)
        labels = pods.labels(dice, pods.NODE_LABELS, 0.85)
        self.manifests.append(objects.node(name, gpu=plugin, labels=labels))
        if name != "n0":
            models = pods.some(dice, _MODELS)
            self._pool(name, DRIVER, lambda i: self._gpu(i, models), 5, {"nodeName": name})
        if dice.random() < 0.5:
            self._pool(name, NETWORK_DRIVER, self._nic, 2, {"nodeName": name})

    def _network(self):
        dice = self._dice
        self._pool("rack", NETWORK_DRIVER, self._nic, 3, self._selection())
        if dice.random() < 0.4:
            self._pool("everywhere", NETWORK_DRIVER, self._nic, 1, {"allNodes": True})

        def with_reach(index):
            reach = dice.choice([self._selection(), {"nodeName": dice.choice(pods.NODES)}])
            return self._nic(index) | reach

        self._pool("scattered", NETWORK_DRIVER, with_reach, 3, {"perDeviceNodeSelection": True})

    def _selection(self):
        wanted = [pods.requirement(self._dice, {objects.ZONE: pods.NODE_LABELS[objects.ZONE]})]
        return {"nodeSelector": {"nodeSelectorTerms": [{"matchExpressions": wanted}]}}

    def _gpu(self, index, models):
        product, architecture, capability, memory = self._dice.choice(models)
        attributes = {
            "productName": product,
            "architecture": architecture,
            "cudaComputeCapability": version(capability),
            "driverVersion": version(self._dice.choice(["580.126.20", "580.9.1", "580.9.1-rc.1"])),
        }
        rare = {"numa": [0, 1, 1, "1"], f"{DRIVER}/ecc": [True, False], ROOT: ["a", "b", "c"]}
        attributes |= pods.labels(self._dice, rare, 0.8)
        return devices.gpu(index, memory, attributes=attributes, taints=self._taints())

    def _nic(self, index):
        dice = self._dice
        attributes = {"speed": dice.choice([100, 200, 400])} | pods.labels(dice, {ROOT: "abc"}, 0.8)
        binding = devices.binding() if dice.random() < 0.15 else {}
        return devices.device(f"nic-{index}", attributes, taints=self._taints(), **binding)

    def _taints(self):
        return [self._taint() for _ in range(self._dice.choices([0, 1, 2], [20, 2, 1])[0])] or None

    def _taint(self):
        choices = TAINT_KEYS, [None, "79"], ["NoSchedule", "NoExecute"]
        return devices.taint(*map(self._dice.choice, choices))

    def _pool(self, pool, driver, make, most, reach):
        """One or two slices, perhaps with one missing, and perhaps beside an older generation.

        Where devices differ in reach there is just one: see `differences`.
        """
        dice, simple = self._dice, "perDeviceNodeSelection" in reach
        made = [make(index) for index in range(max(dice.randint(1, most) for _ in range(2)))]
        cut = dice.randint(0, len(made))
        parts = [made[:cut], made[cut:]] if dice.random() < 0.3 and not simple else [made]
        if self.sharing and not simple:
            parts = [[each] for each in made]
        count = len(parts) + (dice.random() < self._incomplete)
        generations = [(10, parts, count)]
        if dice.random() < 0.3 and not simple:
            generations.append((9, [[make(index) for index in range(most)]], dice.randint(1, 2)))
        for generation, contents, slices in generations:
            for index, listed in enumerate(contents):
                name = f"{pool}-{driver}-{generation}-{index}"
                identity = {"name": name, "driver": driver, "pool": pool, "generation": generation}
                self.manifests.append(
                    devices.resource_slice(None, listed, slices=slices, **identity, **reach)
                )
        self._pools.append({"driver": driver, "pool": pool})
        for each in made:
            if dice.random() < 0.2:
                admin = {"adminAccess": True} if dice.random() < 0.25 else {}
                held = devices.result(pool, each["name"], driver=driver, **admin)
                self._hold(held, reach | each, GPU_CLASS if driver == DRIVER else NIC_CLASS)

    def _partitions(self, node):
        dice, pool = self._dice, f"{node}-mig"
        count, profiles = dice.randint(1, 2), dice.sample(list(devices.MIG_PROFILES), 4)
        listed = [devices.mig_devices(index, profiles)[1:] for index in range(count)]
        counters = [devices.mig_counters(index) for index in range(count)]
        every = [each for of_one in listed for each in of_one]
        self.manifests.append(
            devices.resource_slice(node, every, pool=pool, sharedCounters=counters)
        )
        for of_one in listed:
            if dice.random() < 0.7:
                held = devices.result(pool, dice.choice(of_one)["name"])
                self._hold(held, {"nodeName": node}, MIG_CLASS)

    def _shareable(self, node):
        dice, pool, listed = self._dice, f"{node}-shared", []
        for index in range(dice.randint(1, 2)):
            slots = {"slots": devices.policy("3", "1")} if dice.random() < 0.5 else {}
            memory, kind = dice.choice(_SHARED_MEMORY), {"type": "shared"}
            listed.append(devices.shareable_gpu(index, memory, attributes=kind, capacity=slots))
            for _ in range(dice.randint(0, 2)):
                consumed = {"memory": dice.choice(["8Gi", "16Gi"])} | dict.fromkeys(slots, 1)
                share = {"shareID": str(uuid.UUID(int=dice.getrandbits(128), version=4))}
                held = devices.result(pool, f"gpu-{index}", consumed=consumed, **share)
                self._hold(held, {"nodeName": node}, SHARED_CLASS)
        self.manifests += [
            devices.resource_slice(node, [each], name=f"{pool}-{i}", pool=pool, slices=len(listed))
            for i, each in enumerate(listed)
        ]

    def _hold(self, result, reach, device_class):
        """Add a claim that is allocated the device, for a pod that is not in the scene."""
        names = [f"held-{len(self.allocated)}"]
        if device_class == GPU_CLASS and "adminAccess" not in result and self._dice.random() < 0.25:
            names.append(f"{TWIN}-of-{names[0]}")
        request = devices.request(device_class=device_class, admin=result.get("adminAccess"))
        selection = objects.given(nodeSelector=reach.get("nodeSelector"))
        for name in names:
            claim = devices.claim(name, request, namespace=NAMESPACE)
            user = {"metadata": {"name": name, "uid": name}}
            self.manifests.append(
                devices.allocated(claim, reach.get("nodeName"), result, pods=[user], **selection)
            )
        self.allocated.append(names[0])

    def _rule(self, name):
        dice = self._dice
        pool = dice.choice(self._pools)
        nic = {"device": "nic-1"}
        selector = dice.choice([pool, pool | {"device": "gpu-0"}, {"pool": pool["pool"]}, nic])
        rule = devices.taint_rule(name, **self._taint(), **selector)
        self.manifests.append(rule)
