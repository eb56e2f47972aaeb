"""A seeded week of equal teams that submit in bursts, on two GPU models."""

import random
from collections.abc import Iterator

from berth.model.flavors import Flavor, QuotaScope
from berth.model.queues import Queue, Quota
from berth.model.resources import MILLI
from berth.replay.workload import GPU, MODEL, Job, Member, Workload, node

_HOUR = 3600
_WEEK = 7 * 24 * _HOUR
_TEAMS = ("language", "robotics", "speech", "vision")
_MODELS = ("a100", "h100")
_NODES_A_MODEL, _GPUS_A_NODE = 8, 8
_CPU_A_GPU, _MEMORY_A_GPU = 8000, 65536
_DESERVED_A_MODEL = 8
"""Together the teams deserve half of the GPUs. The other half is surplus."""
_LOAD = 1.0
_MEAN_QUIET, _MEAN_BURST = 18 * _HOUR, 6 * _HOUR
_PART_IN_BURSTS = 0.8
_GPUS = {1: 0.4, 2: 0.2, 4: 0.2, 8: 0.15, 16: 0.05}
_PART_FOR_ANY_MODEL = 0.5
_SHORTEST, _LONGEST = 1800, 24 * _HOUR


def week(seed: int) -> Workload:
    rng, jobs = random.Random(f"teams {seed}"), list[Job]()
    bursts = [(team, *each) for team in _TEAMS for each in _bursts(rng)]
    lengths = [end - start for _, start, end in bursts]
    work = _LOAD * len(_MODELS) * _NODES_A_MODEL * _GPUS_A_NODE * _WEEK
    while work > 0:
        if rng.random() < _PART_IN_BURSTS:
            [(team, start, end)] = rng.choices(bursts, lengths)
        else:
            team, start, end = rng.choice(_TEAMS), 0, _WEEK
        jobs.append(_job(rng, f"{team}-{len(jobs)}", team, round(rng.uniform(start, end))))
        work -= jobs[-1].size(GPU) // MILLI * jobs[-1].duration
    whole = _member(_GPUS_A_NODE)[:3]
    nodes = (node(f"{m}-{index}", *whole, m) for m in _MODELS for index in range(_NODES_A_MODEL))
    quotas = {QuotaScope(model): Quota({GPU: _DESERVED_A_MODEL * MILLI}) for model in _MODELS}
    return Workload(
        f"A week of bursty teams, seed {seed}",
        tuple(nodes),
        tuple(jobs),
        tuple(Queue(uid=f"queue {team}", name=team, scoped=quotas) for team in _TEAMS),
        tuple(Flavor(uid=f"flavor {m}", name=m, node_labels={MODEL: m}) for m in _MODELS),
    )


def _bursts(rng: random.Random) -> Iterator[tuple[float, float]]:
    """One team's, as starts and ends. The week may begin in one."""
    time, busy = 0.0, rng.random() < _MEAN_BURST / (_MEAN_BURST + _MEAN_QUIET)
    while time < _WEEK:
        end = time + rng.expovariate(1 / (_MEAN_BURST if busy else _MEAN_QUIET))
        if busy:
            yield time, min(end, _WEEK)
        time, busy = end, not busy


def _job(rng: random.Random, name: str, team: str, submitted: float) -> Job:
    [gpus] = rng.choices(list(_GPUS), list(_GPUS.values()))
    models = frozenset(() if rng.random() < _PART_FOR_ANY_MODEL else [rng.choice(_MODELS)])
    each = min(gpus, _GPUS_A_NODE)
    duration = round(_SHORTEST * (_LONGEST / _SHORTEST) ** rng.random())
    members = (_member(each)._replace(models=models),) * (gpus // each)
    return Job(name, members, submitted, duration, duration, team)


def _member(gpus: int) -> Member:
    return Member(gpus * _CPU_A_GPU, gpus * _MEMORY_A_GPU, gpus)
