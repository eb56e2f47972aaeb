"""The executors that the scheduler reads from a SparkApplication."""

import pytest

from berth.kube.parse.positions import SPARK_APPLICATION
from berth.kube.parse.workloads import workload
from tests import workloads
from tests.world import stored

DYNAMIC = "spark.dynamicAllocation."


def parsed(**spec):
    return workload(stored(workloads.workload(*SPARK_APPLICATION, "etl", spec)))


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ({}, 1),
        ({"sparkConf": {"spark.executor.instances": "4"}}, 4),
        ({"sparkConf": {"spark.executor.instances": "4"}, "executor": {"instances": 2}}, 2),
        ({"dynamicAllocation": {"enabled": True, "initialExecutors": 5, "minExecutors": 2}}, 5),
        ({"dynamicAllocation": {"enabled": False, "initialExecutors": 5}}, 1),
        ({"dynamicAllocation": {"enabled": True}}, 0),
        ({"sparkConf": {f"{DYNAMIC}enabled": "true", f"{DYNAMIC}minExecutors": "3"}}, 3),
    ],
)
def test_the_executors_that_it_starts_with(spec, count):
    assert [each.minimum for each in parsed(**spec).roles] == [count]


def test_a_bad_count_is_named():
    problem = parsed(sparkConf={"spark.executor.instances": "many"}).roles_problem
    assert problem == 'spec.sparkConf.spark.executor.instances: "many" is not a whole number'


def test_node_rules_from_every_place_add_up():
    def rules(**spec):
        return parsed(**spec).roles[0].template.constraints.nodes

    one, two = ({"key": key, "operator": "Exists"} for key in "xy")
    template = {"spec": {"nodeSelector": {"a": "1"}, "tolerations": [one]}}
    assert rules(
        sparkConf={"spark.kubernetes.executor.node.selector.b": "2"},
        nodeSelector={"c": "3"},
        executor={"template": template, "nodeSelector": {"d": "4"}, "tolerations": [two]},
    ) == rules(
        executor={"nodeSelector": dict(zip("abcd", "1234", strict=True)), "tolerations": [one, two]}
    )
