"""Judge a cluster's objects and pods. The faults of pods go to their topmost owner."""

import re
from collections.abc import Iterator
from dataclasses import replace

from berth.check import marks, objects, pools
from berth.check.findings import Check, Fault, Finding, Severity
from berth.check.marks import USE_GANG, USE_QUEUE, Marks
from berth.check.nodes import Nodes
from berth.check.survey import KUEUE, OTHER_SCHEDULERS, Seen, SeenPod, Survey
from berth.model import membership
from berth.model.gangs import Gang
from berth.model.objects import VOLCANO, CustomObject, Node
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation
from berth.model.tasks import DEFAULT_QUEUE, Reason, Task
from berth.model.workloads import Workload
from berth.scheduler.planning.admission import queue_problem

_OWN_QUEUE = "berth.dev/queue"
_QUEUE_KEYS = (_OWN_QUEUE, f"{VOLCANO}/queue-name", "volcano.sh/queue-name")
_OPTIONAL_QUEUE_KEYS = ("kai.scheduler/queue", "yunikorn.apache.org/queue", "queue")
_NETWORK = "gang.scheduling.koordinator.sh/network-topology-spec"
_CORRECT = "Correct or remove what the message names."


def findings(survey: Survey) -> Iterator[Finding]:
    ledger, judge = survey.ledger, _Judge(survey)
    yield from survey.findings
    nodes = None if Node in survey.unread else list(ledger.stores[Node])
    yield from pools.findings(survey.instances, nodes)
    with_pods = set()
    for pod in ledger.pods:
        uid, owner = survey.top_owner(pod.uid)
        with_pods.add(uid)
        faults = set(judge.of_pod(SeenPod(pod, survey.pods[pod.uid])))
        yield from (each.of(owner, 1) for each in faults)
    for uid in survey.templates.keys() - with_pods:
        for template in survey.templates[uid]:
            yield from (each.of(survey.owned[uid].subject) for each in judge.of_template(template))
    for seen in survey.objects:
        subject = seen.subject
        if isinstance(seen.value, Workload):
            uid, subject = survey.top_owner(seen.value.uid)
            if not (uid in with_pods or uid in survey.templates):
                continue
        yield from (each.of(subject) for each in judge.of_object(seen))


class _Judge:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._ledger = survey, survey.ledger
        self._nodes, self._objects = Nodes(survey), objects.Objects(survey)
        self._served = {n for each in survey.instances for n in each.settings.scheduler_names}
        queues = list(survey.ledger.queues.objects)
        self._has_quotas = any(map(objects.states_quotas, survey.objects)) or any(
            each.name not in (DEFAULT_QUEUE, "root") for each in queues
        )
        default = survey.ledger.queues.by_name[DEFAULT_QUEUE]
        self._default_is_limited = DEFAULT_QUEUE in survey.ledger.queues.limits or default.budget

    def of_object(self, seen: Seen) -> Iterator[Fault]:
        value, ledger = seen.value, self._ledger
        if isinstance(value, Reservation):
            if value.group != "berth.dev" and not ledger.is_responsible_for(
                value.template.scheduler
            ):
                return
            yield from self._of_queue(value.template, seen.marks)
        problem = value.problem if isinstance(value, CustomObject) else ""
        if isinstance(value, Queue) and ledger.queues.by_name[value.name] is value and not problem:
            if fault := ledger.queues.problems.get(value.name):
                message = f"Berth refuses it: {fault}."
                yield Fault(Check.REFUSED, "spec.parent", message, "Correct its ancestors.")
        elif isinstance(value, Workload) and ledger.settings.gangs.infers_from(value.kind):
            problem = problem or value.roles_problem
        elif isinstance(value, Gang) and value.queue and not ledger.pods_of[value.key]:
            yield from self._of_admission(value.queue, value.namespace, "spec.queue")
        if problem:
            message = f"Berth refuses it: {problem.rstrip('.')}."
            yield Fault(
                Check.REFUSED, _field_in(problem, seen.marks, *seen.spec), message, _CORRECT
            )
        yield from self._objects.faults(seen)
        yield from self._nodes.of_object(value)

    def of_template(self, seen: SeenPod) -> Iterator[Fault]:
        """Its gang is not known, since controllers add to their pods."""
        pod, ledger = seen.pod, self._ledger
        group = ledger.pod_groups.get_by_key(pod.pod_group_key)
        if not (pod.queue or (group and group.queue)):
            pod = replace(pod, queue=ledger.queues.first_existing(pod.optional_queues))
        return self._of_either(seen._replace(pod=pod))

    def of_pod(self, seen: SeenPod) -> Iterator[Fault]:
        pod, ledger = seen.pod, self._ledger
        owner = ledger.owner_of(pod)
        stated = pod.stated.problem if pod.stated else pod.problem
        # A fault of its workload is reported there.
        if not stated and any(each and (each.problem or each.roles_problem) for each in owner):
            seen = seen._replace(pod=replace(pod, problem=None))
        yield from self._of_either(seen)
        if self._survey.unread & {Gang, Workload}:
            return
        if (key := pod.pod_group_key) and not ledger.pod_groups.get_by_key(key):
            message = f"The pod would wait, since there is no PodGroup.{key[0]} {key[2]}."
            yield Fault(Check.REFUSED, "its PodGroup", message, "Create it, or do not name it.")
        if pod.gang is None and membership.asks_for_a_gang(pod, owner):
            message = "Berth ignores its gang and topology annotations, since it is in no gang."
            yield Fault(Check.IGNORED, "metadata.annotations", message, USE_GANG)

    def _of_either(self, seen: SeenPod) -> Iterator[Fault]:
        pod = seen.pod
        if pod.scheduler in OTHER_SCHEDULERS and pod.scheduler not in self._served:
            yield _not_served(pod.scheduler)
        if pod.problem:
            message = pod.problem.message
            remedy = marks.USE_CLAIM if pod.problem.reason == Reason.UNSUPPORTED else _CORRECT
            yield Fault(Check.REFUSED, _field_in(message, seen.marks), message, remedy)
        if pod.warning and _NETWORK not in pod.warning:
            yield Fault(Check.IGNORED, _field_in(pod.warning, seen.marks), pod.warning, _CORRECT)
        replaced = {USE_GANG: pod.gang, USE_QUEUE: self._ledger.queue_of(pod) != DEFAULT_QUEUE}
        for fault in marks.ignored(seen.marks, "Pod"):
            yield fault.warning_if(replaced.get(fault.remedy))
        yield from self._of_queue(pod, seen.marks)
        yield from self._nodes.of_task(pod)
        yield from self._nodes.of_options(pod.options)

    def _of_queue(self, task: Task, its_marks: Marks) -> Iterator[Fault]:
        if self._survey.unread & {Queue, Gang}:
            return
        name = self._ledger.requested_queue(task)
        field = its_marks.field_of(*_QUEUE_KEYS) or "its queue"
        yield from self._of_admission(name, task.namespace, field)
        if name != DEFAULT_QUEUE or not isinstance(task, Pod):
            return
        if not task.queue and (label := self._unmet(task, its_marks)):
            yield label
        if not (self._default_is_limited or task.belongs_to_node):
            message = "It would land in the queue default, which has no limit."
            remedy = "Name another queue with this label, or give the Queue default a limit."
            fault = Fault(Check.DEFAULT_QUEUE, marks.field("labels", _OWN_QUEUE), message, remedy)
            yield fault.warning_if(not self._has_quotas)

    def _of_admission(self, name: str, namespace: str, field: str) -> Iterator[Fault]:
        if Queue not in self._survey.unread and (
            problem := queue_problem(self._ledger, name, namespace)
        ):
            remedy = "Create or correct the Queue, or name another."
            yield Fault(Check.QUEUE, field, f"{problem.message} New pods would wait.", remedy)

    def _unmet(self, pod: Pod, its_marks: Marks) -> Fault | None:
        """The fault of a pod that is in the default queue, although it or its owner names one."""
        queues = self._ledger.queues
        if pod.optional_queues and not queues.first_existing(pod.optional_queues):
            path = pod.optional_queues[-1]
            below = f" below {path[-2]}" if len(path) > 1 else ""
            message = f"Berth ignores it, since there is no Queue {path[-1]}{below}."
            field = its_marks.field_of(*_OPTIONAL_QUEUE_KEYS) or "its workload's queue label"
            return Fault(Check.QUEUE, field, message, "Create that Queue.")
        for each in filter(None, self._ledger.owner_of(pod)):
            if each.queue not in ("", DEFAULT_QUEUE) or each.optional_queues:
                message = "The workload names a queue, and its pods would not go there."
                remedy = "Create the Queue if there is none, and put the label in the pod template."
                return Fault(Check.QUEUE, "metadata.labels", message, remedy)
        return None


def _not_served(name: str) -> Fault:
    cause = f"Berth does not answer to {name}"
    remedy = f"To take over, stop that scheduler and add {name} to schedulerNames."
    if name == KUEUE:
        cause, remedy = "This job of Kueue's does not name Berth", "Set it to one of Berth's names."
    message = f"{cause}. It is judged as if Berth served it."
    return Fault(Check.SCHEDULER_NAME, "spec.schedulerName", message, remedy, Severity.WARNING)


def _field_in(message: str, its_marks: Marks, *spec_keys: str) -> str:
    """The label, annotation or field of `spec` that a parser's message names first."""
    for word in (each[0].rstrip(".") for each in re.finditer(r"[\w./-]+", message)):
        if word != "queue" and (found := its_marks.field_of(word)):
            return found
        if (key := word.removeprefix("spec.").partition(".")[0]) in spec_keys:
            return f"spec.{key}"
        if word.startswith("spec."):
            return word
    return "spec"
