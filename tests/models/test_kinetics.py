from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from caselight.models.kinetics import kinetics_of
from caselight.models.marker_tables import pasted_table, read_history, typed_history, with_history
from caselight.models.markers import series_of
from caselight.models.record import ClinicalRecord, MarkerValue, Treatment
from caselight.runtime.errors import InputError

START = date(2015, 1, 1)


def after(months):
    return START + timedelta(round(months * 365.25 / 12))


def kinetics(by_month, *treatments):
    """Values by months since treatment. Each treatment is a kind, or a kind and its month."""
    markers = tuple(
        MarkerValue("psa", after(month), float(str(value).lstrip("<")), "<" in str(value))
        for month, value in by_month.items()
    )
    dated = [(each, 0) if isinstance(each, str) else each for each in treatments]
    given = tuple(Treatment(kind, after(month)) for kind, month in dated)
    return kinetics_of(series_of(ClinicalRecord({}, given, markers)))


def test_a_psa_that_doubles_twice_a_year_has_a_doubling_time_of_six_months():
    trend = kinetics({6: 3, 12: 0.5, 18: 1, 24: 2}, "radiotherapy").trend
    assert trend.doubling_months == approx(6, rel=0.01)
    assert trend.velocity_per_year == approx(1.5, rel=0.01)


def test_a_falling_or_level_psa_has_no_doubling_time():
    assert kinetics({3: 4, 6: 2, 9: 1}, "radiotherapy").trend.doubling_months is None
    assert kinetics({3: 1, 6: 1, 9: 1}, "radiotherapy").trend.doubling_months is None


def test_the_trend_takes_no_limit_for_a_value_and_crosses_no_treatment():
    assert kinetics({3: "<0.1", 6: "<0.1", 9: 0.2, 12: 0.4}, "prostatectomy").trend is None
    rising = {12: 1, 15: 2, 18: 4, 21: 0.5, 24: 0.2}
    assert kinetics(rising, "radiotherapy", ("hormone therapy", 19)).trend is None


def test_phoenix_is_two_above_the_running_nadir_and_dated_at_that_value():
    found = kinetics({-2: 0.1, 6: 1, 12: 0.3, 48: 2.29, 54: 2.3, 60: 0.2}, "radiotherapy")
    assert (found.criterion, found.failure.taken) == ("Phoenix", after(54))
    assert kinetics({6: 9, 12: 4, 18: 0.3}, "radiotherapy").failure is None


def test_aua_needs_a_second_value_and_ignores_the_first_weeks():
    values = {0.5: 1.5, 1: 0.4, 3: "<0.1", 6: "<0.2", 12: 0.2}
    waiting = kinetics(values, "prostatectomy")
    assert (waiting.criterion, waiting.failure, waiting.unconfirmed.value) == ("AUA", None, 0.2)
    assert waiting.nadir.text == "<0.1"
    confirmed = kinetics(values | {15: 0.3}, "prostatectomy", ("radiotherapy", 16))
    assert confirmed.failure.taken == after(12)


def test_radiotherapy_after_an_undated_prostatectomy_is_not_judged_by_phoenix():
    markers = (MarkerValue("psa", after(6), 0.3),)
    record = ClinicalRecord({"path_stage": "T3a"}, (Treatment("radiotherapy", START),), markers)
    assert kinetics_of(series_of(record)).criterion == ""


def test_an_early_rise_is_a_possible_bounce_and_a_late_one_is_not():
    assert kinetics({6: 2, 12: 0.8, 18: 1.9, 24: 0.7, 48: 0.4}, "radiotherapy").bounce.has_fallen
    assert not kinetics({6: 2, 12: 0.8, 18: 1.3}, "radiotherapy").bounce.has_fallen
    assert kinetics({6: 2, 12: 0.8, 48: 1.3, 54: 0.7}, "radiotherapy").bounce is None
    salvaged = {6: 2, 12: 0.8, 18: 4, 24: 0.1}
    assert kinetics(salvaged, "radiotherapy", ("hormone therapy", 19)).bounce is None


@pytest.mark.parametrize(
    "text",
    [
        "date,psa\n2024-03-25,0.35\n2023-11-02,<0.1\n2024-03-25,0.35",
        "Sample date;PSA (ng/mL)\n25.03.2024;0,35\n02.11.2023;< 0,1",
        "25/03/2024\t0.35\n02/11/2023\t<0.1\n",
        "25 Mar 2024 0.35 ng/mL\n2 Nov 2023: <0.1 ng/mL",
        "2024-03-25,0,35\n2023-11-02,0",
    ],
)
def test_pasted_values_read_alike(text):
    readings = read_history(pasted_table(text)).readings
    assert [(str(r.taken), r.text) for r in readings] == [
        ("2023-11-02", "<0.1"),
        ("2024-03-25", "0.35"),
    ]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("date,psa\n2024-03-25,1\n2024-03-25,1.2", "on 25 Mar 2024: 1 and 1.2"),
        ("date,psa\n2024-03-25,1\n2124-03-25,7.5", "7.5 on 25 Mar 2124 is in the future"),
        ("years,psa\n1,-0.4\n2,1", "-0.4 at 1 years"),
        ("years,psa\n1,2\n,3.3", "empty, beside 3.3"),
        ("years,psa\n1,2\n72,3.3", "3.3 at 72 years"),
        ("years,psa\n1,2\n2,>100", ">100"),
        ("01/02/2024 3\n02/03/2024 4", "01/02/2024"),
        ("id,years,psa\na,1,2\nb,1,3", "2 patients"),
    ],
)
def test_a_value_that_cannot_be_used_is_named(text, named):
    with pytest.raises(InputError, match=named):
        read_history(pasted_table(text))


@pytest.mark.parametrize(
    "heading", ["months", "time_mo", "MonthsSinceRT", "Months since the start date"]
)
def test_a_heading_names_its_unit_in_many_ways(heading):
    (reading,) = read_history(pasted_table(f"{heading},psa\n18,2")).readings
    assert reading.years == 1.5


def test_only_this_patients_rows_are_imported():
    table = pasted_table("mrn,date,psa\n007,2024-03-25,2\n8,2024-03-25,3")
    assert [reading.value for reading in read_history(table, "7").readings] == [2]
    with pytest.raises(InputError, match="no row with this patient's ID"):
        read_history(table, "9")


@given(st.dictionaries(st.dates(START, after(100)), st.integers(1, 9999), min_size=1, max_size=8))
def test_values_typed_in_any_order_and_twice_are_kept_once(typed):
    record = ClinicalRecord()
    for day, value in [*typed.items()] * 2:
        record = with_history(record, typed_history(str(day), f"{value / 100:.2f}"))
    kept = [(reading.taken, round(100 * reading.value)) for reading in series_of(record).readings]
    assert kept == sorted(typed.items())
