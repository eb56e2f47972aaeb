"""`berth check` on configuration files, and the permissions that it asks about."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from berth.check import pools
from berth.check.findings import Check, Fault, Subject
from berth.cli import check_output
from berth.cli.main import app
from berth.kube import preflight
from berth.kube.client.login import Login
from berth.model.objects import Node
from berth.model.settings import Settings
from berth.sandbox.install import shipped


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setattr(Login, "load", lambda *_: pytest.fail("it has read a kubeconfig"))

    def run(*texts, flags=()):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        arguments = ["check", "--config", *map(str, paths), "-o", "json", *flags]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        items = json.loads(result.stdout)["items"]
        return result.exit_code, [f"{each['severity']} {each['field']}" for each in items]

    return run


def pool(name, selector):
    return f"schedulerNames: [{name}]\nnodeSelector: {selector}"


def test_one_file(check):
    assert check((shipped("manifests") / "config.yaml").read_text(), flags=["--strict"]) == (0, [])
    assert check("scorng: {}\ngangs: {holdTimeout: x}") == (
        1,
        ["error gangs.holdTimeout", "error scorng"],
    )
    assert check("logLevel: 'a; b: c'\nx: 1") == (1, ["error logLevel", "error x"])
    assert len(check(f"logLevel: {'a' * 80}\nscoring: {{strategy: b}}")[1]) == 2
    assert check("a: [") == (1, ["error content"])
    assert check("schedulerNames: [Big Pool]") == (1, ["error schedulerNames"])
    assert check("leaderElection: {namespace: a.b}") == (1, ["error leaderElection.namespace"])
    assert check(pool("berth", "a=1,a=2")) == (1, ["error nodeSelector"])


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("pool=gpu", "pool!=gpu", False),
        ("pool=a", "pool=b", False),
        ("pool", "'!pool'", False),
        ("pool in (a,b)", "pool notin (a,b,c)", False),
        ("pool in (a,b)", "pool notin (a)", True),
        ("pool!=a", "pool!=b", True),
        ("pool=a", "zone=b", True),
        ("pool=a", "''", True),
    ],
)
def test_two_pools(check, one, other, overlap):
    found = check(pool("berth", one), pool("second", other))
    assert found == ((1, ["error nodeSelector"]) if overlap else (0, []))


def test_names_strictness_and_what_is_left_out(check):
    shared = pool("berth, volcano", "pool=a"), pool("b, volcano", "pool=b")
    assert check(*shared) == (1, ["error schedulerNames"])
    assert check(*shared, flags=["--ignore", "pool"]) == (0, [])
    assert check(*shared, flags=["--ignore", "scheduler*"]) == (0, [])
    assert check(*shared, flags=["--ignore", "crd"])[0] == 1
    no_primary = pool("a", "pool=a"), pool("b", "pool=b")
    assert check(*no_primary) == (0, ["warning schedulerNames"])
    assert check(*no_primary, flags=["--strict"])[0] == 1


def test_in_a_cluster_only_a_shared_node_is_an_error():
    instances = [
        pools.Instance(Subject("File", name), Settings(schedulerNames=[name], nodeSelector=label))
        for name, label in (("berth", "a"), ("second", "b"))
    ]

    def severities(*labels):
        nodes = [Node(uid=e, name=e, allocatable={}, labels=dict.fromkeys(e, "")) for e in labels]
        return [each.fault.severity for each in pools.findings(instances, nodes)]

    assert severities("a", "b") == ["warning"]
    assert severities("ab") == ["error"]


def test_the_text_is_short_and_cannot_drive_a_terminal(capsys):
    fault = Fault(Check.IGNORED, "spec.\x1b[2J", "Ignored.", "Remove it.")
    found = [fault.of(Subject("Job", f"j{number}", "a"), 2) for number in range(500)]
    check_output.as_text(check_output.Report(found, 0, ["it"]), show_all=False)
    text = capsys.readouterr().out
    assert "\x1b" not in text
    assert "    Job a/j9, 2 pod(s)\n    and 490 more" in text


def test_missing_crds():
    plurals = {each.stem for each in shipped("crds").glob("*.yaml")}
    found = {each.subject.name: each.fault.message for each in preflight.missing_crds(())}
    assert found.keys() == {f"{each}.berth.dev" for each in plurals}
    assert "would not start" in found["queues.berth.dev"]
    assert "would not start" not in found["schedulerstatuses.berth.dev"]
    assert not list(preflight.missing_crds({("berth.dev", each) for each in plurals}))


def test_the_permissions_are_those_of_the_shipped_role():
    documents = yaml.safe_load_all((shipped("manifests") / "rbac.yaml").read_text())
    [rules] = [each["rules"] for each in documents if each["kind"] == "ClusterRole"]
    asked, granted = set(preflight.permissions()), set()
    for rule in rules:
        groups, resources = rule["apiGroups"], rule["resources"]
        here = {(v, g, r) for v in rule["verbs"] for g in groups for r in resources}
        # A rule for several groups also names kinds that do not exist.
        for index, names in enumerate((rule["verbs"], groups, resources)):
            assert {each[index] for each in here & asked} == set(names), rule
        granted |= here
    assert asked <= granted
