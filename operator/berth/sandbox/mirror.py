"""A local copy of one collection, kept current across API server restarts and expired watches."""

import asyncio
from collections.abc import Callable
from typing import NoReturn

from berth.kube.client.api import ApiError, Client, Json, decode

RETRY_SECONDS = 0.2


class Mirror:
    """Holds `objects` by UID, and reports each change in the order in which it was stored.

    After a gap in the watch that order is unknown. Removals are then reported first, and the rest
    sorted by `relist_order`.
    """

    def __init__(
        self,
        api: Client,
        path: str,
        *,
        changed: Callable[[Json], None],
        removed: Callable[[Json], None],
        fields: str = "",
        relist_order: Callable[[Json], int] = lambda _: 0,
    ) -> None:
        self.objects: dict[str, Json] = {}
        self._api = api
        self._path = path
        self._changed = changed
        self._removed = removed
        self._query = {"fieldSelector": fields}
        self._relist_order = relist_order

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._watch(await self._list())
            except ApiError:
                await asyncio.sleep(RETRY_SECONDS)

    async def _list(self) -> str:
        pages = [page async for page in self._api.pages(self._path, self._query)]
        listed = {item["metadata"]["uid"]: item for page in pages for item in page["items"]}
        for uid in self.objects.keys() - listed.keys():
            self._removed(self.objects.pop(uid))
        for item in sorted(listed.values(), key=self._relist_order):
            self._store(item)
        return str(pages[0]["metadata"]["resourceVersion"])

    async def _watch(self, version: str) -> None:
        async with self._api.watch(self._path, self._query | {"resourceVersion": version}) as watch:
            async for lines in watch:
                for line in lines:
                    self._apply(decode(line))

    def _apply(self, event: Json) -> None:
        match event:
            case {"type": "ADDED" | "MODIFIED", "object": item}:
                self._store(item)
            case {"type": "DELETED", "object": item}:
                self._removed(self.objects.pop(item["metadata"]["uid"], item))
            case {"type": "ERROR", "object": status}:
                raise ApiError(status["code"], status["message"])

    def _store(self, item: Json) -> None:
        metadata = item["metadata"]
        known = self.objects.get(metadata["uid"])
        # What a list merely repeats stays the same object, so that plans made from it stand.
        if not known or known["metadata"]["resourceVersion"] != metadata["resourceVersion"]:
            self.objects[metadata["uid"]] = item
            self._changed(item)
