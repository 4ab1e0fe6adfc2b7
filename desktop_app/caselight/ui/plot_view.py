"""Draws a plot description in the window. Importing pyqtgraph waits until a plot is shown."""

import html
from collections.abc import Collection
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from caselight.rendering import plots
from caselight.rendering.plots import Axis, Plot
from caselight.review.results import Task
from caselight.runtime.arrays import Array
from caselight.ui.plot_graphics import (
    MANY_POINTS,
    forest_marks,
    graphics_of,
    pen_of,
    placed,
    ratio_axis,
    set_axis,
    shortened,
    thinned,
    with_numbers_at_risk,
)
from caselight.ui.theme import COLOURS
from caselight.ui.widgets import column

PLOTTING = Task("Preparing the plots", ("pyqtgraph",), lambda _: import_module("pyqtgraph"))
"""Ask for this result before the first ``show_plot``, so that the import freezes nothing."""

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
        spots = [np.c_[placed(mark.x, plot.x), placed(mark.y, plot.y)] for mark in named]
        self._places = np.concatenate([np.empty((0, 2)), *spots])
        item.setTitle(html.escape(plot.title) or None, color=COLOURS["text"], size="9pt")
        for mark in (*plot.marks, *forest_marks(plot)):
            for graphic in graphics_of(mark, plot):
                item.addItem(graphic, ignoreBounds=isinstance(mark, plots.Rule))
                if isinstance(mark, plots.Points) and isinstance(graphic, pg.ScatterPlotItem):
                    graphic.sigClicked.connect(self._clicked)
            if not isinstance(mark, plots.Rule) and (text := getattr(mark, "label", "")):
                name, colon, figures = text.partition(": ")
                words = html.escape(shortened(name, 22 if colon else 44) + colon + figures)
                pen = pen_of(mark.colour, 2.5, getattr(mark, "dash", "solid"))
                item.legend.addItem(pg.PlotDataItem(pen=pen), words)
        item.legend.resize(0, 0)  # It would keep the room that it guessed for each entry.
        self._ring = pg.ScatterPlotItem(brush=None)
        self._ring.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        item.addItem(self._ring, ignoreBounds=True)
        for graphic in item.items:
            if isinstance(graphic, pg.ScatterPlotItem) and self._ids:
                # Kept as a picture, so that a new selection redraws only its own rings.
                graphic.setCacheMode(graphic.CacheMode.DeviceCoordinateCache)
        rows = tuple(f"{shortened(row.label)}  {row.text}".strip() for row in plot.forest)
        places = tuple(-float(place) for place in range(len(rows)))
        forest_axis = Axis(limits=(0.4 - len(rows), 0.6), ticks=places, tick_labels=rows)
        set_axis(item, "bottom", ratio_axis(plot.x) if rows else with_numbers_at_risk(plot))
        set_axis(item, "left", forest_axis if plot.forest else plot.y)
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
            x, y = thinned(self._places[np.fromiter(map(ids.__contains__, self._ids), bool)]).T
            size, width = (13, 2) if len(x) < 10 else (8, 1) if len(x) < MANY_POINTS else (5, 1)
            self._ring.setData(x, y, size=size, brush=None, pen=pen_of(COLOURS["text"], width))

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
