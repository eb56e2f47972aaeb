"""The instances of Berth that a command answers for: those that it is told of, or that it finds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from berth.model.scheduler_status import SchedulerStatus
from berth.model.settings import Settings
from berth.service import config as configuration


class Instances(NamedTuple):
    settings: Sequence[Settings]
    """One for each pool, the primary's first."""
    published: Sequence[SchedulerStatus] = ()

    @property
    def whole(self) -> Settings:
        """Several pools as one instance, for what concerns the whole cluster."""
        first, *others = self.settings
        if not others:
            return first
        names = tuple(name for each in self.settings for name in each.scheduler_names)
        kinds = frozenset().union(*(each.gangs.infer for each in self.settings))
        gangs = first.gangs.model_copy(update={"infer": kinds})
        return first.model_copy(
            update={"scheduler_names": names, "node_selector": (), "gangs": gangs}
        )

    def serving(self, name: str) -> Settings:
        return next((each for each in self.settings if name in each.scheduler_names), self.whole)

    def status_of(self, settings: Settings) -> SchedulerStatus | None:
        names = set(settings.scheduler_names)
        return next((e for e in self.published if names & {*e.settings.scheduler_names}), None)


def choose(
    published: Sequence[SchedulerStatus], names: list[str] | None, config: Path | None
) -> Instances:
    """Flags go before what is published, and that before the shipped configuration."""
    given = Instances([configuration.load_or_shipped(config, schedulerNames=names)], published)
    if config or not published:
        return given
    if not names:
        return Instances([each.settings for each in published], published)
    if status := given.status_of(given.whole):
        renamed = status.settings.model_copy(update={"scheduler_names": tuple(names)})
        return Instances([renamed], published)
    return given
