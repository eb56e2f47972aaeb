"""Allocation and preemption on one node against brute force, with partitions and shares."""

import os
import random
from itertools import combinations

import pytest

from berth.model.claims import ResourceClaim
from tests import devices as dra
from tests.objects import node
from tests.properties.device_oracle import Inventory, allocated
from tests.world import World

SEEDS = int(os.environ.get("BERTH_EXAMPLES", "90"))
DRIVER = dra.DRIVER
CLASSES = [dra.device_class("any"), dra.device_class("red", f"device.attributes['{DRIVER}'].red")]


def a_pool(rng):
    sets = {f"set-{n}": {"memory": 8, "x": 3, "y": 1} for n in range(rng.randint(0, 2))}
    found = []
    for number in range(rng.randint(2, 6)):
        attributes = {"red": rng.random() < 0.6, "numa": rng.randint(0, 2)}
        capacity = {"memory": rng.choice([4, 8])}
        if rng.random() < 0.4:
            capacity["cores"] = dra.policy("4", rng.choice("01"))
        consumes = {
            name: {key: rng.randint(0, whole) for key, whole in sets[name].items()}
            for name in rng.sample(sorted(sets), rng.randint(0, len(sets)))
        }
        fields = {"allowMultipleAllocations": rng.random() < 0.5}
        if rng.random() < 0.1:
            fields["taints"] = [dra.taint("sick")]
        found.append(dra.device(f"d{number}", attributes, capacity, consumes=consumes, **fields))
    counters = [dra.counter_set(*each) for each in sets.items()]
    return dra.resource_slice("a", found, sharedCounters=counters)


def a_request(rng, name):
    capacity = {"memory": rng.randint(1, 6)} if rng.random() < 0.7 else {}
    capacity |= {"cores": rng.randint(1, 4)} if rng.random() < 0.2 else {}
    return dra.request(
        name,
        rng.choice([1, 1, 1, 1, 1, 2, 2, 3, "All"]),
        device_class=rng.choice(["any", "any", "red"]),
        capacity=capacity or None,
    )


def a_claim(rng, name):
    requests = [
        dra.first_available(f"r{n}", a_request(rng, "x"), a_request(rng, "y"))
        if rng.random() < 0.2
        else a_request(rng, f"r{n}")
        for n in range(rng.choice([1, 1, 1, 2, 2, 3]))
    ]
    covered = rng.choice([(), ("r0",)])
    rules = [rng.choice([dra.match, dra.distinct])(f"{DRIVER}/numa", *covered)]
    return dra.claim(name, *requests, constraints=rules if rng.random() < 0.3 else None)


def add_pod(world, rng, name, **options):
    """Returns the specs of its claims."""
    names = [f"{name}-{n}" for n in range(rng.choice([1, 1, 1, 2]))]
    world.add(*(a_claim(rng, each) for each in names), dra.pod(name, *names, **options))
    return [world.get(each, ResourceClaim).spec for each in names]


@pytest.mark.parametrize("batch", range(3))
def test_a_pod_is_placed_exactly_when_some_choice_of_devices_fits(batch):
    outcomes = set()
    for seed in range(batch, SEEDS, 3):
        rng = random.Random(seed)
        world = World(node("a"), *CLASSES, a_pool(rng)).settle()
        inventory = Inventory(world)
        for name in "pqrstu":
            specs, before = add_pod(world, rng, name), allocated(world)
            fits = inventory.can_allocate(specs, "a", before)
            assert bool(world.settle().node(name)) == fits, (seed, name, world.report(name))
            assert inventory.fit_together(allocated(world)), seed
            for claim in world.all(ResourceClaim):
                if claim.name.startswith(name) and fits:
                    ways = map(sorted, inventory.allocations(claim.spec, "a"))
                    assert sorted(claim.results) in ways, seed
            outcomes.add(fits)
            if not fits:
                world.remove(name)
    assert outcomes == {False, True}


def test_victims_are_taken_exactly_when_they_help_and_none_is_needless():
    evictions = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        world = World(node("a"), *CLASSES, a_pool(rng)).settle()
        for name in "pqrstu":
            add_pod(world, rng, name, priority=rng.choice([0, 0, 1, 9]), preemptionPolicy="Never")
            if not world.settle().node(name):
                world.remove(name)
        inventory, running = Inventory(world), {pod.name: pod for pod in world.all()}
        specs, claims = add_pod(world, rng, "high", priority=5), world.all(ResourceClaim)

        def fits_without(names, claims=claims, specs=specs, inventory=inventory):
            staying = (each for each in claims if each.name.split("-")[0] not in names)
            return inventory.can_allocate(specs, "a", [r for e in staying for r in e.results or ()])

        victims, lower = world.settle().victims, [k for k, e in running.items() if e.priority < 5]
        assert bool(victims) == (fits_without(lower) and not fits_without([])), seed
        if victims:
            evictions += 1
            assert not any(map(fits_without, combinations(victims, len(victims) - 1))), seed
            assert world.remove(*victims).settle().node("high"), seed
            assert world.victims == victims, seed
    assert evictions > SEEDS / 20
