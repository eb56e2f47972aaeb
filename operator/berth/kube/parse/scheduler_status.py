"""Parse a SchedulerStatus. The API server has checked the types of all but its configuration."""

from pydantic import ValidationError

from berth.kube.parse.queues import queue_status
from berth.kube.parse.values import EMPTY, Invalid, Json, instant
from berth.model.scheduler_status import Place, SchedulerStatus
from berth.model.settings import Settings
from berth.model.times import NEVER

API_VERSION, KIND, PLURAL = "berth.dev/v1alpha1", "SchedulerStatus", "schedulerstatuses"


def scheduler_status(raw: Json) -> SchedulerStatus:
    status = raw["status"]
    try:
        # A later release may have more keys.
        settings = Settings.model_validate(status["configuration"], extra="ignore")
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise Invalid(f"this release cannot read the value of {key}") from None
    return SchedulerStatus(
        settings,
        instant(status["updatedAt"], "updatedAt"),
        {each["pod"]: _place(each) for each in status.get("jobs", ())},
        {name: queue_status(each) for name, each in status.get("queues", EMPTY).items()},
    )


def _place(raw: Json) -> Place:
    start = instant(raw["expectedStart"], "expectedStart") if "expectedStart" in raw else NEVER
    return Place(raw["queue"], raw["position"], start)
