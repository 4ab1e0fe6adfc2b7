"""Outlines on one slice: corner by corner, freehand, or a mix of the two."""

import math

import numpy as np
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.contours.polygon import fill_polygon
from caselight.imaging.geometry import Vector
from caselight.review.structuring import working_grid
from caselight.ui.canvas.drawing import pen, polygon_of
from caselight.ui.commands import Command
from caselight.ui.theme import colour
from caselight.ui.tools.tool import HandTool, Pointing, Toolbox
from caselight.ui.widgets import choice, label, row
from caselight.ui.workspaces.petct.slice_pane import SlicePane

CLOSING_PIXELS = 7
STEADY_PIXELS = 3


class PolygonOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.mode = choice(("Add", "Cut out"), lambda _: None)
        self.setLayout(row(self.mode, label("Drag a loop, or click corners and Return.", "muted")))


class Polygon(HandTool):
    title, shortcut, icon = "Polygon and freehand", "P", "polygon"

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = self.settings = PolygonOptions()
        self._start: Pointing | None = None
        self._points: list[Vector] = []
        self._pointer_mm: Vector | None = None
        self._is_one_drag = False
        for title, run, key in (
            ("Close the polygon", self.close, "Return"),
            ("Take back the last corner", self._take_back, "Backspace"),
        ):
            box.workspace.offer(Command(title, run, shortcut=key, enabled=lambda: self._points))

    def press(self, at: Pointing) -> None:
        if self._start and not self._is_on_slice(at.pane):
            self.close()
        self.target(at)
        self._is_one_drag = not self._points
        if not self._points:
            self._start = at
            self.box.workspace.refresh_soon()
        elif len(self._points) > 2 and (self._is_at(at, 0) or self._is_at(at, -1, STEADY_PIXELS)):
            self.close()
            return
        self._points.append(at.point_mm)
        self.hover(at)

    def drag(self, at: Pointing) -> None:
        if self._points and not self._is_at(at, -1, STEADY_PIXELS):
            self._points.append(at.point_mm)
            self.hover(at)

    def release(self, at: Pointing) -> None:
        if self._is_one_drag and len(self._points) > 3:
            self.close()

    def hover(self, at: Pointing) -> None:
        self._pointer_mm = at.point_mm if self._is_on_slice(at.pane) else None
        if self._start:
            self._start.pane.update_overlay()

    def close(self) -> None:
        start, points = self._start, self._points
        self.cancel()
        if start and self.workbench.case.time_point(start.content.time_point.id):
            with self.box.complaining():
                grid = working_grid(self.target(start).region, start.content.measured.grid)
                enclosed = fill_polygon(grid, points, start.plane.normal)
                self.apply("the polygon", start, enclosed, not self.settings.mode.currentIndex())

    def cancel(self) -> None:
        self._start, self._points = None, []
        self.box.workspace.refresh_soon()

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        if self._points and self._is_on_slice(pane):
            spots = [pane.screen_position(p) for p in (*self._points, self._pointer_mm) if p]
            shade = colour("problem" if self.settings.mode.currentIndex() else "good")
            painter.setPen(pen(shade, 1.5))
            painter.drawPolyline(polygon_of(np.array([spot.toTuple() for spot in spots])))
            painter.drawEllipse(spots[0], CLOSING_PIXELS - 2, CLOSING_PIXELS - 2)

    def _take_back(self) -> None:
        self._points = self._points[:-1]
        self.box.workspace.refresh_soon()

    def _is_on_slice(self, pane: SlicePane) -> bool:
        start, frame = self._start, pane.content and pane.content.frame
        return bool(start and start.plane == pane.plane and start.content.frame == frame)

    def _is_at(self, at: Pointing, corner: int, pixels: float = CLOSING_PIXELS) -> bool:
        return math.dist(at.point_mm, self._points[corner]) * at.pane.zoom <= pixels
