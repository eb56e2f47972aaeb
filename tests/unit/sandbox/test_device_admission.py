"""The simulated kubelets' own arithmetic for devices."""

import pytest

from berth.sandbox.admission import demand_of, misfit
from berth.sandbox.device_admission import Devices
from berth.sandbox.node_selectors import admits
from tests import devices, objects
from tests.devices import allocated, claim, gpu, gpu_slice, resource_slice, result
from tests.objects import GPU, node

NODE = node("a", labels={"rack": "r1", "cores": "8"})


def with_uid(pod):
    return pod | {"metadata": pod["metadata"] | {"uid": pod["metadata"]["name"]}}


POD = with_uid(devices.pod("p", "mine"))


def mine(*results, node="a"):
    return allocated(claim("mine"), node, *results, pods=[POD])


def other(*results):
    return allocated(claim("other"), "a", *results)


def share(memory, device="gpu-0", name="memory"):
    return result("a", device, consumed={name: memory})


def verdict(claims, slices, pod=POD):
    found = Devices(claims, slices).misfit(pod, NODE)
    return found.message if found else "admitted"


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        ([mine("gpu-0"), other("gpu-1")], "admitted"),
        ([], "does not exist"),
        ([allocated(claim("mine", namespace="far"), "a", "gpu-0", pods=[POD])], "does not exist"),
        ([claim("mine")], "is not allocated"),
        ([allocated(claim("mine"), "a", "gpu-0")], "is not reserved"),
        ([mine("gpu-0", node="b")], "for other nodes"),
        ([mine(result("b"), node=None)], "cannot be reached"),
        ([mine("gpu-2")], "is in no ResourceSlice"),
        ([mine("gpu-0"), other("gpu-0")], "more than once: to /mine, /other"),
        ([mine("gpu-0", "gpu-0")], "more than once"),
        ([mine(share("1Gi")), other(share("1Gi"))], "more than once"),
        ([mine("gpu-0"), other(result("a", driver="example.com"))], "admitted"),
        ([mine("gpu-0"), other(result("a", adminAccess=True))], "admitted"),
        ([mine(result("a", adminAccess=True)), other("gpu-0")], "admitted"),
    ],
)
def test_whole_devices(claims, expected):
    assert expected in verdict(claims, [gpu_slice("a", 2), gpu_slice("b")])


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (share("30Gi"), "admitted"),
        (share("30721Mi"), "has less memory"),
        (share("31Gi", name="gpu.nvidia.com/memory"), "has less memory"),
        (result("a"), "more than once"),
    ],
)
def test_shares(theirs, expected):
    assert expected in verdict(
        [mine(share("10Gi")), other(theirs)], [gpu_slice("a", shareable=True)]
    )


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ("gpu-0-mig-3g20gb-9-4", "admitted"),
        ("gpu-1", "admitted"),
        ("gpu-0-mig-1g5gb-19-3", "overdraws counter gpu-0-counter-set/memory-slice-3"),
        ("gpu-0", "overdraws"),
        (result("a", "gpu-0", adminAccess=True), "admitted"),
    ],
)
def test_partitions(theirs, expected):
    claims = [mine("gpu-0-mig-3g20gb-9-0"), other(theirs)]
    assert expected in verdict(claims, [devices.mig_slice("a", 2)])


def test_a_shared_partition_consumes_its_counters_once():
    partition = devices.shareable_gpu(consumes={"set": {"units": 1}})
    counters = [devices.counter_set("set", {"units": 1})]
    slices = [resource_slice("a", [partition], sharedCounters=counters)]
    assert verdict([mine(share("1Gi")), other(share("1Gi"))], slices) == "admitted"


@pytest.mark.parametrize(("count", "expected"), [(1, "in no ResourceSlice"), (2, "admitted")])
def test_an_old_generation_counts_until_the_new_one_is_complete(count, expected):
    new = resource_slice("a", [gpu(1)], name="new", generation=2, slices=count)
    assert expected in verdict([mine("gpu-0")], [gpu_slice("a"), new])


@pytest.mark.parametrize(
    ("reach", "expected"),
    [
        ({"allNodes": True}, "admitted"),
        ({"nodeSelector": devices.node_selector({"rack": "r1"})}, "admitted"),
        ({"nodeSelector": devices.node_selector({"rack": "r2"})}, "cannot be reached"),
        ({"nodeName": "b"}, "cannot be reached"),
    ],
)
def test_reach_of_a_slice_or_of_one_device(reach, expected):
    for published in (
        resource_slice(None, [gpu()], pool="net", **reach),
        resource_slice(None, [gpu(**reach)], pool="net", perDeviceNodeSelection=True),
    ):
        assert expected in verdict([mine(result("net"), node=None)], [published])


@pytest.mark.parametrize(
    ("key", "operator", "values", "expected"),
    [
        ("rack", "NotIn", ["r1"], False),
        ("row", "NotIn", ["r1"], True),
        ("rack", "Exists", [], True),
        ("rack", "DoesNotExist", [], False),
        ("cores", "Gt", ["7"], True),
        ("cores", "Lt", ["8"], False),
        ("rack", "Gt", ["0"], False),
    ],
)
def test_node_selectors(key, operator, values, expected):
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}
    assert admits({"nodeSelectorTerms": [{}, term]}, NODE) == expected


def test_a_device_is_free_once_the_other_claim_is_deallocated_or_gone():
    state = Devices([mine("gpu-0")], [gpu_slice("a")])
    for release in (state.put_claim, state.remove_claim):
        state.put_claim(other("gpu-0"))
        assert state.misfit(POD, NODE)
        release(claim("other"))
        assert not state.misfit(POD, NODE)


def test_a_template_needs_its_generated_claim():
    pod = with_uid(devices.pod("p", templates=["t"]))
    assert "has been made for t" in verdict([], [], pod)
    needless = pod | {"status": {"resourceClaimStatuses": [{"name": "t"}]}}
    assert verdict([], [], needless) == "admitted"
    pod, made = devices.instantiate(pod, devices.claim_template("t"))
    assert "p-t is not allocated" in verdict([made], [], pod)
    assert verdict([allocated(made, "a", "gpu-0", pods=[pod])], [gpu_slice("a")], pod) == "admitted"


def test_an_extended_resource_may_be_served_by_a_claim():
    pod = with_uid(objects.pod("p", gpu=2))
    assert misfit(demand_of(pod), NODE, []).reason == f"OutOf{GPU}"

    mapping = {"containerName": "main", "resourceName": GPU, "requestName": "gpu"}
    served = {"resourceClaimName": "mine", "requestMappings": [mapping]}
    pod["status"], slices = {"extendedResourceClaimStatus": served}, [gpu_slice("a", 2)]
    assert not misfit(demand_of(pod), NODE, [])
    assert verdict([mine("gpu-0", "gpu-1")], slices, pod) == "admitted"
    assert "is given 1" in verdict([mine("gpu-0")], slices, pod)
    assert "does not exist" in verdict([], slices, pod)
