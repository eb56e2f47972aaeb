"""Label selectors, for pods, nodes and namespaces alike."""

import re
from collections.abc import Mapping
from typing import NamedTuple

Labels = Mapping[str, str]

# Pseudo-labels, so that selectors can match these fields. No real label can have such a key.
NAME = "<name>"
NAMESPACE = "<namespace>"
CONTROLLER = "<controller>"

_INTEGER = re.compile(r"[+-]?[0-9]{1,63}")
_WRITTEN = re.compile(
    r"(?P<absent>!)?(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<set>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?"
)


def int64(text: str) -> int | None:
    """Parse an int64 as Go does, which is stricter than `int`. None if it is not one."""
    if _INTEGER.fullmatch(text) and -(2**63) <= (number := int(text)) < 2**63:
        return number
    return None


class Requirement(NamedTuple):
    key: str
    operator: str
    values: frozenset[str] = frozenset()

    def admits(self, value: str | None) -> bool:
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        number, bound = int64(value or ""), int64(min(self.values))
        if number is None or bound is None:
            return False
        return number > bound if self.operator == "Gt" else number < bound


Selector = tuple[Requirement, ...]
"""Requirements that are ANDed. The empty selector matches everything."""

Terms = tuple[Selector, ...]
"""Selectors that are ORed. An empty tuple matches nothing."""

NOBODY: Selector = (Requirement(NAME, "In"),)


def equals(labels: Labels) -> Selector:
    return tuple(Requirement(key, "In", frozenset([labels[key]])) for key in sorted(labels))


def parse_selector(text: str) -> Selector:
    """Read a selector as `kubectl -l` takes it: `a=b,c!=d,e in (f,g),!h`."""
    requirements = []
    for part in re.split(r",(?![^(]*\))", text) if text.strip() else []:
        found = _WRITTEN.fullmatch(part.strip())
        if not found or (found["absent"] and (found["sign"] or found["set"])):
            raise ValueError(f"has {part.strip()!r}, which is not a requirement such as pool=gpu")
        if found["sign"] or found["set"]:
            operator = "NotIn" if found["sign"] == "!=" or found["set"] == "notin" else "In"
            values = (found["value"] or found["values"] or "").split(",")
            requirements.append(
                Requirement(found["key"], operator, frozenset(map(str.strip, values)))
            )
        else:
            operator = "DoesNotExist" if found["absent"] else "Exists"
            requirements.append(Requirement(found["key"], operator))
    return tuple(requirements)


def selector_text(selector: Selector) -> str:
    """The selector as `kubectl -l` takes it."""

    def text(key: str, operator: str, values: frozenset[str]) -> str:
        if operator in ("Exists", "DoesNotExist"):
            return key if operator == "Exists" else f"!{key}"
        if len(values) == 1:
            return f"{key}{'=' if operator == 'In' else '!='}{min(values)}"
        return f"{key} {operator.lower()} ({','.join(sorted(values))})"

    return ",".join(text(*each) for each in selector)


def matches(selector: Selector, labels: Labels) -> bool:
    for requirement in selector:  # noqa: SIM110 (thrice as fast as `all`, on a hot path)
        if not requirement.admits(labels.get(requirement.key)):
            return False
    return True


class Scope(NamedTuple):
    """The namespaces listed, and those that the selector matches."""

    names: frozenset[str]
    selector: Selector | None = None


class PodSelector(NamedTuple):
    """Pods with these labels, in a namespace that is within every scope."""

    labels: Selector
    scopes: tuple[Scope, ...]

    @classmethod
    def within(cls, namespace: str, labels: Selector) -> "PodSelector":
        return cls(labels, (Scope(frozenset([namespace])),))

    def flattened(self) -> Selector:
        """Its labels, and its namespaces as one more label where they are given by name."""
        named = (scope.names for scope in self.scopes if scope.selector is None)
        return (*self.labels, *(Requirement(NAMESPACE, "In", names) for names in named))
