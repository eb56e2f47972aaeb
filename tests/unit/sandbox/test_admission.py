"""The simulated kubelets' own arithmetic, and the annotations that script a pod."""

import math
from fractions import Fraction

import pytest

from berth.sandbox.admission import demand_of, misfit
from berth.sandbox.script import Script
from berth.sandbox.units import quantity
from tests.objects import EXIT_CODE, READY, RUN_FOR, STOP_AFTER, container, node, pod, sidecar


@pytest.mark.parametrize(
    ("text", "value"),
    [("500m", Fraction(1, 2)), ("1.5Ki", 1536), ("1E3", 1000), ("1E", 10**18), ("2k", 2000)],
)
def test_quantities_are_exact(text, value):
    assert quantity(text) == value


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({}, 1000),
        ({"initContainers": [container("init", 3)]}, 3000),
        ({"initContainers": [sidecar("side", 2), container("init", 3)]}, 5000),
        ({"initContainers": [container("init", 3), sidecar("side", 1)]}, 3000),
        ({"initContainers": [container("init", 1), sidecar("side", 2)]}, 3000),
        ({"pod_resources": {"cpu": "4"}, "overhead": {"cpu": "250m"}}, 4250),
        ({"pod_resources": {"memory": "1Gi"}}, 1000),
        ({"containers": [container("a", "400u"), container("b", "400u")]}, 1),
    ],
)
def test_effective_requests(spec, millicores):
    assert demand_of(pod("p", cpu=1, **spec)).amounts["cpu"] == millicores


def port(address=None, protocol="TCP"):
    return [{"hostPort": 80, "hostIP": address, "protocol": protocol}]


@pytest.mark.parametrize(
    ("resident", "newcomer", "reason"),
    [
        ({"cpu": 3}, {"cpu": 1}, None),
        ({"cpu": 3}, {"cpu": "1001m"}, "OutOfcpu"),
        ({"cpu": 9}, {"cpu": 0, "memory": "1Gi"}, None),
        ({"memory": "16Gi"}, {"memory": 1}, "OutOfmemory"),
        ({}, {"gpu": 1}, "OutOfnvidia.com/gpu"),
        ({"ports": port()}, {"ports": port("10.0.0.1")}, "NodePorts"),
        ({"ports": port()}, {"ports": port(protocol="UDP")}, None),
        ({"ports": port("10.0.0.1")}, {"ports": port("10.0.0.2")}, None),
        ({"initContainers": [sidecar(ports=[80])]}, {"ports": [80]}, "NodePorts"),
        ({"initContainers": [container(ports=[80])]}, {"ports": [80]}, None),
    ],
)
def test_admission(resident, newcomer, reason):
    found = misfit(
        demand_of(pod("new", **newcomer)), node("a"), [demand_of(pod("old", **resident))]
    )
    assert (found and found.reason) == reason


def test_a_pod_with_no_requests_takes_a_slot():
    empty = demand_of(pod("p"))
    assert misfit(empty, node("a", pods=1), [empty]).reason == "OutOfpods"


def test_annotations_script_a_pod():
    annotations = {RUN_FOR: "1m30s", EXIT_CODE: "2", READY: "false", STOP_AFTER: "500ms"}
    assert Script.of(pod("p", annotations=annotations)) == Script(90, 2, False, 0.5)


@pytest.mark.parametrize(
    ("key", "text"),
    [(RUN_FOR, "3"), (RUN_FOR, "-1s"), (EXIT_CODE, "256"), (READY, "no"), (STOP_AFTER, "")],
)
def test_a_malformed_annotation_is_named(key, text):
    with pytest.raises(ValueError, match=key):
        Script.of(pod("p", annotations={key: text}))


@pytest.mark.parametrize(
    ("stop_after", "grace", "expected"),
    [(None, 30, 30), (5, 30, 5), (60, 30, 30), (math.inf, 30, math.inf), (math.inf, 0, 0)],
)
def test_time_to_stop(stop_after, grace, expected):
    assert Script(stop_after=stop_after).time_to_stop(grace) == expected
