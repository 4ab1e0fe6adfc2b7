"""What a marker adds: its ratio per SD, its shape, and who benefits from treatment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats import design
from caselight.stats.cox import fit_cox
from caselight.stats.curves import observed_risk
from caselight.stats.design import Scaler, Term
from caselight.stats.estimates import Estimate, Significance
from caselight.stats.fine_gray import fit_fine_gray
from caselight.stats.fits import HazardFit, LogisticFit
from caselight.stats.logistic import fit_logistic
from caselight.stats.outcome import Outcome

Method: TypeAlias = Literal["logistic", "cox", "fine-gray"]
RATIO_NAMES: dict[Method, str] = {
    "logistic": "Odds ratio",
    "cox": "Hazard ratio",
    "fine-gray": "Subdistribution hazard ratio",
}


@dataclass(frozen=True, slots=True, eq=False)
class Linearity:
    """The log ratio along a spline of the value, against its median."""

    name: str
    values: Array
    effects: tuple[Estimate, ...]
    bend: Significance


@dataclass(frozen=True, slots=True)
class Benefit:
    """Risk without treatment, with it, and the first minus the second."""

    n: int
    untreated: Estimate
    treated: Estimate

    @property
    def reduction(self) -> Estimate:
        se = math.hypot(self.untreated.se, self.treated.se)
        return Estimate.normal(self.untreated.value - self.treated.value, se, (-1.0, 1.0))

    @property
    def number_needed_to_treat(self) -> float:
        """Negative where treatment harms."""
        return 1 / self.reduction.value if self.reduction.value else math.inf


@dataclass(frozen=True, slots=True)
class RiskMap:
    """From a relative score to a probability. Learn it on training data only."""

    fit: LogisticFit | HazardFit
    horizon: float | None

    def __call__(self, score: Array) -> Array:
        if isinstance(self.fit, LogisticFit):
            return self.fit.risk(score[:, None])
        assert self.horizon is not None
        return self.fit.risk(score[:, None], self.horizon)


def method_for(outcome: Outcome) -> Method:
    return "logistic" if outcome.time is None else "fine-gray" if outcome.has_competing else "cox"


def fit_terms(
    terms: Sequence[Term],
    outcome: Outcome,
    method: Method | None = None,
    strata: Array | None = None,
) -> LogisticFit | HazardFit:
    method = method or method_for(outcome)
    x, names = design.matrix(terms)
    if method == "cox":
        return fit_cox(x, outcome, names, strata=strata)
    if method == "fine-gray":
        return fit_fine_gray(x, outcome, names)
    return fit_logistic(x, outcome.status, names)


def ratio_per_sd(
    score: Array, outcome: Outcome, adjusted_for: Sequence[Term] = (), sd: float | None = None
) -> Estimate:
    """The odds or hazard ratio. Give the training ``sd`` to keep a locked model's scale."""
    scaled = score / sd if sd else Scaler.of(score)(score)
    fit = fit_terms([design.numeric("The score", scaled), *adjusted_for], outcome)
    return fit.term("The score").exp()


def fit_risk_map(score: Array, outcome: Outcome, horizon: float | None = None) -> RiskMap:
    outcome.require_horizon(horizon)
    return RiskMap(fit_terms([design.numeric("The score", score)], outcome), horizon)


def linearity(
    name: str,
    values: Array,
    outcome: Outcome,
    adjusted_for: Sequence[Term] = (),
    method: Method | None = None,
    strata: Array | None = None,
) -> Linearity:
    knots = design.spline_knots(name, values, 4 if outcome.events >= 50 else 3)
    term = design.spline(name, values, knots)
    fit = fit_terms([term, *adjusted_for], outcome, method, strata)
    grid = np.linspace(np.quantile(values, 0.025), np.quantile(values, 0.975), 60)
    basis = design.spline(name, np.r_[np.median(values), grid], knots).x
    weights = np.zeros((len(grid), len(fit.names)))
    weights[:, [fit.names.index(column) for column in term.columns]] = basis[1:] - basis[0]
    return Linearity(name, grid, tuple(map(fit.contrast, weights)), fit.wald(term.columns[1:]))


def treatment_interaction(
    marker: Array, treated: Array, outcome: Outcome, adjusted_for: Sequence[Term] = ()
) -> Estimate:
    """The ratio of treatment effects per unit of the marker. Pass a group flag or a z-score."""
    main = [design.numeric("marker", 1.0 * marker), design.numeric("treatment", 1.0 * treated)]
    product = design.interaction(*main)
    return fit_terms([*main, product, *adjusted_for], outcome).term(product.name).exp()


def absolute_benefit(treated: Array, outcome: Outcome, horizon: float | None = None) -> Benefit:
    """Unadjusted, so it is a causal effect only where treatment was randomised."""
    arms = outcome[treated == 0], outcome[treated != 0]
    for name, arm in zip(("untreated", "treated"), arms, strict=True):
        if not len(arm):
            raise InputError(f"There are no {name} patients to compare.")
        if horizon is not None and horizon > arm.times.max() and not arm.status[arm.times.argmax()]:
            raise InputError(
                f"The horizon {horizon:g} is past the follow-up of the {name} patients, which "
                f"ends at {arm.times.max():g}."
            )
    return Benefit(len(outcome), *(observed_risk(arm, horizon) for arm in arms))
