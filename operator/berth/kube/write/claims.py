"""Allocating a pod's DRA claims, and undoing that.

The API server checks no allocation, so the ledger counts a write's devices as taken until it is
known whether the write has landed. Each write carries the claim's resource version, so it cannot
land once the claim has moved on.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

import structlog

from berth.kube.client.api import ApiError, Json
from berth.kube.kinds import RESOURCE_CLAIMS, path_of
from berth.kube.write import allocations, claim_edits, pod_status
from berth.kube.write.allocations import ChangedError
from berth.kube.write.context import LONGEST_REQUEST, WriteContext
from berth.model.claims import ClaimAllocation, ResourceClaim, Results, own_key, same_devices
from berth.model.pods import Pod
from berth.model.times import timestamp
from berth.scheduler.decisions import AllocateDevices, DeallocateDevices

log = structlog.get_logger()

_TRIES = 4
_MOST_WRITES = 16
_PAUSE_SECONDS = 0.2
_EXTENDED = "extendedResourceClaimStatus"
_ONE_REQUEST = (
    "this API server lets an init container reuse the devices of only one other container, "
    "so it must ask for no more than one of them does"
)
_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
"""The pods that share a claim write it one after another, or all but one would meet a conflict."""


async def allocate(context: WriteContext, decision: AllocateDevices) -> None:
    pod, hold, cause = decision.pod, decision.hold, ""
    for held in hold.allocation.devices:
        writer = _Allocation(context, decision, held)
        try:
            async with _locks.setdefault(held.key, asyncio.Lock()):
                await writer.run()
        except (ApiError, ChangedError) as error:
            claim = writer.claim
            name = f'resourceclaim "{claim.name}"' if claim else "its claim"
            cause = f"{name}: {error}"
            await writer.settle()
            break
        await writer.settle()
    context.metrics.claims_written("allocate", failed=bool(cause))
    context.report_result(lambda scheduler: scheduler.devices_written(pod.uid, hold, cause))


class _Allocation:
    """The writes for one claim. Each step looks at what the ledger shows by then."""

    def __init__(
        self, context: WriteContext, decision: AllocateDevices, held: ClaimAllocation
    ) -> None:
        self._context, self._pod, self._hold, self._held = (
            context,
            decision.pod,
            decision.hold,
            held,
        )
        self._in_doubt: tuple[ResourceClaim, float] | None = None
        """The version for which an allocation was sent and not answered, and when."""

    @property
    def claim(self) -> ResourceClaim | None:
        return self._context.ingest.ledger.devices.usage.claim(self._held.key)

    async def run(self) -> None:
        if self._held.key == own_key(self._pod.uid):
            await self._retrying(self._for_extended)
        else:
            await self._retrying(partial(self._reserve, self._held.results))

    async def settle(self) -> None:
        """Return once no allocation that was sent can land any more.

        Taking the finalizer off moves the claim's version on. If that cannot be done, time tells.
        """
        context = self._context
        while self._in_doubt and not context.has_moved_on(self._in_doubt[0]):
            claim, sent_at = self._in_doubt
            is_over = time.monotonic() - sent_at > LONGEST_REQUEST
            try:
                if is_over:
                    await context.ingest.refresh(context.api, claim)
                else:
                    await claim_edits.unprotect(context, claim)
            except ApiError as error:
                log.warning("the outcome of an allocation is not known yet", error=str(error))
            else:
                if is_over or context.has_moved_on(claim):
                    return
            await asyncio.sleep(1)

    async def _retrying(self, write: Callable[[], Awaitable[None]]) -> None:
        context = self._context
        for attempt in range(_TRIES):
            try:
                async with context.write_queue.slot(self._pod, "claim"):
                    await context.ingest.synced.wait()
                    return await write()
            except ApiError as error:
                if error.refused or attempt == _TRIES - 1:
                    raise
                await asyncio.sleep(_PAUSE_SECONDS * 2**attempt)
        return None

    @property
    def _is_wanted(self) -> bool:
        return self._context.scheduler.is_current_hold(self._pod.uid, self._hold)

    async def _reserve(self, results: Results) -> None:
        """The finalizer, and then the allocation together with the pod's entry."""
        context, pod = self._context, self._pod
        for _ in range(_MOST_WRITES):
            if not self._is_wanted:
                return
            if (claim := self.claim) is None or claim.terminating:
                raise ChangedError("it was deleted")
            if claim.results is not None:
                if not same_devices(claim.results, results):
                    raise ChangedError("it has been given other devices")
                if pod.uid in claim.reserved_for:
                    return
                # If this lands late it takes no device, and is undone like any leftover.
                await claim_edits.reserve(context, claim, pod)
            elif not claim.protected:
                await claim_edits.protect(context, claim)
            else:
                inventory = context.ingest.ledger.devices.inventory
                body = allocations.allocation(inventory, claim.spec, results, self._hold.node)
                await self._write_allocation(claim, body)
        raise ChangedError("it kept changing")

    async def _write_allocation(self, claim: ResourceClaim, body: Json) -> None:
        try:
            await claim_edits.allocate(self._context, claim, self._pod, body)
        except ApiError as error:
            if not error.refused:
                self._in_doubt = claim, time.monotonic()
            raise

    async def _for_extended(self) -> None:
        """Make the claim, allocate it, and tell the kubelet which container gets what."""
        context, pod = self._context, self._pod
        raw = await context.ingest.refresh(context.api, pod)
        if raw is None or not self._is_wanted:
            return
        plan = allocations.for_extended(pod, raw["spec"], self._results_by_resource())
        if self.claim is None:
            await self._create(plan.manifest)
        await self._reserve(plan.results)
        for _ in range(_MOST_WRITES):
            if not (self._is_wanted and (claim := self.claim) and (latest := context.pod(pod.uid))):
                return
            status = {"resourceClaimName": claim.name, "requestMappings": plan.mappings}
            try:
                reply = await pod_status.patch(context, latest, {_EXTENDED: status})
            except ApiError as error:
                if error.status == 422 and "Duplicate value" in str(error):
                    raise ChangedError(_ONE_REQUEST) from None
                raise
            if reply:
                if _EXTENDED not in reply["status"]:
                    raise ChangedError("the API server does not have DRAExtendedResource turned on")
                return
        raise ChangedError("its pod kept changing")

    def _results_by_resource(self) -> Results:
        """After a restart they are those of the claim, which are named after its requests."""
        claim, needs = self.claim, self._pod.devices
        requests = (each for request in (claim.spec.requests if claim else ()) for each in request)
        resources = {e.query.device_class: e.name for e in (needs.extended if needs else ())}
        names = {each.name: resources.get(each.query.device_class, "") for each in requests}
        return tuple(
            e._replace(request=names.get(e.request, e.request)) for e in self._held.results
        )

    async def _create(self, manifest: Json) -> None:
        context, pod = self._context, self._pod
        path = RESOURCE_CLAIMS.path(pod.namespace)
        try:
            raw = await context.api.request("POST", path, manifest)
        except ApiError as error:
            if error.status != 409:
                raise
            raw = await context.api.request("GET", f"{path}/{manifest['metadata']['name']}")
        context.ingest.put(RESOURCE_CLAIMS, raw)


async def deallocate(context: WriteContext, decision: DeallocateDevices) -> None:
    """An error leaves it to the write queue to try again."""
    await context.ingest.synced.wait()
    pod, uid = decision.pod, decision.claim.uid
    claims = context.ingest.ledger.devices.usage.claims.by_uid
    if await _fence(context, pod.uid):
        if decision.claim.for_extended:
            await _forget_extended(context, pod.uid)
        while (claim := claims.get(uid)) and await _undo_one_step(context, pod, claim):
            pass
        context.metrics.claims_written("undo", failed=False)
    context.report_result(lambda scheduler: scheduler.devices_undone(decision))


async def _fence(context: WriteContext, uid: str) -> bool:
    """Move the pod's version on, so that no Binding can land. False if one has."""
    while (pod := context.pod(uid)) and pod.pending:
        status = context.scheduler.status_while_undoing(pod)
        if await pod_status.write(context, pod, status, lastProbeTime=timestamp(time.time())):
            break
    return not ((pod := context.pod(uid)) and pod.node)


async def _forget_extended(context: WriteContext, uid: str) -> None:
    """A kubelet would look for the claim, even where a device plugin serves the pod."""
    while (pod := context.pod(uid)) and not pod.node:
        if await pod_status.patch(context, pod, {_EXTENDED: None}):
            return


async def _undo_one_step(context: WriteContext, pod: Pod, claim: ResourceClaim) -> bool:
    """False if nothing is left to do. Without the finalizer, the allocation is somebody else's."""
    if claim.results is not None and claim.protected and {*claim.reserved_for} <= {pod.uid}:
        await claim_edits.deallocate(context, claim)
    elif pod.uid in claim.reserved_for:
        await claim_edits.unreserve(context, claim, pod)
    elif not claim.for_extended:
        return False
    elif claim.protected:
        await claim_edits.unprotect(context, claim)
    else:
        try:
            body = {"preconditions": {"uid": claim.uid}}
            await context.api.send("DELETE", path_of(claim), body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
        await context.ingest.refresh(context.api, claim)
        return False
    if not context.has_moved_on(claim):
        raise ApiError(0, f'resourceclaim "{claim.name}" was left as it was')
    return True
