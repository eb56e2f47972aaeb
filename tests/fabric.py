"""Builders of racks and topologies, and of gangs that are trees."""

from tests.objects import gang, manifest, node, pod

REQUIRED = {"berth.dev/gang-topology-required": "rack"}
PREFERRED = {"berth.dev/gang-topology-preferred": "rack"}


def racks(cpu=4, labels=None, **sizes):
    """Nodes named after their rack: a0, a1 and so on."""
    return [
        node(f"{rack}{index}", cpu, labels={"rack": rack} | (labels or {}))
        for rack, size in sizes.items()
        for index in range(size)
    ]


def blocks(cpu=4, **layout):
    """`x=(2, 1)` is block x, with nodes x00 and x01 in its rack 0, and x10 in its rack 1."""
    return [
        node(f"{block}{rack}{index}", cpu, labels={"block": block, "rack": str(rack)})
        for block, sizes in layout.items()
        for rack, size in enumerate(sizes)
        for index in range(size)
    ]


def topology(*labels, name="fabric", api_version="berth.dev/v1alpha1"):
    levels = [each if isinstance(each, dict) else {"nodeLabel": each} for each in labels]
    return manifest(api_version, "Topology", name, spec={"levels": levels})


def hyper_node(name, tier, *members, **spec):
    """A member is a name, or a whole selector. Above tier 1 they are HyperNodes."""
    kind = "Node" if tier == 1 else "HyperNode"
    selectors = (
        each if isinstance(each, dict) else {"exactMatch": {"name": each}} for each in members
    )
    spec |= {"tier": tier, "members": [{"type": kind, "selector": each} for each in selectors]}
    return manifest("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)


def berth(**annotations):
    """`segment_size=2` is the annotation berth.dev/segment-size."""
    return {f"berth.dev/{key.replace('_', '-')}": str(each) for key, each in annotations.items()}


def ranked(name, size, cpu, *, minimum=None, first=0, annotations=None, **options):
    """A gang whose members have their number as their rank."""
    more = {"minimum": minimum or size, **options}
    return [
        gang(name, 1, cpu, first=rank, annotations=berth(rank=rank) | (annotations or {}), **more)[
            0
        ]
        for rank in range(first, first + size)
    ]


def filling(nodes, cpu=4, **options):
    """A pod `on-<node>` on each of these nodes, which are names or manifests."""
    names = (each if isinstance(each, str) else each["metadata"]["name"] for each in nodes)
    return [pod(f"on-{name}", cpu, node=name, **options) for name in names]


def bound(world, prefix="g-"):
    return {p.name: p.node for p in world.all() if p.name.startswith(prefix) and p.running}


def racks_used(world, prefix="g-"):
    """By the names that `racks` and `blocks` give."""
    return {name[:-1] for name in bound(world, prefix).values()}


def finish_evictions(world):
    return world.remove(*(each.name for each in world.all() if each.terminating)).settle()
