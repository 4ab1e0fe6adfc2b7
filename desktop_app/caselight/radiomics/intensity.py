"""First-order features: statistics, the histogram and the intensity-volume histogram."""

import numpy as np

from caselight.radiomics.binning import Binning
from caselight.radiomics.distribution import CONSTANT, Distribution
from caselight.radiomics.features import Results, UndefinedError, ratio
from caselight.radiomics.preparation import Sample
from caselight.radiomics.settings import MOST_GREY_LEVELS
from caselight.runtime.arrays import Array

_MOST_IVH_BINS = 2_000_000


def statistics(sample: Sample) -> Results:
    voxels = sample.distribution
    mean_square = voxels.central_moments[0] + voxels.mean**2
    return voxels.statistics("stat_") | {
        "stat_energy": mean_square * voxels.size,
        "stat_rms": mean_square**0.5,
    }


def itk_intensity(sample: Sample) -> Results:
    voxels = sample.distribution
    second, third, fourth = voxels.central_moments
    variance = second * voxels.size / max(voxels.size - 1, 1)
    single = "One voxel has no sample variance." if voxels.size == 1 else None
    return {
        "itk_minimum": voxels.values[0],
        "itk_maximum": voxels.values[-1],
        "itk_mean": voxels.mean,
        "itk_standard_deviation": single or variance**0.5,
        "itk_sum": voxels.total,
        "itk_median": voxels.percentiles(50)[0],
        "itk_skewness": ratio(third, variance**1.5, CONSTANT),
        "itk_kurtosis": ratio(fourth - 3 * variance**2, variance**2, CONSTANT),
        "itk_variance": single or variance,
    }


def histogram(sample: Sample) -> Results:
    binning = Binning.over(sample, sample.settings.bins, MOST_GREY_LEVELS)
    counts = binning.counts(sample.distribution)
    present = counts.nonzero()[0]
    levels = Distribution(present + 1.0, counts[present])
    shares = counts[present] / sample.distribution.size
    modes = levels.values[shares == shares.max()]
    return {
        **levels.statistics("ih_"),
        "ih_mode": modes[np.abs(modes - levels.mean).argmin()],
        "ih_entropy": shares @ np.log2(1 / shares),
        "ih_uniformity": shares @ shares,
        **_histogram_gradient(counts),
    }


def _histogram_gradient(counts: Array) -> Results:
    names = "ih_max_grad", "ih_max_grad_g", "ih_min_grad", "ih_min_grad_g"
    if len(counts) < 2:
        return dict.fromkeys(names, "A histogram of one bin has no gradient.")
    rises = counts[1:] - counts[:-1]
    slope = np.concatenate([rises[:1], (rises[1:] + rises[:-1]) / 2, rises[-1:]])
    found = slope.max(), slope.argmax() + 1, slope.min(), slope.argmin() + 1
    return dict(zip(names, map(float, found), strict=True))


def intensity_volume_histogram(sample: Sample) -> Results:
    intensities, fractions, counts = _ivh_axis(sample)
    reaching = np.append(np.cumsum(counts[::-1])[::-1], 0) / sample.distribution.size
    v10, v90 = reaching[fractions.searchsorted([0.1 - 1e-12, 0.9 - 1e-12])]
    i10, i90 = np.append(intensities, np.nan)[(-reaching).searchsorted([-0.1, -0.9])]
    found = {
        "ivh_v10": v10,
        "ivh_v90": v90,
        "ivh_i10": i10,
        "ivh_i90": i90,
        "ivh_diff_v10_v90": v10 - v90,
        "ivh_diff_i10_i90": i10 - i90,
        "ivh_auc": float(np.trapezoid(reaching[:-1], fractions)),
    }
    crowded = "More than that share of the voxels lie in the highest bin."
    return {name: crowded if np.isnan(value) else value for name, value in found.items()}


def _ivh_axis(sample: Sample) -> tuple[Array, Array, Array]:
    """Each bin's intensity, its fraction of the intensity range, and its number of voxels."""
    voxels, bins = sample.distribution, sample.settings.ivh_bins
    low, high = sample.settings.intensity_range
    high = voxels.values[-1] if high is None else high
    if bins is None:
        if (np.rint(sample.kept_intensities) != sample.kept_intensities).any():
            raise UndefinedError("The intensities are not whole numbers, so they need ivh_bins.")
        low = voxels.values[0] if low is None else low
        binning = Binning.of_width(np.ceil(low) - 0.5, 1.0, high, _MOST_IVH_BINS)
        intensities = binning.centres
    elif bins.width:
        low = Binning.over(sample, bins, _MOST_IVH_BINS).start
        binning = Binning.of_width(low, bins.width, high, _MOST_IVH_BINS)
        intensities = binning.centres
    else:
        binning = Binning.over(sample, bins, _MOST_IVH_BINS)
        low, high = 1, binning.count
        intensities = np.arange(1.0, binning.count + 1)
    if high <= low:
        raise UndefinedError("The intensities span no range.")
    return intensities, (intensities - low) / (high - low), binning.counts(voxels)
