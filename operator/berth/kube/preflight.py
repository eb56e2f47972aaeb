"""What Berth needs of a cluster: CRDs, permissions and a namespace for its Lease.

At start-up, what it cannot do without fails with one line that names the fault and the remedy.
`berth check` asks for all of it.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from berth.check.findings import Check, Fault, Finding, Subject
from berth.errors import SetupError
from berth.kube.client.api import ApiError, Client
from berth.kube.client.login import Login
from berth.kube.kinds import KINDS, Kind, served
from berth.kube.parse import scheduler_status
from berth.model.claims import DEVICE_MODELS
from berth.model.flavors import Flavor
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import KOORDINATOR, KOORDINATOR_GANGS, KUBERNETES_GANGS, PLUGINS, VOLCANO
from berth.model.settings import Settings
from berth.model.usage import Usage
from berth.model.workloads import Workload

Permission = tuple[str, str, str]
"""A verb, an API group and a resource."""

_REMEDY = "grant it with `kubectl apply -f manifests/rbac.yaml` and run as berth-system/berth"
_AUTHORIZATION = "/apis/authorization.k8s.io/v1"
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
_FEATURES = (
    ("get", "apps", "deployments replicasets statefulsets"),
    ("get", "batch.volcano.sh", "jobs"),
    ("get", "sparkoperator.k8s.io", "sparkapplications"),
    ("update patch", "resource.k8s.io", "resourceclaims/status resourceclaims/binding"),
    ("create update patch delete", "resource.k8s.io", "resourceclaims"),
    ("patch", "berth.dev", "flavors/status maintenancewindows/status"),
    ("create patch delete", "berth.dev", "usages"),
    ("create patch", "berth.dev", scheduler_status.PLURAL),
    ("patch", VOLCANO, "queues/status podgroups podgroups/status"),
    ("patch", KOORDINATOR_GANGS, "podgroups podgroups/status"),
    ("patch", PLUGINS, "podgroups/status"),
    ("patch", KUBERNETES_GANGS, "podgroups/status"),
    ("patch", KOORDINATOR, "reservations/status"),
    ("delete", KOORDINATOR, "reservations"),
)
"""The rest of the shipped role. Berth starts without these, and one feature fails for each."""
_LEASES = "coordination.k8s.io", "leases"
_READS = "list", "get", "watch"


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
    needed = (kind for kind in installed if _is_needed(kind, settings))
    reads = [(verb, kind.group, kind.plural) for kind in needed for verb in _READS]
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
    needs = [(verb, *_LEASES) for verb in ("get", "create", "update")]
    await _require(api, needs, namespace)


async def _require(api: Client, needs: list[Permission], namespace: str = "") -> None:
    allowed = await asyncio.gather(*(_may(api, need, namespace) for need in needs))
    for (verb, group, resource), ok in zip(needs, allowed, strict=True):
        if not ok:
            what = f"{resource} of {group}" if group else resource
            where = f" in {namespace}" if namespace else ""
            raise SetupError(f"no permission to {verb} {what}{where}: {_REMEDY}")


def name_faults(settings: Settings) -> Iterator[Fault]:
    """The names in a configuration that the Lease cannot have."""
    name, namespace = settings.scheduler_names[0], settings.leader_election.namespace
    remedy = "Use lower-case letters, digits and -."
    if not _NAME.fullmatch(name) or len(name) > 253:
        message = f"The scheduler name {name} cannot name a Lease."
        yield Fault(Check.CONFIGURATION, "schedulerNames", message, remedy)
    if not _NAME.fullmatch(namespace) or "." in namespace or len(namespace) > 63:
        message = f"The Lease's namespace {namespace} cannot name a namespace."
        yield Fault(Check.CONFIGURATION, "leaderElection.namespace", message, remedy)


def permissions() -> list[Permission]:
    """All that the shipped ClusterRole is there to allow."""
    reads = [(verb, kind.group, kind.plural) for kind in KINDS for verb in _READS]
    features = (
        (verb, group, resource)
        for verbs, group, resources in _FEATURES
        for resource in resources.split()
        for verb in verbs.split()
    )
    return [*reads, *_NEEDS, *features]


def missing_crds(installed: Collection[tuple[str, str]]) -> Iterator[Finding]:
    """`installed` has the API group and the plural of each kind that the cluster serves."""
    optional = {kind.plural: kind.optional for kind in KINDS if kind.group == "berth.dev"}
    for plural, is_optional in (optional | {scheduler_status.PLURAL: True}).items():
        if ("berth.dev", plural) not in installed:
            effect = (
                "What depends on it would not work." if is_optional else "Berth would not start."
            )
            message, remedy = f"It is not installed. {effect}", "Run `kubectl apply -f crds/`."
            subject = Subject("CustomResourceDefinition", f"{plural}.berth.dev")
            yield Fault(Check.CRD, "metadata.name", message, remedy).of(subject)


async def missing_permissions(
    api: Client,
    account: Subject,
    installed: Collection[tuple[str, str]],
    lease_namespaces: Collection[str],
) -> list[Finding]:
    """What a ServiceAccount lacks for the kinds that are installed. Raises ApiError."""
    remedy = "Run `kubectl apply -f manifests/rbac.yaml`, or name the account: --service-account."
    path = f"/api/v1/namespaces/{account.namespace}/serviceaccounts/{account.name}"
    if await _is_absent(api, path):
        return [Fault(Check.PERMISSION, "metadata.name", "It does not exist.", remedy).of(account)]
    needs = [
        (each, "")
        for each in permissions()
        if each in _NEEDS or (each[1], each[2].partition("/")[0]) in installed
    ]
    faults = []
    for namespace in lease_namespaces:
        needs += (((verb, *_LEASES), namespace) for verb in ("get", "watch", "create", "update"))
        if await _is_absent(api, f"/api/v1/namespaces/{namespace}"):
            message = f"The Lease's namespace {namespace} does not exist."
            field = "leaderElection.namespace"
            faults.append(Fault(Check.PERMISSION, field, message, "Create it, or name another."))
    allowed = await asyncio.gather(*(_may(api, *each, account) for each in needs))
    lacking = defaultdict[tuple[str, str], list[str]](list)
    for ((verb, group, resource), namespace), ok in zip(needs, allowed, strict=True):
        if not ok:
            plural, slash, subresource = resource.partition("/")
            name = f"{plural}.{group}".rstrip(".") + slash + subresource
            lacking[name, f" in {namespace}" if namespace else ""].append(verb)
    for (name, where), verbs in lacking.items():
        message = f"It may not {', '.join(verbs)} {name}{where}."
        faults.append(Fault(Check.PERMISSION, name, message, remedy))
    return [each.of(account) for each in faults]


async def _is_absent(api: Client, path: str) -> bool:
    """False if the caller may not know."""
    try:
        return await api.get(path) is None
    except ApiError as error:
        if error.status != 403:
            raise
        return False


async def _may(
    api: Client, permission: Permission, namespace: str, account: Subject | None = None
) -> bool:
    """Whether the ServiceAccount has the permission, or with none the caller."""
    verb, group, resource = permission
    resource, _, subresource = resource.partition("/")
    attributes = {
        "verb": verb,
        "group": group,
        "resource": resource,
        "subresource": subresource,
        "namespace": namespace,
    }
    spec: dict[str, object] = {"resourceAttributes": attributes}
    if account:
        accounts = "system:serviceaccounts"
        spec["user"] = f"system:serviceaccount:{account.namespace}:{account.name}"
        spec["groups"] = [accounts, f"{accounts}:{account.namespace}", "system:authenticated"]
    path = f"{_AUTHORIZATION}/{'' if account else 'self'}subjectaccessreviews"
    review = await api.request("POST", path, {"spec": spec})
    return bool(review["status"]["allowed"])
