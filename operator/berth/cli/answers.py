"""Reading what `explain` needs from files and from the cluster, and asking the core."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from berth.cli.errors import fail
from berth.cli.reading import Target, read
from berth.cycle.explain import Explainer, Explanation, recorded
from berth.cycle.rehearsal import Rehearsal
from berth.kube import kinds, snapshot
from berth.kube.api import Api, Json
from berth.kube.drafts import admission, documents, drafts
from berth.kube.drafts.documents import BadManifest, Document
from berth.kube.login import SetupError
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings

_NAME = re.compile(r"[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?")
_KINDS = {
    **dict.fromkeys(("", "po", "pod", "pods"), kinds.PODS),
    **dict.fromkeys(("reservation", "reservations", "reservation.berth.dev"), kinds.RESERVATIONS),
}


class Answer(NamedTuple):
    items: list[tuple[str, Explanation]]
    """Each with the kind and name of the document that it is from, if it is from one."""
    notes: list[str]


def for_name(target: Target, argument: str, namespace: str | None) -> Answer:
    word, _, name = argument.rpartition("/")
    if (kind := _KINDS.get(word.lower())) is None:
        fail(f"explain takes POD or reservation/NAME, not {argument}; -n names the namespace")
    for each in (name, namespace):
        if each is not None and not _NAME.fullmatch(each):
            fail(f"{each!r} is not a name that an object can have; for a file, use -f")

    async def reader(api: Api, settings: Settings) -> Answer:
        scope = (namespace or api.login.namespace) if kind is kinds.PODS else ""
        if (raw := await api.get(kind.path(scope, name))) is None:
            where = f" in namespace {scope}" if scope else ""
            hint = "; for a file, use -f" if Path(argument).is_file() else ""
            raise SetupError(f"there is no {kind.name} {name}{where}{hint}")
        alone = Ledger(settings)
        alone.put(value := kind.parse(raw))
        pod = alone.task(value.uid)
        assert pod is not None
        if not pod.pending:
            return Answer([("", recorded(pod))], [])
        try:
            ledger = await snapshot.take(api, settings)
        except snapshot.Forbidden as error:
            note = f"This is only what the scheduler last recorded, since {error}."
            return Answer([("", recorded(pod))], [note])
        if (pod := ledger.task(value.uid)) is None:
            raise SetupError(f"{kind.name} {name} has just been deleted")
        return Answer([("", Explainer(Rehearsal(ledger)).explain(pod))], [])

    return read(target, reader)


def for_files(target: Target, paths: list[Path], namespace: str | None) -> Answer:
    async def reader(api: Api, settings: Settings) -> tuple[Ledger, list[Json], str]:
        ledger = await snapshot.take(api, settings)
        return ledger, await admission.policies(api), namespace or api.login.namespace

    try:
        found = [document for path in paths for document in _documents(path)]
        drafts.check(found)
        ledger, policies, default_namespace = read(target, reader)
        drafted = drafts.draft(found, policies, ledger, default_namespace)
    except BadManifest as error:
        fail(str(error))
    if not drafted.tasks:
        names = ", ".join("standard input" if str(each) == "-" else str(each) for each in paths)
        fail(" ".join([f"nothing in {names} makes a pod or a Reservation.", *drafted.notes]))
    rehearsal = Rehearsal(ledger)
    rehearsal.add(drafted.objects)
    explainer = Explainer(rehearsal)
    return Answer([(title, explainer.explain(pod)) for title, pod in drafted.tasks], drafted.notes)


def _documents(path: Path) -> list[Document]:
    if str(path) == "-":
        return documents.read(sys.stdin.buffer.read(), "standard input")
    try:
        if not path.is_dir():
            return documents.read(path.read_bytes(), str(path))
        files = (each for each in path.iterdir() if each.suffix in (".yaml", ".yml", ".json"))
        return [document for file in sorted(files) for document in _documents(file)]
    except OSError as error:
        raise BadManifest(f"cannot read {path}: {error.strerror}") from None
