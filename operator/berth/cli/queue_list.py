"""The tree of queues: worked out from the whole cluster, or as Berth publishes it."""

from typing import NamedTuple

from berth.cli import job_list
from berth.cli.instances import Instances
from berth.errors import SetupError
from berth.explain import cluster, jobs, quota
from berth.explain.cluster import QueueView
from berth.explain.quota import QueueDetail
from berth.kube.client.api import Client
from berth.kube.informer import list_namespace, list_once
from berth.ledger.ledger import Ledger
from berth.model.objects import VOLCANO
from berth.model.queues import QueueStatus
from berth.model.resources import NOTHING

_UNKNOWN = QueueStatus(NOTHING, NOTHING, NOTHING, NOTHING)


class QueueList(NamedTuple):
    ledger: Ledger
    tree: list[QueueView]
    notes: list[str]
    namespace: str = ""
    """Set if the ledger has only the jobs of this one."""

    def detail(self, name: str) -> QueueDetail:
        ledger = self.ledger
        if name not in ledger.queues.by_name:
            raise SetupError(f"there is no Queue {name}")
        pods = (pod for pod in ledger.pods if ledger.is_responsible_for(pod.scheduler))
        found = quota.detail(ledger, self.tree, name, jobs.group(ledger, pods, {}).views())
        return found._replace(namespace=self.namespace)


async def load(
    api: Client, instances: Instances, namespace: str | None, *, for_filters: bool = False
) -> QueueList:
    own = namespace or api.login.namespace
    ledger, why = await job_list.load_ledger(api, instances.whole, own, for_filters=for_filters)
    if not why:
        cluster.recover_holds(ledger)
        why = list_once.without_devices(ledger)
        notes = [f"DRA devices are left out, since {why}."] if why else []
        return QueueList(ledger, cluster.tree(ledger), notes)
    if not list_namespace.may_list_queues(ledger):
        raise SetupError(f"you may not list queues.berth.dev: {job_list.TENANT_ROLE}")
    notes = [*job_list.why_unpublished(instances, ledger.now), *job_list.why_no_queue(ledger)]
    return QueueList(ledger, _as_published(ledger, instances), notes, own)


def _as_published(ledger: Ledger, instances: Instances) -> list[QueueView]:
    published = {name: status for e in instances.published for name, status in e.queues.items()}
    found = []
    for path in sorted(ledger.queues.ancestors.values()):
        queue = ledger.queues.by_name[path[-1]]
        is_own = queue.uid and queue.group != VOLCANO
        status = (queue.status if is_own else published.get(queue.name)) or _UNKNOWN
        status = status._replace(problem=ledger.queues.problems.get(queue.name, ""))
        found.append(QueueView(queue, path, status, {}, {}))
    return found
