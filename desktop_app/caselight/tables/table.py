"""A user's table: cells of text, read as a type only when a column is asked for."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from typing import TypeVar

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.tables import cells
from caselight.tables.cells import Censored, DecimalMark

Value = TypeVar("Value")
_ROWS_SAMPLED = 200
_UNIT = re.compile(r"[(\[].*[)\]]$")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are found whatever their case, spaces and underscores. Errors name the cell.

    A missing value is ``None``, or NaN in an array.
    """

    source: str
    columns: tuple[str, ...]
    grid: Array
    row_numbers: Array
    """As a spreadsheet shows them."""
    column_numbers: tuple[int, ...]
    delimiter: str = ""
    skipped: tuple[str, ...] = ()
    """A sentence for each row under the header that was not taken as data."""

    def __len__(self) -> int:
        return len(self.grid)

    def __contains__(self, column: str) -> bool:
        return bool(self._matches(column))

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of these columns that it has."""
        return next((self.columns[self._index(name)] for name in names if name in self), None)

    def name(self, column: str) -> str:
        return self.columns[self._index(column)]

    def rows(self, selection: Array) -> "Table":
        """Some rows, by mask or by index. They keep their row numbers."""
        return replace(self, grid=self.grid[selection], row_numbers=self.row_numbers[selection])

    def where(self, row: int, column: str) -> str:
        """The start of a message about one cell. ``row`` counts data rows from 0."""
        index = self._index(column)
        cell = f"{_letters(self.column_numbers[index])}{self.row_numbers[row]}"
        return f"{self.source}, cell {cell} (row {self.row_numbers[row]}, {self.columns[index]})"

    def parsed(self, column: str, parse: Callable[[str], Value]) -> list[Value | None]:
        """Each cell through a parser that raises ``InputError``, such as ``parse_gleason``."""
        texts = self._cells(column).tolist()
        values: dict[str, Value | None] = {}
        # Beside a plus, a dash means negative.
        meant = ("-", "–", "−") if "+" in texts else ()
        for text in dict.fromkeys(texts):
            try:
                values[text] = None if cells.is_missing(text) and text not in meant else parse(text)
            except InputError as error:
                raise InputError(f"{self.where(texts.index(text), column)}: {error}") from None
        return [values[text] for text in texts]

    def text(self, column: str) -> list[str | None]:
        """As written, leading zeros included."""
        return self.parsed(column, str)

    def labels(self, column: str) -> list[str | None]:
        """Categories. Those that differ only in letter case take the first spelling."""
        seen: dict[str, str] = {}
        return self.parsed(column, lambda text: seen.setdefault(text.casefold(), text))

    def numbers(self, column: str, unit: str = "") -> Array:
        texts = self._cells(column)
        if (plain := self._plain_numbers(texts)) is not None:
            return plain
        return np.array(self.parsed(column, self._number_parser(texts, unit)), dtype=float)

    def censored(self, column: str, unit: str = "") -> list[Censored | None]:
        number = self._number_parser(self._cells(column), unit)

        def parse(text: str) -> Censored:
            bound, digits = cells.split_bound(text)
            return Censored(number(digits), bound)

        return self.parsed(column, parse)

    def yes_no(self, column: str) -> Array:
        """1 for yes and 0 for no."""
        return np.array(self.parsed(column, cells.parse_yes_no), dtype=float)

    def dates(self, column: str, day_first: bool | None = None) -> list[date | None]:
        """One date such as 25/03/2024 settles the order for its column, or else for the table."""
        if day_first is None:
            orders = _date_orders(self._cells(column).tolist()) or _date_orders(self._sample)
            day_first = orders.pop() if len(orders) == 1 else None
        return self.parsed(column, lambda text: cells.parse_date(text, day_first))

    def _plain_numbers(self, texts: Array) -> Array | None:
        """The quick way through a column that needs no interpretation."""
        filled = texts != ""
        values = np.full(len(texts), np.nan)
        with suppress(ValueError):
            values[filled] = texts[filled].astype(float)
            clean = np.isfinite(values[filled]).all() and np.strings.find(texts, "_").max() < 0
            if clean and self._has_decimal_points:
                return values
        return None

    def _number_parser(self, texts: Array, unit: str) -> Callable[[str], float]:
        marks = _decimal_marks(texts.tolist(), unit)
        known = marks or self._table_marks
        # People mix 2,5 and 1.234 by hand, so a comma alone never turns 1.234 into 1234.
        grouped = _decimal_marks((t for t in texts.tolist() if "." in t), unit) == {","}

        def parse(text: str) -> float:
            if len(set(cells.number_readings(text, unit).values())) < 2:
                return cells.parse_number(text, unit=unit)
            if grouped:
                return cells.parse_number(text, ",", unit)
            if "." in text:
                if "." in marks or (not marks and self._has_decimal_points):
                    return cells.parse_number(text, ".", unit)
            elif len(known) == 1:
                return cells.parse_number(text, next(iter(known)), unit)
            raise InputError(cells.ambiguous_number(text, unit))

        return parse

    @cached_property
    def _sample(self) -> set[str]:
        return set(self.grid[:_ROWS_SAMPLED, :_ROWS_SAMPLED].ravel().tolist())

    @cached_property
    def _table_marks(self) -> set[DecimalMark]:
        return _decimal_marks(self._sample)

    @property
    def _has_decimal_points(self) -> bool:
        return "." in self._table_marks or not (self._table_marks or self.delimiter == ";")

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, name in enumerate(self.columns):
            found.setdefault(f"={name}", []).append(index)
            found.setdefault(f"~{_key(name)}", []).append(index)
            found.setdefault(f"({_key(_UNIT.sub('', name))}", []).append(index)
        return found

    def _matches(self, column: str) -> list[int]:
        """By the exact name, then loosely, then without a unit in brackets."""
        keys = (f"={column}", f"~{_key(column)}", f"({_key(column)}")
        return next((self._by_key[key] for key in keys if key in self._by_key), [])

    def _index(self, column: str) -> int:
        matches = self._matches(column)
        if len(matches) == 1:
            return matches[0]
        if matches:
            places = " and ".join(_letters(self.column_numbers[index]) for index in matches)
            raise InputError(f'{self.source}: columns {places} are each "{column}". Rename one.')
        shown = self.columns
        if len(shown) > 30:
            shown = tuple(get_close_matches(column, shown, n=10, cutoff=0))
        among = "Its columns are" if shown is self.columns else "The nearest are"
        raise InputError(f'{self.source} has no column "{column}". {among}: {", ".join(shown)}.')

    def _cells(self, column: str) -> Array:
        return self.grid[:, self._index(column)]


def _decimal_marks(texts: Iterable[str], unit: str = "") -> set[DecimalMark]:
    """The marks shown by numbers that can be read in only one way."""
    readings = (cells.number_readings(cells.split_bound(text)[1], unit) for text in set(texts))
    return {mark for reading in readings if len(reading) == 1 for mark in reading}


def _date_orders(texts: Iterable[str]) -> set[bool]:
    readings = (cells.date_readings(text) for text in set(texts))
    return {order for reading in readings if len(reading) == 1 for order in reading}


def _key(name: str) -> str:
    return re.sub(r"[\s_.\-]+", "", name.casefold())


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
