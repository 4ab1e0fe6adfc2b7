"""A study's analyses, by the same code as the command line's. Each gives exhibits."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from caselight.cases.study import HeldOut
from caselight.models.contract import RiskModel
from caselight.models.sources import Marker
from caselight.models.training import Options, Trainable
from caselight.rendering.plots import NEUTRAL, Axis, Mark, Plot, Points, Rule, series_colour
from caselight.review import columns, validation_exhibits
from caselight.review.case_row import ID_COLUMN
from caselight.review.exhibits import Exhibits, with_interval
from caselight.review.fitting import FitRequest, Report, fit_table
from caselight.review.regression import RegressionRequest, regress
from caselight.review.study.exploring import feature_matrix
from caselight.review.study.kinds import Kind
from caselight.review.study.needs import reads_long_tables
from caselight.review.study.question import Question
from caselight.review.study.scores import cases_of, scan_days_of
from caselight.review.study.table import TEST, TRAINING, StudyTable
from caselight.review.table_validation import ValidationRequest, validate_table
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats import effects, selection, splits
from caselight.stats.baseline import baseline_table
from caselight.stats.estimates import Estimate
from caselight.stats.group_tests import false_discovery_rates
from caselight.stats.outcome import Outcome
from caselight.tables.reading import read_table

DISCOVERY_RATE = 0.05
_READ_BY_MODEL = "the model's scans"


def baseline(question: Question, means: bool = False) -> Exhibits:
    """The terms by the groups of the ``outcome``, which may be any category."""
    _require_terms(question, "Tick the columns to describe.")
    table = question.found.table
    table = table if question.rows is None else table.rows(question.rows)
    groups = columns.labels(table, question.outcome)
    known = table.rows(groups != "")
    if not len(known):
        raise InputError(f"No patient has {question.outcome}.")
    measured = {name for name in question.terms if question.found.kinds[name] is Kind.NUMBER}
    variables = {
        name: (columns.variable if name in measured else columns.labels)(known, name)
        for name in question.terms
    }
    found = baseline_table(variables, groups[groups != ""], means)
    records = [
        {f"By {question.outcome}": row.label, **dict(zip(found.columns, row.cells, strict=True))}
        | {"p": row.p, "test": row.test}
        for row in found.rows
    ]
    lacking = len(table) - len(known)
    notes = [f"{lacking} patients have no {question.outcome} and are left out."] * bool(lacking)
    return Exhibits({"baseline": records}, {}, notes)


def screening(question: Question, progress: Progress = SILENT) -> Exhibits:
    """Each feature alone, among those who have it, with false-discovery control."""
    _require_terms(question, "Tick the features to screen.")
    table, notes = question.asked()
    with columns.naming(table):
        sample = columns.complete_rows(table, question.outcome_columns, {})
        sample.outcome.require_events()
    x = feature_matrix(question.found, question.terms, progress.part(0, 0.3))
    x = x[table.picked[sample.rows]]
    records: list[dict[str, Any]]
    if question.time:
        ratios = _ratios(x, sample.outcome, progress.part(0.3, 1))
        effect, p = np.array([(ratio.value, ratio.p) for ratio in ratios]).T
        records = [with_interval("ratio_per_sd", ratio) for ratio in ratios]
        axis = Axis(f"{effects.RATIO_NAMES[effects.method_for(sample.outcome)]} per SD", log=True)
    else:
        found = selection.screen(x, sample.outcome.status)
        effect, p, axis = found.auc, found.p, Axis("AUC")
        records = [{"auc": auc} for auc in effect]
    q, counts = false_discovery_rates(p), np.isfinite(x).sum(axis=0).tolist()
    records = [
        {"feature": question.terms[i], "n": counts[i], **records[i], "p": p[i], "q": q[i]}
        for i in np.argsort(p, kind="stable")
    ]
    notes += [
        *sample.notes,
        f"{(q < DISCOVERY_RATE).sum()} of {np.isfinite(p).sum()} features tested have a "
        f"false-discovery rate (q) under {DISCOVERY_RATE:g}.",
        "A model built on features chosen here flatters itself on these same patients. Judge it "
        "on a test set.",
    ]
    volcano = _volcano(np.array(question.terms), effect, p, q, axis)
    return Exhibits({"screening": records}, {"volcano": volcano}, notes)


def regression(question: Question, **choices: Any) -> Exhibits:
    """``choices`` are those of ``RegressionRequest``."""
    _require_terms(question, "Tick at least one covariate.")
    table, notes = question.asked()
    request = RegressionRequest(
        outcome=question.outcome_columns, covariates=question.terms, **choices
    )
    shown = regress(table, request).exhibits()
    figures = {"forest": shown.figures["forest"], **shown.figures}
    return Exhibits(shown.tables, figures, [*notes, *shown.notes])


def validation(question: Question, progress: Progress = SILENT, **choices: Any) -> Exhibits:
    """``choices`` are those of ``ValidationRequest``.

    On the test set, relative scores are mapped to risks by the training set.
    """
    _require_terms(question, "Tick at least one score.")
    (table, notes), found = question.asked(), question.found
    request = ValidationRequest(question.terms, question.outcome_columns, **choices)
    training = None
    is_test = found.study.split and np.array_equal(table.picked, found.in_split(TEST))
    if is_test and request.relative:
        training = replace(question, rows=found.in_split(TRAINING)).asked()[0]
    result = validate_table(table, request, training, progress)
    shown = validation_exhibits.exhibits(result, question.time)
    outcome = result.study.outcome
    notes.insert(0, f"{len(outcome):,} patients, {outcome.events:,} events.")
    notes += [
        f"{name} is of patients whom its model was trained on, so it flatters the model."
        for name in question.terms
        if name.endswith("_apparent")
    ]
    return replace(shown, notes=[*notes, *shown.notes])


def fit(
    question: Question,
    trainable: Trainable,
    options: Options,
    mapping: Mapping[str, str],
    time_unit: str = "",
    progress: Progress = SILENT,
) -> Report:
    """A study's test set is never trained on."""
    found = question.found
    if found.study.split:
        rows = np.arange(len(found)) if question.rows is None else question.rows
        question = replace(question, rows=np.intersect1d(rows, found.in_split(TRAINING)))
    # A model of a marker's course sets its own landmark, counted from the origin.
    own = trainable.inputs if isinstance(trainable, RiskModel) else ()
    inputs = [entry for entry in own if not isinstance(entry.source, Marker)]
    days = {_READ_BY_MODEL: [(np.arange(len(found)), scan_days_of(found, inputs))]}
    question = replace(question, found=replace(found, scan_days={**found.scan_days, **days}))
    table, notes = question.asked(_READ_BY_MODEL, *mapping.values())
    options = replace(options, covariates=question.terms)
    request = FitRequest(question.outcome, question.time, time_unit, mapping, options)
    paths = found.study.measurements if reads_long_tables(trainable) else ()
    long_tables = [read_table(path) for path in paths]
    report = fit_table(trainable, table, request, long_tables, cases_of(found), progress)
    return replace(report, notes=(*notes, *report.notes))


def set_aside(found: StudyTable, outcome: str, share: float, seed: int = 0) -> HeldOut:
    """A test set with the same mix of outcomes as the rest."""
    if ID_COLUMN not in found.table.computed:
        raise InputError("A test set is remembered by patient ID. Choose the column of IDs first.")
    ids = found.table.computed[ID_COLUMN].astype(object)
    split = splits.holdout(columns.labels(found.table, outcome), share, ids, seed)
    return HeldOut(tuple(dict.fromkeys(ids[split.test].tolist())), outcome)


def _require_terms(question: Question, advice: str) -> None:
    if not question.terms:
        raise InputError(advice)


def _ratios(x: Array, outcome: Outcome, progress: Progress) -> Sequence[Estimate]:
    ratios = []
    for done, values in enumerate(x.T):
        progress.update(done / x.shape[1])
        known, ratio = np.isfinite(values), Estimate(np.nan)
        # A constant or separating feature stays in the table, untested.
        with suppress(InputError):
            if known.any():
                ratio = effects.ratio_per_sd(values[known], outcome[known])
        ratios.append(ratio)
    return ratios


def _volcano(names: Array, effect: Array, p: Array, q: Array, axis: Axis) -> Plot:
    height = -np.log10(np.maximum(p, 1e-300))
    parts = {NEUTRAL: q >= DISCOVERY_RATE, series_colour(1): q < DISCOVERY_RATE}
    points = (
        Points(effect[rows], height[rows], colour=colour, ids=tuple(names[rows].tolist()))
        for colour, rows in parts.items()
        if rows.any()
    )
    if axis.log:
        shown = np.r_[1, effect[np.isfinite(effect) & (effect > 0)]]
        axis = replace(axis, limits=(shown.min() / 1.1, shown.max() * 1.1))
    marks: tuple[Mark, ...] = Rule("x", 1.0 if axis.log else 0.5), *points
    caption = f"Each point is a feature. Orange ones have q < {DISCOVERY_RATE:g}."
    return Plot("", axis, Axis("−log₁₀ p"), marks, caption=caption)
