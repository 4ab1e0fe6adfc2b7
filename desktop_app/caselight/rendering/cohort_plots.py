"""The figures of a validation study. Each takes results by name, to set them side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from caselight.rendering.plots import (
    NEUTRAL,
    AtRisk,
    Axis,
    Band,
    ForestRow,
    Line,
    Mark,
    Plot,
    Points,
    Rule,
    series_colour,
)
from caselight.stats.curves import cumulative_incidence, kaplan_meier, numbers_at_risk
from caselight.stats.estimates import Estimate, format_p
from caselight.stats.outcome import Outcome

if TYPE_CHECKING:
    from caselight.stats.accuracy import Roc
    from caselight.stats.calibration import Calibration
    from caselight.stats.decisions import Decision
    from caselight.stats.effects import Linearity

_UNIT = np.array([0.0, 1.0])
_DIAGONAL = Line(_UNIT, _UNIT, colour=NEUTRAL, dash="dotted")
_LARGEST_RATIO = 1000.0


def roc_plot(curves: Mapping[str, tuple["Roc", Estimate]], title: str = "ROC curve") -> Plot:
    lines = (
        Line(1 - roc.specificity, roc.sensitivity, f"{name}: AUC {auc:.2f}", series_colour(index))
        for index, (name, (roc, auc)) in enumerate(curves.items())
    )
    x, y = (Axis(label, (-0.01, 1.01)) for label in ("1 − specificity", "Sensitivity"))
    return Plot(title, x, y, (_DIAGONAL, *lines), square=True)


def calibration_plot(results: Mapping[str, "Calibration"], title: str = "Calibration") -> Plot:
    marks: list[Mark] = [_DIAGONAL]
    top = 0.0
    for index, (name, found) in enumerate(results.items()):
        colour = series_colour(index)
        observed, low, high = np.array([(e.value, e.low, e.high) for e in found.group_observed]).T
        label = f"{name}: intercept {found.in_the_large.value:.2f}, slope {found.slope.value:.2f}"
        risks, first = np.unique(found.risks, return_index=True)
        rug = np.unique(risks.round(3))
        top = max(top, risks[-1], high.max(), found.smoothed.max())
        marks += [
            Line(risks, np.clip(found.smoothed[first], 0, 1), label, colour),
            Points(found.group_risks, observed, colour=colour, low=low, high=high),
            Points(rug, np.full(len(rug), -0.02 * (index + 1)), colour=colour, symbol="tick"),
        ]
    top = min(math.ceil(10 * top) / 10, 1.0)
    limits = (-0.02 * (len(results) + 1), top * 1.01)
    x, y = (Axis(f"{kind} risk", limits, percent=True) for kind in ("Predicted", "Observed"))
    caption = "Lines are LOESS fits, points are quantile groups, and ticks are predictions."
    return Plot(title, x, y, tuple(marks), square=True, caption=caption)


def decision_plot(
    curves: Mapping[str, Sequence["Decision"]],
    threshold: float | None = None,
    title: str = "Decision curve",
) -> Plot:
    first = next(iter(curves.values()))
    x = np.array([decision.threshold for decision in first])
    treat_all = np.array([decision.treat_all for decision in first])
    benefits = {name: np.array([d.net_benefit for d in curve]) for name, curve in curves.items()}
    top = max(treat_all.max(), *(benefit.max() for benefit in benefits.values()), 0.01)
    useful = x[np.max([treat_all, *benefits.values()], axis=0) > 0.1 * top]
    end = min(max(1.25 * useful.max(initial=0), 1.5 * (threshold or 0), 0.2), x[-1])
    marks: list[Mark] = [
        Line(x, benefit, name, series_colour(index))
        for index, (name, benefit) in enumerate(benefits.items())
    ]
    marks += [
        Line(x, treat_all, "Treat all", NEUTRAL, "dashed"),
        Line(_UNIT, 0 * _UNIT, "Treat none", NEUTRAL),
    ]
    if threshold is not None:
        marks.append(Rule("x", threshold, f"Threshold {100 * threshold:g} %", dash="dotted"))
    axes = (
        Axis("Threshold risk", (0, end), percent=True),
        Axis("Net benefit", (-top / 5, 1.1 * top)),
    )
    return Plot(title, *axes, tuple(marks))


def incidence_plot(
    groups: Mapping[str, Outcome],
    time_label: str = "Time",
    title: str = "Cumulative incidence",
    caption: str = "",
    survival: bool = False,
) -> Plot:
    """With intervals and numbers at risk. ``survival`` draws Kaplan–Meier curves instead."""
    ticks = _round_ticks(max(float(group.times.max()) for group in groups.values()))
    bands, lines, at_risk = [], [], []
    for index, (name, group) in enumerate(groups.items()):
        curve = kaplan_meier(group) if survival else cumulative_incidence(group)
        x, colour = np.r_[0, curve.times], series_colour(index)
        y, low, high = (np.r_[curve.initial, v] for v in (curve.values, curve.low, curve.high))
        bands.append(Band(x, low, high, colour=colour, steps=True))
        lines.append(Line(x, y, name, colour, steps=True))
        counts = numbers_at_risk(group, np.array(ticks)).astype(int)
        at_risk.append(AtRisk(name, tuple(counts.tolist()), colour))
    top = min(max(0.05, *(1.05 * float(band.high.max()) for band in bands)), 1.01)
    return Plot(
        title,
        Axis(time_label, (0, max(ticks[-1], *(float(line.x[-1]) for line in lines))), ticks=ticks),
        Axis("Survival" if survival else "Cumulative incidence", (0, top), percent=True),
        (*bands, *lines),
        at_risk=tuple(at_risk),
        caption=caption,
    )


def forest_plot(
    rows: Sequence[tuple[str, Estimate | str]], measure: str, title: str = "", ratios: bool = True
) -> Plot:
    """A row holds an estimate, a word such as "reference", or "" for a heading.

    Ratios are drawn on a log axis about 1; anything else, such as an AUC, on a plain one.
    """
    drawn, reach = [], [1.0] if ratios else []
    # A ratio per unit of a finely measured quantity needs its third decimal.
    fine = any(e.high - e.low < 0.05 for _, e in rows if isinstance(e, Estimate))
    for label, found in rows:
        if isinstance(found, str) or math.isnan(found.value):
            drawn.append(ForestRow(label, text=found if isinstance(found, str) else "–"))
            continue
        text = f"{found:.{3 if fine else 2}f}" + (f"   {p_text(found.p)}" if ratios else "")
        low, high = (None, None) if math.isnan(found.low) else (found.low, found.high)
        drawn.append(ForestRow(label, found.value, low, high, text))
        reach += [found.value, *(end for end in (low, high) if end is not None)]
    if not ratios:
        return Plot(title, Axis(f"{measure} (95 % CI)"), forest=tuple(drawn))
    ends = np.clip([min(reach) / 1.15, max(reach) * 1.15], 1 / _LARGEST_RATIO, _LARGEST_RATIO)
    x = Axis(f"{measure} (95 % CI)", (float(ends[0]), float(ends[1])), log=True)
    return Plot(title, x, marks=(Rule("x", 1.0),), forest=tuple(drawn))


def linearity_plot(found: "Linearity", ratio_name: str) -> Plot:
    effect, low, high = np.array([(e.value, e.low, e.high) for e in found.effects]).T
    return Plot(
        f"Linearity of {found.name}",
        Axis(found.name),
        Axis(f"Log {ratio_name.lower()}"),
        (Rule("y", 0.0), Band(found.values, low, high), Line(found.values, effect)),
        caption=f"A cubic spline, against the median. Non-linearity {p_text(found.bend.p)}.",
    )


def p_text(p: float) -> str:
    return f"p = {format_p(p)}".replace("= <", "< ").replace(" ", "\N{NO-BREAK SPACE}")


def _round_ticks(end: float) -> tuple[float, ...]:
    if end <= 0:
        return (0.0, 1.0)
    decade = 10.0 ** math.floor(math.log10(end / 7))
    step = next(decade * factor for factor in (1, 2, 5, 10) if end < 7.001 * decade * factor)
    return tuple(step * index for index in range(int(end / step) + 1))
