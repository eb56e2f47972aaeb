"""A state machine for queues on a mixed fleet, in which every victim is recreated at once.

After each step the evictions must come to an end, with no two jobs having evicted each other. The
checks use arithmetic that shares nothing with the scheduler's.
"""

from collections import Counter
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from berth.model.objects import Node
from berth.model.queues import Queue
from tests import objects, teams
from tests.objects import GPU
from tests.properties.test_invariants import EXAMPLES, SETTINGS, pick, picks
from tests.teams import MODEL, gpus
from tests.world import World

MODELS = ("a100", "h100")
PARENTS = {"org": None, "a": "org", "b": "org", "c": None, "d": None}
TEAMS = "abcd"

amounts = st.sampled_from([None, None, 0, 2, 4, 8])
quotas = st.fixed_dictionaries(
    {
        "deserved": amounts,
        "weight": st.sampled_from([1, 1, 3]),
        "model": st.sampled_from(MODELS),
        "deserved_there": amounts,
        "limit_there": st.sampled_from([None, None, None, 4, 8]),
        "min_runtime": st.sampled_from([None, None, None, "8s"]),
    }
)
machines = st.fixed_dictionaries(
    {"model": st.sampled_from(MODELS), "tainted": st.sampled_from([False, False, False, True])}
)
jobs = st.fixed_dictionaries(
    {
        "queue": st.sampled_from(TEAMS),
        "copies": st.sampled_from([1, 1, 3, 6]),
        "members": st.sampled_from([1, 1, 1, 2, 3]),
        "gpu": st.sampled_from([0, 1, 1, 2, 4]),
        "cpu": st.sampled_from([1, 1, 1, 10]),
        "model": st.sampled_from([None, *MODELS]),
        "priority": st.sampled_from([0, 0, 1]),
        "tolerates": st.booleans(),
    }
)


def job_of(pod):
    """A replacement has its victim's name, with a letter added."""
    return pod.name.partition("-")[0]


class Queues(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.names = (f"x{number}" for number in count())
        self.world = None

    @initialize(
        nodes=st.lists(machines, min_size=1, max_size=4),
        specs=st.tuples(*[quotas] * len(PARENTS)),
        half_life=st.sampled_from([None, None, "30s"]),
        hold_after=st.sampled_from(["1000h", "5s"]),
    )
    def start(self, nodes, specs, half_life, hold_after):
        config = {"fairShare": {"halfLife": half_life}, "starvation": {"holdAfter": hold_after}}
        self.world = World(*teams.FLAVORS, **config)
        self.world.assert_ledger_is_sound = lambda: None  # Once a step is enough.
        for name, spec in zip(PARENTS, specs, strict=True):
            self.set_queue(name, spec)
        for each in nodes:
            self.add_node(each)

    @rule(name=st.sampled_from(list(PARENTS)), spec=quotas)
    def set_queue(self, name, spec):
        def amount(key):
            return None if spec[key] is None else gpus(spec[key])

        there = objects.given(deserved=amount("deserved_there"), limit=amount("limit_there"))
        fields = objects.given(
            parent=PARENTS[name], deserved=amount("deserved"), minRuntime=spec["min_runtime"]
        )
        flavors = [{"name": spec["model"], **there}]
        self.world.add(objects.queue(name, weight=spec["weight"], flavors=flavors, **fields))

    @rule(node=machines)
    def add_node(self, node):
        if len(self.world.all(Node)) < 5:
            taints = [objects.taint("special")] if node["tainted"] else None
            labels = {MODEL: node["model"]}
            self.world.add(objects.node(next(self.names), 16, gpu=4, labels=labels, taints=taints))

    @rule(index=picks)
    def cordon_or_uncordon(self, index):
        node = pick(self.world.all(Node), index)
        self.world.change(node.name, Node, cordoned=not node.cordoned)

    @rule(wanted=st.lists(jobs, min_size=1, max_size=3))
    def add_jobs(self, wanted):
        for job in wanted:
            tolerations = [{"key": "special", "operator": "Exists"}] * job["tolerates"]
            more = {"priority": job["priority"], "tolerations": tolerations, "gpu": job["gpu"]}
            options = teams.options(job["queue"], job["model"], **more)
            for name in (next(self.names) for _ in range(job["copies"])):
                if job["members"] > 1:
                    self.world.add(*objects.gang(name, job["members"], job["cpu"], **options))
                else:
                    self.world.add(objects.pod(f"{name}-0", job["cpu"], **options))

    @rule(index=picks)
    def end_job(self, index):
        ended = pick((each for each in self.world.all() if each.running), index)
        for pod in self.world.all() if ended else ():
            if job_of(pod) == job_of(ended):
                self.world.drop(pod)

    @rule()
    def restart(self):
        self.world.restart()

    @invariant()
    def evictions_end_and_quota_comes_back(self):
        world = self.world
        done, before = len(world.evicted), self.over_limits()
        for _ in range(12):
            seen = len(world.evicted)
            teams.churn(world, 10)
            if len(world.evicted) == seen and not any(
                e.will_evict for e in world.ledger.holds.values()
            ):
                break
        else:
            raise AssertionError(f"evictions go on: {world.victims[-12:]}")
        reclaims = [each for each in world.evicted[done:] if each.preemptor]
        pairs = {(job_of(each.preemptor), job_of(each.pod)) for each in reclaims}
        assert not pairs & {pair[::-1] for pair in pairs}, "two jobs evicted each other"
        assert not self.over_limits() - before, "a limit was passed"
        World.assert_ledger_is_sound(world)
        self.assert_nobody_waits_who_fits()
        self.assert_what_is_deserved_came_back()

    def held(self, queue, model, *, waiting=False):
        """With `waiting`, what could go there counts too."""
        found = 0
        for pod in self.world.all():
            if queue in (pod.queue, PARENTS[pod.queue]) and (pod.node or waiting):
                nodes = [self.world.get(pod.node, Node)] if pod.node else self.usable(pod)
                found += pod.requests.get(GPU, 0) * any(n.labels[MODEL] == model for n in nodes)
        return found

    def over_limits(self):
        return (
            Counter(
                {
                    (queue.name, scope.flavor): self.held(queue.name, scope.flavor)
                    - quota.limit[GPU]
                    for queue in self.world.all(Queue)
                    for scope, quota in queue.scoped.items()
                    if quota.limit
                }
            )
            + Counter()
        )

    def usable(self, pod):
        rules = pod.constraints.nodes
        return [
            node
            for node in self.world.all(Node)
            if not node.cordoned
            and (rules.tolerations or not node.taints)
            and all(node.labels[MODEL] in values for [(_, _, values)] in rules.affinity or ())
        ]

    def is_limited(self, pod, node):
        over, model = pod.requests.get(GPU, 0), node.labels[MODEL]
        path = (self.world.get(name, Queue) for name in (pod.queue, PARENTS[pod.queue]) if name)
        limits = ((each.name, each.quota_in(model).limit.get(GPU)) for each in path)
        return any(n is not None and self.held(name, model) + over > n for name, n in limits)

    def fits_beside(self, pod, node, others):
        there = [each for each in others if each.node == node.name]
        return not self.is_limited(pod, node) and all(
            amount + sum(each.requests.get(name, 0) for each in there) <= node.allocatable[name]
            for name, amount in pod.requests.items()
        )

    def lone_waiters(self):
        held = self.world.ledger.holds
        return [] if held else [each for each in self.world.all() if each.pending and not each.gang]

    def assert_nobody_waits_who_fits(self):
        for pod in self.lone_waiters():
            assert not any(self.fits_beside(pod, e, self.world.all()) for e in self.usable(pod))

    def deserves_nothing(self, queue):
        path = (self.world.get(name, Queue) for name in (queue, PARENTS[queue]) if name)
        return not any(any(quota.deserved.values()) for e in path for _, quota in e.quotas())

    def assert_what_is_deserved_came_back(self):
        """Invariant 10, for a top-level queue: no guest is in its way, and it names who is."""
        for pod in (e for e in self.lone_waiters() if GPU in e.requests and not PARENTS[e.queue]):
            queue = self.world.get(pod.queue, Queue)
            own = [each for each in self.world.all() if each.queue == pod.queue]
            staying = [each for each in self.world.all() if not self.deserves_nothing(each.queue)]
            for node in self.usable(pod):
                model = node.labels[MODEL]
                deserved = queue.deserved_in(model).get(GPU)
                asked = self.held(pod.queue, model) + pod.requests[GPU]
                if deserved is None:
                    deserved = queue.deserved.get(GPU, 0)
                    asked = sum(self.held(pod.queue, each) for each in MODELS) + pod.requests[GPU]
                if asked <= deserved:
                    assert not self.fits_beside(pod, node, staying), pod.condition
                    named = "deserves this room, but" in pod.condition.message
                    assert named or not self.fits_beside(pod, node, own), pod.condition


TestQueues = Queues.TestCase
TestQueues.settings = settings(SETTINGS, max_examples=EXAMPLES // 4, stateful_step_count=12)
