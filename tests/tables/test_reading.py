from datetime import date

import numpy as np
import pytest
from xlsxwriter import Workbook

from caselight.runtime.errors import InputError
from caselight.tables import layout
from caselight.tables.reading import read_table, table_from_text

CLEAN = "patient_id,psa,recurred,surgery\n007,4.5,1,2021-03-25\nÅ12,12.125,0,2020-01-02\n113,,0,\n"
GERMAN = """Patient ID;PSA (ng/mL);Recurred;Surgery
007;4,5;ja;25.03.2021
Å12;12,125;nein;02.01.2020
113;NA;N;
"""
SAVED = {
    "clean": CLEAN.encode(),
    "Excel's UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's Windows CSV": GERMAN.encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "title": f"Cohort, March 2024,,,\nExported by:,registry\n,,,\n{CLEAN}".encode(),
    "separator line": f"sep=;\n{GERMAN}".encode(),
    "empty rows and margins": "".join(f",{row},\n,,,,,\n" for row in CLEAN.split()).encode(),
    "padded": CLEAN.replace(",", " , ").upper().encode(),
    "units": CLEAN.replace("\n", "\n,ng/mL,,\n", 1).encode(),
    "no units": CLEAN.replace("\n", "\n,-,,\n", 1).encode(),
    "total and footnote": f"{CLEAN}Total,16.6,1,\n\nSource: registry\n".encode(),
    "header repeated": CLEAN.replace("113", CLEAN.split()[0] + "\n113").encode(),
    "guarded ID": CLEAN.replace("007", '="007"').encode(),
    "US dates": CLEAN.replace("2021-03-25", "3/25/21").replace("2020-01-02", "1/2/20").encode(),
}


def check(table):
    assert table.text("patient_id") == ["007", "Å12", "113"]
    np.testing.assert_array_equal(table.numbers("psa"), [4.5, 12.125, np.nan])
    assert table.yes_no("recurred").tolist() == [1, 0, 0]
    assert table.dates("surgery") == [date(2021, 3, 25), date(2020, 1, 2), None]


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way, tmp_path):
    (tmp_path / "t.csv").write_bytes(SAVED[way])
    check(read_table(tmp_path / "t.csv"))


@pytest.mark.parametrize("name", ["µ", "Größe", "≤5", "王", "Ω–°", "José Núñez", "⁶⁸Ga", "😀"])
def test_utf_8_is_never_taken_for_anything_else(name, tmp_path):
    (tmp_path / "t.csv").write_text(f"a,b\n{name},1\n", encoding="utf-8")
    assert read_table(tmp_path / "t.csv").text("a") == [name]


def test_the_table_is_found_behind_a_cover_sheet(tmp_path):
    with Workbook(tmp_path / "t.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("About").write_column("A1", ["Read me", "Updated weekly"])
        sheet = book.add_worksheet("Men")
        sheet.write("B1", "Cohort")
        sheet.write_row("B3", ["patient_id", "psa", "recurred", "surgery"])
        sheet.write_row("B4", ["007", "4,5", True, date(2021, 3, 25)])
        sheet.write_row("B5", ["Å12", 12.125, 0, date(2020, 1, 2)])
        sheet.write_row("B6", [113, None, "no"])
    table = read_table(tmp_path / "t.xlsx")
    check(table)
    assert 'sheet "Men", cell C5' in table.where(1, "psa")
    with pytest.raises(InputError, match="only About, Men"):
        read_table(tmp_path / "t.xlsx", sheet="Women")


@pytest.mark.parametrize(
    ("text", "read", "expected"),
    [
        ("v\n1,5\n2\n", "numbers", [1.5, 2]),
        ("My study\n\nv\n1\n2\n", "numbers", [1, 2]),
        ("v;w\n1.234;1\n2.000,5;2\n", "numbers", [1234, 2000.5]),
        ("v;w\n1,234;0,5\n", "numbers", [1.234]),
        ('v,w\n"1,234",0.5\n', "numbers", [1234]),
        ("id,v,2019,2020\na,1,2,3\n", "numbers", [1]),
        ("v,w\n+,1\n-,2\n", "yes_no", [1, 0]),
        ("v,w\nMale,x\nMALE,y\n", "labels", ["Male", "Male"]),
        ("v,w\n02/03/2021,25/03/2021\n", "dates", [date(2021, 3, 2)]),
        ("id,v\nA,ok\nB,lost to follow up\n", "text", ["ok", "lost to follow up"]),
        ("id,v\n1,2\n3,4\nVan der Berg,\n", "text", ["2", "4"]),
    ],
)
def test_the_rest_of_the_table_settles_a_cell(text, read, expected):
    assert list(getattr(table_from_text(text), read)("v")) == expected


def test_a_limit_stays_a_limit():
    assert list(map(str, table_from_text("v;w\n<0,1;1\n0,3;1").censored("v"))) == ["<0.1", "0.3"]


@pytest.mark.parametrize(
    ("text", "read", "message"),
    [
        ("Title\n\nid,v\n1,2\n2,about 3\n", "numbers", r'cell B5 .*"about 3" is not a number'),
        ("id,v\n1,<0.1\n", "numbers", "cell B2 .* a limit"),
        ("id;v\n1;1,234\n", "numbers", "cell B2 .* 1.234 or 1234"),
        ("id;v\n1;880\n2;1.234\n", "numbers", "cell B3 .* 1.234 or 1234"),
        ("id;v\n1;2,5\n2;1.234\n", "numbers", "cell B3 .* 1.234 or 1234"),
        ("id,v\n1,02/03/2021\n", "dates", "cell B2 .* March 2021 or .* February"),
        ("id,v\n1,25/03/2021\n2,03/25/2021\n3,1/2/2021\n", "dates", "cell B4"),
        ("id,v\n1,4,5\n2,3\n", "numbers", "row 2 has 3 values but the header has 2"),
        ('id,v\n1,"open\n2,3\n', "text", "row 2: a quotation mark"),
        ("v,v\n1,2\n", "text", "columns A and B"),
        ("id,w\n1,2\n", "text", 'no column "v". Its columns are: id, w'),
        ("id,v\n", "text", "needs a header row and a row of values"),
    ],
)
def test_what_is_unclear_is_named(text, read, message):
    with pytest.raises(InputError, match=message):
        getattr(table_from_text(text), read)("v")


def test_rows_left_out_are_listed():
    table = table_from_text(SAVED["total and footnote"].decode())
    assert table.skipped == (
        "Row 5 is a summary and was left out.",
        "Row 7 is a footnote and was left out.",
    )


@pytest.mark.parametrize("name", ["image.csv", "image.xlsx", "absent.csv"])
def test_a_file_that_is_no_table_is_named(name, tmp_path):
    if name != "absent.csv":
        (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_an_oversized_table_is_refused(monkeypatch):
    monkeypatch.setattr(layout, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="more than the 10 cells"):
        table_from_text(CLEAN)
