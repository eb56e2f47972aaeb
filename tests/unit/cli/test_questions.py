"""Answers that depend on which instance serves a pod, or on what the caller may list."""

import pytest

from berth.cli import job_list, questions, subjects
from berth.cli.instances import Instances
from berth.explain.tasks import Verdict
from berth.kube import kinds
from berth.model.objects import Unavailable
from berth.model.settings import Settings
from tests import workloads
from tests.groups import in_queue, members
from tests.objects import node, pod
from tests.unit.explain.test_explain import listed
from tests.world import World


def test_a_pod_is_judged_in_its_own_pool():
    pools = Instances(
        [Settings(nodeSelector="pool=a"), Settings(schedulerNames=["b"], nodeSelector="pool=b")]
    )
    world = World(node("a", 1, labels={"pool": "a"}), node("b", 4, labels={"pool": "b"}))
    world.add(pod("of-a", 2), pod("of-b", 2, scheduler="b")).settings = pools.whole
    answer = questions._by_pool(listed(world), pools, [("", each) for each in world.all()])
    assert [each.verdict for _, each in answer.items] == [Verdict.WAITING, Verdict.FITS]


def test_a_queue_that_a_tenant_cannot_know_is_not_taken_for_the_default_one():
    world = World(pod("labelled", 1, node="a", **in_queue("team")))
    ledger = listed(world.add(*members("volcano", "v", 1, 1, node="a")))
    hidden = (each for each in kinds.KINDS if each.name in ("Queue", "PodGroup"))
    ledger.set_unavailable({each.key: Unavailable(each.resource, False) for each in hidden})
    found = job_list.of_namespace(ledger, Instances([Settings()]), "default", lambda _: True)
    assert {job.name: job.queue for job in found.jobs} == {"labelled": "team", "v": ""}
    assert "you may not list podgroups.scheduling.volcano.sh" in found.notes[-1]


@pytest.mark.parametrize(
    ("word", "name", "kind", "count"),
    [
        ("jobsets.jobset.x-k8s.io", "set", "JobSet", 2),
        ("job", "set", "JobSet", 2),
        ("lws", "llm", "LeaderWorkerSet", 4),
        ("LeaderWorkerSet", "llm-1", "LeaderWorkerSet", 2),
        ("pytorchjob", "torch", "PyTorchJob", 3),
        ("mpijob", "mpi", "MPIJob", 3),
        ("raycluster", "ray", "RayCluster", 1),
        ("pg", "v", "PodGroup", 2),
        ("pytorchjob", "set", "PyTorchJob", 0),
    ],
)
def test_a_name_stands_for_the_pods_of_its_workload(word, name, kind, count):
    world = World(gangs={"infer": ["LeaderWorkerSet"]})
    world.add(*workloads.job_set_pods("set", "w", range(2), range(1)), *workloads.ray_pods("ray"))
    world.add(*(p for group in (0, 1) for p in workloads.lws_pods("llm", group, 2, range(2))))
    world.add(*workloads.pytorch_pods("torch", "worker", range(3)), *members("volcano", "v", 2, 1))
    world.add(*workloads.mpi_workers("mpi", 2), workloads.mpi_launcher("mpi"))
    found, pods = subjects.pods_of(listed(world), subjects.kind_named(word), name)
    assert (found, len(pods)) == (kind, count)
