"""The patients of a cohort who have what one model needs, and what its card says of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from caselight.models.contract import Card, Input, Provenance, Values
from caselight.models.field_kinds import Kind
from caselight.models.inputs import field_of
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.outcome import Outcome
from caselight.stats.roster import Roster

_BEYOND = 0.1
"""How far past the training values a model still answers, as a share of their range."""


def higher_grades(grades: Array) -> Outcome:
    """Parted at the grade that comes nearest to halving the patients."""
    levels, counts = np.unique(grades, return_counts=True)
    if len(levels) < 2:
        raise InputError("Training on a grade needs patients of at least two grades.")
    return Outcome(grades > levels[np.abs(counts.cumsum()[:-1] - len(grades) / 2).argmin()])


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    patients: tuple[str, ...]
    """Empty where the table has no IDs."""
    rows: tuple[Values, ...]
    outcome: Outcome
    dropped: Mapping[str, int]
    """How many patients were left out, by reason."""
    synthetic: bool = False
    grades: Array | None = None
    """With these, ``outcome`` is ``higher_grades`` of them, for the report's figures."""

    def __len__(self) -> int:
        return len(self.rows)

    def roster(self, held_out: Array, trained: Array | None = None) -> Roster | None:
        rows = range(len(self)) if trained is None else trained
        if not self.patients:
            return None
        return Roster.of([self.patients[row] for row in rows], [held_out[row] for row in rows])

    def narrowed(self, inputs: Sequence[Input]) -> tuple[Input, ...]:
        """The inputs, valid only about where these patients' values lie."""
        return tuple(map(self._narrowed, inputs))

    def horizon(self, asked_years: float | None, usual_years: float) -> float:
        """The usual one, unless under a tenth of the patients were followed for so long."""
        times = self.outcome.times
        if asked_years is None and usual_years >= np.quantile(times, 0.9):
            usual_years = float(f"{np.quantile(times, 0.75):.2g}")
        self.outcome.require_horizon(asked_years or usual_years)
        return asked_years or usual_years

    def card(
        self, title: str, question: str, method: str, endpoint: str, performance: str, limits: str
    ) -> Card:
        kind = "simulated patients" if self.synthetic else "patients"
        return Card(
            title,
            question,
            Provenance.SIMULATED if self.synthetic else Provenance.YOUR_COHORT,
            source=method,
            cohort=f"{len(self):,} {kind}, {self.outcome.events:,} with the event.",
            endpoint=endpoint,
            performance=performance,
            licence="That of the data it was fitted on.",
            limits=" ".join(f"Validated only within its own cohort. {limits}".split()),
        )

    def _narrowed(self, entry: Input) -> Input:
        seen = [row[entry.name] for row in self.rows if isinstance(row.get(entry.name), float)]
        if not seen:
            return entry
        low, high = min(seen), max(seen)
        field = field_of(entry)
        if field.kind is not Kind.GRADE_GROUP and not field.words:
            reach = _BEYOND * (high - low)
            low = min(low, float(f"{max(low - reach, low / 2) if low >= 0 else low - reach:.3g}"))
            high = max(high, float(f"{high + reach:.3g}"))
        least, most = entry.valid or (low, high)
        return replace(entry, valid=(max(low, least), min(high, most)))
