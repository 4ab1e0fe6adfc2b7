"""Grows a lesion on the PET from a click, and previews it under the pointer."""

from contextlib import suppress
from dataclasses import replace

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.contours.edits import intersect, union
from caselight.contours.region import Region
from caselight.review.results import PendingError, Results, Task
from caselight.review.structuring import reshaped
from caselight.review.thresholding import lesion_task
from caselight.runtime.errors import CaselightError, InputError
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import choice, label, number_box, row
from caselight.ui.workspaces.petct.slice_pane import SlicePane
from caselight.uptake.threshold import Threshold


class ThresholdOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.kind = choice(["% of SUVmax", "Fixed SUV"], lambda _: None)
        self.percent, self.suv = number_box(41, 1, 100, 0, "%"), number_box(4, 0.1, 200, 1)
        self.suv.setSingleStep(0.5)
        self.preview = label(role="muted")
        self.setLayout(row(self.kind, self.percent, self.suv, self.preview))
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
        self._pointer = self._preview = None
        self.settings.preview.clear()
        self.box.marks_changed.emit()

    def cancel(self) -> None:
        self.leave()

    def refresh(self, results: Results) -> None:
        if self._pointer and not self._pointer.content.is_warped:
            with suppress(PendingError, CaselightError):
                self._preview = results.get(self._task(self._pointer))
                self.settings.preview.setText(f"{self._preview.volume_ml:.1f} mL")

    def press(self, at: Pointing) -> None:
        def adopt(lesion: Region) -> None:
            if lesion.is_empty:
                raise InputError("Nothing there reaches the threshold.")
            structure = self.target(at)
            # A second click on the same lesion tries another threshold; elsewhere it adds a part.
            if structure.region.is_empty or not intersect(structure.region, lesion).is_empty:
                structure = replace(reshaped(structure, lesion), propagated=False)
            else:
                structure = reshaped(structure, union(structure.region, lesion))
            self.commit("the threshold", structure)

        self.target(at)
        self.workbench.compute(self._task(at), adopt)

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        if not (self._preview and self._pointer and pane.content):
            return
        if pane.content.frame.id == self._pointer.content.frame.id:
            pane.paint_region(painter, self._preview, colour("good"), 1.5, is_dashed=True)

    def _task(self, at: Pointing) -> Task[Region]:
        if at.content.pet_series is None:
            raise InputError(f"{at.content.time_point.name} has no PET to threshold.")
        return lesion_task(at.content.pet_series, at.point_mm, self.settings.threshold)
