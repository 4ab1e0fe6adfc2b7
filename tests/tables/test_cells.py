from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.runtime.errors import InputError
from caselight.tables import cells
from caselight.tables.cells import Censored, TStage

MARCH_4 = date(2021, 3, 4)
READ = {
    cells.parse_number: {
        "4,5": 4.5,
        "0,125": 0.125,
        "12.125": 12.125,
        "1.234,5": 1234.5,
        "1,234.5": 1234.5,
        "1\u202f234,5": 1234.5,
        "1'234": 1234,
        "−1,5E-3": -0.0015,
        "17 %": 0.17,
        "４．５": 4.5,
    },
    cells.parse_censored: {
        "<0.1": Censored(0.1, "<"),
        "≥ 100": Censored(100, ">"),
        "0,3": Censored(0.3),
    },
    cells.parse_yes_no: {"Y": True, " yes ": True, "1.0": True, "FALSE": False, "neg": False},
    cells.parse_date: {
        **dict.fromkeys(["2021-03-04", "4.3.2021", "04-Mar-21", "March 4th, 2021"], MARCH_4),
        **dict.fromkeys(["20210304", "2021-03-04T10:30:00Z", "2021/3/4 9:15 PM"], MARCH_4),
        "3/25/2021": date(2021, 3, 25),
        "25/03/55": date(1955, 3, 25),
    },
    cells.parse_t_stage: {
        "pT3a": TStage("T3a", "p"),
        "CT1C": TStage("T1c", "c"),
        "2b": TStage("T2b"),
        "ypT2c N0 M0": TStage("T2c", "p"),
        "TxN+": TStage("Tx"),
    },
}
REFUSED = {
    cells.parse_number: {
        "1,234": "1.234 or 1234",
        "<0.1": "a limit",
        "inf": "not a",
        "1_0": "not a",
    },
    cells.parse_yes_no: {"2": "yes or no", "x": "yes or no"},
    cells.parse_date: {
        "04/03/2021": "04 March 2021 or 03 April",
        "44280": "day count",
        "2021-02-30": "not a",
    },
    cells.parse_t_stage: {"T5": "not a T stage"},
    cells.parse_gleason: {"7": "both patterns", "3+4=8": "add up to 7"},
}


def cases(table):
    return [(parse, *case) for parse, examples in table.items() for case in examples.items()]


@pytest.mark.parametrize(("parse", "text", "expected"), cases(READ))
def test_reads_what_people_type(parse, text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(("parse", "text", "cause"), cases(REFUSED))
def test_says_why_it_cannot(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


def test_gleason_scores_give_isup_grade_groups():
    scores = ["3+3", "3 + 4 = 7", "7 (4+3)", "Gleason 3+5", "5+4", "7b"]
    assert [cells.parse_gleason(score).grade_group for score in scores] == [1, 2, 3, 4, 5, 3]


def test_a_unit_may_be_typed_but_only_the_right_one():
    assert cells.parse_number("4,5 ng/ml", unit="ng/mL") == 4.5
    assert cells.parse_number("40%", unit="%") == 40
    with pytest.raises(InputError):
        cells.parse_number("4.5 mg/L", unit="ng/mL")


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_is_read_back_with_either_decimal_mark(value):
    assert cells.parse_number(repr(value)) == value
    assert cells.parse_number(repr(value).replace(".", ","), decimal=",") == value
