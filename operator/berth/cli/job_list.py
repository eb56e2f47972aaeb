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
            is_whole = _run(forecast) and len(line) <= starts.MOST_JOBS
            known = {} if is_whole else {uid: place.start for uid, place in places.items()}
            jobs.set_starts(line, known | forecast.starts)
            if not is_whole and any(
                e.place and e.place.start == NEVER for e in filter(wanted, line)
            ):
                found.notes.append("Too many jobs wait for the forecast to have reached them all.")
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
    found.notes.extend(why_unpublished(instances, ledger.now))
    return found._replace(jobs=jobs.in_display_order(found.jobs))


def why_unpublished(instances: Instances, now: float) -> list[str]:
    if not instances.published:
        return [f"You can read nothing that Berth publishes. If it is running, {TENANT_ROLE}."]
    stale = (each for each in instances.published if each.is_stale(now))
    return [f"Berth has published nothing since {timestamp(each.updated)}." for each in stale]


def _published(ledger: Ledger, instances: Instances, settings: Settings) -> Places:
    status = instances.status_of(settings)
    return status.jobs if status and not status.is_stale(ledger.now) else {}


def _run(forecast: starts.StartForecast) -> bool:
    """Returns whether it has run to its end."""
    deadline = time.process_time() + FORECAST_SECONDS

    def has_time() -> bool:
        return time.process_time() < deadline

    return all(has_time() for _ in forecast.steps(has_time))
