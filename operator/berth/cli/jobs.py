"""`berth jobs`: the running and the waiting jobs."""

import contextlib
import time
from typing import TYPE_CHECKING, Annotated

import typer

from berth.cli import options
from berth.cli.errors import fail

if TYPE_CHECKING:
    from berth.cli.job_list import JobList
    from berth.cli.reading import Target

_WATCH_SECONDS = 2.0
_WATCH_REST = 4
"""Each look lists the cluster, so a watch rests this many times as long as the last one took."""


def jobs(
    namespace: options.Namespace = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="The jobs of every namespace.")
    ] = False,
    queue: Annotated[
        str | None, typer.Option(help="Only those of this queue and of the queues below it.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", "-w", help="Print the list again whenever it changes.")
    ] = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = options.Format.TEXT,
    scheduler_name: options.SchedulerNames = None,
    config: options.Config = None,
) -> None:
    """List the running and the waiting jobs, with their places in line and expected starts."""
    from berth.cli import as_json, as_text
    from berth.cli.reading import Target

    options.check_names(namespace)
    target, shown = Target(kubeconfig, context, scheduler_name, config), None
    with contextlib.suppress(KeyboardInterrupt) if watch else contextlib.nullcontext():
        while True:
            began = time.monotonic()
            try:
                found, scope = _load(target, namespace, all_namespaces, queue)
            except typer.Exit:  # It has said why. A watch that has begun outlasts that.
                if shown is None:
                    raise
            if (digest := _digest(found)) != shown:
                if output is options.Format.JSON:
                    as_json.jobs(found)
                else:
                    as_text.jobs(found, scope, again=shown is not None)
                shown = digest
            if not watch:
                return
            time.sleep(max(_WATCH_SECONDS, _WATCH_REST * (time.monotonic() - began)))


def _load(
    target: "Target", namespace: str | None, everywhere: bool, queue: str | None
) -> tuple["JobList", str]:
    """Returns the namespace too, or the empty string for all."""
    from berth.cli import job_list
    from berth.cli.instances import Instances
    from berth.cli.reading import read_instances
    from berth.explain.jobs import JobView
    from berth.kube.client.api import Client
    from berth.kube.informer import list_namespace

    async def reader(api: Client, instances: Instances) -> tuple["JobList", str]:
        own = namespace or api.login.namespace
        ledger, why_not_all = await job_list.load_ledger(api, instances.whole, own)
        if why_not_all and everywhere:
            fail(f"{why_not_all}: leave out -A, or ask for the ClusterRole berth-viewer")

        def wanted(job: JobView) -> bool:
            path = ledger.queues.ancestors.get(job.queue, (job.queue,))
            in_queue = queue is None or queue in path or not job.queue
            return in_queue and (everywhere or job.namespace == own)

        if why_not_all:
            found = job_list.of_namespace(ledger, instances, own, wanted)
        else:
            found = job_list.of_cluster(ledger, instances, wanted)
        is_known = queue in (None, *ledger.queues.by_name) or found.jobs
        if not is_known and list_namespace.may_list_queues(ledger):
            fail(f"there is no Queue {queue}")
        return found, "" if everywhere else own

    return read_instances(target, reader)


def _digest(found: "JobList") -> object:
    """All that is shown, but for the passing of time."""
    now, rows = time.time(), []
    for job in found.jobs:
        place = job.place and (job.place.position, job.place.start > now and job.place.start // 1)
        counts = len(job.running), len(job.waiting)
        rows.append((job.namespace, job.name, job.queue, counts, job.reason, str(place)))
    return rows, found.notes
