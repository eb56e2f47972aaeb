"""The benchmark's statistics, its verdicts, and its choice of runs."""

import pytest

from tests.benchmarks.results import Series, judge, percentile
from tests.benchmarks.row import BERTH, KUBE, KUBE_PACKING, Row, Target
from tests.benchmarks.runner import ROWS, heats, plan

ROW = Row("row", measure=None, targets=())


def series(*rates, failure=None):
    return Series([{"rate": rate} for rate in rates], failure)


@pytest.mark.parametrize(("percent", "expected"), [(50, 250), (99, 495), (100, 500)])
def test_percentiles_go_by_nearest_rank(percent, expected):
    assert percentile([*range(500, 0, -1)], percent) == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (Target("rate", ">=", 2.5, KUBE), (2.5, "met")),
        (Target("rate", "<", 2.5, KUBE), (2.5, "MISSED")),
        (Target("rate", "<=", 499), (500, "MISSED")),
        (Target("rate", ">=", 0.8, BERTH, "plain"), (0.5, "MISSED")),
        (Target("rate", ">=", 1, BERTH, "absent"), (None, "not measured")),
        (Target("rate", ">=", 1, BERTH, "broken"), (None, "FAILED")),
    ],
)
def test_targets_are_judged_by_medians(target, expected):
    results = {
        ("row", BERTH): series(9000, 400, 500),
        ("row", KUBE): series(200, 1, 210),
        ("plain", BERTH): series(1000),
        ("broken", BERTH): series(1, 1, failure="wrong answer"),
    }
    assert judge(results, ROW, target) == expected


@pytest.mark.parametrize(
    ("names", "only", "expected"),
    [
        (["crowded"], None, [("distinct", BERTH), ("crowded", BERTH)]),
        (["distinct", "crowded"], BERTH, [("distinct", BERTH), ("crowded", BERTH)]),
        (["crowded", "packing"], KUBE, [("packing", KUBE), ("packing", KUBE_PACKING)]),
    ],
)
def test_the_plan_has_each_needed_series_once(names, only, expected):
    assert [*plan([ROWS[name] for name in names], only)] == expected


def test_a_row_takes_turns_with_the_row_that_it_is_compared_with():
    assert heats(plan([ROWS[name] for name in ("distinct", "apps", "crowded")], None)) == [
        [("distinct", BERTH), ("distinct", KUBE), ("crowded", BERTH)],
        [("apps", BERTH), ("apps", KUBE)],
    ]
