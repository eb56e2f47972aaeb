"""The writer never acts on what the ledger remembers of a claim or a volume."""

import copy
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from berth.kube import kinds
from berth.kube.client.api import ApiError
from berth.kube.informer.ingest import Ingest
from berth.kube.write import volumes
from berth.model.storage import PV, PVC
from berth.scheduler.decisions import BindVolumes
from tests.objects import SELECTED_NODE, claim, node, pod, storage_class
from tests.placing import NO_PROVISIONER, free_volume
from tests.world import World, stored

CLAIM, VOLUME = kinds.CLAIMS.path("default", "data"), kinds.VOLUMES.path(name="pv")


class Server:
    """Objects by path, ahead of the ledger by whatever a test does to them."""

    def __init__(self, objects):
        self.objects = objects
        self.written = []
        self.refusal = None

    async def get(self, path):
        return copy.deepcopy(self.objects.get(path))

    async def request(self, method, path, body):
        if self.refusal:
            raise self.refusal
        self.written.append(body)
        return body | {"metadata": body["metadata"] | {"resourceVersion": "102"}}


async def attempt(meanwhile):
    """What was written, and the events on the pod."""
    data, pv = claim("data", "local"), free_volume("pv", "local")
    local = storage_class("local", provisioner=NO_PROVISIONER)
    world = World(node("a"), local, data, pv, pod("p", claims=["data"]))
    [decision] = [each for each in world.cycle() if isinstance(each, BindVolumes)]
    server = Server(
        {
            CLAIM: stored(data, world.get("data", PVC).uid, 100),
            VOLUME: stored(pv, world.get("pv", PV).uid, 101),
        }
    )
    meanwhile(server)
    cache = Ingest(world.ledger)
    cache.synced.set()
    cache.changed.set()  # Or it would move the ledger's clock to the real time.
    context = SimpleNamespace(
        api=server,
        pod=lambda uid: None,  # Its status is no concern of these tests.
        ingest=cache,
        scheduler=world.scheduler,
        write_queue=SimpleNamespace(slot=lambda *_: nullcontext()),
        report_result=lambda report: report(world.scheduler),
    )
    await volumes.bind(context, decision)
    world.cycle()
    return server, world


def editing(path, part, **fields):
    return lambda server: server.objects[path][part].update(fields)


async def test_a_claim_ref_is_whole_and_carries_the_version_that_was_read():
    server, world = await attempt(lambda server: None)
    [body] = server.written
    assert body["metadata"]["resourceVersion"] == "101"
    assert body["spec"]["claimRef"]["uid"] == world.get("data", PVC).uid
    assert world.holds() == {"assumed": {"p"}}


STALE = {
    "claim deleted": (lambda server: server.objects.pop(CLAIM), "it was deleted"),
    "claim made again": (editing(CLAIM, "metadata", uid="new"), "it was deleted"),
    "claim terminating": (editing(CLAIM, "metadata", deletionTimestamp="now"), "it was deleted"),
    "claim provisioned": (
        editing(CLAIM, "metadata", annotations={SELECTED_NODE: "b"}),
        "it is being provisioned for b",
    ),
    "volume deleted": (lambda server: server.objects.pop(VOLUME), 'its volume "pv" was deleted'),
    "volume taken": (
        editing(VOLUME, "spec", claimRef={"namespace": "default", "name": "other"}),
        'its volume "pv" is no longer available',
    ),
    "volume changed": (
        editing(VOLUME, "spec", storageClassName="other"),
        'its volume "pv" is no longer available',
    ),
    "write refused": (lambda server: setattr(server, "refusal", ApiError(409, "stale")), "stale"),
}


@pytest.mark.parametrize(("meanwhile", "cause"), STALE.values(), ids=STALE)
async def test_nothing_is_written_from_stale_data(meanwhile, cause):
    server, world = await attempt(meanwhile)
    assert server.written == []
    assert world.notices("p", "PodVolumesBindFailure") == [f'persistentvolumeclaim "data": {cause}']
    assert world.holds() == {}
