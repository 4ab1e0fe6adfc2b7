"""AUC, Brier score and IPA, for a binary outcome or at a horizon, and paired differences.

A higher score always means a higher risk: the direction is never flipped.
"""

import math
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.curves import ratio
from caselight.stats.estimates import Estimate
from caselight.stats.horizon import AtHorizon, totals_by
from caselight.stats.outcome import Outcome

_CELLS_PER_BATCH = 50_000


@dataclass(frozen=True, slots=True, eq=False)
class Roc:
    """From the highest threshold down. Positive means at or above the threshold."""

    thresholds: Array
    sensitivity: Array
    specificity: Array


@dataclass(frozen=True, slots=True, eq=False)
class Replicates:
    """A measure over the same resamples for every score, so that differences are paired."""

    auc: Array
    brier: Array
    ipa: Array


def require_scores(score: Array) -> Array:
    score = np.asarray(score, dtype=float)
    if not np.isfinite(score).all():
        raise InputError("A score is missing or infinite.")
    return score


def require_probabilities(risk: Array) -> Array:
    risk = require_scores(risk)
    if ((risk < 0) | (risk > 1)).any():
        raise InputError(
            f"This measure needs probabilities, but the score runs from {risk.min():g} to "
            f"{risk.max():g}. Map a relative score to risks on training data first."
        )
    return risk


def auc(score: Array, outcome: Outcome, horizon: float | None = None) -> Estimate:
    """With DeLong's variance, or at a horizon that of Blanche et al. (2013)."""
    seen = AtHorizon(outcome, horizon)
    value, influence = _auc(score, seen)
    se = _auc_se(influence, seen)
    within = Estimate.normal(value, se, (0.0, 1.0))
    return Estimate(value, se, within.low, within.high, Estimate.normal(value - 0.5, se).p)


def auc_difference(
    score: Array, reference: Array, outcome: Outcome, horizon: float | None = None
) -> Estimate:
    seen = AtHorizon(outcome, horizon)
    (first, influence), (second, other) = _auc(score, seen), _auc(reference, seen)
    return Estimate.normal(first - second, _auc_se(influence - other, seen))


def brier(risk: Array, outcome: Outcome, horizon: float | None = None) -> Estimate:
    seen = AtHorizon(outcome, horizon)
    return _weighted_mean(_squared_error(risk, seen), seen, (0.0, 1.0))


def brier_difference(
    risk: Array, reference: Array, outcome: Outcome, horizon: float | None = None
) -> Estimate:
    seen = AtHorizon(outcome, horizon)
    return _weighted_mean(_squared_error(risk, seen) - _squared_error(reference, seen), seen)


def ipa(risk: Array, outcome: Outcome, horizon: float | None = None) -> float:
    """The index of prediction accuracy: 1 is perfect, 0 no better than the cohort's own rate."""
    seen = AtHorizon(outcome, horizon)
    return float(
        _resampled_brier(_squared_error(risk, seen)[None], seen, seen.weights[None])[1][0, 0]
    )


def roc(score: Array, outcome: Outcome, horizon: float | None = None) -> Roc:
    seen = AtHorizon(outcome, horizon)
    levels, rank = np.unique(require_scores(score), return_inverse=True)
    found, false = (
        np.r_[0, mass[0, ::-1].cumsum() / mass.sum()]
        for mass in _masses(rank, seen, seen.weights[None])
    )
    return Roc(np.r_[np.inf, levels[::-1]], found, 1 - false)


def bootstrap(
    scores: Array,
    outcome: Outcome,
    horizon: float | None = None,
    replicates: int = 1000,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Replicates:
    """``scores`` has a row per score, as has each result. Each resample has its own weights."""
    seen, n, scores = AtHorizon(outcome, horizon), len(outcome), np.atleast_2d(scores)
    # A score is often also the reference, and its own risk.
    firsts: dict[bytes, int] = {}
    places = [firsts.setdefault(score.tobytes(), len(firsts)) for score in scores]
    scores = require_scores(scores[np.unique(places, return_index=True)[1]])
    ranks = [np.unique(score, return_inverse=True)[1] for score in scores]
    errors, results = (seen.cases - scores) ** 2, np.empty((3, len(scores), replicates))
    random, batch = np.random.default_rng(seed), max(1, _CELLS_PER_BATCH // n)
    for start in range(0, replicates, batch):
        progress.update(start / replicates, "Resampling")
        size = min(batch, replicates - start)
        drawn = random.integers(n, size=(size, n)) + n * np.arange(size)[:, None]
        weights = seen.resampled_weights(np.bincount(drawn.ravel(), None, size * n).reshape(-1, n))
        done = results[..., start : start + size]
        with np.errstate(invalid="ignore", divide="ignore"):
            done[1:] = _resampled_brier(errors, seen, weights)
            for index, rank in enumerate(ranks):
                cases, controls = _masses(rank, seen, weights)
                area = (cases * _below(controls)).sum(axis=1) / cases.sum(axis=1)
                done[0, index] = area / controls.sum(axis=1)
    return Replicates(*results[:, places])


def percentile_interval(value: float, replicates: Array) -> Estimate:
    """Resamples in which the measure is undefined, for want of a case, are left out."""
    defined = replicates[np.isfinite(replicates)]
    if len(defined) < 2:
        return Estimate(value)
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    se = float(defined.std(ddof=1))
    return Estimate(value, se, low, high, Estimate.normal(value, se).p)


def _masses(rank: Array, seen: AtHorizon, weights: Array) -> tuple[Array, Array]:
    """The weight of the cases, and of the controls, at each distinct score."""
    levels = int(rank.max()) + 1
    both = totals_by(rank + levels * seen.cases, weights, 2 * levels)
    return both[:, levels:], both[:, :levels]


def _below(mass: Array) -> Array:
    return np.asarray(mass.cumsum(axis=-1) - mass / 2)


def _auc(score: Array, seen: AtHorizon) -> tuple[float, Array]:
    rank = np.unique(require_scores(score), return_inverse=True)[1]
    cases, controls = (mass[0] for mass in _masses(rank, seen, seen.weights[None]))
    outranked, outranking = _below(controls) / controls.sum(), 1 - _below(cases) / cases.sum()
    value = float(cases @ outranked / cases.sum())
    placed = np.where(
        seen.cases,
        (outranked[rank] - value) / cases.sum(),
        (outranking[rank] - value) / controls.sum(),
    )
    return value, seen.influence(len(rank) * seen.weights * placed)


def _auc_se(influence: Array, seen: AtHorizon) -> float:
    n = len(influence)
    if not seen.binary:
        return float(influence.std(ddof=1) / math.sqrt(n))
    peers = np.where(seen.cases, seen.cases.sum(), n - seen.cases.sum())
    if peers.min() < 2:
        return math.nan
    return math.sqrt((influence**2 * peers / (peers - 1)).sum()) / n


def _squared_error(risk: Array, seen: AtHorizon) -> Array:
    return np.asarray((seen.cases - require_probabilities(risk)) ** 2)


def _weighted_mean(
    values: Array, seen: AtHorizon, limits: tuple[float, float] = (-1.0, 1.0)
) -> Estimate:
    terms = seen.weights * values
    se = seen.influence(terms).std(ddof=1) / math.sqrt(len(terms))
    return Estimate.normal(terms.mean(), se, limits)


def _resampled_brier(errors: Array, seen: AtHorizon, weights: Array) -> tuple[Array, Array]:
    """The Brier score and IPA, by row of squared errors and row of weights."""
    # BLAS would wake its threads for each of these short sums, and wait for them.
    error = np.einsum("si,ri->sr", errors, weights) / errors.shape[1]
    rate = (weights * seen.cases).mean(axis=1)
    null = rate * (1 - rate)
    return error, np.where(null > 1e-12, 1 - ratio(error, null), np.nan)
