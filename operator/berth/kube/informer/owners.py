"""Owners of any kind, read on demand and cached. No kind of workload is watched."""

import re
import time
from collections import OrderedDict
from urllib.parse import quote

from berth.kube.client.api import ApiError, Client
from berth.kube.kinds import api_root, served
from berth.kube.parse import workloads
from berth.model.objects import ObjectRef, Workload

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


async def _read(api: Client, ref: ObjectRef) -> Workload | None:
    """A tenant wrote the reference, so no part of it may change the shape of the path."""
    if not _API_VERSION.fullmatch(ref.api_version) or ref.name in ("", ".", ".."):
        return None
    try:
        if (resource := (await served(api, ref.api_version)).get(ref.kind)) is None:
            return None
        scope = f"/namespaces/{ref.namespace}" if resource["namespaced"] else ""
        name = quote(ref.name, safe="")
        raw = await api.get(f"{api_root(ref.api_version)}{scope}/{resource['name']}/{name}")
    except ApiError as error:
        if error.refused and error.status != 429:
            return None
        raise
    return workloads.workload(raw) if raw and raw["metadata"].get("uid") == ref.uid else None
