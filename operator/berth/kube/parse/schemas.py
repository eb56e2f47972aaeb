"""The types of the fields that Berth reads from templates and annotations, which have no schema."""

QUANTITIES = {str: (str, int, float)}
REQUIREMENT = {"key": str, "operator": str, "values": [str]}
SELECTOR = {"matchLabels": {str: str}, "matchExpressions": [REQUIREMENT]}
NODE_TERM = {"matchExpressions": [REQUIREMENT], "matchFields": [REQUIREMENT]}
TOLERATION = {"key": str, "operator": str, "value": str, "effect": str, "tolerationSeconds": int}
REFERENCE = {
    "apiVersion": str,
    "kind": str,
    "namespace": str,
    "name": str,
    "uid": str,
    "controller": bool,
    "blockOwnerDeletion": bool,
    "resourceVersion": str,
    "fieldPath": str,
}
OWNERS = [{"object": REFERENCE, "controller": REFERENCE, "labelSelector": SELECTOR}]

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

RESERVATION_AFFINITY = {
    "name": str,
    "reservationSelector": {str: str},
    REQUIRED: {"reservationSelectorTerms": [NODE_TERM]},
    "tolerations": [TOLERATION],
}

_RESOURCES = {"requests": QUANTITIES, "limits": QUANTITIES}
_CONTAINER = {
    "image": str,
    "restartPolicy": str,
    "restartPolicyRules": [{"action": str}],
    "volumeMounts": [{"bindMountOptions": [str]}],
    "resources": _RESOURCES,
    "ports": [{"containerPort": int, "hostPort": int, "hostIP": str, "protocol": str}],
}
_POD_TERM = {
    "labelSelector": SELECTOR,
    "namespaces": [str],
    "namespaceSelector": SELECTOR,
    "topologyKey": str,
    "matchLabelKeys": [str],
    "mismatchLabelKeys": [str],
}
_POD_AFFINITY = {REQUIRED: [_POD_TERM], PREFERRED: [{"weight": int, "podAffinityTerm": _POD_TERM}]}

TEMPLATE = {
    "metadata": {"namespace": str, "labels": {str: str}, "annotations": {str: str}},
    "spec": {
        "schedulerName": str,
        "nodeName": str,
        "priority": int,
        "priorityClassName": str,
        "hostNetwork": bool,
        "hostUsers": bool,
        "containers": [_CONTAINER],
        "initContainers": [_CONTAINER],
        "resources": _RESOURCES,
        "overhead": QUANTITIES,
        "nodeSelector": {str: str},
        "tolerations": [TOLERATION],
        "affinity": {
            "nodeAffinity": {
                REQUIRED: {"nodeSelectorTerms": [NODE_TERM]},
                PREFERRED: [{"weight": int, "preference": NODE_TERM}],
            },
            "podAffinity": _POD_AFFINITY,
            "podAntiAffinity": _POD_AFFINITY,
        },
        "topologySpreadConstraints": [
            {
                "maxSkew": int,
                "minDomains": int,
                "topologyKey": str,
                "whenUnsatisfiable": str,
                "labelSelector": SELECTOR,
                "matchLabelKeys": [str],
                "nodeAffinityPolicy": str,
                "nodeTaintsPolicy": str,
            }
        ],
        "volumes": [{"name": str, "persistentVolumeClaim": {"claimName": str}}],
        "resourceClaims": [
            dict.fromkeys(("name", "resourceClaimName", "resourceClaimTemplateName"), str)
        ],
    },
}
