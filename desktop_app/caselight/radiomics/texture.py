"""Texture features in IBSI's aggregations, and by ITK's definitions, from the same matrices."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np

from caselight.radiomics import texture_formulas as formulas
from caselight.radiomics.definitions import Family, suffixed_tags, suffixes
from caselight.radiomics.features import Results
from caselight.radiomics.matrices import Matrices, PairSummary, SizeMatrices
from caselight.radiomics.preparation import Sample
from caselight.radiomics.texture_formulas import Row

_NO_PAIRS = "No two voxels of the region are neighbours."
_NO_VARIATION = "The grey levels vary too little: the formula divides by zero."
_ITK_LENGTH_BINS = 64
# Where ITK's ten run-length features stand among IBSI's.
_ITK_RUN_COLUMNS = (0, 1, 8, 10, 2, 3, 4, 5, 6, 7)

# Each takes the matrices, and whether to merge their directions, and gives a row per matrix.
_IBSI: dict[Family, Callable[[Matrices, bool], list[Row]]] = {
    Family.GLCM: lambda m, merge: _cooccurrence(m.merged_pairs if merge else m.pairs),
    Family.GLRLM: lambda m, merge: _by_size(m.runs.merged() if merge else m.runs),
    Family.GLSZM: lambda m, _: _by_size(m.zone_sizes),
    Family.GLDZM: lambda m, _: _by_size(m.zone_distances),
    Family.NGTDM: lambda m, _: _tone_difference(m),
    Family.NGLDM: lambda m, _: _by_size(m.dependence),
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
    for extent, matrices in parts.items():
        if chosen := [each for each in wanted if each[1].startswith(extent)]:
            results |= _aggregate(matrices, chosen)
    if Family.ITK_GLCM in families:
        with np.errstate(divide="ignore", invalid="ignore"):
            results |= _mean_and_sd(Family.ITK_GLCM, list(map(_itk_cooccurrence, volume.pairs)))
    if Family.ITK_GLRLM in families:
        results |= _mean_and_sd(Family.ITK_GLRLM, _itk_runs(volume, sample))
    return results


def _aggregate(parts: Iterable[Matrices], wanted: list[tuple[Family, str]]) -> Results:
    tables: dict[tuple[Family, str], list[Row]] = {each: [] for each in wanted}
    for matrices in parts:
        for (family, suffix), rows in tables.items():
            rows += _IBSI[family](matrices, suffix.endswith("comb"))
    results: dict[str, float | str] = {}
    for (family, suffix), rows in tables.items():
        means = rows[0] if len(rows) == 1 else _of_defined(fmean, rows)
        results |= _named(family, suffix, means)
    return results


def _mean_and_sd(family: Family, rows: list[Row]) -> Results:
    means, deviations = _of_defined(fmean, rows), _of_defined(_deviation, rows)
    return _named(family, "mean", means) | _named(family, "sd", deviations)


def _deviation(values: list[float]) -> float:
    return math.dist(values, [fmean(values)] * len(values)) / math.sqrt(len(values))


def _of_defined(statistic: Callable[[list[float]], float], rows: list[Row]) -> Row:
    columns = (list(filter(math.isfinite, column)) for column in zip(*rows, strict=True))
    return tuple(statistic(column) if column else math.nan for column in columns)


def _named(family: Family, suffix: str, row: Row) -> dict[str, float | str]:
    names = suffixed_tags(family, suffix)
    if not row:
        return dict.fromkeys(names, _NO_PAIRS)
    return {
        name: value if math.isfinite(value) else _NO_VARIATION
        for name, value in zip(names, row, strict=False)
    }


def _cooccurrence(summaries: list[PairSummary]) -> list[Row]:
    return [
        formulas.cooccurrence(p.by_level, p.by_difference, p.by_sum, p.largest, p.energy, p.entropy)
        for p in summaries
    ]


def _by_size(matrices: SizeMatrices) -> list[Row]:
    return [formulas.by_size(counts, matrices.sizes, matrices.most) for counts in matrices.counts]


def _tone_difference(matrices: Matrices) -> list[Row]:
    counts, differences = matrices.tone_differences
    return [formulas.tone_difference(counts, differences)] if np.count_nonzero(counts) else []


def _itk_cooccurrence(pairs: PairSummary) -> Row:
    count = len(pairs.by_level)
    gaps = np.arange(float(count))
    mean, variance, *_ = formulas.summarise(pairs.by_level, 0.0)
    _, _, shade, prominence, _ = formulas.summarise(pairs.by_sum, 0.0)
    inertia = float(pairs.by_difference @ gaps**2)
    covariance = variance - inertia / 2
    # ITK standardises Haralick's correlation by the moments of the shares, not of the levels.
    haralick = (covariance + mean**2 - count**-2) / pairs.by_level.var()
    return (
        pairs.energy, pairs.itk_entropy, np.divide(covariance, variance**2),
        float(pairs.by_difference @ (1 / (1 + gaps**2))), inertia, shade, prominence, haralick,
    )  # fmt: skip


def _itk_runs(matrices: Matrices, sample: Sample) -> list[Row]:
    """ITK bins a run by the mm from its first voxel to its last, and drops one that is too long."""
    runs, steps_mm = matrices.runs, sample.voxel.steps_mm
    diagonal_mm = np.linalg.norm(sample.region.mask.shape @ np.abs(steps_mm))
    longest_mm = sample.settings.itk_longest_run_mm or diagonal_mm
    step_mm = np.linalg.norm(matrices.directions @ steps_mm, axis=1)
    shares = np.round(np.outer(step_mm, runs.sizes - 1) / longest_mm, 12)
    bins = np.minimum(np.floor(shares * _ITK_LENGTH_BINS), _ITK_LENGTH_BINS - 1)
    sizes = np.arange(1.0, _ITK_LENGTH_BINS + 1)
    in_bin = (bins[..., None] + 1 == sizes) & (shares[..., None] <= 1)
    rebinned = (runs.counts @ in_bin.astype(float)).astype(np.uint32)
    rows = _by_size(SizeMatrices(rebinned[rebinned.any((1, 2))], sizes, runs.most))
    return [tuple(row[column] for column in _ITK_RUN_COLUMNS) for row in rows]
