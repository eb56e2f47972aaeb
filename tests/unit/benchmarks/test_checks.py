"""The benchmark's checks pass right answers and catch each kind of wrong one."""

import pytest

from tests import devices
from tests.benchmarks import checks
from tests.benchmarks.row import RunError
from tests.objects import node, pod, template, volume

NODES = [node("a1", zone="a"), node("a2", zone="a"), node("b1", zone="b", gpu=1)]


def app(name, *hosts):
    return [pod(f"{name}-{i}", labels={"app": name}, node=host) for i, host in enumerate(hosts)]


def test_a_waiting_or_vanished_pod_is_unbound():
    wanted = [pod("bound"), pod("waiting"), pod("vanished")]
    found = [pod("bound", node="a1"), pod("waiting")]
    assert [*checks.unbound(wanted, found)] == ["waiting is not bound", "vanished is not bound"]


def test_a_node_may_be_filled_exactly():
    pods = [pod("x", cpu=3, node="a1"), pod("y", cpu=1, node="a1"), pod("waiting", cpu=9)]
    assert not [*checks.overfilled(NODES, pods)]


@pytest.mark.parametrize(
    ("extra", "fault"),
    [
        (pod("y", cpu="1001m", node="b1"), "y overfills b1: OutOfcpu"),
        (pod("y", gpu=1, node="b1"), "y overfills b1: OutOfnvidia.com/gpu"),
        (pod("y", node="c1"), "y is on c1, which does not exist"),
    ],
)
def test_overfilling_is_caught(extra, fault):
    assert [*checks.overfilled(NODES, [pod("x", cpu=3, gpu=1, node="b1"), extra])] == [fault]


def test_a_reservation_takes_room():
    reservation = {
        "metadata": {"name": "held"},
        "spec": {"template": template(pod("model", cpu=3))},
        "status": {"nodeName": "a1"},
    }
    pods = [checks.as_pod(reservation), pod("x", cpu=2, node="a1")]
    assert [*checks.overfilled(NODES, pods)] == ["x overfills a1: OutOfcpu"]


def test_only_pods_of_one_app_must_not_share_a_host():
    pods = app("web", "a1", "b1") + app("db", "a1", "b1", "b1")
    assert [*checks.sharing_hosts(pods)] == ["db has 2 pods on b1"]


def test_skew_counts_an_empty_zone():
    pods = app("web", "a1", "a2", "b1") + app("db", "a1", "a2")
    assert [*checks.skewed(NODES, pods)] == ["db is spread {'a': 2, 'b': 0}"]


def test_a_pod_must_be_in_the_zone_of_its_volume():
    volumes = [volume(name, zone="a", claimRef={"name": name}) for name in ("near", "far")]
    pods = [pod("x", claims=["near"], node="a2"), pod("y", claims=["far"], node="b1")]
    assert [*checks.out_of_reach(NODES, volumes, pods)] == ["y cannot reach its volume from b1"]


def test_faults_fail_the_run_and_are_summed_up():
    checks.require([], [])
    with pytest.raises(RunError, match=r"a; b; c \(and 2 more\)"):
        checks.require(["a", "b"], ["c", "d", "e"])


@pytest.mark.parametrize(
    ("given", "faults"),
    [
        (("a1", "gpu-1"), []),
        (("a1", "gpu-0"), ["gpu.nvidia.com/a1/gpu-0 is given 2 times"]),
        (("a1", "gpu-9"), ["y does not have one device of a1"]),
        (("a2", "gpu-1"), ["y does not have one device of a1"]),
    ],
)
def test_each_pod_has_a_device_of_its_own_on_its_node(given, faults):
    pods, claims = [], []
    for name, where in (("x", ("a1", "gpu-0")), ("y", given)):
        model = devices.pod(name, templates=["gpu"], node="a1")
        model["metadata"]["uid"] = name
        model, claim = devices.instantiate(model, devices.claim_template("gpu"))
        pods.append(model)
        claims.append(devices.allocated(claim, *where, pods=[model]))
    slices = [devices.gpu_slice(each, 2) for each in ("a1", "a2")]
    assert [*checks.misallocated(slices, claims, pods)] == faults
