"""The nodes, pods and gangs that the state machine draws from."""

from hypothesis import strategies as st

from berth.model.tasks import Reason, ScheduledCondition
from tests import groups, objects, placing

RACK = "rack"
GUARDED = "guarded"
LIMITED_QUEUE = "b"
"""At its limit, a higher priority takes over a promise of this queue on whichever node."""
INVALID = ScheduledCondition(Reason.INVALID, "The pod is not valid.")

FURNITURE = (
    objects.queue("a", deserved={"cpu": 4}),
    objects.queue(LIMITED_QUEUE, deserved={"cpu": 2}, limit={"cpu": 6}),
    objects.storage_class("slow", provisioner=placing.DRIVER),
    groups.budget(GUARDED, allowed=1),
)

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


def gang(name, minimum, elastic, racked, cpu, priority, queue, trait, claim):
    """A shared claim serves all members. Any other is made for each."""
    options = _options(priority, queue, trait)
    annotations = dict(options.pop("annotations", {}))
    annotations |= {"berth.dev/gang-topology-required": RACK} if racked else {}
    storage, members = {}, []
    for index in range(minimum + elastic):
        claims = [name if claim == "shared" else f"{name}-{index}"] if claim else []
        storage |= {each: _CLAIMS[claim](each) for each in claims}
        shape = {"minimum": minimum, "first": index, "annotations": annotations, "claims": claims}
        members += objects.gang(name, 1, min(cpu, 3), **shape, **options)
    return [*(each for manifests in storage.values() for each in manifests), *members]


def _options(priority, queue, trait):
    labels = _TRAITS[trait].get("labels", {}) | {"berth.dev/queue": queue}
    return _TRAITS[trait] | {"priority": priority, "labels": labels}
