"""The order of runs, the choice of figures and the verdicts of `make bench-compare`."""

import pytest

from tests.benchmarks.compare import NEW, OLD, Figure, main_figures, turns


def test_the_trees_take_turns_at_going_first():
    sides = [side for _, _, side in turns({"apps": 2, "packing": 1})]
    assert sides == [OLD, NEW, NEW, OLD, OLD, NEW]


def test_distinct_is_not_run_again_for_crowded():
    heats = [heat for heat, _, side in turns({"crowded": 1, "distinct": 1}) if side == OLD]
    assert heats == [["distinct", "crowded"]]


def test_the_main_figures_are_the_targets_and_costs_of_the_rows_asked_for():
    run = {"pods/s": 500, "CPU ms/pod, scheduler": 1, "CPU ms/pod, etcd": 2}
    report = {
        "series": [{"row": "distinct", "runs": [run]}, {"row": "crowded", "runs": [run]}],
        "targets": [{"row": "crowded", "figure": "pods/s", "relation": ">="}],
    }
    assert list(main_figures(report)) == [
        ("crowded", "pods/s", True, 500),
        ("crowded", "CPU ms/pod, scheduler", False, 1),
    ]


@pytest.mark.parametrize(
    ("more_is_better", "old", "new", "worse"),
    [
        (True, [100], [90], False),
        (True, [100], [89], True),
        (True, [100], [200], False),
        (False, [100], [110], False),
        (False, [100], [111], True),
        (False, [0], [0], False),
        (False, [0], [1], True),
        (False, [], [1], False),
    ],
)
def test_a_figure_is_worse_beyond_a_tenth(more_is_better, old, new, worse):
    assert Figure("row", "figure", more_is_better, {OLD: old, NEW: new}).worse is worse


def test_a_line_gives_medians_ranges_and_the_ratio():
    figure = Figure("apps", "pods/s", True, {OLD: [900, 2000, 1000], NEW: [800]})
    assert str(figure) == "apps: pods/s: 1,000 (900 to 2,000) -> 800, 0.80 x  WORSE"
