"""Runs the chaos test, prints a summary in Markdown, and fails if a requirement is not met."""

import argparse
import os
import sys
from pathlib import Path

import uvloop

from tests.chaos.network import overlook_cut_connections
from tests.chaos.run import Plan, run

MOST_GROWTH = 1.10
LONGEST_TAKEOVER = {"leader stopped": 5, "leader killed": 20}
EXAMPLES = 8


def summary(plan, outcome):
    kinds = ", ".join(f"{name} {count}" for name, count in sorted(outcome.faults.items()))
    rows = {
        "Run": f"seed {plan.seed}, {plan.seconds:g} s, {plan.nodes} nodes, {os.cpu_count()} cores",
        "Pods": f"{outcome.pods:,} created, {outcome.bound:,} bound, {outcome.evictions:,} evicted",
        "Devices": f"{outcome.allocations:,} claims allocated, "
        f"{outcome.evictions_for_devices:,} pods evicted for them",
        "Moves": f"{outcome.moves:,}",
        "Windows": f"{outcome.windows:,}, {outcome.drained:,} of them seen drained",
        "Faults": f"{outcome.faults.total()}: {kinds}",
        **{name.capitalize(): len(found) for name, found in outcome.violations.items()},
        "Memory, by quarter of the run": ", ".join(f"{each:.0f} MiB" for each in outcome.memory),
        **{
            f"Takeover, {name}": f"{min(times):.1f} to {max(times):.1f} s"
            for name, times in sorted(outcome.takeovers.items())
        },
    }
    return "\n".join(
        ["| What | Result |", "|---|---|", *(f"| {k} | {v} |" for k, v in rows.items())]
    )


def shortfalls(plan, outcome):
    for name, found in outcome.violations.items():
        yield from (f"{name}: {each[-2000:]}" for each in found[:EXAMPLES])
    if not plan.full:
        return
    # The first quarter is spent growing to the size that the backlog needs.
    if outcome.memory and outcome.memory[-1] > MOST_GROWTH * outcome.memory[1]:
        yield "memory is not flat"
    for name, limit in LONGEST_TAKEOVER.items():
        if max(outcome.takeovers[name], default=0) > limit:
            yield f"{name}: a takeover needed more than {limit} s"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--seconds", type=float, default=Plan.seconds)
    parser.add_argument("--pods-per-second", type=float, default=Plan.pods_per_second)
    parser.add_argument("--nodes", type=int, default=Plan.nodes)
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the replicas' logs")
    options = vars(parser.parse_args())
    folder, plan = options.pop("logs"), Plan(**options)
    overlook_cut_connections()
    outcome = uvloop.run(run(plan, lambda line: print(line, file=sys.stderr)))
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for number, log in enumerate(outcome.logs):
            (folder / f"replica-{number}.log").write_text(log)
    print(summary(plan, outcome))
    sys.exit("\n".join(shortfalls(plan, outcome)) or 0)


main()
