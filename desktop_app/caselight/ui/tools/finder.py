"""Proposes every hot spot above an SUV. A click leaves one out, such as the bladder or brain."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import shapely
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.cases.records import TimePoint
from caselight.contours.region import Region
from caselight.contours.structure import Role
from caselight.imaging.geometry import Vector
from caselight.review.results import PendingError, Results
from caselight.review.thresholding import Candidate, candidates_task, with_lesions_found
from caselight.runtime.arrays import Array
from caselight.runtime.errors import CaselightError
from caselight.ui.canvas.drawing import pen, polygon_of
from caselight.ui.theme import colour
from caselight.ui.tools.limit import LimitChoice
from caselight.ui.tools.pointer import Pointer
from caselight.ui.tools.tool import Pointing, Tool, Toolbox, paint_proposal
from caselight.ui.widgets import button, choice, number_box, plain_tip, row
from caselight.ui.workspaces.petct.slice_pane import SlicePane

_ROLES = {"Metastases": Role.METASTASIS, "Nodes": Role.NODE}
_HOW = "Green spots will be added. Click one, on a slice or in the MIP, to leave it out."


class FinderOptions(QWidget):
    def __init__(self, on_add: Callable[[], object]) -> None:
        super().__init__()
        self.suv, self.min_ml = number_box(4, 0.1, 99, 1), number_box(0.5, 0, 99, 1, "mL")
        self.suv.setPrefix("SUV ≥ ")
        self.suv.setSingleStep(0.5)
        self.min_ml.setPrefix("≥ ")
        self.inside = LimitChoice()
        self.role = choice(_ROLES, lambda _: None, "The role of the new structures")
        self.add = button("", on_add, "primary")
        self.add.setFixedWidth(self.fontMetrics().horizontalAdvance("Add 000 as") + 22)
        self.setLayout(row(self.suv, self.min_ml, self.inside, self.add, self.role, spacing=4))


class LesionFinder(Tool):
    title, shortcut, icon = "Find all lesions", "A", "find-lesions"
    edits = True
    has_target = False

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = self.settings = settings = FinderOptions(self.add)
        self._point: TimePoint | None = None
        self._found: tuple[Candidate, ...] = ()
        self._left_out: list[tuple[str, Vector]] = []
        """Clicks rather than spots, so that the bladder stays out at another threshold."""
        self._problem = ""
        self._has_explained = False
        for signal in (
            settings.suv.valueChanged,
            settings.min_ml.valueChanged,
            settings.inside.changed,
        ):
            signal.connect(self._search_again)

    @property
    def chosen(self) -> list[Region]:
        return [c.region for c in self._found if not (c.drawn_as or self._clicks_in(c.region))]

    def refresh(self, results: Results) -> None:
        case, settings, problem = self.workbench.case, self.settings, ""
        self._point, self._found, text = self.workbench.time_point, (), "Add 0 as"
        if point := self._point:
            settings.inside.show_case(case, point)
            how = settings.suv.value(), settings.min_ml.value()
            try:
                task = candidates_task(case, point, *how, settings.inside.limit(case, point))
                self._found = results.get(task)
                text = f"Add {len(self.chosen)} as"
            except PendingError:
                text = "Finding…"
            except CaselightError as error:
                problem = str(error)
        if problem and problem != self._problem:
            self.workbench.complain(problem)
        elif self._found and not self._has_explained:
            self._has_explained = True
            self.workbench.tell(_HOW)
        self._problem = problem
        settings.add.setText(text)
        settings.add.setToolTip(plain_tip(problem or _HOW))
        settings.add.setEnabled(bool(self.chosen))
        self.box.marks_changed.emit()

    def press(self, at: Pointing) -> None:
        self.settings.inside.press(at)

    def drag(self, at: Pointing) -> None:
        self.settings.inside.drag(at)
        self.box.marks_changed.emit()

    def release(self, at: Pointing) -> None:
        if click := self.settings.inside.release():
            self.click_projection(click.content.time_point, click.point_mm)

    def click_projection(self, point: TimePoint, hottest_mm: Vector) -> None:
        for candidate in self._found if point == self._point else ():
            if candidate.region.holds(hottest_mm):
                earlier = self._clicks_in(candidate.region)
                self._left_out = [click for click in self._left_out if click not in earlier]
                self._left_out += [] if earlier else [(point.id, hottest_mm)]
        self.box.workspace.refresh_soon()

    def add(self) -> None:
        workbench, role = self.workbench, _ROLES[self.settings.role.currentText()]
        if (point := self._point) and (regions := self.chosen):
            case = with_lesions_found(workbench.case, point, regions, role)
            workbench.edit("finding lesions", case)
            hottest = next(s for s in case.structures_at(point) if s.region is regions[0])
            workbench.select(lesion_id=hottest.lesion_id)
            self.view.tool_requested.emit(Pointer)

    def cancel(self) -> None:
        self._found, self._left_out, self._problem = (), [], ""
        self.settings.inside.forget()
        self.workbench.withdrawn.emit(_HOW)
        self.box.workspace.refresh_soon()

    def paint(self, painter: QPainter, pane: SlicePane) -> None:
        self.settings.inside.paint_box(painter, pane)
        if pane.content and pane.content.frame == self._point:
            for region, shade in self._shades():
                paint_proposal(painter, pane, region, shade)

    def paint_projection(
        self, painter: QPainter, point: TimePoint, to_screen: Callable[[Array], Array]
    ) -> None:
        for region, shade in self._shades() if point == self._point else ():
            hull = shapely.linestrings(to_screen(_rim_mm(region))).convex_hull.buffer(3)
            painter.setPen(pen(colour(shade), 2))
            painter.drawPolyline(polygon_of(shapely.get_coordinates(hull)))

    def _shades(self) -> list[tuple[Region, str]]:
        fresh = (c.region for c in self._found if not c.drawn_as)
        return [(region, "problem" if self._clicks_in(region) else "good") for region in fresh]

    def _clicks_in(self, region: Region) -> list[tuple[str, Vector]]:
        here = self._point.id if self._point else ""
        return [click for click in self._left_out if click[0] == here and region.holds(click[1])]

    def _search_again(self) -> None:
        self._found = ()
        self.box.workspace.refresh_soon()


@lru_cache(512)
def _rim_mm(region: Region) -> Array:
    """Enough of its voxel centres to outline it from any side."""
    ends = np.argwhere(np.diff(region.mask, axis=2, prepend=False) & region.mask)
    ends = np.concatenate(
        [ends, np.argwhere(np.diff(region.mask, axis=2, append=False) & region.mask)]
    )
    return region.mask_grid.to_patient(ends[:: 1 + len(ends) // 600])
