"""Statistics of a set of intensities or grey levels."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caselight.radiomics.features import ratio
from caselight.runtime.arrays import Array

CONSTANT = "Every voxel of the region has the same value."
# Few enough that a block's powers stay in the processor's cache, and BLAS starts no threads.
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Distribution:
    """Values in rising order, and how many voxels have each. Without counts, one has."""

    values: Array
    counts: Array | None = None

    @classmethod
    def of(cls, intensities: Array) -> "Distribution":
        return cls(np.sort(intensities).astype(float))

    def __getitem__(self, part: slice) -> "Distribution":
        return Distribution(self.values[part], None if self.counts is None else self.counts[part])

    @property
    def size(self) -> int:
        return len(self.values) if self.counts is None else int(self.counts.sum())

    @property
    def total(self) -> float:
        return float(self.values.sum() if self.counts is None else self.values @ self.counts)

    @cached_property
    def mean(self) -> float:
        return self.total / self.size

    @cached_property
    def central_moments(self) -> tuple[float, float, float]:
        """The second, third and fourth."""
        second = third = fourth = 0.0
        for start in range(0, len(self.values), _BLOCK):
            block = self[start : start + _BLOCK]
            deviations = block.values - self.mean
            squares = deviations * deviations
            weighted = squares if block.counts is None else squares * block.counts
            second += float(weighted.sum())
            third += float(weighted @ deviations)
            fourth += float(weighted @ squares)
        size = self.size
        return second / size, third / size, fourth / size

    def percentiles(self, *percents: float) -> list[float]:
        """Interpolated linearly between ranks."""
        last = self.size - 1
        ranks = [percent * last / 100 for percent in percents]
        places = np.array([(math.floor(rank), math.ceil(rank)) for rank in ranks])
        if self.counts is not None:
            places = self.counts.cumsum().searchsorted(places, "right")
        around = zip(ranks, self.values[places].tolist(), strict=True)
        return [below + (above - below) * (rank % 1) for rank, (below, above) in around]

    def mean_distance(self, centre: float) -> float:
        below, size = self[: self.values.searchsorted(centre)], self.size
        # The signed deviations, and twice what those below took away.
        return self.mean - centre + 2 * (centre * below.size - below.total) / size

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
        middle = self[self.values.searchsorted(low) : self.values.searchsorted(high, "right")]
        if not middle.values.size:
            return "No voxel lies between the 10th and 90th percentiles."
        return middle.mean_distance(middle.mean)
