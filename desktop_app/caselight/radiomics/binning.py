"""Intensities to grey levels, which are counted from 1."""

import math
from dataclasses import dataclass

import numpy as np

from caselight.radiomics.distribution import Distribution
from caselight.radiomics.features import UndefinedError
from caselight.radiomics.preparation import Sample
from caselight.radiomics.settings import Bins
from caselight.runtime.arrays import Array

# An intensity exactly on an edge belongs to the bin above, however the division rounds.
EDGE_SLACK = 1e-9


@dataclass(frozen=True, slots=True)
class Binning:
    """``count`` bins of one width. The first and the last also take what lies beyond them."""

    start: float
    width: float
    count: int

    @classmethod
    def over(cls, sample: Sample, bins: Bins, most: int) -> "Binning":
        low, high = sample.extremes
        if bins.width:
            starts = bins.start, sample.settings.intensity_range[0], low
            return cls.of_width(next(s for s in starts if s is not None), bins.width, high, most)
        count = bins.count if bins.count and high > low else 1
        return cls(low, (high - low) / count or 1.0, count)

    @classmethod
    def of_width(cls, start: float, width: float, high: float, most: int) -> "Binning":
        steps = max((high - start) / width + EDGE_SLACK, 0)
        if steps >= most:
            raise UndefinedError(
                f"Intensities from {start:g} to {high:g} need more than {most:,} bins of width "
                f"{width:g}. Check the image's units, or use wider bins or a fixed count."
            )
        return cls(float(start), float(width), math.floor(steps) + 1)

    @property
    def centres(self) -> Array:
        return self.start + (np.arange(self.count) + 0.5) * self.width

    @property
    def inner_edges(self) -> Array:
        return self.start + (np.arange(1, self.count) - EDGE_SLACK) * self.width

    def counts(self, voxels: Distribution) -> Array:
        """The number of voxels in each bin."""
        below = np.zeros(self.count + 1)
        below[1:-1], below[-1] = voxels.values.searchsorted(self.inner_edges), voxels.size
        return below[1:] - below[:-1]
