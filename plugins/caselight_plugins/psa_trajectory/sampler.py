"""Stage 1: the hierarchical model of a cohort's paths, sampled until its chains agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from caselight.models.markers import MarkerSeries
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import thread_map
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.psa_trajectory.chain import DRAWS_A_RUN, PAIRS, Chain, Visits
from caselight_plugins.psa_trajectory.dropout import FollowUp
from caselight_plugins.psa_trajectory.men import Men
from caselight_plugins.psa_trajectory.path import Population

CHAINS = 4
GOAL_R_HAT, GOAL_ESS = 1.02, 400
MOST_SWEEPS = 32_000
_FIRST_ROUND = 500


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
        for (a, b), value in zip(PAIRS, values[8:14], strict=True):
            correlation[a, b] = correlation[b, a] = value
        covariance = correlation * np.outer(values[4:8], values[4:8])
        return Population(values[:4], covariance, float(values[14]), float(values[15]))

    def reaches(self, r_hat: float, ess: float) -> bool:
        return bool(self.r_hat.max() <= r_hat and self.ess.min() >= ess)


def diagnose(trace: Array) -> tuple[Array, Array]:
    """Rank-normalised split R-hat and bulk effective sample size, for each parameter."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    return array_stats.rhat(trace, **axes), array_stats.ess(trace, method="bulk", **axes)


def sample(
    men: Men,
    seed: int = 0,
    progress: Progress = SILENT,
    goal: tuple[float, float] = (GOAL_R_HAT, GOAL_ESS),
    most_sweeps: int = MOST_SWEEPS,
    chain_count: int = CHAINS,
) -> StageOne:
    """Runs until the goal for R-hat and effective size is met, or the sweeps run out."""
    visits, follow_up = Visits.of(men.series), FollowUp.of(men)
    randoms = (np.random.default_rng([seed, n]) for n in range(chain_count))
    chains = [Chain(visits, follow_up, random) for random in randoms]
    progress.update(0, "Warming up the sampler")
    thread_map(partial(Chain.warm_up, progress=progress), chains)
    traces, draws, done = [], [], 0
    while True:
        sweeps = min(max(_FIRST_ROUND, done // 2), most_sweeps - done)
        ran = thread_map(partial(Chain.run, sweeps=sweeps, progress=progress), chains)
        traces.append(np.array([trace for trace, _ in ran]))
        draws += [effects.astype(np.float32) for _, effects in ran]
        trace, done = np.concatenate(traces, axis=1), done + sweeps
        # The draws that are kept stay as many, spread over all the rounds.
        kept = np.concatenate([each[:: len(traces)] for each in draws]).astype(float)
        found = StageOne(trace, kept, *diagnose(trace))
        if found.reaches(*goal) or done == most_sweeps:
            return found
        share = min(max(found.ess.min() / goal[1], done / most_sweeps), 0.95)
        progress.update(share, f"Sampling: effective size {found.ess.min():.0f}")


def draws_given(men: Sequence[MarkerSeries], population: Population, seed: int = 0) -> Array:
    """Each man's effects under a population that his values do not change."""
    chain = Chain(Visits.of(men), population, np.random.default_rng(seed))
    chain.warm_up(SILENT)
    return np.concatenate([chain.run(DRAWS_A_RUN * 2, SILENT)[1] for _ in range(4)])
