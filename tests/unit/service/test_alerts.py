"""The alert rules, run by promtool on made-up series."""

import subprocess

import pytest
import yaml

from berth.sandbox.install import shipped
from tests.promtool import find

RULES = yaml.safe_load((shipped("manifests") / "monitoring" / "alerts.yaml").read_text())["spec"]
A, B = 'job="berth",pod="a"', 'job="berth-gpu",pod="b"'
HEALTHY = {
    f"berth_leader{{{A}}}": "1x60",
    'berth_leader{job="berth",pod="standby"}': "0x60",
    f'up{{{A},service="berth-metrics"}}': "1x60",
    'up{job="other",service="other"}': "0x60",
    f"berth_synced{{{A}}}": "1x60",
    f'berth_kind_unavailable{{{A},kind="k"}}': "0x60",
    f"berth_ledger_drift_total{{{A}}}": "0x60",
    f'berth_binds_total{{{A},result="bound"}}': "0+100x60",
    f'berth_binds_total{{{A},result="failed"}}': "0+1x60",
    f'berth_queued_writes{{{A},lane="urgent"}}': "9x60",
    f"berth_events_shed_total{{{A}}}": "0x60",
    f"berth_stuck_gangs{{{A}}}": "0x54 1x5",
}
GPU_POOL = 'alertname="BerthHasNoLeader",job="berth-gpu",severity="critical"'
WARNING = 'severity="warning"'
CASES = {
    "healthy": ({}, None),
    "a takeover": ({f"berth_leader{{{A}}}": "1x58 0 0"}, None),
    "a pool has only standbys": ({f"berth_leader{{{B}}}": "0x60"}, GPU_POOL),
    "a pool has lost its pods": ({f"berth_leader{{{B}}}": "1x9 stale"}, GPU_POOL),
    "a pool never started": ({f'up{{{B},service="berth-metrics"}}': "0x60"}, GPU_POOL),
    "nothing is scraped": (
        dict.fromkeys(HEALTHY),
        'alertname="BerthHasNoLeader",severity="critical"',
    ),
    "out of sync": (
        {f"berth_synced{{{A}}}": "0x60"},
        f'alertname="BerthIsOutOfSync",{A},{WARNING}',
    ),
    "degraded": (
        {f'berth_kind_unavailable{{{A},kind="k"}}': "1x60"},
        f'alertname="BerthIsDegraded",job="berth",kind="k",{WARNING}',
    ),
    "drift": (
        {f"berth_ledger_drift_total{{{A}}}": "0x49 1x10"},
        f'alertname="BerthLedgerDrifted",{A},{WARNING}',
    ),
    "binds fail": (
        {f'berth_binds_total{{{A},result="failed"}}': "0+20x60"},
        f'alertname="BerthBindsAreFailing",job="berth",{WARNING}',
    ),
    "a gang is stuck": (
        {f"berth_stuck_gangs{{{A}}}": "1x60"},
        f'alertname="BerthGangsAreStuck",job="berth",{WARNING}',
    ),
    "writes pile up": (
        {f'berth_queued_writes{{{A},lane="urgent"}}': "500x60"},
        f'alertname="BerthWritesAreBackedUp",{A},lane="urgent",{WARNING}',
    ),
}


@pytest.fixture(scope="module")
def promtool():
    return find() or pytest.skip("put promtool on PATH")


@pytest.mark.parametrize("case", CASES)
def test_just_the_right_alert_fires(case, promtool, tmp_path):
    changes, alert = CASES[case]
    series = [{"series": k, "values": v} for k, v in (HEALTHY | changes).items() if v]
    expected = [{"labels": f'ALERTS{{alertstate="firing",{alert}}}', "value": 1}] if alert else []
    check = {"expr": 'ALERTS{alertstate="firing"}', "eval_time": "60m", "exp_samples": expected}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(RULES))
    (tmp_path / "test.yaml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [test]})
    )
    ran = subprocess.run(
        [promtool, "test", "rules", "test.yaml"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_every_alert_has_a_case():
    for rule in RULES["groups"][0]["rules"]:
        assert any(rule["alert"] in (alert or "") for _, alert in CASES.values())
