"""Reads and writes the syntax tree of a compiled expression.

The library offers the tree only as a serialized `cel.expr` protobuf, of which few fields matter.
"""

from typing import Any

Node = dict[str, Any]
"""A message's fields by name. Those that the schema omits stay encoded, under `rest`."""

# For each message, a field's number gives its name and type. A type in brackets is repeated.
_SCHEMA: dict[str, dict[int, tuple[str, str]]] = {
    "AnyChecked": {2: ("value", "CheckedExpr")},
    "AnyParsed": {2: ("value", "ParsedExpr")},
    "CheckedExpr": {4: ("expr", "Expr")},
    "ParsedExpr": {2: ("expr", "Expr")},
    "Expr": {
        2: ("id", "int"),
        3: ("constant", "Constant"),
        4: ("ident", "Ident"),
        5: ("select", "Select"),
        6: ("call", "Call"),
        7: ("list", "List"),
        8: ("map", "Map"),
        9: ("loop", "Loop"),
    },
    "Constant": {
        1: ("null", "int"),
        2: ("bool", "int"),
        6: ("string", "text"),
        7: ("bytes", "bytes"),
    },
    "Ident": {1: ("name", "text")},
    "Select": {1: ("operand", "Expr"), 2: ("field", "text"), 3: ("test_only", "int")},
    "Call": {1: ("target", "Expr"), 2: ("function", "text"), 3: ("args", "[Expr]")},
    "List": {1: ("elements", "[Expr]")},
    "Map": {1: ("message", "text"), 2: ("entries", "[Entry]")},
    "Entry": {3: ("key", "Expr"), 4: ("value", "Expr")},
    "Loop": {
        1: ("variable", "text"),
        2: ("range", "Expr"),
        3: ("accumulator", "text"),
        4: ("initial", "Expr"),
        5: ("condition", "Expr"),
        6: ("step", "Expr"),
        7: ("result", "Expr"),
    },
}
_VARINT, _FIXED64, _SIZED = 0, 1, 2
_CHECKED = b"\n(type.googleapis.com/cel.expr.CheckedExpr"


class Tree:
    """A compiled expression, whose `root` may be changed in place."""

    def __init__(self, serialized: bytes) -> None:
        self._type = "AnyChecked" if serialized.startswith(_CHECKED) else "AnyParsed"
        self._message = _decode(serialized, self._type)
        self.root: Node = self._message["value"]["expr"]

    def serialize(self) -> bytes:
        return _encode(self._message, self._type)


def children(node: Node) -> list[Node]:
    """The expressions directly below one, a call's target first."""
    match node:
        case {"select": {"operand": operand}}:
            return [operand]
        case {"call": call}:
            return [*([call["target"]] if "target" in call else []), *call.get("args", ())]
        case {"list": {"elements": elements}}:
            return list(elements)
        case {"map": {"entries": entries}}:
            return [each[part] for each in entries for part in ("key", "value") if part in each]
        case {"loop": loop}:
            return [loop[part] for part in ("range", "initial", "condition", "step", "result")]
    return []


def _decode(data: bytes, message: str) -> Node:
    node: Node = {"rest": b""}
    end = 0
    while end < len(data):
        start = end
        tag, body = _read_varint(data, start)
        if tag & 7 == _FIXED64:
            number, end = 0, body + 8
        else:
            number, end = _read_varint(data, body)
        if tag & 7 == _SIZED:
            body, end = end, end + number
        match _SCHEMA[message].get(tag >> 3):
            case None:
                node["rest"] += data[start:end]
            case name, "int":
                node[name] = number
            case name, "bytes":
                node[name] = data[body:end]
            case name, "text":
                node[name] = data[body:end].decode()
            case name, kind if kind in _SCHEMA:
                node[name] = _decode(data[body:end], kind)
            case name, kind:
                node.setdefault(name, []).append(_decode(data[body:end], kind.strip("[]")))
    return node


def _encode(node: Node, message: str) -> bytes:
    parts = [node.get("rest", b"")]
    for number, (name, kind) in _SCHEMA[message].items():
        if name not in node:
            continue
        if kind == "int":
            parts += _varint(number << 3 | _VARINT), _varint(node[name])
            continue
        for value in node[name] if kind.startswith("[") else [node[name]]:
            if isinstance(value, dict):
                body = _encode(value, kind.strip("[]"))
            else:
                body = value.encode() if kind == "text" else value
            parts += _varint(number << 3 | _SIZED), _varint(len(body)), body
    return b"".join(parts)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the position after it."""
    number = shift = 0
    while data[at] & 128:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
