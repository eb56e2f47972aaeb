"""Storing one part of a day's usage."""

from functools import cache

import structlog

from berth.kube.client.api import ApiError
from berth.kube.kinds import USAGES, served
from berth.kube.parse.usage import encode
from berth.kube.write.context import WriteContext
from berth.scheduler.decisions import StoreUsage

log = structlog.get_logger()


async def store(context: WriteContext, decision: StoreUsage) -> None:
    """It replaces the whole spec, so a write that is repeated counts nothing twice."""
    name = decision.spec.name
    manifest = {"apiVersion": USAGES.api_version, "kind": USAGES.name, "metadata": {"name": name}}
    write = context.api.send(
        "PATCH",
        USAGES.path(name=name),
        manifest | {"spec": encode(decision.spec)},
        query={"fieldManager": "berth", "force": "true"},
        content_type="application/apply-patch+yaml",
    )
    try:
        await write
    except ApiError as error:
        # A role that leaves the kind out gets 403 for it, installed or not.
        refused = error.status in (403, 404)
        if not refused or USAGES.name in await served(context.api, USAGES.api_version):
            raise
        _warn_of_missing_crd()


@cache
def _warn_of_missing_crd() -> None:
    log.warning("usage is not stored", remedy="run `kubectl apply -f crds/ -f manifests/rbac.yaml`")
