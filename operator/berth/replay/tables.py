"""CSV as spreadsheets save it: any usual separator, encoding and header case, and empty rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import islice
from types import MappingProxyType

from bs4 import UnicodeDammit

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
"""Without a byte-order mark, the first that fits. The last fits any bytes, so none is guessed."""
_ROWS_ABOVE_HEADER = 20
_LARGEST = 2**32
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[0-9]{1,20}(?:[.,][0-9]{1,20})?(?:[eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}-|[0-9]{8}T|[0-9]{1,2}[-.][0-9]{1,2}[-.][0-9]{2,4}$")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '\u2019])[0-9]{3}(?:\1[0-9]{3})*")


class TableError(ValueError):
    """The message names the file and, where there is one, the row and the column."""


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int
    """The row number that a spreadsheet would show."""
    cells: Mapping[str, str]
    headings: Mapping[str, str]
    """What the file calls each column."""

    def error(self, column: str, problem: str) -> TableError:
        heading = self.headings.get(column, column)
        return TableError(f"{self.file}, row {self.number}, column {heading}: {problem}")

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def required(self, column: str) -> str:
        if not self.text(column):
            raise self.error(column, "it is empty")
        return self.cells[column]

    def real(self, column: str, least: float = 0) -> float:
        text = written = self.required(column)
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
            if grouped[1] in ".," and written.count(grouped[1]) == 1:
                problem = f"{written!r} could be {text} or a fraction; save it without separators"
                raise self.error(column, f"{problem}, or with other than three decimals")
        if not _NUMBER.fullmatch(text):
            raise self.error(column, f"{written[:40]!r} is not a plain number such as 1500")
        value = float(text.replace(",", "."))
        if not least <= value <= _LARGEST:
            raise self.error(column, f"{written} is not between {least} and {_LARGEST}")
        return value

    def whole(self, column: str, least: int = 0) -> int:
        if not (value := self.real(column, least)).is_integer():
            raise self.error(column, f"{self.cells[column]} is not a whole number")
        return int(value)


class Clock:
    """Reads the times of one file as seconds. They must all be written in one way."""

    def __init__(self) -> None:
        self._form = ""

    def time(self, row: Row, column: str) -> float:
        text = row.required(column)
        if _DATE.match(text) or ":" in text or "/" in text:
            moment = _moment(row, column)
            form = f"a time {'with' if moment.tzinfo else 'without'} a zone"
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        else:
            form, seconds = "a number of seconds", row.real(column)
        self._form = self._form or form
        if form != self._form:
            raise row.error(column, f"{text[:40]!r} is {form}, but the first is {self._form}")
        return seconds


def _moment(row: Row, column: str) -> datetime:
    text = row.text(column)
    try:
        moment = datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT)$", "Z", text.upper()))
    except ValueError:
        problem = f"{text[:40]!r} is not a time such as 2027-01-04T09:00:00, or a number of seconds"
        raise row.error(column, problem) from None
    if not 1970 <= moment.year <= 2200:
        raise row.error(column, f"{text} is not between the years 1970 and 2200")
    return moment


def read(
    file: str,
    data: bytes,
    required: Sequence[str],
    optional: Sequence[str],
    aliases: Mapping[str, Sequence[str]] = MappingProxyType({}),
) -> list[Row]:
    """The rows below the header, of which there is at least one. The first column names a row.

    A column that the file lacks is read from the first of its aliases that the file has.
    """

    def found(header: list[str], names: Iterable[str]) -> dict[str, str]:
        spellings = ((name, each) for name in names for each in (name, *aliases.get(name, ())))
        return dict(reversed([pair for pair in spellings if pair[1] in header]))

    text = decode(file, data)
    separator, top, header = max(
        (
            (separator, number, [_column(cell) for cell in cells])
            for separator, number, cells in first_rows(file, text)
        ),
        key=lambda candidate: len(found(candidate[2], required)),
        default=(",", 0, []),
    )
    headings = found(header, (*required, *optional))
    if missing := [name for name in required if name not in headings]:
        raise TableError(f"{file} has no column named {', '.join(missing)}")
    places = {name: header.index(heading) for name, heading in headings.items()}
    if twice := [each for each in headings.values() if header.count(each) > 1]:
        raise TableError(f"{file}, row {top}: there are two columns named {twice[0]}")
    unused = set(header) - set(headings.values())
    # A short name is close to too many words: rack to track.
    for name in (each for each in optional if each not in headings and len(each) > 4):
        if near := get_close_matches(name, unused, cutoff=0.85):
            raise TableError(f"{file}, row {top}: rename column {near[0]} to {name}, or remove it")
    rows = []
    for number, cells in records(file, text, separator):
        if number <= top or [_column(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise TableError(f"{file}, row {number}: it has more cells than the header")
        cells += [""] * (len(header) - len(cells))
        row = Row(file, number, {name: cells[place] for name, place in places.items()}, headings)
        if _TOTAL.fullmatch(row.text(required[0])):
            raise row.error(required[0], "this looks like a row of totals; remove or rename it")
        rows.append(row)
    if not rows:
        raise TableError(f"{file} has no rows below its header")
    return rows


def first_rows(file: str, text: str) -> Iterator[tuple[str, int, list[str]]]:
    """Each row that may be the header, as each separator splits it."""
    for separator in _SEPARATORS:
        # A quote that never closes may be plain text, as in sacct. If not, reading the rows fails.
        with suppress(TableError):
            for number, cells in islice(records(file, text, separator), _ROWS_ABOVE_HEADER):
                yield separator, number, cells


def decode(file: str, data: bytes) -> str:
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise TableError(f"{file} is not a text file; save it as CSV")
    return text.rstrip("\x1a")


def records(
    file: str, text: str, separator: str, *, quoted: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty."""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    try:
        for number, record in enumerate(reader, 1):
            if any(cells := [_plain(cell) for cell in record]):
                yield number, cells
    except csv.Error as error:
        raise TableError(f"{file}, line {reader.line_num}: {error}") from None


def _plain(cell: str) -> str:
    """Normalize spaces, digits and minus signs, and remove unprintable characters."""
    text = " ".join(unicodedata.normalize("NFKC", cell).replace("\u2212", "-").split())
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


def _column(heading: str) -> str:
    return re.sub("[ -]", "_", heading.lower())
