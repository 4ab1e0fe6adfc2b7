"""What PSA has done since treatment: nadir, velocity, doubling time, failure and bounce."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from caselight.models.fields import PROSTATECTOMY, SALVAGE_RADIOTHERAPY
from caselight.models.markers import DAYS_A_YEAR, MarkerSeries, Reading

PHOENIX, AUA = "Phoenix", "AUA"
PHOENIX_RISE = 2.0
AUA_LEVEL = 0.2
BOUNCE_RISE = 0.2
BOUNCE_YEARS = 3.0
_CLEARANCE_YEARS = 42 / DAYS_A_YEAR
# 2.3 − 0.3 falls just short of 2 in floating point.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Trend:
    readings: tuple[Reading, ...]
    velocity_per_year: float
    doubling_months: float | None
    """None unless the marker is rising."""


@dataclass(frozen=True, slots=True)
class Bounce:
    peak: Reading
    has_fallen: bool

    @property
    def sentence(self) -> str:
        rise = f"The rise to {self.peak.text} {self.peak.when}"
        if self.has_fallen:
            return f"{rise} has fallen back: possibly a benign bounce."
        return f"{rise} is early enough to be a benign bounce."


@dataclass(frozen=True, slots=True)
class Kinetics:
    trend: Trend | None
    nadir: Reading | None = None
    criterion: str = ""
    """The definition of failure that fits the treatment; empty before any."""
    failure: Reading | None = None
    unconfirmed: Reading | None = None
    """A last value that meets the AUA level and awaits its second."""
    bounce: Bounce | None = None


def kinetics_of(series: MarkerSeries) -> Kinetics:
    trend, after = trend_of(series), after_treatment(series)
    if not series.treatment:
        return Kinetics(trend)
    nadir = lowest(after) if after else None
    if series.treatment in (PROSTATECTOMY, SALVAGE_RADIOTHERAPY):
        failure = next((a for a, b in pairwise(after) if _detected(a) and _detected(b)), None)
        waiting = after[-1] if after and not failure and _detected(after[-1]) else None
        return Kinetics(trend, nadir, AUA, failure, waiting)
    failures = (reading for reading, rise in rises(after) if rise >= PHOENIX_RISE)
    # A fall under hormone therapy is no bounce.
    hormones = series.hormones_years
    untreated = [r for r in after if hormones is None or hormones <= 0 or r.years <= hormones]
    return Kinetics(trend, nadir, PHOENIX, next(failures, None), bounce=_bounce(untreated))


def after_treatment(series: MarkerSeries) -> tuple[Reading, ...]:
    """PSA flares during radiotherapy, and takes six weeks to clear after surgery."""
    if series.treatment == PROSTATECTOMY:
        return series.between(_CLEARANCE_YEARS).readings
    ends = (t.end_years for t in series.therapies if t.kind == series.treatment)
    return series.between(next(ends, None) or 0).readings


def lowest(readings: Sequence[Reading]) -> Reading:
    return min(readings, key=lambda reading: (reading.value, not reading.below_limit))


def rises(readings: Sequence[Reading]) -> list[tuple[Reading, float]]:
    """How far each reading surely lies above the lowest so far."""
    lows = np.minimum.accumulate([reading.value for reading in readings]).tolist()
    return [
        (reading, 0 if reading.below_limit else reading.value - low + _ROUNDING)
        for reading, low in zip(readings, lows, strict=True)
    ]


def trend_of(series: MarkerSeries) -> Trend | None:
    """Least squares over the last year, reaching back until there are 3 values over 3 months.

    It never reaches past a change of treatment, a value below the limit, or a nadir that two
    values follow.
    """
    if not series:
        return None
    now = series.readings[-1].years
    changes = [y for t in series.therapies for y in (t.start_years, t.end_years) if y is not None]
    since = max((years for years in changes if years < now), default=-math.inf)
    usable = [r for r in series.readings if r.years > since]
    if series.treatment == PROSTATECTOMY and now > 0:
        usable = [r for r in usable if r.years >= _CLEARANCE_YEARS]
    unseen = max((r.years for r in usable if r.below_limit), default=-math.inf)
    usable = [r for r in usable if r.years > unseen]
    if usable and len(rising := usable[usable.index(lowest(usable[::-1])) :]) >= 3:
        usable = rising
    for count in range(max(3, sum(r.years >= now - 1 for r in usable)), len(usable) + 1):
        if now - usable[-count].years >= 89 / DAYS_A_YEAR:
            return _fitted(tuple(usable[-count:]))
    return None


def _fitted(readings: tuple[Reading, ...]) -> Trend:
    years, values = np.array([(reading.years, reading.value) for reading in readings]).T
    velocity, growth = np.polyfit(years, np.c_[values, np.log(values)], 1)[0].tolist()
    return Trend(readings, velocity, 12 * math.log(2) / growth if growth > _ROUNDING else None)


def _detected(reading: Reading) -> bool:
    return not reading.below_limit and reading.value >= AUA_LEVEL


def _bounce(readings: Sequence[Reading]) -> Bounce | None:
    """An early rise that has since halved, or that is still too early and small to judge."""
    steps = rises(readings)
    early = [(r, rise) for r, rise in steps if r.years <= BOUNCE_YEARS and rise >= BOUNCE_RISE]
    for peak, rise in sorted(early, key=lambda step: -step[1]):
        fall = max(BOUNCE_RISE, rise / 2) - _ROUNDING
        if any(r.years > peak.years and peak.value - r.value >= fall for r in readings):
            return Bounce(peak, True)
    if early and early[-1] == steps[-1] and steps[-1][1] < PHOENIX_RISE:
        return Bounce(readings[-1], False)
    return None
