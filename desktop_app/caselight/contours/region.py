"""A set of voxels, held as a mask cropped to its extent."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from caselight.imaging.geometry import Grid, Index, Vector, as_index, as_vector
from caselight.runtime.arrays import Array, StoredArray
from caselight.runtime.fingerprint import fingerprint


@dataclass(frozen=True, eq=False)
class Region:
    """Voxels of ``grid``. ``mask`` begins at the index ``start`` and is never changed.

    Build one with ``from_mask`` or ``empty``, which keep the crop tight.
    """

    grid: Grid
    start: Index
    mask: StoredArray

    @classmethod
    def empty(cls, grid: Grid) -> "Region":
        return cls(grid, (0, 0, 0), np.zeros((0, 0, 0), bool))

    @classmethod
    def from_mask(cls, grid: Grid, mask: Array, start: ArrayLike = (0, 0, 0)) -> "Region":
        """The true voxels of a mask placed at ``start``. What falls outside the grid is dropped."""
        offset = as_index(start)
        inside = [slice(max(-a, 0), max(n - a, 0)) for a, n in zip(offset, grid.shape, strict=True)]
        # The largest of some bytes is found faster than whether any is true.
        flags = mask[tuple(inside)].astype(bool, copy=False).view(np.uint8)
        z = _extent(flags.max((1, 2), initial=0))
        if z.start == z.stop:
            return cls.empty(grid)
        shadow = flags[z].max(0)
        box = z, _extent(shadow.max(1)), _extent(shadow.max(0))
        first = [max(a, 0) + part.start for a, part in zip(offset, box, strict=True)]
        return cls(grid, as_index(first), flags[box].view(bool).copy())

    @property
    def is_empty(self) -> bool:
        return self.mask.size == 0

    @property
    def window(self) -> tuple[slice, ...]:
        """The slices of the grid's array that the mask covers."""
        return tuple(slice(a, a + n) for a, n in zip(self.start, self.mask.shape, strict=True))

    @property
    def mask_grid(self) -> Grid:
        """The grid of the cropped mask. An empty region has none."""
        return self.grid.crop(self.start, self.mask.shape)

    @cached_property
    def voxel_count(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def volume_ml(self) -> float:
        return self.voxel_count * self.grid.voxel_ml

    @cached_property
    def centroid_mm(self) -> Vector:
        shadow = self.mask.sum(0, np.uint32)
        profiles = [*map(np.count_nonzero, self.mask)], shadow.sum(1), shadow.sum(0)
        index = [np.arange(len(each)) @ each / self.voxel_count for each in profiles]
        return as_vector(self.grid.to_patient(np.add(index, self.start)))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.grid, self.start, self.mask.shape, np.packbits(self.mask))

    def within(self, start: ArrayLike, shape: ArrayLike) -> Array:
        """A new mask of the box at ``start``, which may reach beyond the region or the grid."""
        box = np.zeros(as_index(shape), bool)
        offset = np.subtract(self.start, start)
        low, high = np.maximum(offset, 0), np.minimum(offset + self.mask.shape, box.shape)
        if (high > low).all():
            source = tuple(map(slice, low - offset, high - offset))
            box[tuple(map(slice, low, high))] = self.mask[source]
        return box

    def holds(self, point_mm: ArrayLike) -> bool:
        voxel = self.grid.voxel_at(point_mm)
        return voxel is not None and bool(self.within(voxel, (1, 1, 1)).any())

    def dense(self) -> Array:
        """A new mask of the whole grid."""
        return self.within((0, 0, 0), self.grid.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def _extent(flags: Array) -> slice:
    (found,) = flags.nonzero()
    return slice(int(found[0]), int(found[-1]) + 1) if found.size else slice(0, 0)
