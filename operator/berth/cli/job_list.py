"""The jobs with their places: worked out from the whole cluster, or as Berth publishes them."""

import time
from collections.abc import Callable
from typing import NamedTuple

from berth.cli.instances import Instances
from berth.errors import SetupError
from berth.explain import jobs, starts
from berth.explain.jobs import JobView
from berth.kube.client.api import Client
from berth.kube.informer import list_namespace, list_once
from berth.ledger.ledger import Ledger
from berth.model.scheduler_status import Places
from berth.model.settings import Settings
from berth.model.times import NEVER, timestamp

FORECAST_SECONDS = 10.0
"""Of CPU, for each instance."""
TENANT_ROLE = "ask an administrator for the ClusterRole berth-tenant"

Wanted = Callable[[JobView], bool]


class JobList(NamedTuple):
    jobs: list[JobView]
    notes: list[str]


async def load_ledger(
    api: Client, settings: Settings, namespace: str, *, for_filters: bool = True
) -> tuple[Ledger, str]:
    """The whole cluster; or else one namespace, and why."""
    try:
        return await list_once.load_ledger(api, settings, for_filters=for_filters), ""
    except list_once.Forbidden as error:
        return await list_namespace.load_ledger(api, settings, namespace), str(error)


def of_cluster(ledger: Ledger, instances: Instances, wanted: Wanted) -> JobList:
    found = JobList([], [])
    for settings in instances.settings:
        pods = [pod for pod in ledger.pods if pod.scheduler in settings.scheduler_names]
        places = _published(ledger, instances, settings)
        order = jobs.published_order(jobs.group(ledger, pods, {}).views(), places)
        grouped = jobs.group(ledger, pods, order)
        line = list(grouped.line().values())
        if any(map(wanted, line)):
            forecast = starts.StartForecast(ledger, settings, line, order, ledger.now)
            is_whole = run(forecast)
            known = {} if is_whole else {uid: place.start for uid, place in places.items()}
            jobs.set_starts(line, known | forecast.starts)
            if not is_whole and any(
                e.place and e.place.start == NEVER for e in filter(wanted, line)
            ):
                found.notes.append("The forecast ran out of time before it had reached every job.")
        found.jobs.extend(filter(wanted, grouped.views()))
    return found._replace(jobs=jobs.in_display_order(found.jobs))


def of_namespace(ledger: Ledger, instances: Instances, namespace: str, wanted: Wanted) -> JobList:
    if not list_namespace.may_list_pods(ledger):
        raise SetupError(f"you may not list pods in namespace {namespace}")
    found = JobList([], [])
    for settings in instances.settings:
        pods = (pod for pod in ledger.pods if pod.scheduler in settings.scheduler_names)
        places = _published(ledger, instances, settings)
        views = jobs.group(ledger, pods, {}).views()
        for job in views:
            job.place = jobs.published_place(job, places)
            job.queue = job.place.queue if job.place else job.queue
        found.jobs.extend(filter(wanted, views))
    found.notes.extend([*why_unpublished(instances, ledger.now), *why_no_queue(ledger)])
    return found._replace(jobs=jobs.in_display_order(found.jobs))


def why_unpublished(instances: Instances, now: float) -> list[str]:
    if not instances.published:
        return [f"You can read no SchedulerStatus. If Berth runs, and has that CRD, {TENANT_ROLE}."]
    stale = (each for each in instances.published if each.is_stale(now))
    return [f"Berth has published nothing since {timestamp(each.updated)}." for each in stale]


def why_no_queue(ledger: Ledger) -> list[str]:
    ours = (pod for pod in ledger.pods if ledger.is_responsible_for(pod.scheduler))
    names = {
        kind.name
        for pod in ours
        if pod.running and not pod.queue and (kind := ledger.queue_hidden_by(pod))
    }
    return [f"Some jobs' queues are not known, since you may not list {name}." for name in names]


def _published(ledger: Ledger, instances: Instances, settings: Settings) -> Places:
    status = instances.status_of(settings)
    return status.jobs if status and not status.is_stale(ledger.now) else {}


def run(forecast: starts.StartForecast) -> bool:
    """Returns whether it is complete."""
    deadline = time.process_time() + FORECAST_SECONDS

    def has_time() -> bool:
        return time.process_time() < deadline

    for _ in forecast.steps(has_time):
        if not has_time():
            break
        if time.process_time() > deadline - FORECAST_SECONDS * (1 - starts.COARSE_AFTER):
            forecast.coarsen()
    return forecast.is_complete
