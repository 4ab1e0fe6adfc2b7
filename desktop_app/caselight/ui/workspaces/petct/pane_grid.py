"""Which panes a layout has, and the canvases that are reused to fill them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPointF, QRect, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.imaging.geometry import as_vector
from caselight.rendering.planes import Orientation
from caselight.review.aligning import linked_point
from caselight.ui.canvas.drawing import Align
from caselight.ui.theme import colour
from caselight.ui.tools.tool import Toolbox
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.mip_pane import MipPane
from caselight.ui.workspaces.petct.pane import Pane
from caselight.ui.workspaces.petct.slice_pane import SlicePane
from caselight.ui.workspaces.petct.view import Layout, View

MOST_SIDE_BY_SIDE = 4
GAP = 2
AXIAL, CORONAL, SAGITTAL = Orientation.AXIAL, Orientation.CORONAL, Orientation.SAGITTAL
MIP = None

# Left, top, width and height, as shares of the workspace.
_SHARES: dict[Layout, dict[Orientation | None, tuple[float, float, float, float]]] = {
    Layout.PLANES: {
        AXIAL: (0, 0, 0.5, 0.5),
        CORONAL: (0.5, 0, 0.5, 0.5),
        SAGITTAL: (0, 0.5, 0.5, 0.5),
        MIP: (0.5, 0.5, 0.5, 0.5),
    },
    Layout.SURFACES: {AXIAL: (0, 0, 1, 0.5), CORONAL: (0, 0.5, 1, 0.5)},
    Layout.AXIAL: {
        AXIAL: (0, 0, 0.68, 1),
        CORONAL: (0.68, 0, 0.32, 0.5),
        SAGITTAL: (0.68, 0.5, 0.32, 0.5),
    },
}


@dataclass(frozen=True, slots=True)
class Slot:
    time_point: TimePoint
    orientation: Orientation | None
    """None for the MIP."""
    share: tuple[float, float, float, float]


def slots_for(layout: Layout, case: Case, current: TimePoint) -> list[Slot]:
    if layout != Layout.COMPARE:
        shares = _SHARES[layout if case.pet(current) or layout != Layout.PLANES else Layout.AXIAL]
        return [Slot(current, orientation, share) for orientation, share in shares.items()]
    # The first time point is always among those shown, since it is what the others are judged by.
    first, *later = case.timeline
    start = max(case.timeline.index(current) - MOST_SIDE_BY_SIDE + 1, 0)
    points = [first, *later[start : start + MOST_SIDE_BY_SIDE - 1]]
    width = 1 / len(points)
    return [
        Slot(point, orientation, (column * width, top, width, 0.5))
        for top, orientation in ((0, AXIAL), (0.5, CORONAL))
        for column, point in enumerate(points)
    ]


class PaneGrid(QWidget):
    pane_wanted = Signal()
    """There are more slots than panes."""

    def __init__(self, workbench: Workbench, view: View, tools: Toolbox) -> None:
        super().__init__()
        self._workbench, self._view, self._tools = workbench, view, tools
        self.slice_panes: list[SlicePane] = []
        self.mip_panes: list[MipPane] = []
        self.filled: list[tuple[Slot, Pane]] = []
        self._maximised: Pane | None = None
        self._message = ""

    def show_message(self, message: str) -> None:
        self.fill([])
        self._message = message
        self.update()

    def fill(self, slots: Sequence[Slot]) -> None:
        """A canvas takes long enough to make that only one is added between events."""
        spare_slices, spare_mips = list(self.slice_panes), list(self.mip_panes)
        filled: list[tuple[Slot, Pane]] = []
        has_added = False
        for slot in slots:
            if spare := spare_slices if slot.orientation else spare_mips:
                filled.append((slot, spare.pop(0)))
            elif has_added:
                self.pane_wanted.emit()
            else:
                filled.append((slot, self._new_pane(slot)))
                has_added = True
        for pane in (*spare_slices, *spare_mips):
            pane.hide()
            pane.clear()
        if [(s.share, p) for s, p in filled] != [(s.share, p) for s, p in self.filled]:
            self._maximised = None
        if self._message:
            self.update()
        self.filled, self._message = filled, ""
        self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("line" if self.filled else "sunken"))
            painter.setPen(colour("muted"))
            painter.drawText(self.rect(), Align.AlignCenter, self._message)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _new_pane(self, slot: Slot) -> Pane:
        pane: Pane
        if slot.orientation:
            pane = SlicePane(self, self._workbench, self._view, self._tools)
            pane.navigated.connect(partial(self._link_views, pane))
            self.slice_panes.append(pane)
        else:
            pane = MipPane(self, self._workbench, self._view, self._tools)
            self.mip_panes.append(pane)
        pane.maximise_requested.connect(partial(self._toggle_maximised, pane))
        return pane

    def _arrange(self) -> None:
        width, height = self.width() + GAP, self.height() + GAP
        for slot, pane in self.filled:
            left, top, across, down = (0, 0, 1, 1) if pane is self._maximised else slot.share
            x, y = round(left * width), round(top * height)
            right, bottom = round((left + across) * width), round((top + down) * height)
            pane.setGeometry(QRect(x, y, right - x - GAP, bottom - y - GAP))
            pane.setVisible(self._maximised in (None, pane))

    def _toggle_maximised(self, pane: Pane) -> None:
        self._maximised = None if self._maximised else pane
        self._arrange()

    def _link_views(self, leader: SlicePane) -> None:
        """Side by side, the same plane of every time point pans and zooms as one."""
        if not (leader.content and leader.plane):
            return
        centre = as_vector(leader.plane.to_patient((leader.centre.x(), leader.centre.y())))
        for pane in self.slice_panes:
            is_linked = pane is not leader and pane.orientation == leader.orientation
            if is_linked and pane.content and pane.plane:
                there = linked_point(
                    self._workbench.case, centre, leader.content.frame, pane.content.frame
                )
                pane.look_at(QPointF(*pane.plane.flatten(there)), leader.zoom)
