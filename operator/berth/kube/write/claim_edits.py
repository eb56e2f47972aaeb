"""Single writes to a DRA claim. Each carries its version; if it had changed, the ledger shows how.

The API server encodes opaque parameters anew when it applies a patch. If that alters their spacing
or the order of their keys, it refuses the patch for changing an immutable field. The same edit is
then made in protobuf, which keeps those bytes.
"""

from typing import NamedTuple

from berth.kube.client import protobuf
from berth.kube.client.api import STRATEGIC_PATCH, ApiError, Json
from berth.kube.kinds import RESOURCE_CLAIMS, path_of
from berth.kube.parse.claims import FINALIZER
from berth.kube.write.context import WriteContext
from berth.model.claims import ResourceClaim
from berth.model.pods import Pod

# Field numbers, from the claim down.
_VERSION, _FINALIZERS, _RESERVED_FOR = (1, 6), (1, 14), (3, 2)
_RESOURCE, _NAME, _UID = 3, 4, 5


class _Verbatim(NamedTuple):
    path: tuple[int, ...]
    edit: protobuf.Edit


async def protect(context: WriteContext, claim: ResourceClaim) -> None:
    verbatim = _Verbatim(_FINALIZERS, lambda old: [*old, FINALIZER.encode()])
    await _write(context, claim, {"metadata": {"finalizers": [FINALIZER]}}, verbatim)


async def unprotect(context: WriteContext, claim: ResourceClaim) -> None:
    patch = {"metadata": {"$deleteFromPrimitiveList/finalizers": [FINALIZER]}}
    verbatim = _Verbatim(_FINALIZERS, lambda old: [e for e in old if e != FINALIZER.encode()])
    await _write(context, claim, patch, verbatim)


async def allocate(context: WriteContext, claim: ResourceClaim, pod: Pod, allocation: Json) -> None:
    await _write(context, claim, {"status": _entry(pod) | {"allocation": allocation}})


async def deallocate(context: WriteContext, claim: ResourceClaim) -> None:
    await _write(
        context, claim, {"status": dict.fromkeys(("allocation", "reservedFor", "devices"))}
    )


async def reserve(context: WriteContext, claim: ResourceClaim, pod: Pod) -> None:
    fields = (_RESOURCE, "pods"), (_NAME, pod.name), (_UID, pod.uid)
    entry = b"".join(protobuf.field(number, text.encode()) for number, text in fields)
    verbatim = _Verbatim(_RESERVED_FOR, lambda old: [*old, entry])
    await _write(context, claim, {"status": _entry(pod)}, verbatim)


async def unreserve(context: WriteContext, claim: ResourceClaim, pod: Pod) -> None:
    patch = {"status": {"reservedFor": [{"uid": pod.uid, "$patch": "delete"}]}}
    own = protobuf.field(_UID, pod.uid.encode())
    verbatim = _Verbatim(_RESERVED_FOR, lambda old: [each for each in old if own not in each])
    await _write(context, claim, patch, verbatim)


def _entry(pod: Pod) -> Json:
    return {"reservedFor": [{"resource": "pods", "name": pod.name, "uid": pod.uid}]}


async def _write(
    context: WriteContext, claim: ResourceClaim, patch: Json, verbatim: _Verbatim | None = None
) -> None:
    path = path_of(claim) + ("/status" if "status" in patch else "")
    metadata = patch.get("metadata", {}) | {"resourceVersion": str(claim.version)}
    try:
        try:
            body = patch | {"metadata": metadata}
            reply = await context.api.request("PATCH", path, body, content_type=STRATEGIC_PATCH)
        except ApiError as error:
            if not (verbatim and error.status == 422 and "immutable" in str(error)):
                raise
            reply = await _put(context, claim, path, verbatim)
    except ApiError as error:
        await context.resolve_conflict(claim, error)
    else:
        context.ingest.put(RESOURCE_CLAIMS, reply)


async def _put(context: WriteContext, claim: ResourceClaim, path: str, verbatim: _Verbatim) -> Json:
    data = await context.api.send("GET", path_of(claim), accept=protobuf.CONTENT_TYPE)
    try:
        data = protobuf.edited(data, _VERSION, lambda _: [str(claim.version).encode()])
        data = protobuf.edited(data, *verbatim)
    except ValueError as error:
        raise ApiError(0, f"the claim cannot be read: {error}") from None
    return await context.api.request("PUT", path, data, content_type=protobuf.CONTENT_TYPE)
