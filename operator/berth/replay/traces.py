"""Node and job lists, in the columns of Alibaba's 2023 GPU trace and a few more."""

from dataclasses import replace

from berth.model.objects import Node
from berth.model.resources import MILLI
from berth.model.times import NEVER, parse_duration
from berth.replay import tables
from berth.replay.tables import Row
from berth.replay.workload import Job, Member, node

_STATED = "expected_runtime"
_JOB_COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time")
_POD_COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
_OPTIONAL_JOB_COLUMNS = ("scheduled_time", "gpu_spec", "gang", "queue", "priority", _STATED)


def nodes(file: str, data: bytes) -> tuple[Node, ...]:
    found: dict[str, Node] = {}
    for row in tables.read(file, data, ("sn", "cpu_milli", "memory_mib", "gpu"), ("model",)):
        if (name := row.required("sn")) in found:
            raise row.error("sn", f"{name} is listed twice")
        capacity = row.whole("cpu_milli", least=1), row.whole("memory_mib"), row.whole("gpu")
        found[name] = node(name, *capacity, row.text("model").casefold())
    return tuple(found.values())


def jobs(file: str, data: bytes) -> tuple[Job, ...]:
    """Rows of one gang make one job, which arrives with its last member and runs as its longest."""
    found: dict[str | int, Job] = {}
    for row in tables.read(file, data, _JOB_COLUMNS, _OPTIONAL_JOB_COLUMNS):
        job, key = _job(row), row.text("gang") or row.number
        if gang := found.get(key):
            for column in ("queue", "priority"):
                if getattr(job, column) != getattr(gang, column):
                    raise row.error(column, f"it differs from the other rows of gang {key}")
            job = replace(
                gang,
                members=gang.members + job.members,
                submitted=max(gang.submitted, job.submitted),
                duration=max(gang.duration, job.duration),
                stated=max(gang.stated, job.stated),
            )
        found[key] = job
    return tuple(found.values())


def pods(file: str, data: bytes) -> tuple[Member, ...]:
    """Each row as a pod by itself, with its share of a GPU."""
    return tuple(map(_sharing, tables.read(file, data, _POD_COLUMNS, ("gpu_spec",))))


def _sharing(row: Row) -> Member:
    row.required("name")
    member = _member(row)
    if not (member.gpus and row.text("gpu_milli")):
        return member
    if (share := row.whole("gpu_milli", least=1)) > MILLI:
        raise row.error("gpu_milli", f"it is more than {MILLI}, which is a whole GPU")
    if share < MILLI and member.gpus > 1:
        raise row.error("gpu_milli", "a pod with several GPUs must take them whole")
    return member._replace(share=share)


def _member(row: Row) -> Member:
    models = frozenset(each.strip() for each in row.text("gpu_spec").casefold().split("|")) - {""}
    return Member(row.whole("cpu_milli"), row.whole("memory_mib"), row.whole("num_gpu"), models)


def _job(row: Row) -> Job:
    name, member = row.required("name"), _member(row)
    began = "scheduled_time" if row.text("scheduled_time") else "creation_time"
    submitted, duration = row.real("creation_time"), row.real("deletion_time") - row.real(began)
    if duration < 0:
        raise row.error("deletion_time", f"it is before {began}")
    priority = row.whole("priority", least=-(2**31)) if row.text("priority") else 0
    stated = _stated(row) if _STATED in row.cells else duration
    name = row.text("gang") or name
    return Job(name, (member,), submitted, duration, stated, row.text("queue").lower(), priority)


def _stated(row: Row) -> float:
    if not (text := row.text(_STATED)):
        return NEVER
    if not text[-1].isalpha():
        return row.real(_STATED)
    try:
        return parse_duration(text.lower().replace(" ", ""))
    except ValueError as error:
        raise row.error(_STATED, f"{text[:40]!r} {error}") from None
