"""Statistics of a set of intensities or grey levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caselight.radiomics.features import ratio
from caselight.runtime.arrays import Array

CONSTANT = "Every voxel of the region has the same value."


@dataclass(frozen=True, eq=False)
class Distribution:
    """Distinct values in rising order, and how many voxels have each."""

    values: Array
    counts: Array

    @classmethod
    def of(cls, intensities: Array) -> "Distribution":
        ordered = np.sort(intensities)
        changes = (ordered[1:] != ordered[:-1]).nonzero()[0] + 1
        edges = np.concatenate(([0], changes, [len(ordered)]))
        return cls(ordered[edges[:-1]].astype(float), (edges[1:] - edges[:-1]).astype(float))

    @cached_property
    def cumulative(self) -> Array:
        return self.counts.cumsum()

    @property
    def size(self) -> int:
        return int(self.cumulative[-1])

    @cached_property
    def mean(self) -> float:
        return float(self.values @ self.counts) / self.size

    @cached_property
    def central_moments(self) -> tuple[float, float, float]:
        """The second, third and fourth."""
        deviations = self.values - self.mean
        weighted = deviations * self.counts
        squares = deviations * deviations
        second, third = float(weighted @ deviations), float(weighted @ squares)
        weighted *= deviations
        return second / self.size, third / self.size, float(weighted @ squares) / self.size

    def percentiles(self, *percents: float) -> list[float]:
        """Interpolated linearly between ranks."""
        ranks = np.array(percents) * (self.size - 1) / 100
        below = self.values[self.cumulative.searchsorted(np.floor(ranks), "right")]
        above = self.values[self.cumulative.searchsorted(np.ceil(ranks), "right")]
        return list((below + (above - below) * (ranks % 1)).tolist())

    def mean_distance(self, centre: float) -> float:
        split = self.values.searchsorted(centre)
        deviations = self.values - centre
        above = deviations[split:] @ self.counts[split:]
        return float(above - deviations[:split] @ self.counts[:split]) / self.size

    def statistics(self, prefix: str) -> dict[str, float | str]:
        """What IBSI's statistics and histogram families have in common."""
        variance, third, fourth = self.central_moments
        p10, p25, median, p75, p90 = self.percentiles(10, 25, 50, 75, 90)
        named: dict[str, float | str] = {
            "mean": self.mean,
            "var": variance,
            "skew": ratio(third, variance**1.5, CONSTANT),
            "kurt": ratio(fourth - 3 * variance**2, variance**2, CONSTANT),
            "median": median,
            "min": self.values[0],
            "p10": p10,
            "p90": p90,
            "max": self.values[-1],
            "iqr": p75 - p25,
            "range": self.values[-1] - self.values[0],
            "mad": self.mean_distance(self.mean),
            "rmad": self._mean_deviation_between(p10, p90),
            "medad": self.mean_distance(median),
            "cov": ratio(variance**0.5, self.mean, "The mean is zero."),
            "qcod": ratio(p75 - p25, p75 + p25, "The outer quartiles add up to zero."),
        }
        return {prefix + name: value for name, value in named.items()}

    def _mean_deviation_between(self, low: float, high: float) -> float | str:
        inner = slice(self.values.searchsorted(low), self.values.searchsorted(high, "right"))
        middle = Distribution(self.values[inner], self.counts[inner])
        if not middle.values.size:
            return "No voxel lies between the 10th and 90th percentiles."
        return middle.mean_distance(middle.mean)
