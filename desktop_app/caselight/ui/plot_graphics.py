"""A plot's marks and axes as pyqtgraph's items."""

import html
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from caselight.rendering import plots
from caselight.rendering.plots import Axis, Plot, staircase
from caselight.runtime.arrays import Array
from caselight.ui.theme import COLOURS

_DASHES = {
    "solid": Qt.PenStyle.SolidLine,
    "dashed": Qt.PenStyle.DashLine,
    "dotted": Qt.PenStyle.DotLine,
}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "d", "down": "t", "up": "t1", "tick": "|"}
_LEAST_LIGHTNESS = 0.58
MANY_POINTS = 500


def graphics_of(mark: plots.Mark, plot: Plot) -> list[Any]:
    import pyqtgraph as pg

    def curve(x: Any, y: Any, steps: bool = False, **style: Any) -> Any:
        x, y = staircase(x, y) if steps else (x, y)
        return pg.PlotCurveItem(placed(x, plot.x), placed(y, plot.y), **style)

    def uprights(x: Any, low: Any, high: Any) -> Any:
        return curve(np.repeat(x, 2), np.ravel([low, high], "F"), connect="pairs", pen=thin)

    shade, wash, thin = lightened(mark.colour), lightened(mark.colour, 50), pen_of(mark.colour)
    match mark:
        case plots.Line():
            line_pen = pen_of(mark.colour, 1.6, mark.dash)
            return [curve(mark.x, mark.y, mark.steps, pen=line_pen, connect="finite")]
        case plots.Band():
            edges = [curve(mark.x, y, mark.steps, pen=None) for y in (mark.low, mark.high)]
            return [pg.FillBetweenItem(*edges, brush=wash)]
        case plots.Points():
            x, y = placed(mark.x, plot.x), placed(mark.y, plot.y)
            count = sum(len(each.x) for each in plot.marks if isinstance(each, plots.Points))
            size = 7 if count < 100 else 5 if count < MANY_POINTS else 3
            symbol = _SYMBOLS[mark.symbol]
            dots = pg.ScatterPlotItem(x, y, symbol=symbol, size=size, pen=None, brush=shade)
            return [dots] if mark.low is None else [uprights(mark.x, mark.low, mark.high), dots]
        case plots.Bars():
            return [
                pg.BarGraphItem(x=mark.x, height=mark.y, width=mark.width, brush=shade, pen=None)
            ]
        case plots.Box():
            left, right, low, high = (
                mark.x - 0.25,
                mark.x + 0.25,
                mark.lower_quartile,
                mark.upper_quartile,
            )
            thin = pen_of(COLOURS["text"])  # It must show over its own points.
            return [
                uprights([mark.x] * 2, [mark.low, high], [low, mark.high]),
                curve([left, right, right, left, left], [low, low, high, high, low], pen=thin),
                curve([left, right], [mark.median] * 2, pen=pen_of(COLOURS["text"], 2.5)),
            ]
        case plots.Rule():
            is_upright = mark.axis == "x"
            ends = placed(
                [mark.at, mark.until or mark.at], plot.x if is_upright else plot.y
            ).tolist()
            line_pen = pen_of(mark.colour, 1, mark.dash) if mark.until is None else pg.mkPen(None)
            line = pg.InfiniteLine(ends[0], 90 * is_upright, line_pen)
            if mark.label:
                text = mark.label.replace("{", "{{").replace("}", "}}")
                corner = [(0, 0 if is_upright else 1)] * 2
                pg.InfLineLabel(
                    line, text, position=0.99 if is_upright else 0.01, anchors=corner, color=shade
                )
            if mark.until is None:
                return [line]
            way = "vertical" if is_upright else "horizontal"
            return [pg.LinearRegionItem(ends, way, wash, pg.mkPen(None), movable=False), line]


def forest_marks(plot: Plot) -> list[plots.Mark]:
    marks: list[plots.Mark] = []
    for place, row in enumerate(plot.forest):
        if row.low is not None and row.high is not None:
            marks.append(
                plots.Line(np.array([row.low, row.high]), np.full(2, -place), colour=row.colour)
            )
        if row.estimate is not None:
            at = np.array([row.estimate]), np.array([-place])
            marks.append(plots.Points(*at, colour=row.colour, symbol="square"))
    return marks


def shortened(label: str, letters: int = 36) -> str:
    half = letters // 2
    return label if len(label) <= 2 * half else f"{label[:half]}…{label[1 - half :]}"


def ratio_axis(axis: Axis) -> Axis:
    """A few round ratios, where pyqtgraph would crowd in every tenth."""
    if axis.ticks or not (axis.log and axis.limits):
        return axis
    low, high = axis.limits
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else (1, 1.2, 1.5, 2, 3, 5, 8)
    ticks = (step * 10.0**power for power in range(-3, 4) for step in steps)
    return replace(axis, ticks=tuple(tick for tick in ticks if low <= tick <= high))


def with_numbers_at_risk(plot: Plot) -> Axis:
    if not plot.at_risk:
        return plot.x
    labels = tuple(
        "\n".join([f"{tick:g}", *(f"({row.counts[place]})" for row in plot.at_risk)])
        for place, tick in enumerate(plot.x.ticks)
    )
    return replace(plot.x, label=f"{plot.x.label} (number at risk)", tick_labels=labels)


def set_axis(item: Any, side: str, axis: Axis) -> None:
    drawn, is_x = item.getAxis(side), side == "bottom"
    drawn.setLabel(html.escape(axis.label + (" (%)" if axis.percent else "")))
    scale = 100 if axis.percent else 1
    drawn.setScale(scale)
    drawn.logMode = axis.log
    drawn.setStyle(maxTextLevel=1 if axis.log else 2)
    labels = axis.tick_labels or [f"{scale * tick:g}" for tick in axis.ticks]
    ticks = list(zip(placed(axis.ticks, axis).tolist(), labels, strict=True))
    drawn.setTicks([ticks] if ticks else None)
    if is_x:
        lines = max((text.count("\n") for text in labels), default=0)
        drawn.setHeight(40 + 15 * lines if lines else None)
        # The numbers at risk at the start overhang the axis, and would be dropped.
        drawn.setStyle(hideOverlappingLabels=30 if lines else True)
    if axis.limits:
        (item.setXRange if is_x else item.setYRange)(*placed(axis.limits, axis), padding=0.03)
    else:
        item.enableAutoRange(axis="x" if is_x else "y")


def placed(values: Any, axis: Axis) -> Array:
    values = np.asarray(values, float)
    return np.log10(np.where(values > 0, values, np.nan)) if axis.log else np.asarray(values)


def pen_of(colour: str, width: float = 1, dash: str = "solid") -> Any:
    import pyqtgraph as pg

    return pg.mkPen(lightened(colour), width=width, style=_DASHES[dash])


def lightened(colour: str, alpha: int = 255) -> QColor:
    """The palette is made for paper; its darker colours vanish on a dark window."""
    shade = QColor(colour)
    lightness = max(shade.lightnessF(), _LEAST_LIGHTNESS)
    return QColor.fromHslF(shade.hslHueF(), shade.hslSaturationF() * 0.85, lightness, alpha / 255)
