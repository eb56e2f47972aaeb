"""Checks at start-up, each of which fails with one line that names the fault and the remedy."""

import asyncio
import re

from berth.errors import SetupError
from berth.kube.client.api import ApiError, Client
from berth.kube.client.login import Login
from berth.kube.kinds import KINDS, Kind, served
from berth.model.claims import DEVICE_MODELS
from berth.model.flavors import Flavor
from berth.model.maintenance import MaintenanceWindow
from berth.model.settings import Settings
from berth.model.usage import Usage
from berth.model.workloads import Workload

_REMEDY = "grant it with `kubectl apply -f manifests/rbac.yaml` and run as berth-system/berth"
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_TRIES = 3
_PAUSE_SECONDS = 0.5
_DISPENSABLE = (Flavor, Usage, MaintenanceWindow, *DEVICE_MODELS)
"""An older role has no rights to these. Only what depends on them then waits."""
_NEEDS = (
    ("create", "", "pods/binding"),
    ("patch", "", "pods/status"),
    ("patch", "", "pods"),
    ("create", "", "pods"),
    ("delete", "", "pods"),
    ("create", "", "pods/eviction"),
    ("update", "", "persistentvolumes"),
    ("update", "", "persistentvolumeclaims"),
    ("create", "events.k8s.io", "events"),
    ("patch", "berth.dev", "reservations/status"),
    ("create", "berth.dev", "reservations"),
    ("patch", "berth.dev", "reservations"),
    ("delete", "berth.dev", "reservations"),
    ("patch", "berth.dev", "reservationsets/status"),
    ("patch", "berth.dev", "queues/status"),
    ("list", "apiextensions.k8s.io", "customresourcedefinitions"),
    ("watch", "apiextensions.k8s.io", "customresourcedefinitions"),
)


async def check(login: Login, settings: Settings, *, leader_elect: bool) -> None:
    """Check the CRDs, the permissions and the Lease's namespace. Retry transient API errors."""
    async with Client(login, connections=4) as api:
        for attempt in range(1, _TRIES + 1):
            try:
                await _check_kinds(api, settings)
                if leader_elect:
                    await _check_lease(api, settings)
                return
            except ApiError as error:
                if error.status == 401:
                    raise SetupError(
                        f"{login.server} does not accept the credentials: renew them"
                    ) from None
                if attempt == _TRIES:
                    raise SetupError(
                        f"cannot use {login.server} ({error}): check the kubeconfig's server"
                    ) from None
                await asyncio.sleep(attempt * _PAUSE_SECONDS)


async def _check_kinds(api: Client, settings: Settings) -> None:
    """Discovery tells what is installed even of a kind that cannot be listed."""
    versions = list(dict.fromkeys(each.api_version for kind in KINDS for each in kind.versions))
    found = dict(
        zip(versions, await asyncio.gather(*(served(api, v) for v in versions)), strict=True)
    )
    installed = [k for k in KINDS if any(k.name in found[each.api_version] for each in k.versions)]
    for kind in KINDS:
        if kind not in installed and not kind.optional:
            raise SetupError(
                f"the CRD {kind.resource} is not installed: run `kubectl apply -f crds/`"
            )
    verbs = "list", "get", "watch"
    needed = (kind for kind in installed if _is_needed(kind, settings))
    reads = [(verb, kind.group, kind.plural) for kind in needed for verb in verbs]
    await _require(api, [*reads, *_NEEDS])


def _is_needed(kind: Kind, settings: Settings) -> bool:
    if kind.model is Workload:
        return settings.gangs.infers_from(kind.name)
    return kind.model not in _DISPENSABLE


async def _check_lease(api: Client, settings: Settings) -> None:
    name, namespace = settings.scheduler_names[0], settings.leader_election.namespace
    if not _NAME.fullmatch(name):
        raise SetupError(
            f"the scheduler name {name} cannot name a Lease: use lower-case letters, digits and -"
        )
    if not (_NAME.fullmatch(namespace) and await api.get(f"/api/v1/namespaces/{namespace}")):
        raise SetupError(
            f"the Lease's namespace {namespace} does not exist: create it, "
            "set leaderElection.namespace, or pass --no-leader-elect"
        )
    needs = [(verb, "coordination.k8s.io", "leases") for verb in ("get", "create", "update")]
    await _require(api, needs, namespace)


async def _require(api: Client, needs: list[tuple[str, str, str]], namespace: str = "") -> None:
    allowed = await asyncio.gather(*(_may(api, *need, namespace) for need in needs))
    for (verb, group, resource), ok in zip(needs, allowed, strict=True):
        if not ok:
            what = f"{resource} of {group}" if group else resource
            where = f" in {namespace}" if namespace else ""
            raise SetupError(f"no permission to {verb} {what}{where}: {_REMEDY}")


async def _may(api: Client, verb: str, group: str, resource: str, namespace: str) -> bool:
    resource, _, subresource = resource.partition("/")
    attributes = {
        "verb": verb,
        "group": group,
        "resource": resource,
        "subresource": subresource,
        "namespace": namespace,
    }
    review = await api.request("POST", _REVIEWS, {"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
