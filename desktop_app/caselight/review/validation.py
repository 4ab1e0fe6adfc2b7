"""Judges scores against outcomes, for the command, the workspace and a fitted model's report."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from caselight.review.columns import Sample
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats import accuracy, design, effects
from caselight.stats.calibration import Calibration, calibration
from caselight.stats.concordance import harrell_c, uno_c
from caselight.stats.curve_tests import gray_test, log_rank
from caselight.stats.decisions import Decision, decision_curve
from caselight.stats.effects import Benefit
from caselight.stats.estimates import Estimate, Significance
from caselight.stats.outcome import Outcome

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    """A score for each patient. ``risk`` is None if it is relative and was never mapped."""

    name: str
    values: Array
    risk: Array | None = None
    cut: float | None = None
    """High risk starts here. Left out, it is the threshold, or else the median."""
    sd: float | None = None
    """The unit of the ratio per SD. A locked model brings its training SD."""

    def among(self, rows: Array) -> "Scored":
        """A subgroup keeps the whole cohort's SD, so that its ratio can be compared."""
        risk = None if self.risk is None else self.risk[rows]
        sd = self.sd or float(self.values.std(ddof=1))
        return Scored(self.name, self.values[rows], risk, self.cut, sd)


@dataclass(frozen=True, slots=True, eq=False)
class Study:
    """Who is being judged and how. Every array has an entry per patient."""

    outcome: Outcome
    horizon: float | None = None
    threshold: float | None = None
    subgroups: Array | None = None
    treated: Array | None = None
    replicates: int = 1000
    seed: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class RiskGroups:
    names: tuple[str, str]
    high: Array
    test: Significance | None
    benefits: tuple[Benefit | None, ...] = ()
    interaction: Estimate | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Judgement:
    """One score's performance. Differences and the adjusted ratio are against the first score."""

    score: Scored
    roc: accuracy.Roc
    measures: Mapping[str, Estimate | None]
    calibration: Calibration | None
    decisions: tuple[Decision, ...]
    at_threshold: Decision | None
    groups: RiskGroups | None


@dataclass(frozen=True, slots=True, eq=False)
class Validation:
    study: Study
    judgements: tuple[Judgement, ...]
    subgroups: Mapping[str, "Validation"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    sample: Sample | None = None


def validate(scores: Sequence[Scored], study: Study, progress: Progress = SILENT) -> Validation:
    study.outcome.require_horizon(study.horizon)
    if study.threshold is not None and not 0 < study.threshold < 1:
        raise InputError(f"The threshold {study.threshold:g} is not a risk. For 17 % write 0.17.")
    notes: list[str] = []
    if any(score.risk is None for score in scores):
        notes.append("A relative score has no calibration, Brier score or net benefit.")
    judgements = tuple(
        _judge(
            score, scores[0], study, notes, progress.part(n / len(scores), (n + 1) / len(scores))
        )
        for n, score in enumerate(scores)
    )
    subgroups = {}
    levels = [] if study.subgroups is None else design.levels_of(study.subgroups)
    if len(levels) > design.MAX_LEVELS:
        raise InputError(f"There are {len(levels)} subgroups; there may be {design.MAX_LEVELS}.")
    for level in levels:
        progress.check()
        rows = np.flatnonzero(np.asarray(study.subgroups).astype(str) == level)
        within = Study(study.outcome[rows], study.horizon, study.threshold, replicates=0)
        theirs = [score.among(rows) for score in scores]
        if found := _attempt(notes, f"Subgroup {level}", partial(validate, theirs, within)):
            subgroups[level] = found
            notes += [f"Subgroup {level}: {note}" for note in found.notes if note not in notes]
    return Validation(study, judgements, subgroups, tuple(notes))


def _judge(
    score: Scored, first: Scored, study: Study, notes: list[str], progress: Progress
) -> Judgement:
    values, risk, outcome, horizon = score.values, score.risk, study.outcome, study.horizon
    attempt = partial(_attempt, notes)
    per_sd = partial(effects.ratio_per_sd, values, outcome, sd=score.sd)
    measures: dict[str, Estimate | None] = {
        "auc": accuracy.auc(values, outcome, horizon),
        "ratio_per_sd": attempt(f"The ratio per SD of {score.name}", per_sd),
    }
    if horizon is not None:
        measures["harrell_c"] = harrell_c(values, outcome).c
        measures["uno_c"] = uno_c(values, outcome, horizon).c
    if risk is not None:
        measures["brier"] = accuracy.brier(risk, outcome, horizon)
        measures["ipa"] = Estimate(accuracy.ipa(risk, outcome, horizon))
    if score is not first:
        measures["auc_difference"] = accuracy.auc_difference(values, first.values, outcome, horizon)
        adjusted = partial(per_sd, [design.numeric(first.name, first.values)])
        measures["adjusted_ratio_per_sd"] = attempt(f"The adjusted ratio of {score.name}", adjusted)
        if risk is not None and first.risk is not None:
            measures["brier_difference"] = accuracy.brier_difference(
                risk, first.risk, outcome, horizon
            )
    if horizon is not None and study.replicates:
        measures |= _bootstrapped(score, first, study, measures, progress)
    judged = Judgement(
        score, accuracy.roc(values, outcome, horizon), measures, None, (), None, None
    )
    if risk is not None:
        chosen = [] if study.threshold is None else [study.threshold]
        judged = replace(
            judged,
            calibration=attempt("Calibration", partial(calibration, risk, outcome, horizon)),
            decisions=decision_curve(risk, outcome, horizon),
            at_threshold=next(iter(decision_curve(risk, outcome, horizon, chosen)), None),
        )
    return replace(judged, groups=_risk_groups(score, study, notes))


def _bootstrapped(
    score: Scored,
    first: Scored,
    study: Study,
    measures: Mapping[str, Estimate | None],
    progress: Progress,
) -> dict[str, Estimate | None]:
    risk = score.values if score.risk is None else score.risk
    found = accuracy.bootstrap(
        np.array([score.values, first.values, risk]),
        study.outcome,
        study.horizon,
        study.replicates,
        study.seed,
        progress,
    )
    replicates = {
        "auc": found.auc[0],
        "auc_difference": found.auc[0] - found.auc[1],
        "brier": found.brier[2],
        "ipa": found.ipa[2],
    }
    return {
        f"{name}_bootstrap": accuracy.percentile_interval(estimate.value, replicates[name])
        for name, estimate in measures.items()
        if name in replicates and estimate
    }


def _risk_groups(score: Scored, study: Study, notes: list[str]) -> RiskGroups | None:
    values, cut, outcome = score.values, score.cut, study.outcome
    if cut is None and study.threshold is not None and score.risk is not None:
        values, cut = score.risk, study.threshold
    elif cut is None:
        # Where most patients share the lowest value, the median alone would part nobody.
        cut = max(np.median(values), values[values > values.min()].min(initial=math.inf))
    high = values >= cut
    if high.all() or not high.any():
        notes.append(f"{score.name} puts every patient in one risk group.")
        return None
    test = None
    if outcome.time is not None:
        test = gray_test(outcome, high) if outcome.has_competing else log_rank(outcome, high).test
    groups = RiskGroups((f"{score.name} < {cut:.3g}", f"{score.name} ≥ {cut:.3g}"), high, test)
    if (treated := study.treated) is None:
        return groups
    benefit = partial(effects.absolute_benefit, horizon=study.horizon)
    interaction = partial(effects.treatment_interaction, high, treated, outcome)
    return replace(
        groups,
        benefits=tuple(
            _attempt(
                notes, f"The benefit at {name}", partial(benefit, treated[rows], outcome[rows])
            )
            for name, rows in zip(groups.names, (~high, high), strict=True)
        ),
        interaction=_attempt(notes, f"The interaction of {score.name}", interaction),
    )


def _attempt(notes: list[str], what: str, compute: Callable[[], Result]) -> Result | None:
    """A side result that the data cannot support is reported, and does not cost the rest."""
    try:
        return compute()
    except InputError as error:
        notes.append(f"{what} is not given. {error}")
        return None
