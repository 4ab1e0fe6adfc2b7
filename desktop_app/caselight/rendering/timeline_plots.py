"""PSA on the calendar, with treatments and scans, and what each value adds to a risk."""

import math
from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np

from caselight.models.fields import HORMONE_THERAPY
from caselight.models.kinetics import AUA_LEVEL, PHOENIX, PHOENIX_RISE, kinetics_of
from caselight.models.markers import Attribution, FittedPath, MarkerSeries, years_between
from caselight.rendering.plots import (
    NEUTRAL,
    PALETTE,
    Axis,
    Band,
    Bars,
    Line,
    Mark,
    Plot,
    Points,
    Rule,
)
from caselight.runtime.arrays import Array

_BLUE, _RED, _GREEN, _PINK, _ORANGE, *_ = PALETTE
_EPOCH = date(2000, 1, 1)


def calendar_year(day: date | None) -> float:
    return 2000 + years_between(_EPOCH, day or _EPOCH)


def psa_over_time(
    series: MarkerSeries, scans: Mapping[str, date], path: FittedPath | None, log: bool
) -> Plot:
    """``scans`` are by ID. A value below the assay's limit points down from that limit."""
    zero, values, unseen = calendar_year(series.origin), series.values, series.below_limit
    years, scanned = zero + series.years, np.array([*map(calendar_year, scans.values())])
    treated = [zero + therapy.start_years for therapy in series.therapies]
    x = _calendar_axis(np.r_[years, scanned, treated, zero + path.years[-1:] if path else []])
    threshold = list(_threshold(series, zero, x))
    shown = np.r_[values, [line.y[0] for line in threshold], path.median[-1:] if path else []]
    low, high = (shown.min() / 2.5, shown.max() * 2) if log else (0.0, shown.max() * 1.2)
    marks: list[Mark] = [*_treatments(series, zero, years[-1]), *threshold]
    if path:
        marks += _path(path, zero, series.readings[-1].years, low, high)
    else:
        marks.append(Line(years, values, colour=NEUTRAL, dash="dotted"))
    marks += [
        Points(years[~unseen], values[~unseen], colour=_ORANGE),
        Points(years[unseen], values[unseen], colour=_ORANGE, symbol="down"),
        Points(
            scanned,
            np.full(len(scans), low * 1.3 if log else high / 25),
            "",
            _GREEN,
            tuple(scans),
            "up",
        ),
    ]
    ticks = _log_ticks(low, high) if log else ()
    return Plot(
        "",
        x,
        Axis(
            "PSA (ng/mL)", (low, high), log, ticks=ticks, tick_labels=tuple(f"{t:g}" for t in ticks)
        ),
        tuple(mark for mark in marks if not isinstance(mark, Points) or len(mark.x)),
        caption="● PSA   ▼ below the assay's limit   ▲ scan"
        + ("   Line and band: fitted path and forecast, 95 %" if path else ""),
    )


def attributions_over_time(attribution: Attribution, origin: date | None, x: Axis) -> Plot:
    """In percentage points of risk. Whiskers are the range under small errors in PSA."""
    years = calendar_year(origin) + attribution.years.astype(float)
    amounts, low, high = (
        100 * part for part in (attribution.amounts, attribution.low, attribution.high)
    )
    width = float(np.ptp(x.limits or 1)) / 70
    marks: list[Mark] = [Rule("y", 0, dash="solid")]
    for rows, colour in ((amounts >= 0, _RED), (amounts < 0, _BLUE)):
        marks += [Bars(years[rows], amounts[rows], width, colour=colour)] * bool(rows.any())
    ends = np.c_[low, high, np.full(len(years), np.nan)].ravel()
    marks.append(Line(np.repeat(years, 3), ends, colour=NEUTRAL))
    reach = max(float(np.abs(ends[np.isfinite(ends)]).max()), 0.1)
    limits = min(float(low.min()), -reach / 5), max(float(high.max()), reach / 5)
    ticks = (0.0, float(f"{amounts[np.abs(amounts).argmax()] * 0.7:.1g}"))
    return Plot(
        "", x, Axis("Points", limits, ticks=ticks), tuple(marks), caption=attribution.sentence
    )


def _calendar_axis(years: Array) -> Axis:
    margin = max(float(np.ptp(years)) / 40, 0.1)
    first, last = float(years.min()) - margin, float(years.max()) + margin
    if last - first > 2.5:
        whole = range(math.ceil(first), math.floor(last) + 1, math.ceil((last - first) / 10))
        return Axis("", (first, last), ticks=tuple(whole), tick_labels=tuple(map(str, whole)))
    step = 6 if last - first > 1.3 else 2
    months = (date(y, m, 1) for y in range(int(first), int(last) + 1) for m in range(1, 13, step))
    days = [day for day in months if first <= calendar_year(day) <= last]
    labels = tuple(f"{day:%b %Y}" for day in days)
    return Axis("", (first, last), ticks=tuple(map(calendar_year, days)), tick_labels=labels)


def _log_ticks(low: float, high: float) -> tuple[float, ...]:
    steps = (1, 3) if high / low < 150 else (1,)
    return tuple(
        t for power in range(-4, 6) for step in steps if low <= (t := step * 10.0**power) <= high
    )


def _treatments(series: MarkerSeries, zero: float, last_year: float) -> Iterator[Rule]:
    for therapy in series.therapies:
        start, is_hormones = zero + therapy.start_years, therapy.kind == HORMONE_THERAPY
        end = last_year if is_hormones else start
        end = end if therapy.end_years is None else zero + therapy.end_years
        colour = _PINK if is_hormones else _GREEN
        yield Rule(
            "x", start, therapy.kind.capitalize(), colour, until=end if end > start else None
        )


def _threshold(series: MarkerSeries, zero: float, x: Axis) -> Iterator[Line]:
    kinetics = kinetics_of(series)
    if kinetics.nadir and x.limits:
        is_phoenix = kinetics.criterion == PHOENIX
        level = kinetics.nadir.value + PHOENIX_RISE if is_phoenix else AUA_LEVEL
        years = np.array([zero + kinetics.nadir.years * is_phoenix, x.limits[1]])
        yield Line(years, np.full(2, level), colour=_RED, dash="dashed")


def _path(path: FittedPath, zero: float, now: float, low: float, high: float) -> list[Mark]:
    # The band is cut where it leaves the plot, so that one wild forecast does not flatten the rest.
    years, ahead = zero + path.years, np.searchsorted(path.years, now)
    return [
        Band(years, path.low.clip(low, high), path.high.clip(low, high)),
        Line(years[: ahead + 1], path.median[: ahead + 1]),
        Line(years[ahead:], path.median[ahead:], dash="dotted"),
    ]
