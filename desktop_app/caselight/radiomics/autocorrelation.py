"""Moran's I and Geary's C, exact over all pairs of voxels, as convolutions."""

import numpy as np
from scipy import fft

from caselight.radiomics.distribution import CONSTANT
from caselight.radiomics.features import Results, UndefinedError
from caselight.radiomics.preparation import Sample

_MOST_BOX_VOXELS = 8_000_000


def autocorrelation(sample: Sample) -> Results:
    voxels, kept = sample.distribution, sample.kept
    if voxels.values[0] == voxels.values[-1]:
        raise UndefinedError(CONSTANT)
    if kept.size > _MOST_BOX_VOXELS:
        raise UndefinedError(f"The structure's box holds more than {_MOST_BOX_VOXELS:,} voxels.")
    deviations = np.where(kept, sample.intensities.astype(float) - voxels.mean, 0)
    reach = np.subtract(kept.shape, 1)
    closeness = sample.voxel.distances_mm(reach)
    np.divide(1, closeness, out=closeness, where=closeness > 0)
    size = [fft.next_fast_len(length, real=True) for length in closeness.shape]
    spectrum, box = fft.rfftn(closeness, size), tuple(map(slice, reach, reach + kept.shape))
    weights, nearby = (
        fft.irfftn(fft.rfftn(image, size) * spectrum, size)[box][kept]
        for image in (kept.astype(float), deviations)
    )
    own = deviations[kept]
    scale = weights.sum() * (own @ own)
    return {
        "morph_moran_i": voxels.size * (own @ nearby) / scale,
        "morph_geary_c": (voxels.size - 1) * (own**2 @ weights - own @ nearby) / scale,
    }
