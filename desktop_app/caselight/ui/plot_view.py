"""Draws a plot description in the window. Importing pyqtgraph waits until a plot is shown."""

import html
from collections.abc import Collection
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QWidget

from caselight.rendering import plots
from caselight.rendering.plots import Axis, Plot, staircase
from caselight.review.results import Task
from caselight.runtime.arrays import Array
from caselight.ui.theme import COLOURS
from caselight.ui.widgets import column

PLOTTING = Task("Preparing the plots", ("pyqtgraph",), lambda _: import_module("pyqtgraph"))
"""Ask for this result before the first ``show_plot``, so that the import freezes nothing."""

_DASHES = {
    "solid": Qt.PenStyle.SolidLine,
    "dashed": Qt.PenStyle.DashLine,
    "dotted": Qt.PenStyle.DotLine,
}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "d", "down": "t", "up": "t1", "tick": "|"}
_LEAST_LIGHTNESS = 0.58
_MANY_POINTS = 500
_LEGEND_ROOM_PX = 250


class PlotView(QWidget):
    point_clicked = Signal(str)
    point_double_clicked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.chart: Any = None
        """pyqtgraph's ``PlotWidget``, once a plot has been shown."""
        self._ring: Any = None
        self._ids: list[str] = []
        self._places: Array = np.empty((0, 2))
        self._last_clicked = ""
        self.setLayout(column())
        self.setMinimumHeight(70)

    def show_plot(self, plot: Plot | None) -> None:
        import pyqtgraph as pg

        if self.chart is None:
            self._make_chart()
        self.plot, item = plot, self.chart.getPlotItem()
        item.clear()
        item.legend.clear()
        self.chart.setVisible(plot is not None)
        named = [m for m in (plot.marks if plot else ()) if isinstance(m, plots.Points) and m.ids]
        self._ids = [name for mark in named for name in mark.ids]
        if plot is None:
            return
        spots = [np.c_[_placed(mark.x, plot.x), _placed(mark.y, plot.y)] for mark in named]
        self._places = np.concatenate([np.empty((0, 2)), *spots])
        item.setTitle(html.escape(plot.title) or None, color=COLOURS["text"], size="9pt")
        for mark in (*plot.marks, *_forest_marks(plot)):
            for graphic in _graphics(mark, plot):
                item.addItem(graphic, ignoreBounds=isinstance(mark, plots.Rule))
                if isinstance(mark, plots.Points) and isinstance(graphic, pg.ScatterPlotItem):
                    graphic.sigClicked.connect(self._clicked)
            if not isinstance(mark, plots.Rule) and (text := getattr(mark, "label", "")):
                name, colon, figures = text.partition(": ")
                words = html.escape(_shortened(name, 22 if colon else 44) + colon + figures)
                pen = _pen(mark.colour, 2.5, getattr(mark, "dash", "solid"))
                item.legend.addItem(pg.PlotDataItem(pen=pen), words)
        item.legend.resize(0, 0)  # It would keep the room that it guessed for each entry.
        self._ring = pg.ScatterPlotItem(brush=None)
        self._ring.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        item.addItem(self._ring, ignoreBounds=True)
        for graphic in item.items:
            if isinstance(graphic, pg.ScatterPlotItem) and self._ids:
                # Kept as a picture, so that a new selection redraws only its own rings.
                graphic.setCacheMode(graphic.CacheMode.DeviceCoordinateCache)
        rows = tuple(f"{_shortened(row.label)}  {row.text}".strip() for row in plot.forest)
        places = tuple(-float(place) for place in range(len(rows)))
        forest_axis = Axis(limits=(0.4 - len(rows), 0.6), ticks=places, tick_labels=rows)
        _set_axis(item, "bottom", _ratio_axis(plot.x) if rows else _with_numbers_at_risk(plot))
        _set_axis(item, "left", forest_axis if plot.forest else plot.y)
        self._place_legend()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_legend()

    def _place_legend(self) -> None:
        """A square plot stays square, with its legend beside it where there is room."""
        if plot := self.plot:
            item, spare = self.chart.getPlotItem(), max(self.width() - self.height(), 0)
            is_beside = plot.square and spare > _LEGEND_ROOM_PX
            item.layout.setContentsMargins(1, 1, spare if is_beside else 1, 1)
            item.legend.setParentItem(item if is_beside else item.vb)
            if is_beside:
                item.legend.anchor((0, 0), (1, 0), (-spare, 24))
            else:
                corner = (0, 0) if plot.at_risk else (1, 1) if plot.square else (1, 0)
                item.legend.anchor(corner, corner)

    def highlight(self, ids: Collection[str]) -> None:
        """Ring the points that have these IDs."""
        if self.plot:
            x, y = _thinned(self._places[np.fromiter(map(ids.__contains__, self._ids), bool)]).T
            size, width = (13, 2) if len(x) < 10 else (8, 1) if len(x) < _MANY_POINTS else (5, 1)
            self._ring.setData(x, y, size=size, brush=None, pen=_pen(COLOURS["text"], width))

    def pixel_of(self, name: str) -> QPoint:
        """Where the point with this ID is drawn, in the chart."""
        return QPoint(*self._pixels()[self._ids.index(name)].round().astype(int).tolist())

    def ids_within(self, area: QRect) -> list[str]:
        x, y = self._pixels().T
        inside = (x >= area.left()) & (x <= area.right()) & (y >= area.top()) & (y <= area.bottom())
        return [self._ids[index] for index in np.flatnonzero(inside).tolist()]

    def id_near(self, pixel: QPoint, reach: float = 8) -> str:
        distances = np.hypot(*(self._pixels() - (pixel.x(), pixel.y())).T)
        is_near = len(distances) and np.nanmin(distances) <= reach
        return self._ids[np.nanargmin(distances)] if is_near else ""

    def _pixels(self) -> Array:
        box = self.chart.getViewBox()
        box.updateMatrix()
        to_view = box.childGroup.sceneTransform() * self.chart.viewportTransform()
        scale, shift = (to_view.m11(), to_view.m22()), (to_view.dx(), to_view.dy())
        return np.asarray(self._places * scale + shift)

    def _make_chart(self) -> None:
        import pyqtgraph as pg

        pg.setConfigOptions(antialias=True, foreground=COLOURS["muted"])
        self.chart = pg.PlotWidget(background=COLOURS["surface"], enableMenu=False)
        self.chart.hideButtons()
        self.chart.setMouseEnabled(False, False)
        self.chart.addLegend(offset=(-4, 2), labelTextColor=COLOURS["text"], verSpacing=-8)
        self.chart.scene().sigMouseClicked.connect(self._scene_clicked)
        if layout := self.layout():
            layout.addWidget(self.chart)

    def _clicked(self, _: object, spots: Any) -> None:
        if name := spots[0].data():
            self._last_clicked = name
            self.point_clicked.emit(name)

    def _scene_clicked(self, event: Any) -> None:
        if event.double() and event.isAccepted():
            self.point_double_clicked.emit(self._last_clicked)


def _graphics(mark: plots.Mark, plot: Plot) -> list[Any]:
    import pyqtgraph as pg

    def curve(x: Any, y: Any, steps: bool = False, **style: Any) -> Any:
        x, y = staircase(x, y) if steps else (x, y)
        return pg.PlotCurveItem(_placed(x, plot.x), _placed(y, plot.y), **style)

    def uprights(x: Any, low: Any, high: Any) -> Any:
        return curve(np.repeat(x, 2), np.ravel([low, high], "F"), connect="pairs", pen=thin)

    shade, wash, thin = lightened(mark.colour), lightened(mark.colour, 50), _pen(mark.colour)
    match mark:
        case plots.Line():
            line_pen = _pen(mark.colour, 1.6, mark.dash)
            return [curve(mark.x, mark.y, mark.steps, pen=line_pen, connect="finite")]
        case plots.Band():
            edges = [curve(mark.x, y, mark.steps, pen=None) for y in (mark.low, mark.high)]
            return [pg.FillBetweenItem(*edges, brush=wash)]
        case plots.Points():
            x, y = _placed(mark.x, plot.x), _placed(mark.y, plot.y)
            count = sum(len(each.x) for each in plot.marks if isinstance(each, plots.Points))
            size = 7 if count < 100 else 5 if count < _MANY_POINTS else 3
            symbol = _SYMBOLS[mark.symbol]
            data = list(mark.ids) or None
            dots = pg.ScatterPlotItem(
                x, y, symbol=symbol, size=size, pen=None, brush=shade, data=data
            )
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
            thin = _pen(COLOURS["text"])  # It must show over its own points.
            return [
                uprights([mark.x] * 2, [mark.low, high], [low, mark.high]),
                curve([left, right, right, left, left], [low, low, high, high, low], pen=thin),
                curve([left, right], [mark.median] * 2, pen=_pen(COLOURS["text"], 2.5)),
            ]
        case plots.Rule():
            is_upright = mark.axis == "x"
            ends = _placed(
                [mark.at, mark.until or mark.at], plot.x if is_upright else plot.y
            ).tolist()
            line_pen = _pen(mark.colour, 1, mark.dash) if mark.until is None else pg.mkPen(None)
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


def _forest_marks(plot: Plot) -> list[plots.Mark]:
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


def _thinned(places: Array, cells: int = 48) -> Array:
    """Of a crowd, one in each cell of a grid over it: the other rings would lie on top of these."""
    if len(places) < 2 * _MANY_POINTS:
        return places
    share = (places - places.min(0)) / np.maximum(np.ptp(places, axis=0), 1e-300)
    return places[np.unique((share * cells).round() @ (1, cells + 1), return_index=True)[1]]


def _shortened(label: str, letters: int = 36) -> str:
    half = letters // 2
    return label if len(label) <= 2 * half else f"{label[:half]}…{label[1 - half :]}"


def _ratio_axis(axis: Axis) -> Axis:
    """A few round ratios, where pyqtgraph would crowd in every tenth."""
    if not (axis.log and axis.limits):
        return axis
    low, high = axis.limits
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else (1, 1.2, 1.5, 2, 3, 5, 8)
    ticks = (step * 10.0**power for power in range(-3, 4) for step in steps)
    return replace(axis, ticks=tuple(tick for tick in ticks if low <= tick <= high))


def _with_numbers_at_risk(plot: Plot) -> Axis:
    if not plot.at_risk:
        return plot.x
    labels = tuple(
        "\n".join([f"{tick:g}", *(f"({row.counts[place]})" for row in plot.at_risk)])
        for place, tick in enumerate(plot.x.ticks)
    )
    return replace(plot.x, label=f"{plot.x.label} (number at risk)", tick_labels=labels)


def _set_axis(item: Any, side: str, axis: Axis) -> None:
    drawn, is_x = item.getAxis(side), side == "bottom"
    drawn.enableAutoSIPrefix(False)
    drawn.setLabel(html.escape(axis.label + (" (%)" if axis.percent else "")))
    drawn.setScale(100 if axis.percent else 1)
    drawn.logMode = axis.log
    drawn.setStyle(maxTextLevel=1 if axis.log else 2)
    scale = 100 if axis.percent else 1
    labels = axis.tick_labels or [f"{scale * tick:g}" for tick in axis.ticks]
    ticks = list(zip(_placed(axis.ticks, axis).tolist(), labels, strict=True))
    drawn.setTicks([ticks] if ticks else None)
    if is_x:
        lines = max((text.count("\n") for text in labels), default=0)
        drawn.setHeight(40 + 15 * lines if lines else None)
    if axis.limits:
        (item.setXRange if is_x else item.setYRange)(*_placed(axis.limits, axis), padding=0.03)
    else:
        item.enableAutoRange(axis="x" if is_x else "y")


def _placed(values: Any, axis: Axis) -> Array:
    values = np.asarray(values, float)
    return np.log10(np.where(values > 0, values, np.nan)) if axis.log else np.asarray(values)


def _pen(colour: str, width: float = 1, dash: str = "solid") -> Any:
    import pyqtgraph as pg

    return pg.mkPen(lightened(colour), width=width, style=_DASHES[dash])


def lightened(colour: str, alpha: int = 255) -> QColor:
    """The palette is made for paper; its darker colours vanish on a dark window."""
    shade = QColor(colour)
    lightness = max(shade.lightnessF(), _LEAST_LIGHTNESS)
    return QColor.fromHslF(shade.hslHueF(), shade.hslSaturationF() * 0.85, lightness, alpha / 255)
