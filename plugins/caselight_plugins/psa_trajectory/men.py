"""The men whom both stages are fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselight.models.marker_cohort import hormone_starts
from caselight.models.markers import MarkerSeries
from caselight.runtime.arrays import Array
from caselight.stats.outcome import Outcome

HORMONES = "hormone_therapy"


@dataclass(frozen=True, slots=True, eq=False)
class Spells:
    """Follow-up cut where hormone therapy starts, a row for each part."""

    men: Array
    covariates: Array
    """The baseline ones, then hormone therapy if any had it."""
    terms: tuple[str, ...]
    outcome: Outcome


@dataclass(frozen=True, slots=True, eq=False)
class Men:
    series: tuple[MarkerSeries, ...]
    """Each ends where hormone therapy starts."""
    covariates: Array
    terms: tuple[str, ...]
    outcome: Outcome

    def among(self, rows: Array, columns: Sequence[int]) -> "Men":
        series, terms = (self.series[row] for row in rows), (self.terms[n] for n in columns)
        covariates = self.covariates[rows][:, columns]
        return Men(tuple(series), covariates, tuple(terms), self.outcome[rows])

    def spells(self) -> Spells:
        starts, status, times = hormone_starts(self.series), self.outcome.status, self.outcome.times
        treated = np.flatnonzero(starts < times)
        men = np.r_[np.arange(len(times)), treated]
        outcome = Outcome(
            np.r_[np.where(starts < times, 0, status), status[treated]],
            np.r_[np.minimum(starts, times), times[treated]],
            np.r_[np.zeros(len(times)), starts[treated]],
        )
        if not len(treated):
            return Spells(men, self.covariates, self.terms, outcome)
        covariates = np.c_[self.covariates[men], np.arange(len(men)) >= len(times)]
        return Spells(men, covariates, (*self.terms, HORMONES), outcome)


def untreated(series: MarkerSeries) -> MarkerSeries:
    start = series.hormones_years
    return series.between(0, np.inf if start is None else start)
