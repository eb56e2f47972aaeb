"""The record as it is stored, and beside what a replica of release 0.1.0 writes."""

import json

import pytest

from berth.kube import kinds
from berth.kube.parse import record as codec
from berth.model import sentences
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.objects import ObjectRef
from berth.model.record import NO_RECORD, Eviction, FailedStep, Record
from berth.model.tasks import ScheduledCondition
from tests.objects import pod
from tests.world import stored

LOAN = Allocation("n1", ObjectRef("", "r", "3"), "scheduling.koordinator.sh/", 1_800_000_000)
PROMISE = Hold(Allocation("n1"), TaskStatus.PIPELINED, 0, PipelineCause.RECLAIM)
WAITS = ScheduledCondition("Unschedulable", "No room.")


def read(record, written_with=WAITS, shows=WAITS, node=None, **changes):
    """What is read of a pod whose record was written with one condition and that shows another."""
    raw = stored(pod("p", node=None if written_with else node))
    conditions = [codec.encode(record, kinds.parse(raw), written_with) | changes]
    if node:
        raw["spec"]["nodeName"] = node
    else:
        said = {"status": "False", "reason": shows.reason, "message": shows.message}
        conditions.append({"type": "PodScheduled", **said})
    raw["status"] = {"conditions": conditions, "nominatedNodeName": shows.node}
    return kinds.parse(raw).record


@pytest.mark.parametrize(
    "record",
    [
        *(Record(PROMISE._replace(cause=cause)) for cause in PipelineCause),
        Record(PROMISE._replace(cause=PipelineCause.AHEAD, start=1_800_000_000)),
        Record(Hold(LOAN, TaskStatus.WAITING, 1_700_000_000), FailedStep.VOLUMES, True),
        Record(failed_step=FailedStep.BINDING),
    ],
)
def test_a_waiting_pods_record_is_read_as_it_was_written(record):
    assert read(record) == record


def test_a_running_pods_record_is_read_as_it_was_written():
    record = Record(Hold(LOAN, TaskStatus.BINDING, 1_700_000_000), None, True, Eviction("u", 3))
    assert read(record, None, node="n1") == record


def test_a_condition_that_was_rewritten_alone_outranks_the_record():
    assert read(Record(PROMISE), shows=WAITS._replace(message="Revoked.")) == NO_RECORD
    moved = PROMISE._replace(allocation=Allocation("n2"))
    shows = ScheduledCondition("Pipelined", sentences.promised(moved), "n2")
    assert read(Record(PROMISE), shows=shows) == Record(moved)


def test_a_loan_applies_only_on_the_node_that_it_was_recorded_for():
    record = Record(Hold(LOAN, TaskStatus.BINDING, 1_700_000_000))
    assert (read(record, node="n1"), read(record, node="n2")) == (record, NO_RECORD)
    assert read(Record(Hold(LOAN, TaskStatus.WAITING, 1)), node="n1") == NO_RECORD


@pytest.mark.parametrize(
    "message",
    [
        *("", "{", "[]", "null", "{}"),
        json.dumps({"version": 3, "gangStarted": True}),
        json.dumps({"version": 2, "gangStarted": "yes"}),
        json.dumps({"version": 2, "hold": {"node": "n1", "status": "?", "cause": "?"}}),
        json.dumps({"version": 2, "eviction": {"gangSize": 2}}),
    ],
)
def test_a_record_that_cannot_be_read_leaves_the_sentences_in_force(message):
    shows = ScheduledCondition("Pipelined", sentences.promised(PROMISE), "n1")
    assert read(Record(gang_started=True), shows, shows, message=message) == Record(PROMISE)
    assert read(Record(gang_started=True), None, node="n1", message=message) == NO_RECORD
