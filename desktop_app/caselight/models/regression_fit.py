"""Fitting a regression on named terms, with cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from caselight.models.contract import OutOfScopeError
from caselight.models.linear import Equation, design
from caselight.models.regression import regression_parameters
from caselight.models.sample import Sample
from caselight.models.saved import FittedModel
from caselight.models.training import Fit, HeldOutScore, Options
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.cox import fit_cox
from caselight.stats.cross_validation import Predictor, cross_validate
from caselight.stats.estimates import Estimate
from caselight.stats.fine_gray import fit_fine_gray
from caselight.stats.fits import HazardFit, LogisticFit, Regression
from caselight.stats.logistic import fit_logistic
from caselight.stats.newton import estimable
from caselight.stats.outcome import Outcome
from caselight.stats.splits import Split, k_fold

FOLDS = 10
_USUAL_HORIZON_YEARS = 5
_LARGE_COHORT = 5000


@dataclass(frozen=True, slots=True, eq=False)
class FittedRegression:
    fit: LogisticFit | HazardFit
    parameters: Mapping[str, Any]
    """For ``regression.LogisticModel`` or ``CoxModel``."""
    held_out: Array
    auc: Estimate
    validation_method: str

    @property
    def method(self) -> str:
        if isinstance(self.fit, LogisticFit):
            return "Firth's logistic regression" if self.fit.firth else "Logistic regression"
        return "Cox regression" if self.fit.method == "cox" else "Fine–Gray regression"

    @property
    def performance(self) -> str:
        horizon = self.parameters.get("horizon_years")
        when = f" at {horizon:g} years" if horizon else ""
        return f"AUC {self.auc}{when}, by {self.validation_method}."

    @property
    def limits(self) -> str:
        return few_events(self.fit)

    def as_fit(self, model: FittedModel, sample: Sample) -> Fit:
        return Fit(
            model,
            sample,
            (HeldOutScore("risk", self.held_out, self.held_out),),
            {
                "method": self.validation_method,
                **auc_record(self.auc),
                "terms": term_rows(self.fit),
            },
            self.parameters.get("horizon_years"),
            self.parameters["threshold"],
            tables={"coefficients": term_rows(self.fit)},
        )


def fit_regression(
    sample: Sample, terms: Sequence[str], options: Options, progress: Progress = SILENT
) -> FittedRegression:
    """Logistic for a yes or no, Cox for time to event, and Fine–Gray where events compete."""
    x, outcome = design_of(sample, terms), sample.outcome
    horizon = None
    if outcome.time is not None:
        horizon = sample.horizon(options.horizon_years, _USUAL_HORIZON_YEARS)

    def regress(x: Array, of: Outcome, terms: Sequence[str] = terms) -> LogisticFit | HazardFit:
        if horizon is None:
            return fit_logistic(x, of.status, terms)
        return fit_fine_gray(x, of, terms) if outcome.has_competing else fit_cox(x, of, terms)

    def learn(x: Array, of: Outcome) -> Predictor:
        # A rare category can be absent from a fold, which then has nothing to learn of it.
        kept = estimable(x).tolist() or list(range(len(terms)))
        fit = regress(x[:, kept], of, [terms[column] for column in kept])
        risk = fit.risk if isinstance(fit, LogisticFit) else partial(fit.risk, horizon=horizon or 0)
        return lambda others: risk(others[:, kept])

    fit = regress(x, outcome)
    others: dict[str, Any] = {"threshold": options.threshold}
    if isinstance(fit, HazardFit) and horizon:
        others |= {"horizon_years": horizon, "cumulative_hazard": fit.baselines[0].at(horizon)}
    splits, method = repeated_folds(outcome, options.seed)
    held_out = cross_validate(learn, x, outcome, splits, progress)
    parameters = regression_parameters(Equation.of(fit, x), **others)
    return FittedRegression(fit, parameters, held_out.mean, held_out.auc(outcome, horizon), method)


def design_of(sample: Sample, terms: Sequence[str]) -> Array:
    try:
        return design(terms, sample.rows)
    except OutOfScopeError as error:
        raise InputError(str(error)) from None


def repeated_folds(outcome: Outcome, seed: int) -> tuple[list[Split], str]:
    """In a large cohort repeats change nothing, so there are none."""
    repeats = 1 if len(outcome) > _LARGE_COHORT else 10
    splits = k_fold(outcome.status, FOLDS, repeats, seed=seed)
    return splits, f"{repeats} × {FOLDS}-fold cross-validation"


def auc_record(auc: Estimate) -> dict[str, Any]:
    return {"auc": auc.value, "auc_ci": (auc.low, auc.high)}


def term_rows(fit: Regression) -> list[dict[str, Any]]:
    terms = {name: fit.term(name) for name in fit.names}
    return [{"name": name, "coef": t.value, "se": t.se, "p": t.p} for name, t in terms.items()]


def few_events(fit: Regression) -> str:
    ratio = fit.events_per_parameter
    return f"It has only {ratio:.1f} events for each coefficient." if ratio < 10 else ""
