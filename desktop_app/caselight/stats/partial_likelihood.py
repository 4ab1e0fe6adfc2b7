"""The partial likelihood behind Cox and Fine–Gray, in n log n time.

Both are built from two running sums: over the rows at risk at each event time, and over the
event times at which each row is at risk. Fine–Gray differs only in keeping a row with a competing
event at risk afterwards, with a weight that is a product of a row's part and a time's part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.fits import Baseline, HazardFit
from caselight.stats.newton import maximise, named_columns, standardise
from caselight.stats.outcome import COMPETING, Outcome

Ties: TypeAlias = Literal["efron", "breslow"]


def sum_by(bins: Array, values: Array, count: int) -> Array:
    """Rows of ``values`` added up by their bin."""
    totals = np.empty((count, values.shape[1]))
    for index, column in enumerate(values.T):
        totals[:, index] = np.bincount(bins, column, count)
    return totals


def sum_before(values: Array) -> Array:
    """Entry k adds up the rows before k. There is one more entry than rows."""
    return np.concatenate([np.zeros((1, *values.shape[1:])), np.cumsum(values, axis=0)])


def sum_from(values: Array) -> Array:
    """Entry k adds up the rows from k on. There is one more entry than rows."""
    return sum_before(values[::-1])[::-1]


class RiskSets:
    """Who is at risk at each event, in one stratum. Tied events each have their own entry."""

    def __init__(
        self, outcome: Outcome, ties: Ties, uncensored: Callable[[Array], Array] | None = None
    ) -> None:
        """``uncensored`` gives the censoring curve just before some times, for Fine–Gray."""
        time = outcome.times
        self.follow_up = float(time.max())
        events = np.flatnonzero(outcome.happened)
        self.event_rows = events[np.argsort(time[events], kind="stable")]
        self.event_times = time[self.event_rows]
        self._end = np.searchsorted(self.event_times, time, side="right")
        self._begin = None
        if outcome.start is not None:
            self._begin = np.searchsorted(self.event_times, outcome.start, side="right")
        _, first, self._tie, tied = np.unique(
            self.event_times, return_index=True, return_inverse=True, return_counts=True
        )
        place = (np.arange(len(events)) - first[self._tie]) / tied[self._tie]
        self._efron = place[:, None] if ties == "efron" and place.any() else None
        self.lingering = None
        if uncensored is not None:
            by_row = (outcome.status == COMPETING) / uncensored(time)
            self.lingering = (by_row[:, None], uncensored(self.event_times)[:, None])

    def over_rows(self, values: Array) -> Array:
        """For each event, the weighted sum of the values of the rows at risk."""
        bins = len(self.event_rows) + 1
        totals = sum_from(sum_by(self._end, values, bins))[1:-1]
        if self._begin is not None:
            totals = totals - sum_from(sum_by(self._begin, values, bins))[1:-1]
        if self.lingering is not None:
            by_row, by_event = self.lingering
            totals = totals + by_event * sum_before(sum_by(self._end, by_row * values, bins))[1:-1]
        if self._efron is not None:
            totals = totals - self._efron * self._over_ties(values[self.event_rows])
        return np.asarray(totals)

    def over_events(self, values: Array) -> Array:
        """For each row, the weighted sum of the values of the events at which it is at risk."""
        running = sum_before(values)
        totals = running[self._end]
        if self._begin is not None:
            totals -= running[self._begin]
        if self.lingering is not None:
            by_row, by_event = self.lingering
            totals += by_row * sum_from(by_event * values)[self._end]
        if self._efron is not None:
            totals[self.event_rows] -= self._over_ties(self._efron * values)
        return np.asarray(totals)

    def _over_ties(self, values: Array) -> Array:
        return np.asarray(sum_by(self._tie, values, len(values))[self._tie])


class Hazards:
    """One stratum at given coefficients."""

    def __init__(self, sets: RiskSets, x: Array, coef: Array) -> None:
        self.sets, self.x = sets, x
        predictor = x @ coef
        self.ratio = np.exp(predictor)[:, None]
        sums = sets.over_rows(np.column_stack([self.ratio, self.ratio * x]))
        self.jump = 1 / sums[:, :1]
        self.mean = sums[:, 1:] * self.jump
        self.schoenfeld = x[sets.event_rows] - self.mean
        self.log_likelihood = float(predictor[sets.event_rows].sum() + np.log(self.jump).sum())

    def information(self, by_event: Array | float = 1.0) -> Array:
        """The covariance of x in each risk set, summed over events with these weights."""
        weight = np.reshape(by_event, (-1, 1))
        exposure = self.ratio * self.sets.over_events(weight * self.jump)
        return np.asarray(self.x.T @ (exposure * self.x) - self.mean.T @ (weight * self.mean))

    def score_residuals(self) -> Array:
        expected = self.sets.over_events(np.column_stack([self.jump, self.jump * self.mean]))
        residuals = self.ratio * (expected[:, 1:] - self.x * expected[:, :1])
        residuals[self.sets.event_rows] += self.schoenfeld
        return np.asarray(residuals)


@dataclass(frozen=True, slots=True)
class Stratum:
    name: str
    rows: Array
    sets: RiskSets


def fit_hazards(
    x: Array,
    names: Sequence[str] | None,
    strata: Sequence[Stratum],
    method: Literal["cox", "fine-gray"],
    ridge: float = 0.0,
    scores: Callable[[Hazards], Array] | None = None,
) -> HazardFit:
    """``scores`` gives each patient's share of the score, and asks for a sandwich variance."""
    x, names = named_columns(x, names)
    scaled, means, spreads = standardise(x, names, penalised=ridge > 0)

    def at(coef: Array) -> list[Hazards]:
        return [Hazards(stratum.sets, scaled[stratum.rows], coef) for stratum in strata]

    def likelihood(coef: Array) -> tuple[float, Array, Array]:
        parts = at(coef)
        return (
            sum(part.log_likelihood for part in parts) - ridge * float(coef @ coef) / 2,
            sum((part.schoenfeld.sum(axis=0) for part in parts), -ridge * coef),
            sum((part.information() for part in parts), ridge * np.eye(len(coef))),
        )

    start = np.zeros(len(names))
    null, gradient, information = likelihood(start)
    _refuse_uninformative(information, names)
    found = maximise(likelihood, start)
    if not found.converged or _flat_direction(found.information, information) is not None:
        raise InputError(
            f"The fit did not converge: the coefficient of {names[np.abs(found.coef).argmax()]} "
            "grows without limit. Usually one of its groups has no events, or it puts the events "
            "in perfect order. Merge groups or leave it out."
        )
    parts = at(found.coef)
    covariance = np.linalg.inv(found.information)
    if scores is not None:
        shares = np.concatenate([scores(part) for part in parts])
        covariance = covariance @ shares.T @ shares @ covariance
    return HazardFit(
        names=names,
        coef=found.coef / spreads,
        covariance=covariance / np.outer(spreads, spreads),
        n=len(x),
        events=sum(len(stratum.sets.event_rows) for stratum in strata),
        log_likelihood=sum(part.log_likelihood for part in parts),
        null_log_likelihood=null,
        method=method,
        means=means,
        baselines=tuple(map(_baseline, strata, parts)),
        score_statistic=float(gradient @ np.linalg.solve(information, gradient)),
    )


def _baseline(stratum: Stratum, hazards: Hazards) -> Baseline:
    times = np.unique(stratum.sets.event_times)
    passed = np.searchsorted(stratum.sets.event_times, times, side="right")
    cumulative = sum_before(hazards.jump[:, 0])[passed]
    return Baseline(times, cumulative, stratum.sets.follow_up, stratum.name)


def _flat_direction(information: Array, reference: Array) -> Array | None:
    """A mix of coefficients that the likelihood cannot see, to within rounding."""
    values, vectors = np.linalg.eigh(information)
    flat = len(values) and values[0] < 1e-13 * max(np.trace(reference), 10)
    return vectors[:, 0] if flat else None


def _refuse_uninformative(information: Array, names: Sequence[str]) -> None:
    if (direction := _flat_direction(information, information)) is not None:
        culprits = ", ".join(names[n] for n in np.flatnonzero(np.abs(direction) > 1e-3).tolist())
        raise InputError(
            f"The effect of {culprits} cannot be estimated: among those at risk at each event, "
            "it is constant or collinear. A covariate cannot also be the stratum."
        )
