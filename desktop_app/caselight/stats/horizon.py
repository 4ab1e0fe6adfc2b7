"""An outcome as it stands at one horizon, weighted for those lost to censoring."""

import numpy as np

from caselight.runtime.arrays import Array
from caselight.stats.curves import Counts, previous, ratio
from caselight.stats.outcome import CENSORED, Outcome


class AtHorizon:
    """Cases have the event by the horizon. Controls are free of it past the horizon, or had a
    competing event by then. Those censored earlier weigh nothing, and the rest stand in for them.

    A binary outcome is the case in which nobody is censored.
    """

    def __init__(self, outcome: Outcome, horizon: float | None = None) -> None:
        outcome.require_horizon(horizon)
        self.binary = horizon is None
        if horizon is None:
            outcome, horizon = Outcome(outcome.status, np.where(outcome.happened, 0, 1)), 0
        beyond = outcome.times > horizon
        # Everything after the horizon is one last time, at which nobody is censored.
        self._outcome = Outcome(
            np.where(beyond, 2, outcome.status),
            np.where(beyond, outcome.times.max(), outcome.times),
        )
        self._counts = Counts.of(self._outcome)
        self._known = self._outcome.status != CENSORED
        self.cases = self._outcome.happened
        self.weights = self.resampled_weights(np.ones((1, len(outcome))))[0]

    def resampled_weights(self, copies: Array) -> Array:
        """Each row of ``copies`` says how often each patient was drawn."""
        slot, times = self._counts.slot, len(self._counts.times)
        leaving = totals_by(slot, copies, times)
        censored = totals_by(slot[~self._known], copies[:, ~self._known], times)
        remaining = copies.sum(axis=1, keepdims=True) - leaving.cumsum(axis=1)
        # At a tied time events leave first.
        uncensored = np.cumprod(1 - ratio(censored, remaining + censored), axis=1)
        return np.asarray(copies * self._known * ratio(1, previous(uncensored, 1))[:, slot])

    def influence(self, terms: Array) -> Array:
        """Each patient's influence on the mean of weighted ``terms``, also through the weights."""
        by_time = np.bincount(self._counts.slot, terms, len(self._counts.times))
        later = (by_time.sum() - by_time.cumsum())[:, None]
        through_weights = self._counts.censoring_integral(later, self._outcome)[:, 0]
        return np.asarray(terms - terms.mean() + through_weights)


def totals_by(bins: Array, values: Array, count: int) -> Array:
    """Each row of ``values`` added up by bin."""
    flat = (bins + count * np.arange(len(values))[:, None]).ravel()
    return np.bincount(flat, values.ravel(), count * len(values)).reshape(len(values), count)
