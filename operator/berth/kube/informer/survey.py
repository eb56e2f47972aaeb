"""Read a cluster for `berth check`. What cannot be read becomes a finding, and the rest goes on."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace

from berth.check import objects
from berth.check.findings import Check, Fault, Subject
from berth.check.marks import Marks, project_of
from berth.check.pools import Instance
from berth.check.survey import KUEUE, OTHER_SCHEDULERS, Owned, Seen, SeenPod, Survey
from berth.kube.client import deep_json
from berth.kube.client.api import ApiError, Client, Json
from berth.kube.kinds import KINDS, PODS, Kind, api_root, served
from berth.kube.parse import pods, positions, scheduler_status, schemas, workloads
from berth.kube.parse.reservation_annotations import reference
from berth.kube.parse.values import DEEPEST_TEMPLATE, EMPTY, Invalid, checked
from berth.ledger.ledger import Ledger
from berth.model.devices import DeviceClass, ResourceSlice
from berth.model.flavors import Flavor
from berth.model.gangs import Gang
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Namespace, Node, Object
from berth.model.queues import Queue
from berth.model.reservations import Reservation, ReservationSet
from berth.model.scheduler_status import RENEW_SECONDS, SchedulerStatus
from berth.model.settings import Settings
from berth.model.topology import HyperNode, Topology
from berth.model.workloads import Workload

_JUDGED = (
    *(Namespace, Node, Queue, Flavor, Topology, HyperNode, Gang, Workload),
    *(Reservation, ReservationSet, MaintenanceWindow),
)
_VOLCANO_JOB = "batch.volcano.sh/v1alpha1", "Job"
_MORE_WORKLOADS = (
    *(("apps/v1", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet")),
    *(("batch/v1", "CronJob"), _VOLCANO_JOB, positions.SPARK_APPLICATION),
)
_KINDS = (
    *(kind for kind in KINDS if kind.model in (*_JUDGED, DeviceClass, ResourceSlice)),
    *(
        Kind(version, name, f"{name.lower()}s", Workload, workloads.workload, optional=True)
        for version, name in _MORE_WORKLOADS
    ),
)
_ENDED = {"Complete", "Completed", "Succeeded", "Failed", "Aborted", "Terminated"}
_QUEUE_FIELDS = ("", "runPolicy.schedulingPolicy", "batchSchedulerOptions")
"""Where Volcano's Job, Kubeflow's jobs and a SparkApplication have their PodGroup's `queue`."""
_BESIDES = {"configmaps", "priorityclasses", "deployments", "cronjobs"}
"""Without these the pods are still judged, so it is only a warning if they cannot be read."""
_CORRECT_TYPES = "Correct the types of its fields."
_EPOCH = "1970-01-01T00:00:00Z"


class Reader:
    def __init__(self, api: Client) -> None:
        self._api = api
        self._unread: list[tuple[Fault, str]] = []
        self._unread_models: set[type[Object]] = set()
        self._served: dict[str, dict[str, Json]] = {}

    async def discover(self) -> set[tuple[str, str]]:
        """Call it first. Returns the API group and the plural of each kind that is installed."""
        groups = (await self._api.request("GET", "/apis"))["groups"]
        wanted = {kind.group for kind in (*KINDS, *_KINDS)}
        versions = [
            each["groupVersion"]
            for group in groups
            if group["name"] in wanted or objects.is_for_a_scheduler("", group["name"])
            for each in group["versions"]
        ]
        self._served = {each: {} for each in ("v1", *versions)}

        async def ask(version: str) -> None:
            try:
                self._served[version] = await served(self._api, version)
            except ApiError as error:
                self._failed(version, error)
                self._unread_models.update(e.model for e in _KINDS if e.api_version == version)

        await asyncio.gather(*map(ask, self._served))
        return {
            (version.rpartition("/")[0], each["name"])
            for version, kinds in self._served.items()
            for each in kinds.values()
        }

    async def live_instances(self) -> list[SchedulerStatus]:
        """Those that have renewed their status lately, even if they share a scheduler name."""
        found = []
        if scheduler_status.KIND in self._served.get(scheduler_status.API_VERSION, EMPTY):
            async for raw in self._list(scheduler_status.API_VERSION, scheduler_status.PLURAL):
                try:
                    found.append(scheduler_status.scheduler_status(raw))
                except Invalid as error:
                    self._failed(f"{scheduler_status.KIND} {raw['metadata']['name']}", error)
        return [each for each in found if each.updated > time.time() - 2 * RENEW_SECONDS]

    async def survey(self, instances: list[Instance]) -> Survey:
        survey = Survey(instances, Ledger(_serving_all(instances), time.time()))
        await asyncio.gather(
            *(self._read(survey, kind, _add) for kind in _KINDS),
            *(self._read_other(survey, *each) for each in self._other_kinds()),
            *(self._read_config_map(survey, name) for name in objects.CONFIG_MAPS),
        )
        await self._read(survey, PODS, _add_pod)
        if any(each.spec.get("priorityClassName") for each in survey.objects):
            classes = self._list("scheduling.k8s.io/v1", "priorityclasses")
            survey.priorities = {each["metadata"]["name"]: each["value"] async for each in classes}
        survey.ledger.catch_up_devices()
        survey.unread = self._unread_models
        survey.findings += (fault.of(Subject(what)) for fault, what in self._unread)
        return survey

    async def _read(
        self, survey: Survey, kind: Kind, add: Callable[[Survey, Kind, Json], None]
    ) -> None:
        versions = (e for e in kind.versions if e.name in self._served.get(e.api_version, EMPTY))
        if (found := next(versions, None)) is None:
            return
        # The scheduler's decoder drops a node's annotations.
        decoder = deep_json.WHOLE if kind.model is Node else kind.decoders.page
        async for raw in self._list(found.api_version, kind.plural, kind.model, decoder):
            try:
                add(survey, found, raw)
            except Exception as error:  # The scheduler too skips what its parser fails on.
                message = f"Berth cannot parse it: {type(error).__name__}: {error}."
                fault = Fault(Check.REFUSED, "spec", message, _CORRECT_TYPES)
                survey.findings.append(fault.of(_subject(kind.name, kind.group, raw)))

    def _other_kinds(self) -> Iterator[tuple[str, Json]]:
        """Each kind that is for another scheduler and that Berth does not read, in one version."""
        done = set[tuple[str, str]]()
        read = {(each.api_version, each.name) for kind in KINDS for each in kind.versions}
        found = [(version, e) for version, kinds in self._served.items() for e in kinds.values()]
        for version, each in sorted(found, key=lambda e: (e[0], e[1]["kind"]) not in read):
            key = each["kind"], version.rpartition("/")[0]
            is_unread = key not in done and (version, each["kind"]) not in read
            if is_unread and "list" in each["verbs"] and objects.is_for_a_scheduler(*key):
                yield version, each
            done.add(key)

    async def _read_other(self, survey: Survey, version: str, resource: Json) -> None:
        async for raw in self._list(version, resource["name"]):
            subject = _subject(resource["kind"], version.partition("/")[0], raw)
            spec = raw["spec"] if isinstance(raw.get("spec"), dict) else EMPTY
            survey.objects.append(Seen(subject, Marks({}, {}), spec))

    async def _read_config_map(self, survey: Survey, name: str) -> None:
        query = {"fieldSelector": f"metadata.name={name}"}
        async for raw in self._list("v1", "configmaps", query=query):
            keys = dict.fromkeys(raw.get("data") or ())
            survey.objects.append(Seen(_subject("ConfigMap", "", raw), Marks({}, {}), keys))

    async def _list(
        self,
        version: str,
        plural: str,
        model: type[Object] | None = None,
        decoder: deep_json.Decoder = deep_json.WHOLE,
        query: dict[str, str] | None = None,
    ) -> AsyncIterator[Json]:
        try:
            path = f"{api_root(version)}/{plural}"
            async for page in self._api.pages(path, query, decoder=decoder):
                for raw in page["items"]:
                    yield raw
        except ApiError as error:
            self._failed(".".join((plural, *version.split("/")[:-1])), error)
            self._unread_models.update([model] if model and plural not in _BESIDES else [])

    def _failed(self, what: str, error: Exception) -> None:
        self._unread.append((unread(error).warning_if(what.partition(".")[0] in _BESIDES), what))


def unread(error: Exception) -> Fault:
    """The fault of a request that failed. Raises if the credentials are no longer accepted."""
    status = error.status if isinstance(error, ApiError) else 0
    if status == 401:
        raise error
    if status == 403:
        message = "You may not read it, so it and what depends on it are not checked."
        return Fault(Check.UNREAD, "access", message, "Run the check as an administrator.")
    message = f"It could not be read, so it is not checked: {error}."
    return Fault(Check.UNREAD, "access", message, "Run the check again once it can be read.")


def _serving_all(instances: list[Instance]) -> Settings:
    first, every = instances[0].settings, [each.settings for each in instances]
    names = (*(name for each in every for name in each.scheduler_names), *OTHER_SCHEDULERS)
    infer = frozenset(kind for each in every for kind in each.gangs.infer)
    gangs = first.gangs.model_copy(update={"infer": infer})
    return first.model_copy(update={"scheduler_names": names, "node_selector": (), "gangs": gangs})


def _subject(kind: str, group: str, raw: Json) -> Subject:
    is_shared = project_of(group) or kind == "PodGroup"
    metadata = raw["metadata"]
    name, namespace = metadata["name"], metadata.get("namespace", "")
    return Subject(f"{kind}.{group}" if is_shared else kind, name, namespace)


def _add(survey: Survey, kind: Kind, raw: Json) -> None:
    value, subject = kind.parse(raw), _subject(kind.name, kind.group, raw)
    if isinstance(value, Workload):
        _add_owner(survey, subject, raw)
    if kind.model in (Workload, Gang, Reservation) and _has_ended(raw):
        if isinstance(value, Gang):  # A pod may still name it.
            survey.ledger.put(value)
        return
    survey.ledger.put(value)
    spec = raw.get("spec") or EMPTY
    if isinstance(value, Workload):
        if not value.parent and (templates := list(_templates(survey, value, raw))):
            survey.templates[value.uid] = templates
        if value.parent and spec.get("replicas") == 0:  # An earlier revision of a Deployment.
            return
        spec = EMPTY
    if kind.model in _JUDGED:
        survey.objects.append(Seen(subject, Marks.of(raw["metadata"]), spec, value))


def _add_owner(survey: Survey, subject: Subject, raw: Json) -> None:
    owners = (e for e in raw["metadata"].get("ownerReferences") or () if e.get("controller"))
    controller = next((reference(each, subject.namespace) for each in owners), None)
    survey.owned[raw["metadata"]["uid"]] = Owned(subject, controller)


def _has_ended(raw: Json) -> bool:
    status = raw.get("status") or EMPTY
    state = status["state"] if isinstance(status.get("state"), dict) else status
    conditions = (
        e.get("type") for e in status.get("conditions") or () if e.get("status") == "True"
    )
    of_spark = str((status.get("applicationState") or EMPTY).get("state")).capitalize()
    return not _ENDED.isdisjoint((state.get("phase"), of_spark, *conditions))


def _add_pod(survey: Survey, _: Kind, raw: Json) -> None:
    metadata = raw["metadata"]
    _add_owner(survey, _subject("Pod", "", raw), raw)
    if "deletionTimestamp" in metadata or _has_ended(raw):
        return
    marks = Marks.of(metadata)
    if scheduler := _judged_as(survey, raw["spec"].get("schedulerName"), marks):
        # Its successor has to be placed, so it is judged as it was before it was bound.
        spec = raw["spec"] | {"schedulerName": scheduler, "nodeName": ""}
        pod = pods.pod({"metadata": metadata, "spec": spec})
        if not pod.is_placeholder:
            survey.ledger.put(pod)
            survey.pods[pod.uid] = marks


def _judged_as(survey: Survey, scheduler: str | None, *marks: Marks) -> str:
    """The name under which Berth would serve it. Kueue's jobs name no scheduler of their own."""
    names = survey.ledger.settings.scheduler_names
    if scheduler and scheduler in names:
        return scheduler
    return KUEUE if any(each.has_kueue for each in marks) else ""


def _templates(survey: Survey, workload: Workload, raw: Json) -> Iterator[SeenPod]:
    """The pods that a workload would make, as far as Berth would serve them."""
    spec, metadata = raw.get("spec") or EMPTY, raw["metadata"]
    is_volcanos = (workload.api_version, workload.kind) == _VOLCANO_JOB
    default = spec.get("schedulerName") or ("volcano" if is_volcanos else "")
    defines = survey.ledger.settings.gangs.infers_from(workload.kind) or workload.options.min_member
    for template in _find_templates(spec):
        try:
            template = checked(template, schemas.TEMPLATE, "template")
        except Invalid as error:
            if any(_judged_as(survey, each) for each in (default, *workload.schedulers)):
                fault = Fault(Check.REFUSED, "spec", f"Its {error}.", _CORRECT_TYPES)
                survey.findings.append(fault.of(survey.owned[workload.uid].subject))
            continue
        inner = template.get("metadata", EMPTY)
        marks, named = Marks.of(inner), template["spec"].get("schedulerName") or default
        if not (scheduler := _judged_as(survey, named, marks, Marks.of(metadata))):
            continue
        own = {key: metadata[key] for key in ("uid", "name", "namespace", "resourceVersion")}
        inner = inner | own | {"creationTimestamp": _EPOCH}
        pod = pods.pod({"metadata": inner, "spec": template["spec"] | {"schedulerName": scheduler}})
        queue = pod.queue or _queue_in(spec) or (workload.queue if defines else "")
        optional = pod.optional_queues + (workload.optional_queues if defines else ())
        yield SeenPod(replace(pod, queue=queue, optional_queues=optional), marks)


def _find_templates(value: object, depth: int = 0) -> Iterator[Json]:
    """Each kind keeps its pod templates somewhere else, so the whole spec is searched."""
    if isinstance(value, dict):
        if isinstance(value.get("spec"), dict) and "containers" in value["spec"]:
            yield value
            return
        value = list(value.values())
    for each in value if isinstance(value, list) and depth < DEEPEST_TEMPLATE else ():
        yield from _find_templates(each, depth + 1)


def _queue_in(spec: Json) -> str:
    for path in _QUEUE_FIELDS:
        holder = spec
        for key in filter(None, path.split(".")):
            holder = holder.get(key) or EMPTY
        if holder.get("queue"):
            return str(holder["queue"])
    return ""
