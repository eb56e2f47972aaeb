"""The row that shows how far a forecast of starts gets in the time that a command gives it."""

import random
import time
from dataclasses import replace

from berth.cli import job_list
from berth.explain import jobs, starts
from berth.model.pods import Pod
from berth.model.times import DAY, NEVER
from tests.benchmarks import tenants
from tests.benchmarks.bench import Bench
from tests.benchmarks.fleet import FEWEST_TEAMS
from tests.benchmarks.processes import in_a_process
from tests.benchmarks.row import BERTH, Figures, Row
from tests.benchmarks.simulation import started
from tests.benchmarks.workloads import scaled

GANGS_A_TEAM = 5


async def forecast(bench: Bench, _: str) -> Figures:
    """A forecast of starts, with 30 nodes and 75 waiting gangs, and with twenty times as many.

    The clusters are those of `fleet`, at rest. Every job then gets a run time of ten minutes to a
    day, and the forecast has the CPU time that `berth jobs` gives it.
    """
    figures = {}
    for name, teams in (("small", FEWEST_TEAMS), ("large", scaled(300, bench.scale))):
        found = await in_a_process(measure, max(teams, FEWEST_TEAMS))
        figures |= {f"{name}: {figure}": value for figure, value in found.items()}
    return figures


def measure(teams: int) -> Figures:
    (simulation,) = started(tenants.fleet(teams, GANGS_A_TEAM * teams))
    ledger, chance, runtimes = simulation.ledger, random.Random(0), dict[object, int]()

    def timed(pod: Pod) -> Pod:
        runtime = runtimes.setdefault(pod.gang_key or pod.uid, chance.randint(600, DAY))
        timing = pod.timing._replace(runtime=runtime, endless=False)
        return replace(pod, timing=timing, started=ledger.now if pod.node else None)

    for pod in simulation.pods():
        ledger.put(timed(pod))
    began = time.process_time()
    line = list(jobs.group(ledger, ledger.pods, {}).line().values())
    found = starts.StartForecast(ledger, ledger.settings, line, {}, ledger.now)
    job_list.run(found)
    jobs.set_starts(line, found.starts)
    return {
        "waiting jobs": len(line),
        "jobs with a start": sum(job.place.start != NEVER for job in line),
        "CPU, s": time.process_time() - began,
    }


ROW = Row("forecast", forecast, (), (BERTH,))
