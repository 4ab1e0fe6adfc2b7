"""From an image and a region to the voxels that features are computed on, in IBSI's order."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from caselight.contours.mapping import onto_grid
from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics.distribution import Distribution
from caselight.radiomics.features import UndefinedError, VanishedError
from caselight.radiomics.resampling import resample_region, resample_window
from caselight.radiomics.settings import RadiomicsSettings
from caselight.radiomics.voxel import Voxel, voxel_of
from caselight.runtime.arrays import Array

_MOST_BOX_VOXELS = 50_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    """A region on the grid of the analysis, with the image around it.

    ``surround`` is the image over the region's box and a margin, and ``box`` finds the one in the
    other. ``kept`` is IBSI's intensity mask: the voxels of the region that re-segmentation leaves.
    ``volume`` and ``drawn`` are the image and the region as they were given.
    """

    volume: Volume
    drawn: Region
    region: Region
    surround: Array
    box: tuple[slice, ...]
    kept: Array
    settings: RadiomicsSettings

    @property
    def intensities(self) -> Array:
        """The image over the region's box."""
        return self.surround[self.box]

    @cached_property
    def kept_intensities(self) -> Array:
        """In the order of ``kept_spans``."""
        return np.asarray(self.intensities[self.kept])

    @cached_property
    def extremes(self) -> tuple[float, float]:
        intensities = self._some_intensities()
        return float(intensities.min()), float(intensities.max())

    @cached_property
    def distribution(self) -> Distribution:
        return Distribution.of(self._some_intensities())

    def _some_intensities(self) -> Array:
        if not self.kept_intensities.size:
            raise UndefinedError("No voxel of the region has an intensity in the range analysed.")
        return self.kept_intensities

    @cached_property
    def bordered_mask(self) -> Array:
        """The region's mask with one empty voxel all round."""
        return _bordered(self.region.mask)

    @cached_property
    def spans(self) -> Array:
        """The start and stop, in the flat ``bordered_mask``, of each unbroken stretch along x."""
        return _spans_of(self.bordered_mask)

    @cached_property
    def kept_spans(self) -> Array:
        if self.kept_intensities.size == self.region.voxel_count:
            return self.spans
        return _spans_of(_bordered(self.kept))

    @cached_property
    def voxel(self) -> Voxel:
        return voxel_of(self.region.grid)


def place(region: Region, image_grid: Grid, settings: RadiomicsSettings) -> Region:
    """The region on the grid of the analysis."""
    if region.is_empty:
        raise UndefinedError("The structure is empty.")
    region = onto_grid(region, image_grid)
    if region.is_empty:
        raise UndefinedError("The structure holds no voxel of this image.")
    grid = _analysis_grid(image_grid, settings)
    if grid is not image_grid:
        _require_room(region.mask.size * image_grid.voxel_ml / grid.voxel_ml)
        region = resample_region(region, grid)
    if region.is_empty:
        raise VanishedError(
            f"The structure vanishes when resampled to {settings.spacing_mm:g} mm, so it has only "
            "a shape and intensities, from the image's own voxels."
        )
    return region


def prepare(
    volume: Volume, drawn: Region, region: Region, margin: Array, settings: RadiomicsSettings
) -> Sample:
    """Interpolate around a placed region, ``margin`` voxels beyond its box, and re-segment."""
    start, end = np.array(region.start), np.add(region.start, region.mask.shape)
    low, high = np.maximum(start - margin, 0), np.minimum(end + margin, region.grid.shape)
    _require_room(math.prod((high - low).tolist()))
    surround = resample_window(volume, region.grid, low, high, settings)
    box = tuple(map(slice, start - low, end - low))
    kept = _resegment(surround[box], region.mask, settings)
    return Sample(volume, drawn, region, surround, box, kept, settings)


def _bordered(mask: Array) -> Array:
    bordered = np.zeros([size + 2 for size in mask.shape], bool)
    bordered[1:-1, 1:-1, 1:-1] = mask
    return bordered


def _spans_of(bordered_mask: Array) -> Array:
    flat = bordered_mask.ravel()
    edges: Array = (flat[1:] != flat[:-1]).nonzero()[0] + 1
    return edges.view(np.uint64).reshape(-1, 2)


def _require_room(voxels: float) -> None:
    if voxels > _MOST_BOX_VOXELS:
        raise UndefinedError(
            f"The box around the structure holds {voxels / 1e6:,.0f} million voxels, and the limit "
            f"is {_MOST_BOX_VOXELS // 10**6} million. Use a larger spacing_mm."
        )


def _analysis_grid(grid: Grid, settings: RadiomicsSettings) -> Grid:
    """The size is rounded up, and the two grids' centres coincide."""
    if settings.spacing_mm is None:
        return grid
    step = settings.spacing_mm
    spacing = (grid.spacing_mm[0] if settings.resample_in_plane_only else step, step, step)
    # A header's rounding of the spacing must not add a row.
    z, y, x = (
        max(1, math.ceil(size * old / new - 1e-3))
        for size, old, new in zip(grid.shape, grid.spacing_mm, spacing, strict=True)
    )
    centred = replace(grid, shape=(z, y, x), spacing_mm=spacing, origin_mm=grid.centre_mm)
    return centred.crop((1 - np.array(centred.shape)) / 2, centred.shape)


def _resegment(intensities: Array, mask: Array, settings: RadiomicsSettings) -> Array:
    kept: Array = np.isfinite(intensities, order="C")
    kept &= mask
    low, high = settings.intensity_range
    if low is not None:
        kept &= intensities >= low
    if high is not None:
        kept &= intensities <= high
    if settings.outlier_sigmas and kept.any():
        values = intensities[kept].astype(float)
        kept[kept] = np.abs(values - values.mean()) <= settings.outlier_sigmas * values.std()
    return mask if np.count_nonzero(kept) == np.count_nonzero(mask) else kept
