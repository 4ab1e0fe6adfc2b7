"""Draws a plot description in the window. Importing pyqtgraph waits until a plot is shown."""

import html
from importlib import import_module
from typing import Any

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QHelpEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from caselight.rendering import plots
from caselight.rendering.plots import Axis, Plot
from caselight.review.results import Task
from caselight.ui.plot_graphics import (
    forest_marks,
    graphics_of,
    pen_of,
    ratio_axis,
    set_axis,
    shortened,
    with_numbers_at_risk,
)
from caselight.ui.plot_points import NamedPoints
from caselight.ui.theme import COLOURS
from caselight.ui.widgets import column, plain_tip

PLOTTING = Task("Preparing the plots", ("pyqtgraph",), lambda _: import_module("pyqtgraph"))
"""Ask for this result before the first ``show_plot``, so that the import freezes nothing."""

_LEGEND_ROOM_PX = 250


class PlotView(QWidget):
    point_clicked = Signal(str)

    def __init__(self, names_points: bool = False) -> None:
        """With ``names_points``, a point's ID is its tool tip."""
        super().__init__()
        self.plot: Plot | None = None
        self.chart: Any = None
        """pyqtgraph's ``PlotWidget``, once a plot has been shown."""
        self.points: NamedPoints | None = None
        self._names_points = names_points
        self.setLayout(column())
        self.setMinimumHeight(70)

    def show_plot(self, plot: Plot | None) -> None:
        import pyqtgraph as pg

        if self.chart is None:
            self._make_chart()
        self.plot, self.points, item = plot, None, self.chart.getPlotItem()
        item.clear()
        item.legend.clear()
        self.chart.setVisible(plot is not None)
        if plot is None:
            return
        item.setTitle(html.escape(plot.title) or None, color=COLOURS["text"], size="9pt")
        for mark in (*plot.marks, *forest_marks(plot)):
            for graphic in graphics_of(mark, plot):
                item.addItem(graphic, ignoreBounds=isinstance(mark, plots.Rule))
            if not isinstance(mark, plots.Rule) and (text := getattr(mark, "label", "")):
                name, colon, figures = text.partition(": ")
                words = html.escape(shortened(name, 22 if colon else 44) + colon + figures)
                pen = pen_of(mark.colour, 2.5, getattr(mark, "dash", "solid"))
                item.legend.addItem(pg.PlotDataItem(pen=pen), words)
        item.legend.resize(0, 0)  # It would keep the room that it guessed for each entry.
        self.points = NamedPoints(self.chart, plot)
        rows = tuple(f"{shortened(row.label)}  {row.text}".strip() for row in plot.forest)
        places = tuple(-float(place) for place in range(len(rows)))
        forest_axis = Axis(limits=(0.4 - len(rows), 0.6), ticks=places, tick_labels=rows)
        set_axis(item, "bottom", ratio_axis(with_numbers_at_risk(plot)))
        set_axis(item, "left", forest_axis if plot.forest else plot.y)
        self._place_legend()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._names_points and self.points:
            QToolTip.showText(event.globalPos(), plain_tip(self.points.near(event.pos())))
            return True
        return super().event(event)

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

    def _make_chart(self) -> None:
        import pyqtgraph as pg

        pg.setConfigOptions(antialias=True, foreground=COLOURS["muted"])
        self.chart = pg.PlotWidget(background=COLOURS["surface"], enableMenu=False)
        self.chart.hideButtons()
        for side in ("left", "bottom"):
            # With prefixes merely switched off, pyqtgraph still multiplies small ticks by 1,000.
            self.chart.getAxis(side).setSIPrefixEnableRanges(())
        self.chart.setMouseEnabled(False, False)
        self.chart.addLegend(offset=(-4, 2), labelTextColor=COLOURS["text"], verSpacing=-8)
        self.chart.scene().sigMouseClicked.connect(self._scene_clicked)
        if layout := self.layout():
            layout.addWidget(self.chart)

    def _scene_clicked(self, event: Any) -> None:
        if self.points and (name := self.points.near(self.chart.mapFromScene(event.scenePos()))):
            self.point_clicked.emit(name)
