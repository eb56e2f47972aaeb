"""The GPUs that a node's annotations ask for, as NVIDIA's DRA driver would publish them."""

import math
import uuid
from dataclasses import dataclass
from typing import NamedTuple, Self

from berth.kube.client.api import Json
from berth.sandbox.gpu_mode import Mode
from berth.sandbox.script import PREFIX, annotation
from berth.sandbox.units import seconds

DRIVER = "gpu.nvidia.com"
GPU_LABEL = "nvidia.com/gpu.product"
GPU_COUNT = PREFIX + "gpus"
GPU_MODE = PREFIX + "gpu-mode"
ATTACH = PREFIX + "attach"
MOST_GPUS = 64


class Model(NamedTuple):
    product: str
    architecture: str
    compute_capability: str
    gibibytes: int
    multiprocessors: tuple[int, ...]
    """For each of the `PROFILES`, as is `mebibytes`."""
    mebibytes: tuple[int, ...]


class Profile(NamedTuple):
    """A size of MIG partition. A GPU has seven compute slices and eight memory slices."""

    id: int
    compute_slices: int
    memory_slices: int
    starts: tuple[int, ...]
    decoders: int


MODELS = {
    "A100": Model(
        "NVIDIA A100-PCIE-40GB",
        "Ampere",
        "8.0.0",
        40,
        (14, 28, 42, 56, 98),
        (4864, 9984, 20096, 20096, 40320),
    ),
    "H100": Model(
        "NVIDIA H100 80GB HBM3",
        "Hopper",
        "9.0.0",
        80,
        (16, 32, 60, 64, 132),
        (9984, 20096, 40448, 40448, 81152),
    ),
}
PROFILES = (
    Profile(19, 1, 1, (0, 1, 2, 3, 4, 5, 6), 0),
    Profile(14, 2, 2, (0, 2, 4), 1),
    Profile(9, 3, 4, (0, 4), 2),
    Profile(5, 4, 4, (0,), 2),
    Profile(0, 7, 8, (0,), 5),
)
WHOLE = len(PROFILES) - 1
COUNTER_NAMES = {
    "copyEngines": "copy-engines",
    "jpegEngines": "jpeg-engines",
    "ofaEngines": "ofa-engines",
}
BINDING_CONDITIONS: Json = {
    "bindsToNode": True,
    "bindingConditions": ["Attached"],
    "bindingFailureConditions": ["AttachFailed"],
}


class Attachment(NamedTuple):
    """How binding conditions are answered on a node."""

    after: float
    fails: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == "fail":
            return cls(0, fails=True)
        return cls(math.inf if text == "never" else seconds(text))


@dataclass(frozen=True)
class Gpus:
    node: str
    count: int
    mode: Mode
    model: Model
    attached: bool
    """Whether they have binding conditions."""

    @classmethod
    def of(cls, node: Json) -> Self | None:
        """None if it asks for none. Raises ValueError, naming a malformed annotation."""
        metadata = node["metadata"]
        count = annotation(node, GPU_COUNT, _count, 0)
        mode = annotation(node, GPU_MODE, _mode, Mode.WHOLE)
        attached = annotation(node, ATTACH, Attachment.parse, None) is not None
        model = MODELS.get(metadata.get("labels", {}).get(GPU_LABEL), MODELS["A100"])
        return cls(metadata["name"], count, mode, model, attached) if count else None

    @property
    def needs_alpha(self) -> bool:
        return self.attached or self.mode != Mode.WHOLE

    def slices(self) -> list[Json]:
        """What each slice lists. Kubernetes 1.34 allows only 32 counters in one."""
        if self.mode == Mode.MIG:
            return [self._partitioned(index) for index in range(self.count)]
        return [{"devices": [self._gpu(index) for index in range(self.count)]}]

    def _gpu(self, index: int) -> Json:
        memory: Json = {"value": f"{self.model.gibibytes}Gi"}
        own = {"type": "gpu", "uuid": self._uuid(index)}
        device = self._device(f"gpu-{index}", index, own, {"memory": memory})
        if self.mode == Mode.SHAREABLE:
            steps = {"min": "1Mi", "step": "1Mi"}
            memory["requestPolicy"] = {"default": memory["value"], "validRange": steps}
            device["allowMultipleAllocations"] = True
        return device

    def _partitioned(self, index: int) -> Json:
        """The whole GPU and every placement of every profile, which draw on one counter set."""
        name = f"gpu-{index}-counter-set"

        def consuming(device: Json, size: int, start: int) -> Json:
            use = {"counterSet": name, "counters": self._counters(size, start)}
            return device | {"consumesCounters": [use]}

        partitions = [
            consuming(self._partition(index, size, start), size, start)
            for size, profile in enumerate(PROFILES)
            for start in profile.starts
        ]
        return {
            "sharedCounters": [{"name": name, "counters": self._counters(WHOLE, 0)}],
            "devices": [consuming(self._gpu(index), WHOLE, 0), *partitions],
        }

    def _partition(self, index: int, size: int, start: int) -> Json:
        profile = PROFILES[size]
        title = f"{profile.compute_slices}g.{self.model.gibibytes * profile.memory_slices // 8}gb"
        name = f"gpu-{index}-mig-{title.replace('.', '')}-{profile.id}-{start}"
        own = {"type": "mig", "profile": title, "parentUUID": self._uuid(index)}
        return self._device(name, index, own, self._capacity(size))

    def _capacity(self, size: int) -> Json:
        amounts = {
            "memory": f"{self.model.mebibytes[size]}Mi",
            "multiprocessors": self.model.multiprocessors[size],
            "copyEngines": PROFILES[size].compute_slices,
            "decoders": PROFILES[size].decoders,
            "encoders": 0,
            "jpegEngines": int(size == WHOLE),
            "ofaEngines": int(size == WHOLE),
        }
        return {name: {"value": str(amount)} for name, amount in amounts.items()}

    def _counters(self, size: int, start: int) -> Json:
        counters = {COUNTER_NAMES.get(key, key): n for key, n in self._capacity(size).items()}
        covered = range(start, start + PROFILES[size].memory_slices)
        return counters | {f"memory-slice-{each}": {"value": "1"} for each in covered}

    def _device(self, name: str, index: int, own: dict[str, str], capacity: Json) -> Json:
        strings = own | {
            "productName": self.model.product,
            "brand": "Nvidia",
            "architecture": self.model.architecture,
            "addressingMode": "HMM",
            "resource.kubernetes.io/pciBusID": f"0000:{index + 16:02x}:00.0",
            "resource.kubernetes.io/pcieRoot": f"pci0000:{index // 2:02x}",
        }
        attributes: Json = {key: {"string": value} for key, value in strings.items()}
        attributes |= {
            "cudaComputeCapability": {"version": self.model.compute_capability},
            "driverVersion": {"version": "580.126.20"},
            "cudaDriverVersion": {"version": "13.0.0"},
            "resource.kubernetes.io/numaNode": {"int": 2 * index // self.count},
        }
        device = {"name": name, "attributes": attributes, "capacity": capacity}
        return device | (BINDING_CONDITIONS if self.attached else {})

    def _uuid(self, index: int) -> str:
        return f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{index}.{self.node}')}"


def device_classes() -> list[Json]:
    whole = _device_class("gpu")
    whole["spec"]["extendedResourceName"] = "nvidia.com/gpu"
    return [whole, _device_class("mig")]


def _device_class(kind: str) -> Json:
    test = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == '{kind}'"
    selectors = [{"cel": {"expression": test}}]
    return {"metadata": {"name": f"{kind}.nvidia.com"}, "spec": {"selectors": selectors}}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) > MOST_GPUS:
        raise ValueError(f"{text!r} is not a number from 0 to {MOST_GPUS}")
    return int(text)


def _mode(text: str) -> Mode:
    if text not in list(Mode):
        raise ValueError(f"{text!r} is not one of {', '.join(Mode)}")
    return Mode(text)
