"""Drags the cuboid that a registration matches: by an edge, or as a whole."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from caselight.imaging.geometry import Box, Vector, as_vector
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.ui.canvas.drawing import pen
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import label
from caselight.ui.workspaces.petct.slice_pane import SlicePane

GRIP_PIXELS = 9
SMALLEST_MM = 30


class BoxTool(Tool):
    title = "Registration box"
    cursor = Qt.CursorShape.SizeAllCursor

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = label("Drag the box by an edge, or as a whole, in any plane.", "warning")
        self._grip: tuple[Vector, Array, Array] | None = None
        """Where the drag began, the low and high faces then, and which of them it holds."""

    def press(self, at: Pointing) -> None:
        if (box := self.view.look.box) is None:
            return
        if at.content.frame != (first := self.workbench.case.timeline[0]):
            raise InputError(f"The box lies in {first.name}. Drag it there.")
        faces = np.array([box.low_mm, box.high_mm])
        in_plane = np.abs(at.plane.normal) < np.abs(at.plane.normal).max()
        held = (np.abs(faces - at.point_mm) * at.pane.zoom < GRIP_PIXELS) & in_plane
        self._grip = at.point_mm, faces, held if held.any() else np.tile(in_plane, (2, 1))

    def drag(self, at: Pointing) -> None:
        if self._grip:
            start, faces, held = self._grip
            low, high = faces + held * np.subtract(at.point_mm, start)
            if (high - low).min() >= SMALLEST_MM:
                self.view.change(box=Box(as_vector(low), as_vector(high)))

    def release(self, at: Pointing) -> None:
        self._grip = None

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        box, content, plane = self.view.look.box, pane.content, pane.plane
        if not (box and content and plane) or content.frame not in self.workbench.case.timeline[:1]:
            return
        flat, heights = plane.flatten(box.corners_mm), plane.height_of(box.corners_mm)
        world = QRectF(QPointF(*flat.min(0)), QPointF(*flat.max(0)))
        style = (
            Qt.PenStyle.SolidLine if heights.min() <= 0 <= heights.max() else Qt.PenStyle.DotLine
        )
        painter.setPen(pen(colour("good"), 1.5, style))
        painter.drawRect(pane.world_to_screen.mapRect(world))
