"""IBSI's texture features from their matrices.

Each function gives a row per matrix and a column per feature, in the order of ``definitions.tsv``,
with NaN where a formula divides by zero.
"""

import numpy as np

from caselight.radiomics.matrices import PairSummary, SizeMatrices
from caselight.runtime.arrays import Array


def moments(shares: Array, values: Array) -> tuple[Array, Array, Array, Array]:
    """Each row's mean, and its second, third and fourth central moments."""
    mean = shares @ values
    deviations = values - mean[:, None]
    squares = deviations * deviations * shares
    cubes = squares * deviations
    return mean, squares.sum(1), cubes.sum(1), (cubes * deviations).sum(1)


def cooccurrence(pairs: PairSummary) -> Array:
    count = pairs.by_level.shape[1]
    gaps = np.arange(float(count))
    mean, variance = pairs.by_level @ (gaps + 1), _variance(pairs.by_level, gaps + 1)
    gap_mean, gap_variance = pairs.by_difference @ gaps, _variance(pairs.by_difference, gaps)
    sum_mean, sum_variance, shade, prominence = moments(pairs.by_sum, np.arange(2.0, 2 * count + 1))
    contrast = pairs.by_difference @ gaps**2
    covariance = variance - contrast / 2
    level_entropy = _entropy(pairs.by_level)
    information = np.maximum(2 * level_entropy - pairs.entropy, 0)
    closeness = 1 / (1 + np.array([gaps, gaps / count, gaps**2, (gaps / count) ** 2]))
    rows = np.array([
        pairs.largest, mean, variance, pairs.entropy,
        gap_mean, gap_variance, _entropy(pairs.by_difference),
        sum_mean, sum_variance, _entropy(pairs.by_sum),
        pairs.energy, contrast, gap_mean,
        *(closeness @ pairs.by_difference.T), pairs.by_difference[:, 1:] @ gaps[1:] ** -2,
        covariance / variance, covariance + mean**2,
        sum_variance, shade, prominence,
        -information / level_entropy, np.sqrt(1 - np.exp(-2 * information)),
    ]).T  # fmt: skip
    return np.asarray(rows[pairs.largest > 0])


def by_size(matrices: SizeMatrices) -> Array:
    """The run, zone and dependence families share these. Only the last of them uses the energy."""
    totals = matrices.counts.sum((1, 2))
    shares = matrices.counts / totals[:, None, None]
    levels, sizes = np.arange(1.0, shares.shape[1] + 1), matrices.sizes
    per_level, per_size = shares.sum(2), shares.sum(1)
    low, high, small, large = levels**-2, levels**2, sizes**-2, sizes**2
    small_per_level, large_per_level = shares @ small, shares @ large
    level_energy, size_energy = (per_level**2).sum(1), (per_size**2).sum(1)
    cells = shares.reshape(len(shares), -1)
    return np.array([
        per_size @ small, per_size @ large, per_level @ low, per_level @ high,
        small_per_level @ low, small_per_level @ high,
        large_per_level @ low, large_per_level @ high,
        level_energy * totals, level_energy, size_energy * totals, size_energy,
        totals / matrices.most,
        _variance(per_level, levels), _variance(per_size, sizes),
        _entropy(cells), (cells**2).sum(1),
    ]).T  # fmt: skip


def tone_difference(totals: Array) -> Array:
    levels = np.flatnonzero(totals[:, 0])
    if not levels.size:
        return np.empty((0, 5))
    counts, differences = totals[levels].T
    voxels = counts.sum()
    shares = counts / voxels
    weighted, weighted_levels = shares * differences, shares * (levels + 1)
    gaps, pair_shares = np.abs(levels[:, None] - levels), shares[:, None] + shares
    spread = shares @ gaps**2 @ shares / (len(levels) * (len(levels) - 1))
    row = [
        1 / weighted.sum(),
        spread * differences.sum() / voxels,
        weighted.sum() / np.abs(weighted_levels[:, None] - weighted_levels).sum(),
        (gaps * (weighted[:, None] + weighted) / pair_shares).sum() / voxels,
        (pair_shares * gaps**2).sum() / differences.sum(),
    ]
    return np.array([row])


def _variance(shares: Array, values: Array) -> Array:
    deviations = values - (shares @ values)[:, None]
    return np.asarray((deviations * deviations * shares).sum(1))


def _entropy(shares: Array) -> Array:
    return np.asarray(0.0 - (shares * np.log2(np.maximum(shares, 1e-300))).sum(1))
