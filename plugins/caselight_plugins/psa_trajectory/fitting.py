"""Fitting both stages on a cohort, and judging them on men who were set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from caselight.models import wording
from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.fields import RADIOTHERAPY
from caselight.models.inputs import PSA_HISTORY, clinical
from caselight.models.linear import design
from caselight.models.marker_cohort import cohort_series, hormone_starts, landmark_in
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
from caselight.stats.splits import Split, holdout, k_fold
from caselight_plugins.custom.terms import cohort_terms, with_levels
from caselight_plugins.psa_trajectory import failure, sampler
from caselight_plugins.psa_trajectory.chain import PARAMETERS
from caselight_plugins.psa_trajectory.men import HORMONES, Men, Spells, untreated
from caselight_plugins.psa_trajectory.model import (
    KIND,
    LEAST_VALUES_WITH_COHORT,
    MAX_R_HAT,
    MIN_ESS,
    TwoStage,
)
from caselight_plugins.psa_trajectory.sampler import StageOne

LEAST_MEN, LEAST_EVENTS = 50, 15
_FOLDS, _EVENTS_FOR_A_HOLD_OUT = 5, 150
_USUAL_TERMS = {"age": "age", "psa": "log(psa)", "biopsy_grade_group": "biopsy_grade_group"}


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
    splits, design_name = _splits(men, options.seed)
    ready = _ready_at(men, landmark)
    first = sampler.sample(men, options.seed, progress.part(0.05, 0.65))
    _require_convergence(first)
    spells = men.spells()
    second = failure.fit_stage_two(first.effects, spells, progress.part(0.65, 0.7))
    risks = np.full(len(sample), np.nan)
    for done, split in enumerate(splits):
        step = progress.part(0.7, 1).part(done / len(splits), (done + 1) / len(splits))
        if len(rows := split.test[ready[split.test]]):
            risks[rows] = _held_out(men, split.train, rows, landmark, horizon, options.seed, step)
    tested = ~np.isnan(risks)
    c = harrell_c(risks[tested], men.outcome[tested]).c
    diagnostics = {"r_hat": float(first.r_hat.max()), "ess": float(first.ess.min())}
    judged = (
        f"Judged {design_name}, among the {tested.sum():,} men free of failure and hormone "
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
    tables = {"stage-1": _stage_one_rows(first), "stage-2": _stage_two_rows(second, spells)}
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
        rows.append({**own, PSA_HISTORY.name: untreated(man)})
        lacks = {
            f"treated by {man.treatment}": man.treatment not in ("", RADIOTHERAPY),
            "hormone therapy from the start": hormones <= 0,
            "no PSA after treatment": not rows[-1][PSA_HISTORY.name],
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
            f"{first.r_hat.max():.3f} for {PARAMETERS[first.r_hat.argmax()]} and the least "
            f"effective sample size {first.ess.min():.0f}, against {MAX_R_HAT} and {MIN_ESS}. No "
            "model was made. Look for a mistyped PSA, or one taken on hormones that the table "
            "does not record. If there is none, fit again with another --seed."
        )


def _splits(men: Men, seed: int) -> tuple[Sequence[Split], str]:
    """With few failures, a hold-out would have too few to judge by."""
    status = men.outcome.status
    if men.outcome.events >= _EVENTS_FOR_A_HOLD_OUT:
        return [holdout(status, seed=seed)], "on a 30 % hold-out"
    return k_fold(status, _FOLDS, seed=seed), f"by {_FOLDS}-fold cross-validation"


def _ready_at(men: Men, landmark: float) -> Array:
    """Who can be judged: those with neither failure nor hormones by then, and enough values."""
    counts = np.array([len(man.between(0, landmark)) for man in men.series])
    ready = np.minimum(men.outcome.times, hormone_starts(men.series)) > landmark
    ready &= counts >= LEAST_VALUES_WITH_COHORT
    if not men.outcome.happened[ready].any():
        raise InputError(
            f"Nobody fails after the landmark at {landmark:g} years with three values before it. "
            "Choose another with --option landmark=YEARS."
        )
    return np.asarray(ready)


def _held_out(
    men: Men,
    train: Array,
    test: Array,
    landmark: float,
    horizon: float,
    seed: int,
    progress: Progress,
) -> Array:
    """Both stages are fitted again without the men who are judged. Means need only a short run."""
    varying = np.flatnonzero(np.ptp(men.covariates[train], axis=0)).tolist()
    training, tested = men.among(train, varying), men.among(test, varying)
    first = sampler.sample(training, seed, progress.part(0, 0.8), most_sweeps=300, chain_count=2)
    second = failure.fit_stage_two(first.effects, training.spells(), progress.part(0.8, 1))
    known = [man.between(0, landmark) for man in tested.series]
    effects = sampler.draws_given(known, first.population, seed)
    return second.risk(effects, tested.covariates, landmark, horizon - landmark)


def _as_json(fitted: Any) -> dict[str, Any]:
    return {name: np.asarray(part).tolist() for name, part in asdict(fitted).items()}


def _stage_one_rows(first: StageOne) -> list[dict[str, Any]]:
    low, high = np.percentile(first.trace, [2.5, 97.5], axis=(0, 1))
    columns = np.c_[first.trace.mean(axis=(0, 1)), low, high, first.r_hat, first.ess].tolist()
    headings = ("mean", "lower", "upper", "r_hat", "ess")
    return [
        {"parameter": name, **dict(zip(headings, row, strict=True))}
        for name, row in zip(PARAMETERS, columns, strict=True)
    ]


def _stage_two_rows(second: failure.StageTwo, spells: Spells) -> list[dict[str, Any]]:
    """Ends with the hormone effect of a Cox model that ignores PSA, to show the confounding."""
    errors = np.sqrt(np.diag(second.covariance))
    terms = dict(zip(second.names, map(Estimate.normal, second.coef, errors), strict=True))
    if HORMONES in terms:
        naive = fit_cox(spells.covariates, spells.outcome, spells.terms, ridge=failure.RIDGE)
        terms[f"{HORMONES}, not adjusted for PSA"] = naive.term(HORMONES)
    return [
        {"term": name, "coef": term.value, "se": term.se, "p": term.p}
        | {"hazard_ratio": term.exp().value, "lower": term.exp().low, "upper": term.exp().high}
        for name, term in terms.items()
    ]
