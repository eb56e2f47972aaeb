"""A state machine for KAI's and YuniKorn's queue labels, while Queues come, move and go.

`World.settle` audits the ledger after each step.
"""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from berth.model.queues import Queue
from tests import objects, workloads
from tests.properties.test_invariants import EXAMPLES, SETTINGS, pick, picks
from tests.world import World

KAI, YUNIKORN, OWN = "kai.scheduler/queue", "yunikorn.apache.org/queue", "berth.dev/queue"

names = st.sampled_from("ab")
parents = st.sampled_from(["", "org", "lab"])
labels = st.one_of(
    st.fixed_dictionaries({KAI: names}),
    st.fixed_dictionaries({YUNIKORN: st.sampled_from(["root.a", "root.org.a", "root.lab.b"])}),
    st.fixed_dictionaries({KAI: names, OWN: st.just("org")}),
)


class QueueLabels(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        furniture = objects.node("n", 6), objects.queue("org"), objects.queue("lab")
        self.world = World(*furniture, gangs={"infer": ["Job"]})
        self.names = (f"x{number}" for number in count())
        self.labels = {}
        """By the name of each pod, its labels or its Job's."""

    @rule(name=names, parent=parents, limit=st.sampled_from([1, 100]))
    def set_queue(self, name, parent, limit):
        self.world.add(objects.queue(name, parent=parent, limit={"cpu": limit}))

    @rule(name=names)
    def delete_queue(self, name):
        if self.world.find(name, Queue):
            self.world.remove(name, kind=Queue)

    @rule(marks=labels)
    def add_pod(self, marks):
        self.labels[name := next(self.names)] = marks
        self.world.add(objects.pod(name, 1, labels=marks))

    @rule(marks=labels)
    def add_job(self, marks):
        name = next(self.names)
        pods = workloads.job_pods(name, (0, 1), 1)
        self.labels |= {each["metadata"]["name"]: marks for each in pods}
        self.world.add(*pods, workloads.job(name, 2, 2, labels=marks))

    @rule(index=picks)
    def end_job(self, index):
        ended = pick(self.world.all(), index)
        for pod in self.world.all() if ended else ():
            if pod.name.partition("-")[0] == ended.name.partition("-")[0]:
                self.world.drop(pod)

    @rule()
    def restart(self):
        self.world.restart()

    def meant(self, marks):
        *above, name = (marks.get(OWN) or marks.get(KAI) or marks[YUNIKORN]).split(".")
        queue = self.world.find(name, Queue)
        elsewhere = queue and queue.parent and above[1:] not in ([], [queue.parent])
        return name if queue and not elsewhere else "default"

    @invariant()
    def each_pod_is_in_its_queue_and_waits_only_for_a_reason(self):
        ledger = self.world.settle().ledger
        for pod in self.world.all():
            queue = self.meant(self.labels[pod.name])
            assert ledger.requested_queue(ledger.task(pod.uid)) == queue
            if pod.node:
                assert ledger.charges[pod.uid].queue == queue
            elif pod.condition.reason == "QueueLimitReached":
                assert ledger.queues.limits[queue]
            else:
                assert pod.condition.reason in ("Unschedulable", "Pipelined", "WaitingForGang")


TestQueueLabels = QueueLabels.TestCase
TestQueueLabels.settings = settings(SETTINGS, max_examples=EXAMPLES // 6, stateful_step_count=15)
