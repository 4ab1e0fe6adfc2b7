"""What every analysis of a study starts from: an outcome, some columns and some patients."""

import re
from dataclasses import dataclass, replace

from caselight.review.columns import OutcomeColumns
from caselight.review.study.table import StudyTable
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.tables.joined import JoinedTable


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    found: StudyTable
    outcome: str
    time: str = ""
    terms: tuple[str, ...] = ()
    """Columns, or expressions of them such as ``log(psa)``."""
    rows: Array | None = None
    """None for every patient."""

    def __post_init__(self) -> None:
        if not self.outcome:
            raise InputError("Choose the outcome's column.")

    @property
    def outcome_columns(self) -> OutcomeColumns:
        return OutcomeColumns(self.outcome, self.time or None)

    @property
    def predictors(self) -> list[str]:
        """The columns that the terms read."""
        known = {name.casefold(): name for name in self.found.groups}
        words = (word for term in self.terms for word in (term, *re.findall(r"\w+", term)))
        return [known[word.casefold()] for word in words if word.casefold() in known]

    def without_outcome_terms(self) -> "Question":
        """For when every column was ticked."""
        return replace(
            self, terms=tuple(t for t in self.terms if t not in (self.outcome, self.time))
        )

    def asked(self, *more_predictors: str) -> tuple[JoinedTable, list[str]]:
        """The patients' table with its notes."""
        if used := {self.outcome, self.time} & set(self.terms):
            raise InputError(f"{min(used)} is the outcome, so it cannot also predict it.")
        if not self.time and any(e.status_column == self.outcome for e in self.found.endpoints):
            raise InputError(
                f"{self.outcome} needs its follow-up time, or a patient who was lost early would "
                "count as free of it. Choose its follow-up, with a model of time to event."
            )
        table, notes = self.found.for_analysis(self.outcome, [*self.predictors, *more_predictors])
        if self.rows is None:
            return table, notes
        if not len(self.rows):
            raise InputError("No patient is chosen. Select some under Explore, or choose all.")
        count = f"These are {len(self.rows):,} of the study's {len(self.found):,} patients."
        return table.rows(self.rows), [count, *notes]
