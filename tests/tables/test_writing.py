import csv
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.runtime.errors import InputError
from caselight.tables.reading import read_table
from caselight.tables.writing import write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "{=A1}", "'=A1"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@given(values=st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=6, max_size=6))
def test_a_table_comes_back_as_it_was_written(suffix, tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    ids, days = ["007", "Åsa", 'a,"b"', "x;y", "1e5", "two\nlines"], [date(2021, 3, 4), None] * 3
    write_table(pd.DataFrame({"id": ids, "=text": FORMULAS, "v": values, "day": days}), path)
    table = read_table(path)
    assert (table.text("id"), table.dates("day")) == (ids, days)
    assert table.text("=text")[:5] == FORMULAS[:5]
    np.testing.assert_allclose(table.numbers("v"), values, rtol=1e-15)


def test_text_never_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": [*FORMULAS, "\t=1", "a;=1"], "number": -1.5})
    write_table(frame, tmp_path / "t.csv")
    write_table(frame, tmp_path / "t.xlsx", {"=a": "=b"})
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert not any(part.strip()[0] in "=+-@" for text, _ in rows for part in text.split(";"))
    assert rows[1][1] == "-1.5"
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert not any(b"<f" in book.read(n) for n in book.namelist() if "worksheets/" in n)


def test_notes_go_beside_the_table_and_leave_it_plain(tmp_path):
    for name in ("t.csv", "t.xlsx"):
        write_table(pd.DataFrame({"a": [1], "b": [2]}), tmp_path / name, {"Bins": "32"})
    assert (tmp_path / "t.csv").read_text() == "a,b\n1,2\n"
    assert (tmp_path / "t.notes.txt").read_text() == "Bins: 32\n"
    assert read_table(tmp_path / "t.xlsx", sheet="Notes").text("Value") == ["32"]


def test_an_unknown_format_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.doc")
    assert not list(tmp_path.iterdir())
