"""Stage 2: a Cox model of clinical failure, with salvage hormone therapy as it starts.

Nobody's effects are known, so the model is fitted to many draws of them and the fits are pooled
by Rubin's rules. Each draw is weighted by the man's own outcome; without that, the noise in the
draws would shrink their coefficients and leave hormone therapy partly confounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.outcome import Outcome
from caselight_plugins.psa_trajectory.path import EFFECTS

HORMONES = "hormone_therapy"
_SETTLING, _IMPUTATIONS = 10, 60


@dataclass(frozen=True, slots=True, eq=False)
class StageTwo:
    """The terms are the effects, the baseline covariates, then hormone therapy if any had it."""

    names: tuple[str, ...]
    coef: Array
    covariance: Array
    means: Array
    years: Array
    cumulative_hazard: Array
    """At ``years`` and the ``means``. The last year is the end of follow-up."""

    def hazard_by(self, years: Array | float) -> Array:
        return np.asarray(
            np.r_[0, self.cumulative_hazard][np.searchsorted(self.years, years, "right")]
        )

    def log_ratio(self, effects: Array, covariates: Array) -> Array:
        """Without hormone therapy."""
        others = self.coef[4 : 4 + covariates.shape[-1]]
        return np.asarray(effects @ self.coef[:4] + covariates @ others - self.means @ self.coef)

    def risk(self, effects: Array, covariates: Array, now: float, ahead_years: float) -> Array:
        """Of a man with no failure by ``now``, over the draws along the first axis."""
        ratio = np.exp(np.minimum(self.log_ratio(effects, covariates), 50))
        so_far, by_then = self.hazard_by(np.array([now, now + ahead_years]))
        weights = np.exp(-so_far * (ratio - ratio.min(axis=0)))
        return np.asarray(np.average(-np.expm1((so_far - by_then) * ratio), 0, weights))


def intervals(outcome: Outcome, hormones_years: Array) -> tuple[Array, Array, Outcome]:
    """Follow-up cut where hormone therapy starts: each row's man, whether on it, and outcome."""
    treated = np.flatnonzero(hormones_years < outcome.times)
    men = np.r_[np.arange(len(outcome)), treated]
    status = np.r_[
        np.where(hormones_years < outcome.times, 0, outcome.status), outcome.status[treated]
    ]
    stop = np.r_[np.minimum(hormones_years, outcome.times), outcome.times[treated]]
    start = np.r_[np.zeros(len(outcome)), hormones_years[treated]]
    return men, np.arange(len(men)) >= len(outcome), Outcome(status, stop, start)


def fit_stage_two(
    effects: Array,
    covariates: Array,
    names: Sequence[str],
    outcome: Outcome,
    hormones_years: Array,
    seed: int = 0,
    progress: Progress = SILENT,
) -> StageTwo:
    """``effects`` are stage 1's draws. ``hormones_years`` is infinite for a man never treated."""
    from caselight.stats.cox import fit_cox

    random = np.random.default_rng(seed)
    men, on_hormones, rows = intervals(outcome, hormones_years)
    known = np.c_[covariates[men], on_hormones] if on_hormones.any() else covariates[men]
    terms = (*EFFECTS, *names, HORMONES)[: 4 + known.shape[1]]
    chosen, fits = effects.mean(axis=0), []
    for imputation in range(_SETTLING + _IMPUTATIONS):
        progress.update(imputation / (_SETTLING + _IMPUTATIONS), "Fitting the Cox model")
        fit = fit_cox(np.c_[chosen[men], known], rows, terms)
        (baseline,) = fit.baselines
        years = np.r_[baseline.times, baseline.follow_up]
        hazard = np.r_[baseline.cumulative_hazard, baseline.cumulative_hazard[-1]]
        fits.append(StageTwo(terms, fit.coef, fit.covariance, fit.means, years, hazard))
        coef = random.multivariate_normal(fit.coef, fit.covariance)
        exposure = fits[-1].hazard_by(rows.times) - fits[-1].hazard_by(np.asarray(rows.start))
        exposure = np.bincount(men, exposure * np.exp(known @ coef[4:] - fit.means @ coef))
        own = effects @ coef[:4]
        log_weights = outcome.happened * own - exposure * np.exp(own)
        picked = np.argmax(log_weights + random.gumbel(size=own.shape), axis=0)
        chosen = effects[picked, np.arange(len(outcome))]
    return _pooled(fits[_SETTLING:])


def _pooled(fits: Sequence[StageTwo]) -> StageTwo:
    coef, within, means, hazard = (
        np.mean([getattr(fit, part) for fit in fits], axis=0)
        for part in ("coef", "covariance", "means", "cumulative_hazard")
    )
    between = np.cov([fit.coef for fit in fits], rowvar=False)
    covariance = within + (1 + 1 / len(fits)) * between
    return StageTwo(fits[0].names, coef, covariance, means, fits[0].years, hazard)
