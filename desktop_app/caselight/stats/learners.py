"""Whole procedures, from every feature to a risk, to hand to ``cross_validate``."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array, StoredArray
from caselight.stats.fits import LogisticFit
from caselight.stats.logistic import fit_logistic
from caselight.stats.naive_bayes import KernelBayes
from caselight.stats.outcome import Outcome
from caselight.stats.selection import forward_bayes, forward_logistic


@dataclass(frozen=True, slots=True, eq=False)
class Selected:
    """A model of some columns of the feature matrix. Call it with all the columns."""

    columns: tuple[int, ...]
    model: LogisticFit | KernelBayes
    fill: StoredArray
    """What stands in for a missing value of each chosen column: the training median, or NaN."""

    def __call__(self, x: Array) -> Array:
        chosen = x[:, list(self.columns)]
        return self.model.risk(np.where(np.isnan(chosen), self.fill, chosen))


def learn_forward_logistic(x: Array, outcome: Outcome, max_features: int = 3) -> Selected:
    """Only features that every training row has are candidates."""
    columns = forward_logistic(x, outcome.status, max_features)
    fit = fit_logistic(x[:, columns], outcome.status)
    return Selected(tuple(columns), fit, np.array([np.median(x[:, n]) for n in columns]))


def learn_forward_bayes(x: Array, outcome: Outcome, max_features: int = 3) -> Selected:
    columns = forward_bayes(x, outcome.status, max_features)
    model = KernelBayes(x[:, columns], outcome.status)
    return Selected(tuple(columns), model, np.full(len(columns), np.nan))
