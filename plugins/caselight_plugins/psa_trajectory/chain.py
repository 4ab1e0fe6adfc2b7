"""One chain of stage 1's sampler: Metropolis within Gibbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from caselight.models.markers import MarkerSeries
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress
from caselight_plugins.psa_trajectory import kernels
from caselight_plugins.psa_trajectory.dropout import Dropout, FollowUp
from caselight_plugins.psa_trajectory.path import EFFECTS, WEAK_PRIOR, Population

MEAN_PRIOR_SD, WISHART_DEGREES, WISHART_SCALE = 3.0, 6, 0.5
NOISE_PRIOR_MEAN, NOISE_PRIOR_SD = np.array([-1.5, 0.0]), np.array([1.0, 0.5])
PAIRS = tuple(combinations(range(4), 2))
PARAMETERS = (
    *(f"mean_{name}" for name in EFFECTS),
    *(f"sd_{name}" for name in EFFECTS),
    *(f"correlation_{EFFECTS[a]}_{EFFECTS[b]}" for a, b in PAIRS),
    "log_noise",
    "noise_slope",
    *(f"dropout_{name}" for name in EFFECTS),
)
DRAWS_A_RUN = 50
_WARM_UP = (25, 25, 50, 100, 200)
_JUMPS, _NOISE_MOVES = 2, 3


def parameters_of(mean: Array, covariance: Array, noise: Array, dropout: Array) -> Array:
    sd = np.sqrt(np.diag(covariance))
    correlations = [covariance[a, b] / sd[a] / sd[b] for a, b in PAIRS]
    return np.concatenate([mean, sd, correlations, noise, dropout])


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
    if not man:
        return WEAK_PRIOR.mean
    years, levels = man.years, np.log(man.values)
    at = levels.argmin()
    fall, rise = (levels[[0, -1]] - levels[at]) / np.maximum(
        np.abs(years[[0, -1]] - years[at]), 0.25
    )
    return np.array([levels[at], *np.log(np.maximum([fall, rise, years[at]], [0.3, 0.1, 0.25]))])


class Chain:
    """Given the men's follow-up it learns their population. Given a population it keeps it."""

    def __init__(
        self, visits: Visits, given: FollowUp | Population, random: np.random.Generator
    ) -> None:
        self.visits, self.random = visits, random
        self.dropout = Dropout(given, random) if isinstance(given, FollowUp) else None
        start = given if isinstance(given, Population) else WEAK_PRIOR
        men = len(visits.starts) - 1
        self._hazard: tuple[Array, Array, Array] = (np.zeros(4), np.zeros(men), np.zeros(men))
        # Chains start apart, so that R-hat can see whether they meet.
        self.mean = start.mean + (random.normal(0, 0.5, 4) if self.dropout else 0)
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
            covariance = np.linalg.inv(self.precision)
            trace.append(parameters_of(self.mean, covariance, self.noise, self._hazard[0]))
            if sweep % max(sweeps // DRAWS_A_RUN, 1) == 0:
                draws.append(self.effects.copy())
        return np.array(trace), np.array(draws)

    def _aim(self, centres: Array, covariances: Array) -> None:
        self.centres, self.roots = centres, np.linalg.cholesky(covariances)
        self.shapes = np.linalg.inv(covariances)

    def _fits(self, effects: Array, noise: Array) -> Array:
        return kernels.fits(effects, self.visits.rows, self.visits.starts, noise)

    def _sweep(self, learning_rate: float) -> None:
        self._move_men(learning_rate, _JUMPS)
        if dropout := self.dropout:
            dropout.move(self.effects, is_learning=learning_rate > 0)
            self._hazard = dropout.coef[:4], dropout.failed, dropout.exposure
            self._draw_population()
            for _ in range(_NOISE_MOVES):
                self._move_noise()

    def _move_men(self, learning_rate: float, jumps: int) -> None:
        kernels.move_men(
            *(self.effects, self.fit, self.visits.rows, self.visits.starts, self.noise),
            *(self.mean, self.precision, *self._hazard),
            *(self.centres, self.roots, self.shapes, self.log_strides),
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
