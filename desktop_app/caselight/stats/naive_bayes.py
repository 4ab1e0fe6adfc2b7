"""Naive Bayes with a kernel density per feature and class (John and Langley 1995)."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array, StoredArray
from caselight.stats.fits import expit
from caselight.stats.outcome import Outcome

_CELLS_PER_BATCH = 250_000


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
        # Selection only ranks features, and runs in every fold, so single precision serves it.
        kind = np.float32 if leave_out else np.float64
        training = np.ma.masked_invalid(self.x)
        # A few events cannot give a spread of their own, so the classes share one.
        middle, spread = training.mean(axis=0).filled(0), training.std(axis=0).filled(0)
        with np.errstate(all="ignore"):
            for sign, members in ((1, self.y == 1), (-1, self.y == 0)):
                count = np.isfinite(self.x[members]).sum(axis=0)
                width = spread / np.sqrt(count)
                points, centres = (
                    ((values - middle) / (width * np.sqrt(2))).astype(kind)
                    for values in (x, self.x[members])
                )
                own = np.where(members, members.cumsum() - 1, -1) if leave_out else None
                others = count - members[:, None] if leave_out else count
                evidence += sign * (_log_kernel_sum(points, centres, own) - np.log(others * width))
        return np.where(np.isfinite(evidence), evidence, 0)


def _log_kernel_sum(points: Array, centres: Array, own: Array | None) -> Array:
    """log Σ exp(−distance²). ``own`` is the centre that each point must not count, or −1."""
    centres = np.where(np.isnan(centres), np.inf, centres)
    result = np.empty_like(points)
    batch = max(1, _CELLS_PER_BATCH // max(centres.size, 1))
    for start in range(0, len(points), batch):
        rows = slice(start, start + batch)
        squares = points[rows, None] - centres
        np.square(squares, out=squares)
        if own is not None:
            squares[own[rows] >= 0, own[rows][own[rows] >= 0]] = np.inf
        nearest = squares.min(axis=1)
        np.subtract(nearest[:, None], squares, out=squares)
        # The floor adds nothing, and keeps the processor out of slow subnormal numbers.
        np.maximum(squares, -60, out=squares)
        result[rows] = np.log(np.exp(squares, out=squares).sum(axis=1)) - nearest
    return result
