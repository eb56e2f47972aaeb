"""Load the objects of a manifest file, keeping line numbers for error messages."""

import json
import re
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import yaml

from berth.kube.parse.values import Json

_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')


class BadManifest(Exception):
    """Names the file, the line and the fault."""


class Document(NamedTuple):
    value: Json
    file: str
    node: yaml.Node

    @property
    def kind(self) -> tuple[str, str]:
        return self.value["apiVersion"], self.value["kind"]

    def fault(self, message: str, path: str = "") -> BadManifest:
        """An error at the line of the field that `path` starts with, like `spec.containers[0]`."""
        return BadManifest(f"{self.file}, line {_line(self.node, path)}: {message}")


class _Loader(yaml.SafeLoader):
    """Reads scalars as kubectl does, so timestamps stay strings, and rejects duplicate keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys: dict[str, yaml.Node] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and keys.setdefault(key.value, key) is not key:
                problem = f"{key.value} is given twice (is a --- missing between two objects?)"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
            if "\xa0" in key.value:
                raise yaml.MarkedYAMLError(None, None, "bad key", key.start_mark)
            if isinstance(key, yaml.MappingNode):
                problem = "this is a template, with {{ }} still in it: render it first"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
        pairs = super().construct_mapping(node, deep).items()
        return {str(key): value for key, value in pairs if value is not None}

    def construct_number(self, node: yaml.ScalarNode) -> object:
        if ":" in node.value:
            return node.value
        if node.tag.endswith("int"):
            return self.construct_yaml_int(node)
        number = self.construct_yaml_float(node)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def construct_text(self, node: yaml.ScalarNode) -> str:
        """Read a string, joining the surrogate pairs of JSON escapes, which YAML leaves apart."""
        text = str(self.construct_scalar(node))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


for _tag in ("str", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_text)
for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number)


def read(data: bytes, file: str) -> list[Document]:
    text = _decoded(data)
    try:
        parts = list(_json_values(text)) if _JSON_START.match(text) else [text]
        return [each for part in parts for each in _documents(part, file)]
    except json.JSONDecodeError as error:
        raise BadManifest(f"{file}, line {error.lineno}: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        raise BadManifest(f"{file}, {_complaint(error, text)}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadManifest(f"{file}, line {line}: a control character: is this text?") from None
    except (ValueError, RecursionError):
        raise BadManifest(f"{file} is nested too deeply, or has a number too long") from None


def _decoded(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and normalize line endings.

    Invalid bytes are replaced: they can only be in comments and in text that scheduling ignores.
    """
    text = data.decode(json.detect_encoding(data), "replace")
    # Files that were joined have a byte-order mark each.
    return re.sub(r"\r\n?", "\n", text.replace("\ufeff", "").rstrip("\x1a"))


def _json_values(text: str) -> Iterator[str]:
    """Split concatenated JSON values into YAML texts that keep their line numbers."""
    start = 0
    while text[start:].strip():
        first = len(text) - len(text[start:].lstrip())
        _, end = json.JSONDecoder().raw_decode(text, first)
        yield "\n" * text.count("\n", 0, first) + text[first:end].replace("\t", " ")
        start = end


def _documents(text: str, file: str) -> Iterator[Document]:
    loader = _Loader(re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE))
    while loader.check_node():
        if node := loader.get_node():
            yield from _objects(loader.construct_document(node), file, node)


def _objects(value: object, file: str, node: yaml.Node) -> Iterator[Document]:
    if isinstance(value, list):
        for item, item_node in zip(value, node.value, strict=True):
            yield from _objects(item, file, item_node)
    elif isinstance(value, dict):
        document = Document(value, file, node)
        for field in ("apiVersion", "kind"):
            if not isinstance(value.get(field), str):
                raise document.fault(f"this object has no {field}")
        if isinstance(value.get("items"), list):
            # The API server's own lists name the kind once, for all their items.
            implied = {
                "apiVersion": value["apiVersion"],
                "kind": value["kind"].removesuffix("List") or None,
            }
            items = [implied | each if isinstance(each, dict) else each for each in value["items"]]
            yield from _objects(items, file, next(v for k, v in node.value if k.value == "items"))
        else:
            yield document
    elif value is not None:
        raise Document({}, file, node).fault("this is not a Kubernetes object")


def _complaint(error: yaml.MarkedYAMLError, text: str) -> str:
    mark = error.problem_mark or error.context_mark
    line = mark.line if mark else 0
    problem = error.problem or error.context
    lines = text.split("\n")[max(line - 1, 0) : line + 1]
    if "'\\t'" in str(problem):
        problem = "a tab, where YAML allows only spaces"
    elif any(each.lstrip().startswith("//") for each in lines):
        line -= not lines[-1].lstrip().startswith("//")
        problem = "a // comment, which neither JSON nor YAML has"
    elif "'`'" in str(problem):
        problem = "a backtick: remove the Markdown fence around the YAML"
    elif any("\xa0" in each for each in lines):
        line -= "\xa0" not in lines[-1]
        problem = "a no-break space, as copied from a web page: retype it as a space"
    elif error.context_mark and error.context_mark.line != line:
        problem = f"{problem}, {error.context} from line {error.context_mark.line + 1}"
    return f"line {line + 1}: {problem}"


def _line(node: yaml.Node, path: str) -> int:
    line, path = node.start_mark.line, path.lstrip(".")
    if isinstance(node, yaml.SequenceNode) and (index := re.match(r"\[(\d+)\]", path)):
        return _line(node.value[int(index[1])], path[index.end() :])
    if isinstance(node, yaml.MappingNode):
        named = [pair for pair in node.value if re.match(re.escape(pair[0].value) + r"\b", path)]
        if named:
            key, value = max(named, key=lambda pair: len(pair[0].value))
            rest = path[len(key.value) :]
            return _line(value, rest) if rest[:1] in (".", "[") else int(key.start_mark.line) + 1
    return int(line) + 1
