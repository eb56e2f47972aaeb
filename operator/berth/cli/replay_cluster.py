"""Read a live cluster for `berth replay --from-cluster`."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from berth.cli.errors import fail
from berth.cli.reading import Target, read
from berth.kube.client.api import Client
from berth.kube.informer import list_once
from berth.ledger.ledger import Ledger
from berth.model.objects import Node
from berth.model.settings import Settings
from berth.replay import live
from berth.replay.workload import History, Workload

_RUNNING = "Running"


class Snapshot(NamedTuple):
    ledger: Ledger
    configs: dict[str, Settings]
    """The running configuration, then the given ones. All serve the same scheduler names."""

    def present_jobs(self, assumed_runtime: float) -> Workload:
        workload = live.present_jobs("The cluster's present jobs", self.ledger, assumed_runtime)
        if not (workload.jobs or workload.left_out):
            names = " or ".join(self.ledger.settings.scheduler_names)
            fail(
                f"no pod with the scheduler name {names} runs or waits. Give a list with --jobs, "
                "or a --config whose schedulerNames are those of the pods to replay"
            )
        return self._noted(workload)

    def with_history(self, file: str, history: History) -> Workload:
        return self._noted(live.with_history(f"{file} on the cluster", self.ledger, history))

    def _noted(self, workload: Workload) -> Workload:
        notes = [f"Berth's scheduler names: {', '.join(self.ledger.settings.scheduler_names)}."]
        if why := list_once.without_devices(self.ledger):
            notes.append(f"DRA devices are left out, since {why}.")
        return replace(workload, notes=(*workload.notes, *notes))


def snapshot(kubeconfig: Path | None, context: str | None, given: dict[str, Settings]) -> Snapshot:
    async def reader(api: Client, running: Settings) -> Snapshot:
        configs = {_RUNNING: running} | {
            f"./{name}" if name == _RUNNING else name: each for name, each in given.items()
        }
        # Only the same jobs can be compared, so a name that one column serves, all do.
        naming = (e for e in given.values() if "scheduler_names" in e.model_fields_set)
        names = dict.fromkeys(name for e in (running, *naming) for name in e.scheduler_names)
        update = {"scheduler_names": tuple(names)}
        configs = {name: each.model_copy(update=update) for name, each in configs.items()}
        return Snapshot(await list_once.load_ledger(api, configs[_RUNNING]), configs)

    found = read(Target(kubeconfig, context, None, None), reader)
    if not list(found.ledger.stores[Node]):
        fail("the cluster has no nodes")
    return found
