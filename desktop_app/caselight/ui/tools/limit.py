"""What confines a threshold: nothing, a box dragged on the slices, or another structure."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.imaging.geometry import Box, as_vector
from caselight.review.thresholding import Limit
from caselight.runtime.errors import InputError
from caselight.ui.canvas.drawing import pen
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing
from caselight.ui.workspaces.petct.slice_pane import SlicePane

DRAG_PIXELS = 6
_BOX = "box"


class LimitChoice(QComboBox):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Drag on a slice to draw a box, and in another plane to set its depth")
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("Inside Prostate") + 34)
        self.activated.connect(lambda _: self.changed.emit())
        self._box: tuple[str, Box] | None = None
        self._pressed: Pointing | None = None
        self._is_dragged = False
        self._axis = -1
        self._depth: tuple[float, float] | None = None
        self._list([])

    def show_case(self, case: Case, point: TimePoint) -> None:
        drawn = (s for s in case.structures_at(point) if not s.region.is_empty)
        self._list([(f"Inside {s.name}", s.lesion_id) for s in drawn])
        if self.currentData() == _BOX and not (self._box and self._box[0] == point.id):
            self.setCurrentIndex(0)

    def limit(self, case: Case, point: TimePoint) -> Limit:
        chosen = self.currentData()
        if chosen == _BOX:
            return self._box[1] if self._box and self._box[0] == point.id else None
        if not chosen:
            return None
        if (structure := case.lesion_at(chosen, point)) is None:
            raise InputError(f"The structure to stay inside is not drawn on {point.name}.")
        return structure.region

    def press(self, at: Pointing) -> None:
        self._pressed, self._is_dragged = at, False

    def drag(self, at: Pointing) -> None:
        """A new box is as deep as it is long. A drag in another plane keeps the third side."""
        if (start := self._pressed) is None:
            return
        if (
            not self._is_dragged
            and math.dist(start.point_mm, at.point_mm) * at.pane.zoom < DRAG_PIXELS
        ):
            return
        faces, axis = np.sort([start.point_mm, at.point_mm], 0), np.abs(at.plane.normal).argmax()
        if not self._is_dragged:
            old = self._box[1] if self._box and self._box[0] == at.content.frame.id else None
            is_cut = old and old.low_mm[axis] <= at.point_mm[axis] <= old.high_mm[axis]
            is_across = self._axis != axis and self.currentData() == _BOX
            self._depth = (
                (old.low_mm[axis], old.high_mm[axis]) if old and is_cut and is_across else None
            )
        half = np.ptp(faces, axis=0).max() / 2
        faces[:, axis] = self._depth or (faces[0, axis] - half, faces[1, axis] + half)
        self._box = at.content.frame.id, Box(as_vector(faces[0]), as_vector(faces[1]))
        self._is_dragged, self._axis = True, int(axis)
        self._list(self._structures)
        self.setCurrentIndex(self.findData(_BOX))

    def release(self) -> Pointing | None:
        """Where the button went down, if that was a click and not a drag."""
        pressed, self._pressed = self._pressed, None
        if self._is_dragged:
            self.changed.emit()
        return None if self._is_dragged else pressed

    def forget(self) -> None:
        self._box = self._pressed = None
        self.setCurrentIndex(0)
        self._list(self._structures)

    def paint_box(self, painter: QPainter, pane: SlicePane) -> None:
        if not (self._box and self.currentData() == _BOX and pane.content and pane.plane):
            return
        frame_id, box = self._box
        heights, flat = pane.plane.height_of(box.corners_mm), pane.plane.flatten(box.corners_mm)
        if frame_id == pane.content.frame.id and heights.min() <= 0 <= heights.max():
            painter.setPen(pen(colour("warning")))
            world = QRectF(QPointF(*flat.min(0)), QPointF(*flat.max(0)))
            painter.drawRect(pane.world_to_screen.mapRect(world))

    def _list(self, structures: list[tuple[str, str]]) -> None:
        self._structures, chosen = structures, self.currentData()
        entries = [("Anywhere", ""), *[("Inside the box", _BOX)] * bool(self._box), *structures]
        if entries != [(self.itemText(n), self.itemData(n)) for n in range(self.count())]:
            self.clear()
            for text, key in entries:
                self.addItem(text, key)
            self.setCurrentIndex(max(self.findData(chosen), 0))
