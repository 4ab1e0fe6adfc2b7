"""Choosing features. Any choice made here belongs inside each fold of a validation."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from caselight.runtime.arrays import Array
from caselight.stats.group_tests import false_discovery_rates, rank_sum
from caselight.stats.logistic import fit_logistic
from caselight.stats.naive_bayes import KernelBayes
from caselight.stats.outcome import Outcome


@dataclass(frozen=True, slots=True, eq=False)
class Screen:
    """An entry per feature, from the rows that have it. NaN where it cannot be tested."""

    n: Array
    auc: Array
    p: Array
    q: Array


def screen(x: Array, y: Array) -> Screen:
    """Each feature's AUC, with Wilcoxon's p and its false-discovery rate."""
    Outcome(y).require_events()
    area, p = np.full((2, x.shape[1]), np.nan)
    for index, column in enumerate(x.T):
        cases, controls = (column[np.isfinite(column) & (y == label)] for label in (1, 0))
        if len(cases) and len(controls) and np.ptp(np.r_[cases, controls]) > 0:
            test = rank_sum(cases, controls)
            area[index], p[index] = test.statistic / len(cases) / len(controls), test.p
    return Screen(np.isfinite(x).sum(axis=0), area, p, false_discovery_rates(p))


def forward_logistic(x: Array, y: Array, max_features: int = 3, enter: float = 0.05) -> list[int]:
    """Columns in the order chosen: each has the best score test given those before it.

    It stops when none reaches p < ``enter``. Columns with missing values are passed over.
    """
    complete = np.flatnonzero(np.isfinite(x).all(axis=0))
    complete = complete[np.ptp(x[:, complete], axis=0) > 1e-12 * np.abs(x[:, complete]).max(axis=0)]
    candidates = stats.zscore(x[:, complete]) if len(complete) else x[:, complete]
    chosen: list[int] = []
    while len(chosen) < min(max_features, len(complete), len(y) - 2):
        risk = fit_logistic(candidates[:, chosen], y).risk(candidates[:, chosen])
        root = np.sqrt(risk * (1 - risk))[:, None]
        basis = np.column_stack([np.ones(len(y)), candidates[:, chosen]])
        novel = candidates - basis @ (np.linalg.pinv(root * basis) @ (root * candidates))
        variance = ((root * novel) ** 2).sum(axis=0)
        gain = ((y - risk) @ novel) ** 2 / np.where(novel.std(axis=0) > 1e-4, variance, np.inf)
        if not stats.chi2.sf(gain.max(), 1) < enter:
            break
        chosen.append(int(gain.argmax()))
    return [int(complete[index]) for index in chosen]


def forward_bayes(x: Array, y: Array, max_features: int = 3) -> list[int]:
    """Columns in the order chosen: each most raises the classifier's leave-one-out AUC."""
    evidence = KernelBayes(x, y).left_out_evidence()
    cases, controls = (y == 1).sum(), (y == 0).sum()
    chosen: list[int] = []
    best = 0.5
    while len(chosen) < min(max_features, x.shape[1]):
        ranks = stats.rankdata(evidence + evidence[:, chosen].sum(axis=1, keepdims=True), axis=0)
        area = (ranks[y == 1].mean(axis=0) - (cases + 1) / 2) / controls
        area[chosen] = 0
        if area.max() <= best:
            break
        best = area.max()
        chosen.append(int(area.argmax()))
    return chosen
