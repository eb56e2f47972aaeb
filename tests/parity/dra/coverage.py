"""Which rules a run has put to the test.

A rule decided a verdict if Berth's answer changes once the rule's fields are taken out.
"""

import copy


def _dicts(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _dicts(each)


def _edit(kind, field, change):
    """Apply `change` to each dict that has the field, in the objects of a kind."""

    def edited(stored):
        stored = [copy.deepcopy(each) if each["kind"] == kind else each for each in stored]
        for item in stored:
            for part in _dicts(item) if item["kind"] == kind else ():
                if field in part:
                    change(part)
        return stored

    return edited


def _drop(kind, field):
    return _edit(kind, field, lambda part: part.pop(field))


def _first_only(kind, field):
    return _edit(kind, field, lambda part: part.update({field: part[field][:1]}))


def _one_for_all(request):
    if request["allocationMode"] == "All":
        request.update(allocationMode="ExactCount", count=1)


def _reach_all(part):
    del part["nodeSelector"]
    part["allNodes"] = True


def _invert(pool):
    pool["generation"] = 100 - pool["generation"]


WITHOUT = {
    "class selectors": _drop("DeviceClass", "selectors"),
    "request selectors": _drop("ResourceClaim", "selectors"),
    "counts": _edit("ResourceClaim", "count", lambda request: request.update(count=1)),
    "All": _edit("ResourceClaim", "allocationMode", _one_for_all),
    "firstAvailable": _first_only("ResourceClaim", "firstAvailable"),
    "matchAttribute": _drop("ResourceClaim", "constraints"),
    "admin access": _drop("ResourceClaim", "adminAccess"),
    "allocated claims": _drop("ResourceClaim", "allocation"),
    "several claims": _first_only("Pod", "resourceClaims"),
    "pool generations": _edit("ResourceSlice", "resourceSliceCount", _invert),
    "slices' node selectors": _edit("ResourceSlice", "nodeSelector", _reach_all),
    "device taints": _drop("ResourceSlice", "taints"),
    "taint rules": _drop("DeviceTaintRule", "deviceSelector"),
    "tolerations": _drop("ResourceClaim", "tolerations"),
    "extended resources": _drop("DeviceClass", "extendedResourceName"),
    "shared counters": _drop("ResourceSlice", "consumesCounters"),
    "shares": _drop("ResourceSlice", "allowMultipleAllocations"),
    "request policies": _drop("ResourceSlice", "requestPolicy"),
    "capacity requests": _drop("ResourceClaim", "capacity"),
}
