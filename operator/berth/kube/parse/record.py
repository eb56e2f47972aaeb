"""The record as it is stored: JSON in the message of a pod condition of Berth's own.

Only who may write a pod's status can change it. The format is described in docs/stored-data.md.
"""

import json
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

from berth.kube.parse import claims
from berth.kube.parse.values import Invalid, Json, instant, json_annotation, nanos, round_up
from berth.model import sentences
from berth.model.claims import ClaimAllocation
from berth.model.gangs import LARGEST_GANG
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.moves import Move
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.record import NO_RECORD, Eviction, ExpectedRoom, ExpectedShape, FailedStep, Record
from berth.model.resources import as_number, is_extended
from berth.model.tasks import ScheduledCondition
from berth.model.times import NEVER, timestamp

T = TypeVar("T")

CONDITION = "berth.dev/Record"
VERSION = 2

_STATUSES = {
    TaskStatus.PIPELINED: "pipelined",
    TaskStatus.WAITING: "assumed",
    TaskStatus.BINDING: "binding",
}
_CAUSES = {
    PipelineCause.AHEAD: "starvation",
    PipelineCause.RELEASE: "release",
    PipelineCause.PREEMPTION: "preemption",
    PipelineCause.RECLAIM: "reclaim",
    PipelineCause.HAND_OVER: "hand-over",
    PipelineCause.MOVE: "move",
}
_SCHEMA = {
    "version": int,
    "writtenWith": str,
    "hold": {
        **dict.fromkeys(("node", "status", "cause", "since", "start", "borrowedUntil"), str),
        "source": dict.fromkeys(("namespace", "name", "uid", "prefix"), str),
        "willEvict": bool,
        "victims": [str],
        "claims": [{"key": str, "node": str, "uncharged": bool, "devices": [claims.STORED_DEVICE]}],
    },
    "failedStep": str,
    "gangStarted": bool,
    "tooLarge": bool,
    "eviction": {"for": str, "gangSize": int},
    "expected": {
        "room": [{"requests": {str: (int, float)}, "nodes": {str: int}}],
        **{"total": {str: (int, float)}, "cause": str, "until": str},
    },
    "moves": [
        {
            **dict.fromkeys(("namespace", "name", "uid", "controller", "since", "until"), str),
            **dict.fromkeys(("from", "to", "queue"), str),
            **{"ordinal": int, "priority": int, "requests": {str: (int, float)}},
        }
    ],
}


def encode(record: Record, pod: Pod, condition: ScheduledCondition | None) -> Json:
    """The entry for a strategic merge patch of the pod's conditions.

    `condition` is what a waiting pod will show once the patch has landed.
    """
    if record == NO_RECORD:
        return {"type": CONDITION, "$patch": "delete"}
    eviction = record.eviction
    fields = _given(
        version=VERSION,
        writtenWith=None if pod.node else _digest(condition),
        hold=record.hold and _encode_hold(record.hold),
        failedStep=record.failed_step,
        gangStarted=record.gang_started,
        tooLarge=record.too_large,
        eviction=eviction and _given(**{"for": eviction.preemptor}, gangSize=eviction.gang_size),
        expected=record.expected and _encode_expected(record.expected),
        moves=list(map(_encode_move, record.moves)),
    )
    message = json.dumps(fields, separators=(",", ":"))
    return {"type": CONDITION, "status": "True", "reason": "Recorded", "message": message}


def of_waiting(conditions: Json, condition: ScheduledCondition | None) -> Record:
    """A waiting pod's record. `conditions` are its own, by type.

    Release 0.1.0 rewrites the `PodScheduled` condition and leaves the record as it was. So the
    record names the condition that it was written with, and beside any other the sentences count.
    """
    written_with, record = _decode(conditions)
    if written_with and written_with == _digest(condition):
        return record
    said = sentences.read_condition(condition) if condition else NO_RECORD
    return said._replace(failed_step=record.failed_step) if record.failed_step else said


def of_bound(conditions: Json, node: str, marked_for: str) -> Record:
    """A bound pod's record. `marked_for` is the preemptor that its `DisruptionTarget` names."""
    written_with, record = _decode(conditions)
    if written_with:  # It is from before the Binding.
        record = record.once_bound(node)
    if marked_for and not (record.eviction and record.eviction.preemptor == marked_for):
        return record._replace(eviction=Eviction(marked_for, None))
    return record


def _decode(conditions: Json) -> tuple[str, Record]:
    condition = conditions.get(CONDITION)
    return ("", NO_RECORD) if condition is None else _parse(condition.get("message", ""))


@lru_cache(maxsize=2048)  # Each later event of a pod repeats its record.
def _parse(message: str) -> tuple[str, Record]:
    """A record that is malformed, or of another version, counts as none."""
    try:
        raw = json_annotation(message, _SCHEMA, CONDITION)
        if raw["version"] != VERSION:
            return "", NO_RECORD
        eviction = raw.get("eviction")
        return raw.get("writtenWith", ""), Record(
            _decode_hold(raw["hold"]) if "hold" in raw else None,
            FailedStep(raw["failedStep"]) if "failedStep" in raw else None,
            raw.get("gangStarted", False),
            Eviction(eviction["for"], eviction.get("gangSize")) if eviction else None,
            _decode_expected(raw["expected"]) if "expected" in raw else None,
            raw.get("tooLarge", False),
            tuple(map(_decode_move, raw.get("moves", ()))),
        )
    except (Invalid, KeyError, ValueError):
        return "", NO_RECORD


def _encode_hold(hold: Hold) -> Json:
    node, source, prefix, borrowed_until, _, devices = hold.allocation
    return _given(
        node=node,
        status=_STATUSES[hold.status],
        cause=_CAUSES[hold.cause],
        since=hold.since and timestamp(hold.since),
        start=hold.start is not None and timestamp(hold.start),
        borrowedUntil=borrowed_until != NEVER and timestamp(borrowed_until),
        willEvict=hold.will_evict,
        victims=hold.victims,
        claims=list(map(_encode_claim, devices)),
        source=source
        and _given(namespace=source.namespace, name=source.name, uid=source.uid, prefix=prefix),
    )


def _decode_hold(raw: Json) -> Hold:
    allocation = Allocation(raw["node"])
    if source := raw.get("source"):
        ref = ObjectRef(source.get("namespace", ""), source["name"], source["uid"])
        allocation = Allocation(raw["node"], ref, source["prefix"])
    if "borrowedUntil" in raw:
        allocation = allocation._replace(borrowed_until=instant(raw["borrowedUntil"]))
    return Hold(
        allocation._replace(devices=tuple(map(_decode_claim, raw.get("claims", ())))),
        _named(_STATUSES, raw["status"]),
        instant(raw["since"]) if "since" in raw else 0,
        _named(_CAUSES, raw["cause"]),
        instant(raw["start"]) if "start" in raw else None,
        will_evict=raw.get("willEvict", False),
        victims=tuple(raw.get("victims", ())),
    )


def _encode_claim(claim: ClaimAllocation) -> Json:
    devices = list(map(claims.stored, claim.results))
    return _given(key=claim.key, node=claim.node, uncharged=not claim.charged, devices=devices)


def _decode_claim(raw: Json) -> ClaimAllocation:
    results = tuple(map(claims.from_stored, raw.get("devices", ())))
    return ClaimAllocation(raw["key"], results, raw.get("node", ""), not raw.get("uncharged"))


def _encode_expected(expected: ExpectedRoom) -> Json:
    return _given(
        room=[
            {"requests": _encode_amounts(e.requests), "nodes": dict(e.nodes)}
            for e in expected.shapes
        ],
        total=_encode_amounts(expected.total),
        cause=_CAUSES[expected.cause],
        until=expected.until != NEVER and timestamp(expected.until),
    )


def _decode_expected(raw: Json) -> ExpectedRoom:
    shapes = tuple(
        ExpectedShape(_decode_amounts(each["requests"]), tuple(each["nodes"].items()))
        for each in raw["room"]
    )
    amounts = [amount for each in shapes for _, amount in (*each.requests, *each.nodes)]
    if min(amounts, default=1) < 1 or sum(n for e in shapes for _, n in e.nodes) > LARGEST_GANG:
        raise Invalid("the expected room is out of range")
    until = instant(raw["until"]) if "until" in raw else NEVER
    total = _decode_amounts(raw["total"])
    return ExpectedRoom(shapes, total, _named(_CAUSES, raw["cause"]), until)


def _encode_move(move: Move) -> Json:
    fields = _given(
        **{"namespace": move.pod.namespace, "name": move.pod.name, "uid": move.pod.uid},
        controller=move.controller,
        since=timestamp(move.since),
        until=move.until and timestamp(move.until),
        **{"from": move.origin, "to": move.node},
        queue=move.queue,
        priority=move.priority,
        requests=_encode_amounts(move.requests),
    )
    return fields if move.ordinal is None else fields | {"ordinal": move.ordinal}


def _decode_move(raw: Json) -> Move:
    return Move(
        ObjectRef(raw["namespace"], raw["name"], raw["uid"]),
        raw["controller"],
        instant(raw["since"]),
        instant(raw["until"]) if "until" in raw else 0,
        raw.get("ordinal"),
        raw.get("from", ""),
        raw.get("to", ""),
        raw.get("queue", ""),
        raw.get("priority", 0),
        _decode_amounts(raw.get("requests", {})),
    )


def _encode_amounts(amounts: Iterable[tuple[str, int]]) -> Json:
    """Devices are stored as a number of them, and the rest as the ledger counts it."""
    return {name: as_number(name, n) if is_extended(name) else n for name, n in amounts}


def _decode_amounts(raw: Json) -> tuple[tuple[str, int], ...]:
    if any(isinstance(n, float) and not is_extended(name) for name, n in raw.items()):
        raise Invalid("only devices come in fractions")
    return tuple(
        (name, round_up(name, nanos(n, name)) if is_extended(name) else n)
        for name, n in sorted(raw.items())
    )


def _named(names: Mapping[T, str], name: str) -> T:
    return {each: value for value, each in names.items()}[name]


def _given(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value}


def _digest(condition: ScheduledCondition | None) -> str:
    return f"{zlib.crc32(json.dumps(condition).encode()):08x}"
