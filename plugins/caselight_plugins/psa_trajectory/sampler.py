"""Stage 1: the hierarchical model of a cohort's paths, by Metropolis within Gibbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from caselight.models.markers import MarkerSeries
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import thread_map
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.psa_trajectory import kernels
from caselight_plugins.psa_trajectory.path import EFFECTS, WEAK_PRIOR, Population

CHAINS = 4
GOAL_R_HAT, GOAL_ESS = 1.02, 400
MEAN_PRIOR_SD, WISHART_DEGREES, WISHART_SCALE = 3.0, 6, 0.5
NOISE_PRIOR_MEAN, NOISE_PRIOR_SD = np.array([-1.5, 0.0]), np.array([1.0, 0.5])
_PAIRS = tuple(combinations(range(4), 2))
PARAMETERS = (
    *(f"mean_{name}" for name in EFFECTS),
    *(f"sd_{name}" for name in EFFECTS),
    *(f"correlation_{EFFECTS[a]}_{EFFECTS[b]}" for a, b in _PAIRS),
    "log_noise",
    "noise_slope",
)
_WARM_UP = (25, 25, 50, 100, 200)
_ROUND, _DRAWS_KEPT, _JUMPS, _NOISE_MOVES = 500, 50, 2, 3


@dataclass(frozen=True, slots=True, eq=False)
class StageOne:
    trace: Array
    """By chain, sweep and ``PARAMETERS``."""
    effects: Array
    """By draw, man and effect."""
    r_hat: Array
    ess: Array

    @property
    def population(self) -> Population:
        values = self.trace.mean(axis=(0, 1))
        correlation = np.eye(4)
        for (a, b), value in zip(_PAIRS, values[8:14], strict=True):
            correlation[a, b] = correlation[b, a] = value
        covariance = correlation * np.outer(values[4:8], values[4:8])
        return Population(values[:4], covariance, float(values[14]), float(values[15]))

    def reaches(self, r_hat: float, ess: float) -> bool:
        return bool(self.r_hat.max() <= r_hat and self.ess.min() >= ess)


def parameters_of(mean: Array, covariance: Array, noise: Array) -> Array:
    sd = np.sqrt(np.diag(covariance))
    return np.concatenate([mean, sd, [covariance[a, b] / sd[a] / sd[b] for a, b in _PAIRS], noise])


def diagnose(trace: Array) -> tuple[Array, Array]:
    """Rank-normalised split R-hat and bulk effective sample size, for each parameter."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    return array_stats.rhat(trace, **axes), array_stats.ess(trace, method="bulk", **axes)


def sample(
    men: Sequence[MarkerSeries],
    seed: int = 0,
    progress: Progress = SILENT,
    goal: tuple[float, float] = (GOAL_R_HAT, GOAL_ESS),
    max_sweeps: int = 10_000,
) -> StageOne:
    """Runs until the goal for R-hat and effective size is met, or the sweeps run out."""
    visits = Visits.of(men)
    chains = [Chain(visits, np.random.default_rng([seed, n])) for n in range(CHAINS)]
    progress.update(0, "Warming up the sampler")
    thread_map(lambda chain: chain.warm_up(progress), chains)
    traces, draws = [], []
    while True:
        ran = thread_map(lambda chain: chain.run(min(_ROUND, max_sweeps), progress), chains)
        traces.append(np.array([trace for trace, _ in ran]))
        draws += [effects.astype(np.float32) for _, effects in ran]
        trace = np.concatenate(traces, axis=1)
        # The draws that are kept stay as many, spread over all the rounds.
        kept = np.concatenate([each[:: len(traces)] for each in draws]).astype(float)
        found = StageOne(trace, kept, *diagnose(trace))
        if found.reaches(*goal) or trace.shape[1] >= max_sweeps:
            return found
        done = max(found.ess.min() / goal[1], trace.shape[1] / max_sweeps)
        progress.update(min(done, 0.95), f"Sampling: effective size {found.ess.min():.0f}")


def draws_given(men: Sequence[MarkerSeries], population: Population, seed: int = 0) -> Array:
    """Each man's effects under a population that his values do not change."""
    chain = Chain(Visits.of(men), np.random.default_rng(seed), population)
    chain.warm_up(SILENT)
    return np.concatenate([chain.run(_DRAWS_KEPT * 2, SILENT)[1] for _ in range(4)])


@dataclass(frozen=True, slots=True, eq=False)
class Visits:
    rows: Array
    starts: Array
    first_guess: Array

    @classmethod
    def of(cls, men: Sequence[MarkerSeries]) -> "Visits":
        rows = [(r.years, np.log(r.value), r.below_limit) for man in men for r in man.readings]
        starts, guesses = np.cumsum([0, *map(len, men)]), np.array([_guess(man) for man in men])
        return cls(np.array(rows, dtype=float), starts, guesses)


def _guess(man: MarkerSeries) -> Array:
    """Straight lines through his lowest value. A chain started elsewhere can stay there."""
    years, levels = man.years, np.log(man.values)
    at = levels.argmin()
    fall, rise = (levels[[0, -1]] - levels[at]) / np.maximum(
        np.abs(years[[0, -1]] - years[at]), 0.25
    )
    return np.array([levels[at], *np.log(np.maximum([fall, rise, years[at]], [0.3, 0.1, 0.25]))])


class Chain:
    def __init__(
        self, visits: Visits, random: np.random.Generator, fixed: Population | None = None
    ) -> None:
        self.visits, self.random, self.learns = visits, random, fixed is None
        start, men = fixed or WEAK_PRIOR, len(visits.starts) - 1
        # Chains start apart, so that R-hat can see whether they meet.
        self.mean = start.mean + self.learns * random.normal(0, 0.5, 4)
        self.precision = np.asarray(np.linalg.inv(start.covariance))
        self.noise = self._first_noise = np.array([start.log_noise, start.noise_slope])
        self.effects = visits.first_guess + 0.2 * random.standard_normal((men, 4))
        self.fit = self._fits(self.effects, self.noise)
        self.log_strides = np.zeros(men)
        self._aim(self.effects.copy(), np.tile(0.1 * np.eye(4), (men, 1, 1)))
        levels = np.c_[np.ones(len(visits.rows)), visits.rows[:, 1]]
        self._noise_root = np.linalg.cholesky(np.linalg.inv(2 * levels.T @ levels + np.eye(2)))

    def warm_up(self, progress: Progress) -> None:
        """Each man's proposals learn his posterior's shape, and are then left alone."""
        # Under noise that starts wide and narrows, no man is caught on a minor peak.
        for wider in np.linspace(0.8, 0, 200):
            self.noise = self._first_noise + np.array([wider, 0])
            self.fit = self._fits(self.effects, self.noise)
            self._move_men(learning_rate=0.3, jumps=0)
        for sweeps in _WARM_UP:
            total, products = np.zeros_like(self.effects), np.zeros_like(self.roots)
            for _ in range(sweeps):
                progress.check()
                self._sweep(learning_rate=0.1)
                total += self.effects
                products += self.effects[:, :, None] * self.effects[:, None, :]
            centres = total / sweeps
            spread = products / sweeps - centres[:, :, None] * centres[:, None, :]
            # A man who has hardly moved keeps some of his earlier spread.
            self._aim(centres, spread + 5 / sweeps * self.roots @ self.roots.transpose(0, 2, 1))

    def run(self, sweeps: int, progress: Progress) -> tuple[Array, Array]:
        trace, draws = [], []
        for sweep in range(sweeps):
            progress.check()
            self._sweep(learning_rate=0.0)
            trace.append(parameters_of(self.mean, np.linalg.inv(self.precision), self.noise))
            if sweep % max(sweeps // _DRAWS_KEPT, 1) == 0:
                draws.append(self.effects.copy())
        return np.array(trace), np.array(draws)

    def _aim(self, centres: Array, covariances: Array) -> None:
        self.centres, self.roots = centres, np.linalg.cholesky(covariances)
        self.shapes = np.linalg.inv(covariances)

    def _fits(self, effects: Array, noise: Array) -> Array:
        return kernels.fits(effects, self.visits.rows, self.visits.starts, noise)

    def _sweep(self, learning_rate: float) -> None:
        self._move_men(learning_rate, _JUMPS)
        if self.learns:
            self._draw_population()
            for _ in range(_NOISE_MOVES):
                self._move_noise()

    def _move_men(self, learning_rate: float, jumps: int) -> None:
        kernels.move_men(
            *(self.effects, self.fit, self.visits.rows, self.visits.starts, self.noise),
            *(self.mean, self.precision, self.centres, self.roots, self.shapes, self.log_strides),
            *(learning_rate, jumps, self.random),
        )

    def _draw_population(self) -> None:
        """Normal and Wishart, each given the other."""
        men, prior = len(self.effects), np.eye(4) / MEAN_PRIOR_SD**2
        spread = np.linalg.inv(prior + men * self.precision)
        centre = spread @ (prior @ WEAK_PRIOR.mean + self.precision @ (np.ones(men) @ self.effects))
        self.mean = centre + np.linalg.cholesky(spread) @ self.random.standard_normal(4)
        apart = self.effects - self.mean
        scale = np.linalg.inv(WISHART_SCALE * np.eye(4) + apart.T @ apart)
        bartlett = np.tril(self.random.standard_normal((4, 4)), -1)
        bartlett += np.diag(np.sqrt(self.random.chisquare(WISHART_DEGREES + men - np.arange(4))))
        root = np.linalg.cholesky(scale) @ bartlett
        self.precision = root @ root.T

    def _move_noise(self) -> None:
        trial = self.noise + 1.7 * self._noise_root @ self.random.standard_normal(2)
        trial_fit = self._fits(self.effects, trial)
        there, here = ((np.array([trial, self.noise]) - NOISE_PRIOR_MEAN) / NOISE_PRIOR_SD) ** 2
        gain = trial_fit.sum() - self.fit.sum() - 0.5 * (there.sum() - here.sum())
        if -self.random.standard_exponential() < gain:
            self.noise, self.fit = trial, trial_fit
