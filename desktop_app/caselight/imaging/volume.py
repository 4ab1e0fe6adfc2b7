"""An image that knows where it lies and what its numbers mean."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import isnan

import numpy as np
from numpy.typing import ArrayLike

from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array


class Units(StrEnum):
    """The units that Caselight computes with. An image may also carry its own, as plain text."""

    HU = "HU"
    SUV = "SUVbw"
    BQ_PER_ML = "Bq/ml"
    UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Volume:
    """``voxels`` is (z, y, x), already in ``units``, and never changed: int16 or float32.

    A voxel with no value is NaN, which measurements leave out.
    """

    voxels: Array
    grid: Grid
    units: str = Units.UNKNOWN
    modality: str = ""
    lean_mass_factor: float | None = None
    """Lean body mass over weight, which turns a PET's SUV into SUL."""

    def __post_init__(self) -> None:
        if self.voxels.shape != self.grid.shape:
            raise ValueError(f"Voxels {self.voxels.shape} do not fill the grid {self.grid.shape}.")

    @cached_property
    def filled(self) -> Array:
        """For drawing and matching: the voxels, with air or zero in place of NaN."""
        if self.voxels.dtype.kind != "f" or not isnan(self.voxels.min()):
            return self.voxels
        return np.nan_to_num(self.voxels, nan=empty_value(self.units))

    def value_at(self, point_mm: ArrayLike) -> float | None:
        index = self.grid.voxel_at(point_mm)
        return None if index is None or isnan(value := float(self.voxels[index])) else value


def empty_value(units: str) -> int:
    """What stands where nothing was scanned: air in a CT, otherwise zero."""
    return -1000 if units == Units.HU else 0
