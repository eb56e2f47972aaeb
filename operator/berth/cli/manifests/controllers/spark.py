"""The Spark operator makes a driver and perhaps a PodGroup, and the driver makes executors."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base
from berth.cli.manifests.controllers.base import CannotTell, Controller, Made, Note, Wait
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.positions import SPARK_APPLICATION
from berth.kube.parse.schemas import QUANTITIES
from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.spark_conf import Properties

_AS_IN_A_POD = (
    *("affinity", "nodeSelector", "schedulerName", "priorityClassName"),
    *("hostNetwork", "terminationGracePeriodSeconds"),
)
_ADDED = {
    "tolerations": "tolerations",
    "initContainers": "initContainers",
    "sidecars": "containers",
}
"""The list of the pod that each of these is added to."""
_ROLE = {
    **{key: shapes.POD_SPEC[key] for key in _AS_IN_A_POD},
    **{key: shapes.POD_SPEC[field] for key, field in _ADDED.items()},
    **dict.fromkeys(("coreRequest", "memory", "memoryOverhead"), str),
    "cores": int,
    "gpu": {"name": str, "quantity": int},
    "labels": {str: str},
    "annotations": {str: str},
    "volumeMounts": [{"name": str}],
    "template": shapes.PARTIAL_POD,
}
_SPEC = {
    "type": shapes.one_of("Java", "Python", "Scala", "R"),
    "mode": shapes.one_of("cluster", "client", "in-cluster-client"),
    "sparkConf": {str: str},
    "memoryOverheadFactor": str,
    "nodeSelector": {str: str},
    "volumes": shapes.POD_SPEC["volumes"],
    "driver": _ROLE,
    "executor": _ROLE | {"instances": int},
    "dynamicAllocation": {"enabled": bool}
    | dict.fromkeys(("initialExecutors", "minExecutors", "maxExecutors"), int),
    "batchScheduler": str,
    "batchSchedulerOptions": {"queue": str, "priorityClassName": str, "resources": QUANTITIES},
}


def _application(app: Json, path: str = "spec") -> Iterator[Made]:
    yield app
    name, spec = app["metadata"]["name"], app["spec"]
    properties = Properties(spec, path)
    counts = {
        "driver": int(spec.get("mode") != "client"),
        "executor": base.count(properties.executors(), f"{path}.executor.instances"),
    }
    templates = {role: _template(app, role, properties) for role in counts}
    if group := _pod_group(app, counts, properties):
        yield group
        templates = {role: base.in_group(each, group) for role, each in templates.items()}
    yield from _unused_options(spec)
    drivers = [base.pod(app, f"{name}-driver", 0, templates["driver"])] * counts["driver"]
    yield from drivers
    executors = (
        base.pod(drivers[0] if drivers else app, f"{name}-exec", index + 1, templates["executor"])
        for index in range(counts["executor"])
    )
    wait = Wait((base.dependency("its driver", drivers),) if drivers else ())
    yield from base.after(wait, executors)


def _scheduled(owner: Json, _: Admission) -> Iterator[Made]:
    template = owner | {"spec": owner["spec"]["template"]}
    name = f"{owner['metadata']['name']}-{base.DRAFT}"
    yield from _application(base.child(owner, SPARK_APPLICATION, name, template), "spec.template")


def _template(app: Json, role: str, properties: Properties) -> Json:
    """Spark completes the pod template, and the operator's webhook then adds the role's fields."""
    spec, prefix = app["spec"], f"spark.kubernetes.{role}."
    own = spec.get(role, EMPTY)
    if properties.text(key := f"{prefix}podTemplateFile") and "template" not in own:
        raise CannotTell(f"explain cannot read its {key}")
    fields: Json = {"nodeSelector": properties.node_selector(role)}
    names = (
        spec.get("batchScheduler"),
        own.get("schedulerName"),
        properties.text(f"{prefix}scheduler.name"),
        properties.text("spark.kubernetes.scheduler.name"),
    )
    fields = base.merged(fields, {key: own[key] for key in _AS_IN_A_POD if key in own})
    if scheduler := next(filter(None, names), None):
        fields["schedulerName"] = scheduler
    template = base.merged(
        own.get("template", EMPTY), {"spec": fields | {"restartPolicy": "Never"}}
    )
    asked = properties.requests(role) | properties.devices(role)
    if gpu := own.get("gpu"):
        asked[gpu["name"]] = gpu["quantity"]
    template = base.with_container(
        template,
        f"spark-kubernetes-{role}",
        lambda each: base.merged(each, {"resources": {"requests": asked}}),
    )
    for key, field in _ADDED.items():
        template = base.with_more(template, field, own.get(key, ()))
    template = base.with_more(template, "volumes", base.mounted(spec.get("volumes", ()), [own]))
    labels = properties.under(f"{prefix}label.") | app["metadata"].get("labels", EMPTY)
    labels |= own.get("labels", EMPTY)
    labels |= {"spark-role": role, "sparkoperator.k8s.io/app-name": app["metadata"]["name"]}
    annotations = properties.under(f"{prefix}annotation.") | own.get("annotations", EMPTY)
    if scheduler == "yunikorn" and (queue := _options(spec).get("queue")):
        labels["queue"] = queue
    return base.marked(template, labels, annotations)


def _pod_group(app: Json, counts: dict[str, int], properties: Properties) -> Json | None:
    """Its `minResources` has only the cpu and memory of the main containers."""
    name, spec = app["metadata"]["name"], app["spec"]
    scheduler, options = spec.get("batchScheduler"), _options(spec)
    stated = spec.get("driver", EMPTY).get("annotations", EMPTY).get("scheduling.k8s.io/group-name")
    if stated or scheduler in (None, "", "yunikorn"):
        return None
    resources = base.min_resources(
        ({"spec": {"containers": [{"resources": {"requests": properties.requests(role)}}]}}, count)
        for role, count in counts.items()
    )
    group: Json = {"minMember": 1, "minResources": resources}
    if scheduler != "volcano":
        return base.child(app, base.PLUGINS_GROUP, f"{name}-pg", {"spec": group})
    group["minResources"] = options.get("resources") or resources
    group["queue"] = options.get("queue") or "default"
    return base.child(app, base.VOLCANO_GROUP, f"spark-{name}-pg", {"spec": group})


def _options(spec: Json) -> Json:
    options: Json = spec.get("batchSchedulerOptions", EMPTY)
    return options


def _unused_options(spec: Json) -> Iterator[Note]:
    used = {"volcano": ("queue", "resources"), "yunikorn": ("queue",)}
    for key in _options(spec):
        if key == "priorityClassName":
            why = "Berth reads the priority of pods, so set it on driver and executor"
        elif key in used["volcano"] and key not in used.get(spec.get("batchScheduler", ""), ()):
            why = "it needs batchScheduler: volcano"
        else:
            continue
        yield Note(f"batchSchedulerOptions.{key} has no effect: {why}.")


CONTROLLERS = {
    SPARK_APPLICATION: Controller(_SPEC, lambda app, _: _application(app)),
    (SPARK_APPLICATION[0], "ScheduledSparkApplication"): Controller(
        {"template": _SPEC}, _scheduled
    ),
}
