"""Whether groups differ in survival (log-rank) or in cumulative incidence (Gray 1988)."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.curves import Counts, previous, ratio
from caselight.stats.estimates import Significance
from caselight.stats.outcome import Outcome

MAX_GROUPS = 50


@dataclass(frozen=True, slots=True, eq=False)
class LogRank:
    """Events per group, in the sorted order of the groups."""

    observed: Array
    expected: Array
    test: Significance


def log_rank(outcome: Outcome, groups: Array) -> LogRank:
    """Competing events are censored."""
    counts = _by_group(outcome, groups)
    events, at_risk = _stack(counts, "events"), _stack(counts, "at_risk")
    total, everyone = events.sum(axis=0), at_risk.sum(axis=0)
    share = at_risk / everyone
    spread = total * ratio(everyone - total, everyone - 1)
    variance = np.diag(share @ spread) - (share * spread) @ share.T
    observed, expected = events.sum(axis=1), share @ total
    return LogRank(observed, expected, _quadratic(observed - expected, variance))


def gray_test(outcome: Outcome, groups: Array) -> Significance:
    outcome.require_whole_follow_up()
    counts = _by_group(outcome, groups)
    events, competing = _stack(counts, "events"), _stack(counts, "competing")
    at_risk, free = _stack(counts, "at_risk"), _stack(counts, "event_free")
    free_before, total = previous(free, 1), events.sum(axis=0)

    uncensored = ratio(at_risk, free_before)
    everyone = uncensored.sum(axis=0)
    exposed = uncensored * (1 - previous(_stack(counts, "incidence"), 0))
    score = (events - total * ratio(exposed, exposed.sum(axis=0))).sum(axis=1)

    pooled = np.cumsum(total / everyone)
    hazard = ratio(total / everyone, 1 - previous(pooled, 0))
    variance = np.zeros((len(counts), len(counts)))
    for k, own in enumerate(np.eye(len(counts))):
        direct = uncensored[k] * (own[:, None] - uncensored / everyone)
        so_far = np.cumsum(direct * hazard, axis=1)
        to_come = so_far[:, -1:] - so_far
        odds = ratio(1 - pooled, free[k])
        of_event = direct + (1 - odds) * to_come
        untied = 1 - ratio(total - 1, everyone * free_before[k] - 1)
        variance += (of_event * untied * ratio(total / everyone, uncensored[k])) @ of_event.T
        of_competing = odds * to_come
        untied = 1 - ratio(competing[k] - 1, at_risk[k] - 1)
        weight = untied * ratio(competing[k], uncensored[k] ** 2)
        variance += (of_competing * weight) @ of_competing.T
    return _quadratic(score, variance)


def _by_group(outcome: Outcome, groups: Array) -> list[Counts]:
    outcome.require_events()
    levels, codes = np.unique(groups, return_inverse=True)
    if not 2 <= len(levels) <= MAX_GROUPS:
        raise InputError(f"A comparison needs 2 to {MAX_GROUPS} groups, not {len(levels)}.")
    times = np.unique(outcome.times)
    return [Counts.of(outcome[codes == code], times) for code in range(len(levels))]


def _stack(counts: list[Counts], name: str) -> Array:
    return np.array([getattr(group, name) for group in counts])


def _quadratic(score: Array, variance: Array) -> Significance:
    score, variance = score[:-1], variance[:-1, :-1]
    df = int(np.linalg.matrix_rank(variance, rtol=1e-10))
    return Significance.chi_squared(score @ np.linalg.pinv(variance, rtol=1e-10) @ score, df)
