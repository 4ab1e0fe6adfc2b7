"""Fitted regressions as plain data that a model file can hold. Predicting needs only NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from caselight.runtime.arrays import Array, StoredArray
from caselight.runtime.errors import InputError
from caselight.stats.estimates import Estimate, Significance

INTERCEPT = "intercept"


def expit(log_odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


@dataclass(frozen=True, slots=True, eq=False)
class Regression:
    """Coefficients on the log scale, in the order of ``names``."""

    names: tuple[str, ...]
    coef: StoredArray
    covariance: StoredArray
    n: int
    events: int
    log_likelihood: float
    null_log_likelihood: float

    @property
    def se(self) -> Array:
        return np.asarray(np.sqrt(np.diag(self.covariance)))

    @property
    def aic(self) -> float:
        return 2 * len(self.coef) - 2 * self.log_likelihood

    @property
    def events_per_parameter(self) -> float:
        return self.events / max(len(self.coef), 1)

    def term(self, name: str) -> Estimate:
        index = self.names.index(name)
        return Estimate.normal(self.coef[index], self.se[index])

    def contrast(self, weights: Array) -> Estimate:
        """A weighted sum of the coefficients."""
        return Estimate.normal(weights @ self.coef, np.sqrt(weights @ self.covariance @ weights))

    def wald(self, names: Sequence[str]) -> Significance:
        """Whether these coefficients are all zero."""
        chosen = [self.names.index(name) for name in names]
        coef, covariance = self.coef[chosen], self.covariance[np.ix_(chosen, chosen)]
        return Significance.chi_squared(coef @ np.linalg.solve(covariance, coef), len(chosen))


@dataclass(frozen=True, slots=True, eq=False)
class LogisticFit(Regression):
    """The first coefficient is the intercept."""

    firth: bool = False

    @property
    def events_per_parameter(self) -> float:
        return min(self.events, self.n - self.events) / max(len(self.coef) - 1, 1)

    def linear_predictor(self, x: Array) -> Array:
        return np.asarray(self.coef[0] + x @ self.coef[1:])

    def risk(self, x: Array) -> Array:
        return expit(self.linear_predictor(x))


@dataclass(frozen=True, slots=True, eq=False)
class Baseline:
    """The cumulative hazard of one stratum at the mean covariates."""

    times: StoredArray
    cumulative_hazard: StoredArray
    follow_up: float
    stratum: str = ""

    def at(self, time: float) -> float:
        if time > self.follow_up:
            raise InputError(
                f"The horizon {time:g} is past the model's follow-up, which ends at "
                f"{self.follow_up:g}."
            )
        passed = np.searchsorted(self.times, time, side="right")
        return float(self.cumulative_hazard[passed - 1]) if passed else 0.0


@dataclass(frozen=True, slots=True, eq=False)
class HazardFit(Regression):
    method: Literal["cox", "fine-gray"]
    means: StoredArray
    baselines: tuple[Baseline, ...]
    score_statistic: float

    def linear_predictor(self, x: Array) -> Array:
        """The log hazard ratio against the training means."""
        return np.asarray((x - self.means) @ self.coef)

    def risk(self, x: Array, horizon: float, stratum: str = "") -> Array:
        """Cumulative incidence for Fine–Gray. For Cox, 1 − survival, as if nothing competed."""
        baseline = next((each for each in self.baselines if each.stratum == stratum), None)
        if baseline is None:
            raise InputError(f'The model has no stratum "{stratum}".')
        return np.asarray(-np.expm1(-baseline.at(horizon) * np.exp(self.linear_predictor(x))))
