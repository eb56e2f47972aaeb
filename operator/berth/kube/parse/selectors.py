"""Label selectors, node selector terms and tolerations."""

import re

from berth.kube.parse.values import Invalid, Json, at_most, quote
from berth.model.constraints import Taint, Toleration
from berth.model.selectors import NAME, NOBODY, Requirement, Selector, Terms, equals, int64

MOST_TERMS = 64
MOST_REQUIREMENTS = 64
MOST_VALUES = 10_000
MOST_TOLERATIONS = 256

_NAME = r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"(?:[a-z0-9][-a-z0-9.]{{0,252}}/)?{_NAME}", re.ASCII)
_VALUE = re.compile(f"(?:{_NAME})?", re.ASCII)
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def selector(raw: Json | None, where: str) -> Selector:
    """An absent selector matches nothing, and an empty one everything."""
    if raw is None:
        return NOBODY
    labels, expressions = raw.get("matchLabels") or {}, raw.get("matchExpressions") or []
    at_most(MOST_REQUIREMENTS, [*labels, *expressions], f"requirements in {where}")
    for key, value in labels.items():
        _check(key, [value], where)
    return equals(labels) + tuple(_requirement(each, _OPERATORS, where) for each in expressions)


def node_terms(raw: list[Json] | None, where: str, *, strict: bool, fields: bool = True) -> Terms:
    """An empty term matches nothing. So does a malformed one, unless `strict` refuses it."""
    at_most(MOST_TERMS, raw or (), f"terms in {where}")
    terms = []
    for term in raw or ():
        labels, names = term.get("matchExpressions") or [], term.get("matchFields") or []
        at_most(MOST_REQUIREMENTS, [*labels, *names], f"requirements in a term of {where}")
        values = [value for each in labels for value in each.get("values") or ()]
        at_most(MOST_VALUES, values, f"values in a term of {where}")
        try:
            parsed = [_requirement(each, (*_OPERATORS, "Gt", "Lt"), where) for each in labels]
            parsed += [_field(each, where) for each in names if fields]
        except Invalid:
            if strict:
                raise
        else:
            if labels or names:
                terms.append(tuple(parsed))
    return tuple(terms)


def tolerations(raw: list[Json] | None) -> tuple[Toleration, ...]:
    at_most(MOST_TOLERATIONS, raw or (), "tolerations")
    return tuple(
        Toleration(
            each.get("key", ""),
            each.get("operator") or "Equal",
            each.get("value", ""),
            each.get("effect", ""),
        )
        for each in raw or ()
    )


def taints(raw: list[Json] | None) -> tuple[Taint, ...]:
    return tuple(Taint(each["key"], each.get("value", ""), each["effect"]) for each in raw or ())


def _requirement(raw: Json, operators: tuple[str, ...], where: str) -> Requirement:
    key, operator, values = raw.get("key", ""), raw.get("operator"), raw.get("values") or []
    at_most(MOST_VALUES, values, f"values in {where}")
    if operator not in operators:
        raise Invalid(f"{where}: the operator {quote(operator)} is none of {', '.join(operators)}")
    if operator in ("Gt", "Lt") and (len(values) != 1 or int64(values[0]) is None):
        raise Invalid(f"{where}: {operator} needs one integer value")
    if bool(values) == (operator in ("Exists", "DoesNotExist")):
        raise Invalid(f"{where}: {operator} {'takes no' if values else 'needs'} values")
    _check(key, values, where)
    return Requirement(key, operator, frozenset(values))


def _field(raw: Json, where: str) -> Requirement:
    operator, values = raw.get("operator"), raw.get("values") or []
    if raw.get("key") != "metadata.name" or operator not in ("In", "NotIn") or len(values) != 1:
        raise Invalid(f"{where}: matchFields takes metadata.name, In or NotIn, and one value")
    return Requirement(NAME, operator, frozenset(values))


def _check(key: str, values: list[str], where: str) -> None:
    if not _KEY.fullmatch(key):
        raise Invalid(f"{where}: {quote(key)} is not a label key")
    for value in values:
        if not _VALUE.fullmatch(value):
            raise Invalid(f"{where}: {quote(value)} is not a label value")
