"""What Berth relies on in kopf. If this fails after an upgrade, see `kube/informer/watches.py`."""

import asyncio
import json
import logging
import signal
from contextlib import asynccontextmanager

import pytest

from berth.kube.informer import watches
from berth.kube.kinds import KINDS, PODS


def event(what, version, uid="u"):
    metadata = {"uid": uid, "resourceVersion": str(version)}
    return json.dumps({"type": what, "object": {"metadata": metadata}}).encode() + b"\n"


class Scripted:
    """A reflector. Each watch plays the next script, and the last watch stays open."""

    def __init__(self, kind, *scripts):
        self.kind, self._scripts = kind, list(scripts)
        self.calls, self.handled = [], []

    async def list(self):
        self.calls.append("list")
        return 10

    async def watch(self, since):
        self.calls.append(f"watch from {since}")
        for line in self._scripts.pop(0) if self._scripts else await asyncio.Future():
            if isinstance(line, Exception):
                raise line
            yield line

    def handle(self, version):
        self.handled.append(version)


@asynccontextmanager
async def running(*reflectors):
    """The kinds that these leave out get a watch that brings nothing."""
    given = [each.kind for each in reflectors]
    reflectors += tuple(Scripted(kind) for kind in KINDS if kind not in given)
    before = asyncio.all_tasks()
    task = asyncio.create_task(watches.run(reflectors, lambda: None))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task], timeout=30)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().remove_signal_handler(number)
    await until(lambda: asyncio.all_tasks() <= before, "leave no task behind")


async def until(test, expectation):
    for _ in range(3000):
        if test():
            return
        await asyncio.sleep(0.01)
    pytest.fail(f"kopf is expected to {expectation}")


async def test_kopf_lists_each_kind_once_and_watches_from_its_version(caplog):
    reflectors = [Scripted(kind) for kind in KINDS]
    async with running(*reflectors):
        await until(
            lambda: all(each.calls == ["list", "watch from 10"] for each in reflectors),
            "make its requests through the session, and to take the discovery it is given",
        )
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING]


async def test_kopf_resumes_from_a_bookmark_and_lists_again_after_410():
    expired = b'{"type":"ERROR","object":{"code":410}}\n'
    first = [event("ADDED", 11) + event("MODIFIED", 12), event("BOOKMARK", 15, "")]
    pods = Scripted(PODS, first, [event("DELETED", 16), expired])
    async with running(pods):
        await until(
            lambda: pods.handled == [11, 12, 16],
            "handle an object's events in order, given only its UID and version",
        )
        await until(
            lambda: (
                pods.calls == ["list", "watch from 10", "watch from 15", "list", "watch from 10"]
            ),
            "resume from the last version or bookmark, and list again after 410",
        )


async def test_a_watch_that_fails_to_close_does_not_keep_the_process_alive():
    class Unclosable(Scripted):
        async def watch(self, since):
            try:
                yield event("ADDED", 11)
                await asyncio.Future()
            finally:
                raise RuntimeError("cannot close")

    async with running(pods := Unclosable(PODS)):
        await until(lambda: pods.handled, "handle an event")


async def test_a_bug_in_one_watch_ends_all_of_them():
    async with running(Scripted(PODS, [KeyError("bug")])) as task:
        with pytest.raises(KeyError, match="bug"):
            await asyncio.wait_for(task, 30)
