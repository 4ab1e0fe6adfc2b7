"""The posterior of one man's path, and the forecasts that follow from it.

Sequential Monte Carlo carries draws from the prior to the posterior. Unlike one chain it keeps
every place where the nadir could lie, and it needs no compiled code.
"""

from dataclasses import dataclass

import numpy as np

from caselight.models.kinetics import PHOENIX_RISE, after_treatment, lowest, rises
from caselight.models.markers import FittedPath, MarkerSeries
from caselight.runtime.arrays import Array
from caselight_plugins.psa_trajectory.path import Population, log_noise_at, log_path

PARTICLES = 3000
TEST_INTERVAL_YEARS = 0.5
_MOVES, _LAST_MOVES, _MAX_STAGES = 4, 12, 60


@dataclass(frozen=True, slots=True, eq=False)
class Posterior:
    series: MarkerSeries
    effects: Array
    log_noise: Array
    noise_slope: float

    @property
    def has_passed(self) -> bool:
        """The latest value is at nadir + 2 or above."""
        return rises(after_treatment(self.series) or self.series.readings)[-1][1] >= PHOENIX_RISE

    def band(self, until_years: float) -> FittedPath:
        years = np.linspace(0, until_years, 80)
        levels = np.sort(log_path(self.effects[::3], years), axis=0)
        low, median, high = levels[(np.array([0.025, 0.5, 0.975]) * len(levels)).astype(int)]
        return FittedPath(years, *np.exp(np.clip([median, low, high], -20, 20)))

    def phoenix_risks(self, horizons_years: tuple[float, ...]) -> list[float]:
        """That a six-monthly test, noise and all, reads 2 ng/mL above the lowest before it."""
        if self.has_passed:
            return [1.0] * len(horizons_years)
        seen = after_treatment(self.series) or self.series.readings
        ahead = TEST_INTERVAL_YEARS * np.arange(1, max(horizons_years) / TEST_INTERVAL_YEARS + 1)
        level = log_path(self.effects, seen[-1].years + ahead)
        noise = np.exp(log_noise_at(level, self.log_noise[:, None], self.noise_slope))
        tests = np.exp(np.minimum(np.random.default_rng(0).normal(level, noise), 20))
        nadir = np.minimum(np.minimum.accumulate(tests, axis=1), lowest(seen).value)
        passed = tests >= nadir + PHOENIX_RISE
        return [float(passed[:, ahead <= years].any(axis=1).mean()) for years in horizons_years]


def log_likelihood(series: MarkerSeries, draws: Array, noise_slope: float) -> Array:
    """Each row of ``draws`` is the four effects, then the log noise."""
    level = log_path(draws, series.years)
    log_sd = log_noise_at(level, draws[:, 4:], noise_slope)
    residual = (np.log(series.values) - level) * np.exp(-log_sd)
    terms = -0.5 * residual**2 - log_sd
    if (unseen := series.below_limit).any():
        from scipy.special import log_ndtr

        terms[:, unseen] = log_ndtr(residual[:, unseen])
    return np.asarray(terms @ np.ones(len(series)))


def posterior_of(series: MarkerSeries, population: Population, seed: int = 0) -> Posterior:
    random = np.random.default_rng(seed)
    centre = np.r_[population.mean, population.log_noise]
    root = np.diag([0, 0, 0, 0, population.log_noise_sd])
    root[:4, :4] = np.linalg.cholesky(population.covariance)

    def fit_of(standard: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            found = log_likelihood(series, centre + standard @ root.T, population.noise_slope)
        return np.asarray(np.fmax(found, -1e300))

    # In these coordinates the prior is a standard normal.
    standard = random.standard_normal((PARTICLES, 5))
    fit, heat, stride = fit_of(standard), 0.0, 0.6
    for stage in range(1, _MAX_STAGES + 1):
        step = 1 - heat if stage == _MAX_STAGES else _step_that_keeps_half(fit, 1 - heat)
        is_last, heat = step == 1 - heat, heat + step
        kept = resampled(np.exp(step * (fit - fit.max())), random)
        standard, fit = standard[kept], fit[kept]
        for _ in range(_LAST_MOVES if is_last else _MOVES):
            # The difference of two other draws has the posterior's own shape and scale.
            first, second = random.integers(PARTICLES, size=(2, PARTICLES))
            reach = stride * np.exp(random.uniform(-1, 0.7, (PARTICLES, 1)))
            trial = standard + reach * (standard.take(first, 0) - standard.take(second, 0))
            trial_fit = fit_of(trial)
            gain = heat * (trial_fit - fit) - 0.5 * (trial**2 - standard**2) @ np.ones(5)
            moved = -random.standard_exponential(PARTICLES) < gain
            standard[moved], fit[moved] = trial[moved], trial_fit[moved]
            stride *= np.exp(moved.mean() - 0.3)
        if is_last:
            break
    draws = centre + standard @ root.T
    return Posterior(series, draws[:, :4], draws[:, 4], population.noise_slope)


def resampled(weights: Array, random: np.random.Generator) -> Array:
    marks = (random.random() + np.arange(len(weights))) / len(weights)
    rows = np.searchsorted(np.cumsum(weights) / weights.sum(), marks)
    return np.asarray(np.minimum(rows, len(weights) - 1))


def _step_that_keeps_half(fit: Array, step: float) -> float:
    """The largest step towards the posterior that leaves about half the draws effective."""
    below_best = fit - fit.max()
    for _ in range(200):
        weights = np.exp(step * below_best)
        if weights.sum() ** 2 >= 0.4 * len(fit) * (weights @ weights):
            break
        step *= 0.7
    return step
