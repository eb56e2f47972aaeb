"""Random pending pods with their claims. Each feature adds a claim or a request to a case."""

from tests import devices, objects
from tests.devices import DRIVER, GPU_CLASS, NETWORK_DRIVER, request
from tests.objects import GPU, HOSTNAME
from tests.parity import pods
from tests.parity.dra import selectors
from tests.parity.dra.inventory import (
    ANY_CLASS,
    LARGE_CLASS,
    NAMESPACE,
    NIC,
    NIC_CLASS,
    PLUGIN_NODES,
    ROOT,
    SHARED_CLASS,
    TAINT_KEYS,
)

GATE = "parity.berth.dev/held"
_ATTRIBUTES = [
    ROOT,
    *(f"{DRIVER}/{name}" for name in ("numa", "ecc", "productName", "cudaComputeCapability")),
]


class Case:
    """`manifests` is its pod, which has a scheduling gate, and then its claims."""

    def __init__(self, dice, name, inventory, features):
        self._dice, self._name, self._allocated = dice, name, inventory.allocated
        self._sharing = inventory.sharing
        self._claims = []
        self._pod = objects.pod(
            name,
            namespace=NAMESPACE,
            scheduler="default-scheduler",
            schedulingGates=[{"name": GATE}],
        )
        # These conditions keep clear of `differences` that cannot be undone.
        if Case.admin_access in features:
            others = (Case.admin_access, Case.extended_resources)
            features = [*(each for each in features if each not in others), Case.admin_access]
        for feature in features:
            feature(self)
        if Case.extended_resources in features and len(features) > 1:
            self._avoid(*PLUGIN_NODES)
        self.features = [each.__name__ for each in features]
        if dice.random() < 0.1:
            pods.node_selector(dice, self._pod)
        self.manifests = [self._pod, *self._claims]

    def _claim(self, *requests, constraints=None):
        """Add a named claim, or one that was made from a template."""
        entry = f"claim-{len(self._claims)}"
        if self._dice.random() < 0.3:
            template = devices.claim_template(entry, *requests, constraints=constraints)
            self._pod["metadata"]["uid"] = "set by the stage"
            self._pod, claim = devices.instantiate(self._pod, template)
            del self._pod["metadata"]["uid"]
            self._use(entry, resourceClaimTemplateName=entry)
        else:
            name = f"{self._name}-{entry}"
            claim = devices.claim(name, *requests, constraints=constraints, namespace=NAMESPACE)
            self._use(entry, resourceClaimName=name)
        self._claims.append(claim)

    def _use(self, entry, **source):
        self._pod["spec"].setdefault("resourceClaims", []).append({"name": entry, **source})

    def _avoid(self, *nodes):
        term = {"matchExpressions": [{"key": HOSTNAME, "operator": "NotIn", "values": [*nodes]}]}
        affinity = {pods.REQUIRED: {"nodeSelectorTerms": [term]}}
        self._pod["spec"]["affinity"] = {"nodeAffinity": affinity}

    def _few(self):
        return 1 if self._sharing else self._dice.choice([1, 1, 2])

    def _gpus(self, name="gpu", count=None, **options):
        dice = self._dice
        chosen = [selectors.draw(dice) for _ in range(dice.choices([0, 1, 2], [12, 4, 1])[0])]
        device_class = dice.choices([GPU_CLASS, LARGE_CLASS], [5, 1])[0]
        return request(name, count or self._few(), *chosen, device_class=device_class, **options)

    def _nics(self, name="nic", count=None, **options):
        dice = self._dice
        fast = [f"device.attributes['{NETWORK_DRIVER}'].speed >= 200"] * (dice.random() < 0.3)
        return request(name, count or self._few(), *fast, device_class=NIC_CLASS, **options)

    def _either(self, name, count=None, **options):
        return self._dice.choice([self._gpus, self._gpus, self._nics])(name, count, **options)

    def counts(self):
        self._claim(self._either("some", self._dice.choice([1, 2, 3, 3, 4, 5])))

    def classes(self):
        """It may have no selector, or not exist."""
        name = self._dice.choice([ANY_CLASS, LARGE_CLASS, "absent"])
        self._claim(request(device_class=name))

    def selectors(self):
        self._claim(request("gpu", self._dice.randint(1, 2), selectors.draw(self._dice)))

    def failing_selectors(self):
        self._claim(request("gpu", 1, self._dice.choice(list(selectors.GUARDS))))

    def several_requests(self):
        self._claim(*(self._either(name) for name in "abc"[: self._dice.randint(2, 3)]))

    def several_claims(self):
        for _ in range(2):
            self._claim(self._either("some"))

    def all(self):
        requests = [self._either("all", "All"), self._either("one", 1)]
        self._claim(*pods.some(self._dice, requests) if self._dice.random() < 0.3 else requests[:1])

    def first_available(self):
        dice = self._dice
        counts = [dice.choice([2, 3, 4, "All"]), *dice.choices([1, 2, 3], k=dice.randint(1, 2))]
        options = [self._either(name, count) for name, count in zip("xyz", counts, strict=False)]
        others = [self._either("other")] * (dice.random() < 0.5)
        covered = dice.choice([(), ("first",), ("first/x", *(each["name"] for each in others))])
        constrained = "All" not in counts and dice.random() < 0.6
        constraints = [devices.match(ROOT, *covered)] if constrained else None
        self._claim(devices.first_available("first", *options), *others, constraints=constraints)

    def match_attribute(self):
        dice = self._dice
        if dice.random() < 0.4:
            self._claim(self._gpus(), self._nics(count=1), constraints=[devices.match(ROOT)])
            return
        covered = dice.choice([(), (), ("a",), ("b",)])
        constraints = [devices.match(each, *covered) for each in pods.some(dice, _ATTRIBUTES)]
        requests = [self._gpus("a", dice.choice([1, 2, 2])), self._gpus("b", 1)]
        self._claim(*requests, constraints=constraints)

    def distinct_attribute(self):
        dice = self._dice
        requests = [self._gpus(name, 1) for name in "abc"[: dice.randint(2, 3)]]
        constraint = devices.distinct(dice.choice(_ATTRIBUTES), *dice.choice([(), ("a", "b")]))
        self._claim(*requests, constraints=[constraint])

    def admin_access(self):
        dice = self._dice
        requests = [self._either("admin", dice.choice([1, 2, 3, "All"]), admin=True)]
        if dice.random() < 0.3:
            requests.insert(dice.randint(0, 1), self._gpus(admin=dice.choice([None, True])))
        self._claim(*requests)

    def allocated_claims(self):
        for name in pods.some(self._dice, self._allocated, self._dice.choice([1, 1, 2])):
            self._use(name, resourceClaimName=name)

    def tolerations(self):
        dice = self._dice
        tolerations = [
            devices.toleration(key, key and dice.choice([None, None, "79"]), effect)
            for key in pods.some(dice, [None, *TAINT_KEYS])
            for effect in [dice.choice([None, None, "NoSchedule", "NoExecute"])]
        ]
        self._claim(self._either("some", dice.choice([1, 2, 3, "All"]), tolerations=tolerations))

    def network_devices(self):
        self._claim(self._nics(count=self._dice.randint(1, 3)))

    def extended_resources(self):
        dice, spec = self._dice, self._pod["spec"]
        name = dice.choice([GPU, GPU, NIC])
        for index, count in enumerate(dice.choice([[1], [2], [3], [1, 1], [2, 1]])):
            spec["containers"].append(objects.container(f"c{index}", resources={name: count}))

    def partitions(self):
        dice = self._dice
        profiles = [dice.choice(list(devices.MIG_PROFILES)) for _ in range(dice.randint(1, 2))]
        counts = [dice.randint(1, 2) for _ in profiles]
        self._claim(*map(devices.mig_request, "ab", profiles, counts))

    def shares(self):
        dice = self._dice
        amounts = {"memory": ["1Gi", "8Gi", "15Gi", "20Gi", "24Gi", "33Gi"], "slots": [1, 2]}
        wanted = [
            {key: dice.choice(amounts[key]) for key in keys} or None
            for keys in dice.choices([(), ["memory"], amounts], [1, 5, 2], k=dice.randint(1, 3))
        ]
        options = {"device_class": SHARED_CLASS}
        self._claim(*(request(f"r{i}", capacity=n, **options) for i, n in enumerate(wanted)))

    def least_capacity(self):
        """On a device that is not shareable, a capacity request is a lower bound."""
        self._claim(self._gpus(capacity={"memory": self._dice.choice(["16Gi", "40Gi", "41Gi"])}))


FEATURES = [
    *(Case.counts, Case.classes, Case.selectors, Case.selectors, Case.failing_selectors),
    *(Case.several_requests, Case.several_claims, Case.all, Case.first_available),
    *(Case.match_attribute, Case.admin_access, Case.allocated_claims, Case.tolerations),
    *(Case.network_devices, Case.extended_resources, Case.partitions),
]
SHARING_FEATURES = [
    *(Case.shares, Case.shares, Case.shares, Case.least_capacity),
    *(Case.distinct_attribute, Case.distinct_attribute, Case.several_claims, Case.allocated_claims),
]
