"""Reading a marker's values as people type, paste and save them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

import numpy as np

from caselight.models.field_kinds import Field
from caselight.models.fields import HORMONE_THERAPY, PROSTATECTOMY, RADIOTHERAPY, TREATMENTS
from caselight.models.markers import (
    PSA,
    PSA_UNIT,
    Reading,
    years_between,
)
from caselight.models.patients import ID_COLUMNS, patient_key
from caselight.models.record import ClinicalRecord, MarkerValue
from caselight.models.time_units import YEARS_PER, holds_dates, unit_in
from caselight.runtime.errors import InputError
from caselight.tables import cells
from caselight.tables.reading import table_from_text
from caselight.tables.table import Table

MAX_READINGS = 1000
MAX_VALUE = 50_000.0
MAX_YEARS = 50.0
USUAL_LIMIT = 0.1
COHORT_COLUMNS = ("years", "treatment", "treatment_date", "hormone_years")
"""What ``marker_cohort`` reads, and so what a fit may map a column to."""

_VALUE_COLUMNS = (PSA, "total_psa", "psa_value", "psa_level", "psa_ng_ml", "value", "result")
_PAIR = re.compile(r"(.{5,}?\d)[\s;,|:]+([<≤>]?=?\s*-?[\d.,]+\s*(?:\w+/\w+)?)")
TREATMENT = replace(
    Field.free("treatment", "Treatment", choices=TREATMENTS),
    words={
        **dict.fromkeys(("rt", "ebrt", "radiation", "brachytherapy"), RADIOTHERAPY),
        **dict.fromkeys(("rp", "surgery", "radical prostatectomy"), PROSTATECTOMY),
        **dict.fromkeys(("adt", "ht", "hormones"), HORMONE_THERAPY),
    },
)


@dataclass(frozen=True, slots=True)
class History:
    """Readings in time order, and a sentence for each that was not taken as written.

    Dated readings count their years from the first.
    """

    readings: tuple[Reading, ...]
    notes: tuple[str, ...] = ()


def pasted_table(text: str) -> Table:
    """With a header or, as laboratory systems list them, a date and a value on each line."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    pairs = [_PAIR.fullmatch(line[:200]) for line in lines]
    if not (pairs and pairs[0] and cells.date_readings(pairs[0][1])):
        return table_from_text(text)
    if None in pairs:
        raise InputError(f"{cells.quoted(lines[pairs.index(None)])} is not a date and a value.")
    table = table_from_text("\n".join(["date\tpsa", *(f"{p[1]}\t{p[2]}" for p in pairs if p)]))
    return replace(table, row_numbers=table.row_numbers - 1)


def read_history(table: Table, patient_id: str = "") -> History:
    """One patient's values. Of a table of several patients, those with this ID."""
    table = _rows_of(table, patient_id)
    if len(table) > MAX_READINGS:
        raise InputError(f"{table.source} has more than {MAX_READINGS:,} values for one patient.")
    column = value_column(table)
    found = row_readings(table, column, time_column(table))
    notes = [*table.skipped]
    notes += [
        f"{table.where(row, column)} has no value and was left out."
        for row, reading in enumerate(found)
        if reading is None
    ]
    if not any(found):
        raise InputError(f"{table.source} has no values in {column}.")
    history = _settled(filter(None, found), f"{table.source}: ")
    return replace(history, notes=(*notes, *history.notes))


def typed_history(day: str, value: str) -> History:
    taken = cells.parse_date(day)
    read = cells.parse_censored(re.sub(r"(?i)[uµμ]g/l$", "", value.strip()), unit=PSA_UNIT)
    return _settled([_reading(0, read, taken)])


def with_history(record: ClinicalRecord, history: History) -> ClinicalRecord:
    """A value already there is kept once. Another value for the same day is refused."""
    if not all(reading.taken for reading in history.readings):
        raise InputError("A case needs the date of each value: give a column headed date.")
    held = (v for v in record.markers if v.name == PSA)
    merged = [*(Reading(0, v.value, v.below_limit, v.taken) for v in held), *history.readings]
    values = (
        MarkerValue(PSA, reading.taken, reading.value, reading.below_limit)
        for reading in _settled(merged).readings
        if reading.taken
    )
    return replace(record, markers=(*(v for v in record.markers if v.name != PSA), *values))


def counted_from(origin: date | None, readings: Iterable[Reading]) -> tuple[Reading, ...]:
    """In time order, and each once."""
    counted = {
        replace(r, years=years_between(origin, r.taken)) if origin and r.taken else r
        for r in readings
    }
    return tuple(sorted(counted))


def value_column(table: Table) -> str:
    return table.find(*_VALUE_COLUMNS) or table.name(PSA)


def time_column(table: Table) -> str:
    """Its name says what it holds: dates, or years, months, weeks or days since treatment."""
    if column := table.find("years", "date", *YEARS_PER, *(unit[:-1] for unit in YEARS_PER)):
        return column
    timed = (column for column in table.columns if holds_dates(column) or unit_in(column))
    named = [column for column in timed if not re.search("(?i)birth|^age", column)]
    if len(named) != 1:
        raise InputError(
            f"{table.source} needs one column headed date, or years (or months or days) since "
            f"treatment. Its columns are: {', '.join(table.columns[:30])}."
        )
    return named[0]


def row_readings(
    table: Table, column: str, when: str, years_per_unit: float = 1.0
) -> list[Reading | None]:
    """A reading for each row that has a value. One that is dated has no years yet."""
    is_dated, scale = holds_dates(when), YEARS_PER.get(unit_in(when), years_per_unit)
    days = table.dates(when) if is_dated else [None] * len(table)
    years = np.zeros(len(table)) if is_dated else table.numbers(when) * scale
    readings: list[Reading | None] = []
    values = table.censored(column, PSA_UNIT)
    for row, (value, day, since) in enumerate(zip(values, days, years.tolist(), strict=True)):
        if value and (np.isnan(since) or (is_dated and day is None)):
            raise InputError(f"{table.where(row, when)} is empty, beside {value.value:g}.")
        try:
            readings.append(_reading(since, value, day) if value else None)
        except InputError as error:
            raise InputError(f"{table.where(row, column)}: {error}") from None
    return readings


def zeros_as_limits(readings: Sequence[Reading]) -> list[Reading]:
    """No assay measures zero: it lay beneath the usual limit, or the lowest value reported."""
    limit = min([USUAL_LIMIT, *(reading.value for reading in readings if reading.value)])
    return [r if r.value else replace(r, value=limit, below_limit=True) for r in readings]


def _reading(years: float, read: cells.Censored, taken: date | None) -> Reading:
    reading = Reading(years, read.value, read.bound == "<", taken)
    named = f"{read.bound}{read.value:g} {reading.when}"
    if read.bound == ">":
        raise InputError(f"{named} is only a lower bound. Enter the diluted sample's result.")
    if not 0 <= read.value <= MAX_VALUE:
        raise InputError(f"{named} is outside 0 to {MAX_VALUE:,.0f}.")
    if taken and not date(1980, 1, 1) <= taken <= date.today():
        raise InputError(f"{named} is {'in the future' if taken.year > 1980 else 'before 1980'}.")
    if abs(years) > MAX_YEARS:
        raise InputError(f"{named} is over {MAX_YEARS:g} years from treatment. Check the unit.")
    return reading


def _settled(found: Iterable[Reading], source: str = "") -> History:
    found = list(found)
    ordered = counted_from(min((r.taken for r in found if r.taken), default=None), found)
    readings = zeros_as_limits(ordered)
    for first, second in pairwise(ordered):
        if first.years == second.years:
            raise InputError(
                f"{source}There are two values {first.when}: {first.text} and {second.text}. "
                "Keep one."
            )
    notes = (
        f"The value 0 {written.when} is taken as {read.text}, below the assay's limit."
        for written, read in zip(ordered, readings, strict=True)
        if not written.value
    )
    return History(tuple(readings), tuple(notes))


def _rows_of(table: Table, patient_id: str) -> Table:
    if not (column := table.find(*ID_COLUMNS)):
        return table
    keys = np.array([patient_key(text or "") for text in table.text(column)])
    patients = set(keys.tolist()) - {""}
    if len(patients) > 1 and not patient_id:
        raise InputError(f"{table.source} has {len(patients)} patients in {column}. Give one.")
    if not (patient_id and patients):
        return table
    if patient_key(patient_id) not in patients:
        raise InputError(f"{table.source} has no row with this patient's ID in {column}.")
    return table if len(patients) == 1 else table.rows(keys == patient_key(patient_id))
