"""Reads CSV, TSV, Excel and pasted text, and finds the table inside them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.tables import cells
from caselight.tables.table import Table

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 1 << 30
MAX_CELLS = 50_000_000
_HEAD_ROWS = 100
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median):?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|\D+/\D+\d?|%|[mckµn]?[gml][23²³]?|cc|gy|hu|suv\w*"
    r"|(year|yr|month|week|day|unit)s?",
    re.IGNORECASE,
)
# How spreadsheets, and write_table, keep text from being read as a number or a formula.
_GUARDED = re.compile(r"""="(.*)"|'('*[=+\-@].*|\d+)""", re.DOTALL)

Row = tuple[int, list[str]]


def read_table(path: Path, sheet: str | None = None, having: Sequence[str] = ()) -> Table:
    """Of a workbook, the named sheet, or the first visible one ``having`` those columns."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the 1 GiB that a table may be.")
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return _read_workbook(path, sheet, having)
        return table_from_text(_decode(path), str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error


def worksheet_names(path: Path) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        return list(CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())).sheet_names)
    except (OSError, CalamineError) as error:
        raise InputError(f"{path} is not a workbook that can be opened: {error}.") from error


def table_from_text(text: str, source: str = "The pasted text") -> Table:
    text = re.sub(r"(?m)^```\w*", "", text) if text.lstrip().startswith("```") else text
    delimiter = _delimiter(text[:2_000_000])
    return _table(_split(text, delimiter, source), source, delimiter)


def _decode(path: Path) -> str:
    from charset_normalizer import from_path

    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a table. Save it as Excel (.xlsx) or as CSV UTF-8.")
    return str(text)


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    return csv.reader(lines, delimiter=delimiter or "\0", skipinitialspace=True, strict=strict)


def _split(text: str, delimiter: str, source: str) -> Iterator[list[str]]:
    # A quote left open would swallow the rows below it, and only strict reading notices.
    padding = re.compile(rf'" +(?={re.escape(delimiter or ",")}|\r|\n|$)')
    number = 0
    try:
        for row in _reader(padding.sub('"', text), delimiter, strict=True):
            number += 1
            yield row
    except csv.Error as error:
        raise InputError(
            f"{source}, row {number + 1}: a quotation mark is not closed, or the file is cut "
            f"short ({error})."
        ) from None


def _delimiter(text: str) -> str:
    """The one that splits most rows, and most evenly. Empty for a single column."""

    def fit(delimiter: str) -> int:
        try:
            rows = [row for row in islice(_reader(text, delimiter), _HEAD_ROWS) if len(row) > 1]
        except csv.Error:
            return 0
        if not any(_is_label(cell) for row in rows for cell in row):
            return 0
        return len(rows) + max(Counter(map(len, rows)).values())

    return max(("", "\t", ";", ",", "|"), key=fit)


def _read_workbook(path: Path, sheet: str | None, having: Sequence[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    tables = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        names = [
            about.name
            for about in book.sheets_metadata
            if (about.name.casefold() == sheet.casefold() if sheet else True)
            and (sheet or about.visible == SheetVisibleEnum.Visible)
        ]
        if sheet and not names:
            raise InputError(f'{path} has no sheet "{sheet}", only {", ".join(book.sheet_names)}.')
        for name in names:
            content = book.get_sheet_by_name(name)
            source = f'{path}, sheet "{name}"' if len(book.sheet_names) > 1 else str(path)
            if content.height < 2:
                continue
            _check_size((content.total_height + 1) * (content.total_width + 1), source)
            rows = content.to_python(skip_empty_area=False)
            tables.append(_table(([_cell_text(cell) for cell in row] for row in rows), source))
            if len(tables[-1].columns) > 1 and all(column in tables[-1] for column in having):
                return tables[-1]
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be opened: {error}.") from error
    if not tables:
        raise InputError(f"{path} has no table: it needs a header row and a row of values.")
    return max(tables, key=lambda table: (sum(name in table for name in having), table.grid.size))


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # A fourth decimal keeps a true number from looking like thousands.
        return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", repr(value).removesuffix(".0"))
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return str(value)


def _table(lines: Iterable[list[str]], source: str, delimiter: str = "") -> Table:
    rows = ((number, row) for number, row in enumerate(lines, 1) if any(map(str.strip, row)))
    head = list(islice(rows, _HEAD_ROWS))
    start = _header_index(head) if head else 0
    if len(head) < start + 2:
        raise InputError(f"{source} has no table: it needs a header row and a row of values.")
    header = _unguarded(np.array(head[start][1], dtype=StringDType()))
    numbers, grid = _grid(chain(head[start + 1 :], rows), len(header), source)
    used = np.flatnonzero((header != "") | (grid != "").any(axis=0))
    if len(used) < len(header):
        header, grid = header[used], grid[:, used]
    reasons = _not_data(header, grid, numbers)
    if reasons:
        grid = np.delete(grid, list(reasons), axis=0)
    return Table(
        source,
        tuple(
            " ".join(name.split()) or f"column {n + 1}"
            for name, n in zip(header, used, strict=True)
        ),
        grid,
        np.delete(numbers, list(reasons)),
        tuple(used.tolist()),
        delimiter,
        tuple(f"Row {numbers[row]} is {why} and was left out." for row, why in reasons.items()),
    )


def _header_index(head: list[Row]) -> int:
    """The first row that is wide enough, unless a better row of names lies just under it."""
    filled = [[cell for cell in row if cell.strip()] for _, row in head]
    widest = max(map(len, filled))
    names = [all(map(_is_label, row)) for row in filled[:30]] + [False]
    for index, row in enumerate(filled[: min(len(head) - 1, 29)]):
        if 2 * len(row) <= widest and not (
            len(row) > 1 and names[index] and not any(names[index + 1 :])
        ):
            continue
        if row[0].startswith("#") and len(row[0]) > 1 and any(names[index + 1 :]):
            continue
        below = filled[index + 1]
        apart = head[index + 1][0] > head[index][0] + 1
        outdone = len(below) > len(row) or (len(below) == len(row) and (apart or widest == 1))
        # In a table of nothing but text, every row looks like names.
        if names[index + 1] and outdone and not all(names[index + 1 : -1]):
            continue
        return index
    return 0


def _is_label(text: str) -> bool:
    return any(map(str.isalpha, text)) and not (
        cells.number_readings(text) or cells.date_readings(text) or cells.is_missing(text)
    )


def _grid(rows: Iterator[Row], width: int, source: str) -> tuple[Array, Array]:
    numbers: list[int] = []
    blocks = []
    while block := list(islice(rows, max(1, 100_000 // width))):
        for number, row in block:
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{source}, row {number} has {len(row)} values but the header has {width}. "
                    "Put quotation marks around a value that holds the separator."
                )
            row[width:] = []
            row.extend([""] * (width - len(row)))
            numbers.append(number)
        _check_size(len(numbers) * width, source)
        blocks.append(_unguarded(np.array([row for _, row in block], dtype=StringDType())))
    return np.array(numbers), np.concatenate(blocks)


def _unguarded(texts: Array) -> Array:
    texts = np.strings.strip(texts, " \t\r\n\u00a0\u200b\ufeff")
    guarded = np.strings.startswith(texts, "'") | np.strings.startswith(texts, "=")
    for place in zip(*np.nonzero(guarded), strict=True):
        if match := _GUARDED.fullmatch(texts[place]):
            texts[place] = match[1] or match[2] or ""
    return texts


def _not_data(header: Array, grid: Array, numbers: Array) -> dict[int, str]:
    """Units under the header, the header repeated, and totals and footnotes at the end."""
    reasons = {
        int(row): "the header again"
        for row in np.flatnonzero(grid[:, 0] == header[0])
        if (grid[row] == header).all()
    }
    if len(grid) > 1 and _holds_units(grid):
        reasons[0] = "a row of units"
    for row in range(len(grid) - 1, 0, -1):
        filled = grid[row][grid[row] != ""].tolist()
        prose = len(filled) == 1 < len(header) and " " in filled[0] and _is_label(filled[0])
        if filled and _SUMMARY.fullmatch(filled[0]):
            reasons[row] = "a summary"
        elif prose and (numbers[row] - numbers[0] > row or filled[0].count(" ") > 1):
            reasons[row] = "a footnote"
        else:
            break
    return dict(sorted(reasons.items()))


def _holds_units(grid: Array) -> bool:
    """The first row has only dashes, or a unit above some numbers and no number of its own."""
    first = grid[0].tolist()
    if len(first) > 1 and set(first) <= {"", "-", "–"}:
        return True
    return not any(map(cells.number_readings, first)) and any(
        _UNIT.fullmatch(unit) and any(map(cells.number_readings, grid[1:20, index].tolist()))
        for index, unit in enumerate(first)
        if not cells.is_missing(unit)
    )


def _check_size(cell_count: int, source: str) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(f"{source} has more than the {MAX_CELLS:,} cells that a table may have.")
