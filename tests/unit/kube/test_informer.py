"""Reflectors and the informer, against a scripted API server."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from berth.kube.client.api import ApiError
from berth.kube.informer import informer as module
from berth.kube.informer import reflector as reflector_module
from berth.kube.informer.informer import Informer
from berth.kube.informer.ingest import Ingest
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from tests.groups import volcano_group
from tests.world import stored

GROUPS = "podgroups.scheduling.volcano.sh"


def group(name, version):
    raw = stored(volcano_group(name, 1), name)
    raw["metadata"]["resourceVersion"] = str(version)
    return raw


def page(*items):
    return {"metadata": {"resourceVersion": "10"}, "items": list(items)}


class Server:
    """Each list plays the next script of pages and errors, and then lists are empty."""

    def __init__(self):
        self.lists, self.lines = [], []

    async def pages(self, *_, **__):
        for each in self.lists.pop(0) if self.lists else [page()]:
            if isinstance(each, Exception):
                raise each
            yield each

    @asynccontextmanager
    async def watch(self, *_, **__):
        yield self

    def __aiter__(self):
        return self

    async def __anext__(self):
        if not self.lines:
            raise StopAsyncIteration
        return self.lines.pop(0)

    def close(self):
        self.lines.clear()


@pytest.fixture
async def synced():
    """A server, the ingest that is in sync with it, and the reflector of Volcano's PodGroups."""
    server, ingest = Server(), Ingest(Ledger(Settings()))
    reflectors = {each.kind.resource: each for each in Informer(server, ingest).reflectors}
    for each in reflectors.values():
        await each.list()
    assert ingest.synced.is_set()
    return server, ingest, reflectors[GROUPS]


async def test_a_kind_that_fails_again_at_once_holds_nothing_up(synced, monkeypatch):
    monkeypatch.setattr(module, "_LATER_SECONDS", 0.01)
    _, ingest, groups = synced
    groups.doubt()
    assert not ingest.synced.is_set()
    await ingest.synced.wait()
    await groups.list()
    assert not ingest.ledger.unavailable
    monkeypatch.setattr(module, "_LATER_SECONDS", 3600)
    groups.doubt()
    assert ingest.synced.is_set()
    assert [each.name for each in ingest.ledger.unavailable.values()] == [GROUPS]


async def test_a_list_that_keeps_failing_on_a_later_page_is_no_progress(synced):
    server, _, groups = synced
    server.lists = [[page(), ApiError(0, "no")], [page(), ApiError(0, "no")], [page()]]
    listing = asyncio.create_task(groups.list())
    while not groups.error:
        await asyncio.sleep(0)
    first = groups.progressed_at
    await listing
    assert groups.progressed_at == first


async def test_objects_come_back_with_a_kind_that_was_not_served_for_a_while(synced, monkeypatch):
    monkeypatch.setattr(reflector_module, "_ESTABLISHED_SECONDS", 0)
    server, ingest, groups = synced
    server.lists = [[page(group("g", 1))], [ApiError(404, "no")], [page(group("g", 1))]]
    await groups.list()
    await groups.list()
    assert [each.name for each in ingest.ledger.pod_groups] == ["g"]


async def test_a_line_that_is_not_json_leads_to_a_list(synced):
    server, _, groups = synced
    server.lines = [[json.dumps({"type": "ADDED", "object": group("g", 11)}).encode(), b"<html>"]]
    told = b"".join([each async for each in groups.watch("10")])
    assert [json.loads(each)["type"] for each in told.splitlines()] == ["ADDED", "ERROR"]
    assert not groups.current
