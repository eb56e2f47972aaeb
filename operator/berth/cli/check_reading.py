"""Read the files and the cluster for `berth check`. It writes nothing but access reviews."""

import asyncio
import gc
import re
import time
from pathlib import Path
from typing import NamedTuple

from berth.check import cluster
from berth.check.findings import Check, Fault, Finding, Severity, Subject
from berth.check.pools import Instance
from berth.cli.errors import fail
from berth.errors import SetupError
from berth.kube import preflight
from berth.kube.client.api import ApiError, Client
from berth.kube.client.login import Login
from berth.kube.informer import instances as published
from berth.kube.informer.survey import Reader, unread
from berth.kube.parse.scheduler_status import KIND
from berth.model.scheduler_status import SchedulerStatus
from berth.service import config as configuration
from berth.service import logs

_FAULT = re.compile(r"(?s)(?:^|(?<=; ))(?:\(found the text .{0,59}?['\"]\)|.)+?(?=; [\w.-]+: |$)")
"""One key's fault. The text that it quotes may itself look like the start of another."""


class Target(NamedTuple):
    kubeconfig: Path | None
    context: str | None
    scheduler_names: list[str] | None
    account: Subject


def read_files(paths: list[Path], names: list[str] | None) -> tuple[list[Instance], list[Finding]]:
    """An instance for each file that can be loaded, and the faults of all."""
    instances, found = [], list[Finding]()
    for path in paths:
        source = Subject("File", str(path))
        try:
            settings = configuration.load(path, schedulerNames=names)
        except SetupError as error:
            found += (each.of(source) for each in _faults(str(error), path))
        else:
            instances.append(Instance(source, settings))
            found += (each.of(source) for each in preflight.name_faults(settings))
    return instances, found


def _faults(message: str, path: Path) -> list[Fault]:
    """The loader lists bad keys as `key: fault`, with semicolons between them."""
    keys = message.removeprefix(f"bad configuration in {path}: ")
    if keys == message:
        return [Fault(Check.CONFIGURATION, "content", f"{message}.", "Correct the file.")]
    remedy = "Correct it. docs/configuration.md lists every key."
    faults = [each[0] for each in _FAULT.finditer(keys)]
    return [Fault(Check.CONFIGURATION, each.partition(": ")[0], each, remedy) for each in faults]


def read_cluster(target: Target, files: list[Instance]) -> tuple[str, list[Finding]]:
    """What was checked, in words, and what was found."""

    async def main() -> tuple[str, list[Finding]]:
        login = await Login.load(target.kubeconfig, target.context)
        async with Client(login, connections=16, compression=True) as api:
            try:
                return await _check(api, target, files)
            except ApiError as error:
                raise SetupError(f"cannot read from {login.server}: {error}") from None

    logs.configure("error")
    gc.disable()  # Nearly every object lives until the command ends.
    try:
        return asyncio.run(main())
    except SetupError as error:
        fail(str(error))
    finally:
        gc.enable()


async def _check(api: Client, target: Target, files: list[Instance]) -> tuple[str, list[Finding]]:
    reader = Reader(api)
    installed = await reader.discover()
    running = {e.name: e for e in (*await published.find(api), *await reader.live_instances())}
    instances = _instances(files, list(running.values()), target.scheduler_names)
    survey = await reader.survey(instances)
    found = [*cluster.findings(survey), *preflight.missing_crds(installed)]
    named = [each.settings for each in instances if not any(preflight.name_faults(each.settings))]
    namespaces = {each.leader_election.namespace for each in named}
    try:
        found += await preflight.missing_permissions(api, target.account, installed, namespaces)
    except ApiError as error:
        fault = unread(error)._replace(severity=Severity.WARNING)
        found.append(fault.of(Subject(f"the permissions of {target.account}")))
    sources = ", ".join(str(each.source) for each in instances)
    counts = f"{len(survey.pods)} pod(s) and {len(survey.objects)} other object(s)"
    return f"{counts} at {api.login.server}, with {sources}", found


def _instances(
    files: list[Instance], statuses: list[SchedulerStatus], names: list[str] | None
) -> list[Instance]:
    """Those that are asked for, and the running ones that they do not replace."""
    known = [Instance(Subject(KIND, each.name), each.settings) for each in statuses]
    if files:
        asked = files
    elif known and not names:
        return known
    else:
        shipped = configuration.load_or_shipped(None, schedulerNames=names)
        wanted = set(shipped.scheduler_names)
        same = (each for each in known if wanted.intersection(each.settings.scheduler_names))
        source, settings = next(same, Instance(Subject("the shipped configuration"), shipped))
        settings = settings.model_copy(update={"scheduler_names": shipped.scheduler_names})
        asked = [Instance(source, settings)]
    # The first name is the Lease's, so only an instance that is named among these is replaced.
    taken = {name for each in asked for name in each.settings.scheduler_names}
    return asked + [
        each
        for each, status in zip(known, statuses, strict=True)
        if not (status.name in taken or status.is_stale(time.time()))
        and each.source != asked[0].source
    ]
