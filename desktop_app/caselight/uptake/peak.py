"""SUVpeak: the highest mean of a 1 mL sphere centred on a voxel of the structure."""

from functools import lru_cache

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.runtime.arrays import Array

PEAK_RADIUS_MM = 10 * (3 / (4 * np.pi)) ** (1 / 3)


def peak_value(centres: Region, pet: Volume) -> float:
    """The sphere may leave the structure. Its part outside the image is left out of the mean."""
    weights = _sphere_weights(Grid((1, 1, 1), pet.grid.spacing_mm, axes=pet.grid.axes))
    reach = np.array(weights.shape) // 2
    low, high = centres.start - reach, centres.start + reach + centres.mask.shape
    window = tuple(map(slice, np.maximum(low, 0), high))
    missing = np.transpose([np.maximum(-low, 0), np.maximum(high - pet.grid.shape, 0)])
    values = np.pad(pet.voxels[window].astype(float), missing, constant_values=np.nan)
    known = np.isfinite(values)
    means = _weighted_sums(np.where(known, values, 0), weights)[centres.mask]
    if not known.all():
        means /= _weighted_sums(known.astype(float), weights)[centres.mask]
    return float(means.max())


@lru_cache(maxsize=16)
def _sphere_weights(voxel: Grid) -> Array:
    """The share of the sphere in each voxel around its centre, from points 0.15 mm apart."""
    line = (np.arange(82) - 40.5) / 41
    points = np.stack(np.meshgrid(line, line, line), -1).reshape(-1, 3)
    indices = voxel.to_index(PEAK_RADIUS_MM * points[(points**2).sum(1) <= 1])
    voxels = np.rint(indices).astype(int)
    reach = np.abs(voxels).max(0)
    shape = tuple(2 * reach + 1)
    flat = np.ravel_multi_index(tuple((voxels + reach).T), shape)
    return np.bincount(flat, minlength=int(np.prod(shape))).reshape(shape) / len(flat)


def _weighted_sums(values: Array, weights: Array) -> Array:
    """The sum at every place where the weights fit whole."""
    from scipy import fft

    shape = [fft.next_fast_len(size, real=True) for size in values.shape]
    sums = fft.irfftn(fft.rfftn(values, shape) * fft.rfftn(weights, shape), shape)
    return np.asarray(sums[tuple(map(slice, np.subtract(weights.shape, 1), values.shape))])
