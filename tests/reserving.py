"""Builders and readers that the tests of reservations share."""

import json

from tests.objects import manifest, pod, reservation

KOORDINATOR = "scheduling.koordinator.sh"
ALLOCATED = "berth.dev/reservation-allocated"


def owner(name, cpu=None, *args, of="r", labels=None, **options):
    """A pod that owns `reservation(of)` and `operating_pod(owner=of)`."""
    return pod(name, cpu, *args, labels={"owner": of} | (labels or {}), **options)


def requiring(prefix="berth.dev", **affinity):
    return {f"{prefix}/reservation-affinity": json.dumps(affinity)}


def reusable(name, *args, **options):
    return reservation(name, *args, allocateOnce=False, **options)


def koordinators(name, cpu, scheduler="berth", **options):
    model = pod(name, cpu, scheduler=scheduler)
    return reservation(name, model=model, api_version=f"{KOORDINATOR}/v1alpha1", **options)


def reservation_set(name, replicas, *args, topology=None, **options):
    spec = {"replicas": replicas, "template": {"spec": reservation(name, *args, **options)["spec"]}}
    spec |= {"topologyKey": topology} if topology else {}
    return manifest("berth.dev/v1alpha1", "ReservationSet", name, spec=spec)


def consumers(world, name="r"):
    return sorted(each.name for each in world.status(name).owners)


def says(world, type_, name="r"):
    """Whether a Reservation's condition holds, and its reason."""
    found = world.status(name).condition(type_)
    return found and (found.status, found.reason)
