"""A seeded, saturated mix: small jobs that ask for the whole cluster, and a few gangs on top."""

import math
import random

from berth.replay.workload import Job, Member, Workload, node

_HOUR = 3600
_NODES, _GPUS_A_NODE = 16, 8
_CPU_A_GPU, _MEMORY_A_GPU = 8000, 65536
_SPAN = 48 * _HOUR
_SMALL_GPUS = {1: 0.6, 2: 0.25, 4: 0.15}
_SHORTEST, _LONGEST = 300, 4 * _HOUR
_GANGS = 6


def mix(seed: int) -> Workload:
    rng, jobs = random.Random(seed), list[Job]()
    mean_gpus = sum(gpus * part for gpus, part in _SMALL_GPUS.items())
    mean_duration = (_LONGEST - _SHORTEST) / math.log(_LONGEST / _SHORTEST)
    rate, time = _NODES * _GPUS_A_NODE / (mean_gpus * mean_duration), 0.0
    while (time := time + rng.expovariate(rate)) < _SPAN:
        [gpus] = rng.choices(list(_SMALL_GPUS), list(_SMALL_GPUS.values()))
        duration = round(_SHORTEST * (_LONGEST / _SHORTEST) ** rng.random())
        jobs.append(Job(f"job-{len(jobs)}", (_member(gpus),), round(time), duration, duration))
    whole_node = _member(_GPUS_A_NODE)
    for index in range(_GANGS):
        submitted = round((index + rng.uniform(0.25, 0.75)) * _SPAN / _GANGS)
        duration = rng.randint(_HOUR, 3 * _HOUR)
        members = (whole_node,) * (_NODES // 4)
        jobs.append(Job(f"gang-{index}", members, submitted, duration, duration))
    nodes = (node(f"node-{index}", *whole_node[:3]) for index in range(_NODES))
    return Workload(f"Synthetic mix, seed {seed}", tuple(nodes), tuple(jobs))


def _member(gpus: int) -> Member:
    return Member(gpus * _CPU_A_GPU, gpus * _MEMORY_A_GPU, gpus)
