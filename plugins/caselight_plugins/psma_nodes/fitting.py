"""The paper's study on a user's cohort: three models, 10 × 10-fold validation and a threshold."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from caselight.models import wording
from caselight.models.cohort import Cohort
from caselight.models.linear import Equation
from caselight.models.regression_fit import (
    auc_record,
    design_of,
    few_events,
    repeated_folds,
    term_rows,
)
from caselight.models.saved import SavedModel
from caselight.models.training import Fit, HeldOutScore, Options
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.stats.cross_validation import cross_validate
from caselight.stats.decisions import decision_curve
from caselight.stats.fits import LogisticFit
from caselight.stats.logistic import fit_logistic
from caselight.stats.outcome import Outcome
from caselight_plugins.psma_nodes.ensemble import (
    INPUTS,
    KIND,
    LABELS,
    PAPER_THRESHOLD,
    PAPER_TRACER,
    PSMA_VOLUME,
    Ensemble,
    why_not_scan,
)

TERMS = tuple(entry.name for entry in INPUTS)
_COLUMNS = {"clinical_pet": slice(0, 3), "report": slice(3, 4), "with_report": slice(0, 4)}
_BRIGANTI_SPARED, _BRIGANTI_MISSED = 0.655, 0.122


@dataclass(frozen=True, slots=True)
class _Models:
    fits: Mapping[str, LogisticFit]
    weight: float

    def __call__(self, x: Array) -> Array:
        """A column for each of ``LABELS``."""
        risks = {name: fit.risk(x[:, _COLUMNS[name]]) for name, fit in self.fits.items()}
        mixed = self.weight * risks["clinical_pet"] + (1 - self.weight) * risks["report"]
        return np.column_stack([mixed, risks["clinical_pet"], risks["with_report"]])


def _learn(x: Array, outcome: Outcome) -> _Models:
    fits = {
        name: fit_logistic(x[:, columns], outcome.status, TERMS[columns])
        for name, columns in _COLUMNS.items()
    }
    clinical, report = (
        fits[name].risk(x[:, _COLUMNS[name]]) for name in ("clinical_pet", "report")
    )
    # The chance that each model gave to what happened.
    first, second = (np.where(outcome.happened, risk, 1 - risk) for risk in (clinical, report))
    best = minimize_scalar(
        lambda weight: -np.log(weight * first + (1 - weight) * second).sum(), bounds=(0, 1)
    )
    return _Models(fits, float(best.x))


def matched_threshold(risk: Array, outcome: Outcome) -> float:
    """The paper's rule: nearest to what Briganti 2012 spared and missed at its own 5 %."""
    return min(
        decision_curve(risk, outcome),
        key=lambda d: np.hypot(
            d.spared_share - _BRIGANTI_SPARED, d.missed_share - _BRIGANTI_MISSED
        ),
    ).threshold


def fit_ensemble(
    cohort: Cohort, options: Options, chosen: Mapping[str, str], progress: Progress
) -> Fit:
    tracers = _tracers(cohort, chosen["tracer"])
    sample = cohort.sample(INPUTS, progress.part(0, 0.5), lambda s: why_not_scan(s, tracers))
    x, outcome = design_of(sample, TERMS), sample.outcome
    final = _learn(x, outcome)
    splits, method = repeated_folds(outcome, options.seed)
    held = cross_validate(_learn, x, outcome, splits, progress.part(0.5, 1))
    by_name = {
        name: replace(held, predictions=held.predictions[..., n]) for n, name in enumerate(LABELS)
    }
    aucs = {name: each.auc(outcome) for name, each in by_name.items()}
    headline = chosen["headline"]
    risk = by_name[headline].mean

    matched = matched_threshold(risk, outcome)
    is_paper = (headline, tracers, chosen["threshold"]) == ("ensemble", (PAPER_TRACER,), "paper")
    threshold = options.threshold or (PAPER_THRESHOLD if is_paper else matched)
    learned = (
        ""
        if options.threshold or is_paper
        else (
            "The threshold was chosen on the cross-validated risks, so what it spares and misses "
            "there is a little optimistic."
        )
    )
    parameters: dict[str, Any] = {
        name: asdict(Equation.of(fit, x[:, _COLUMNS[name]])) for name, fit in final.fits.items()
    }
    parameters |= {"weight": final.weight, "headline": headline}
    parameters |= {"tracers": tracers, "threshold": threshold}
    card = sample.card(
        options.title or "Lymph nodes (PSMA PET)",
        wording.NODES,
        "The method of Muehlematter et al., fitted in Caselight: logistic models of grade group, "
        "PSA and PSMA volume, and of the report's N status, averaged with the likeliest weight.",
        "Positive nodes at pelvic dissection.",
        f"AUC by {method}: "
        + "; ".join(f"{LABELS[name]} {auc}" for name, auc in aucs.items())
        + ".",
        f"For {' or '.join(tracers)} only. {learned} {few_events(final.fits['with_report'])}",
    )
    saved = SavedModel(
        KIND, card, sample.narrowed(INPUTS), parameters, ("prostate",), sample.roster(risk)
    )
    terms = [{"model": name, **row} for name, fit in final.fits.items() for row in term_rows(fit)]
    validation = {
        "method": method,
        **auc_record(aucs[headline]),
        "models": {name: auc_record(auc) for name, auc in aucs.items()},
        **{"weight": final.weight, "matched_threshold": matched, "terms": terms},
    }
    order = dict.fromkeys([headline, *LABELS])
    scores = tuple(HeldOutScore(name, by_name[name].mean, by_name[name].mean) for name in order)
    assumed = not chosen["tracer"] and cohort.column(PSMA_VOLUME)
    notes = [f"The tracer was taken to be {PAPER_TRACER}." if assumed else "", learned]
    return Fit(
        Ensemble(saved),
        sample,
        scores,
        validation,
        threshold=threshold,
        tables={"coefficients": terms},
        notes=tuple(filter(None, notes)),
    )


def _tracers(cohort: Cohort, stated: str) -> tuple[str, ...]:
    """A volume at a fixed SUV means something else with each tracer, so they are not pooled."""
    if stated or cohort.column(PSMA_VOLUME):
        return (stated or PAPER_TRACER,)
    first = (situation.scans[0].tracer for situation in cohort.situations if situation.scans)
    found = tuple(sorted({tracer for tracer in first if "PSMA" in tracer}))
    if len(found) > 1:
        raise InputError(
            f"The cases use {' and '.join(found)}. Pick one with --option tracer=NAME."
        )
    return found or (PAPER_TRACER,)
