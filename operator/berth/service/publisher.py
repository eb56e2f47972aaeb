"""The leader's SchedulerStatus: its configuration, and where the waiting jobs stand.

The work is done in slices between cycles. Its share of the core, and the size and rate of the
writes, are bounded whatever the size of the cluster.
"""

import asyncio
import json
import time
from collections.abc import Iterable
from functools import partial
from itertools import islice

import structlog

from berth.explain import jobs, starts
from berth.explain.jobs import Arrivals, JobView
from berth.kube.client.api import ApiError, Json
from berth.kube.leader_election import NotLeaderError
from berth.kube.write import scheduler_status
from berth.kube.write.context import WriteContext
from berth.model.objects import VOLCANO
from berth.model.queues import QueueStatus
from berth.model.scheduler_status import RENEW_SECONDS, SchedulerStatus
from berth.model.times import NEVER
from berth.scheduler.quota.status import QueueStatuses

log = structlog.get_logger()

MOST_JOBS = 5000
MOST_QUEUES = 1000
MOST_BYTES = 700_000
BYTES_A_SECOND = 20_000
LEAST_PERIOD = 2.0
FORECAST_SECONDS = 15.0
"""Of CPU, after which the jobs that a forecast has not reached go without a start."""
_CPU_SHARE = 0.05
"""For the positions, and as much again for the forecasts."""
_SLICE_SECONDS = 0.005


class Publisher:
    def __init__(self, context: WriteContext) -> None:
        self._context, self._ledger = context, context.ingest.ledger
        self._starts: dict[str, float] = {}
        self._next_forecast = -NEVER
        self._is_stale = self._forecast_is_stale = True
        self._deadline = 0.0
        self._error = ""

    def touch(self) -> None:
        """A cycle has run, so anything may have changed."""
        self._is_stale = self._forecast_is_stale = True

    async def run(self) -> None:
        while True:
            try:
                await self._publish()
            except Exception:  # Scheduling does not depend on it.
                log.exception("ran into a bug", subject="the SchedulerStatus")
                await asyncio.sleep(RENEW_SECONDS)

    async def _publish(self) -> None:
        # The configuration goes out at once, since the commands need it.
        wanted = SchedulerStatus(self._ledger.settings, -NEVER, {}, {})
        written, pause = wanted, 0.0
        while True:
            await self._context.ingest.synced.wait()
            now = time.time()
            if wanted != written or now > written.updated + RENEW_SECONDS:
                manifest, size = bounded(wanted._replace(updated=now))
                if await self._write(manifest):
                    wanted = written = wanted._replace(updated=now)
                pause = max(pause, size / BYTES_A_SECOND)
            await asyncio.sleep(max(pause, LEAST_PERIOD))
            pause = 0
            if self._is_stale or (self._forecast_is_stale and self._may_forecast):
                wanted, pause = await self._look(wanted)

    @property
    def _may_forecast(self) -> bool:
        return time.monotonic() >= self._next_forecast

    async def _look(self, old: SchedulerStatus) -> tuple[SchedulerStatus, float]:
        """Returns the status, and how long to rest."""
        ledger, self._is_stale = self._ledger, False
        infos = self._context.scheduler.context.queue.infos
        arrivals = {uid: info.arrival for uid, info in infos.items()}
        found = jobs.Jobs(ledger, arrivals)
        pods = filter(None, map(ledger.pods.by_uid.get, arrivals))
        spent = await self._in_slices(map(found.add, pods))
        line = found.line()
        if self._may_forecast:
            await self._forecast(list(line.values()), arrivals)
        jobs.set_starts(line.values(), self._starts)
        places = {uid: job.place for uid, job in islice(line.items(), MOST_JOBS) if job.place}
        queues: dict[str, QueueStatus] = {}
        spent += await self._in_slices(map(partial(self._add_queue, queues), self._unshown()))
        return old._replace(jobs=places, queues=queues), spent / _CPU_SHARE

    async def _forecast(self, line: list[JobView], arrivals: Arrivals) -> None:
        ledger, self._forecast_is_stale, began = self._ledger, False, time.perf_counter()
        if not (line and starts.has_known_changes(ledger)):
            self._starts, spent = {}, time.perf_counter() - began
        else:
            forecast = starts.StartForecast(ledger, ledger.settings, line, arrivals, time.time())
            steps = forecast.steps(lambda: time.perf_counter() < self._deadline)
            # If it fails, the positions go out without it for a while.
            self._starts, self._next_forecast = {}, time.monotonic() + FORECAST_SECONDS / _CPU_SHARE
            spent = await self._in_slices(steps, FORECAST_SECONDS * starts.COARSE_AFTER)
            forecast.coarsen()
            spent += await self._in_slices(steps, FORECAST_SECONDS - spent)
            self._starts = forecast.starts
            self._context.metrics.forecast(spent)
        self._next_forecast = time.monotonic() + spent / _CPU_SHARE

    def _unshown(self) -> list[str]:
        """The queues that have no status of Berth's."""
        queues = self._ledger.queues.by_name.values() if self._ledger.settings.primary else ()
        return [each.name for each in queues if each.group == VOLCANO or not each.uid][:MOST_QUEUES]

    def _add_queue(self, found: dict[str, QueueStatus], name: str) -> None:
        if name in self._ledger.queues.by_name:
            shares = self._context.scheduler.context.shares
            amounts, flavors = QueueStatuses(self._ledger, shares).amounts(name)
            found[name] = QueueStatus(*amounts, flavors=flavors)

    async def _in_slices(self, steps: Iterable[object], most: float = NEVER) -> float:
        """Take the steps for at most this long, with pauses. Returns the time that they took."""
        spent, began = 0.0, await self._next_slice()
        for _ in steps:
            if (now := time.perf_counter()) > self._deadline:
                if (spent := spent + now - began) > most:
                    return spent
                began = await self._next_slice()
        return spent + time.perf_counter() - began

    async def _next_slice(self) -> float:
        """Scheduling comes first, but even a backlog leaves a slice now and then."""
        context = self._context
        is_busy = context.scheduler.has_backlog or context.write_queue.urgent
        await asyncio.sleep(_SLICE_SECONDS / (_CPU_SHARE if is_busy else 1))
        self._deadline = (now := time.perf_counter()) + _SLICE_SECONDS
        return now

    async def _write(self, manifest: Json) -> bool:
        try:
            await scheduler_status.write(self._context.api, manifest)
        except NotLeaderError:
            return False
        except ApiError as error:
            if str(error) != self._error:
                remedy = "run `kubectl apply -f crds/ -f manifests/rbac.yaml`"
                hint = {"remedy": remedy} if error.status in (403, 404) else {}
                log.warning("cannot publish the SchedulerStatus", error=str(error), **hint)
            self._error = str(error)
            self._context.metrics.published(failed=True)
            return False
        self._error = ""
        self._context.metrics.published(failed=False)
        return True


def bounded(status: SchedulerStatus) -> tuple[Json, int]:
    """Its manifest and that one's size, with only as many jobs and queues as fit in the limit."""
    while (size := len(json.dumps(manifest := scheduler_status.encode(status)))) > MOST_BYTES:
        if not (status.jobs or status.queues):
            break
        status = status._replace(
            jobs=dict(islice(status.jobs.items(), len(status.jobs) * 3 // 4)),
            queues=dict(islice(status.queues.items(), len(status.queues) * 3 // 4)),
        )
    return manifest, size
