"""Checks of a finished run, so that a fast wrong answer fails. Each yields what is wrong.

They read only API objects, and count room as the simulated kubelets do, not as Berth does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from berth.kube.client.api import Json
from berth.sandbox.admission import demand_of, misfit
from tests.benchmarks.row import RunError
from tests.devices import FINALIZER
from tests.objects import ZONE


def require(*checks: Iterable[str]) -> None:
    if faults := list(chain(*checks)):
        more = f" (and {len(faults) - 3:,} more)" if len(faults) > 3 else ""
        raise RunError(f"wrong answer: {'; '.join(faults[:3])}{more}")


def name_of(item: Json) -> str:
    return item["metadata"]["name"]


def host_of(pod: Json) -> str | None:
    return pod["spec"].get("nodeName")


def unbound(wanted: list[Json], pods: list[Json]) -> Iterator[str]:
    bound = {name_of(pod) for pod in pods if host_of(pod)}
    return (f"{name_of(pod)} is not bound" for pod in wanted if name_of(pod) not in bound)


def overfilled(nodes: list[Json], pods: list[Json]) -> Iterator[str]:
    by_name = {name_of(node): node for node in nodes}
    residents = defaultdict(list)
    for pod in filter(host_of, pods):
        host, demand = host_of(pod), demand_of(pod)
        if host not in by_name:
            yield f"{name_of(pod)} is on {host}, which does not exist"
        elif refusal := misfit(demand, by_name[host], residents[host]):
            yield f"{name_of(pod)} overfills {host}: {refusal.reason}"
        residents[host].append(demand)


def as_pod(reservation: Json) -> Json:
    """The pod that would take the room that a placed Reservation holds."""
    spec = reservation["spec"]["template"]["spec"] | {"nodeName": reservation["status"]["nodeName"]}
    return {"metadata": reservation["metadata"], "spec": spec}


def sharing_hosts(pods: list[Json]) -> Iterator[str]:
    counts = Counter((_app_of(pod), host_of(pod)) for pod in filter(host_of, pods))
    return (f"{app} has {n} pods on {host}" for (app, host), n in counts.items() if n > 1)


def skewed(nodes: list[Json], pods: list[Json]) -> Iterator[str]:
    zones = _zones(nodes)
    empty = dict.fromkeys(zones.values(), 0)
    apps = defaultdict(empty.copy)
    for pod in filter(host_of, pods):
        apps[_app_of(pod)][zones[host_of(pod)]] += 1
    for app, counts in apps.items():
        if max(counts.values()) - min(counts.values()) > 1:
            yield f"{app} is spread {counts}"


def out_of_reach(nodes: list[Json], volumes: list[Json], pods: list[Json]) -> Iterator[str]:
    """For volumes that are each tied to a zone, and pods that each have one claim."""
    zones = _zones(nodes)
    by_claim = {volume["spec"]["claimRef"]["name"]: volume for volume in volumes}
    for pod in filter(host_of, pods):
        volume = by_claim[pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]]
        (term,) = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
        if zones[host_of(pod)] not in term["matchExpressions"][0]["values"]:
            yield f"{name_of(pod)} cannot reach its volume from {host_of(pod)}"


def misallocated(slices: list[Json], claims: list[Json], pods: list[Json]) -> Iterator[str]:
    """For pods that each have one claim, made from a template, for one whole device."""
    hosts = {
        (spec["driver"], spec["pool"]["name"], device["name"]): spec["nodeName"]
        for spec in (each["spec"] for each in slices)
        for device in spec["devices"]
    }
    by_name, given = {name_of(claim): claim for claim in claims}, Counter()
    for pod in filter(host_of, pods):
        claim = by_name[pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"]]
        status = claim.get("status", {})
        results = status.get("allocation", {}).get("devices", {}).get("results", [])
        found = [(each["driver"], each["pool"], each["device"]) for each in results]
        given.update(found)
        if [hosts.get(each) for each in found] != [host_of(pod)]:
            yield f"{name_of(pod)} does not have one device of {host_of(pod)}"
        if [each["uid"] for each in status.get("reservedFor", [])] != [pod["metadata"]["uid"]]:
            yield f"{name_of(claim)} is not reserved for {name_of(pod)}"
        if FINALIZER not in claim["metadata"].get("finalizers", []):
            yield f"{name_of(claim)} has no finalizer"
    yield from (f"{'/'.join(each)} is given {n} times" for each, n in given.items() if n > 1)


def _zones(nodes: list[Json]) -> dict[str, str]:
    return {name_of(node): node["metadata"]["labels"][ZONE] for node in nodes}


def _app_of(pod: Json) -> str:
    return pod["metadata"]["labels"]["app"]
