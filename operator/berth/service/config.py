"""Reading the configuration file. Anything wrong in it stops start-up, naming the key."""

from collections.abc import Hashable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from berth.errors import SetupError
from berth.model.settings import Settings

_WORDS = {
    "extra_forbidden": "unknown key",
    "invalid_key": "unknown key",
    "model_type": "should be a mapping of keys to values",
    "tuple_type": "should be a list",
    "frozen_set_type": "should be a list",
    "too_short": "should not be empty",
}
_SHIPPED_KINDS = ("JobSet", "TrainJob", "LeaderWorkerSet", "PyTorchJob", "MPIJob", "RayCluster")


class _Loader(yaml.SafeLoader):
    """Rejects duplicate keys. By default the last one would silently win."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is given twice", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> list[Any]:
    """Read a file's YAML documents, accepting byte-order marks and any line endings."""
    try:
        content = path.read_bytes()
        return [each for each in yaml.load_all(content, _Loader) if each is not None]
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SetupError(f"{path}{line}: {error.problem}{_unseen(content)}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SetupError(f"{path} is not YAML in UTF-8: {' '.join(str(error).split())}") from None


def load_or_shipped(path: Path | None, **overrides: object) -> Settings:
    """With no file, the settings that manifests/config.yaml gives."""
    return load(path, **overrides, gangs=None if path else {"infer": _SHIPPED_KINDS})


def load(path: Path | None, **overrides: object) -> Settings:
    """Load the settings. `overrides` are flags, by config key; those set override the file."""
    documents = read_yaml(path) if path else []
    if len(documents) > 1 or not all(isinstance(each, dict) for each in documents):
        raise SetupError(f"{path} must hold one mapping of keys to values")
    values = _without_nulls(documents[0] if documents else {})
    try:
        return Settings.model_validate(values | {k: v for k, v in overrides.items() if v})
    except ValidationError as error:
        faults = "; ".join(map(_fault, error.errors()))
        raise SetupError(f"bad configuration{f' in {path}' if path else ''}: {faults}") from None


def _unseen(content: bytes) -> str:
    """A hint that names the first line with a no-break space, as in text pasted from the web."""
    before, found, _ = content.partition("\N{NO-BREAK SPACE}".encode())
    line = before.count(b"\n") + 1
    return f" (line {line} has a no-break space)" if found else ""


def _without_nulls(values: dict[str, Any], section: type[BaseModel] = Settings) -> dict[str, Any]:
    """Replace null sections with empty ones. A section with all keys commented out is null."""
    sections = _sections(section)
    return {
        key: _without_nulls(value or {}, sections[key])
        if key in sections and isinstance(value, dict | None)
        else value
        for key, value in values.items()
    }


def _sections(section: type[BaseModel]) -> dict[object, type[BaseModel]]:
    fields = section.model_fields.values()
    return {
        each.alias: type(each.default) for each in fields if isinstance(each.default, BaseModel)
    }


def _fault(error: ErrorDetails) -> str:
    """Format a validation error with the file's key names and without Python's type names."""
    *parents, key = error["loc"] or ("",)
    text = _WORDS.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        section: type[BaseModel] = Settings
        for parent in parents:
            section = _sections(section).get(parent, BaseModel)
        known = [each.alias or name for name, each in section.model_fields.items()]
        text += "".join(
            f" (did you mean {each}?)" for each in get_close_matches(str(key), known, 1)
        )
    elif isinstance(error["input"], str):
        text += f" (found the text {error['input']!a:.60})"
    return f"{'.'.join(map(str, error['loc']))}: {text.removeprefix('Input ')}"
