"""A marker's values over time, counted from the treatment that they follow."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from caselight.models.fields import (
    CHEMORADIOTHERAPY,
    HORMONE_THERAPY,
    PROSTATECTOMY,
    RADIOTHERAPY,
    SALVAGE_RADIOTHERAPY,
)
from caselight.models.record import ClinicalRecord, MarkerValue, Treatment
from caselight.runtime.arrays import Array

PSA = "psa"
PSA_UNIT = "ng/mL"
DAYS_A_YEAR = 365.25
LOCAL_TREATMENTS = (PROSTATECTOMY, RADIOTHERAPY, CHEMORADIOTHERAPY, SALVAGE_RADIOTHERAPY)
_ONLY_AFTER_SURGERY = ("path_stage", "path_grade_group", "margin_positive", "psa_before_salvage")


@dataclass(frozen=True, slots=True, order=True)
class Reading:
    years: float
    value: float
    below_limit: bool = False
    """The truth lies somewhere beneath ``value``."""
    taken: date | None = None

    @property
    def text(self) -> str:
        return f"{'<' if self.below_limit else ''}{self.value:g}"

    @property
    def when(self) -> str:
        if self.taken:
            return f"on {self.taken.day} {self.taken:%b %Y}"
        return f"at {self.years:.3g} years"


@dataclass(frozen=True, slots=True)
class Therapy:
    kind: str
    start_years: float
    end_years: float | None = None


@dataclass(frozen=True, slots=True)
class MarkerSeries:
    """Readings in time order. Time zero is the start of ``treatment``, or the first reading."""

    readings: tuple[Reading, ...]
    treatment: str = ""
    """The first surgery or radiotherapy; empty if none is dated."""
    therapies: tuple[Therapy, ...] = ()
    """Every treatment, the first included."""
    origin: date | None = None

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def years(self) -> Array:
        return np.array([reading.years for reading in self.readings], dtype=float)

    @property
    def values(self) -> Array:
        return np.array([reading.value for reading in self.readings], dtype=float)

    @property
    def below_limit(self) -> Array:
        return np.array([reading.below_limit for reading in self.readings], dtype=bool)

    @property
    def hormones_years(self) -> float | None:
        starts = (t.start_years for t in self.therapies if t.kind == HORMONE_THERAPY)
        return min(starts, default=None)

    def between(self, first_years: float, last_years: float = np.inf) -> "MarkerSeries":
        """Both ends included."""
        kept = (r for r in self.readings if first_years <= r.years <= last_years)
        return replace(self, readings=tuple(kept))

    def date_at(self, years: float) -> date | None:
        return self.origin and self.origin + timedelta(round(years * DAYS_A_YEAR))


@dataclass(frozen=True, slots=True, eq=False)
class FittedPath:
    """A marker's underlying path and its 95 % band, carried on past the last reading."""

    years: Array
    median: Array
    low: Array
    high: Array


@dataclass(frozen=True, slots=True, eq=False)
class Attribution:
    """How each reading and score moves the risk from ``baseline_risk`` to ``risk``."""

    baseline: str
    horizon_years: float
    risk: float
    baseline_risk: float
    years: Array
    amounts: Array
    low: Array
    """With ``high``, the range of each amount when the readings are slightly off."""
    high: Array
    scores: Mapping[str, float]
    sentence: str
    stability: str


def years_between(origin: date, day: date) -> float:
    return (day - origin).days / DAYS_A_YEAR


def implies_prostatectomy(record: ClinicalRecord) -> bool:
    return any(name in record.values for name in _ONLY_AFTER_SURGERY)


def first_local_treatment(record: ClinicalRecord) -> Treatment | None:
    """None while a prostatectomy has no date, since what is dated may have followed it."""
    local = [treatment for treatment in record.treatments if treatment.kind in LOCAL_TREATMENTS]
    if implies_prostatectomy(record) and all(each.kind != PROSTATECTOMY for each in local):
        return None
    return min(local, key=lambda treatment: treatment.start, default=None)


def series_of(record: ClinicalRecord, name: str = PSA) -> MarkerSeries:
    values = [value for value in record.markers if value.name == name]
    first = first_local_treatment(record)
    days = [v.taken for v in values] or [t.start for t in record.treatments]
    origin = first.start if first else min(days, default=None)
    if origin is None:
        return MarkerSeries(())
    readings = {
        Reading(years_between(origin, v.taken), v.value, v.below_limit, v.taken) for v in values
    }
    therapies = (
        Therapy(t.kind, *(years_between(origin, day) for day in (t.start, t.end) if day))
        for t in sorted(record.treatments, key=lambda t: t.start)
    )
    return MarkerSeries(
        tuple(sorted(readings)), first.kind if first else "", tuple(therapies), origin
    )


def without_marker(record: ClinicalRecord, name: str, days: Iterable[date]) -> ClinicalRecord:
    gone = {(name, day) for day in days}
    kept: Iterable[MarkerValue] = (v for v in record.markers if (v.name, v.taken) not in gone)
    return replace(record, markers=tuple(kept))
