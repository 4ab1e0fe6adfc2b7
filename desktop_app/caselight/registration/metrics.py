"""How unlike paired intensities are, as the slope of a cost in each moving value.

Both costs are negative log-likelihoods per sample, so one stiffness and one optimiser serve both.
"""

import numpy as np
from scipy import ndimage

from caselight.registration.result import Metric
from caselight.runtime.arrays import Array

OUTLIER_SIGMAS = 2.0
NOISE_FLOOR = 0.002
BINS = 24
FEWEST_PAIRS = 32


def slopes_of(metric: Metric, fixed: Array, moving: Array) -> tuple[Array, Array]:
    """The cost's slope and curvature in each moving value; zero where either value is NaN."""
    known = np.isfinite(fixed + moving)
    slopes, curvatures = np.zeros((2, len(fixed)), np.float32)
    if np.count_nonzero(known) >= FEWEST_PAIRS:
        compute = _correlation if metric == Metric.CORRELATION else _mutual_information
        slopes[known], curvatures[known] = compute(fixed[known], moving[known])
    return slopes, curvatures


def correlation(first: Array, second: Array) -> float:
    """Pearson's, over the pairs that are known; 0 where it is undefined."""
    known = np.isfinite(first + second)
    if np.count_nonzero(known) < FEWEST_PAIRS:
        return 0.0
    return float((_standard(first[known]) * _standard(second[known])).mean())


def _standard(values: Array) -> Array:
    centred = values - values.sum() / len(values)
    return np.asarray(centred / (np.sqrt((centred * centred).sum() / len(values)) + 1e-6))


def _correlation(fixed: Array, moving: Array) -> tuple[Array, Array]:
    """NCC is least squares between standardised values. Cauchy weights make it robust.

    What has really changed, such as gas or a tumour, then pulls little on what has not.
    """
    # The few statistics are read from a part of the pairs, which is as good and much quicker.
    stride = 1 + len(fixed) // 1500
    some = np.array([fixed[::stride], moving[::stride]])
    weights = np.ones_like(some[0])
    for _ in range(2):
        means = some @ weights / weights.sum()
        centred = some - means[:, None]
        powers = (centred * centred) @ weights + 1e-9
        gain = np.sqrt(powers[1] / powers[0])
        misses = np.abs(centred[1] - gain * centred[0])
        sigma = 1.48 * np.partition(misses, len(misses) // 2)[len(misses) // 2] + NOISE_FLOOR
        weights = _cauchy_weights(misses, sigma)
    residuals = moving - gain * fixed - (means[1] - gain * means[0])
    weights = _cauchy_weights(residuals, sigma)
    return weights * residuals, weights


def _cauchy_weights(residuals: Array, sigma: float) -> Array:
    return np.asarray(OUTLIER_SIGMAS**2 / ((OUTLIER_SIGMAS * sigma) ** 2 + residuals * residuals))


def _mutual_information(fixed: Array, moving: Array) -> tuple[Array, Array]:
    """From a smoothed joint histogram. The curvature is Fisher's information."""
    rows, _ = _binned(fixed)
    columns, per_unit = _binned(moving)
    left = columns.astype(np.intp)
    share = columns - left
    at = (rows + 0.5).astype(np.intp) * BINS + left
    joint = np.bincount(at, 1 - share, BINS**2) + np.bincount(at + 1, share, BINS**2)
    joint = ndimage.gaussian_filter(joint.reshape(BINS, BINS), 0.6) + len(fixed) * 1e-5
    slope = -np.gradient(np.log(joint / joint.sum(0)), axis=1).ravel() * per_unit
    slopes = slope[at] * (1 - share) + slope[at + 1] * share
    return slopes, np.full_like(slopes, np.mean(slopes**2))


def _binned(values: Array) -> tuple[Array, float]:
    low, high = values.min(), values.mean() + 3.5 * values.std()
    per_unit = (BINS - 3) / float(min(high, values.max()) - low + 1e-6)
    return np.minimum((values - low) * per_unit + 1, BINS - 2), per_unit
