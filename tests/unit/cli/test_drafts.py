"""Which files `explain -f` refuses because it judged nothing, and what it asks the cluster for."""

import pytest
import typer
import yaml

from berth.cli import drafts
from berth.cli.reading import Target
from tests.objects import deployment, manifest, node, pod, queue
from tests.unit.cli.test_workload_manifests import recipe, task, volcano_job
from tests.unit.explain.test_explain import listed
from tests.world import World

POD, AGENT = pod("p", 1), deployment(pod("agent", 1)) | {"kind": "DaemonSet"}
NONE = deployment(pod("web", 1), 0)


@pytest.fixture
def targets(monkeypatch):
    """Those that were read. Each is a cluster of one node."""
    found = []

    def read(target, _):
        found.append(target)
        return listed(World(node("a"))), [], "default"

    monkeypatch.setattr(drafts, "read", read)
    return found


@pytest.fixture
def explain(tmp_path, targets):
    def run(*files):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(files))]
        for path, manifests in zip(paths, files, strict=True):
            path.write_text(yaml.safe_dump_all(manifests) or "# nothing\n")
        return drafts.for_files(Target(None, None, None, None), paths, None)

    return run


@pytest.mark.parametrize(
    ("files", "file", "cause"),
    [
        ([[]], 0, "It is empty."),
        ([[POD], []], 1, "It is empty."),
        ([[queue("q"), manifest("v1", "Service", "s")]], 0, "There is only: Queue, Service."),
        ([[AGENT]], 0, "DaemonSet agent is left out"),
        ([[POD], [queue("q"), AGENT]], 1, "DaemonSet agent is left out"),
        ([[NONE], [POD]], 0, "Deployment web has 0 replicas."),
        ([[recipe("LeaderWorkerSet", replicas=0)]], 0, "LeaderWorkerSet serve has 0 replicas."),
    ],
)
def test_a_file_of_which_nothing_is_judged_fails(explain, capsys, files, file, cause):
    with pytest.raises(typer.Exit) as raised:
        explain(*files)
    printed = capsys.readouterr()
    assert (raised.value.exit_code, printed.out) == (1, "")
    assert f"{file}.yaml makes a pod" in printed.err
    assert cause in printed.err


@pytest.mark.parametrize(
    ("files", "left_out"),
    [
        ([[queue("q")], [POD]], []),
        ([[POD], [POD]], []),
        ([[POD, NONE]], []),
        ([[POD, AGENT]], ["DaemonSet agent"]),
    ],
)
def test_other_files_are_answered(explain, files, left_out):
    found = explain(*files)
    assert [each.verdict for _, each in found.items] == ["fits"]
    assert [each.document for each in found.left_out] == left_out


@pytest.mark.parametrize(
    ("workload", "name"),
    [
        (recipe("RayCluster"), "berth"),
        (recipe("SparkApplication"), "volcano"),
        (volcano_job(task("w", 1)), "volcano"),
        (volcano_job(task("w", 1), schedulerName="gpu"), "gpu"),
    ],
)
def test_it_asks_for_the_pool_that_the_files_name(explain, targets, workload, name):
    explain([queue("q"), workload])
    assert [each.serving for each in targets] == [name]
