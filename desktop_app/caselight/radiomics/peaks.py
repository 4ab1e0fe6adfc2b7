"""IBSI's local intensity: the mean in a sphere of 1 mL around a voxel."""

import math

import numpy as np

from caselight.imaging.geometry import Grid
from caselight.radiomics.features import Results, UndefinedError
from caselight.radiomics.preparation import Sample
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

_RADIUS_MM = (3000 / (4 * math.pi)) ** (1 / 3)
_MOST_SPHERE_VOXELS = 200_000


def peak_reach(grid: Grid) -> Array:
    """How many voxels the sphere reaches along each axis."""
    voxels_per_mm = np.linalg.norm(grid.inverse_affine[:3, :3], axis=1)
    reach = np.minimum(_RADIUS_MM * voxels_per_mm, grid.shape).astype(int)
    return np.asarray(reach * _is_coarse_enough(grid))


def _is_coarse_enough(grid: Grid) -> bool:
    return grid.voxel_ml * _MOST_SPHERE_VOXELS >= 1


def local_intensity(sample: Sample) -> Results:
    """The sphere may leave the region. What lies outside the image is not counted."""
    if not _is_coarse_enough(sample.region.grid):
        raise UndefinedError(f"The sphere holds more than {_MOST_SPHERE_VOXELS:,} voxels.")
    brightest = sample.kept_intensities == sample.extremes[1]
    reach = peak_reach(sample.region.grid)
    sphere = sample.voxel.distances_mm(reach) <= _RADIUS_MM
    z, y = np.nonzero(np.any(sphere, axis=2))
    first = sphere[z, y].argmax(1)
    chords = np.column_stack([z, y, first, first + sphere[z, y].sum(1)])
    image = _around_box(sample, reach)
    known = np.isfinite(image)
    image[~known] = 0
    counts = sphere.sum() if known.all() else _sphere_sums(known, chords, sample.kept)
    means = _sphere_sums(image, chords, sample.kept) / counts
    return {"loc_peak_loc": means[brightest].max(), "loc_peak_glob": means.max()}


def _around_box(sample: Sample, reach: Array) -> Array:
    """A copy of the image up to ``reach`` beyond the region's box, with NaN where it ends."""
    padded = np.pad(sample.surround, np.transpose([reach, reach]), constant_values=np.nan)
    spans = zip(sample.box, reach, strict=True)
    return padded[tuple(slice(span.start, span.stop + 2 * size) for span, size in spans)]


def _sphere_sums(image: Array, chords: Array, kept: Array) -> Array:
    running = np.zeros(np.add(image.shape, (0, 0, 1)))
    np.cumsum(image, axis=2, dtype=float, out=running[..., 1:])
    sums = np.zeros(np.count_nonzero(kept))
    _add_chords(running, chords, kept, sums)
    return sums


@kernel()
def _add_chords(running: Array, chords: Array, kept: Array, sums: Array) -> None:
    """A chord's sum is the difference of two running sums. Each stretch of voxels goes at once."""
    done, width = 0, kept.shape[2]
    for z in range(kept.shape[0]):
        for y in range(kept.shape[1]):
            begin = 0
            for x in range(width + 1):
                if x < width and kept[z, y, x]:
                    continue
                if x > begin:
                    stretch = sums[done : done + x - begin]
                    for chord in range(len(chords)):
                        row = running[z + chords[chord, 0], y + chords[chord, 1]]
                        low, high = row[begin + chords[chord, 2] :], row[begin + chords[chord, 3] :]
                        for k in range(len(stretch)):
                            stretch[k] += high[k] - low[k]
                    done += x - begin
                begin = x + 1
