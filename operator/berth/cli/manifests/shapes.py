"""The types of the fields that many kinds share, in the form that `values.typed` takes."""

from typing import Any

from berth.kube.parse.schemas import QUANTITIES, SELECTOR, TEMPLATE

METADATA = {
    "name": str,
    "generateName": str,
    "namespace": str,
    "labels": {str: str},
    "annotations": {str: str},
}
RESOURCES = {"requests": QUANTITIES, "limits": QUANTITIES}
CLAIM = {
    "storageClassName": str,
    "volumeName": str,
    "volumeMode": str,
    "accessModes": [str],
    "selector": SELECTOR,
    "resources": {"requests": QUANTITIES},
}
CLAIM_TEMPLATE = {"metadata": METADATA, "spec": CLAIM}
_SPEC: Any = TEMPLATE["spec"]
POD_SPEC = _SPEC | {
    "activeDeadlineSeconds": int,
    "terminationGracePeriodSeconds": int,
    "restartPolicy": str,
    "preemptionPolicy": str,
    "runtimeClassName": str,
    "schedulingGates": [{"name": str}],
    "volumes": [_SPEC["volumes"][0] | {"ephemeral": {"volumeClaimTemplate": CLAIM_TEMPLATE}}],
}
POD = {"metadata": METADATA, "spec": POD_SPEC}
PARTIAL_POD_SPEC = dict(POD_SPEC)
"""A patch, or a template that its controller completes. It need have no containers."""
PARTIAL_POD = {"metadata": METADATA, "spec": PARTIAL_POD_SPEC}
JOB = {
    "parallelism": int,
    "completions": int,
    "completionMode": str,
    "activeDeadlineSeconds": int,
    "template": POD,
}


def one_of(*words: str) -> tuple[object, ...]:
    """A string that must be one of these."""
    return str, *words
