"""Everything that an administrator can configure, with its default."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator
from pydantic.alias_generators import to_camel

from berth.model.selectors import Selector, parse_selector, selector_text
from berth.model.times import parse_duration


def _seconds(value: object) -> float:
    return parse_duration(str(value))


def _selector(value: object) -> Selector:
    if not isinstance(value, str):
        raise ValueError("is not a label selector such as pool=gpu")
    return parse_selector(value)


def _duration_text(seconds: float) -> str:
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


Duration = Annotated[float, BeforeValidator(_seconds), PlainSerializer(_duration_text)]
Period = Annotated[Duration, Field(gt=0)]
Weight = Annotated[float, Field(ge=0, le=1000, strict=True)]
InferredKind = Literal[
    "JobSet", "TrainJob", "LeaderWorkerSet", "PyTorchJob", "MPIJob", "RayCluster", "Job"
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel)


class Weights(Section):
    taints: Weight = 3
    node_affinity: Weight = 2
    pod_affinity: Weight = 2
    topology_spread: Weight = 2
    resources: Weight = 1
    balance: Weight = 1
    image_locality: Weight = 1
    fragmentation: Weight = 1


class Scoring(Section):
    strategy: Literal["spread", "pack"] = "spread"
    weights: Weights = Weights()


class Volumes(Section):
    bind_timeout: Period = 600


class Reservations(Section):
    keep_ended: Duration = 86400
    ignore_namespaces: frozenset[str] = frozenset()
    placeholder_image: str = "registry.k8s.io/pause:3.10"


class Gangs(Section):
    start_timeout: Period = 120
    infer: frozenset[InferredKind] = frozenset()
    hold_timeout: Period = 600
    restart_after: Duration = 300

    def infers_from(self, kind: str) -> bool:
        """Whether gangs depend on this kind of workload. A TrainJob's pods belong to a JobSet."""
        return kind in self.infer or (kind == "JobSet" and "TrainJob" in self.infer)


class Preemption(Section):
    enabled: bool = True
    disruption_budgets: Literal["best-effort", "strict"] = "best-effort"
    victim_order: Literal["lost-work", "fewest-pods"] = "lost-work"


class FairShare(Section):
    half_life: Period | None = None


class Starvation(Section):
    hold_after: Duration = 300
    min_hold_after: Duration = 1
    max_holds: Annotated[int, Field(ge=0, strict=True)] = 4
    max_share: Annotated[float, Field(gt=0, le=1, strict=True)] = 0.5
    give_up_after: Period = 3600


class Defragmentation(Section):
    max_moves: Annotated[int, Field(ge=0, le=32, strict=True)] = 16
    interval: Duration = 30
    short_wait: Duration = 300
    hold_timeout: Period = 600


class Autoscaling(Section):
    nominate_holds: Literal["always", "known-start", "never"] = "always"
    max_placeholders: Annotated[int, Field(ge=0, strict=True)] = 512

    def nominates(self, start: float | None) -> bool:
        """Whether a pod with room held from this time has its `nominatedNodeName` set."""
        known = self.nominate_holds == "known-start" and start is not None
        return known or self.nominate_holds == "always"


class Election(Section):
    namespace: str = "berth-system"
    lease_duration: Period = 15
    renew_deadline: Period = 10
    retry_period: Period = 1

    @model_validator(mode="after")
    def _leaves_a_margin(self) -> "Election":
        if not self.retry_period < self.renew_deadline < self.lease_duration:
            raise ValueError("needs retryPeriod < renewDeadline < leaseDuration")
        return self


class Settings(Section):
    scheduler_names: Annotated[tuple[str, ...], Field(min_length=1)] = ("berth",)
    node_selector: Annotated[
        Selector, BeforeValidator(_selector), PlainSerializer(selector_text)
    ] = ()
    scoring: Scoring = Scoring()
    volumes: Volumes = Volumes()
    reservations: Reservations = Reservations()
    gangs: Gangs = Gangs()
    preemption: Preemption = Preemption()
    fair_share: FairShare = FairShare()
    starvation: Starvation = Starvation()
    defragmentation: Defragmentation = Defragmentation()
    autoscaling: Autoscaling = Autoscaling()
    leader_election: Election = Election()
    audit_period: Period = 30
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def replaces_volcano(self) -> bool:
        return "volcano" in self.scheduler_names

    @property
    def primary(self) -> bool:
        """Whether this instance manages what belongs to no node pool, such as Queue statuses."""
        return "berth" in self.scheduler_names or not self.node_selector
