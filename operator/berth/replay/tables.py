"""CSV as spreadsheets save it: any usual separator, encoding and header case, and empty rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from bs4 import UnicodeDammit

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
"""Without a byte-order mark, the first that fits. The last fits any bytes, so none is guessed."""
_ROWS_ABOVE_HEADER = 20
_LARGEST = 2**32
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[0-9]{1,20}(?:[.,][0-9]{1,20})?(?:[eE][+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '\u2019])[0-9]{3}(?:\1[0-9]{3})*")


class TableError(ValueError):
    """The message names the file and, where there is one, the row and the column."""


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int
    """The row number that a spreadsheet would show."""
    cells: Mapping[str, str]

    def error(self, column: str, problem: str) -> TableError:
        return TableError(f"{self.file}, row {self.number}, column {column}: {problem}")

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


def read(file: str, data: bytes, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    """The rows below the header, of which there is at least one. The first column names a row."""
    text = _decode(file, data)
    separator, top, header = max(
        (
            (separator, number, [_column(cell) for cell in cells])
            for separator in _SEPARATORS
            for number, cells in islice(_records(file, text, separator), _ROWS_ABOVE_HEADER)
        ),
        key=lambda candidate: len(set(required).intersection(candidate[2])),
        default=(",", 0, []),
    )
    if missing := [name for name in required if name not in header]:
        raise TableError(f"{file} has no column named {', '.join(missing)}")
    places = {name: header.index(name) for name in (*required, *optional) if name in header}
    if twice := [name for name in places if header.count(name) > 1]:
        raise TableError(f"{file}, row {top}: there are two columns named {twice[0]}")
    for name in set(optional) - set(header):
        if near := get_close_matches(name, set(header) - set(places), cutoff=0.85):
            raise TableError(f"{file}, row {top}: rename column {near[0]} to {name}, or remove it")
    rows = []
    for number, cells in _records(file, text, separator):
        if number <= top or [_column(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise TableError(f"{file}, row {number}: it has more cells than the header")
        cells += [""] * (len(header) - len(cells))
        row = Row(file, number, {name: cells[place] for name, place in places.items()})
        if _TOTAL.fullmatch(row.text(required[0])):
            raise row.error(required[0], "this looks like a row of totals; remove or rename it")
        rows.append(row)
    if not rows:
        raise TableError(f"{file} has no rows below its header")
    return rows


def _decode(file: str, data: bytes) -> str:
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise TableError(f"{file} is not a text file; save it as CSV")
    return text.rstrip("\x1a")


def _records(file: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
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
