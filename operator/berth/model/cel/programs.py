"""Compiles and evaluates selectors, and caches the programs and their answers.

The library is imported on first use, so a cluster without DRA does not load it.
"""

import re
from collections.abc import Hashable, Mapping
from functools import cache, lru_cache
from itertools import count
from typing import TYPE_CHECKING

from berth.model.cel import functions, guards
from berth.model.cel.lookups import Lookups
from berth.model.cel.syntax import Tree
from berth.model.devices import Attribute, Device
from berth.model.text import printable

if TYPE_CHECKING:
    from cel_expr_python import cel

_MAX_PROGRAMS = 1024
_MAX_ANSWERS = 100_000
_MAX_ERROR_LENGTH = 160

_MIXED_NUMBERS = re.compile(r"'_[<>]=?_' applied to '\((u?int|double), (u?int|double)\)'")
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")
_WORDING = {
    r".*undeclared reference to '(all|exists|existsOne|transform(?:List|Map|MapEntry))'.*": (
        r"unsupported: \1() with two variables"
    ),
    r".*undeclared reference to 'unwrap'.*": "unsupported: optional.unwrap()",
    r".*?undeclared reference to ('[^']*').*": r"unsupported function or unknown name \1",
    r"(?:ERROR: )?<input>:(\S+) (.*)": r"does not compile at \1 \2",
    r"Unimplemented type: 17": "an optional is used where a plain value is needed",
    r"Key not found in map : (.*)": r"no such key: \1",
    r"Iteration budget exceeded.*": "unsupported: 10,000 or more loop iterations",
    r"Expression recursion limit exceeded.*": "unsupported: more than 32 levels of nesting",
}

_evaluations = count(1)


def evaluate(expression: str, device: Device) -> bool | str:
    """Whether the selector matches the device, or a short error message. It never raises."""
    program = _compile(expression)
    if isinstance(program, str):
        return program
    key = program.lookups.key(device)
    answer = program.answers.get(key)
    if answer is None:
        answer = program.answers[key] = program.run(device)
        # One bound for all programs, so that a single one may hold an answer for every device.
        if next(_evaluations) % _MAX_ANSWERS == 0:
            _compile.cache_clear()
    return answer


class _Program:
    def __init__(self, expression: str) -> None:
        tree = Tree(_check(expression).serialize())
        guards.check(tree.root)
        self.lookups = Lookups(tree.root)
        self.answers: dict[Hashable, bool | str] = {}
        self._compiled = _environment().deserialize(tree.serialize())

    def run(self, device: Device) -> bool | str:
        try:
            result = self._compiled.eval(data={"device": _variable(device)})
            kind = result.type().name()
            if kind == "BOOL":
                return bool(result.value())
            return _message(result.value()) if kind == "ERROR" else "the result is not a bool"
        except Exception as error:
            return _message(error)


@lru_cache(maxsize=_MAX_PROGRAMS)
def _compile(expression: str) -> _Program | str:
    try:
        return _Program(expression)
    except Exception as error:
        return _message(error)


def _check(expression: str) -> "cel.Expression":
    """Parse it and check its types. Only the checker refuses `1 < 2.0`, which Kubernetes allows."""
    try:
        return _environment().compile(expression)
    except RuntimeError as error:
        others = [line for line in _problems(error) if not _MIXED_NUMBERS.search(line)]
        if others:
            raise RuntimeError("\n".join(others)) from error
        return _environment().compile(expression, disable_check=True)


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings

    overloads: dict[str, list[cel.Overload]] = {}
    for signature, implementation in functions.BY_SIGNATURE.items():
        [(receiver, name)] = re.findall(r"^([A-Z]+\.)?([\w.]+)", signature)
        *parameters, result = (
            getattr(cel.Type, each) for each in re.findall(r"\b[A-Z]+\b", signature)
        )
        overload = cel.Overload(
            signature, result, parameters, is_member=bool(receiver), impl=implementation
        )
        overloads.setdefault(name, []).append(overload)
    return cel.NewEnv(
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        extensions=[
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
            cel.CelExtension("kubernetes", [cel.FunctionDecl(*each) for each in overloads.items()]),
        ],
    )


def _variable(device: Device) -> dict[str, object]:
    attributes = {name: _attribute(each) for name, each in device.attributes.items()}
    capacity = {name: functions.from_quantity(each.value) for name, each in device.capacity.items()}
    return {
        "driver": device.id.driver,
        "attributes": _by_domain(attributes),
        "capacity": _by_domain(capacity),
        "allowMultipleAllocations": device.shareable,
    }


def _attribute(attribute: Attribute) -> object:
    kind, value = attribute
    if not isinstance(value, str):
        return value
    # The library would cut a string at a NUL, and so make it equal to another.
    return functions.from_version(value) if kind == "version" else value.replace("\0", "\ufffd")


def _by_domain(values: Mapping[str, object]) -> dict[str, dict[str, object]]:
    domains: dict[str, dict[str, object]] = {}
    for qualified, value in values.items():
        domain, _, name = qualified.partition("/")
        domains.setdefault(domain, {})[name] = value
    return domains


def _problems(error: object) -> list[str]:
    """The lines of the library's message, without its status codes and quotes of the source."""
    return [line for line in _STATUS.sub("", str(error)).split("\n") if not line.startswith(" | ")]


def _message(error: object) -> str:
    text = " ".join(_problems(error))
    for pattern, wording in _WORDING.items():
        if found := re.match(pattern, text):
            text = found.expand(wording).partition(" ERROR: ")[0]
            break
    text = printable(text) or "evaluation failed"
    return text if len(text) <= _MAX_ERROR_LENGTH else text[: _MAX_ERROR_LENGTH - 3] + "..."
