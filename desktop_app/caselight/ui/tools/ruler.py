"""Measures distances. They stay on their slices until Escape."""

import math
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from caselight.imaging.geometry import Vector
from caselight.ui.canvas.drawing import Align, draw_text, pen
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import label
from caselight.ui.workspaces.petct.slice_pane import SlicePane


@dataclass(frozen=True, slots=True)
class Line:
    time_point_id: str
    start_mm: Vector
    end_mm: Vector

    @property
    def length_mm(self) -> float:
        return math.dist(self.start_mm, self.end_mm)


class Ruler(Tool):
    title, shortcut, icon = "Ruler", "R", "ruler"

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = label("Drag a line. Esc clears them all.", "muted")
        self.lines: list[Line] = []

    def press(self, at: Pointing) -> None:
        self.lines.append(Line(at.content.frame.id, at.point_mm, at.point_mm))

    def drag(self, at: Pointing) -> None:
        if self.lines:
            self.lines[-1] = replace(self.lines[-1], end_mm=at.point_mm)
            self.box.marks_changed.emit()

    def release(self, at: Pointing) -> None:
        self.lines = [line for line in self.lines if line.length_mm > 0]

    def cancel(self) -> None:
        self.lines.clear()
        self.box.marks_changed.emit()

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        if not (pane.content and pane.plane):
            return
        for line in self.lines:
            heights = pane.plane.height_of([line.start_mm, line.end_mm])
            is_on_slice = abs(heights).max() <= pane.plane.thickness_mm / 2
            if line.time_point_id == pane.content.frame.id and is_on_slice:
                start, end = pane.screen_position(line.start_mm), pane.screen_position(line.end_mm)
                painter.setPen(pen(colour("good"), 1.5))
                painter.drawLine(start, end)
                for tip in (start, end):
                    painter.drawEllipse(tip, 2, 2)
                place = QRectF(end + QPointF(8, -20), end + QPointF(120, 0))
                draw_text(
                    painter, place, Align.AlignLeft, f"{line.length_mm:.1f} mm", colour("good")
                )
