"""Finds what a selector reads of a device, and makes its lookups behave as in Kubernetes."""

from collections.abc import Hashable, Mapping
from itertools import count
from typing import NamedTuple

from berth.model.cel.syntax import Node, children
from berth.model.devices import Device

_MAPS = ("attributes", "capacity")
_ORDERINGS = ("_<_", "_<=_", "_>_", "_>=_")
_FIRST_NEW_ID = 1 << 30


class _Path(NamedTuple):
    """A part of `device`: a field, then a domain, then a name. A computed key is None."""

    keys: tuple[str | None, ...] = ()
    optional: bool = False


_Scope = Mapping[str, _Path | None]


class Lookups:
    """Walks a selector's tree once, and rewrites two things in it.

    Looking up an unknown domain gives an empty map. A version or a quantity is an error in
    `== literal`, `<`, `string()` and `size()`, which would otherwise see its bytes.
    """

    def __init__(self, root: Node) -> None:
        self._whole: set[str] = set()
        """The maps of which it may read anything."""
        self._domains: set[tuple[str, str]] = set()
        """The map and the name prefix of each domain that it tests for with `in`."""
        self._attributes: dict[str, frozenset[str] | None] = {}
        """With the strings that each is compared to, or None if its value has another use."""
        self._capacities: set[str] = set()
        self._ids = count(_FIRST_NEW_ID)
        self._use(root, {"device": _Path(), ".device": _Path()})

    def key(self, device: Device) -> Hashable:
        """A value that is equal for two devices only if the selector cannot tell them apart."""
        key: list[Hashable] = [device.id.driver, device.shareable]
        for name, literals in self._attributes.items():
            found = device.attributes.get(name)
            if literals is None or found is None or found.value in literals:
                key.append(found)
            else:
                key.append(found.type)
        for name in self._capacities:
            capacity = device.capacity.get(name)
            key.append(capacity and capacity.value)
        for field, prefix in self._domains:
            key.append(any(name.startswith(prefix) for name in getattr(device, field)))
        for field in self._whole:
            key.append(tuple(getattr(device, field).items()))
        return tuple(key)

    def _use(self, node: Node, scope: _Scope) -> None:
        self._read(self._visit(node, scope))

    def _read(self, path: _Path | None, literals: frozenset[str] | None = None) -> None:
        """Note a use of the path. With `literals`, it is only compared to those or tested for."""
        match path.keys if path else None:
            case ("attributes", str(domain), str(name), *deeper):
                known = self._attributes.get(f"{domain}/{name}", frozenset())
                self._attributes[f"{domain}/{name}"] = (
                    None if known is None or literals is None or deeper else known | literals
                )
            case ("capacity", str(domain), str(name), *_):
                self._capacities.add(f"{domain}/{name}")
            case (str(field), *_):
                self._whole.update({field}.intersection(_MAPS))
            case () | (None, *_):
                self._whole.update(_MAPS)

    def _visit(self, node: Node, scope: _Scope) -> _Path | None:
        """The part of the device that the node is, if any. The caller notes how that is used."""
        match node:
            case {"ident": {"name": name}}:
                return scope.get(name)
            case {"select": {"operand": operand, "field": field, "test_only": 1}}:
                self._has(node, self._visit(operand, scope), field)
            case {"select": {"operand": operand, "field": field}}:
                key = self._node(constant={"string": field})
                return self._look_up(node, operand, key, scope, optional=False)
            case {"call": {"function": "_[_]" | "_[?_]" | "_?._" as form, "args": [operand, key]}}:
                return self._look_up(node, operand, key, scope, optional="?" in form)
            case {"call": {"function": "@in", "args": [item, container]}}:
                self._contains(item, container, scope)
            case {"call": {"function": function, "args": [left, right]}} if (
                function in ("_==_", "_!=_") or function in _ORDERINGS
            ):
                self._compare(function, left, right, scope)
            case {"call": {"function": "string" | "size", "args": [argument]}}:
                path = self._visit(argument, scope)
                self._read(path)
                self._require_scalar(argument, path)
            case {"loop": loop}:
                self._loop(loop, scope)
            case _:
                for each in children(node):
                    self._use(each, scope)
        return None

    def _look_up(
        self, node: Node, operand: Node, key: Node, scope: _Scope, *, optional: bool
    ) -> _Path | None:
        path = self._visit(operand, scope)
        self._use(key, scope)
        if path is None:
            return None
        optional |= path.optional
        if _holds_domains(path):
            found = self._call("orValue", self._node(map={}))
            found["call"]["target"] = self._call("_[?_]", operand, key)
            _replace(node, self._call("optional.of", found) if optional else found)
        return _Path((*path.keys, _string(key)), optional)

    def _has(self, node: Node, path: _Path | None, field: str) -> None:
        if path and _holds_domains(path):
            # Unlike `in`, `has` looks the domain up, and so always finds it.
            _replace(node, self._node(constant={"bool": 1}))
        elif path:
            self._read(_Path((*path.keys, field)), frozenset())

    def _contains(self, item: Node, container: Node, scope: _Scope) -> None:
        self._read(self._visit(item, scope), _strings(container.get("list", {}).get("elements")))
        path, key = self._visit(container, scope), _string(item)
        if path and key is not None and _holds_domains(path):
            self._domains.add((str(path.keys[0]), f"{key}/"))
        elif path:
            self._read(_Path((*path.keys, key)), frozenset())

    def _compare(self, function: str, left: Node, right: Node, scope: _Scope) -> None:
        ordering = function in _ORDERINGS
        path = self._visit(left, scope)
        self._read(path, None if ordering else _strings([right]))
        self._read(self._visit(right, scope), None if ordering else _strings([left]))
        literal = "constant" in right and "null" not in right["constant"]
        if ordering or (literal and function == "_==_"):
            self._require_scalar(left, path)

    def _require_scalar(self, node: Node, path: _Path | None) -> None:
        if path and len(path.keys) == 3 and not path.optional:
            _replace(node, self._call("_scalar", dict(node)))

    def _loop(self, loop: Node, scope: _Scope) -> None:
        initial = self._visit(loop["initial"], scope)
        # `cel.bind` is a loop over an empty list, whose accumulator is the bound name.
        if "list" in loop["range"] and "elements" not in loop["range"]["list"]:
            self._use(loop["result"], {**scope, loop["accumulator"]: initial})
            return
        self._read(initial)
        self._use(loop["range"], scope)
        scope = {**scope, loop["accumulator"]: None}
        self._use(loop["result"], scope)
        for part in ("condition", "step"):
            self._use(loop[part], {**scope, loop["variable"]: None})

    def _node(self, **kind: Node) -> Node:
        return {"id": next(self._ids), **kind}

    def _call(self, function: str, *args: Node) -> Node:
        return self._node(call={"function": function, "args": args})


def _holds_domains(path: _Path) -> bool:
    return len(path.keys) == 1 and path.keys[0] in _MAPS


def _replace(node: Node, new: Node) -> None:
    node.clear()
    node.update(new)


def _string(node: Node) -> str | None:
    text: str | None = node.get("constant", {}).get("string")
    return text


def _strings(nodes: list[Node] | None) -> frozenset[str] | None:
    """Their values, if there are any nodes and all are string literals."""
    texts = [text for node in nodes or () if (text := _string(node)) is not None]
    return frozenset(texts) if nodes and len(texts) == len(nodes) else None
