"""Texture features in IBSI's aggregations, and by ITK's definitions, from the same matrices."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from caselight.radiomics.definitions import Family, suffixes, tags
from caselight.radiomics.features import Results
from caselight.radiomics.matrices import Matrices, PairSummary, SizeMatrices
from caselight.radiomics.preparation import Sample
from caselight.radiomics.texture_formulas import by_size, cooccurrence, moments, tone_difference
from caselight.runtime.arrays import Array

_NO_PAIRS = "No two voxels of the region are neighbours."
_NO_VARIATION = "The grey levels vary too little: the formula divides by zero."
_ITK_LENGTH_BINS = 64
# Where ITK's ten run-length features stand among IBSI's.
_ITK_RUN_COLUMNS = (0, 1, 8, 10, 2, 3, 4, 5, 6, 7)

# Each takes the matrices, and whether to merge their directions.
_IBSI: dict[Family, Callable[[Matrices, bool], Array]] = {
    Family.GLCM: lambda m, merge: cooccurrence(m.merged_pairs if merge else m.pairs),
    Family.GLRLM: lambda m, merge: by_size(m.runs.merged() if merge else m.runs),
    Family.GLSZM: lambda m, _: by_size(m.zone_sizes),
    Family.GLDZM: lambda m, _: by_size(m.zone_distances),
    Family.NGTDM: lambda m, _: tone_difference(m.tone_differences),
    Family.NGLDM: lambda m, _: by_size(m.dependence),
}


def texture(sample: Sample, families: Sequence[Family]) -> Results:
    volume = Matrices.of(sample)
    wanted = [
        (family, suffix)
        for family in families
        if family in _IBSI
        for suffix in suffixes(family, sample.settings.aggregations)
    ]
    parts = {"2D": volume.slices(), "2_5D": [volume.merged_slices()], "3D": [volume]}
    results: dict[str, float | str] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for extent, matrices in parts.items():
            if chosen := [each for each in wanted if each[1].startswith(extent)]:
                results |= _aggregate(matrices, chosen)
        if Family.ITK_GLCM in families:
            results |= _mean_and_sd(Family.ITK_GLCM, _itk_cooccurrence(volume.pairs))
        if Family.ITK_GLRLM in families:
            results |= _mean_and_sd(Family.ITK_GLRLM, _itk_runs(volume, sample))
    return results


def _aggregate(parts: Iterable[Matrices], wanted: list[tuple[Family, str]]) -> Results:
    rows = [
        [_IBSI[family](matrices, suffix.endswith("comb")) for family, suffix in wanted]
        for matrices in parts
    ]
    results: dict[str, float | str] = {}
    for (family, suffix), tables in zip(wanted, zip(*rows, strict=True), strict=True):
        table = np.concatenate(tables)
        results |= _named(family, suffix, _mean_of_defined(table), len(table))
    return results


def _mean_and_sd(family: Family, table: Array) -> Results:
    mean = _mean_of_defined(table)
    deviation = np.sqrt(_mean_of_defined((table - mean) ** 2))
    return _named(family, "mean", mean, len(table)) | _named(family, "sd", deviation, len(table))


def _mean_of_defined(table: Array) -> Array:
    if len(table) == 1:
        return np.where(np.isfinite(table[0]), table[0], np.nan)
    defined = np.isfinite(table)
    return np.asarray(np.where(defined, table, 0).sum(0) / defined.sum(0))


def _named(family: Family, suffix: str, row: Array, matrices: int) -> dict[str, float | str]:
    reason = _NO_VARIATION if matrices else _NO_PAIRS
    return {
        f"{tag}_{suffix}": value if value == value else reason
        for tag, value in zip(tags(family), row.tolist(), strict=False)
    }


def _itk_cooccurrence(pairs: PairSummary) -> Array:
    count = pairs.by_level.shape[1]
    levels = np.arange(float(count))
    mean, variance, _, _ = moments(pairs.by_level, levels)
    _, _, shade, prominence = moments(pairs.by_sum, np.arange(2.0 * count - 1))
    inertia = pairs.by_difference @ levels**2
    covariance = variance - inertia / 2
    # ITK standardises Haralick's correlation by the moments of the shares, not of the levels.
    haralick = (covariance + mean**2 - count**-2) / pairs.by_level.var(1)
    rows = np.array([
        pairs.energy, pairs.itk_entropy, covariance / variance**2,
        pairs.by_difference @ (1 / (1 + levels**2)), inertia, shade, prominence, haralick,
    ]).T  # fmt: skip
    return np.asarray(rows[pairs.largest > 0])


def _itk_runs(matrices: Matrices, sample: Sample) -> Array:
    """ITK bins a run by the mm from its first voxel to its last, and drops one that is too long."""
    runs = matrices.runs
    diagonal_mm = np.linalg.norm(sample.region.mask.shape @ np.abs(sample.steps_mm))
    longest_mm = sample.settings.itk_longest_run_mm or diagonal_mm
    step_mm = np.linalg.norm(matrices.directions @ sample.steps_mm, axis=1)
    shares = np.round(np.outer(step_mm, runs.sizes - 1) / longest_mm, 12)
    bins = np.minimum(np.floor(shares * _ITK_LENGTH_BINS), _ITK_LENGTH_BINS - 1)
    sizes = np.arange(1.0, _ITK_LENGTH_BINS + 1)
    rebinned = runs.counts @ ((bins[..., None] + 1 == sizes) & (shares[..., None] <= 1))
    table = by_size(SizeMatrices(rebinned, sizes, runs.most))
    return np.take(table[rebinned.any((1, 2))], _ITK_RUN_COLUMNS, axis=1)
