"""A test's view of the shared control plane: objects by kind, and waiting for conditions."""

import asyncio
import inspect
import json
import re
import secrets
import time

from berth.kube.client.api import MERGE_PATCH, ApiError
from tests import devices, objects
from tests.e2e.kinds import discover

TIMEOUT = 30.0
POLL_SECONDS = 0.05


def condition(item, kind):
    """The condition of that type, or an empty dict."""
    conditions = item.get("status", {}).get("conditions") or []  # A new CRD has null.
    return next((each for each in conditions if each["type"] == kind), {})


def logged(berth, level):
    """What Berth has logged at a level. Each line must be JSON."""
    records = [json.loads(line) for line in berth.log.splitlines()]
    return [each["event"] for each in records if each["level"] == level]


class Cluster:
    """Namespaced objects go into `namespace` unless the call or the manifest names another."""

    def __init__(self, plane, api, kubelets):
        self.plane = plane
        self.api = api
        self.kubelets = kubelets
        self.namespace = f"test-{secrets.token_hex(4)}"
        self.berth = None
        self.kinds = {}
        self.created_kinds = set()
        self._expected_refusals = set()

    async def kind(self, name):
        async def known():
            self.kinds = await discover(self.api)
            return name in self.kinds

        if name not in self.kinds:
            await self.until(known, f"the API server to serve {name}")
        return self.kinds[name]

    async def path(self, kind, name=None, namespace=None):
        return (await self.kind(kind)).path(namespace or self.namespace, name)

    async def create(self, *manifests):
        """Create objects in order, and return the last as it was stored."""
        for manifest in manifests:
            group = manifest["apiVersion"].rpartition("/")[0]
            kind = await self.kind(f"{manifest['kind']}.{group}")
            self.created_kinds.add(kind)
            path = kind.path(manifest["metadata"].get("namespace", self.namespace))
            # A misspelt field should fail the test, not vanish.
            strict = {"fieldValidation": "Strict"}
            stored = await self.api.request("POST", path, manifest, query=strict)
        return stored

    async def get(self, kind, name, *, namespace=None):
        """The object, or None."""
        return await self.api.get(await self.path(kind, name, namespace))

    async def list(self, kind, labels="", *, namespace=None):
        path = await self.path(kind, namespace=namespace)
        return await self.api.items(path, {"labelSelector": labels})

    async def patch(
        self, kind, name, patch, *, subresource=None, namespace=None, content_type=MERGE_PATCH
    ):
        path = await self.path(kind, f"{name}/{subresource}" if subresource else name, namespace)
        return await self.api.request("PATCH", path, patch, content_type=content_type)

    async def delete(self, kind, name, *, grace=None, namespace=None):
        """A bound pod stays Terminating for its grace period; `grace=0` removes it at once."""
        options = objects.given(gracePeriodSeconds=grace, propagationPolicy="Background")
        await self.api.send("DELETE", await self.path(kind, name, namespace), options)

    async def kubectl(self, *args, stdin=""):
        return await self.plane.kubectl("--namespace", self.namespace, *args, stdin=stdin)

    async def bind(self, name, node):
        """Bind a pod as another scheduler would."""
        binding = objects.manifest("v1", "Binding", name, target={"kind": "Node", "name": node})
        await self.api.send("POST", await self.path("Pod", f"{name}/binding"), binding)

    async def allocate(self, name, node, *results, pods=()):
        """Allocate a claim and reserve it for the named pods, as another scheduler would.

        `node` and `results` are those of `devices.allocated`.
        """
        users = [await self.get("Pod", each) for each in pods]
        claim = devices.allocated(await self.get("ResourceClaim", name), node, *results, pods=users)
        await self.patch("ResourceClaim", name, {"metadata": {"finalizers": [devices.FINALIZER]}})
        await self.patch("ResourceClaim", name, {"status": claim["status"]}, subresource="status")

    async def claims_of(self, name):
        """The claims that a pod uses now: named, generated and for extended resources."""
        pod = await self.get("Pod", name)
        entries = [
            *pod["spec"].get("resourceClaims", ()),
            *pod["status"].get("resourceClaimStatuses", ()),
            pod["status"].get("extendedResourceClaimStatus", {}),
        ]
        names = [each["resourceClaimName"] for each in entries if "resourceClaimName" in each]
        return [claim for each in names if (claim := await self.get("ResourceClaim", each))]

    async def devices_of(self, name):
        """The devices that are allocated to a pod's claims, each as `pool/device`."""
        claims = await self.claims_of(name)
        allocations = filter(None, (each["status"].get("allocation") for each in claims))
        results = [result for each in allocations for result in each["devices"]["results"]]
        return sorted(f"{each['pool']}/{each['device']}" for each in results)

    async def finish(self, name, exit_code=0):
        """Have the kubelet end a pod now, and wait until it has."""
        script = {objects.RUN_FOR: "0s", objects.EXIT_CODE: str(exit_code)}
        await self.patch("Pod", name, {"metadata": {"annotations": script}})
        return await self.phase(name, "Failed" if exit_code else "Succeeded")

    async def until(self, predicate, what=None, *, timeout=TIMEOUT):
        """Poll a function, plain or async, and return its first true result."""
        deadline = time.monotonic() + timeout
        while True:
            result = predicate()
            if inspect.isawaitable(result):
                result = await result
            if result:
                return result
            if time.monotonic() > deadline:
                what = what or inspect.getsource(predicate).strip()
                raise AssertionError(f"waited {timeout:g} s for {what}\n{await self.describe()}")
            await asyncio.sleep(POLL_SECONDS)

    async def until_object(self, kind, name, test, what=None, *, namespace=None, timeout=TIMEOUT):
        """Wait until an object exists and passes `test`, and return it.

        A field that `test` looks for and that is not there yet counts as not passing.
        """
        seen = None

        async def passes():
            nonlocal seen
            seen = await self.get(kind, name, namespace=namespace)
            try:
                return seen if seen and test(seen) else None
            except (KeyError, IndexError):
                return None

        try:
            return await self.until(passes, f"{kind} {name} {what or 'to pass'}", timeout=timeout)
        except AssertionError as error:
            error.add_note(f"Its last status: {seen.get('status')}" if seen else "It is absent.")
            raise

    async def pod_of(self, workload):
        """Wait until a workload has a pod that is not being deleted, and return the pod's name."""

        async def names():
            found = (each["metadata"] for each in await self.list("Pod", f"app={workload}"))
            return [each["name"] for each in found if "deletionTimestamp" not in each]

        return (await self.until(names, f"a pod of {workload}"))[0]

    async def bound(self, name, **options):
        """Wait until a pod is bound, and return its node's name."""
        pod = await self.until_object(
            "Pod", name, lambda pod: pod["spec"]["nodeName"], "to be bound", **options
        )
        return pod["spec"]["nodeName"]

    async def phase(self, name, phase, *, kind="Pod", **options):
        return await self.until_object(
            kind, name, lambda item: item["status"]["phase"] == phase, f"to be {phase}", **options
        )

    async def running(self, name, **options):
        return await self.phase(name, "Running", **options)

    async def waiting(self, name, reason=None, message="", **options):
        """Wait for `PodScheduled=False` with that reason and part of a message. Returns the pod."""

        def says_so(pod):
            assert "nodeName" not in pod["spec"], f"{name} was bound to {pod['spec']['nodeName']}"
            found = condition(pod, "PodScheduled")
            return (
                found["status"] == "False"
                and reason in (None, found["reason"])
                and message in found.get("message", "")
            )

        what = f"to wait with reason {reason or 'any'} and {message!r} in its message"
        return await self.until_object("Pod", name, says_so, what, **options)

    async def gone(self, kind, name, *, namespace=None, timeout=TIMEOUT):
        async def absent():
            return await self.get(kind, name, namespace=namespace) is None

        await self.until(absent, f"{kind} {name} to be gone", timeout=timeout)

    async def events(self, name, reason=None):
        """The events so far about objects of that name, in the core API's form."""
        fields = f"involvedObject.name={name}" + (f",reason={reason}" if reason else "")
        events = await self.api.items("/api/v1/events", {"fieldSelector": fields})
        # Events about cluster-scoped objects are kept in "default".
        return [e for e in events if e["metadata"]["namespace"] in (self.namespace, "default")]

    async def event(self, name, reason):
        """Wait for an event, and return it."""
        found = await self.until(lambda: self.events(name, reason), f"event {reason} on {name}")
        return found[-1]

    async def holds(self):
        """How many holds Berth has of each kind. Kinds with none are left out."""
        return {
            match[1]: int(value)
            for sample, value in (await self.berth.metrics()).items()
            if value and (match := re.fullmatch(r'berth_holds\{kind="(.+)"\}', sample))
        }

    async def until_holds(self, expected):
        """Wait until `holds()` equals `expected`; `{}` is an empty ledger."""
        seen = None

        async def equal():
            nonlocal seen
            seen = await self.holds()
            return seen == expected

        try:
            await self.until(equal, f"the holds to be {expected}")
        except AssertionError as error:
            error.add_note(f"They are {seen}.")
            raise

    def expect_refusal(self, *names):
        """Let the kubelets refuse these pods without failing the test."""
        self._expected_refusals.update(names)

    def unexpected_refusals(self):
        return [each for each in self.kubelets.refusals if each.pod not in self._expected_refusals]

    async def describe(self):
        """One line for each pod, to explain a failure."""
        try:
            pods = await self.api.items("/api/v1/pods")
        except ApiError as error:
            return f"  (cannot list pods: {error})"
        return "\n".join(f"  {_summary(pod)}" for pod in pods[:40])


def _summary(pod):
    status, scheduled = pod["status"], condition(pod, "PodScheduled")
    facts = (
        "Terminating" if "deletionTimestamp" in pod["metadata"] else status["phase"],
        "nodeName" in pod["spec"] and f"on {pod['spec']['nodeName']}",
        "nominatedNodeName" in status and f"nominated to {status['nominatedNodeName']}",
        status.get("reason") or scheduled.get("reason"),
        status.get("message") or scheduled.get("message"),
    )
    return f"{pod['metadata']['name']}: {', '.join(filter(None, facts))}"
