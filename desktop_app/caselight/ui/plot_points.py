"""The points of a drawn plot that stand for something: where each is, and rings around some."""

from collections.abc import Collection
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt

from caselight.rendering.plots import Plot, Points
from caselight.runtime.arrays import Array
from caselight.ui.plot_graphics import MANY_POINTS, pen_of, placed
from caselight.ui.theme import COLOURS

_REACH_PX = 8
_RINGS_ACROSS = 48


class NamedPoints:
    """Those with IDs. Pixels are in the viewport of ``chart``, a pyqtgraph ``PlotWidget``."""

    def __init__(self, chart: Any, plot: Plot) -> None:
        import pyqtgraph as pg

        named = [mark for mark in plot.marks if isinstance(mark, Points) and mark.ids]
        spots = [np.c_[placed(mark.x, plot.x), placed(mark.y, plot.y)] for mark in named]
        self._ids = [name for mark in named for name in mark.ids]
        self._places = np.concatenate([np.empty((0, 2)), *spots])
        self._chart, item = chart, chart.getPlotItem()
        self._rings = pg.ScatterPlotItem(brush=None)
        self._rings.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        item.addItem(self._rings, ignoreBounds=True)
        for graphic in item.items if named else ():
            if isinstance(graphic, pg.ScatterPlotItem):
                # Kept as a picture, so that a new selection redraws only its own rings.
                graphic.setCacheMode(graphic.CacheMode.DeviceCoordinateCache)

    def ring(self, ids: Collection[str]) -> None:
        x, y = _thinned(self._places[np.fromiter(map(ids.__contains__, self._ids), bool)]).T
        size, width = (13, 2) if len(x) < 10 else (8, 1) if len(x) < MANY_POINTS else (5, 1)
        self._rings.setData(x, y, size=size, brush=None, pen=pen_of(COLOURS["text"], width))

    def pixel_of(self, name: str) -> QPoint:
        return QPoint(*self._pixels()[self._ids.index(name)].round().astype(int).tolist())

    def within(self, area: QRect) -> list[str]:
        x, y = self._pixels().T
        inside = (x >= area.left()) & (x <= area.right()) & (y >= area.top()) & (y <= area.bottom())
        return [self._ids[index] for index in np.flatnonzero(inside).tolist()]

    def near(self, pixel: QPoint) -> str:
        distances = np.hypot(*(self._pixels() - (pixel.x(), pixel.y())).T)
        return self._ids[np.nanargmin(distances)] if (distances <= _REACH_PX).any() else ""

    def _pixels(self) -> Array:
        box = self._chart.getViewBox()
        box.updateMatrix()
        to_view = box.childGroup.sceneTransform() * self._chart.viewportTransform()
        scale, shift = (to_view.m11(), to_view.m22()), (to_view.dx(), to_view.dy())
        return np.asarray(self._places * scale + shift)


def _thinned(places: Array) -> Array:
    """Of a crowd, one in each cell of a grid over it: the other rings would lie on top of these."""
    if len(places) < 2 * MANY_POINTS:
        return places
    share = (places - places.min(0)) / np.maximum(np.ptp(places, axis=0), 1e-300)
    cells = (share * _RINGS_ACROSS).round() @ (1, _RINGS_ACROSS + 1)
    return places[np.unique(cells, return_index=True)[1]]
