"""`make parity`: fails on any disagreement, and unless every rule showed both outcomes."""

import argparse
import asyncio
import math
import sys

from tests.parity.compare import SCENE_SIZE, Comparison, observe


async def run(seeds):
    comparison = Comparison()
    async for scene, stored, verdicts in observe(seeds):
        comparison.add(scene, stored, verdicts)
        print(
            f"scene {scene.seed}: {len(comparison.disagreements)} disagreements so far", flush=True
        )
    return comparison


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.parity", description=__doc__)
    parser.add_argument("--cases", type=int, default=3000, help=f"{SCENE_SIZE} to a scene")
    parser.add_argument("--seed", type=int, default=0, help="that of the first scene")
    options = parser.parse_args()
    result = asyncio.run(
        run(range(options.seed, options.seed + math.ceil(options.cases / SCENE_SIZE)))
    )
    print(*result.disagreements, result.coverage(), sep="\n\n")
    print(
        f"\n{result.cases} cases, {result.verdicts} verdicts on nodes, "
        f"{len(result.disagreements)} cases in disagreement, "
        f"{result.listed} that differ as the manual says"
    )
    if result.uncovered:
        print(f"Not seen with both outcomes: {'; '.join(result.uncovered)}")
    return bool(result.disagreements or result.uncovered)


if __name__ == "__main__":
    sys.exit(main())
