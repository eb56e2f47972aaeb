"""Refuses selectors that could crash the process.

The library crashes when it cannot convert an argument for a function written in Python: an
optional, a string that is not UTF-8, or a timestamp out of range.
"""

from collections.abc import Iterator

from berth.model.cel.functions import TAKING_LISTS
from berth.model.cel.syntax import Node, children

_MAKERS = (
    *("_?._", "_[?_]", "or", "first", "last"),
    *("optional.of", "optional.none", "optional.ofNonZeroValue"),
)
_UNWRAPPERS = ("orValue", "value", "hasValue", "or")


def check(root: Node) -> None:
    """Raise ValueError if the selector could make such an argument."""
    nodes = list(_walk(root))
    for node in nodes:
        if "message" in node.get("map", {}):
            raise ValueError("unsupported: a protobuf message literal")
        # `format` copies bytes into a string unchecked.
        literal = node.get("constant", {}).get("bytes", b"")
        if literal.decode(errors="ignore").encode() != literal:
            raise ValueError("unsupported: a bytes literal that is not UTF-8")
    _check_optionals(nodes)


def _check_optionals(nodes: list[Node]) -> None:
    """With a list function, every optional must be unwrapped where it is made.

    Other functions are safe, because the library matches their argument types first.
    """
    called = TAKING_LISTS.intersection(map(_function, nodes))
    if not called:
        return
    unwrapped = {id(each) for node in nodes for each in _unwrapped_by(node)}
    if any(_is_optional(node) and id(node) not in unwrapped for node in nodes):
        raise ValueError(f"unsupported: {min(called)}() with an optional that is not unwrapped")


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from _walk(child)


def _function(node: Node) -> str:
    """The name that a call has, with its namespace even if the type checker has not run."""
    match node:
        case {"call": {"target": {"ident": {"name": str(space)}}, "function": str(name)}} if (
            qualified := f"{space.lstrip('.')}.{name}"
        ) in (*_MAKERS, *TAKING_LISTS):
            return qualified
        case {"call": {"function": str(name)}}:
            return name.lstrip(".")
    return ""


def _operand(node: Node) -> list[Node]:
    """What a field selection or an index is applied to."""
    is_lookup = "select" in node or _function(node) in ("_[_]", "_[?_]", "_?._")
    return children(node)[:1] if is_lookup else []


def _is_optional(node: Node) -> bool:
    if node.get("select", {}).get("test_only"):
        return False
    return _function(node) in _MAKERS or any(map(_is_optional, _operand(node)))


def _unwrapped_by(node: Node) -> list[Node]:
    if _function(node) not in _UNWRAPPERS:
        return _operand(node)
    return children(node) if _function(node) == "or" else children(node)[:1]
