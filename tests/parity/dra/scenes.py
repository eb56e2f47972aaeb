"""A scene is a random cluster with devices and pending pods. Each of those pods is one case.

With `DRAConsumableCapacity`, kube-scheduler 1.34.3 can crash on any request for several devices:
it indexes the slice with the device's place in the request. So only every fourth scene has that
gate on. There each request is for one device, and each whole or shareable GPU has its own slice.
"""

import random

from berth.sandbox.control_plane import ControlPlane
from tests import devices, objects
from tests.parity import oracle
from tests.parity.dra.cases import FEATURES, SHARING_FEATURES, Case
from tests.parity.dra.inventory import NAMESPACE, Inventory
from tests.parity.stage import Stage

SCENE_SIZE = 50
_KINDS = ("Node", "Pod", "DeviceClass", "ResourceSlice", "DeviceTaintRule", "ResourceClaim")


class Scene:
    def __init__(self, seed):
        self.seed, dice = seed, random.Random(seed)
        self.sharing = seed % 4 == 3
        inventory = Inventory(dice, self.sharing)
        usable = SHARING_FEATURES if self.sharing else FEATURES
        self.manifests = list(inventory.manifests)
        self.cases = {}
        """For each pending pod's name, the features that it was drawn for."""
        for index in range(SCENE_SIZE):
            main = usable[(seed + index) % len(usable)]
            features = [*dict.fromkeys([main, *dice.sample(usable, dice.choice([0, 0, 1]))])]
            name = f"case-{index}"
            case = Case(dice, name, inventory, features)
            self.cases[name] = case.features
            self.manifests += case.manifests


async def observe(seeds):
    """Yields each scene, its objects as they were stored, and kube-scheduler's verdicts."""
    plane = ControlPlane(controller_manager=False, dra_alpha=True)
    async with plane, plane.connect() as api:
        stage = Stage(api, _KINDS)
        await stage.open([objects.namespace(NAMESPACE, {devices.ADMIN_ACCESS: "true"})])
        for seed in seeds:
            scene = Scene(seed)
            await stage.put(scene.manifests)
            gate = f"--feature-gates=DRAConsumableCapacity={str(scene.sharing).lower()}"
            verdicts = await oracle.verdicts(plane, stage, gate, ungate=True)
            yield scene, await stage.stored(), verdicts
            await stage.clear()
