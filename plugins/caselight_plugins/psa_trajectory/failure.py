"""Stage 2: a Cox model of clinical failure, with salvage hormone therapy as it starts.

Nobody's effects are known, so the model is fitted to many of stage 1's draws and the fits are
pooled by Rubin's rules. The draws allow for each man's outcome; otherwise their noise would shrink
the coefficients and leave hormone therapy partly confounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.psa_trajectory.path import EFFECTS

if TYPE_CHECKING:
    from caselight_plugins.psa_trajectory.men import Spells

RIDGE = 0.25
"""A prior SD of 2 for each SD of a term keeps a small cohort's coefficients finite."""
_IMPUTATIONS = 60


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


def fit_stage_two(effects: Array, spells: "Spells", progress: Progress = SILENT) -> StageTwo:
    """``effects`` are stage 1's draws."""
    from caselight.stats.cox import fit_cox

    terms, fits = (*EFFECTS, *spells.terms), list[StageTwo]()
    for draw in np.linspace(0, len(effects) - 1, _IMPUTATIONS).astype(int):
        progress.update(len(fits) / _IMPUTATIONS, "Fitting the Cox model")
        x = np.c_[effects[draw, spells.men], spells.covariates]
        fit = fit_cox(x, spells.outcome, terms, ridge=RIDGE)
        (baseline,) = fit.baselines
        years = np.r_[baseline.times, baseline.follow_up]
        hazard = np.r_[baseline.cumulative_hazard, baseline.cumulative_hazard[-1]]
        fits.append(StageTwo(terms, fit.coef, fit.covariance, fit.means, years, hazard))
    return _pooled(fits)


def _pooled(fits: Sequence[StageTwo]) -> StageTwo:
    coef, within, means, hazard = (
        np.mean([getattr(fit, part) for fit in fits], axis=0)
        for part in ("coef", "covariance", "means", "cumulative_hazard")
    )
    between = np.cov([fit.coef for fit in fits], rowvar=False)
    covariance = within + (1 + 1 / len(fits)) * between
    return StageTwo(fits[0].names, coef, covariance, means, fits[0].years, hazard)
