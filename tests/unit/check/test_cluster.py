"""What the check finds in a cluster, read from a stand-in for the API server."""

import json
from dataclasses import replace

import pytest

from berth.check import cluster, findings, marks
from berth.check.findings import Subject
from berth.check.pools import Instance
from berth.kube.client.api import ApiError
from berth.kube.informer.survey import Reader
from berth.kube.parse import pods as parse_pods
from berth.model.settings import Settings
from tests import objects, workloads
from tests.objects import GPU, deployment, manifest, node, pod, queue
from tests.workloads import owned
from tests.world import stored

VOLCANO, KUEUE = "scheduling.volcano.sh/v1beta1", "kueue.x-k8s.io/v1beta2"
IN_TEAM = {"berth.dev/queue": "team"}
IN_GROUP = {"scheduling.k8s.io/group-name": "g"}
BASE = node("a", gpu=8, labels={"rack": "1"}), queue("team")


class Api:
    def __init__(self, manifests, forbidden):
        self.lists, self.forbidden = {}, forbidden
        for number, each in enumerate(manifests):
            plural = f"{each['kind'].lower()}s".replace("sss", "sses").replace("gys", "gies")
            key = each["apiVersion"], each["kind"], plural
            self.lists.setdefault(key, []).append(stored(each, f"uid-{number}"))

    async def request(self, method, path):
        versions = {version for version, _, _ in self.lists if "/" in version}
        groups = (
            {"name": e.partition("/")[0], "versions": [{"groupVersion": e}]} for e in versions
        )
        return {"groups": list(groups)}

    async def get(self, path):
        kinds = (each for each in self.lists if path.split("/", 2)[2] == each[0])
        return {"resources": [{"kind": k, "name": n, "verbs": ["list"]} for _, k, n in kinds]}

    async def pages(self, path, query, decoder):
        if path.rpartition("/")[2] in self.forbidden:
            raise ApiError(403, "forbidden")
        for (version, _, plural), items in self.lists.items():
            if path.endswith(f"/{version}/{plural}"):
                name = query and query["fieldSelector"].partition("=")[2]
                items = [each for each in items if name in (None, each["metadata"]["name"])]
                yield decoder.decode(json.dumps({"metadata": {}, "items": items}))


async def check(*manifests, base=BASE, forbidden=(), **config):
    reader = Reader(Api([*base, *manifests], forbidden))
    await reader.discover()
    settings = Settings.model_validate({"schedulerNames": ["berth", "volcano"]} | config)
    survey = await reader.survey([Instance(Subject("File", "f"), settings)])
    return findings.merged(cluster.findings(survey))


async def brief(*manifests, **options):
    found = await check(*manifests, **options)
    return [f"{e.fault.severity} {e.fault.check} {e.subject.name} {e.fault.field}" for e in found]


def member(name="p", labels=None, **options):
    return pod(name, 1, labels=IN_TEAM | (labels or {}), **options)


def custom(version, kind, name, **spec):
    return manifest(version, kind, name, spec=spec)


async def test_what_volcano_writes_by_default_is_clean():
    defaults = {"weight": 1, "reclaimable": True, "guarantee": {}, "dequeueStrategy": "traverse"}
    written = {
        "volcano.sh/job-name": "j",
        "volcano.sh/queue-name": "v",
        "volcano.sh/task-spec": "w",
    }
    annotations = written | IN_GROUP | {"volcano.sh/preemptable": "true"}
    assert not await check(
        custom(VOLCANO, "Queue", "v", parent="root", priority=0, **defaults),
        custom(VOLCANO, "PodGroup", "g", minMember=1, queue="v", priorityClassName="high"),
        objects.priority_class("high", 7),
        pod("p", 1, scheduler="volcano", labels=written, annotations=annotations, priority=7),
        pod("other", 1, scheduler="default-scheduler", annotations={"gpu-fraction": "0.5"}),
        pod("done", 1, annotations={"gpu-fraction": "0.5"}) | {"status": {"phase": "Succeeded"}},
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (custom(VOLCANO, "Queue", "v", priority=2), "error ignored v spec.priority"),
        (custom(VOLCANO, "Queue", "v", novel={"a": 1}), "error ignored v spec.novel"),
        (custom(VOLCANO, "Queue", "v", affinity={"x": 1}), "error ignored v spec.affinity.x"),
        (custom(VOLCANO, "Queue", "v", deserved={"cpu": "x"}), "error refused v spec.deserved"),
        (custom(VOLCANO, "Queue", "v", parent="gone"), "error refused v spec.parent"),
        (custom(VOLCANO, "Queue", "v", capability={"gpu": 1}), "error resource v spec.capability"),
        (custom(VOLCANO, "Queue", "team"), "warning ignored team spec"),
        (custom(VOLCANO, "PodGroup", "g", queue="gone"), "error queue g spec.queue"),
        (
            custom(VOLCANO, "PodGroup", "g", priorityClassName="high"),
            "error ignored g spec.priorityClassName",
        ),
        (
            custom(VOLCANO, "PodGroup", "g", networkTopology={"highestTierAllowed": 2}),
            "error node-label g required topology",
        ),
        (
            custom("scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", scheduleTimeoutSeconds=9),
            "error ignored g spec.scheduleTimeoutSeconds",
        ),
        (custom(KUEUE, "ClusterQueue", "c"), "error ignored c spec"),
        (custom(KUEUE, "ClusterQueue", "team"), "warning ignored team spec"),
        (custom(KUEUE, "LocalQueue", "l", clusterQueue="team"), "warning ignored l spec"),
        (custom(KUEUE, "NovelKind", "n"), "error ignored n spec"),
        (custom("scheduling.sigs.k8s.io/v1alpha1", "ElasticQuota", "e"), "error ignored e spec"),
        (custom("scheduling.run.ai/v2", "Queue", "k"), "error ignored k spec"),
        (
            custom("scheduling.run.ai/v2alpha2", "PodGroup", "g", minMember=2),
            "error ignored g spec",
        ),
        (
            custom(KUEUE, "Topology", "t", levels=[{"nodeLabel": "rack"}, {"nodeLabel": "row"}]),
            "error node-label t spec.levels",
        ),
        (
            custom("scheduling.run.ai/v2alpha2", "PodGroup", "g", minMember="x", clusterQueue=[1]),
            "error ignored g spec",
        ),
        (objects.flavor("f", rack="2"), "error node-label f spec.nodeLabels"),
        (queue("q", flavors=[{"name": "gone"}]), "error node-label q spec.flavors"),
        (
            objects.reservation(
                "r", 1, api_version="scheduling.koordinator.sh/v1alpha1", preAllocation=True
            ),
            "error refused r spec.preAllocation",
        ),
        (
            objects.namespace("n", {"quota.scheduling.koordinator.sh/name": "a"}),
            "error ignored n metadata.labels[quota.scheduling.koordinator.sh/name]",
        ),
        (
            node("b", annotations={"node.koordinator.sh/reservation": "{}", "volcano.sh/x": "y"}),
            "error ignored b metadata.annotations[node.koordinator.sh/reservation]",
        ),
        (
            member(annotations={"gpu-fraction": "0.5"}, node="a"),
            "error refused p metadata.annotations[gpu-fraction]",
        ),
        (
            member(annotations={"yunikorn.apache.org/task-groups": "[]"}),
            "error ignored p metadata.annotations[yunikorn.apache.org/task-groups]",
        ),
        (
            member(labels={"volcano.sh/preemptable": "false"}),
            "error ignored p metadata.labels[volcano.sh/preemptable]",
        ),
        (member(labels=IN_GROUP), "error ignored p metadata.labels[scheduling.k8s.io/group-name]"),
        (member(annotations=IN_GROUP), "error refused p its PodGroup"),
        (
            member(annotations={"kueue.x-k8s.io/podset-required-topology": "rack"}),
            "error ignored p metadata.annotations",
        ),
        (member(resources={"koordinator.sh/gpu-core": 50}), "error resource p resources.requests"),
        (member(nodeSelector={"row": "1"}), "error node-label p spec.nodeSelector or affinity"),
        (member(labels={"berth.dev/queue": "x"}), "error queue p metadata.labels[berth.dev/queue]"),
        (member(scheduler="yunikorn"), "warning scheduler-name p spec.schedulerName"),
        (pod("p", 1), "error default-queue p metadata.labels[berth.dev/queue]"),
        (deployment(pod("d", 1), 0), "error default-queue d metadata.labels[berth.dev/queue]"),
        (deployment(member("d", tolerations=3)), "error refused d spec"),
    ],
)
async def test_one_fault(given, expected):
    assert await brief(given) == [expected]


async def test_the_default_queue_matters_where_there_are_quotas_and_it_has_no_limit():
    nodes, field = BASE[:1], "p metadata.labels[berth.dev/queue]"
    assert await brief(pod("p"), base=nodes) == [f"warning default-queue {field}"]
    assert not await brief(pod("p"), queue("default", limit={"cpu": 1}))
    config = manifest("v1", "ConfigMap", "yunikorn-configs", data={"queues.yaml": ""})
    assert await brief(pod("p"), config, base=nodes) == [
        "error ignored yunikorn-configs data[queues.yaml]",
        f"error default-queue {field}",
    ]


async def test_a_queue_label_that_has_no_queue():
    assert not await check(pod("p", labels={"kai.scheduler/queue": "team"}))
    first, _ = await check(pod("p", labels={"yunikorn.apache.org/queue": "root.org.dev"}))
    assert first.fault.field == "metadata.labels[yunikorn.apache.org/queue]"
    assert "there is no Queue dev below org" in first.fault.message
    job = workloads.job("j", 1, 1, labels={"kai.scheduler/queue": "team"})
    assert "error queue j metadata.labels" in await brief(job, *workloads.job_pods("j", [0]))


async def test_kueues_jobs_are_judged_while_they_are_suspended():
    job = objects.job(pod("j", 1, scheduler="default-scheduler"), suspend=True)
    assert not await check(job)
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "local"}
    assert await brief(job) == [
        "error ignored j metadata.labels[kueue.x-k8s.io/queue-name]",
        "error default-queue j metadata.labels[berth.dev/queue]",
        "warning scheduler-name j spec.schedulerName",
    ]
    assert not await check(job | {"status": {"conditions": [{"type": "Failed", "status": "True"}]}})


async def test_a_volcano_job_with_no_pods_is_in_the_queue_of_its_spec():
    tasks = [{"template": objects.template(pod("", 1, scheduler=None))}]
    job = custom("batch.volcano.sh/v1alpha1", "Job", "j", queue="team", tasks=tasks)
    assert not await check(job)
    job["spec"]["queue"] = "gone"
    assert await brief(job) == ["error queue j its queue"]


@pytest.mark.parametrize(("state", "count"), [("SUBMITTED", 1), ("COMPLETED", 0), ("FAILED", 0)])
async def test_a_spark_application_that_has_ended_is_left_out(state, count):
    driver = {"template": objects.template(pod("", 1, labels={"berth.dev/queue": "gone"}))}
    app = custom("sparkoperator.k8s.io/v1beta2", "SparkApplication", "etl", driver=driver)
    assert len(await check(app | {"status": {"applicationState": {"state": state}}})) == count


async def test_kais_priority_label_is_reported():
    found = await brief(member(labels={"priorityClassName": "inference"}))
    assert found == ["error ignored p metadata.labels[priorityClassName]"]


@pytest.mark.parametrize("part", ["labels", "annotations"])
async def test_a_plain_queue_label_counts_beside_yunikorns_app_id(part):
    found = pod("p", 1, labels={"queue": "team"})
    assert await brief(found) == ["error default-queue p metadata.labels[berth.dev/queue]"]
    found["metadata"][part] = found["metadata"].get(part, {}) | {"yunikorn.apache.org/app-id": "a"}
    assert not await check(found)


async def test_alike_pods_are_one_finding_on_their_topmost_owner():
    top = workloads.workload("apps/v1", "Deployment", "web", {})
    middle = workloads.workload("apps/v1", "ReplicaSet", "web-1", {})
    pods = (pod(f"p{n}", labels=IN_TEAM, resources={"nvidia.com/gpus": 1}) for n in range(30))
    [found] = await check(
        top,
        owned(middle, "apps/v1", "Deployment", "web"),
        *(owned(each, "apps/v1", "ReplicaSet", "web-1") for each in pods),
    )
    assert (str(found.subject), found.pods) == ("Deployment default/web", 30)
    assert found.fault.message.endswith(f"Did you mean {GPU}?")


async def test_a_gangs_levels():
    def gang(mode):
        levels = {f"berth.dev/gang-topology-{mode}": "row"}
        return objects.gang("g", 1, 1, labels=IN_TEAM, annotations=levels)

    assert await brief(*gang("required")) == ["error node-label g-0 required topology"]
    assert await brief(*gang("preferred")) == ["warning node-label g-0 preferred topology"]


async def test_a_resource_that_only_another_pool_has():
    small = node("b", labels={"pool": "cpu"})
    [found] = await check(small, member(gpu=1), nodeSelector="pool=cpu")
    assert found.fault.message == f"No node of its pool has the resource {GPU}."


@pytest.mark.parametrize("plural", ["nodes", "queues"])
async def test_what_cannot_be_read_is_said_and_nothing_is_guessed(plural):
    [found] = await check(member(gpu=1), forbidden=[plural])
    assert (found.fault.severity, found.fault.check) == ("error", "unread")
    assert found.subject.kind.startswith(plural)


async def test_a_kind_that_the_pods_do_not_depend_on_is_only_a_warning():
    found = await brief(pod("p"), forbidden=["configmaps"])
    assert [each.split()[:2] for each in found] == [
        ["error", "default-queue"],
        ["warning", "unread"],
    ]


_VALUES = {
    "operating-mode": "Reservation",
    "reservation-ignored": "true",
    "network-topology-mode": "soft",
    "groups": '["other"]',
    "reservation-affinity": "{}",
    "reservation-allocated": "{}",
    "reservation-owners": "[{}]",
    "reservation-current-owner": '{"name": "a"}',
    "exact-match-reservation": '{"resourceNames": ["cpu"]}',
    "reservation-restricted-options": '{"resources": ["cpu"]}',
    "reservation": '{"resources": {"cpu": "1"}}',
    "queue": "root.a",
}
_OPERATING = {"labels": {"scheduling.koordinator.sh/operating-mode": "Reservation"}}
_SETTINGS = (
    {},
    _OPERATING,
    {"annotations": {"gang.scheduling.koordinator.sh/name": "g"}},
    {"labels": {"pod-group.scheduling.sigs.k8s.io/name": "g"}},
    {"annotations": {"kueue.x-k8s.io/podset-required-topology": "r"}},
    {"annotations": {"kai.scheduler/topology-required-placement": "r"}},
)


@pytest.mark.parametrize("part", marks.READ)
def test_each_key_that_is_listed_as_read_changes_what_is_parsed(part):
    def parsed(others, **more):
        metadata = {"labels": {"a": "b"}} | others
        metadata |= {part: metadata.get(part, {}) | more}
        found = parse_pods.pod(stored(pod("p", **metadata)))
        terms = found.terms and replace(found.terms, labels={})
        fields = "queue optional_queues gang options position problem reservation_affinity"
        return terms, [getattr(found, each) for each in fields.split()]

    for key in marks.READ[part]:
        value = {key: _VALUES.get(key.rpartition("/")[2], "2")}
        assert any(parsed(each) != parsed(each, **value) for each in _SETTINGS), key
