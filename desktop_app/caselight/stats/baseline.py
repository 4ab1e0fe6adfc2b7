"""The table of baseline characteristics that opens a paper."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats.contingency import expected_freq

from caselight.runtime.arrays import Array
from caselight.stats import group_tests
from caselight.stats.design import levels_of


@dataclass(frozen=True, slots=True)
class BaselineRow:
    label: str
    cells: tuple[str, ...]
    p: float = math.nan
    test: str = ""


@dataclass(frozen=True, slots=True)
class BaselineTable:
    """The first column is everyone; a column per group follows."""

    columns: tuple[str, ...]
    rows: tuple[BaselineRow, ...]


def baseline_table(
    variables: Mapping[str, Array], groups: Array, means: bool = False
) -> BaselineTable:
    """A float array is a measurement (NaN missing). Any other holds categories ("" missing)."""
    groups = np.asarray(groups).astype(str)
    masks = [np.ones(len(groups), bool), *(groups == level for level in levels_of(groups))]
    rows: list[BaselineRow] = []
    for name, values in variables.items():
        measured = values.dtype.kind == "f"
        values = values if measured else values.astype(str)
        known = ~np.isnan(values) if measured else values != ""
        describe = (_means if means else _medians) if measured else _categories
        rows += describe(name, [values[mask & known] for mask in masks])
        if not known.all():
            rows.append(BaselineRow("  missing", tuple(str((m & ~known).sum()) for m in masks)))
    titles = zip(["All", *levels_of(groups)], masks, strict=True)
    return BaselineTable(
        tuple(f"{title} (n = {mask.sum()})" for title, mask in titles), tuple(rows)
    )


def _medians(name: str, samples: list[Array]) -> Iterator[BaselineRow]:
    cells = tuple(
        "{:.4g} ({:.4g} to {:.4g})".format(*np.percentile(s, [50, 25, 75])) if len(s) else "–"
        for s in samples
    )
    label, groups = f"{name}, median (IQR)", [sample for sample in samples[1:] if len(sample)]
    if len(groups) < 2 or not np.ptp(samples[0]):
        yield BaselineRow(label, cells)
    elif len(groups) == 2:
        yield BaselineRow(label, cells, group_tests.rank_sum(groups[0], groups[1]).p, "Wilcoxon")
    else:
        yield BaselineRow(label, cells, group_tests.kruskal_wallis(*groups).p, "Kruskal–Wallis")


def _means(name: str, samples: list[Array]) -> Iterator[BaselineRow]:
    cells = tuple(
        f"{s.mean():.4g}" + (f" ({s.std(ddof=1):.3g})" if len(s) > 1 else "") if len(s) else "–"
        for s in samples
    )
    label, groups = f"{name}, mean (SD)", [sample for sample in samples[1:] if len(sample)]
    if len(groups) < 2 or min(map(len, groups)) < 2 or not any(map(np.ptp, groups)):
        yield BaselineRow(label, cells)
    elif len(groups) == 2:
        yield BaselineRow(label, cells, group_tests.t_test(groups[0], groups[1]).p, "Welch's t")
    else:
        yield BaselineRow(label, cells, group_tests.one_way_anova(*groups).p, "ANOVA")


def _categories(name: str, samples: list[Array]) -> Iterator[BaselineRow]:
    levels = levels_of(samples[0])
    counts = np.array([[(s == level).sum() for s in samples] for level in levels], dtype=int)
    counts = counts.reshape(len(levels), len(samples))
    compared = counts[:, 1:][:, counts[:, 1:].any(axis=0)]
    heading = f"{name}, n (%)", ("",) * len(samples)
    if min(compared.shape) < 2:
        yield BaselineRow(*heading)
    elif expected_freq(compared).min() < 5:
        yield BaselineRow(*heading, group_tests.fisher_exact(compared).p, "Fisher")
    else:
        yield BaselineRow(*heading, group_tests.chi_squared(compared).p, "χ²")
    for level, row in zip(levels, counts, strict=True):
        shares = zip(row, 100 * row / np.maximum(counts.sum(axis=0), 1), strict=True)
        yield BaselineRow(f"  {level}", tuple(f"{count} ({share:.0f})" for count, share in shares))
