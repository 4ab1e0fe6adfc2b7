"""A scan made ready for matching: one intensity scale, several resolutions, and its body."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from caselight.imaging.geometry import Box, Grid
from caselight.imaging.volume import Volume
from caselight.registration import kernels
from caselight.registration.intensities import IntensityScale, Kind, scales_of
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress

MAX_VOXELS = 24_000_000
FINEST_MM = 1.3
BLUR_MM = (0.0, 1.5, 4.0, 9.0)
# Above −450 HU on CT, and above a quarter of the usual value elsewhere.
SOLID_ABOVE = {Kind.CT: 0.55, Kind.EMISSION: 0.25, Kind.MR: 0.25}


@dataclass(frozen=True, eq=False)
class Level:
    """Intensities on which air is 0 and soft tissue about 1. NaN is unknown."""

    voxels: Array
    grid: Grid

    def sample(self, points_mm: Array, matrix: Array | None = None) -> Array:
        """(4, n): the value at matrix · point, and its gradient with respect to the point."""
        to_index = self.grid.inverse_affine if matrix is None else self.grid.inverse_affine @ matrix
        out = np.empty((4, len(points_mm)), np.float32)
        points = np.ascontiguousarray(points_mm, np.float32)
        kernels.interpolate(self.voxels, to_index.astype(np.float32), points, out)
        return out

    def shrunk(self, spacing_mm: float) -> "Level":
        factors = _factors(self.grid, spacing_mm)
        return Level(_block_means(self.voxels, factors), _block_grid(self.grid, factors))

    def blurred(self, sigma_mm: float) -> "Level":
        """By three taps along each axis, which reach a σ of 0.8 voxels at most."""
        voxels = self.voxels
        for axis, spacing in enumerate(self.grid.spacing_mm):
            side = np.float32(min((sigma_mm / spacing) ** 2 / 2, 0.3))
            if side > 0.08:
                lines = np.moveaxis(voxels, axis, 0)
                flow = lines[1:] - lines[:-1]
                flow *= side
                voxels = voxels.copy()
                lines = np.moveaxis(voxels, axis, 0)
                lines[:-1] += flow
                lines[1:] -= flow
        return Level(voxels, self.grid)


class Scan:
    """Levels are made when first asked for, each from the one before."""

    def __init__(
        self, volume: Volume, scale: IntensityScale, unit_mm: float, progress: Progress
    ) -> None:
        voxels, grid = volume.filled, volume.grid
        self.kind, self.unit_mm = scale.kind, unit_mm
        finest_mm = FINEST_MM * self.unit_mm
        while voxels.size > MAX_VOXELS * np.prod(factors := _factors(grid, finest_mm)):
            finest_mm *= 1.1
        small = _block_grid(grid, factors)
        out = np.empty(small.shape, np.float32)
        for index in range(len(out)):
            progress.check()
            slab = voxels[index * factors[0] : (index + 1) * factors[0]].astype(np.float32)
            out[index] = scale.apply(_block_means(slab, factors))[0]
        self._sharp = [Level(out, small)]
        self._blurred: dict[int, Level] = {}

    def level(self, index: int) -> Level:
        """0 is the finest; 1, 2 and 3 have voxels of about 3, 6 and 12 mm."""
        if index not in self._blurred:
            self._blurred[index] = self.sharp(index).blurred(BLUR_MM[index] * self.unit_mm)
        return self._blurred[index]

    def sharp(self, index: int) -> Level:
        while len(self._sharp) <= index:
            self._sharp.append(self._sharp[-1].shrunk(1.5 * 2 ** len(self._sharp) * self.unit_mm))
        return self._sharp[index]

    @cached_property
    def body(self) -> Level:
        """1 in the patient, lungs and gas included; 0 in the air and the couch. On level 2."""
        level = self.sharp(2)
        solid = level.voxels > SOLID_ABOVE[self.kind]
        # A couch is made of thin shells, which an opening removes.
        solid = ndimage.binary_dilation(ndimage.binary_erosion(solid, border_value=1))
        body = solid.copy()
        for axis in range(3):
            ahead = np.flip(np.logical_or.accumulate(np.flip(solid, axis), axis), axis)
            body |= np.logical_or.accumulate(solid, axis) & ahead
        return Level((body & np.isfinite(level.voxels)).astype(np.float32), level.grid)

    @cached_property
    def core(self) -> Level:
        """The body without its skin."""
        core = ndimage.binary_erosion(self.body.voxels > 0, iterations=2, border_value=1)
        thick_enough = np.count_nonzero(core) > 0.1 * np.count_nonzero(self.body.voxels)
        return Level(core.astype(np.float32), self.body.grid) if thick_enough else self.body

    @cached_property
    def body_points_mm(self) -> Array:
        indices = np.argwhere(self.body.voxels > 0)
        return mapped(self.body.grid.affine, indices)

    @cached_property
    def body_box(self) -> Box:
        return Box.around(self.body_points_mm, 1.5 * max(self.body.grid.spacing_mm))


def scans_of(fixed: Volume, moving: Volume, progress: Progress) -> tuple[Scan, Scan]:
    grids = fixed.grid, moving.grid
    extent_mm = max(grid.voxel_ml * 1000 * np.prod(grid.shape) for grid in grids) ** (1 / 3)
    # Every length is multiplied by this, so that a mouse or a specimen gets smaller steps.
    unit_mm = min(1.0, float(extent_mm) / 100)
    first, second = scales_of(fixed, moving)
    return Scan(fixed, first, unit_mm, progress), Scan(moving, second, unit_mm, progress)


def mapped(matrix: Array, points: Array) -> Array:
    """A 4 × 4 matrix applied to (n, 3) points, in float32 and without waking BLAS's threads."""
    p, q, r = points.T.astype(np.float32, order="C", copy=False)
    return np.stack([a * p + b * q + c * r + d for a, b, c, d in matrix[:3].astype(np.float32)]).T


def _factors(grid: Grid, spacing_mm: float) -> list[int]:
    """Whole shrink factors that leave every axis at least eight voxels."""
    wanted = np.floor(spacing_mm / np.array(grid.spacing_mm) + 0.5)
    return [int(n) for n in np.clip(wanted, 1, np.maximum(np.array(grid.shape) // 8, 1))]


def _block_grid(grid: Grid, factors: list[int]) -> Grid:
    blocks = np.diag([*factors, 1.0])
    blocks[:3, 3] = (np.array(factors) - 1) / 2
    return Grid.from_affine(np.floor_divide(grid.shape, factors), grid.affine @ blocks)


def _block_means(voxels: Array, factors: list[int]) -> Array:
    for axis, factor in enumerate(factors):
        if factor > 1:
            stop = voxels.shape[axis] // factor * factor
            parts = [
                voxels[(slice(None),) * axis + (slice(n, stop, factor),)] for n in range(factor)
            ]
            voxels = sum(parts[1:], parts[0])
    count = np.prod(factors)
    return np.ascontiguousarray(voxels / np.float32(count) if count > 1 else voxels)
