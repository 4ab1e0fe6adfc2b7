"""Fitting both stages on a cohort, and judging them on men who were set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from caselight.models import wording
from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.fields import RADIOTHERAPY
from caselight.models.inputs import PSA_HISTORY, clinical
from caselight.models.linear import design
from caselight.models.marker_cohort import cohort_series, hormone_starts, landmark_in
from caselight.models.markers import MarkerSeries
from caselight.models.sample import Sample
from caselight.models.saved import SavedModel
from caselight.models.scoring import Absent
from caselight.models.training import Fit, HeldOutScore, Options
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.stats.concordance import harrell_c
from caselight.stats.cox import fit_cox
from caselight.stats.estimates import Estimate
from caselight.stats.outcome import Outcome
from caselight.stats.splits import holdout
from caselight_plugins.custom.terms import cohort_terms, with_levels
from caselight_plugins.psa_trajectory import failure, sampler
from caselight_plugins.psa_trajectory.model import (
    KIND,
    LEAST_VALUES_WITH_COHORT,
    MAX_R_HAT,
    MIN_ESS,
    TwoStage,
)
from caselight_plugins.psa_trajectory.sampler import StageOne

LEAST_MEN, LEAST_EVENTS = 50, 15
_USUAL_TERMS = {"age": "age", "psa": "log(psa)", "biopsy_grade_group": "biopsy_grade_group"}


@dataclass(frozen=True, slots=True, eq=False)
class Men:
    """Their series end where hormone therapy starts."""

    series: tuple[MarkerSeries, ...]
    covariates: Array
    terms: tuple[str, ...]
    outcome: Outcome

    def among(self, rows: Array) -> "Men":
        series = tuple(self.series[row] for row in rows)
        return Men(series, self.covariates[rows], self.terms, self.outcome[rows])

    def stage_two(self, first: StageOne, seed: int, progress: Progress) -> failure.StageTwo:
        known = self.covariates, self.terms, self.outcome, hormone_starts(self.series)
        return failure.fit_stage_two(first.effects, *known, seed, progress)


def fit_two_stages(
    cohort: Cohort, options: Options, chosen: Mapping[str, str], progress: Progress
) -> Fit:
    landmark = landmark_in(chosen)
    sample, men, inputs, notes = _eligible(cohort, options, progress.part(0, 0.05))
    horizon = sample.horizon(
        options.horizon_years and landmark + options.horizon_years, landmark + 5
    )
    if horizon <= landmark:
        raise InputError(f"Follow-up is too short for a landmark at {landmark:g} years.")
    first = sampler.sample(men.series, options.seed, progress.part(0.05, 0.7))
    _require_convergence(first)
    second = men.stage_two(first, options.seed, progress.part(0.7, 0.75))
    risks = _held_out(men, landmark, horizon, options.seed, progress.part(0.75, 1))
    tested = ~np.isnan(risks)
    c = harrell_c(risks[tested], men.outcome[tested]).c
    diagnostics = {"r_hat": float(first.r_hat.max()), "ess": float(first.ess.min())}
    judged = (
        f"Judged on a 30 % hold-out, among the {tested.sum():,} men free of failure and hormone "
        f"therapy at {landmark:g} years, from their PSA until then, for failure by {horizon:g}."
    )
    card = sample.card(
        options.title or "PSA and clinical failure",
        wording.FOLLOW_UP,
        "A hierarchical changepoint model of log PSA, then a time-dependent Cox model on "
        f"{', '.join(second.names)}. Fitted in Caselight.",
        f"Nadir + 2, and {cohort.endpoint}, counted from the last PSA.",
        f"C {c}. {judged} Largest R-hat {diagnostics['r_hat']:.3f}; least effective sample size "
        f"{diagnostics['ess']:.0f}.",
        "The risk of failure is that without hormone therapy, so it exceeds what a cohort that "
        "had salvage shows. Competing death is not modelled.",
    )
    parameters = {
        "stage_one": _as_json(first.population),
        "stage_two": _as_json(second),
        "terms": men.terms,
        **diagnostics,
    }
    roster = sample.roster(np.full(len(sample), np.nan))
    covered = (PSA_HISTORY, *sample.narrowed(inputs))
    model = TwoStage(SavedModel(KIND, card, covered, parameters, ("prostate",), roster))
    tables = {"stage-1": _stage_one_rows(first), "stage-2": _stage_two_rows(second, men)}
    validation = {"method": judged, "landmark_years": landmark, **diagnostics}
    validation |= {name.replace("-", "_"): rows for name, rows in tables.items()}
    scores = (HeldOutScore(KIND, risks, risks),)
    return Fit(model, sample, scores, validation, horizon, tables=tables, notes=notes)


def _eligible(
    cohort: Cohort, options: Options, progress: Progress
) -> tuple[Sample, Men, Sequence[Input], tuple[str, ...]]:
    found = cohort_series(cohort, progress)
    usual = [term for name, term in _USUAL_TERMS.items() if cohort.column(clinical(name))]
    named, inputs = cohort_terms(cohort, options.covariates or usual)
    values = cohort.gather(inputs)
    rows, reasons = [], []
    for row, (man, hormones) in enumerate(zip(found.men, hormone_starts(found.men), strict=True)):
        own = {name: column[row] for name, column in values.items()}
        rows.append({**own, PSA_HISTORY.name: (untreated := man.between(0, hormones))})
        lacks = {
            f"treated by {man.treatment}": man.treatment not in ("", RADIOTHERAPY),
            "hormone therapy from the start": hormones <= 0,
            "no PSA after treatment": not untreated,
            "no follow-up": cohort.outcome.times[row] <= 0,
            **{f"no {name}": isinstance(value, Absent) for name, value in own.items()},
        }
        reasons.append(next((why for why, holds in lacks.items() if holds), ""))
    sample = cohort.keeping(rows, reasons)
    if len(sample) < LEAST_MEN or sample.outcome.events < LEAST_EVENTS:
        raise InputError(
            f"The model needs at least {LEAST_MEN} men and {LEAST_EVENTS} failures. "
            f"{cohort.table.source} has {len(sample)} and {sample.outcome.events}."
        )
    terms, inputs = with_levels(named, inputs, sample)
    covariates = design(terms, sample.rows) if terms else np.zeros((len(sample), 0))
    series = tuple(row[PSA_HISTORY.name] for row in sample.rows)
    return sample, Men(series, covariates, tuple(terms), sample.outcome), inputs, found.notes


def _require_convergence(first: StageOne) -> None:
    if not first.reaches(MAX_R_HAT, MIN_ESS):
        raise InputError(
            f"The sampler did not converge in {first.trace.shape[1]:,} sweeps: R-hat is "
            f"{first.r_hat.max():.3f} for {sampler.PARAMETERS[first.r_hat.argmax()]} and the least "
            f"effective sample size {first.ess.min():.0f}, against {MAX_R_HAT} and {MIN_ESS}. No "
            "model was made. It needs more men whose PSA falls and then rises."
        )


def _held_out(men: Men, landmark: float, horizon: float, seed: int, progress: Progress) -> Array:
    """Both stages are fitted again without the men who are judged."""
    split = holdout(men.outcome.status, seed=seed)
    training = men.among(split.train)
    first = sampler.sample(training.series, seed, progress.part(0, 0.8), (MAX_R_HAT, MIN_ESS))
    second = training.stage_two(first, seed, progress.part(0.8, 1))
    known = [man.between(0, landmark) for man in men.series]
    ready = np.minimum(men.outcome.times, hormone_starts(men.series)) > landmark
    ready &= np.array([len(man) >= LEAST_VALUES_WITH_COHORT for man in known])
    rows = split.test[ready[split.test]]
    if not men.outcome[rows].events:
        raise InputError(
            f"No held-out man fails after the landmark at {landmark:g} years with three values "
            "before it. Choose another with --option landmark=YEARS."
        )
    effects = sampler.draws_given([known[row] for row in rows], first.population, seed)
    risks = np.full(len(known), np.nan)
    risks[rows] = second.risk(effects, men.covariates[rows], landmark, horizon - landmark)
    return risks


def _as_json(fitted: Any) -> dict[str, Any]:
    return {name: np.asarray(part).tolist() for name, part in asdict(fitted).items()}


def _stage_one_rows(first: StageOne) -> list[dict[str, Any]]:
    low, high = np.percentile(first.trace, [2.5, 97.5], axis=(0, 1))
    columns = np.c_[first.trace.mean(axis=(0, 1)), low, high, first.r_hat, first.ess].tolist()
    headings = ("mean", "lower", "upper", "r_hat", "ess")
    return [
        {"parameter": name, **dict(zip(headings, row, strict=True))}
        for name, row in zip(sampler.PARAMETERS, columns, strict=True)
    ]


def _stage_two_rows(second: failure.StageTwo, men: Men) -> list[dict[str, Any]]:
    """Ends with the hormone effect of a Cox model that ignores PSA, to show the confounding."""
    errors = np.sqrt(np.diag(second.covariance))
    terms = dict(zip(second.names, map(Estimate.normal, second.coef, errors), strict=True))
    if failure.HORMONES in terms:
        rows, on_hormones, outcome = failure.intervals(men.outcome, hormone_starts(men.series))
        naive = fit_cox(np.c_[men.covariates[rows], on_hormones], outcome, second.names[4:])
        terms[f"{failure.HORMONES}, not adjusted for PSA"] = naive.term(failure.HORMONES)
    return [
        {"term": name, "coef": term.value, "se": term.se, "p": term.p}
        | {"hazard_ratio": term.exp().value, "lower": term.exp().low, "upper": term.exp().high}
        for name, term in terms.items()
    ]
