"""Reads CSV, TSV, Excel and pasted text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from caselight.runtime.errors import InputError
from caselight.tables.layout import HEAD_ROWS, check_size, is_label, table_among
from caselight.tables.table import Table

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 1 << 30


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
    return table_among(_split(text, delimiter, source), source, delimiter)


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
            rows = [row for row in islice(_reader(text, delimiter), HEAD_ROWS) if len(row) > 1]
        except csv.Error:
            return 0
        if not any(is_label(cell) for row in rows for cell in row):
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
            content = book.get_sheet_by_name(name, load_merged_cells=False)
            source = f'{path}, sheet "{name}"' if len(book.sheet_names) > 1 else str(path)
            if content.height < 2:
                continue
            check_size((content.total_height + 1) * (content.total_width + 1), source)
            rows = content.to_python(skip_empty_area=False)
            tables.append(table_among(([_cell_text(cell) for cell in row] for row in rows), source))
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
