"""Owners of any kind, read on demand."""

import re
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

import structlog

from berth.kube.client.api import ApiError, Client
from berth.kube.kinds import api_root, served
from berth.kube.parse import workloads
from berth.model.objects import ObjectRef
from berth.model.workloads import Workload

log = structlog.get_logger()

KEPT_SECONDS = 60.0
_MOST_KEPT = 4096
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?v[a-z0-9]+")


class Owners:
    def __init__(self) -> None:
        self._kept: OrderedDict[ObjectRef, tuple[float, Workload | None]] = OrderedDict()

    async def get(self, api: Client, ref: ObjectRef) -> Workload | None:
        """None if it is gone, or Berth may not read it. Raises ApiError for what may pass."""
        now = time.monotonic()
        while self._kept and (
            len(self._kept) > _MOST_KEPT or next(iter(self._kept.values()))[0] < now - KEPT_SECONDS
        ):
            self._kept.popitem(last=False)
        if ref not in self._kept:
            found = await _read(api, ref)
            self._kept.setdefault(ref, (now, found))
        return self._kept[ref][1]


async def by_key(api: Client, key: ObjectRef) -> Workload | None:
    """As `Owners.get`, but not cached, for a pod's workload. The plurals of those are regular."""
    scope = f"{api_root(key.api_version)}/namespaces/{key.namespace}"
    with _none_if_refused(key):
        return await _get(api, f"{scope}/{key.kind.lower()}s", key.name)
    return None


async def _read(api: Client, ref: ObjectRef) -> Workload | None:
    """A tenant wrote the reference, so no part of it may change the shape of the path."""
    if not _API_VERSION.fullmatch(ref.api_version):
        return None
    with _none_if_refused(ref):
        if resource := (await served(api, ref.api_version)).get(ref.kind):
            scope = f"/namespaces/{ref.namespace}" if resource["namespaced"] else ""
            found = await _get(
                api, f"{api_root(ref.api_version)}{scope}/{resource['name']}", ref.name
            )
            return found if found and found.uid == ref.uid else None
    return None


async def _get(api: Client, collection: str, name: str) -> Workload | None:
    if name in ("", ".", ".."):
        return None
    raw = await api.get(f"{collection}/{quote(name, safe='')}")
    return workloads.workload(raw) if raw else None


@contextmanager
def _none_if_refused(ref: ObjectRef) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.refused or error.status in (401, 429):
            raise
        log.warning("may not read an owner", kind=ref.kind, name=ref.name, error=str(error))
