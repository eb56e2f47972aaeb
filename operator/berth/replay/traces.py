"""Node and job lists, in the columns of Alibaba's 2023 GPU trace and a few more."""

from berth.model.gangs import LARGEST_GANG
from berth.model.objects import Node
from berth.model.resources import MILLI
from berth.model.times import NEVER, parse_duration
from berth.model.topology import ANYWHERE, Level, TopologyRule
from berth.replay import sacct, tables
from berth.replay.tables import Clock, Row
from berth.replay.workload import RACK, History, Job, Member, node

_STATED = "expected_runtime"
_JOB_COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time")
_POD_COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
_OPTIONAL_JOB_COLUMNS = (
    *("scheduled_time", "gpu_spec", "gang", "queue", "priority", _STATED),
    *("pods", "same_rack", "rack"),
)
_RACK_ALIASES = ("rack_id", "rack_name")
_NODE_ALIASES = {
    "sn": ("name", "node", "node_name", "hostname"),
    "gpu": ("gpus", "num_gpu"),
    "model": ("gpu_model", "gpu_type"),
    "rack": _RACK_ALIASES,
}
_JOB_ALIASES = {
    "creation_time": ("submit_time", "submitted", "submit"),
    "scheduled_time": ("start_time", "started", "start"),
    "deletion_time": ("end_time", "ended", "end"),
    "gpu_spec": ("gpu_model", "gpu_type"),
    "queue": ("team",),
    "pods": ("count", "replicas", "num_pods", "pod_count"),
    "same_rack": ("one_rack", "single_rack"),
    "rack": _RACK_ALIASES,
}
_DAY_NUMBERS = range(36526, 55153)
"""What a spreadsheet stores for the years 2000 to 2050."""
_ONE_RACK = {
    **dict.fromkeys(("yes", "true", "same", "required"), TopologyRule(required=Level(RACK))),
    **dict.fromkeys(("no", "false", "any", ""), ANYWHERE),
    "preferred": TopologyRule(preferred=Level(RACK)),
}
_SHORT = {"0": "no", "n": "no", "1": "yes", "y": "yes"}
"""In the column `rack`, these are names."""


def nodes(file: str, data: bytes) -> tuple[Node, ...]:
    found: dict[str, Node] = {}
    required = "sn", "cpu_milli", "memory_mib", "gpu"
    for row in tables.read(file, data, required, ("model", "rack"), _NODE_ALIASES):
        if (name := row.required("sn")) in found:
            raise row.error("sn", f"{name} is listed twice")
        capacity = row.whole("cpu_milli", least=1), row.whole("memory_mib"), row.whole("gpu")
        labels = row.text("model").casefold(), row.text("rack").casefold()
        found[name] = node(name, *capacity, *labels)
    return tuple(found.values())


def history(file: str, data: bytes) -> History:
    """The jobs of a list in CSV, or of the output of sacct."""
    found = sacct.read(file, tables.decode(file, data)) or History(jobs(file, data))
    times = [each for job in found.jobs for each in (job.submitted, job.submitted + job.duration)]
    if any(each % 1 for each in times) and all(int(each) in _DAY_NUMBERS for each in times):
        note = "Times are read as seconds, but look like a spreadsheet's days. Save dates as ISO."
        return found._replace(notes=(*found.notes, note))
    return found


def jobs(file: str, data: bytes) -> tuple[Job, ...]:
    """Rows of one gang make one job."""
    found: dict[str | int, Job] = {}
    clock = Clock()
    for row in tables.read(file, data, _JOB_COLUMNS, _OPTIONAL_JOB_COLUMNS, _JOB_ALIASES):
        job, key = _job(row, clock), row.text("gang") or row.number
        if gang := found.get(key):
            in_rack = "same_rack" if "same_rack" in row.cells else "rack"
            for column, field in {
                "queue": "queue",
                "priority": "priority",
                in_rack: "topology",
            }.items():
                if getattr(job, field) != getattr(gang, field):
                    raise row.error(column, f"it differs from the other rows of gang {key}")
            job = gang.joined(job)
        if len(job.members) > LARGEST_GANG:
            raise row.error("gang", f"a gang may have at most {LARGEST_GANG} pods")
        found[key] = job
    return tuple(found.values())


def pods(file: str, data: bytes) -> tuple[Member, ...]:
    """Each pod by itself, with its share of a GPU."""
    rows = tables.read(file, data, _POD_COLUMNS, ("gpu_spec", "pods"), _JOB_ALIASES)
    return tuple(each for row in rows for each in [_sharing(row)] * _count(row))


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


def _count(row: Row) -> int:
    count = row.whole("pods", least=1) if row.text("pods") else 1
    if count > LARGEST_GANG:
        raise row.error("pods", f"a gang may have at most {LARGEST_GANG} pods")
    return count


def _racks(row: Row) -> tuple[str, TopologyRule]:
    """The rack that the row names, and whether its gang must stay in one. `rack` may say either."""
    rack, same = row.text("rack").casefold(), row.text("same_rack").casefold()
    if rack in _ONE_RACK:
        rack, same = "", same or rack
    if (rule := _ONE_RACK.get(_SHORT.get(same, same))) is None:
        raise row.error("same_rack", f"{same[:40]!r} is not yes, no or preferred")
    return rack, rule


def _job(row: Row, clock: Clock) -> Job:
    name, (rack, topology) = row.required("name"), _racks(row)
    members = (_member(row)._replace(rack=rack),) * _count(row)
    began = "scheduled_time" if row.text("scheduled_time") else "creation_time"
    submitted, start, end = (clock.time(row, e) for e in ("creation_time", began, "deletion_time"))
    if end < start:
        raise row.error("deletion_time", f"it is before {row.headings[began]}")
    return Job(
        row.text("gang") or name,
        members,
        submitted,
        duration=end - start,
        stated=_stated(row) if _STATED in row.cells else end - start,
        queue=row.text("queue").lower(),
        priority=row.whole("priority", least=-(2**31)) if row.text("priority") else 0,
        topology=topology,
        recorded_wait=max(start - submitted, 0) if row.text("scheduled_time") else None,
    )


def _stated(row: Row) -> float:
    if not (text := row.text(_STATED)):
        return NEVER
    if not text[-1].isalpha():
        return row.real(_STATED)
    try:
        return parse_duration(text.lower().replace(" ", ""))
    except ValueError as error:
        raise row.error(_STATED, f"{text[:40]!r} {error}") from None
