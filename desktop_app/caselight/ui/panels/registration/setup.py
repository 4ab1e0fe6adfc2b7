"""The choices for the next registration: its cuboid, its kind, and a nudge to its start."""

from PySide6.QtWidgets import QGridLayout, QWidget

from caselight.cases.case import Case
from caselight.imaging.geometry import Box, as_vector
from caselight.registration.result import RegistrationSettings
from caselight.review.aligning import box_around_tumour, contouring_grid
from caselight.ui.tools.box import BoxTool
from caselight.ui.tools.pointer import Pointer
from caselight.ui.widgets import (
    STRETCH,
    button,
    choice,
    column,
    holding,
    label,
    number_box,
    row,
    tick_box,
)
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.view import View

AROUND_TUMOUR, WHOLE_SCAN, DRAGGED = (
    "Around the primary tumour",
    "The whole scan",
    "A box that I drag",
)
NO_TUMOUR = "No primary tumour: the whole scan"
SCAN_INSET_MM = 20


class Setup(QWidget):
    def __init__(self, workbench: Workbench, view: View) -> None:
        super().__init__()
        self._workbench, self._view = workbench, view
        self.region = choice((AROUND_TUMOUR, WHOLE_SCAN, DRAGGED), self._pick_region)
        self.region.setToolTip("The part to match")
        self.rigid_only = tick_box("Rigid only")
        self.shifts = [number_box(0, -500, 500, 0, "mm") for _ in range(3)]
        self.turns = [number_box(0, -180, 180, 0, "°") for _ in range(3)]
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for line, parts in enumerate(
            zip(("Left", "Posterior", "Superior"), self.shifts, self.turns, strict=True)
        ):
            for place, part in enumerate((label(parts[0], "muted"), *parts[1:])):
                grid.addWidget(part, line, place)
        for narrow in (self.region, *self.shifts, *self.turns):
            narrow.setMinimumWidth(60)
        self._nudges = holding(grid)
        self._nudges.setToolTip("Shifts the later scan this way, and turns it about this axis.")
        self._nudges.hide()
        nudge = button(
            "Nudge the start", lambda: self._nudges.setVisible(self._nudges.isHidden()), "link"
        )
        self.setLayout(column(self.region, row(self.rigid_only, STRETCH, nudge), self._nudges))
        workbench.switched.connect(self._reset)

    def show_case(self, case: Case) -> None:
        self.region.setItemText(0, AROUND_TUMOUR if box_around_tumour(case) else NO_TUMOUR)

    def settings(self) -> RegistrationSettings:
        region = self.region.currentText()
        around = box_around_tumour(self._workbench.case) if region != WHOLE_SCAN else None
        return RegistrationSettings(
            self._view.look.box if region == DRAGGED else around,
            self.rigid_only.isChecked(),
            as_vector([box.value() for box in self.shifts]),
            as_vector([box.value() for box in self.turns]),
        )

    def _pick_region(self, region: str) -> None:
        case, box = self._workbench.case, None
        if region == DRAGGED and case.timeline:
            whole = contouring_grid(case, case.timeline[0]).box
            box = (
                self._view.look.box
                or box_around_tumour(case)
                or Box.around(whole.corners_mm, -SCAN_INSET_MM)
            )
            self._workbench.reveal_requested.emit(case.timeline[0])
        self._view.change(box=box)
        self._view.tool_requested.emit(BoxTool if box else Pointer)

    def _reset(self) -> None:
        self.region.setCurrentIndex(0)
        self._nudges.hide()
        self.rigid_only.setChecked(False)
        for box in (*self.shifts, *self.turns):
            box.setValue(0)
