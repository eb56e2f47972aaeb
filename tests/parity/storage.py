"""A random cluster's storage, and random ways for a pod to use it."""

from itertools import count

from tests import objects
from tests.objects import HOSTNAME, SELECTED_NODE, ZONE
from tests.parity.pods import NODE_LABELS, NODES, labels, node_term, some

STORAGE = "storage.k8s.io/v1"
LIMITED, TRACKED, EBS = "limited.example.com", "tracked.example.com", "ebs.csi.aws.com"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
DELETED = {"deletionTimestamp": "now", "finalizers": ["example.com/keep"]}

_ZONES = NODE_LABELS[ZONE]
_BOUND = {"pv.kubernetes.io/bind-completed": "yes"}


class Storage:
    """`manifests` grows as pods are given claims."""

    def __init__(self, dice):
        self._dice = dice
        self._numbers = count()
        self._shared = {}
        self.manifests = [*self._classes(), *self._capacities()]
        self.manifests += [self._csi_node(name) for name in NODES if dice.random() < 0.85]
        self.manifests += [self._local_volume(index) for index in range(12)]
        for _ in range(3):
            spec = {
                "attacher": LIMITED,
                "nodeName": dice.choice(NODES),
                "source": {"persistentVolumeName": self._shared_claim("red", "limited", LIMITED)},
            }
            self.manifests.append(
                objects.manifest(STORAGE, "VolumeAttachment", self._name(), spec=spec)
            )

    # What a pod can be given

    def bound(self, pod):
        terms = [node_term(self._dice) for _ in range(self._dice.randint(1, 2))]
        affinity = {"required": {"nodeSelectorTerms": terms}}
        _mount(pod, self._bound(_namespace(pod), nodeAffinity=affinity))

    def zonal(self, pod):
        zones = {self._dice.choice([ZONE, BETA_ZONE]): "__".join(some(self._dice, _ZONES))}
        _mount(pod, self._bound(_namespace(pod), labels=zones))

    def unusable(self, pod):
        name, namespace = self._name(), _namespace(pod)
        claim = objects.claim(name, "dynamic", namespace=namespace)
        metadata, spec = claim["metadata"], claim["spec"]
        faults = ["none", "missing", "deleted", "immediate", "class", "prebound", "volume", "beta"]
        match fault := self._dice.choice(faults):
            case "deleted":
                metadata |= DELETED
            case "immediate" | "class":
                spec["storageClassName"] = fault
            case "prebound" | "volume":
                spec["volumeName"] = "absent"
                metadata["annotations"] = _BOUND if fault == "volume" else {}
            case "beta":
                chosen = self._dice.choice(["immediate", "zoned"])
                metadata["annotations"] = {"volume.beta.kubernetes.io/storage-class": chosen}
        if fault != "missing":
            self.manifests.append(claim)
        _mount(pod, name)

    def static(self, pod):
        dice = self._dice
        for _ in range(dice.choice([1, 1, 2, 3])):
            spec = labels(dice, {"volumeMode": ["Block"], "volumeAttributesClassName": ["a"]}, 0.1)
            spec |= labels(dice, {"selector": [{"matchLabels": {"tier": "fast"}}]}, 0.2)
            access = dice.choices(["ReadWriteOnce", "ReadWriteMany"], [5, 1])[0]
            name = self._claim(pod, "local", f"{dice.randint(1, 8)}Gi", access=access, **spec)
            if dice.random() < 0.15:
                ref = {"namespace": _namespace(pod), "name": name}
                ref |= labels(dice, {"uid": ["of-an-earlier-claim"]}, 0.3)
                size, node = dice.choice(["2Gi", "9Gi"]), dice.choice(NODES)
                self.manifests.append(objects.volume(name, "local", size, node=node, claimRef=ref))

    def dynamic(self, pod):
        self._claim(pod, self._dice.choice(["dynamic", "dynamic", "manual"]))

    def allowed_topologies(self, pod):
        self._claim(pod, "zoned", self._dice.choice(["1Gi", "8Gi"]))

    def selected(self, pod):
        annotations = {SELECTED_NODE: self._dice.choice([*NODES, "gone"])}
        self._claim(pod, self._dice.choice(["dynamic", "zoned", "local"]), annotations=annotations)

    def capacity(self, pod):
        """One claim, not yet on its way: Berth deducts others, and kube-scheduler does not."""
        self._claim(pod, "tracked", f"{self._dice.randint(1, 5)}Gi")

    def ephemeral(self, pod):
        claim = objects.claim(f"{pod['metadata']['name']}-scratch", "dynamic")
        volume = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim["spec"]}}}
        pod["spec"].setdefault("volumes", []).append(volume)
        claim["metadata"]["namespace"] = _namespace(pod)
        state = self._dice.choice(["owned", "owned", "foreign", "missing"])
        if state == "owned":
            owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"]}
            claim["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        if state != "missing":
            self.manifests.append(claim)

    def attached(self, pod):
        for _ in range(self._dice.randint(1, 2)):
            if self._dice.random() < 0.3:
                self._claim(pod, self._dice.choice(["limited", "limited", "in-tree"]))
            else:
                _mount(pod, self._shared_claim(_namespace(pod), "limited", LIMITED))

    def single_user(self, pod):
        _mount(pod, self._shared_claim(_namespace(pod), "single", access="ReadWriteOncePod"))

    def inline_disk(self, pod):
        dice = self._dice
        disk, monitors = dice.choice("12"), some(dice, ["m1", "m2", "m3"])
        sources = {
            "awsElasticBlockStore": {"volumeID": f"vol-{disk}"},
            "gcePersistentDisk": {"pdName": f"vol-{disk}"},
            "iscsi": {"iqn": f"iqn.2001-04.com.example:{disk}", "targetPortal": "p", "lun": 0},
            "rbd": {"monitors": monitors, "image": "image", "pool": disk},
        }
        for kind in some(dice, sources, 3):
            source = sources[kind] | {"readOnly": dice.random() < 0.5}
            pod["spec"].setdefault("volumes", []).append({"name": kind.lower(), kind: source})

    # The objects behind them

    def _name(self):
        return f"v{next(self._numbers)}"

    def _claim(self, pod, *arguments, **options):
        name = self._name()
        self.manifests.append(objects.claim(name, *arguments, namespace=_namespace(pod), **options))
        _mount(pod, name)
        return name

    def _bound(self, namespace, access="ReadWriteOnce", **fields):
        name = self._name()
        ref = {"namespace": namespace, "name": name}
        self.manifests += [
            objects.volume(name, access=access, claimRef=ref, **fields),
            objects.claim(
                name, access=access, namespace=namespace, annotations=_BOUND, volumeName=name
            ),
        ]
        return name

    def _shared_claim(self, namespace, kind, driver="other.example.com", **options):
        """One of a few bound claims. Those of different namespaces lead to the same disks."""
        key = namespace, kind, self._dice.randrange(4)
        if key not in self._shared:
            csi = {"driver": driver, "volumeHandle": f"{kind}-{key[2]}"}
            self._shared[key] = self._bound(namespace, csi=csi, **options)
        return self._shared[key]

    def _classes(self):
        dice = self._dice
        topologies = [
            {
                "matchLabelExpressions": [
                    {"key": ZONE, "values": [zone]},
                    *([{"key": "rack", "values": ["r1", "r2"]}] if dice.random() < 0.4 else []),
                ]
            }
            for zone in some(dice, _ZONES)
        ]
        return [
            objects.storage_class("dynamic"),
            objects.storage_class("immediate", mode="Immediate"),
            objects.storage_class("zoned", allowedTopologies=topologies),
            objects.storage_class("limited", provisioner=LIMITED),
            objects.storage_class("tracked", provisioner=TRACKED),
            objects.storage_class("in-tree", provisioner="kubernetes.io/aws-ebs"),
            objects.storage_class("local", provisioner="kubernetes.io/no-provisioner"),
            objects.storage_class("manual", provisioner="kubernetes.io/no-provisioner"),
        ]

    def _capacities(self):
        dice = self._dice
        spec = {"storageCapacity": dice.random() < 0.9}
        yield objects.manifest(STORAGE, "CSIDriver", TRACKED, spec=spec)
        for _ in range(4):
            places = [{ZONE: dice.choice(_ZONES)}, {HOSTNAME: dice.choice(NODES)}, {}]
            topology = {"matchLabels": dice.choices(places, [5, 4, 1])[0]}
            sizes = ["0", "2Gi", "3Gi", "4Gi"]
            yield objects.manifest(
                STORAGE,
                "CSIStorageCapacity",
                self._name(),
                namespace="blue",
                storageClassName=dice.choices(["tracked", "dynamic"], [5, 1])[0],
                nodeTopology=topology if dice.random() < 0.9 else None,
                **labels(dice, {"capacity": sizes}, 0.8),
                **labels(dice, {"maximumVolumeSize": sizes}, 0.4),
            )

    def _csi_node(self, name):
        drivers = [
            {"name": driver, "nodeID": name}
            | labels(self._dice, {"allocatable": [{"count": n} for n in (0, 1, 2, 2, 3)]}, 0.8)
            for driver in (LIMITED, EBS)
        ]
        migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
        return objects.manifest(
            STORAGE, "CSINode", name, annotations=migrated, spec={"drivers": drivers}
        )

    def _local_volume(self, index):
        """No two are of one size: between equals, kube-scheduler chooses at random."""
        dice = self._dice
        place = dice.choice([{"node": dice.choice(NODES)}, {"zone": dice.choice(_ZONES)}])
        volume = objects.volume(
            self._name(),
            dice.choices(["local", "zoned"], [8, 1])[0],
            f"{2048 + 512 * index}Mi",
            labels=labels(dice, {"tier": ["fast", "slow"]}, 0.8),
            accessModes=["ReadWriteOnce", *(["ReadWriteMany"] if dice.random() < 0.3 else [])],
            **labels(dice, {"volumeMode": ["Block"], "volumeAttributesClassName": ["a"]}, 0.1),
            **place,
        )
        if dice.random() < 0.1:
            volume["metadata"] |= DELETED
        return volume | {"status": {"phase": "Available" if dice.random() < 0.9 else "Failed"}}


def _namespace(pod):
    return pod["metadata"]["namespace"]


def _mount(pod, claim):
    volume = {"name": claim, "persistentVolumeClaim": {"claimName": claim}}
    if volume not in (volumes := pod["spec"].setdefault("volumes", [])):
        volumes.append(volume)
