"""Where Berth does not follow kube-scheduler, on purpose.

Such a case is not skipped. Berth is given the objects as kube-scheduler understands them, and must
then agree on every node, which shows that the departure is the only cause.
"""

import copy
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from tests.objects import GPU
from tests.parity.dra.inventory import PLUGIN_GPUS, TWIN
from tests.parity.dra.selectors import GUARDS
from tests.parity.pods import REQUIRED


def as_kube_scheduler_reads(pod):
    """It also tries the new pod's namespace selectors on no labels at all.

    So one made only of NotIn and DoesNotExist selects every namespace.
    """
    pod = copy.deepcopy(pod)
    for kind in ("podAffinity", "podAntiAffinity"):
        for term in pod["spec"].get("affinity", {}).get(kind, {}).get(REQUIRED, ()):
            selector = term.get("namespaceSelector")
            if selector and not selector.get("matchLabels"):
                operators = {each["operator"] for each in selector["matchExpressions"]}
                if operators <= {"NotIn", "DoesNotExist"}:
                    term["namespaceSelector"] = {}
    return pod


class Difference(NamedTuple):
    name: str
    reason: str
    undo: Callable | None = None
    """Takes a scene's objects and kube-scheduler's verdicts, and returns objects for which Berth
    must give those verdicts. Without it, such cases are not generated."""


def _complete_pools(stored, _):
    def pool(item):
        spec = item["spec"]
        return spec["driver"], spec["pool"]["name"], spec["pool"]["generation"]

    stored = copy.deepcopy(stored)
    slices = [each for each in stored if each["kind"] == "ResourceSlice"]
    counts = Counter(map(pool, slices))
    for each in slices:
        each["spec"]["pool"]["resourceSliceCount"] = counts[pool(each)]
    return stored


def _guard_selectors(stored, verdicts):
    """Where kube-scheduler met no failure, it did as if the selector had been guarded."""
    stored = copy.deepcopy(stored)
    for claim in (each for each in stored if each["kind"] == "ResourceClaim"):
        _, message = verdicts.get(claim["metadata"]["name"].partition("-claim-")[0], (None, ""))
        for request in claim["spec"]["devices"]["requests"]:
            for selector in request.get("exactly", {}).get("selectors", ()):
                text = selector["cel"]["expression"]
                if text in GUARDS and "CEL runtime error" not in message:
                    selector["cel"]["expression"] = f"{GUARDS[text]} && {text}"
    return stored


def _enlarge_plugin(stored, _):
    """No case asks the plugin for more than it has, so only claims can exhaust it."""
    stored = copy.deepcopy(stored)
    for node in (each for each in stored if each["kind"] == "Node"):
        if node["status"]["allocatable"].get(GPU) == str(PLUGIN_GPUS):
            node["status"]["allocatable"][GPU] = "1000"
    return stored


def _drop_twins(stored, _):
    return [each for each in stored if not each["metadata"]["name"].startswith(TWIN)]


def _keep_claims(stored, _):
    """The pods that a scene's claims are reserved for do not exist. Other consumers may stay."""
    stored = copy.deepcopy(stored)
    for claim in (each for each in stored if each["kind"] == "ResourceClaim"):
        for consumer in claim.get("status", {}).get("reservedFor", ()):
            consumer["resource"] = "jobs"
    return stored


def _weaken_distinct(stored, _):
    stored = copy.deepcopy(stored)
    for spec in (each["spec"]["devices"] for each in stored if each["kind"] == "ResourceClaim"):
        for constraint in [e for e in spec.get("constraints", ()) if "distinctAttribute" in e]:
            spec["constraints"].remove(constraint)
            domain, name = constraint["distinctAttribute"].split("/")
            has = {"cel": {"expression": f"has(device.attributes['{domain}'].{name})"}}
            for request in spec["requests"]:
                if request["name"] in constraint.get("requests", [request["name"]]):
                    request["exactly"].setdefault("selectors", []).append(has)
    return stored


DEVICES = (
    Difference(
        "incomplete pool",
        "It gives nothing, as from Kubernetes 1.35: a missing slice may change what the rest mean.",
        _complete_pools,
    ),
    Difference(
        "failing selector",
        "One that fails on any device of its class that an eligible node reaches stops the pod, "
        "even where kube-scheduler finds a match first. The order of devices should not matter.",
        _guard_selectors,
    ),
    Difference(
        "device plugin beside DRA",
        "On a node that has both, claims for the class with the plugin's resource name count "
        "against the plugin's number too. They are the same GPUs.",
        _enlarge_plugin,
    ),
    Difference(
        "device allocated twice",
        "A claim whose device is also allocated to another is not used, since it is not its own.",
        _drop_twins,
    ),
    Difference(
        "claim without its pods",
        "It is not joined if its device is now tainted or gone. It is about to be deallocated, and "
        "can then get a sound one.",
        _keep_claims,
    ),
    Difference(
        "distinctAttribute",
        "It compares the values of all chosen devices, as the API defines. kube-scheduler 1.34.3 "
        "only demands that they have the attribute.",
        _weaken_distinct,
    ),
    Difference(
        "several shares in a request",
        "A request with count 2 gets two different shareable devices, as from Kubernetes 1.36.",
    ),
    Difference(
        "All that cannot be met",
        "Only that node is refused. If a pool there is incomplete, or a constraint fails, "
        "kube-scheduler gives up on the pod for all nodes.",
    ),
    Difference(
        "All as a later alternative",
        "It is met like any other. kube-scheduler 1.34.3 refuses nodes that have the devices.",
    ),
    Difference(
        "slices of differing reach",
        "A pool's generation and completeness go by all of its slices. kube-scheduler 1.34.3 looks "
        "only at those that reach the node, and so may use an outdated one.",
    ),
    Difference(
        "admin access in an earlier claim",
        "It takes nothing from the pod's other claims, whatever their order. kube-scheduler 1.34.3 "
        "keeps those devices from the later ones.",
    ),
    Difference(
        "claims beside a plugin's resource",
        "The device plugin serves the resource of a pod that also has claims. kube-scheduler "
        "1.34.3 then demands DRA devices for it too, if a class has its name.",
    ),
    Difference(
        "a class's implicit resource",
        "`deviceclass.resource.kubernetes.io/CLASS` is served by the class. kube-scheduler 1.34.3 "
        "lets such a pod onto nodes that have no such device.",
    ),
    Difference(
        "init containers",
        "They reuse the devices of an extended resource, as they do a device plugin's. "
        "kube-scheduler 1.34.3 gives each container its own.",
    ),
)


def gave_up(message):
    """Whether kube-scheduler met `All` beside an incomplete pool, and so judged no node."""
    return "asks for all devices, but resource pool" in message
