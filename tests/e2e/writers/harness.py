"""The real writers and the real elector, in this process. Only this file knows their wiring.

Nothing is watched: the scheduler learns of a change from `look` or from a writer's own request.
"""

import asyncio
import time
from contextlib import asynccontextmanager

from berth.kube.client.api import Client
from berth.kube.client.login import Login
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import KINDS
from berth.kube.leader_election import Elector, Leadership
from berth.kube.write.context import WriteContext
from berth.kube.write.dispatch import dispatch
from berth.kube.write.queue import WriteQueue
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim
from berth.model.devices import DeviceClass, ResourceSlice
from berth.model.settings import Election, Settings
from berth.scheduler.decisions import InternalError, UpdatePodCondition
from berth.scheduler.scheduler import Scheduler
from berth.service.metrics import Metrics
from tests.e2e.cluster import TIMEOUT

DRA = (DeviceClass, ResourceSlice, ResourceClaim)


@asynccontextmanager
async def connect(proxy):
    """Berth's ServiceAccount, through the proxy."""
    login = await Login.load(proxy.kubeconfig)
    async with Client(login, direct_posts=True) as api:
        yield api


def before(action):
    """A fault for the proxy that awaits `action()` and then lets the request through."""

    async def fault(forward):
        await action()
        return await forward()

    return fault


class Writers:
    def __init__(self, cluster, api):
        self._cluster, self._api = cluster, api
        self._cache = self._scheduler = None
        self._known, self._decisions = {}, []
        self.config = {}
        """Settings as in the configuration file. Set them before the first `decide`."""

    async def look(self):
        """Take in what the API server has now, without using the proxy."""
        self._cache = self._cache or Ingest(Ledger(Settings(**self.config), time.time()))
        kinds = [kind for kind in KINDS if not kind.optional or kind.model in DRA]
        lists = await asyncio.gather(*(self._cluster.api.items(kind.path()) for kind in kinds))
        for kind, items in zip(kinds, lists, strict=True):
            uids = {item["metadata"]["uid"] for item in items}
            for uid in self._known.get(kind, uids) - uids:
                self._cache.remove(kind, uid)
            for item in items:
                self._cache.put(kind, item)
            self._known[kind] = uids
        self._cache.synced.set()

    async def decide(self):
        """Look, and run one cycle. Its decisions wait for `write`."""
        await self.look()
        self._scheduler = self._scheduler or Scheduler(self._cache.ledger)
        self._run()

    def _run(self):
        self._decisions += self._scheduler.run_cycle(time.time())
        assert not [each for each in self._decisions if isinstance(each, InternalError)]

    async def write(self, *, reports=False):
        """Carry out the decisions, and return when all writes have ended.

        Waiting pods' reports are dropped unless asked for, so that each status write of a pod
        comes from the writer under test.
        """
        crashes = []
        write_queue = WriteQueue(crashes.append)
        context = WriteContext(
            self._api, self._cache, self._scheduler, write_queue, Metrics(), "test"
        )
        decisions, self._decisions = self._decisions, []
        for decision in decisions:
            if reports or not isinstance(decision, UpdatePodCondition):
                dispatch(context, decision)
        deadline = time.monotonic() + TIMEOUT
        await write_queue.close(TIMEOUT)
        if crashes:
            raise crashes[0]
        assert time.monotonic() < deadline, "a writer did not finish"

    async def settle(self):
        """Decide and write until the scheduler has nothing more to do at once."""
        await self.decide()
        await self.write(reports=True)
        while self._scheduler.next_cycle_at <= time.time():
            self._run()
            await self.write(reports=True)


class Candidate:
    """An elector that campaigns inside `async with`. Leaving does not release the Lease."""

    def __init__(self, api, identity, lease, **periods):
        self._leadership = Leadership()
        self._elector = Elector(api, Election(**periods), lease, identity, self._leadership)
        self.announced = []
        """The term at each change that the elector told of."""

    @property
    def term(self):
        """None unless it may write now."""
        return self._leadership.current

    async def __aenter__(self):
        self._task = asyncio.create_task(
            self._elector.run(lambda: self.announced.append(self.term))
        )
        return self

    async def __aexit__(self, *_):
        self._task.cancel()
        await asyncio.wait([self._task])
        if not self._task.cancelled():
            self._task.result()

    async def release(self):
        await self.__aexit__()
        await self._elector.release()
