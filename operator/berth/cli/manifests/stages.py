"""Add a file's pods to a dry run in the order in which their controllers would make them."""

from collections import defaultdict
from dataclasses import replace

from berth.cli.manifests.controllers.base import Dependency, Wait
from berth.cli.manifests.dry_apply import DryApplyResult
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer, Explanation, Verdict
from berth.ledger.ledger import Ledger
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.tasks import Reason, Task

_RUNS = (Verdict.FITS, Verdict.PLACED, Verdict.OTHER_SCHEDULER)
"""Another scheduler's pod is taken to run, so that Berth's pods after it are judged."""


def explain(ledger: Ledger, applied: DryApplyResult) -> list[tuple[str, Explanation]]:
    """A stage ends when no more pods are made. Its verdicts stand, and awaited pods complete."""
    dry_run = DryRunScheduler(ledger)
    tasks = {task.uid: task for _, task in applied.tasks}
    late: dict[Wait, list[Object]] = defaultdict(list)
    for each in applied.objects:
        if each.uid in applied.waits:
            late[applied.waits[each.uid]].append(each)
    dry_run.add([each for each in applied.objects if each.uid not in applied.waits])
    found: dict[str, Explanation] = {}
    complete: set[str] = set()
    while True:
        explainer = Explainer(dry_run)
        unmade = {each.uid for pods in late.values() for each in pods}
        latest = found | {
            uid: explainer.explain(_resolved(ledger, task))
            for uid, task in tasks.items()
            if uid not in found and uid not in unmade
        }
        running = {uid for uid, each in latest.items() if each.verdict in _RUNS}
        unmet = {wait: _unmet(wait, running, complete) for wait in late}
        if due := [wait for wait, dependencies in unmet.items() if not dependencies]:
            dry_run.add([pod for wait in due for pod in late.pop(wait)])
            continue
        found = latest
        awaited = (each for dependencies in unmet.values() for each in dependencies)
        ending = {uid for e in awaited if e.complete and e.uids <= running for uid in e.uids}
        if not ending:
            break
        complete |= ending
        pods = (ledger.pods.by_uid[uid] for uid in sorted(ending))
        dry_run.add([replace(pod, phase="Succeeded", version=pod.version + 1) for pod in pods])
    for uid in unmade & tasks.keys():
        wait = applied.waits[uid]
        found[uid] = _not_made(ledger, _resolved(ledger, tasks[uid]), wait, unmet[wait])
    return [(title, found[task.uid]) for title, task in applied.tasks]


def _resolved(ledger: Ledger, task: Task) -> Task:
    """With the gang and the queue that its owner gives it."""
    return ledger.with_gang(task) if isinstance(task, Pod) else task


def _unmet(wait: Wait, running: set[str], complete: set[str]) -> list[Dependency]:
    unmet = [
        each
        for each in wait.dependencies
        if len(each.uids & (complete if each.complete else running)) < each.minimum
    ]
    return [] if wait.any_suffices and len(unmet) < len(wait.dependencies) else unmet


def _not_made(ledger: Ledger, task: Task, wait: Wait, unmet: list[Dependency]) -> Explanation:
    events = (f"{each.name} {'has completed' if each.complete else 'runs'}" for each in unmet)
    message = f"It is made only once {(' or ' if wait.any_suffices else ' and ').join(events)}."
    queue, nodes = ledger.requested_queue(task), ledger.nodes.count
    return Explanation(task, Verdict.WAITING, message, Reason.GANG, queue=queue, nodes=nodes)
