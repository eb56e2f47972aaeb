"""The objects that each kind of workload's controller would make of it."""

from berth.cli.manifests.controllers import (
    built_in,
    job_set,
    kubeflow,
    leader_worker_set,
    ray,
    spark,
    train_job,
    volcano,
)
from berth.cli.manifests.controllers.base import Controller

CUSTOM: dict[tuple[str, str], Controller] = {
    **job_set.CONTROLLERS,
    **train_job.CONTROLLERS,
    **leader_worker_set.CONTROLLERS,
    **kubeflow.CONTROLLERS,
    **ray.CONTROLLERS,
    **spark.CONTROLLERS,
    **volcano.CONTROLLERS,
}
CONTROLLERS = built_in.CONTROLLERS | CUSTOM
