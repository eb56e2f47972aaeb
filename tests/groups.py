"""Builders of gangs and queues in the foreign dialects, and of disruption budgets."""

from tests.objects import gang, given, manifest, pod

VOLCANO = "scheduling.volcano.sh/v1beta1"


def volcano_group(name, minimum, **spec):
    return manifest(VOLCANO, "PodGroup", name, spec={"minMember": minimum} | spec)


def plugins_group(name, minimum, **spec):
    spec = {"minMember": minimum} | spec
    return manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, spec=spec)


def volcano_queue(name, **spec):
    return manifest(VOLCANO, "Queue", name, spec=spec)


def members(dialect, name, size, cpu, *, first=0, role=None, labels=None, **options):
    """Pods `<name>-0` and so on."""
    koordinator = "gang.scheduling.koordinator.sh/"
    link = {
        "plugins": {"labels": {"scheduling.x-k8s.io/pod-group": name}},
        "volcano": {
            "annotations": {"scheduling.k8s.io/group-name": name}
            | given(**{"volcano.sh/task-spec": role})
        },
        "koordinator": {
            "annotations": {f"{koordinator}name": name, f"{koordinator}min-available": str(size)}
        },
    }[dialect]
    link["labels"] = link.get("labels", {}) | (labels or {}) or None
    return [pod(f"{name}-{index}", cpu, **link, **options) for index in range(first, first + size)]


def _declared_by(dialect, group=None):
    def build(name, size, cpu, **options):
        pods = members(dialect, name, size, cpu, **options)
        return [group(name, size), *pods] if group else pods

    return build


DIALECTS = {
    "berth": gang,
    "koordinator": _declared_by("koordinator"),
    "plugins": _declared_by("plugins", plugins_group),
    "volcano": _declared_by("volcano", volcano_group),
}
"""Each builds all the objects of a gang, the last of which is a pod."""


def budget(name, *, allowed=None, app=None, **spec):
    """It covers the pods labelled `app=<name>`. `allowed` stands in for the controller."""
    spec = {"selector": {"matchLabels": {"app": app or name}}} | spec
    status = None if allowed is None else {"disruptionsAllowed": allowed}
    return manifest("policy/v1", "PodDisruptionBudget", name, spec=spec, status=status)


def in_queue(name):
    return {"labels": {"berth.dev/queue": name}}
