"""Why a man's values stop: the hazard of failure, as stage 1 needs it.

Men whose PSA rises fast fail early and leave few values. Without this term their rises are drawn
towards everyone else's, and the typical rise comes out too low.
"""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight_plugins.psa_trajectory.men import Men
from caselight_plugins.psa_trajectory.path import WEAK_PRIOR

COEF_PRIOR_SD = 2.0
RATE_PRIOR = 0.01
"""The shape and the rate of each period's gamma prior."""
_MOST_PERIODS, _FAILURES_A_PERIOD = 20, 10
_PULLS = (1.0, 0.7, 0.4, 0.1)
"""Shares of a Newton step. With few failures the curvature varies, and only short steps pass."""


@dataclass(frozen=True, slots=True, eq=False)
class FollowUp:
    """A row for each spell. The baseline hazard is constant within each period."""

    men: Array
    covariates: Array
    """Standardised."""
    failed: Array
    years: Array
    """At risk, with a column for each period."""
    failures: Array
    """In each period."""

    @classmethod
    def of(cls, men: Men) -> "FollowUp":
        spells = men.spells()
        failed, stops = spells.outcome.happened, spells.outcome.times
        periods = int(np.clip(failed.sum() // _FAILURES_A_PERIOD, 2, _MOST_PERIODS))
        inner = np.quantile(stops[failed], np.arange(1, periods) / periods)
        edges = np.unique(np.r_[0, inner, stops.max()])
        since = np.maximum(np.asarray(spells.outcome.start)[:, None], edges[:-1])
        years = np.maximum(np.minimum(stops[:, None], edges[1:]) - since, 0)
        failures = np.bincount(np.searchsorted(edges[1:], stops[failed]), minlength=len(edges) - 1)
        centred = spells.covariates - spells.covariates.mean(axis=0)
        covariates = centred / np.maximum(centred.std(axis=0), 1e-12)
        return cls(spells.men, covariates, failed.astype(float), years, failures)


class Dropout:
    """One chain's coefficients: those of the four effects, then the covariates'."""

    def __init__(self, follow_up: FollowUp, random: np.random.Generator) -> None:
        self._rows, self._random = follow_up, random
        self._x = np.c_[np.zeros((len(follow_up.men), 4)), follow_up.covariates]
        self._shapes = follow_up.failures + RATE_PRIOR
        self.coef = random.normal(0, 0.3, self._x.shape[1])
        self._root: Array = np.eye(len(self.coef))
        self.failed: Array = np.bincount(follow_up.men, follow_up.failed)
        self.exposure: Array = np.zeros(len(self.failed))
        """Each man's cumulative hazard, were his effects all zero."""

    def move(self, effects: Array, is_learning: bool) -> None:
        """The coefficients by a Langevin step with the rates integrated out, then the rates."""
        rows = self._rows
        self._x[:, :4] = effects[rows.men] - WEAK_PRIOR.mean
        if is_learning:
            self._root = np.linalg.cholesky(np.linalg.inv(self._information()))
        here, slope, ratios = self._at(self.coef)
        pull = _PULLS[self._random.integers(len(_PULLS))]
        spread, step = np.sqrt(pull * (2 - pull)), self._random.standard_normal(len(self.coef))
        moved = pull * slope + spread * step
        there, slope_there, ratios_there = self._at(trial := self.coef + self._root @ moved)
        back = (moved + pull * slope_there) / spread
        # Far from the peak the way back is so unlikely that a chain would never start.
        gain = there - here + max(0.5 * (step @ step - back @ back), 0 if is_learning else -np.inf)
        if -self._random.standard_exponential() < gain:
            self.coef, ratios = trial, ratios_there
        rates = self._random.standard_gamma(self._shapes) / (ratios @ rows.years + RATE_PRIOR)
        others = rows.covariates @ self.coef[4:] - WEAK_PRIOR.mean @ self.coef[:4]
        self.exposure = np.bincount(rows.men, rows.years @ rates * np.exp(others))

    def _at(self, coef: Array) -> tuple[float, Array, Array]:
        """The log posterior, its gradient in the proposal's coordinates, and each hazard ratio."""
        rows, log_ratios = self._rows, self._x @ coef
        ratios = np.exp(np.minimum(log_ratios, 300))
        totals, prior = ratios @ rows.years + RATE_PRIOR, coef / COEF_PRIOR_SD**2
        density = rows.failed @ log_ratios - self._shapes @ np.log(totals) - 0.5 * coef @ prior
        gradient = (rows.failed - ratios * (rows.years @ (self._shapes / totals))) @ self._x - prior
        return float(density), gradient @ self._root, ratios

    def _information(self) -> Array:
        shares = self._at(self.coef)[2][:, None] * self._rows.years
        shares /= shares.sum(axis=0) + RATE_PRIOR
        means, x = shares.T @ self._x, self._x
        within = (x.T * (shares @ self._shapes)) @ x - (means.T * self._shapes) @ means
        return np.asarray(within + np.eye(len(self.coef)) / COEF_PRIOR_SD**2)
