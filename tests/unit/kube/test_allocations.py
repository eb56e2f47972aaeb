"""What is written to a claim, and how devices are stored in a record and a status."""

import json

import pytest

from berth.kube import kinds
from berth.kube.parse import claims
from berth.kube.parse import record as codec
from berth.kube.write import allocations
from berth.model.claims import ClaimAllocation, DeviceResult
from berth.model.devices import DeviceId
from berth.model.holds import Allocation, Hold, TaskStatus
from berth.model.record import FailedStep, Record
from berth.model.tasks import ScheduledCondition
from tests import devices as dra
from tests.objects import GPU, container, node, pod, reservation, sidecar
from tests.world import World, stored

GIB = 2**30 * 10**9


def chosen(index, request="gpu", pool="n1", **fields):
    return DeviceResult(DeviceId(dra.DRIVER, pool, f"gpu-{index}"), request, **fields)


def written(claim, results, *manifests):
    inventory = World(*manifests).settle().ledger.devices.inventory
    return allocations.allocation(inventory, kinds.parse(stored(claim)).spec, results, "n1")


def test_config_is_that_of_the_classes_and_the_alternatives_that_are_used():
    request = dra.first_available("any", dra.mig_request("part"), dra.request("whole"))
    targets = (None, ["any"], ["any/part"], ["any/whole"])
    own = [dra.opaque({}, requests=each) for each in targets]
    body = written(
        dra.claim("c", request, dra.request("more"), config=own),
        (chosen(0, "any/whole"), chosen(1, "more")),
        dra.gpu_class(config=[dra.opaque({"of": "gpu"})]),
        dra.mig_class(config=[dra.opaque({"of": "mig"})]),
        dra.gpu_slice("n1", 2),
    )
    assert [(each["source"], each.get("requests")) for each in body["devices"]["config"]] == [
        ("FromClass", ["any/whole", "more"]),
        ("FromClaim", None),
        ("FromClaim", ["any"]),
        ("FromClaim", ["any/whole"]),
    ]


@pytest.mark.parametrize(
    ("first", "second", "fields", "selector"),
    [
        (None, None, {}, None),
        ({"a": "1"}, None, {}, dra.node_selector({"a": "1"})),
        ({"a": "1"}, {"a": "1", "b": "2"}, {}, dra.node_selector({"a": "1", "b": "2"})),
        ({"a": "1"}, None, {"bindsToNode": True}, dra.only_node("n1")),
    ],
)
def test_the_node_selector_is_what_all_the_devices_reach(first, second, fields, selector):
    body = written(
        dra.claim("c", dra.request(count=2)),
        (chosen(0, pool="x"), chosen(0, pool="y")),
        dra.gpu_class(),
        dra.network_slice("x", [dra.gpu()], first, driver=dra.DRIVER),
        dra.network_slice("y", [dra.gpu(**fields)], second, driver=dra.DRIVER),
    )
    assert body.get("nodeSelector") == selector


SHARE = chosen(0, consumed=((f"{dra.DRIVER}/memory", 10 * GIB + 10**6),))


def test_an_allocation_is_read_back_as_it_was_chosen():
    claim, results = dra.claim("c"), (SHARE, chosen(1, admin=True))
    body = written(claim, results, dra.gpu_class(), dra.gpu_slice("n1", 2, shareable=True))
    assert list(body["devices"]["results"][0]["consumedCapacity"]) == ["memory"]
    read = kinds.parse(stored(claim | {"status": {"allocation": json.loads(json.dumps(body))}}))
    assert (read.results, read.node) == (results, "n1")


@pytest.mark.parametrize(
    ("result", "manifests", "cause"),
    [
        (chosen(1), [dra.gpu_class()], "gpu-1 is gone"),
        (chosen(0), [], "deviceclass .* is gone"),
        (chosen(0, "other"), [dra.gpu_class()], "other devices"),
    ],
)
def test_nothing_is_written_from_a_plan_that_is_out_of_date(result, manifests, cause):
    with pytest.raises(allocations.ChangedError, match=cause):
        written(dra.claim("c"), (result,), dra.gpu_slice("n1"), *manifests)


@pytest.mark.parametrize(
    ("inits", "mains", "expected"),
    [
        ([(container, 1)], [1, 2], {"init-0": {2}, "main-0": {2}, "main-1": {0, 1}}),
        ([(container, 1), (container, 2)], [0], {"init-0": {0, 1}, "init-1": {0, 1}}),
        ([], [2, 0, 1], {"main-0": {0, 1}, "main-2": {2}}),
        ([(container, 1)], [1], {"init-0": {0}, "main-0": {0}}),
        ([(container, 3)], [1, 1], {"init-0": {0, 1, 2}, "main-0": {0}, "main-1": {1}}),
        ([(container, 2), (container, 2)], [0], {"init-0": {0, 1}, "init-1": {0, 1}}),
        ([(sidecar, 1), (container, 2)], [1], {"init-0": {0}, "init-1": {1, 2}, "main-0": {1}}),
        ([(container, 2), (sidecar, 1)], [1], {"init-0": {0, 1}, "init-1": {0}, "main-0": {1}}),
    ],
)
def test_containers_that_run_together_get_different_devices(inits, mains, expected):
    model = pod(
        "p",
        initContainers=[make(f"init-{i}", gpu=n) for i, (make, n) in enumerate(inits)],
        containers=[container(f"main-{i}", gpu=n) for i, n in enumerate(mains)],
    )
    world = World(node("n1"), dra.gpu_class(), dra.gpu_slice("n1", 4), model)
    world.cycle()
    waiting = world.ledger.pods.by_uid[world.get("p").uid]
    [asked] = waiting.devices.extended
    results = tuple(chosen(index, GPU) for index in range(asked.devices))
    plan = allocations.for_extended(waiting, model["spec"], results)
    given = {}
    for each in plan.mappings:
        own = (i for i, result in enumerate(plan.results) if result.request == each["requestName"])
        given.setdefault(each["containerName"], set()).update(own)
    assert given == expected
    with pytest.raises(allocations.ChangedError, match="other devices"):
        allocations.for_extended(waiting, model["spec"], (*results, chosen(9, GPU)))


RESULTS = (SHARE, chosen(1), chosen(2, admin=True), chosen(3, consumed=()))


def test_a_record_keeps_its_devices():
    held = ClaimAllocation("c-uid", RESULTS, "n1"), ClaimAllocation("d-uid", (), charged=False)
    hold = Hold(Allocation("n1", devices=held), TaskStatus.PIPELINED, 0)
    record, said = Record(hold, FailedStep("devices")), ScheduledCondition("Pipelined", "", "n1")
    entry = codec.encode(record, kinds.parse(stored(pod("p"))), said)
    assert codec.of_waiting({entry["type"]: entry}, said) == record


def test_a_reservations_status_keeps_its_devices_or_is_dropped_if_malformed():
    def read(devices):
        status = {"phase": "Available", "nodeName": "n1", "devices": devices}
        return kinds.parse(stored(reservation("r", 1) | {"status": status})).status

    results = tuple(each._replace(request="") for each in RESULTS)
    assert read(list(map(claims.stored, results))).devices == results
    assert read([{"driver": dra.DRIVER}]).node == ""
