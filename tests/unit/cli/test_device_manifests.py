"""DRA objects in the files of `explain -f`."""

import copy
import json

import pytest

from berth.cli import drafts
from berth.cli.manifests import dry_apply, load
from berth.cli.manifests.load import BadManifest
from berth.explain.tasks import Verdict
from tests import devices as dra
from tests.objects import deployment, manifest, node, reservation
from tests.unit.cli.test_manifests import drafted
from tests.unit.explain.test_explain import listed
from tests.unit.scheduler.devices.scenes import cluster, gang, pod, share
from tests.world import World

TEXT = """\
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  selectors:
  - cel: {expression: device.driver == 'gpu.example.com'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec:
  driver: gpu.example.com
  nodeName: a
  pool: {name: a, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes:
      compute: {version: 8.0.0}
    capacity:
      memory: {value: 40Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one}
spec:
  spec:
    devices:
      requests:
      - name: first
        exactly: {deviceClassName: gpu}
      constraints:
      - matchAttribute: gpu.example.com/compute
---
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  schedulerName: berth
  resourceClaims:
  - {name: mine, resourceClaimTemplateName: one}
  containers:
  - name: main
    resources:
      claims: [{name: mine}]
"""


def answered(*manifests, world, data=None):
    ledger, documents = listed(world), load.read(data or json.dumps(manifests).encode(), "f.yaml")
    dry_apply.check(documents)
    answer = drafts.for_draft(ledger, dry_apply.draft(documents, [], ledger, "team"))
    return [each for _, each in answer.items]


def devices(found):
    return [[each.result.device.name for each in item.devices] for item in found]


def test_a_file_may_bring_its_own_devices_and_gets_the_apis_defaults():
    assert devices(answered(data=TEXT.encode(), world=World(node("a")))) == [["gpu-0"]]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("k8s.io/v1", "k8s.io/v1beta1", "line 1: explain reads DeviceClass as resource.k8s.io/v1"),
        ("== 'gpu", "= 'gpu", "line 6: spec.selectors[0].cel.expression: does not compile"),
        ("- cel: {expression", "- cel: {expresion", "line 6: spec.selectors[0].cel.expresion: no"),
        ("  driver: gpu.example.com\n", "", "line 11: spec: driver is missing"),
        ("  nodeName: a\n", "", "line 11: spec: it needs exactly one of nodeName"),
        (", resourceSliceCount: 1", "", "line 14: spec.pool: resourceSliceCount is missing"),
        ("8.0.0", '"8.0"', 'line 18: spec.devices[0].attributes.compute: "8.0" is not a version'),
        ("{version: 8.0.0}", "8", "line 18: spec.devices[0].attributes.compute: 8 is not an"),
        ("40Gi", "40GB", 'line 20: spec.devices[0].capacity.memory.value: "40GB" is not a quant'),
        ("  spec:\n    devices", "  devices", "line 26: spec.devices: a template has its devices"),
        ("exactly: {deviceClassName: gpu}", "deviceClassName: gpu", "belongs under exactly"),
        ("{deviceClassName: gpu}", "{count: 2}", "exactly: deviceClassName is missing"),
        ("Name: gpu}", "Name: gpu, count: -1}", "count: -1 is not a positive integer"),
        ("Name: gpu}", "Name: gpu, count: '2'}", 'count: "2" is not an integer'),
        ("Name: gpu}", "Name: gpu, allocationMode: all}", '"all" is none of ExactCount, All'),
        ("Name: gpu}", "Name: gpu, adminAccess: true}", "adminAccess needs the label"),
        ("gpu.example.com/compute", "compute", '"compute" lacks its domain'),
        ("- matchA", "- requests: [x]\n        matchA", 'the claim has no request "x"'),
        (", resourceClaimTemplateName: one", "", "line 40: spec.resourceClaims[0]: it needs"),
        ("[{name: mine}]", "[{name: yours}]", "line 44: spec.containers[0].resources.claims:"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, complaint):
    with pytest.raises(BadManifest) as raised:
        drafted(data=TEXT.replace(old, new, 1).encode())
    assert complaint in str(raised.value)


def places(value, path=()):
    items = value.items() if isinstance(value, dict) else ()
    for key, each in enumerate(value) if isinstance(value, list) else items:
        yield (*path, key)
        yield from places(each, (*path, key))


def test_no_missing_or_mistyped_field_gives_a_traceback():
    policy = dra.policy("40Gi", "1Gi", minimum="1Gi", step="1Gi")
    gpu = dra.device("g", {"n": 1}, {"memory": policy}, consumes={"s": {"n": 1}}, **dra.binding())
    gpu |= {"allowMultipleAllocations": True, "taints": [dra.taint("k")]}
    request = dra.request("r", 1, "true", capacity={"memory": 1}, tolerations=[dra.toleration()])
    counters = [dra.counter_set("s", {"n": 1})]
    documents = [
        dra.device_class(dra.GPU_CLASS, "true", extended="a.b/c", config=[dra.opaque({})]),
        dra.network_slice("p", [gpu], {"kubernetes.io/hostname": "a"}, sharedCounters=counters),
        dra.taint_rule("t", "k", pool="p"),
        dra.claim("c", dra.first_available("f", request), constraints=[dra.match("a.b/n", "f")]),
    ]
    world, outcomes = World(node("a")), set()
    for *path, key in (each for each in places(documents) if each[1:2] == ("spec",)):
        for wrong in (None, "", {}):
            owner = changed = copy.deepcopy(documents)
            for step in path:
                owner = owner[step]
            owner[key] = wrong
            data = json.dumps([*changed, dra.pod("p", "c")]).encode()
            try:
                outcomes.add(answered(data=data, world=world)[0].verdict)
            except BadManifest as error:
                outcomes.add("vague" if "wrong type" in str(error) else "named")
    assert outcomes == {"named", Verdict.FITS, Verdict.WAITING}


def test_each_replica_gets_a_claim_from_the_clusters_template():
    world = cluster(dra.claim_template("part", share("15Gi"), namespace="team"), shareable=True)
    found = answered(deployment(pod("web", "part"), 5), world=world)
    assert devices(found) == [["gpu-0"], ["gpu-0"], ["gpu-1"], ["gpu-1"], []]


def test_a_template_of_another_namespace_is_missing():
    (found,) = answered(pod("p"), world=cluster())
    assert (found.verdict, found.missing_templates) == (Verdict.WAITING, ("one",))


def test_replicas_that_name_one_claim_share_its_device():
    found = answered(dra.claim("c"), deployment(dra.pod("web", "c"), 3), world=cluster())
    assert devices(found) == [["gpu-0"]] * 3


def test_a_gang_and_a_reservation_get_their_devices():
    held = reservation("r", model=pod("x", namespace="team"))
    held["spec"]["template"].setdefault("metadata", {})["namespace"] = "team"
    found = answered(dra.claim_template("one"), held, *gang("g", 2), world=cluster(gpus=3))
    assert sorted(devices(found)) == [["gpu-0"], ["gpu-1"], ["gpu-2"]]
    assert {each.message for each in found} == {"It fits on a."}


def test_a_pod_that_waits_for_the_template_goes_first():
    world = cluster(pod("early", "new", namespace="team"), gpus=1)
    (found,) = answered(dra.claim_template("new"), pod("p", "new"), world=world)
    assert found.misses[0].taken[0].uses[0].holders[0].name == "early"


def test_a_taint_rule_in_the_file_applies():
    rule = dra.taint_rule("t", "broken", device="gpu-0")
    found = answered(rule, dra.claim_template("one"), pod("p"), world=cluster())
    assert devices(found) == [["gpu-1"]]


def test_an_exported_claim_loses_its_allocation():
    exported = dra.allocated(dra.claim("c"), "gone", "gpu-7")
    assert devices(answered(exported, dra.pod("p", "c"), world=cluster())) == [["gpu-0"]]


def test_a_namespace_in_the_file_may_allow_admin_access():
    allowed = manifest("v1", "Namespace", "team", labels={dra.ADMIN_ACCESS: "true"})
    claim = dra.claim("c", dra.request(admin=True))
    found = answered(claim, dra.pod("p", "c"), allowed, world=cluster(pod("x", "two")))
    assert found[0].verdict is Verdict.FITS
