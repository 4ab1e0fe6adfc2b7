"""Features that weigh the voxels around each voxel: intensity peaks and spatial autocorrelation."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import fft

from caselight.imaging.geometry import Grid
from caselight.radiomics.distribution import CONSTANT
from caselight.radiomics.features import Results, UndefinedError
from caselight.radiomics.preparation import Sample
from caselight.runtime.arrays import Array

_PEAK_RADIUS_MM = (3000 / (4 * math.pi)) ** (1 / 3)
_MOST_AUTOCORRELATION_VOXELS = 8_000_000


def peak_reach(grid: Grid) -> Array:
    """How many voxels the 1 mL sphere reaches along each axis."""
    voxels_per_mm = np.linalg.norm(grid.inverse_affine[:3, :3], axis=1)
    return np.asarray(np.minimum(_PEAK_RADIUS_MM * voxels_per_mm, grid.shape).astype(int))


def local_intensity(sample: Sample) -> Results:
    """The sphere may leave the region. What lies outside the image is not counted."""
    brightest = sample.intensities[sample.kept] == sample.distribution.values[-1]
    reach = peak_reach(sample.region.grid)
    sphere = _distances_mm(reach, sample.steps_mm) <= _PEAK_RADIUS_MM
    known = np.isfinite(sample.surround)
    images = [np.where(known, sample.surround, 0)]
    room = [
        min(part.start, size - part.stop)
        for part, size in zip(sample.box, known.shape, strict=True)
    ]
    if (room < reach).any() or not known.all():
        images.append(known)
    sums, *counts = (each[sample.box][sample.kept] for each in _convolved(images, sphere))
    means = sums / (np.rint(counts[0]) if counts else sphere.sum())
    return {"loc_peak_loc": means[brightest].max(), "loc_peak_glob": means.max()}


def autocorrelation(sample: Sample) -> Results:
    """Exact over all pairs of voxels, as convolutions with the inverse distance."""
    voxels, kept = sample.distribution, sample.kept
    if len(voxels.values) == 1:
        raise UndefinedError(CONSTANT)
    if kept.size > _MOST_AUTOCORRELATION_VOXELS:
        raise UndefinedError(
            f"The structure's box holds more than {_MOST_AUTOCORRELATION_VOXELS:,} voxels."
        )
    deviations = np.where(kept, sample.intensities.astype(float) - voxels.mean, 0)
    distances = _distances_mm(np.subtract(kept.shape, 1), sample.steps_mm)
    closeness = np.divide(1, distances, out=distances, where=distances > 0)
    weights, nearby = (each[kept] for each in _convolved([kept, deviations], closeness))
    own = deviations[kept]
    scale = weights.sum() * (own @ own)
    return {
        "morph_moran_i": voxels.size * (own @ nearby) / scale,
        "morph_geary_c": (voxels.size - 1) * (own**2 @ weights - own @ nearby) / scale,
    }


def _distances_mm(reach: Array, steps_mm: Array) -> Array:
    z, y, x = np.ogrid[tuple(slice(-size, size + 1) for size in reach)]
    return np.asarray(np.sqrt(sum((a * z + b * y + c * x) ** 2 for a, b, c in steps_mm.T)))


def _convolved(images: list[Array], weights: Array) -> Iterator[Array]:
    """Each image convolved with centred weights, with zeros beyond its edge."""
    reach, shape = np.array(weights.shape) // 2, images[0].shape
    size = [fft.next_fast_len(n, real=True) for n in np.maximum(reach + shape, weights.shape)]
    spectrum = fft.rfftn(weights.astype(float, copy=False), size)
    for image in images:
        whole = fft.irfftn(fft.rfftn(image.astype(float), size) * spectrum, size)
        yield whole[tuple(map(slice, reach, reach + shape))]
