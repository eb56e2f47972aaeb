"""Checks at start-up, each of which fails with one line that names the fault and the remedy."""

import asyncio

from berth.kube.api import METADATA_LIST, Api, ApiError
from berth.kube.kinds import KINDS, Kind
from berth.kube.login import SetupError

_REMEDY = "grant it with `kubectl apply -f manifests/rbac.yaml` and run as berth-system/berth"
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_WRITES = (
    ("create", "", "pods/binding"),
    ("patch", "", "pods/status"),
    ("patch", "", "pods"),
    ("delete", "", "pods"),
    ("update", "", "persistentvolumes"),
    ("update", "", "persistentvolumeclaims"),
    ("create", "events.k8s.io", "events"),
    ("patch", "berth.dev", "reservations/status"),
    ("patch", "berth.dev", "queues/status"),
    ("list", "apiextensions.k8s.io", "customresourcedefinitions"),
    ("watch", "apiextensions.k8s.io", "customresourcedefinitions"),
)


async def check(api: Api, lease_namespace: str | None) -> None:
    try:
        served = [kind for kind in KINDS if await _is_served(api, kind)]
        needs = [(*need, "") for need in _WRITES]
        needs += [("watch", kind.group, kind.plural, "") for kind in served]
        if lease_namespace:
            verbs = ("get", "create", "update")
            needs += [(verb, "coordination.k8s.io", "leases", lease_namespace) for verb in verbs]
        allowed = await asyncio.gather(*(_may(api, *need) for need in needs))
        for (verb, group, resource, namespace), ok in zip(needs, allowed, strict=True):
            if not ok:
                what = (
                    resource
                    + (f" of {group}" if group else "")
                    + (f" in {namespace}" if namespace else "")
                )
                raise SetupError(f"no permission to {verb} {what}: {_REMEDY}")
        if lease_namespace and not await api.get(f"/api/v1/namespaces/{lease_namespace}"):
            raise SetupError(
                f"the Lease's namespace {lease_namespace} does not exist: create it, "
                "set leaderElection.namespace, or pass --no-leader-elect"
            )
    except ApiError as error:
        server = api.login.server
        if error.status == 401:
            raise SetupError(f"{server} does not accept the credentials: renew them") from None
        raise SetupError(f"cannot use {server} ({error}): check the kubeconfig's server") from None


async def _is_served(api: Api, kind: Kind) -> bool:
    try:
        await api.send("GET", kind.path(), query={"limit": "1"}, accept=METADATA_LIST)
    except ApiError as error:
        if error.status == 403:
            raise SetupError(f"no permission to list {kind.resource}: {_REMEDY}") from None
        if error.status != 404:
            raise
        if not kind.optional:
            raise SetupError(
                f"the CRD {kind.resource} is not installed: run `kubectl apply -f crds/`"
            ) from None
        return False
    return True


async def _may(api: Api, verb: str, group: str, resource: str, namespace: str) -> bool:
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
