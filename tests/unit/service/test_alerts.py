"""The alert rules, run by promtool on made-up series."""

import json
import re
import subprocess

import pytest
import yaml

from berth.sandbox.install import shipped
from tests.promtool import find

RULES = yaml.safe_load((shipped("manifests") / "monitoring" / "alerts.yaml").read_text())["spec"]
A, B = 'job="berth",pod="a"', 'job="berth-gpu",pod="b"'
CPU = 'resource="cpu"'
ALLOCATABLE = f'berth_flavor_resources{{{A},{CPU},flavor="f",state="allocatable"}}'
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
    f'berth_queue_broken_gangs{{{A},queue="q"}}': "0x39 1x20",
    f'berth_queue_starved_pods{{{A},queue="q"}}': "0x49 3x10",
    f'berth_queue_budget_hours{{{A},{CPU},queue="q",state="limit"}}': "100x60",
    f'berth_queue_budget_hours{{{A},{CPU},queue="q",state="spent"}}': "30+1x60",
    f'berth_queue_flavor_resources{{{A},{CPU},flavor="f",queue="q",state="deserved"}}': "8x60",
    f'berth_queue_flavor_resources{{{A},{CPU},flavor="no",queue="q",state="deserved"}}': "0x60",
    ALLOCATABLE: "8x60",
    f"berth_overallocated_devices{{{A}}}": "0x60",
    f'berth_devices{{{A},driver="d",state="free"}}': "90x60",
    f'berth_devices{{{A},driver="d",state="unusable"}}': "9x60",
    f'berth_claim_writes_total{{{A},operation="allocate",result="written"}}': "0+100x60",
    f'berth_claim_writes_total{{{A},operation="allocate",result="failed"}}': "0+1x60",
}
GPU_POOL = 'alertname="BerthHasNoLeader",job="berth-gpu",severity="critical"'
WARNING = 'severity="warning"'
OVERPROMISED = f'alertname="BerthFlavorIsOverpromised",flavor="f",{CPU},{WARNING}'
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
    "a gang stays broken": (
        {f'berth_queue_broken_gangs{{{A},queue="q"}}': "1x60"},
        f'alertname="BerthGangsAreBroken",job="berth",queue="q",{WARNING}',
    ),
    "a queue starves, over a takeover": (
        {
            f'berth_queue_starved_pods{{{A},queue="q"}}': "3x54 stale",
            'berth_queue_starved_pods{job="berth",pod="standby",queue="q"}': "0x54 3x5",
        },
        f'alertname="BerthQueueIsStarved",job="berth",queue="q",{WARNING}',
    ),
    "a budget runs out": (
        {f'berth_queue_budget_hours{{{A},{CPU},queue="q",state="spent"}}': "31+1x60"},
        f'alertname="BerthQueueBudgetIsNearlySpent",job="berth",queue="q",{CPU},severity="info"',
    ),
    "a flavor has lost nodes": ({ALLOCATABLE: "8x9 4x50"}, OVERPROMISED),
    "a flavor has lost every node": ({ALLOCATABLE: "8x9 stale"}, OVERPROMISED),
    "a device is given twice": (
        {f"berth_overallocated_devices{{{A}}}": "1x60"},
        'alertname="BerthDevicesAreOverallocated",job="berth",severity="critical"',
    ),
    "devices fail": (
        {f'berth_devices{{{A},driver="d",state="unusable"}}': "11x60"},
        f'alertname="BerthDevicesAreUnusable",job="berth",driver="d",{WARNING}',
    ),
    "claims cannot be written": (
        {f'berth_claim_writes_total{{{A},operation="allocate",result="failed"}}': "0+20x60"},
        f'alertname="BerthClaimWritesAreFailing",job="berth",{WARNING}',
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


def test_the_dashboards_queries_are_promql(promtool, tmp_path):
    panels = json.loads((shipped("manifests") / "monitoring/dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    rules = [{"record": "q", "expr": re.sub(r"\$__\w+", "5m", each)} for each in queries]
    (tmp_path / "rules.yaml").write_text(
        yaml.safe_dump({"groups": [{"name": "g", "rules": rules}]})
    )
    subprocess.run([promtool, "check", "rules", "--lint=none", tmp_path / "rules.yaml"], check=True)


def test_every_alert_has_a_case():
    for rule in RULES["groups"][0]["rules"]:
        assert any(rule["alert"] in (alert or "") for _, alert in CASES.values())
