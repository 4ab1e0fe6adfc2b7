"""Each patient's marker series, from a long table of measurements or from their cases."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from caselight.models import marker_tables
from caselight.models.cohort import Cohort
from caselight.models.fields import HORMONE_THERAPY
from caselight.models.inputs import PSA_HISTORY
from caselight.models.marker_tables import TREATMENT
from caselight.models.markers import PSA, MarkerSeries, Reading, Therapy, years_between
from caselight.models.time_units import YEARS_PER, holds_dates, unit_in
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.outcome import Outcome
from caselight.tables.cells import parse_number
from caselight.tables.table import Table

_HORMONES = re.compile(r"hormon|androgen|(?<![a-z])(s?adt|s?ht)(?![a-z])")
_WHEN = re.compile(r"time|start|date")
_NO_START = re.compile(r"duration|length|(?<![a-z])(end|stop)")


@dataclass(frozen=True, slots=True)
class CohortSeries:
    """A series for each row of the cohort, cut at the end of that patient's follow-up."""

    men: tuple[MarkerSeries, ...]
    notes: tuple[str, ...]


def cohort_series(cohort: Cohort, progress: Progress = SILENT) -> CohortSeries:
    notes: list[str] = []
    if cohort.measurements:
        men = _from_tables(cohort, notes)
    elif cohort.cases:
        found = cohort.gather([PSA_HISTORY], progress)[PSA_HISTORY.name]
        men = [man if isinstance(man, MarkerSeries) else MarkerSeries(()) for man in found]
    else:
        raise InputError(
            "Give the PSA values with --measurements: a table of patient_id, years and psa."
        )
    ends = cohort.outcome.times.tolist()
    followed = tuple(man.between(0, end) for man, end in zip(men, ends, strict=True))
    if outside := sum(map(len, men)) - sum(map(len, followed)):
        notes.append(f"{outside:,} values before treatment or after follow-up were not used.")
    return CohortSeries(followed, tuple(notes))


def landmark_in(chosen: Mapping[str, str], usual_years: float = 2.0) -> float:
    """The fit's option ``landmark``: the years after treatment at which it is judged."""
    years = parse_number(chosen["landmark"]) if chosen["landmark"] else usual_years
    if not 0 < years <= marker_tables.MAX_YEARS:
        raise InputError(f"The landmark {years:g} is not a number of years after treatment.")
    return years


def hormone_starts(men: Sequence[MarkerSeries]) -> Array:
    """Infinite for a man who never had hormone therapy."""
    return np.array([np.inf if (start := man.hormones_years) is None else start for man in men])


def since_landmark(outcome: Outcome, landmark_years: Array | float, limit_years: float) -> Outcome:
    """For those followed past the landmark: the clock starts there and stops at the limit."""
    years = outcome.times - landmark_years
    return Outcome(
        np.where(years <= limit_years, outcome.status, 0), np.minimum(years, limit_years)
    )


def _from_tables(cohort: Cohort, notes: list[str]) -> list[MarkerSeries]:
    table, named = cohort.table, cohort.columns
    column = named.get("treatment_date") or table.find("treatment_date")
    origins = table.dates(column) if column else [None] * len(table)
    column = named.get("treatment") or table.find("treatment")
    kinds = table.parsed(column, TREATMENT.parse) if column else [None] * len(table)
    readings: list[list[Reading]] = [[] for _ in origins]
    for long_table in cohort.measurements:
        for owner, reading in _owned_readings(cohort, long_table, notes):
            if reading.taken and not origins[owner]:
                raise InputError(
                    f"{long_table.source} has dates, so {table.source} needs a treatment_date "
                    f"for row {table.row_numbers[owner]}."
                )
            readings[owner].append(reading)
    if zeros := sum(not reading.value for own in readings for reading in own):
        notes.append(f"{zeros:,} values of 0 were taken as below the assay's limit.")
    men = []
    hormones = _hormone_years(cohort, origins, notes)
    for own, origin, kind, start in zip(readings, origins, kinds, hormones, strict=True):
        ordered = marker_tables.zeros_as_limits(marker_tables.counted_from(origin, own))
        therapies = [Therapy(str(kind), 0)] if kind else []
        therapies += [] if np.isnan(start) else [Therapy(HORMONE_THERAPY, start)]
        men.append(MarkerSeries(tuple(ordered), str(kind or ""), tuple(therapies), origin))
    return men


def _owned_readings(cohort: Cohort, table: Table, notes: list[str]) -> list[tuple[int, Reading]]:
    named = [cohort.columns.get(name, "") for name in (PSA_HISTORY.name, PSA)]
    column = table.find(*filter(None, named)) or marker_tables.value_column(table)
    when = cohort.columns.get("years") or table.find("time") or marker_tables.time_column(table)
    found = marker_tables.row_readings(table, column, when, cohort.years_per_unit)
    owners = cohort.owners(table).tolist()
    if strangers := owners.count(-1):
        notes.append(f"{strangers:,} rows of {table.source} belong to nobody in the cohort.")
    return [(n, reading) for n, reading in zip(owners, found, strict=True) if n >= 0 and reading]


def _hormone_years(cohort: Cohort, origins: Sequence[date | None], notes: list[str]) -> list[float]:
    """NaN for a man who never had it. A column that only says whether is not enough."""
    table = cohort.table
    about = [column for column in table.columns if _HORMONES.search(column.lower())]
    timed = [column for column in about if _WHEN.search(column.lower()) or unit_in(column)]
    if named := cohort.columns.get("hormone_years"):
        timed, about = [table.name(named)], []
    if not (about or timed):
        notes.append("There is no hormone_years column, so nobody is taken to have had hormones.")
        return [np.nan] * len(table)
    flags = [column for column in about if column not in timed]
    if len(timed) != 1 or len(flags) > 1 or (not named and _NO_START.search(timed[0].lower())):
        raise InputError(
            f"{table.source} has {', '.join(about)}. Say which column holds the start of hormone "
            "therapy, empty if never, with --map hormone_years=COLUMN."
        )
    if holds_dates(timed[0]):
        years = np.full(len(table), np.nan)
        for row, (origin, day) in enumerate(zip(origins, table.dates(timed[0]), strict=True)):
            if day and not origin:
                raise InputError(f"{table.where(row, timed[0])} needs a treatment_date beside it.")
            years[row] = years_between(origin, day) if origin and day else np.nan
    else:
        years = table.numbers(timed[0]) * YEARS_PER.get(unit_in(timed[0]), cohort.years_per_unit)
    for flag in flags:
        had = table.yes_no(flag)
        for row in np.flatnonzero((had == 1) & np.isnan(years))[:1].tolist():
            raise InputError(f"{table.where(row, timed[0])} is empty, though {flag} says yes.")
        years[had == 0] = np.nan
    notes.append(f'The start of hormone therapy was read from "{timed[0]}".')
    return list(years.tolist())
