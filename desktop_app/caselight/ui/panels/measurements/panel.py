"""Switches between the selected lesion, the whole body and the response, and copies them."""

from contextlib import suppress
from enum import StrEnum

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QToolButton, QTreeWidgetItem

from caselight.cases.case import Case
from caselight.contours.structure import Presence
from caselight.rendering.plots import Axis, Line, Plot, Points
from caselight.review.following import Course, Visit, burden_course, lesion_course
from caselight.review.results import PendingError, Results
from caselight.tables.writing import clipboard_text
from caselight.ui.commands import Command
from caselight.ui.panel import Panel
from caselight.ui.panels.measurements.response import ResponsePage
from caselight.ui.panels.measurements.table import CourseTable
from caselight.ui.plot_view import PLOTTING, PlotView
from caselight.ui.widgets import STRETCH, column, holding, label, row
from caselight.ui.workbench import Workbench
from caselight.uptake.measurements import Quantity

PLOT_HEIGHT = 92
_NO_STRUCTURE = "Draw or select a structure."
_NO_LESIONS = (
    "This sums the tumours, nodes and metastases, and no structure is one yet. "
    "Right-click a structure to give it a role."
)


class Page(StrEnum):
    LESION = "Lesion"
    BODY = "Whole body"
    RESPONSE = "Response"


class MeasurementsPanel(Panel):
    title = "Measurements"
    workspaces = ("PET/CT",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.course: Course | None = None
        self._plotted: Quantity | None = None
        self._switches = {page: self._switch(page) for page in Page}
        self._switches[Page.LESION].setChecked(True)
        self.options = QToolButton()
        self.options.setText("Options")
        self.options.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.options.setMenu(self._options_menu())
        self.subject = label(role="muted", wrap=True)
        self.subject.setContentsMargins(6, 0, 6, 0)
        self.table, self.plot, self.response = CourseTable(), PlotView(), ResponsePage(workbench)
        self.table.itemClicked.connect(self._toggle_plot)
        self.plot.setFixedHeight(PLOT_HEIGHT)
        self.plot.hide()
        self.response.hide()
        self._numbers = holding(column(self.subject, self.table, self.plot, spacing=0))
        top = row(*self._switches.values(), STRETCH, self.options, margin=3, spacing=2)
        self.setLayout(column(top, self._numbers, self.response, spacing=0))
        workbench.switched.connect(self._forget_options)

    @property
    def page(self) -> Page:
        return next(page for page, switch in self._switches.items() if switch.isChecked())

    def refresh(self, case: Case, results: Results) -> None:
        page, selection = self.page, self.workbench.selection
        self._numbers.setVisible(page != Page.RESPONSE)
        self.response.setVisible(page == Page.RESPONSE)
        self.warped.setEnabled(page == Page.LESION and len(case.timeline) > 1)
        self.one_cycle.setEnabled(page == Page.RESPONSE)
        if page == Page.RESPONSE:
            self.response.show_case(case, results, self.one_cycle.isChecked())
            return
        self.course = course = (
            lesion_course(case, results, selection.lesion_id, self.warped.isChecked())
            if page == Page.LESION
            else burden_course(case, results)
        )
        compared = course.compared(selection.time_point_id) if course else None
        if page == Page.BODY and not any(s.role.is_lesion for s in case.structures):
            self.subject.setText(_NO_LESIONS)
        else:
            self.subject.setText(_about(course, compared) if course else _NO_STRUCTURE)
        self.table.show_course(course or Course("", (), ()), compared)
        quantity = self.table.selected
        self.plot.setVisible(bool(course and quantity))
        if course and quantity:
            with suppress(PendingError):
                results.get(PLOTTING)
                self.plot.show_plot(_plot(course, quantity))

    def copy(self) -> None:
        """The page on show, once it is complete."""
        self.refresh_now()
        if self.page == Page.RESPONSE:
            rows = self.response.as_rows()
        elif self.course and all(visit.values is not None for visit in self.course.visits):
            rows = self.course.as_rows()
        else:
            rows = []
        if rows:
            QGuiApplication.clipboard().setText(clipboard_text(rows))
            self.workbench.tell("The measurements are copied. Paste them into a spreadsheet.")
        else:
            self.workbench.complain("There are no finished measurements to copy yet.")

    def _switch(self, page: Page) -> QToolButton:
        switch = QToolButton()
        switch.setText(page)
        switch.setCheckable(True)
        switch.setAutoExclusive(True)
        switch.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        switch.clicked.connect(self.refresh_soon)
        return switch

    def _options_menu(self) -> QMenu:
        menu = QMenu(self)
        copy = Command(
            "Copy the measurements",
            self.copy,
            "Edit",
            enabled=lambda: self.workbench.case.structures,
        )
        menu.addAction(self.offer(copy))
        texts = "Measure in the first scan's frame", "EORTC: after one cycle of chemotherapy"
        self.warped, self.one_cycle = toggles = [menu.addAction(text) for text in texts]
        for toggle in toggles:
            toggle.setCheckable(True)
            toggle.triggered.connect(self.refresh_soon)
        return menu

    def _forget_options(self) -> None:
        """They are about one patient: "after one cycle" would change the next one's category."""
        for toggle in (self.warped, self.one_cycle):
            toggle.setChecked(False)

    def _toggle_plot(self, item: QTreeWidgetItem) -> None:
        """A second click on a row puts its plot away."""
        if self.plot.isVisible() and self._plotted == self.table.selected:
            self.table.clearSelection()
        self._plotted = self.table.selected
        self.refresh_now()
        if layout := self._numbers.layout():
            layout.activate()
        self.table.scrollToItem(item)


def _about(course: Course, compared: tuple[Visit, Visit] | None) -> str:
    facts = [course.subject, *[course.frame] * (course.frame != "native")]
    remarks = [f"{v.time_point.name}: {v.remark}" for v in course.visits if v.remark]
    if compared:
        before, after = compared
        facts.append(f"Δ is {after.time_point.name} − {before.time_point.name}")
        if None not in (before.tracer, after.tracer) and before.tracer != after.tracer:
            remarks.insert(0, "The tracers differ, so uptake is not compared.")
    if undrawn := [v.time_point.name for v in course.visits if v.presence == Presence.NOT_ASSESSED]:
        facts.append(f"not assessed at {', '.join(undrawn)}")
    return "\n".join([" · ".join(facts), *remarks[:1]])


def _plot(course: Course, quantity: Quantity) -> Plot:
    x = np.arange(len(course.visits), dtype=float)
    y = np.array([visit.value(quantity) for visit in course.visits])
    x_known, y_known = x[np.isfinite(y)], y[np.isfinite(y)]
    names = tuple(visit.time_point.name for visit in course.visits)
    across = Axis(limits=(-0.4, len(x) - 0.6), ticks=tuple(x), tick_labels=names)
    up = Axis(quantity.unit, (1.1 * y_known.min(initial=0), 1.1 * y_known.max(initial=1)))
    return Plot("", across, up, (Line(x_known, y_known), Points(x_known, y_known)))
