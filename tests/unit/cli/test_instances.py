"""Which configuration a command goes by."""

import pytest

from berth.cli.instances import choose
from berth.kube.parse.scheduler_status import scheduler_status
from berth.kube.parse.values import Invalid
from berth.model.queues import QueueStatus
from berth.model.scheduler_status import Place, SchedulerStatus
from berth.model.settings import Settings
from berth.service import config, publisher


def published(*names, **values):
    return SchedulerStatus(Settings(schedulerNames=names, **values), 100, {}, {})


MAIN = published("berth", "volcano", nodeSelector="pool!=gpu", preemption={"enabled": False})
GPU = published("gpu", nodeSelector="pool=gpu", gangs={"infer": ["Job"]})


def test_with_no_flags_each_name_is_served_by_its_own_instance():
    found = choose([MAIN, GPU], None, None)
    assert [found.serving(name) for name in ("volcano", "gpu")] == [MAIN.settings, GPU.settings]
    assert found.whole.scheduler_names == ("berth", "volcano", "gpu")
    assert (found.whole.node_selector, found.whole.gangs.infer) == ((), {"Job"})


def test_flags_go_first_and_the_shipped_configuration_last(tmp_path):
    (file := tmp_path / "c.yaml").write_text("logLevel: debug")
    assert choose([MAIN], None, file).settings == [Settings(logLevel="debug")]
    assert choose([MAIN, GPU], ["gpu"], None).settings == [GPU.settings]
    assert choose([MAIN], ["other"], None).whole.preemption.enabled
    assert choose([], None, None).settings == [config.load_or_shipped(None)]


def test_what_is_published_reads_back_the_same():
    settings = Settings(
        nodeSelector="a in (b,c),!d,e!=f", fairShare={"halfLife": "1w"}, auditPeriod="1.5ms"
    )
    queues = {"default": QueueStatus({"cpu": 1500}, {}, {"memory": 2**30}, {"cpu": 1500})}
    status = SchedulerStatus(settings, 100, {"a": Place("q", 1, 200), "b": Place("q", 2)}, queues)
    assert scheduler_status(publisher.bounded(status)[0]) == status


def test_a_later_releases_key_is_passed_over_and_its_value_is_named():
    raw, _ = publisher.bounded(MAIN)
    raw["status"]["configuration"]["gangs"]["newKey"] = 1
    assert scheduler_status(raw) == MAIN
    raw["status"]["configuration"]["logLevel"] = "trace"
    with pytest.raises(Invalid, match="logLevel"):
        scheduler_status(raw)


def test_it_is_cut_to_its_size_from_the_back():
    jobs = {f"{n:036}": Place("q" * 253, n + 1, 1e9) for n in range(publisher.MOST_JOBS)}
    raw, size = publisher.bounded(MAIN._replace(jobs=jobs))
    assert publisher.MOST_BYTES / 2 < size <= publisher.MOST_BYTES
    assert list(kept := scheduler_status(raw).jobs) == list(jobs)[: len(kept)]
