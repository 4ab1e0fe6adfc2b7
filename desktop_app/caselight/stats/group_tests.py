"""Tests between groups with R's defaults, and false-discovery control."""

import numpy as np
from scipy import stats

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.estimates import Significance

_EXACT_BELOW = 50


def rank_sum(
    first: Array, second: Array, exact: bool | None = None, continuity: bool = True
) -> Significance:
    """Wilcoxon–Mann–Whitney. Exact, unless there are ties or a group has 50 or more."""
    _require(1, first, second)
    if exact is None:
        untied = len(np.unique(np.r_[first, second])) == len(first) + len(second)
        exact = untied and max(len(first), len(second)) < _EXACT_BELOW
    method = "exact" if exact else "asymptotic"
    return _result(stats.mannwhitneyu(first, second, use_continuity=continuity, method=method))


def signed_rank(first: Array, second: Array) -> Significance:
    """Wilcoxon's paired test. Pairs that do not differ are dropped."""
    change = (first - second)[first != second]
    _require(1, change)
    ranks = stats.rankdata(np.abs(change))
    exact = len(np.unique(ranks)) == len(first) < _EXACT_BELOW
    test = stats.wilcoxon(change, correction=True, method="exact" if exact else "asymptotic")
    return Significance(float(ranks[change > 0].sum()), float(test.pvalue))


def t_test(first: Array, second: Array, paired: bool = False) -> Significance:
    """Welch's, unless paired."""
    _require(2, first, second)
    test = (
        stats.ttest_rel(first, second)
        if paired
        else stats.ttest_ind(first, second, equal_var=False)
    )
    return _result(test, test.df)


def one_way_anova(*groups: Array) -> Significance:
    _require(2, *groups)
    return _result(stats.f_oneway(*groups), len(groups) - 1)


def kruskal_wallis(*groups: Array) -> Significance:
    _require(1, *groups)
    return _result(stats.kruskal(*groups), len(groups) - 1)


def chi_squared(counts: Array) -> Significance:
    """Pearson's test of a table of counts, with Yates's correction for two by two."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    test = stats.chi2_contingency(counts)
    return _result(test, test.dof)


def fisher_exact(counts: Array) -> Significance:
    """Beyond two by two, from 20,000 seeded random tables."""
    sampled = stats.MonteCarloMethod(n_resamples=20_000, rng=np.random.default_rng(0))
    return _result(stats.fisher_exact(counts, method=None if counts.shape == (2, 2) else sampled))


def false_discovery_rates(p: Array) -> Array:
    """Benjamini–Hochberg q-values. A NaN stays NaN and does not count as a test."""
    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    q[tested] = stats.false_discovery_control(p[tested])
    return q


def _require(count: int, *groups: Array) -> None:
    if min(map(len, groups)) < count:
        raise InputError(f"This test needs at least {count} usable value(s) in each group.")


def _result(test: tuple[float, ...], df: float = np.nan) -> Significance:
    return Significance(float(test[0]), float(test[1]), float(df))
