"""From a table's columns to the arrays of an analysis, counting the rows that are left out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.outcome import Outcome
from caselight.tables import cells
from caselight.tables.table import Table

_ID_COLUMNS = ("patient_id", "patientid", "patient", "id")
_STATUS_WORDS = {"censored": 0, "event": 1, "competing": 2, "competing event": 2}


@dataclass(frozen=True, slots=True)
class OutcomeColumns:
    status: str
    time: str | None = None
    start: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.status, self.time, self.start) if name]


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """The rows that have every value asked for."""

    outcome: Outcome
    values: Mapping[str, Array]
    rows: Array
    """Where they are in the table."""
    dropped: int
    missing: Mapping[str, int]
    notes: tuple[str, ...]


def complete_rows(table: Table, columns: OutcomeColumns, values: Mapping[str, Array]) -> Sample:
    """``values`` are float arrays with NaN, or label arrays with "", for what is missing."""
    status = _status(table, columns)
    time, start = (table.numbers(name) if name else None for name in (columns.time, columns.start))
    parts = {columns.status: status, columns.time: time, columns.start: start}
    if time is not None and columns.time:
        if start is None:
            refuse(table, columns.time, time < 0, "is a negative follow-up time.")
        else:
            refuse(table, columns.time, time <= start, "is not later than the interval's start.")
    absent = {
        name: np.isnan(column) if column.dtype.kind == "f" else column == ""
        for name, column in (*parts.items(), *values.items())
        if name and column is not None
    }
    rows = np.flatnonzero(~np.any(list(absent.values()), axis=0))
    missing = {name: int(gaps.sum()) for name, gaps in absent.items() if gaps.any()}
    counted = ", ".join(f"{name} in {count}" for name, count in missing.items())
    if not len(rows):
        raise InputError(f"No row of {table.source} has every value. Missing: {counted}.")
    outcome = Outcome(status[rows], *(None if t is None else t[rows] for t in (time, start)))
    dropped = len(table) - len(rows)
    notes = [*table.skipped, *_cautions(table.rows(rows), outcome)]
    if dropped:
        notes.insert(0, f"{dropped} of {len(table)} rows were dropped as incomplete: {counted}.")
    kept = {name: column[rows] for name, column in values.items()}
    return Sample(outcome, kept, rows, dropped, missing, tuple(notes))


def refuse(table: Table, column: str, wrong: Array, complaint: str) -> None:
    """Stop at the first cell that is ``wrong``."""
    for row in np.flatnonzero(wrong)[:1]:
        text = cells.quoted(table.text(column)[row] or "")
        raise InputError(f"{table.where(row, column)}: {text} {complaint}")


def labels(table: Table, column: str) -> Array:
    """Categories. 2 and 2.0 are one, as are yes and Y, pT3a and T3a, and 3+4 and 7 (3+4)."""
    texts = table.labels(column)
    for read in (table.yes_no, table.numbers):
        with suppress(InputError):
            spelling: dict[float, str] = {}
            pairs = zip(read(column).tolist(), texts, strict=True)
            return np.array([spelling.setdefault(key, text) if text else "" for key, text in pairs])
    for standard in (_gleason_scores, _t_stages):
        with suppress(InputError):
            return np.array(standard(table, column))
    return np.array([text or "" for text in texts])


def variable(table: Table, column: str) -> Array:
    """Numbers, yes/no as 1/0, or else labels. A stray word among numbers is an error."""
    with suppress(InputError):
        return table.yes_no(column)
    with suppress(InputError):
        return table.numbers(column)
    counts = Counter(text for text in table.text(column) if text is not None)
    numeric = [text for text in counts if cells.number_readings(cells.split_bound(text)[1])]
    if 2 * sum(counts[text] for text in numeric) > counts.total():
        return table.numbers(column)
    return labels(table, column)


def _gleason_scores(table: Table, column: str) -> list[str]:
    scores = table.parsed(column, cells.parse_gleason)
    return [f"{score.primary}+{score.secondary}" if score else "" for score in scores]


def _t_stages(table: Table, column: str) -> list[str]:
    stages = table.parsed(column, cells.parse_t_stage)
    bases = {stage.basis for stage in stages if stage and stage.basis}
    if len(bases) > 1 or any(re.search("[nmy]", t.lower()) for t in table.text(column) if t):
        raise InputError("These say more than the T category.")
    return ["".join(bases) + stage.category if stage else "" for stage in stages]


def _status(table: Table, columns: OutcomeColumns) -> Array:
    def parse(text: str) -> float:
        code = next(iter(cells.number_readings(text).values()), _STATUS_WORDS.get(text.lower()))
        if code is None:
            return cells.parse_yes_no(text)
        if code in (0, 1) or (code == 2 and columns.time):
            return code
        raise InputError(
            f"{cells.quoted(text)} is not an outcome. Use 0 for none or censored and 1 for the "
            "event. With follow-up times, 2 is a competing event."
        )

    return np.array(table.parsed(columns.status, parse), dtype=float)


def _cautions(table: Table, outcome: Outcome) -> list[str]:
    notes = []
    if outcome.has_competing and outcome.status.all():
        notes.append("No row is censored. 1 was read as the event and 2 as a competing event.")
    named = [name for name in table.columns if name.lower().replace(" ", "_") in _ID_COLUMNS]
    if outcome.start is None and len(named) == 1:
        ids = [text for text in table.text(named[0]) if text]
        if repeats := len(ids) - len(set(ids)):
            notes.append(f"{repeats} rows repeat a {named[0]}. Each row counts as one patient.")
    return notes


@contextmanager
def naming(table: Table) -> Iterator[None]:
    """Statistics know nothing of files, so add the table's name to what they refuse."""
    try:
        yield
    except InputError as error:
        if table.source in str(error):
            raise
        raise InputError(f"{table.source}: {error}") from error
