"""IBSI's texture features from one matrix.

Each formula gives the features in the order of ``definitions.tsv``, and one that divides by zero is
not finite. They are compiled because NumPy's cost per call outweighs sums so small.
"""

import math
from typing import TypeAlias

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

Row: TypeAlias = tuple[float, ...]


@kernel()
def summarise(shares: Array, first: float) -> tuple[float, float, float, float, float]:
    """The mean, three central moments and the entropy of values that rise by one from ``first``."""
    mean = second = third = fourth = entropy = 0.0
    for k in range(len(shares)):
        mean += shares[k] * (first + k)
    for k in range(len(shares)):
        if shares[k] > 0:
            deviation = first + k - mean
            square = deviation * deviation
            second += shares[k] * square
            third += shares[k] * square * deviation
            fourth += shares[k] * square * square
            entropy -= shares[k] * math.log2(shares[k])
    return mean, second, third, fourth, entropy


@kernel(error_model="numpy")
def cooccurrence(
    by_level: Array,
    by_difference: Array,
    by_sum: Array,
    largest: float,
    energy: float,
    entropy: float,
) -> Row:
    mean, variance, _, _, level_entropy = summarise(by_level, 1.0)
    gap_mean, gap_variance, _, _, gap_entropy = summarise(by_difference, 0.0)
    sum_mean, sum_variance, shade, prominence, sum_entropy = summarise(by_sum, 2.0)
    contrast = inverse = inverse_scaled = moment = moment_scaled = inverse_variance = 0.0
    for gap in range(len(by_difference)):
        share, scaled = by_difference[gap], gap / len(by_level)
        contrast += share * gap * gap
        inverse += share / (1 + gap)
        inverse_scaled += share / (1 + scaled)
        moment += share / (1 + gap * gap)
        moment_scaled += share / (1 + scaled * scaled)
        inverse_variance += share / (gap * gap) if gap else 0.0
    covariance = variance - contrast / 2
    information = max(2 * level_entropy - entropy, 0.0)
    return (
        largest, mean, variance, entropy,
        gap_mean, gap_variance, gap_entropy,
        sum_mean, sum_variance, sum_entropy,
        energy, contrast, gap_mean,
        inverse, inverse_scaled, moment, moment_scaled, inverse_variance,
        covariance / variance, covariance + mean * mean,
        sum_variance, shade, prominence,
        -information / level_entropy, math.sqrt(1 - math.exp(-2 * information)),
    )  # fmt: skip


@kernel(error_model="numpy")
def by_size(counts: Array, sizes: Array, most: int) -> Row:
    """The run, zone and dependence families share these. Only the last of them uses the energy.

    ``counts`` is by level and size, and ``most`` is its total if each voxel counted once.
    """
    per_level, per_size, total = np.zeros(len(counts)), np.zeros(len(sizes)), 0.0
    for level in range(len(counts)):
        for column in range(len(sizes)):
            per_level[level] += counts[level, column]
            per_size[column] += counts[level, column]
        total += per_level[level]
    small = large = low = high = small_low = small_high = large_low = large_high = 0.0
    level_energy = size_energy = size_mean = size_variance = energy = entropy = 0.0
    for column in range(len(sizes)):
        per_size[column] /= total
        size_mean += per_size[column] * sizes[column]
        size_energy += per_size[column] * per_size[column]
    for level in range(len(counts)):
        per_level[level] /= total
        level_energy += per_level[level] * per_level[level]
        for column in range(len(sizes)):
            if counts[level, column] == 0:
                continue
            share, size = counts[level, column] / total, sizes[column]
            level2, size2 = level * level, size * size
            small += share / size2
            large += share * size2
            low += share / level2
            high += share * level2
            small_low += share / (size2 * level2)
            small_high += share * level2 / size2
            large_low += share * size2 / level2
            large_high += share * size2 * level2
            size_variance += share * (size - size_mean) * (size - size_mean)
            entropy -= share * math.log2(share)
            energy += share * share
    return (
        small, large, low, high, small_low, small_high, large_low, large_high,
        level_energy * total, level_energy, size_energy * total, size_energy,
        total / most, summarise(per_level, 0.0)[1], size_variance, entropy, energy,
    )  # fmt: skip


@kernel(error_model="numpy")
def tone_difference(counts: Array, differences: Array) -> Row:
    """For each level: its voxels that have neighbours, and their summed differences."""
    voxels = present = difference = weighted = 0.0
    for level in range(len(counts)):
        voxels += counts[level]
        present += counts[level] > 0
        difference += differences[level]
        weighted += counts[level] * differences[level]
    # Counts stand in for shares, and each pair of levels for both of its orders.
    spread = change = complexity = strength = 0.0
    for i in range(len(counts)):
        for j in range(i if counts[i] else 0):
            if counts[j]:
                gap, both = i - j, counts[i] + counts[j]
                spread += 2 * counts[i] * counts[j] * gap * gap
                change += 2 * abs(i * counts[i] - j * counts[j])
                complexity += (
                    2 * gap * (counts[i] * differences[i] + counts[j] * differences[j]) / both
                )
                strength += 2 * both * gap * gap
    return (
        voxels / weighted,
        spread / (present * (present - 1)) * difference / (voxels * voxels * voxels),
        weighted / change,
        complexity / voxels,
        strength / voxels / difference,
    )
