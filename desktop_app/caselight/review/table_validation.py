"""Validates the scores in a user's table."""

from dataclasses import dataclass, replace

import numpy as np

from caselight.review import columns
from caselight.review.columns import OutcomeColumns, Sample
from caselight.review.validation import Scored, Study, Validation, validate
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats import effects
from caselight.tables.table import Table


@dataclass(frozen=True, slots=True)
class ValidationRequest:
    scores: tuple[str, ...]
    outcome: OutcomeColumns
    horizon: float | None = None
    relative: bool = False
    threshold: float | None = None
    cut: float | None = None
    by: str | None = None
    treatment: str | None = None
    replicates: int = 1000
    seed: int = 0


def validate_table(
    table: Table,
    request: ValidationRequest,
    training: Table | None = None,
    progress: Progress = SILENT,
) -> Validation:
    """Every score is judged on the same rows. ``training`` maps relative scores to risks."""
    if training is not None and not request.relative:
        raise InputError("A training table maps relative scores, but these are probabilities.")
    with columns.naming(table):
        values = {name: _score(table, name, request.relative) for name in request.scores}
        by, treatment = f"{request.by} (subgroup)", f"{request.treatment} (treatment)"
        if request.by:
            levels = columns.labels(table, request.by)
            values[by] = np.where(levels == "", "", np.strings.add(f"{request.by}=", levels))
        if request.treatment:
            values[treatment] = table.yes_no(request.treatment)
        sample = columns.complete_rows(table, request.outcome, values)
    scores = []
    for name in dict.fromkeys(request.scores):
        found = sample.values[name]
        risk = None if request.relative else found
        if training is not None:
            risk = _risk_map(training, name, request, sample)(found)
        scores.append(Scored(name, found, risk, request.cut))
    study = Study(
        sample.outcome,
        request.horizon,
        request.threshold,
        sample.values.get(by),
        sample.values.get(treatment),
        request.replicates,
        request.seed,
    )
    with columns.naming(table):
        result = validate(scores, study, progress)
    notes = *_on_shared_rows(request, sample), *sample.notes, *result.notes
    return replace(result, sample=sample, notes=notes)


def _on_shared_rows(request: ValidationRequest, sample: Sample) -> list[str]:
    if len(set(request.scores)) < 2 or sample.missing.keys().isdisjoint(request.scores):
        return []
    return [
        f"So that they can be compared, the scores are judged only on the {len(sample.rows):,} "
        "patients who have every one of them. Validate one alone to judge it on all who have it."
    ]


def _score(table: Table, name: str, relative: bool) -> Array:
    values = columns.variable(table, name)
    values = values if values.dtype.kind == "f" else table.numbers(name)
    if not relative:
        advice = "is not a probability. Give risks from 0 to 1, or declare the score relative."
        columns.refuse(table, name, (values < 0) | (values > 1), advice)
    return values


def _risk_map(
    training: Table, name: str, request: ValidationRequest, judged: Sample
) -> effects.RiskMap:
    with columns.naming(training):
        sample = columns.complete_rows(
            training, request.outcome, {name: _score(training, name, True)}
        )
        if np.array_equal(np.sort(sample.values[name]), np.sort(judged.values[name])):
            raise InputError("These are the patients being judged, so they cannot train the map.")
        return effects.fit_risk_map(sample.values[name], sample.outcome, request.horizon)
