"""Harrell's and Uno's C. Competing events are censored."""

import math
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.stats.accuracy import require_scores
from caselight.stats.curves import Counts, previous, ratio
from caselight.stats.estimates import Estimate
from caselight.stats.outcome import Outcome


@dataclass(frozen=True, slots=True)
class Concordance:
    """The standard error is the infinitesimal jackknife's. Pairs are weighted for Uno's C."""

    c: Estimate
    concordant: float
    discordant: float
    tied: float
    """In score alone. These pairs count one half."""
    tied_in_time: float
    """Two events at one time, with different scores. They do not count."""
    tied_in_both: float


def harrell_c(score: Array, outcome: Outcome) -> Concordance:
    return _concordance(score, outcome, outcome.happened.astype(float))


def uno_c(score: Array, outcome: Outcome, horizon: float) -> Concordance:
    """Events up to the horizon, each weighted by the inverse square of the censoring curve."""
    counts = Counts.of(outcome)
    others = ratio(counts.censored + counts.competing, counts.at_risk - counts.events)
    uncensored = previous(np.cumprod(1 - others), 1)[counts.slot]
    return _concordance(
        score, outcome, (outcome.happened & (outcome.times <= horizon)) / uncensored**2
    )


def _concordance(score: Array, outcome: Outcome, weight: Array) -> Concordance:
    outcome.require_events()
    outcome.require_whole_follow_up()
    rank = np.unique(require_scores(score), return_inverse=True)[1]
    # Someone censored at the time of an event outlived it.
    moment = 2 * np.unique(outcome.times, return_inverse=True)[1] + ~outcome.happened
    as_event = weight[:, None] * _compare_with_earlier(-moment, rank, np.ones(len(rank)))
    as_survivor = _compare_with_earlier(moment, rank, weight)[:, ::-1]
    concordant, tied, discordant = as_event.sum(axis=0).tolist()
    in_both = _pairs_alike(moment * len(rank) + rank, weight)
    simultaneous = _pairs_alike(moment, weight) - in_both, in_both
    if not (pairs := concordant + tied + discordant):
        return Concordance(Estimate(math.nan), 0, 0, 0, *simultaneous)
    c = (concordant + tied / 2) / pairs
    influence = (as_event + as_survivor) @ (np.array([1, 0.5, 0]) - c) / pairs
    within = Estimate.normal(c, float(np.linalg.norm(influence)), (0.0, 1.0))
    return Concordance(
        Estimate(c, within.se, within.low, within.high), concordant, discordant, tied, *simultaneous
    )


def _pairs_alike(key: Array, weight: Array) -> float:
    _, group, sizes = np.unique(key, return_inverse=True, return_counts=True)
    return float(weight @ (sizes[group] - 1) / 2)


def _compare_with_earlier(moment: Array, rank: Array, weight: Array) -> Array:
    """Per row, the weight of earlier rows with a lower, an equal and a higher rank.

    In time order the earlier rows are a prefix, which is one block for each bit of its length.
    """
    order, n = np.argsort(moment), len(rank)
    earlier = np.searchsorted(moment[order], moment)
    result = np.zeros((n, 3))
    for bit in range(n.bit_length()):
        keys = (np.arange(n) >> bit) * n + rank[order]
        by_key = np.argsort(keys)
        running = np.r_[0, np.cumsum(weight[order][by_key])]
        rows = np.flatnonzero(earlier >> bit & 1)
        block = ((earlier[rows] >> bit) - 1) * n
        edges = np.column_stack([block, block + rank[rows], block + rank[rows] + 1, block + n])
        result[rows] += np.diff(running[np.searchsorted(keys[by_key], edges)])
    return result
