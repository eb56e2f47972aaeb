"""The planner against brute force, on small clusters with racks, affinity, volumes and budgets.

The brute force shares no code with the planner. `BERTH_EXAMPLES=5000` makes a long run.
"""

import os
import random
from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

import pytest

from tests import fabric, groups, objects, placing
from tests.world import World

CASES = int(os.environ.get("BERTH_EXAMPLES", "400"))
BATCHES = 4
HOST, RACK = objects.HOSTNAME, "rack"


class Resident(NamedTuple):
    node: int
    cpu: int
    priority: int
    app: str


class Member(NamedTuple):
    cpu: int
    app: str
    tied_to: int | None
    beside: tuple[str, str] | None
    """An app and a topology key."""
    apart: tuple[str, str] | None
    group: str
    """The members of one sub-group or segment must share a rack."""


class Case(NamedTuple):
    nodes: tuple[tuple[int, str], ...]
    residents: tuple[Resident, ...]
    budgets: tuple[tuple[str, int], ...]
    members: tuple[Member, ...]
    minimum: int
    one_rack: bool
    prefers: bool
    strict: bool


def generate(seed):
    draw = random.Random(seed)
    nodes = tuple(
        (draw.choice([4, 6, 8, 8]), draw.choice("abc")) for _ in range(draw.randint(2, 6))
    )
    residents, busy = [], draw.choice([0, 0.5, 0.9])
    for index, (free, _) in enumerate(nodes):
        for _ in range(2):
            if draw.random() < busy and (cpu := draw.randint(1, 5)) <= free:
                app = draw.choice(["plain", "kept", "guarded", "noisy"])
                residents.append(Resident(index, cpu, draw.choice([0, 1, 2, 3, 9]), app))
                free -= cpu
    size, rule = draw.randint(2, 8), draw.choice([0, 0, 0, 1, 2, 3, 4, 5])
    mean = sum(cpu for cpu, _ in nodes) * draw.choice([0.3, 0.5, 0.7, 0.9]) / size
    sizes = [max(1, min(round(mean + draw.uniform(-2, 2)), 8)) for _ in range(draw.randint(1, 3))]
    grouping, members = draw.choice([0, 0, 0, 2, 3]), []
    for index in range(size):
        app, beside, apart = "worker", None, None
        if rule == 1:
            beside = "worker", RACK
        elif rule == 2:
            app, beside = ("head", None) if index == 0 else ("worker", ("head", RACK))
        elif rule == 3 and index < 3:
            app, apart = "loner", ("loner", draw.choice([HOST, RACK]))
        elif rule == 4:
            apart = "noisy", RACK if seed % 2 else HOST
        elif rule == 5 and index % 2:
            beside = "plain", RACK
        tied_to = draw.randrange(len(nodes)) if draw.random() < 0.1 else None
        group = f"s{index // grouping}" if grouping else ""
        members.append(Member(draw.choice(sizes), app, tied_to, beside, apart, group))
    return Case(
        nodes,
        tuple(residents),
        (("kept", 0), ("guarded", draw.randint(1, 2))),
        tuple(members),
        size - draw.choice([0, 0, 0, 1, 2]) * (size > 3),
        one_rack=draw.random() < 0.25,
        prefers=draw.random() < 0.25,
        strict=draw.random() < 0.2,
    )


def harm(case, victims):
    """The evictions that budgets do not allow, and the highest priority."""
    apps = [each.app for each in victims]
    broken = sum(max(apps.count(app) - allowed, 0) for app, allowed in case.budgets)
    return broken, max((each.priority for each in victims), default=-1)


def breaks_a_rule(case, placed, staying, *, whole):
    """`placed` has members with their nodes. Affinity can be judged only once it is `whole`."""

    def domain(node, key):
        return node if key == HOST else case.nodes[node][1]

    pods = [(each, each.node) for each in staying] + placed
    for node, (cpu, _) in enumerate(case.nodes):
        if sum(each.cpu for each, at in pods if at == node) > cpu:
            return True
    for index, (member, node) in enumerate(placed, len(staying)):
        others = pods[:index] + pods[index + 1 :]
        mates = (at for each, at in placed if case.one_rack or each.group == member.group != "")
        if member.tied_to not in (None, node) or any(
            domain(at, RACK) != domain(node, RACK) for at in mates
        ):
            return True
        for rule, wanted in ((member.apart, False), (member.beside if whole else None, True)):
            if rule:
                near = [
                    domain(at, rule[1]) == domain(node, rule[1])
                    for e, at in others
                    if e.app == rule[0]
                ]
                # Those that attract each other are placed one by one, so all end up with the first.
                met = all(near) if wanted and member.app == rule[0] else any(near)
                if met != wanted:
                    return True
    return False


def least_harm(case):
    """Of every set of victims with which some placement works. None if there is none."""

    @cache
    def fits(staying):
        seen = set()

        def extend(index, placed, skipped):
            if len(placed) == case.minimum:
                return not breaks_a_rule(case, placed, staying, whole=True)
            state = index, tuple(sorted(placed, key=repr))
            if state in seen or skipped > len(case.members) - case.minimum:
                return False
            seen.add(state)
            for node in range(len(case.nodes)):
                more = [*placed, (case.members[index], node)]
                if not breaks_a_rule(case, more, staying, whole=False) and extend(
                    index + 1, more, skipped
                ):
                    return True
            return extend(index + 1, placed, skipped + 1)

        return extend(0, [], 0)

    lower = [each for each in enumerate(case.residents) if each[1].priority < 5]
    sets = [set(each) for size in range(len(lower) + 1) for each in combinations(lower, size)]
    costs = {id(each): harm(case, [resident for _, resident in each]) for each in sets}
    needed = {member.beside[0] for member in case.members if member.beside}
    for victims in sorted(sets, key=lambda each: costs[id(each)]):
        cost = costs[id(victims)]
        # One more victim at the same cost only helps, unless a member has affinity to it.
        more = (e for e in lower if e not in victims and e[1].app not in needed)
        if any(harm(case, [r for _, r in (*victims, each)]) == cost for each in more):
            continue
        staying = tuple(r for n, r in enumerate(case.residents) if (n, r) not in victims)
        if not (case.strict and cost[0]) and fits(staying):
            return cost
    return None


def build(case):
    world = World(preemption={"disruptionBudgets": "strict" if case.strict else "best-effort"})
    for index, (cpu, rack) in enumerate(case.nodes):
        world.add(objects.node(f"n{index}", cpu, labels={RACK: rack}))
    world.add(*(groups.budget(app, allowed=allowed) for app, allowed in case.budgets))
    for index, (node, cpu, priority, app) in enumerate(case.residents):
        world.add(
            objects.pod(f"r-{index}", cpu, node=f"n{node}", priority=priority, labels={"app": app})
        )
    for index, member in enumerate(case.members):
        wishes = (fabric.REQUIRED if case.one_rack else {}) | (
            fabric.PREFERRED if case.prefers else {}
        )
        if member.group:
            wishes |= fabric.berth(subgroup=member.group, subgroup_topology_required=RACK)
        options = {"minimum": case.minimum, "first": index, "priority": 5, "annotations": wishes}
        if member.tied_to is not None:
            world.add(*placing.bound_claim(f"v{index}", node=f"n{member.tied_to}"))
            options["claims"] = [f"v{index}"]
        affinity = placing.beside(placing.term(*member.beside)) if member.beside else {}
        affinity |= placing.apart(placing.term(*member.apart)) if member.apart else {}
        world.add(
            *objects.gang(
                "g", 1, member.cpu, labels={"app": member.app}, affinity=affinity, **options
            )
        )
    return world


def planned(case):
    """The harm of the first plan for the gang's minimum, which is checked against every rule."""
    world = build(case)
    for _ in range(3):  # A search that runs out is tried again, with more steps.
        world.catch_up()
        world.cycle()
        if not (retries := world.scheduler.context.gangs.searches):
            break
        world.now = max(each.at for each in retries.values())
    assert not retries, "the longest search ran out"
    ledger = world.ledger
    number = {pod.uid: int(pod.name[2:]) for pod in world.all()}
    placed = [(case.members[number[uid]], int(hold.node[1:])) for uid, hold in ledger.holds.items()]
    gone = {number[uid] for uid in ledger.preemptor_of}
    if not placed:
        assert not gone
        return None
    staying = [each for index, each in enumerate(case.residents) if index not in gone]
    assert len(placed) == case.minimum
    assert not breaks_a_rule(case, placed, staying, whole=True)
    return harm(case, [case.residents[index] for index in gone])


@pytest.mark.parametrize(
    "seeds", [range(*each) for each in pairwise(range(0, CASES + 1, CASES // BATCHES))]
)
def test_the_planner_agrees_with_brute_force(seeds):
    outcomes = {seed: (planned(case := generate(seed)), least_harm(case)) for seed in seeds}
    assert {seed: each for seed, each in outcomes.items() if each[0] != each[1]} == {}
    kinds = {found and (found[0] > 0, found[1] >= 0) for found, _ in outcomes.values()}
    assert kinds == {None, (False, False), (False, True), (True, True)}


def test_the_search_for_less_harm_goes_back_on_its_choices():
    case = generate(1541)  # The first plan has 4 violations, and the thorough pass runs out.
    assert planned(case) == least_harm(case) == (3, 3)
