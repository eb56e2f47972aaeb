"""The nodes, pods and gangs that the state machine draws from."""

from hypothesis import strategies as st

from berth.model.tasks import Reason, ScheduledCondition
from tests import fabric, groups, objects, placing, workloads

RACK = "rack"
GUARDED = "guarded"
LIMITED_QUEUE = "b"
"""At its limit, a higher priority takes over a promise of this queue on whichever node."""
INVALID = ScheduledCondition(Reason.INVALID, "The pod is not valid.")

FURNITURE = (
    objects.flavor("zone-a", **{objects.ZONE: "a"}),
    objects.queue("a", flavors=[{"name": "zone-a", "deserved": {"cpu": 4}}], minRuntime="30s"),
    objects.queue(
        LIMITED_QUEUE,
        deserved={"cpu": 2},
        limit={"cpu": 6},
        budget={"period": "5m", "hours": {"cpu": "100m"}},
    ),
    objects.storage_class("slow", provisioner=placing.DRIVER),
    groups.budget(GUARDED, allowed=1),
    fabric.topology(objects.ZONE, RACK),
)
CONFIG = {
    "fairShare": {"halfLife": "10m"},
    "starvation": {"holdAfter": "20s"},
    "gangs": {"infer": ["LeaderWorkerSet"], "holdTimeout": "60s", "restartAfter": "10s"},
}
LAYOUTS = {
    "flat": lambda _: {},
    "racked": lambda _: fabric.REQUIRED,
    "near": lambda _: fabric.PREFERRED,
    "restarts": lambda _: fabric.REQUIRED | fabric.berth(gang_when_stuck="restart"),
    "segments": lambda n: fabric.berth(rank=n, segment_size=2, segment_topology_required=RACK),
    "head": lambda n: (
        fabric.berth(subgroup="workers", subgroup_min=1, subgroup_topology_required=RACK)
        if n
        else {}
    ),
}
"""The annotations of each member of a gang, by its number."""

_LONER = {"labelSelector": {"matchLabels": {"loner": ""}}, "topologyKey": objects.HOSTNAME}
_TRAITS = {
    "plain": {},
    "loner": {"labels": {"loner": ""}, "affinity": placing.apart(_LONER)},
    "port": {"ports": [80]},
    "zoned": {"nodeSelector": {objects.ZONE: "a"}},
    "owner": {"labels": {"owner": "team"}},
    "finite": {"activeDeadlineSeconds": 40, "restartPolicy": "Never"},
    "borrower": {"annotations": {"berth.dev/backfill": "true"}},
    "patient": {"annotations": {"berth.dev/hold-after": "1000h"}},
    "polite": {"preemptionPolicy": "Never"},
    "gpu": {"gpu": 1},
    GUARDED: {"labels": {"app": GUARDED}},
}
_CLAIMS = {
    "slow": lambda name: [objects.claim(name, "slow")],
    "shared": lambda name: [objects.claim(name, "slow", access="ReadWriteMany")],
    "bound": placing.bound_claim,
}

sizes = st.integers(1, 4)
nodes = st.fixed_dictionaries(
    {
        "zone": st.sampled_from("ab"),
        "rack": st.sampled_from("12"),
        "gpu": st.sampled_from([0, 2]),
        "slots": st.integers(1, 2),
    }
)
pods = st.fixed_dictionaries(
    {
        "cpu": sizes,
        "priority": st.integers(0, 2),
        "queue": st.sampled_from(["default", "default", "default", "a", "b"]),
        "trait": st.sampled_from(["plain", "plain", "owner", "finite", *_TRAITS]),
        "claim": st.sampled_from([None, None, None, *_CLAIMS]),
    }
)


def node(name, zone, rack, gpu, slots):
    manifest = objects.node(name, 4, gpu=gpu, zone=zone, labels={RACK: zone + rack})
    return [placing.attach_limit(name, slots), manifest]


def pod(name, cpu, priority, queue, trait, claim=None, **more):
    options = _options(priority, queue, trait) | more
    storage = _CLAIMS[claim](name) if claim else []
    return [*storage, objects.pod(name, cpu, claims=[name] if claim else (), **options)]


def gang(name, minimum, elastic, layout, cpu, priority, queue, trait, claim):
    """A shared claim serves all members. Any other is made for each."""
    options = _options(priority, queue, trait)
    own = options.pop("annotations", {})
    storage, members = {}, []
    for index in range(minimum + elastic):
        claims = [name if claim == "shared" else f"{name}-{index}"] if claim else []
        storage |= {each: _CLAIMS[claim](each) for each in claims}
        annotations = own | LAYOUTS[layout](index)
        shape = {"minimum": minimum, "first": index, "annotations": annotations, "claims": claims}
        members += objects.gang(name, 1, min(cpu, 3), **shape, **options)
    return [*(each for manifests in storage.values() for each in manifests), *members]


def leader_and_followers(name, kind, followers, cpu, priority, queue, trait, claim):
    """What exists first, and the pods that are made once that is bound."""
    options, cpu = _options(priority, queue, trait), min(cpu, 3)
    own = options.pop("annotations", {})
    if kind == "exclusive":
        annotations = own | {f"{workloads.LWS}exclusive-topology": RACK}
        size = followers + 1
        pods = workloads.lws_pods(
            name, 0, size, range(size), cpu, annotations=annotations, **options
        )
        return pods[:1], pods[1:]
    group = groups.volcano_group(name, 1, minResources={"cpu": str(1 + followers * cpu)})
    driver = groups.members("volcano", name, 1, 1, **options)
    return [group, *driver], groups.members("volcano", name, followers, cpu, first=1, **options)


def _options(priority, queue, trait):
    labels = _TRAITS[trait].get("labels", {}) | {"berth.dev/queue": queue}
    return _TRAITS[trait] | {"priority": priority, "labels": labels}
