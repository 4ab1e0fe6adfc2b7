"""A user's table with computed columns beside it. No cell of theirs is copied or reworded."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np
from numpy.dtypes import StringDType

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.tables.table import Table

_NUMBERS: WeakKeyDictionary[Table, dict[str, Array]] = WeakKeyDictionary()
"""A sheet is joined afresh at each edit of a case, and its columns need reading only once."""


@dataclass(frozen=True, eq=False, kw_only=True)
class JoinedTable(Table):
    """The sheet's cells read as they do in the sheet alone, and errors still name them."""

    sheet: Table | None
    sheet_columns: Mapping[str, int]
    sheet_rows: Array
    """For each row of the whole, its row in the sheet, or -1."""
    computed: Mapping[str, Array] = field(default_factory=dict)
    """Floats with NaN, or text with "", for each row of the whole."""
    key_column: str = ""
    """The computed column that names a row in messages."""
    picked: Array
    """The rows of the whole that this table has."""

    @classmethod
    def of(cls, sheet: Table | None, sheet_rows: Array, source: str) -> "JoinedTable":
        """A heading that repeats is numbered, so that each column can be chosen."""
        columns: dict[str, int] = {}
        for index, heading in enumerate(sheet.columns if sheet else ()):
            names = (heading if n == 1 else f"{heading} #{n}" for n in count(1))
            columns[next(name for name in names if name not in columns)] = index
        return cls(
            sheet.source if sheet else source,
            tuple(columns),
            np.empty((len(sheet_rows), 0)),
            np.r_[sheet.row_numbers if sheet else (), 0].astype(int)[sheet_rows],
            sheet.column_numbers if sheet else (),
            sheet.delimiter if sheet else "",
            sheet.skipped if sheet else (),
            sheet=sheet,
            sheet_columns=columns,
            sheet_rows=sheet_rows,
            picked=np.arange(len(sheet_rows)),
        )

    def with_columns(self, columns: Mapping[str, Array]) -> "JoinedTable":
        """Each is added at the end, or takes the place of the column with its name."""
        names = tuple(dict.fromkeys((*self.columns, *columns)))
        numbers = (*self.column_numbers, *[0] * (len(names) - len(self.columns)))
        computed = {**self.computed, **columns}
        return replace(self, columns=names, column_numbers=numbers, computed=computed)

    def without(self, column: str) -> "JoinedTable":
        kept = [index for index, name in enumerate(self.columns) if name != column]
        return replace(
            self,
            columns=tuple(self.columns[index] for index in kept),
            column_numbers=tuple(self.column_numbers[index] for index in kept),
        )

    def rows(self, selection: Array) -> "JoinedTable":
        return replace(
            self,
            grid=self.grid[selection],
            row_numbers=self.row_numbers[selection],
            picked=self.picked[selection],
        )

    def cell(self, row: int, name: str) -> float | str:
        """Quick enough to draw from. ``name`` is exactly one of ``columns``."""
        row = self.picked[row]
        if name in self.computed:
            value = self.computed[name][row]
            return value if isinstance(value, str) else float(value)
        at = self.sheet_rows[row]
        return self.sheet.grid[at, self.sheet_columns[name]] if self.sheet and at >= 0 else ""

    def holds_floats(self, name: str) -> bool:
        return name in self.computed and self.computed[name].dtype.kind == "f"

    def numbers(self, column: str, unit: str = "") -> Array:
        if self.holds_floats(name := self.name(column)):
            return np.asarray(self.computed[name][self.picked])
        is_whole = len(self.picked) == len(self.sheet_rows)
        if self.sheet is not None and is_whole and name not in self.computed and not unit:
            known = _NUMBERS.setdefault(self.sheet, {})
            # A wrong cell may be in a row that was left out, so the rows here get their own try.
            with suppress(InputError):
                if name not in known:
                    known[name] = np.r_[self.sheet.numbers(name), np.nan]
                return np.asarray(known[name][self.sheet_rows[self.picked]])
        return super().numbers(column, unit)

    def where(self, row: int, column: str) -> str:
        if (name := self.name(column)) not in self.computed:
            return super().where(row, column)
        if self.key_column in (name, "") or not self.cell(row, self.key_column):
            return f"{self.source}, row {self.row_numbers[row]}, {name}"
        return f"{self.source}, {name} of {self.cell(row, self.key_column)}"

    def _cells(self, column: str) -> Array:
        if (name := self.name(column)) in self.computed or self.sheet is None:
            values = self.computed[name][self.picked]
            texts = values.astype(StringDType())
            if values.dtype.kind == "f":
                is_whole = (values == np.round(values)) & (np.abs(values) < 1e15)
                texts[is_whole] = values[is_whole].astype(np.int64)
                texts[np.isnan(values)] = ""
            return np.asarray(texts)
        rows = self.sheet_rows[self.picked]
        texts = self.sheet.grid[rows, self.sheet_columns[name]]
        texts[rows < 0] = ""
        return np.asarray(texts)

    @cached_property
    def _sample(self) -> set[str]:
        return self.sheet._sample if self.sheet else set()
