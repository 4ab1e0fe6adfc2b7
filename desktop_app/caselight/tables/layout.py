"""Finds the table among a sheet's rows: under any titles, and without units, totals or notes."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.dtypes import StringDType

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.tables import cells
from caselight.tables.table import Table

MAX_CELLS = 50_000_000
HEAD_ROWS = 100
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median):?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|\D+/\D+\d?|%|[mckµn]?[gml][23²³]?|cc|gy|hu|suv\w*"
    r"|(year|yr|month|week|day|unit)s?",
    re.IGNORECASE,
)
# How spreadsheets, and write_table, keep text from being read as a number or a formula.
_GUARDED = re.compile(r"""="(.*)"|'('*[=+\-@].*|\d+)""", re.DOTALL)

Row = tuple[int, list[str]]


def table_among(lines: Iterable[list[str]], source: str, delimiter: str = "") -> Table:
    rows = ((number, row) for number, row in enumerate(lines, 1) if any(map(str.strip, row)))
    head = list(islice(rows, HEAD_ROWS))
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
    names = [all(map(is_label, row)) for row in filled[:30]] + [False]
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


def is_label(text: str) -> bool:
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
        check_size(len(numbers) * width, source)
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
        prose = len(filled) == 1 < len(header) and " " in filled[0] and is_label(filled[0])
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


def check_size(cell_count: int, source: str) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(f"{source} has more than the {MAX_CELLS:,} cells that a table may have.")
