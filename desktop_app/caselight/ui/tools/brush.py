"""The brush and the eraser, sized in millimetres."""

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.contours.brush import stroke
from caselight.contours.edits import subtract, union
from caselight.contours.mapping import onto_grid
from caselight.imaging.geometry import Vector
from caselight.review.structuring import reshaped
from caselight.ui.canvas.drawing import pen
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import label, number_box, row, tick_box
from caselight.ui.workspaces.petct.slice_pane import SlicePane

GROWTH_PER_KEY = 1.25


class BrushOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.diameter_mm = number_box(10, 0.5, 100, 1, "mm")
        self.sphere = tick_box("Sphere")
        self.setLayout(row(label("Diameter", "muted"), self.diameter_mm, self.sphere))


class Brush(Tool):
    title, shortcut, icon = "Brush", "B", "brush"
    edits = True
    adds = True

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = self.settings = BrushOptions()
        self._pointer: Pointing | None = None
        self._last_mm: Vector | None = None

    def press(self, at: Pointing) -> None:
        structure = self.target(at)
        # A threshold leaves its result on the PET's coarse grid; the hand works on the fine one.
        region = onto_grid(structure.region, at.content.measured.grid)
        self._last_mm = at.point_mm
        self.view.change(draft=reshaped(structure, region))
        self.drag(at)

    def drag(self, at: Pointing) -> None:
        if (draft := self.view.look.draft) and self._last_mm:
            normal = None if self.settings.sphere.isChecked() else at.plane.normal
            radius_mm = self.settings.diameter_mm.value() / 2
            swept = stroke(draft.region.grid, self._last_mm, at.point_mm, radius_mm, normal)
            self._last_mm = at.point_mm
            self.view.change(
                draft=reshaped(draft, (union if self.adds else subtract)(draft.region, swept))
            )
        self.hover(at)

    def release(self, at: Pointing) -> None:
        if (draft := self.view.look.draft) and self._last_mm:
            before = self.target(at).region
            if draft.region != onto_grid(before, draft.region.grid):
                self.commit(f"the {self.title.lower()} stroke", draft)
        self.cancel()

    def hover(self, at: Pointing) -> None:
        self._pointer = at
        at.pane.update_overlay()

    def leave(self) -> None:
        self._pointer = None
        self.box.marks_changed.emit()

    def cancel(self) -> None:
        self._last_mm = None
        self.view.change(draft=None)

    def resize(self, step: int) -> None:
        diameter = self.settings.diameter_mm
        diameter.setValue(diameter.value() * GROWTH_PER_KEY**step)
        self.box.marks_changed.emit()

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        if self._pointer and self._pointer.pane is pane:
            radius = pane.zoom * self.settings.diameter_mm.value() / 2
            painter.setPen(pen(colour("text" if self.adds else "problem")))
            painter.drawEllipse(pane.screen_position(self._pointer.point_mm), radius, radius)


class Eraser(Brush):
    title, shortcut, icon = "Eraser", "E", "eraser"
    adds = False
