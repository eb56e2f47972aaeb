"""`explain KIND/NAME`: find the object, read what its answer needs, and explain it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from berth.cli import answers, job_list, options, placed_devices, queue_list, subjects
from berth.cli.answers import Answer
from berth.cli.errors import fail
from berth.cli.instances import Instances
from berth.cli.reading import Target, read_instances
from berth.errors import SetupError
from berth.explain import cluster
from berth.explain.jobs import JobView
from berth.explain.tasks import Explanation, Verdict, recorded
from berth.kube import kinds
from berth.kube.client.api import ApiError, Client
from berth.kube.informer import list_namespace, list_once, past_evictions
from berth.kube.informer.past_evictions import PastEviction
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.reservations import Phase, Reservation
from berth.model.settings import Settings
from berth.model.tasks import Task
from berth.model.text import natural_order
from berth.model.times import NEVER, timestamp


class _Question(NamedTuple):
    api: Client
    instances: Instances
    kind: str
    namespace: str
    name: str
    hint: str

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"

    def not_found(self, *, namespaced: bool = False) -> SetupError:
        where = f" in namespace {self.namespace}" if namespaced else ""
        return SetupError(f"there is no {self.title}{where}{self.hint}")


def for_name(target: Target, argument: str, namespace: str | None) -> Answer:
    word, _, name = argument.partition("/") if "/" in argument else ("", "", argument)
    if not (kind := subjects.kind_named(word)):
        fail(
            "explain takes POD or KIND/NAME, such as job/train, gang/train, reservation/launch, "
            f"queue/vision or maintenancewindow/firmware, not {argument}; -n names the namespace"
        )
    # A gang's name is any text, and is never put in a path.
    options.check_names(None if kind == "Gang" else name, namespace, hint="; for a file, use -f")
    hint = "; for a file, use -f" if Path(argument).is_file() else ""

    async def reader(api: Client, instances: Instances) -> Answer:
        question = _Question(api, instances, kind, namespace or api.login.namespace, name, hint)
        return await _BY_KIND.get(kind, _for_job)(question)

    return read_instances(target, reader)


async def _for_task(question: _Question) -> Answer:
    """It takes no right but to get the object."""
    api, instances, is_pod = question.api, question.instances, question.kind == "Pod"
    kind = kinds.PODS if is_pod else kinds.RESERVATIONS
    raw = await api.get(kind.path(question.namespace if is_pod else "", question.name))
    evictions = await _evictions(question, ("Pod",)) if is_pod else []
    if raw is None:
        if evictions is None:
            hint = f"{question.hint}; you may not list events, which would tell of an eviction"
            question = question._replace(hint=hint)
        if not evictions:
            raise question.not_found(namespaced=is_pod)
        return _gone(question, evictions)
    alone = Ledger(instances.whole)
    alone.put(value := kind.parse(raw))
    task = alone.task(value.uid)
    assert task is not None
    is_booked = isinstance(value, Reservation) and value.status.phase is Phase.WAITING
    if task.pending or is_booked:
        answer = await _for_tasks(question, alone, [task], "")
    else:
        found, notes = await placed_devices.add(api, recorded(task), value, raw)
        answer = Answer([("", found)], notes)
    return answer._replace(evictions=evictions or [])


async def _for_job(question: _Question) -> Answer:
    """A gang or a workload."""
    api, namespace = question.api, question.namespace
    own = await list_namespace.load_ledger(api, question.instances.whole, namespace)
    if not list_namespace.may_list_pods(own):
        raise SetupError(f"you may not list pods in namespace {namespace}")
    kind, pods = subjects.pods_of(own, question.kind, question.name)
    question = question._replace(kind=kind)
    # With no pod left, `job/NAME` may have been a job of any kind.
    any_kind = kind == "Job" and not pods
    evictions = await _evictions(question, () if any_kind else (kind,)) or []
    if pods:
        pods.sort(key=lambda pod: (not pod.pending, not pod.running, natural_order(pod.name)))
        answer = await _for_tasks(question, own, pods, question.title)
        return answer._replace(evictions=evictions)
    if evictions and evictions[0].about.kind == "Pod":
        return _gone(question, evictions)
    if why := await subjects.why_no_pods(api, kind, namespace, question.name):
        return Answer([], [f"{question.title} has no pods: {why}."], evictions=evictions)
    if evictions:
        return Answer([], [f"{question.title} is gone."], evictions=evictions)
    raise question.not_found(namespaced=True)


async def _for_tasks(question: _Question, own: Ledger, tasks: Sequence[Task], title: str) -> Answer:
    """`own` is the ledger that the tasks were read into, which is not of the whole cluster."""
    instances, uids = question.instances, {task.uid for task in tasks}
    settings = instances.serving(tasks[0].scheduler)

    def wanted(job: JobView) -> bool:
        return any(pod.uid in uids for pod in job.pods)

    try:
        ledger = await list_once.load_ledger(question.api, settings)
    except list_once.Forbidden as error:
        # A job's place goes by its first pod, which may be another.
        listed = (
            await list_namespace.load_ledger(question.api, settings, question.namespace)
            if not title
            else own
        )
        own = listed if list_namespace.may_list_pods(listed) else own
        answer = answers.only_recorded([(title, task) for task in tasks], str(error))
        return _with_jobs(answer, job_list.of_namespace(own, instances, question.namespace, wanted))
    if not (current := [(title, task) for each in tasks if (task := ledger.task(each.uid))]):
        raise SetupError(f"{question.title} has just been deleted")
    found = job_list.of_cluster(ledger, instances._replace(settings=[settings]), wanted)
    return _with_jobs(answers.for_tasks(ledger, current), found)


async def _for_set(question: _Question) -> Answer:
    ledger = await list_once.load_ledger(question.api, question.instances.whole)
    reservations = ledger.reservations
    if (owner := reservations.sets.get_by_key(("berth.dev", "", question.name))) is None:
        raise question.not_found()
    members = filter(None, map(ledger.task, reservations.members[owner.uid]))
    tasks = sorted(members, key=lambda task: (not task.pending, natural_order(task.name)))
    answer = _by_pool(ledger, question.instances, [(question.title, task) for task in tasks])
    if owner.problem:
        answer.notes.append(f"{question.title} is not valid: {owner.problem}.")
    elif len(tasks) != owner.replicas or not tasks:
        answer.notes.append(f"{question.title} has {len(tasks)} of {owner.replicas} members.")
    return answer


async def _for_queue(question: _Question) -> Answer:
    """Its quota, its line, and why the first in that line waits."""
    instances, name = question.instances, question.name
    found = await queue_list.load(question.api, instances, question.namespace, for_filters=True)
    ledger, detail = found.ledger, found.detail(name)

    def wanted(job: JobView) -> bool:
        return bool(job.waiting) and ledger.queues.is_within(job.queue, name)

    if not found.namespace:
        listed = job_list.of_cluster(ledger, instances, wanted)
        answer = _by_pool(ledger, instances, _first_pods(listed.jobs[:1]))
    elif list_namespace.may_list_pods(ledger):
        listed = job_list.of_namespace(ledger, instances, found.namespace, wanted)
        answer = Answer([(title, recorded(pod)) for title, pod in _first_pods(listed.jobs[:1])], [])
    else:
        listed, answer = job_list.JobList([], []), Answer([], [])
    return _with_jobs(answer._replace(queue=detail, notes=[*found.notes, *answer.notes]), listed)


async def _for_window(question: _Question) -> Answer:
    """What is in its way, and the jobs that say that it is in theirs."""
    ledger = await list_once.load_ledger(question.api, question.instances.whole)
    key, windows = ("berth.dev", "", question.name), ledger.maintenance_windows
    if windows.get_by_key(key) is None:
        raise question.not_found()
    listed = job_list.of_cluster(ledger, question.instances, lambda job: bool(job.waiting))
    answer = _by_pool(ledger, question.instances, _first_pods(listed.jobs))
    window = windows.get_by_key(key)  # The dry run has brought its status up to date.
    assert window is not None
    kept_out = [
        (item, job)
        for item, job in zip(answer.items, listed.jobs, strict=True)
        if subjects.names_window(item[1].message, window.name)
    ]
    answer = answer._replace(
        items=[item for item, _ in kept_out], window=cluster.window_view(ledger, window)
    )
    return _with_jobs(answer, listed._replace(jobs=[job for _, job in kept_out]))


def _by_pool(ledger: Ledger, instances: Instances, tasks: list[tuple[str, Task]]) -> Answer:
    """Each task as its own instance sees it. `ledger` is that of all, and gets a dry run too."""
    if len(instances.settings) == 1:
        return answers.for_tasks(ledger, tasks)
    groups: dict[Settings, list[tuple[str, Task]]] = {}
    for title, task in tasks:
        name = task.scheduler or instances.settings[0].scheduler_names[0]
        groups.setdefault(instances.serving(name), []).append((title, task))
    found, notes = dict[str, tuple[str, Explanation]](), list[str]()
    for settings, own in groups.items():
        copy = Ledger(settings, ledger.now)
        copy.unavailable = ledger.unavailable
        for value in (value for store in ledger.stores.values() for value in store):
            copy.put(value)
        answer = answers.for_tasks(copy, own)
        found |= {each.task.uid: (title, each) for title, each in answer.items}
        notes += answer.notes
    answers.for_tasks(ledger, [])
    return Answer([found[task.uid] for _, task in tasks], notes)


def _first_pods(found: list[JobView]) -> list[tuple[str, Task]]:
    return [("", min(job.waiting, key=lambda pod: natural_order(pod.name))) for job in found]


def _with_jobs(answer: Answer, listed: job_list.JobList) -> Answer:
    """A pod that waits with no start of its own gets its job's."""
    starts = {pod.uid: job.place.start for job in listed.jobs if job.place for pod in job.waiting}

    def with_start(found: Explanation) -> Explanation:
        waits = found.verdict in (Verdict.WAITING, Verdict.PIPELINED) and found.start == NEVER
        return replace(found, start=starts.get(found.task.uid, NEVER)) if waits else found

    items = [(title, with_start(found)) for title, found in answer.items]
    notes = list(dict.fromkeys([*answer.notes, *(listed.notes if listed.jobs else ())]))
    return answer._replace(items=items, notes=notes, jobs=listed.jobs)


async def _evictions(question: _Question, of_kinds: tuple[str, ...]) -> list[PastEviction] | None:
    """None if the caller may not list events."""
    if question.kind == "Gang":  # It is no object, so it has no events.
        return []
    try:
        found = await past_evictions.find(question.api, question.namespace, question.name)
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    return [each for each in found if not of_kinds or each.about.kind in of_kinds]


def _gone(question: _Question, evictions: list[PastEviction]) -> Answer:
    last = evictions[0]
    pod = Pod(uid=last.about.uid, name=question.name, namespace=question.namespace, requests={})
    message = f"It was evicted at {timestamp(last.at)}. {last.message.rstrip('.')}."
    found = Explanation(pod, Verdict.ENDED, message, last.reason)
    return Answer([("", found)], [], evictions=evictions)


_BY_KIND: dict[str, Callable[[_Question], Awaitable[Answer]]] = {
    "Pod": _for_task,
    "Reservation": _for_task,
    "ReservationSet": _for_set,
    "Queue": _for_queue,
    "MaintenanceWindow": _for_window,
}
