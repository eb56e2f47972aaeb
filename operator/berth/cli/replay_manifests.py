"""The Queues and Flavors that `berth replay` is given in files."""

from functools import cache
from pathlib import Path
from typing import Any

from berth.cli.errors import fail
from berth.kube import kinds
from berth.model.flavors import Flavor
from berth.model.queues import Queue
from berth.replay.schema import unknown_fields
from berth.sandbox.install import shipped
from berth.service.config import read_yaml


def read(queues: Path | None, flavors: Path | None) -> list[Queue | Flavor]:
    """Either file may hold both kinds, and both options may name one file."""
    found: dict[str, Queue | Flavor] = {}
    for path in {each.resolve(): each for each in (queues, flavors) if each}.values():
        values = _read(path)
        if path == flavors and not any(isinstance(each, Flavor) for each in values):
            fail(f"{path} holds no Flavor")
        if not values:
            fail(f"{path} holds no Queue or Flavor")
        for value in values:
            if found.setdefault(value.uid, value) is not value:
                fail(f"{path}: {type(value).__name__} {value.name} is given twice")
    return list(found.values())


def _read(path: Path) -> list[Queue | Flavor]:
    """Read manifests, or the output of `kubectl get queues,flavors -o yaml`."""
    found: list[Queue | Flavor] = []
    try:
        for document in read_yaml(path):
            for raw in document.get("items", [document]):
                if raw["kind"] in ("Queue", "Flavor"):
                    name = (raw.get("metadata") or {}).get("name")
                    if not (name and isinstance(name, str)):
                        fail(f"{path}: a {raw['kind']} needs text as its metadata.name")
                    uid = f"{raw['apiVersion']} {raw['kind']} {name}"
                    raw["metadata"] |= {"uid": uid, "resourceVersion": "1"}
                    value = kinds.parse(raw)
                    assert isinstance(value, Queue | Flavor)
                    if problem := value.problem or _misspelling(raw):
                        fail(f"{path}: {raw['kind']} {value.name}: {problem}")
                    found.append(value)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fail(f"{path} holds something that is not a valid manifest ({error!r})")
    return found


def _misspelling(raw: dict[str, Any]) -> str:
    """The first field of one of Berth's own kinds that its CRD does not have."""
    if not raw["apiVersion"].startswith("berth.dev/"):
        return ""
    return next(unknown_fields(raw.get("spec"), _spec_schema(raw["kind"]), "spec"), "")


@cache
def _spec_schema(kind: str) -> Any:
    [crd] = read_yaml(shipped("crds") / f"{kind.lower()}s.yaml")
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
