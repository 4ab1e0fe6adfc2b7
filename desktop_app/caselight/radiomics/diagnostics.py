"""IBSI's diagnostic values: the image and the masks after each step of the processing."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from caselight.contours.mapping import onto_grid
from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics.definitions import Family, suffixed_tags
from caselight.radiomics.features import Results
from caselight.radiomics.preparation import Sample, prepare
from caselight.radiomics.resampling import resample_window
from caselight.radiomics.settings import RadiomicsSettings
from caselight.runtime.arrays import Array

_NO_VALUES = ("No voxel has an intensity.",) * 3
_SLAB_VOXELS = 8_000_000
_MOST_IMAGE_VOXELS = 1_000_000_000

Values = tuple[float | str, ...]
# Every contour of an image shares these, and they take a pass over all of it.
_described: WeakKeyDictionary[Volume, dict[RadiomicsSettings, Values]] = WeakKeyDictionary()


def image_diagnostics(sample: Sample) -> Results:
    volume, known = sample.volume, _described.setdefault(sample.volume, {})
    results: dict[str, float | str] = {}
    for step, grid, settings in (
        ("init_img", volume.grid, replace(sample.settings, spacing_mm=None)),
        ("interp_img", sample.region.grid, sample.settings),
    ):
        if settings not in known:
            known[settings] = _whole_image(volume, grid, settings)
        values = (*grid.shape[::-1], *grid.spacing_mm[::-1], *known[settings])
        results |= zip(suffixed_tags(Family.IMAGE_DIAGNOSTICS, step), values, strict=True)
    return results


def mask_diagnostics(sample: Sample) -> Results:
    volume, unsampled = sample.volume, replace(sample.settings, spacing_mm=None)
    drawn = onto_grid(sample.drawn, volume.grid)
    initial = prepare(volume, drawn, drawn, np.zeros(3, int), unsampled)
    results: dict[str, float | str] = {}
    for step, of, kept in (
        ("init_roi", initial, drawn.mask),
        ("interp_roi", sample, sample.region.mask),
        ("reseg_roi", sample, sample.kept),
    ):
        shape, inner = of.region, Region.from_mask(of.region.grid, kept)
        found = _finite(of.intensities[kept])
        values = (
            *shape.grid.shape[::-1], *inner.mask.shape[::-1], *shape.mask.shape[::-1],
            inner.voxel_count, shape.voxel_count,
            *((found.mean(dtype=float), found.min(), found.max()) if found.size else _NO_VALUES),
        )  # fmt: skip
        results |= zip(suffixed_tags(Family.MASK_DIAGNOSTICS, step), values, strict=True)
    return results


def _whole_image(volume: Volume, grid: Grid, settings: RadiomicsSettings) -> Values:
    """The mean, minimum and maximum, a slab at a time."""
    slices, rows, columns = grid.shape
    if slices * rows * columns > _MOST_IMAGE_VOXELS:
        return (f"The image holds more than {_MOST_IMAGE_VOXELS:,} voxels.",) * 3
    thickness, slabs = max(1, _SLAB_VOXELS // (rows * columns)), []
    for first in range(0, slices, thickness):
        start, stop = np.array([(first, 0, 0), (min(first + thickness, slices), rows, columns)])
        found = _finite(resample_window(volume, grid, start, stop, settings))
        if found.size:
            slabs.append((found.sum(dtype=float), found.size, found.min(), found.max()))
    if not slabs:
        return _NO_VALUES
    sums, sizes, lows, highs = np.transpose(slabs)
    return sums.sum() / sizes.sum(), lows.min(), highs.max()


def _finite(intensities: Array) -> Array:
    return np.asarray(intensities[np.isfinite(intensities)])
