"""Writing this instance's SchedulerStatus."""

from berth.kube.client.api import Client, Json
from berth.kube.kinds import api_root
from berth.kube.parse.scheduler_status import API_VERSION, KIND, PLURAL
from berth.kube.wellknown import MANAGER
from berth.kube.write.statuses import queue_status
from berth.model.scheduler_status import Place, SchedulerStatus
from berth.model.times import NEVER, timestamp


def encode(status: SchedulerStatus) -> Json:
    fields = {
        "configuration": status.settings.model_dump(mode="json", by_alias=True),
        "updatedAt": timestamp(status.updated),
        "jobs": [_job(uid, place) for uid, place in status.jobs.items()],
        "queues": {name: queue_status(each) for name, each in status.queues.items()},
    }
    metadata = {"name": status.name}
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "status": fields}


async def write(api: Client, manifest: Json) -> None:
    await api.send(
        "PATCH",
        f"{api_root(API_VERSION)}/{PLURAL}/{manifest['metadata']['name']}",
        manifest,
        query={"fieldManager": MANAGER, "force": "true"},
        content_type="application/apply-patch+yaml",
    )


def _job(uid: str, place: Place) -> Json:
    start = {} if place.start == NEVER else {"expectedStart": timestamp(place.start)}
    return {"pod": uid, "queue": place.queue, "position": place.position, **start}
