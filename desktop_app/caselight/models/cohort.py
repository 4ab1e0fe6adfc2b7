"""Patients with outcomes, from which a model takes the inputs that it needs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from numpy.dtypes import StringDType

from caselight.models.contract import Input, Situation
from caselight.models.discovery import find_model
from caselight.models.fields import FIELDS
from caselight.models.inputs import field_of, out_of_range
from caselight.models.patients import ID_COLUMNS, patient_key
from caselight.models.record_table import column_for, column_values
from caselight.models.sample import Sample, higher_grades
from caselight.models.scoring import Absent, score_model
from caselight.models.sources import Marker, ScoreOf, SlideBag
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.outcome import Outcome
from caselight.tables.table import Table


class Cases(Protocol):
    """The patients' own cases, for what the table lacks."""

    def situation(self, patient: str) -> Situation | None:
        """None where the patient has no case."""

    def values(self, patient: str, inputs: Sequence[Input], progress: Progress) -> Sequence[Any]:
        """Each input's value, or ``Absent``."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """A row of ``table`` for each patient who has an outcome. Times are in years."""

    table: Table
    outcome: Outcome
    endpoint: str = "the outcome"
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column of each input that is not headed by the input's own name or label."""
    measurements: tuple[Table, ...] = ()
    """Long tables, with several rows for a patient. ``owners`` says whose each row is."""
    cases: Cases | None = None
    synthetic: bool = False
    without_outcome: int = 0
    years_per_unit: float = 1.0
    """What the table's times were multiplied by, for reading other times in the same unit."""
    grades: Array | None = None

    @classmethod
    def of(
        cls, columns: Mapping[str, Sequence[Any] | Array], outcome: Outcome, **rest: Any
    ) -> "Cohort":
        """From values in memory. None and NaN are missing."""
        return cls(table_of(columns), outcome, **rest)

    def __post_init__(self) -> None:
        for column in self.columns.values():
            if not any(column in long_table for long_table in self.measurements):
                self.table.name(column)
        rows: dict[str, int] = {}
        for row, patient in enumerate(self.patients):
            if rows.setdefault(patient_key(patient), row) != row:
                place = self.table.where(row, self.table.find(*ID_COLUMNS) or "")
                raise InputError(f"{place}: this patient has an earlier row. Keep one for each.")
        if not self.patients and (self.measurements or self.cases):
            raise InputError(f"{self.table.source} needs a patient_id column to join by.")

    @cached_property
    def patients(self) -> tuple[str, ...]:
        """Empty where the table has no column of IDs."""
        if not (column := self.table.find(*ID_COLUMNS)):
            return ()
        ids = self.table.text(column)
        if None in ids:
            raise InputError(f"{self.table.where(ids.index(None), column)} is empty.")
        return tuple(map(str, ids))

    @cached_property
    def situations(self) -> tuple[Situation, ...]:
        found = map(self.cases.situation, self.patients) if self.cases else ()
        return tuple(situation for situation in found if situation)

    def diagnoses(self, stated: str = "") -> tuple[str, ...]:
        """As stated, or else as the table or the cases have them."""
        entry = FIELDS["diagnosis"]
        if stated:
            return (str(entry.read(stated)),)
        found: list[Any] = [situation.diagnosis for situation in self.situations]
        if column := self.table.find("diagnosis"):
            with suppress(InputError):
                found = column_values(self.table, column, entry)
        return tuple(sorted(set(filter(None, found))))

    def column(self, entry: Input) -> str | None:
        if isinstance(entry.source, SlideBag | Marker):
            return None
        named = self.table.find(self.columns.get(entry.name, entry.name), entry.name)
        return named or column_for(self.table, field_of(entry))

    def owners(self, measurements: Table) -> Array:
        """For each row of a long table, its patient's row in this cohort; -1 for a stranger."""
        rows = {patient_key(patient): row for row, patient in enumerate(self.patients)}
        ids = measurements.text(measurements.find(*ID_COLUMNS) or ID_COLUMNS[0])
        owners = np.array([rows.get(patient_key(each), -1) if each else -1 for each in ids])
        if (owners < 0).all():
            raise InputError(f"{measurements.source} has none of {self.table.source}'s patients.")
        return owners

    def gather(self, inputs: Sequence[Input], progress: Progress = SILENT) -> dict[str, list[Any]]:
        """Each input's value or ``Absent`` for every patient: from its column, else their cases."""
        found: dict[str, list[Any]] = {}
        for entry in inputs:
            if column := self.column(entry):
                values = column_values(self.table, column, field_of(entry))
                found[entry.name] = [Absent() if value is None else value for value in values]
            elif isinstance(entry.source, ScoreOf):
                found[entry.name] = self._scores(entry.source, progress)
        rest = [entry for entry in inputs if entry.name not in found]
        found |= {entry.name: [Absent()] * len(self.table) for entry in rest}
        if self.cases and rest:
            for row, patient in enumerate(self.patients):
                step = progress.part(row / len(self.table), (row + 1) / len(self.table))
                for entry, value in zip(rest, self.cases.values(patient, rest, step), strict=True):
                    found[entry.name][row] = value
        return found

    def sample(
        self,
        inputs: Sequence[Input],
        progress: Progress = SILENT,
        why_not: Callable[[Situation], str | None] = lambda _: None,
    ) -> Sample:
        """Those who have every input that is not optional, within its range. None is imputed.

        A patient who has a case is also left out where ``why_not`` gives a reason.
        """
        required = [entry for entry in inputs if not entry.optional]
        for entry in required:
            if not (self.column(entry) or self.cases or isinstance(entry.source, ScoreOf)):
                raise InputError(
                    f"{self.table.source} has no column for {entry.label}. Head one {entry.name}, "
                    f"or name it with --map {entry.name}=COLUMN."
                )
        found = self.gather(inputs, progress)
        rows = [{name: found[name][row] for name in found} for row in range(len(self.table))]
        reasons = [
            next(filter(None, (_lack(e, row[e.name]) for e in required)), "") for row in rows
        ]
        for row, patient in enumerate(self.patients):
            if self.cases and (situation := self.cases.situation(patient)):
                reasons[row] = (why_not(situation) or reasons[row]).rstrip(".")
        present = [{k: v for k, v in row.items() if not isinstance(v, Absent)} for row in rows]
        return self.keeping(present, reasons)

    def keeping(self, rows: Sequence[Mapping[str, Any]], reasons: Sequence[str]) -> Sample:
        """The patients for whom there is no reason to leave them out."""
        kept = np.flatnonzero([not reason for reason in reasons])
        dropped = Counter(filter(None, reasons)) + Counter({"no outcome": self.without_outcome})
        if not len(kept):
            counted = "; ".join(f"{reason} ({count})" for reason, count in dropped.most_common(5))
            raise InputError(f"No patient of {self.table.source} can be used: {counted}.")
        grades = None if self.grades is None else self.grades[kept]
        outcome = self.outcome[kept] if grades is None else higher_grades(grades)
        outcome.require_events()
        return Sample(
            tuple(self.patients[row] for row in kept) if self.patients else (),
            tuple(rows[row] for row in kept.tolist()),
            outcome,
            dict(dropped),
            self.synthetic or any(situation.synthetic for situation in self.situations),
            grades,
        )

    def _scores(self, source: ScoreOf, progress: Progress) -> list[Any]:
        model = find_model(source.model)
        found = self.gather(model.inputs, progress)
        scores = (
            score_model(model, None, partial(_value_at, found, row))
            for row in range(len(self.table))
        )
        return [score.values.get(source.value, Absent()) for score in scores]


def table_of(columns: Mapping[str, Sequence[Any] | Array]) -> Table:
    texts = [[_text(value) for value in values] for values in columns.values()]
    grid = np.array(texts, dtype=StringDType()).T
    numbers = np.arange(len(grid)) + 2, tuple(range(len(columns)))
    return Table("The cohort", tuple(columns), grid, *numbers)


def _value_at(found: Mapping[str, Sequence[Any]], row: int, entry: Input) -> Any:
    return found[entry.name][row]


def _lack(entry: Input, value: Any) -> str:
    if isinstance(value, Absent):
        return (
            f"no {entry.name}: {value.reason.rstrip('.')}" if value.reason else f"no {entry.name}"
        )
    return f"{entry.name} not covered by the model" if out_of_range(entry, value) else ""


def _text(value: Any) -> str:
    return "" if value is None or value != value else str(value)
