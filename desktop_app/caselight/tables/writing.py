"""Writes tables as CSV, TSV or Excel. Text never becomes a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

if TYPE_CHECKING:
    from pandas import DataFrame

_FORMULA = re.compile(r"\s*'*[=+\-@]")
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_384
_ROWS_FITTED = 500


def write_table(
    frame: "DataFrame", path: Path, notes: Mapping[str, str] = MappingProxyType({})
) -> None:
    """The suffix picks the format. The index is not written.

    Notes, such as settings, go on a second sheet of a workbook. Beside a CSV they go in
    ``NAME.notes.txt``, so that the table stays one that any program reads.
    """
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path} must end in .csv, .tsv or .xlsx.")
    if suffix == ".xlsx" and (len(frame) > _EXCEL_ROWS or frame.shape[1] > _EXCEL_COLUMNS):
        raise InputError(f"{path}: the table is larger than an Excel sheet. Save it as CSV.")
    with atomic_path(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(_rows(frame), scratch, notes)
            return
        _write_text(_rows(frame), scratch, "\t" if suffix == ".tsv" else ",")
        if notes:
            with atomic_path(path.with_suffix(".notes.txt")) as beside:
                lines = (f"{name}: {note}\n" for name, note in notes.items())
                beside.write_text("".join(lines), encoding="utf-8")


def _rows(frame: "DataFrame") -> Iterator[Sequence[object]]:
    yield [str(name) for name in frame.columns]
    for start in range(0, len(frame), 500):
        block = frame.iloc[start : start + 500]
        yield from block.astype(object).where(block.notna(), None).to_numpy().tolist()


def clipboard_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows as a spreadsheet pastes them."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_guarded, r) for r in rows)
    return text.getvalue()


def _guarded(value: object) -> object:
    if value is None or isinstance(value, int | float) or hasattr(value, "dtype"):
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
    # Excel splits at semicolons in much of the world, whatever the quotation marks.
    text = re.sub(r"([;\t])(?=\s*[=@])", r"\1'", str(value))
    return f"'{text}" if _FORMULA.match(text) else text


def _write_text(rows: Iterable[Sequence[object]], path: Path, delimiter: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(map(_guarded, row) for row in rows)
    content = path.read_bytes()
    if not content.isascii():
        # Excel reads UTF-8 only behind a byte-order mark.
        path.write_bytes(b"\xef\xbb\xbf" + content)


def _write_workbook(rows: Iterable[Sequence[object]], path: Path, notes: Mapping[str, str]) -> None:
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"remove_timezone": True}) as book:
        bold = book.add_format({"bold": True})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        sheets = {"Table": rows, "Notes": [("Note", "Value"), *notes.items()] if notes else []}
        for title, content in sheets.items():
            if not content:
                continue
            sheet = book.add_worksheet(title)
            for y, row in enumerate(content):
                for x, value in enumerate(row):
                    value = value.item() if hasattr(value, "item") else value
                    if isinstance(value, bool):
                        sheet.write_boolean(y, x, value)
                    elif isinstance(value, int | float) and math.isfinite(value):
                        sheet.write_number(y, x, value)
                    elif isinstance(value, date):
                        timed = isinstance(value, datetime) and (value.hour or value.minute)
                        sheet.write_datetime(y, x, value, moment if timed else day)
                    elif value is not None:
                        sheet.write_string(y, x, str(value), None if y else bold)
                if y == _ROWS_FITTED:
                    sheet.autofit()
            if y < _ROWS_FITTED:
                sheet.autofit()
            sheet.freeze_panes(1, 0)
