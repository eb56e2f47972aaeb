"""Lists and watches decode every field that a parser reads, and no change to the others matters."""

import copy
import json

import pytest

from berth.kube import kinds
from berth.kube.client import deep_json
from berth.kube.informer.ingest import Ingest
from berth.kube.parse import fields
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from tests import objects
from tests.benchmarks import real_sized
from tests.world import stored

ALLOCATED = "berth.dev/reservation-allocated"


class Guarded(dict):
    """An object that fails if it is asked for a field that its shape lacks, present or not."""

    def __init__(self, value, shape, path):
        super().__init__({k: guard(v, shape.get(k), f"{path}.{k}") for k, v in value.items()})
        self._shape, self._path = shape, path

    def _check(self, key):
        assert key in self._shape, f"add {self._path}.{key} to kube/parse/fields.py"

    def get(self, key, default=None):
        self._check(key)
        return super().get(key, default)

    def __getitem__(self, key):
        self._check(key)
        return super().__getitem__(key)

    def __contains__(self, key):
        self._check(key)
        return super().__contains__(key)


def guard(value, shape, path=""):
    if isinstance(shape, list):
        return [guard(each, shape[0], f"{path}[]") for each in value]
    return Guarded(value, shape, path) if isinstance(shape, dict) else value


def elaborate(*, bound):
    """A pod with something in each list, so that the parser looks at every level."""
    raw = stored(real_sized.pod("p", 1, "n1"))
    spec, metadata = raw["spec"], raw["metadata"]
    rules = [{"action": "RestartAllContainers"}]
    spec["initContainers"] = [
        objects.sidecar("s", 1, ports=[80], restartPolicyRules=rules),
        objects.container("i", 1),
    ]
    spec["volumes"] += [
        {"name": "a", "persistentVolumeClaim": {"claimName": "a"}},
        {"name": "b", "ephemeral": {"volumeClaimTemplate": {}}},
    ]
    spec |= {"hostNetwork": True, "hostUsers": False, "resources": {"requests": {"cpu": "9"}}}
    metadata["annotations"][ALLOCATED] = '{"uid":"r"}'
    metadata["managedFields"] = [{"fieldsV1": {"f:metadata": {"f:annotations": {"f:other": {}}}}}]
    raw["status"]["resources"] = {"requests": {"cpu": "10"}}
    raw["status"]["conditions"] += [
        {"type": "DisruptionTarget", "status": "True", "message": "berth: x (for u)"},
        {"type": "PodResizePending", "status": "True", "reason": "Deferred"},
    ]
    if not bound:
        del spec["nodeName"]
    return raw


@pytest.mark.parametrize(
    ("raw", "shape"),
    [
        (elaborate(bound=True), fields.POD),
        (elaborate(bound=False), fields.POD),
        (stored(real_sized.node("n1", 4, "a")), fields.NODE),
    ],
)
def test_a_parser_reads_only_what_is_decoded(raw, shape):
    kind = next(each for each in kinds.KINDS if each.name == raw["kind"])
    line = json.dumps({"type": "ADDED", "object": raw}).encode()
    trimmed = kind.decoders.event.decode(line)["object"]
    assert len(json.dumps(trimmed)) < len(json.dumps(raw))
    assert repr(kind.parse(guard(raw, shape))) == repr(kind.parse(trimmed))


@pytest.mark.parametrize("odd", ['{"f:metadata":5}', '{"f:a":1e999}', r'{"f:\ud800":{}}', "null"])
def test_odd_managed_fields_spoil_no_list(odd):
    raw = stored(objects.pod("p", 1))
    raw["metadata"]["managedFields"] = [{"fieldsV1": "ODD"}]
    page = json.dumps({"items": [raw]}).replace('"ODD"', odd).encode()
    for decoder in (kinds.PODS.decoders.page, deep_json.WHOLE):
        assert kinds.PODS.parse(deep_json.loads(page, decoder)["items"][0]).name == "p"


def edited(raw, edit):
    raw = copy.deepcopy(raw)
    raw["metadata"]["resourceVersion"] = "2"
    edit(raw)
    return raw


def set_ready(raw):
    raw["status"]["conditions"][2]["status"] = "False"


def set_record(raw):
    record = {"type": "berth.dev/Record", "message": '{"version":2,"gangStarted":true}'}
    raw["status"]["conditions"].append(record)


@pytest.mark.parametrize(
    ("edit", "operating", "absorbed"),
    [
        (lambda raw: raw["status"]["containerStatuses"][0].update(restartCount=9), False, True),
        (lambda raw: raw["metadata"]["annotations"].update(note="x"), False, True),
        (set_ready, False, True),
        (set_ready, True, False),
        (set_record, False, False),
        (lambda raw: raw["metadata"]["labels"].update(new="x"), False, False),
        (lambda raw: raw["status"].update(phase="Succeeded"), False, False),
    ],
)
def test_a_change_that_bears_on_nothing_moves_only_the_version(edit, operating, absorbed):
    raw, ingest = stored(real_sized.pod("p", 1, "n1")), Ingest(Ledger(Settings()))
    if operating:
        raw["metadata"]["labels"]["berth.dev/operating-mode"] = "Reservation"
    ingest.put(kinds.PODS, raw)
    ingest.ledger.take_changes()
    ingest.changed.clear()

    assert ingest.absorb(ingest.parse(kinds.PODS, edited(raw, edit))) == absorbed
    assert ingest.ledger.pods.by_uid["uid"].version == (2 if absorbed else 1)
    assert not ingest.changed.is_set()


def test_a_watch_of_claims_keeps_the_cause_of_its_error():
    error = {"status": "Failure", "code": 410, "message": "too old resource version"}
    line = json.dumps({"type": "ERROR", "object": error}).encode()
    assert fields.decoders(fields.DRA).event.decode(line)["object"] == error
