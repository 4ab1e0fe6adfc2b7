"""Fitting a model on a table and its cases, and the report that judges it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from caselight.models.cohort import Cases, Cohort
from caselight.models.discovery import MODEL_FILE
from caselight.models.fields import FIELDS
from caselight.models.sample import higher_grades
from caselight.models.saved import write_model
from caselight.models.time_units import YEARS_PER, unit_in
from caselight.models.training import Fit, HeldOutScore, Options, Trainable
from caselight.review import validation_exhibits
from caselight.review.columns import OutcomeColumns, complete_rows, naming
from caselight.review.exhibits import Exhibits, save_exhibits
from caselight.review.validation import Scored, Study, Validation, validate
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.outcome import Outcome
from caselight.tables.table import Table

_LONGEST_FOLLOW_UP_YEARS = 40


@dataclass(frozen=True, slots=True)
class FitRequest:
    """Columns that are not named are looked for under their usual headings."""

    outcome: str = ""
    time: str = ""
    time_unit: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    options: Options = field(default_factory=Options)


@dataclass(frozen=True, slots=True, eq=False)
class Report:
    fit: Fit
    validation: Validation
    against_rival: Validation | None
    """The rival first, so that each difference and adjusted ratio is against it."""
    notes: tuple[str, ...]

    def document(self) -> dict[str, Any]:
        sample = self.fit.sample
        judged = {**validation_exhibits.document(self.validation), **self.fit.validation}
        if self.against_rival and self.fit.rival:
            judged[f"against_{self.fit.rival.name}"] = validation_exhibits.document(
                self.against_rival
            )
        return {
            "model": self.fit.model.id,
            "n": len(sample),
            "events": sample.outcome.events,
            "dropped": sum(sample.dropped.values()),
            "dropped_because": sample.dropped,
            "validation": judged,
            "notes": self.notes,
        }


def fit_table(
    trainable: Trainable,
    table: Table,
    request: FitRequest,
    measurements: Sequence[Table] = (),
    cases: Cases | None = None,
    progress: Progress = SILENT,
) -> Report:
    trainable.chosen(request.options)
    with naming(table):
        cohort, notes = _cohort(trainable, table, request, tuple(measurements))
    cohort = replace(cohort, cases=cases)
    fit = trainable.fit(cohort, request.options, progress.part(0, 0.85))
    known = {entry.name for entry in fit.model.inputs} | FIELDS.keys() | set(trainable.other_inputs)
    if unknown := request.columns.keys() - known:
        raise InputError(f'{trainable.id} has no input "{min(unknown)}" to map a column to.')
    return judge(fit, request.options.seed, progress.part(0.85, 1), notes)


def judge(
    fit: Fit, seed: int = 0, progress: Progress = SILENT, notes: Sequence[str] = ()
) -> Report:
    """Only held-out scores are judged."""
    tested = ~np.isnan(fit.held_out[0].values)
    said = [*notes, *(f"Left out {n}: {why}." for why, n in fit.sample.dropped.items()), *fit.notes]
    if fit.sample.grades is not None:
        least = fit.sample.grades[fit.sample.outcome.happened].min()
        said.append(f"It learnt every grade. In the figures, the event is {least:g} or higher.")
    validation = _validated(fit, fit.held_out, tested, seed, progress.part(0, 0.6))
    against = None
    if fit.rival:
        covered = tested & ~np.isnan(fit.rival.values)
        try:
            scores = (fit.rival, fit.held_out[0])
            against = _validated(fit, scores, covered, seed, progress.part(0.6, 1))
        except InputError as error:
            cause = str(error) if covered.any() else "No held-out patient has its inputs in range."
            said.append(f"There is no comparison with {fit.rival.name}. {cause}")
    return Report(fit, validation, against, (*said, *validation.notes))


def save_report(
    report: Report, folder: Path, sources: Sequence[Path] = (), progress: Progress = SILENT
) -> Path:
    """Write the tables, the figures and, last, the model, whose path is returned."""
    save_exhibits(report_exhibits(report), folder, sources, progress)
    write_model(report.fit.model.saved, folder / MODEL_FILE)
    return folder / MODEL_FILE


def report_exhibits(report: Report) -> Exhibits:
    fit = report.fit
    shown = validation_exhibits.exhibits(report.validation, "Years")
    tables = {**shown.tables, **fit.tables, "held-out": _held_out_rows(fit)}
    figures = dict(shown.figures)
    if report.against_rival and fit.rival:
        other = validation_exhibits.exhibits(report.against_rival, "Years")
        tables[f"performance-against-{fit.rival.name}"] = other.tables["performance"]
        for name in other.figures.keys() & {"roc", "decision-curve"}:
            figures[f"{name}-against-{fit.rival.name}"] = other.figures[name]
    return Exhibits(tables, figures, report.notes)


def _cohort(
    trainable: Trainable, table: Table, request: FitRequest, long_tables: tuple[Table, ...]
) -> tuple[Cohort, list[str]]:
    status = request.outcome or table.find(*trainable.outcome_columns, "outcome", "event", "status")
    if not status:
        raise InputError("Name the outcome's column with --outcome.")
    time = None
    if trainable.is_timed:
        time = request.time or table.find("years", "months", "days", "time", "time_years")
        if not time:
            raise InputError(f"{trainable.id} needs follow-up times. Name the column with --time.")
    elif request.time:
        fitted_on = "a grade" if trainable.is_graded else "a yes or no"
        raise InputError(f"{trainable.id} is fitted on {fitted_on}, and takes no --time.")
    if trainable.is_graded:
        known = table.rows(~np.isnan(table.numbers(status)))
        grades, notes = known.numbers(status), list(table.skipped)
        cohort = Cohort(
            known, higher_grades(grades), table.name(status), request.columns, long_tables
        )
        return replace(cohort, without_outcome=len(table) - len(known), grades=grades), notes
    rows = complete_rows(table, OutcomeColumns(status, time), {})
    outcome, scale = rows.outcome, 1.0
    notes = [note for note in rows.notes if not note.startswith(f"{rows.dropped} of ")]
    if time:
        unit = request.time_unit or unit_in(table.name(time))
        if not unit and np.quantile(outcome.times, 0.9) > _LONGEST_FOLLOW_UP_YEARS:
            raise InputError(f'Give the unit of "{time}" with --time-unit: it cannot be years.')
        if unit and unit not in YEARS_PER:
            raise InputError(f"The time unit must be one of {', '.join(YEARS_PER)}.")
        notes += [] if unit else [f'"{time}" was read as years.']
        scale = YEARS_PER[unit or "years"]
        outcome = Outcome(outcome.status, outcome.times * scale)
    cohort = Cohort(
        table.rows(rows.rows), outcome, table.name(status), request.columns, long_tables
    )
    return replace(cohort, without_outcome=rows.dropped, years_per_unit=scale), notes


def _validated(
    fit: Fit, scores: Sequence[HeldOutScore], rows: Array, seed: int, progress: Progress
) -> Validation:
    treated = None if fit.treated is None else fit.treated[rows]
    study = Study(
        fit.sample.outcome[rows], fit.horizon_years, fit.threshold, None, treated, seed=seed
    )
    judged = [
        Scored(s.name, s.values[rows], None if s.risk is None else s.risk[rows], s.cut)
        for s in scores
    ]
    return validate(judged, study, progress)


def _held_out_rows(fit: Fit) -> list[dict[str, object]]:
    sample, scores = fit.sample, (*fit.held_out, *filter(None, [fit.rival]))
    return [
        {
            "patient_id": sample.patients[row] if sample.patients else None,
            **({} if sample.grades is None else {"grade": sample.grades[row]}),
            "outcome": int(sample.outcome.status[row]),
            "years": None if sample.outcome.time is None else sample.outcome.time[row],
            **{score.name: score.values[row] for score in scores},
        }
        for row in np.flatnonzero(~np.isnan(scores[0].values))
    ]
