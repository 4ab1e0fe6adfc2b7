"""Naive Bayes with a kernel density per feature and class (John and Langley 1995)."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array, StoredArray
from caselight.stats.fits import expit
from caselight.stats.outcome import Outcome

_CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True, slots=True, eq=False)
class KernelBayes:
    """It is its training values, so a file that holds it holds them. A NaN is no evidence."""

    x: StoredArray
    y: StoredArray

    def __post_init__(self) -> None:
        Outcome(self.y).require_events()

    @property
    def prior_log_odds(self) -> float:
        return float(np.log(self.y.mean() / (1 - self.y.mean())))

    def evidence(self, x: Array) -> Array:
        """The log likelihood ratio that each feature of each row gives for the event."""
        return self._evidence(x, leave_out=False)

    def left_out_evidence(self) -> Array:
        """For the training rows, each judged by the others."""
        return self._evidence(self.x, leave_out=True)

    def risk(self, x: Array) -> Array:
        return expit(self.prior_log_odds + self.evidence(x).sum(axis=1))

    def _evidence(self, x: Array, leave_out: bool) -> Array:
        evidence = np.zeros(x.shape)
        batch = max(1, _CELLS_PER_BATCH // max(self.x.size, 1))
        with np.errstate(all="ignore"):
            for sign, members in ((1, self.y == 1), (-1, self.y == 0)):
                centres = self.x[members]
                known = np.isfinite(centres)
                # A few events cannot give a spread of their own, so the classes share one.
                width = np.ma.masked_invalid(self.x).std(axis=0).filled(0) / np.sqrt(known.sum(0))
                for start in range(0, len(x), batch):
                    rows = np.arange(start, min(start + batch, len(x)))
                    others = rows[:, None] != np.flatnonzero(members) if leave_out else [[True]]
                    used = known & np.asarray(others)[:, :, None]
                    distance = (x[rows, None] - centres) / width
                    kernels = np.where(used, -(distance**2) / 2, -np.inf)
                    top = kernels.max(axis=1)
                    density = np.exp(kernels - top[:, None]).sum(axis=1) / used.sum(axis=1) / width
                    evidence[rows] += sign * (top + np.log(density))
        return np.where(np.isfinite(evidence), evidence, 0)
