"""The week of bursty teams, and the summary over seeds."""

from collections import Counter
from dataclasses import replace
from statistics import fmean, variance

import pytest

from berth.model.settings import Settings
from berth.replay import quota, teams
from berth.replay.simulation import without_misfits
from berth.replay.workload import GPU
from tests.unit.replay.command import row

HOUR = 3600


def test_the_week_is_seeded_and_asks_for_the_whole_cluster():
    week = teams.week(1)
    assert week == teams.week(1)
    assert week.jobs != teams.week(2).jobs
    asked = sum(each.size(GPU) * each.duration for each in week.jobs)
    assert asked == pytest.approx(week.capacity(GPU) * 168 * HOUR, rel=0.02)
    assert quota.warnings(week, Settings()) == without_misfits(week, Settings())[1] == []


def test_every_team_submits_in_bursts():
    week = teams.week(1)
    counts = Counter((each.queue, each.submitted // (3 * HOUR)) for each in week.jobs)
    for queue in week.queues:
        slots = [counts[queue.name, slot] for slot in range(56)]
        assert variance(slots) > 2 * fmean(slots)  # They are equal for steady arrivals.


def test_several_seeds_are_summed_up(replay, monkeypatch, tmp_path):
    def first_jobs(seed, whole=teams.week):
        jobs = sorted(whole(seed).jobs, key=lambda each: each.submitted)
        return replace(whole(seed), jobs=tuple(jobs[:60]))

    monkeypatch.setattr(teams, "week", first_jobs)
    result = replay("--mix", "teams", "--seeds", "2", nodes=None, jobs=None)
    lines = [each.split() for each in result.stdout.splitlines()]
    *counts, summed = (each[1:] for each in lines if each[:1] == ["Evictions"])
    least, most = sorted(int(count) for [count] in counts)
    assert most > 0
    assert summed == [f"{(least + most) / 2:.0f}", f"({least}-{most})"]
    assert row(result, "Over 2") == ["seeds"]
    assert "Over 2 seeds" in (tmp_path / "replay.html").read_text(encoding="utf-8")
