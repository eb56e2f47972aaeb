"""The text output of `explain`."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from rich.console import Console
from rich.padding import Padding

from berth.cli import device_words, job_text, queue_text, words
from berth.cli.answers import Answer
from berth.cli.terminal import at_most, new_console, plain, show, show_facts
from berth.cli.words import amount, amounts, counted, moment, some
from berth.explain.cluster import WindowView
from berth.explain.tasks import Explanation, GangProgress, Verdict
from berth.model.pods import Pod
from berth.model.scheduler_status import Place
from berth.model.times import NEVER

_MOST_IN_A_LINE = 3
_VERDICTS = {
    Verdict.FITS: ("fits", "green"),
    Verdict.PIPELINED: ("has room promised", "cyan"),
    Verdict.WAITING: ("waits", "yellow"),
    Verdict.PLACED: ("is placed", "green"),
    Verdict.ENDED: ("has ended", "dim"),
    Verdict.OTHER_SCHEDULER: ("is another scheduler's", "magenta"),
}


def explanations(answer: Answer) -> None:
    console, is_first = new_console(), True
    has_line = bool(answer.queue or answer.window)
    if answer.queue:
        queue_text.queue_detail(answer.queue)
    if answer.window:
        _window(console, answer.window)
    if has_line and answer.jobs:
        console.print("\nWaiting")
        job_text.table(console, answer.jobs, with_namespaces=True)
    places = {pod.uid: job.place for job in answer.jobs for pod in job.waiting}
    for document, alike in islice(_grouped(answer), _MOST_IN_A_LINE if has_line else None):
        if has_line or not is_first:
            console.print()
        first, (verb, colour), is_first = alike[0], _VERDICTS[alike[0].verdict], False
        heading = plain(_subject(document, alike), "bold") + plain(" ")
        heading += plain(verb + (f": {first.reason}" if _adds_to_verdict(first) else ""), colour)
        console.print(heading)
        nodes = some(list(dict.fromkeys(each.node for each in alike)))
        show(console, Padding(plain(_message(first, nodes)), (0, 0, 0, 2)))
        facts = _evidence(alike, places.get(first.task.uid))
        show_facts(console, ((k, v if k == "Requests" else at_most(v)) for k, v in facts))
    # A pod that has gone has told of its last eviction already.
    is_told = any(not found.task.requests for _, found in answer.items)
    evictions = [f"{moment(each.at)}: {each.message}" for each in answer.evictions[is_told:]]
    if not answer.items and not has_line:
        for note in answer.notes:
            show(console, plain(note))
    if evictions:
        console.print("\nEvictions", style="bold")
    for line in at_most(evictions):
        show(console, Padding(plain(line), (0, 0, 0, 2)))
    for note in answer.notes if answer.items or has_line else ():
        show(console, plain(f"Note: {note}", "dim"))


def _window(console: Console, view: WindowView) -> None:
    window, status = view.window, view.window.status
    console.print(plain(f"MaintenanceWindow {window.name}", "bold") + plain(f" is {status.phase}"))
    if status.drained:
        show(console, Padding(plain(status.drained.message), (0, 0, 0, 2)))
    if window.problem:
        return
    in_the_way = [
        f"{each.kind} {'/'.join(filter(None, (each.namespace, each.name)))} on {each.node}: "
        f"{each.reason}, {_until(each.until)}"
        for each in status.in_the_way
    ]
    if more := status.remaining - len(in_the_way):
        in_the_way.append(f"and {more} more")
    facts = [
        ("Starts", [moment(window.starts) + ", and evicts what is left" * window.evicts]),
        ("Ends", [moment(window.ends)]),
        ("Nodes", [some(view.nodes) or "none"]),
        ("In the way", in_the_way),
        ("Empty at", [moment(status.empty_at)] * bool(in_the_way)),
    ]
    show_facts(console, facts)


def _until(time: float) -> str:
    return "end unknown" if time == NEVER else f"until {moment(time)}"


def _message(found: Explanation, nodes: str) -> str:
    """With these in place of its own node."""
    if not found.node:
        return found.message
    own = rf"(?:(?<= on )|(?<= to )){re.escape(found.node)}"
    return re.sub(own, lambda _: nodes, found.message, count=1)


def _grouped(answer: Answer) -> Iterator[tuple[str, list[Explanation]]]:
    """Group consecutive pods of one workload or gang that have the same result."""

    def likeness(item: tuple[str, Explanation]) -> tuple[str, object]:
        document, found = item
        if document.startswith("Pod ") and found.task.gang:
            document = f"Gang {found.task.gang.name}"
        message = _message(found, "")
        asks = found.task.stated_requests, found.requests
        return document, (found.verdict, found.reason, message, asks)

    for (document, _), items in groupby(answer.items, likeness):
        yield document, [found for _, found in items]


def _subject(document: str, alike: list[Explanation]) -> str:
    task = alike[0].task
    if document in ("", f"{words.kind_of(task)} {task.name}"):
        return words.title(task)
    each = "each of " * (len(alike) > 1)
    noun = "pod" if isinstance(task, Pod) else "Reservation"
    return f"{document}: {each}{counted(len(alike), noun)}"


def _adds_to_verdict(found: Explanation) -> bool:
    return bool(found.reason) and found.verdict is Verdict.WAITING


def _evidence(alike: list[Explanation], place: Place | None) -> Iterator[tuple[str, list[str]]]:
    found, task = alike[0], alike[0].task
    queue = f", queue {found.queue}" if found.queue else ""
    priority = f"; priority {task.priority}" if isinstance(task, Pod) else ""
    if not task.requests:
        return
    yield "Asks for", [f"{amounts(task.stated_requests)}{priority}{queue}"]
    yield "Requests", [line for each in found.requests for line in device_words.request(each)]
    yield (
        "Missing",
        [f"ResourceClaimTemplate {task.namespace}/{e}" for e in found.missing_templates],
    )
    yield "Devices", device_words.given(alike)
    if found.gang:
        yield "Gang", [_gang_progress(found.gang)]
    waits = found.verdict in (Verdict.WAITING, Verdict.PIPELINED)
    if place and waits:
        yield "Position", [f"{place.position} in queue {place.queue}"]
    if waits and (place or (found.verdict is Verdict.PIPELINED and found.nodes is not None)):
        yield "Expected start", [moment(found.start)]
    yield (
        "Awaits",
        [
            f"{each.pod.path} on {each.pod.node}, {words.ACTIVITIES[each.activity]}, "
            + _until(each.until)
            for each in found.awaits
        ],
    )
    yield (
        "Moves",
        [
            f"{each.pod.namespace}/{each.pod.name}"
            + (
                f" from {each.origin} to {each.node or 'any node'}"
                if each.until
                else ", moved already"
            )
            for each in found.moves
        ],
    )
    of = counted(found.nodes or 0, "node")
    yield "Blocked on", [f"{count} of {of}: {reason}" for reason, count in found.blockers]
    yield "Nearest", [f"{e.node} is short of {device_words.shortage(e)}" for e in found.misses]
    for miss in found.misses[:1]:
        yield (
            f"On {miss.node}",
            [
                f"{pod.path} of queue {queue or '?'} has {amounts(pod.stated_requests)}, "
                + _until(until)
                for pod, queue, until in miss.occupants
            ],
        )
    yield "Taken", device_words.taken(found.misses)
    yield (
        "In the way",
        [
            f"{words.title(held.holder)} holds {', '.join(device_words.room(held))} "
            f"on {held.node}: {words.purpose(held)}; {words.until(held)}"
            for held in found.in_the_way
        ],
    )
    if limit := found.limit:
        used, most, asked = (
            amount(limit.resource, each) for each in (limit.used, limit.limit, limit.requested)
        )
        uses = f"{limit.queue} uses {used} of {most} {limit.resource}{limit.scope.suffix}"
        yield "Queue limit", [f"{uses}, and this asks for {asked}"]
    if task.schedulable and task.condition and task.condition.message != found.message:
        yield "Last recorded", [f"{task.condition.reason}: {task.condition.message}"]


def _gang_progress(gang: GangProgress) -> str:
    needs = "" if gang.minimum is None else f" needs {gang.minimum}"
    text = f"{gang.name}{needs}: {gang.started} started, {gang.waiting} waiting"
    return text if gang.fitting is None else f"{text}, room found for {gang.fitting}"
