"""Quantities, and what a pod as a whole asks for."""

import pytest

from berth.kube.parse.requests import effective
from berth.kube.parse.values import Invalid, amounts
from tests.objects import container, sidecar


def asked(*containers, status=None, **spec):
    requests = dict(effective({"containers": containers, **spec}, status or {}))
    assert requests.pop("pods") == 1
    return requests


@pytest.mark.parametrize(
    ("name", "text", "amount"),
    [
        ("cpu", "0.1", 100),
        ("cpu", ".5", 500),
        ("cpu", "1.", 1000),
        ("cpu", "+2", 2000),
        ("cpu", "1n", 1),
        ("cpu", "1001u", 2),
        ("cpu", "1e-3", 1),
        ("cpu", "4.35", 4350),
        ("memory", "1e3", 1000),
        ("memory", "1E3", 1000),
        ("memory", "1k", 1000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "100m", 1),
        ("memory", "9007199254740991", 2**53 - 1),
        ("memory", "1E", 2**53),
        ("memory", "1e999999999", 2**53),
    ],
)
def test_a_quantity_is_exact_and_rounds_up(name, text, amount):
    assert amounts({name: text}, "requests") == {name: amount}


@pytest.mark.parametrize("text", ["", "1GB", "1K", "1ki", "1,5", "1_0", "-1", "Gi", "1e", "nan"])
def test_what_is_not_a_quantity_is_refused_by_name(text):
    with pytest.raises(Invalid, match=r"requests\.memory: .* is not a quantity"):
        amounts({"memory": text}, "requests")


def test_containers_are_summed_before_rounding():
    half = container(cpu="500u", memory="500m")
    assert asked(half, half) == {"cpu": 1, "memory": 1}


def test_an_init_container_is_a_peak_for_each_resource_alone():
    inits = [container(cpu=3, memory=1), container(cpu=2)]
    assert asked(container(cpu=1, memory=5), initContainers=inits) == {"cpu": 3000, "memory": 5}


def test_a_sidecar_adds_to_the_containers_and_to_later_init_containers():
    main, side, init = container(cpu=1), sidecar(cpu=2), container(cpu=4)
    assert asked(main, initContainers=[side]) == {"cpu": 3000}
    assert asked(main, initContainers=[side, init]) == {"cpu": 6000}
    assert asked(main, initContainers=[init, side]) == {"cpu": 4000}


def test_pod_level_requests_replace_only_what_they_name_and_overhead_comes_on_top():
    main = container(cpu=1, memory=7, gpu=1)
    own = {"requests": {"cpu": "2", "nvidia.com/gpu": "4"}}
    assert asked(main, resources=own, overhead={"cpu": "250m"}) == {
        "cpu": 2250,
        "memory": 7,
        "nvidia.com/gpu": 1000,
    }


def test_a_limit_stands_in_only_for_a_missing_request():
    resources = {"requests": {"cpu": "0"}, "limits": {"cpu": "2", "memory": "9"}}
    assert asked({"resources": resources}) == {"memory": 9}
    own = {"limits": {"cpu": "4", "memory": "9"}}
    assert asked(container(cpu=1), resources=own) == {"cpu": 1000, "memory": 9}


def test_ephemeral_containers_ask_for_nothing():
    assert asked(container(), ephemeralContainers=[container(cpu=1)]) == {}


@pytest.mark.parametrize(
    ("spec", "actual", "allocated", "pending", "counted"),
    [(1, 3, 2, "", 3), (1, 2, 3, "", 3), (4, 1, 1, "Deferred", 4), (4, 1, 2, "Infeasible", 2)],
)
def test_a_resize_counts_the_most_that_the_container_may_have(
    spec, actual, allocated, pending, counted
):
    state = {
        "name": "main",
        "resources": {"requests": {"memory": actual}},
        "allocatedResources": {"memory": allocated},
    }
    conditions = [{"type": "PodResizePending", "reason": pending}] if pending else []
    status = {"containerStatuses": [state], "conditions": conditions}
    assert asked(container(memory=spec), status=status) == {"memory": counted}


def test_a_value_that_no_api_server_would_store_does_not_break_the_sum():
    spec = {"containers": [{"name": 10**30, "resources": {"requests": {"cpu": "1"}}}]}
    assert effective(spec, {}) == {"cpu": 1000, "pods": 1}
