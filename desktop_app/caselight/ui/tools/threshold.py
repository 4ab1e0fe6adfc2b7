"""Grows a lesion on the PET from a click, and previews it under the pointer."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.cases.records import TimePoint
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Vector
from caselight.review.results import PendingError, Results, Task
from caselight.review.structuring import redrawn, structure_to_draw
from caselight.review.thresholding import lesion_task, with_lesion_grown
from caselight.runtime.errors import CaselightError
from caselight.ui.tools.editing import reshape
from caselight.ui.tools.limit import LimitChoice
from caselight.ui.tools.tool import Pointing, Tool, Toolbox, paint_proposal
from caselight.ui.widgets import choice, label, number_box, row
from caselight.ui.workspaces.petct.slice_pane import SlicePane
from caselight.uptake.threshold import Threshold

_HOW = (
    "A click replaces the part of the structure that the lesion touches, and keeps its other "
    "parts. Ctrl+click only adds."
)


class ThresholdOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.kind = choice(["% of SUVmax", "Fixed SUV"], lambda _: None, _HOW)
        self.percent, self.suv = number_box(41, 1, 100, 0, "%"), number_box(4, 0.1, 200, 1)
        self.suv.setSingleStep(0.5)
        self.inside = LimitChoice()
        self.preview = label(role="good")
        self.preview.setFixedWidth(self.fontMetrics().horizontalAdvance("00000.0 mL"))
        self.setLayout(row(self.kind, self.percent, self.suv, self.inside, self.preview, spacing=4))
        self.suv.hide()
        self.kind.currentIndexChanged.connect(self._show_kind)

    @property
    def threshold(self) -> Threshold:
        if self.kind.currentIndex():
            return Threshold(self.suv.value())
        return Threshold(self.percent.value() / 100, relative=True)

    def _show_kind(self, index: int) -> None:
        self.percent.setVisible(not index)
        self.suv.setVisible(bool(index))


class ThresholdTool(Tool):
    title, shortcut, icon = "Threshold", "T", "threshold"
    edits = True

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = self.settings = ThresholdOptions()
        self._pointer: Pointing | None = None
        self._preview: Region | None = None

    def hover(self, at: Pointing) -> None:
        self._pointer = at
        self.box.workspace.refresh_soon()

    def leave(self) -> None:
        self._pointer = None
        self._show_preview(None)

    def cancel(self) -> None:
        self.settings.inside.forget()
        self.leave()

    def resize(self, step: int) -> None:
        """A lower threshold makes a larger lesion."""
        settings = self.settings
        (settings.suv if settings.kind.currentIndex() else settings.percent).stepBy(-step)
        self.box.workspace.refresh_soon()

    def refresh(self, results: Results) -> None:
        if point := self.workbench.time_point:
            self.settings.inside.show_case(self.workbench.case, point)
        if (at := self._pointer) and not at.content.is_warped:
            try:
                self._show_preview(results.get(self._task(at.content.time_point, at.point_mm)))
            except PendingError:
                self.settings.preview.setText("…")
            except CaselightError:
                self._show_preview(None)

    def press(self, at: Pointing) -> None:
        self.settings.inside.press(at)

    def drag(self, at: Pointing) -> None:
        self.settings.inside.drag(at)
        self.leave()

    def release(self, at: Pointing) -> None:
        if click := self.settings.inside.release():
            only_add = bool(click.modifiers & Qt.KeyboardModifier.ControlModifier)
            with self.box.complaining():
                self._grow(click.content.time_point, click.point_mm, only_add)

    def click_projection(self, point: TimePoint, hottest_mm: Vector) -> None:
        self._grow(point, hottest_mm, only_add=False)

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        self.settings.inside.paint_box(painter, pane)
        if not (self._preview and self._pointer and pane.content):
            return
        if pane.content.frame.id == self._pointer.content.frame.id:
            paint_proposal(painter, pane, self._preview, "good")

    def _grow(self, point: TimePoint, seed_mm: Vector, only_add: bool) -> None:
        workbench, task = self.workbench, self._task(point, seed_mm)

        def grown(structure: Structure, results: Results) -> Structure:
            return with_lesion_grown(structure, results.get(task), only_add)

        def alone(structure: Structure, results: Results) -> Structure:
            return redrawn(structure, results.get(task))

        def remark(structure: Structure) -> None:
            if structure.propagated:
                drop = partial(reshape, workbench, "the threshold", structure, alone)
                workbench.tell(
                    f"{structure.name} still holds parts copied from another scan.",
                    {"Keep only the new part": drop},
                )

        target = structure_to_draw(workbench.case, point, workbench.selection.lesion_id)
        reshape(workbench, "the threshold", target, grown, remark)

    def _show_preview(self, region: Region | None) -> None:
        self._preview = region
        self.settings.preview.setText(f"{region.volume_ml:.1f} mL" if region else "")
        self.box.marks_changed.emit()

    def _task(self, point: TimePoint, seed_mm: Vector) -> Task[Region]:
        case, settings = self.workbench.case, self.settings
        if case.time_point(point.id) is None:
            raise CaselightError(f"{point.name} is no longer in the case.")
        return lesion_task(
            case, point, seed_mm, settings.threshold, settings.inside.limit(case, point)
        )
