"""`make parity`: fails on any disagreement, and unless every rule was put to the test."""

import argparse
import asyncio
import math
import sys

from tests.parity import compare
from tests.parity.dra import compare as device_compare
from tests.parity.dra import scenes as device_scenes


async def run(title, result, source, first, cases):
    """Compare that many cases and print the result. Returns whether it is a failure."""
    async for scene, stored, verdicts in source.observe(
        range(first, first + math.ceil(cases / source.SCENE_SIZE))
    ):
        result.add(scene, stored, verdicts)
        print(f"{title} {scene.seed}: {len(result.disagreements)} disagreements so far", flush=True)
    print(*result.disagreements, result.coverage(), sep="\n\n")
    print(
        f"\n{result.cases} cases, {result.verdicts} verdicts on nodes, "
        f"{len(result.disagreements)} cases in disagreement, "
        f"{result.listed} that differ as the manual says"
    )
    if result.uncovered:
        print(f"Not put to the test: {'; '.join(result.uncovered)}")
    return bool(result.disagreements or result.uncovered)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.parity", description=__doc__)
    parser.add_argument("--cases", type=int, default=3000, help=f"{compare.SCENE_SIZE} to a scene")
    parser.add_argument(
        "--device-cases", type=int, default=2000, help=f"{device_scenes.SCENE_SIZE} to a scene"
    )
    parser.add_argument("--seed", type=int, default=0, help="that of the first scene")
    options = parser.parse_args()
    parts = [
        ("scene", compare.Comparison(), compare, options.cases),
        ("device scene", device_compare.Comparison(), device_scenes, options.device_cases),
    ]
    failures = [asyncio.run(run(*part, options.seed, cases)) for *part, cases in parts if cases]
    return any(failures)


if __name__ == "__main__":
    sys.exit(main())
