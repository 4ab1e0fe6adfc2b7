"""Marks the same spot on the first scan and on a later one, to measure a registration's error."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from caselight.cases.records import Landmark
from caselight.imaging.geometry import Vector
from caselight.runtime.errors import InputError
from caselight.ui.canvas.drawing import Align, draw_text, pen
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import label
from caselight.ui.workspaces.petct.slice_pane import SlicePane


class LandmarkTool(Tool):
    title = "Landmarks"

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = label(
            "Click a sharp spot on the first scan, then the same spot on the later one.", "warning"
        )
        self._fixed_mm: Vector | None = None

    def press(self, at: Pointing) -> None:
        case, frame = self.workbench.case, at.content.frame
        first = case.timeline[0]
        if frame.id == first.id:
            self._fixed_mm = at.point_mm
        elif self._fixed_mm is None:
            raise InputError(f"Click the spot on {first.name} first, and then on {frame.name}.")
        else:
            landmark = Landmark(frame.id, first.id, at.point_mm, self._fixed_mm)
            self.workbench.edit("the landmark", case.put(landmark))
            self._fixed_mm = None
        self.box.marks_changed.emit()

    def cancel(self) -> None:
        self._fixed_mm = None
        self.box.marks_changed.emit()

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        case = self.workbench.case
        if self.box.current is not self or not (pane.content and pane.plane and case.timeline):
            return
        spots = [("?", case.timeline[0].id, self._fixed_mm)] if self._fixed_mm else []
        for number, mark in enumerate(case.landmarks, 1):
            spots.append((str(number), mark.fixed_id, mark.fixed_mm))
            spots.append((str(number), mark.moving_id, mark.moving_mm))
        for text, frame_id, point_mm in spots:
            is_near = abs(pane.plane.height_of(point_mm)) <= pane.plane.thickness_mm
            if frame_id == pane.content.frame.id and is_near:
                spot = pane.screen_position(point_mm)
                painter.setPen(pen(colour("good"), 1.5))
                painter.drawEllipse(spot, 4, 4)
                beside = QRectF(spot + QPointF(6, -18), spot + QPointF(50, 0))
                draw_text(painter, beside, Align.AlignLeft, text, colour("good"))
