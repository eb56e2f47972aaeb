"""Find the instances of Berth in a cluster, by what their leaders publish."""

import time

import structlog

from berth.kube.client.api import Client
from berth.kube.informer.list_once import Forbidden, items
from berth.kube.parse.scheduler_status import API_VERSION, PLURAL, scheduler_status
from berth.kube.parse.values import Invalid
from berth.model.scheduler_status import SchedulerStatus

log = structlog.get_logger()


async def find(api: Client) -> list[SchedulerStatus]:
    """Those that run, or else the one that ran last. None if the caller may not read them."""
    try:
        listed = await items(api, API_VERSION, PLURAL)
    except Forbidden:
        return []
    found = []
    for raw in listed:
        try:
            found.append(scheduler_status(raw))
        except Invalid as error:
            log.warning("going on without an instance", name=raw["metadata"]["name"], error=error)
    # One that was started again under another first name has left its old object behind.
    found.sort(key=lambda each: each.updated, reverse=True)
    current, names = [], set[str]()
    for each in [each for each in found if not each.is_stale(time.time())] or found[:1]:
        if names.isdisjoint(each.settings.scheduler_names):
            current.append(each)
            names.update(each.settings.scheduler_names)
    return sorted(current, key=lambda each: (not each.settings.primary, each.name))
