"""Response by each set of criteria, with the numbers and the checks behind it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.review.responding import pet_time_points, responses, without_liver_sphere
from caselight.review.results import PendingError, Results
from caselight.review.wording import number_text
from caselight.runtime.errors import CaselightError
from caselight.ui.panels.clinical.tracers import Tracers
from caselight.ui.tools.liver import LiverSphereTool
from caselight.ui.widgets import (
    STRETCH,
    button,
    choice,
    column,
    empty,
    holding,
    label,
    row,
    scrolling,
)
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.view import View
from caselight.uptake import percist
from caselight.uptake.comparison import Check, Figure, Response

_MARKS = {True: ("✓", "good"), False: ("✗", "problem"), None: ("?", "warning")}


class ResponsePage(QWidget):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self.shown: Sequence[Response] = ()
        self._drawn: Any = None
        self._opened: set[str] = set()
        self._picked: dict[str, str] = {}
        self.follow_up = choice((), lambda _: self._pick("follow-up"), "The follow-up")
        self.baseline = choice((), lambda _: self._pick("baseline"), "The baseline")
        self._pair = holding(row(self.follow_up, label("against", "muted"), self.baseline, STRETCH))
        self._tracers = Tracers(workbench)
        self._ask_tracer = holding(
            column(
                label("The files name no tracer. State it:", "warning", wrap=True), self._tracers
            )
        )
        self._cards = column(spacing=8)
        body = column(self._pair, self._ask_tracer, self._cards, STRETCH, margin=6)
        self.setLayout(column(scrolling(body)))

    def show_case(self, case: Case, results: Results, after_one_cycle: bool) -> None:
        scans = pet_time_points(case)
        self._pair.setVisible(len(scans) > 1)
        self._tracers.show_case(case)
        self._ask_tracer.setVisible(any(not s.tracer for s in map(case.pet, scans) if s))
        self.shown, message, spheres = (), "Response compares two PET scans.", []
        if len(scans) > 1:
            pair = self._chosen(scans)
            spheres = without_liver_sphere(case, *pair)
            try:
                self.shown = responses(case, results, *pair, after_one_cycle)
                message = "" if self.shown else "No criteria here are meant for this tracer."
            except PendingError:
                message = "Measuring…"
            except CaselightError as error:
                message = str(error)
        self._draw(message, spheres)

    def as_rows(self) -> list[list[object]]:
        names = self.baseline.currentText(), self.follow_up.currentText()
        rows: list[list[object]] = []
        for found in self.shown:
            rows.append([found.criteria, _category(found), found.reason])
            rows += [["", "Unit", *names]] * bool(found.figures)
            for figure in found.figures:
                values = (v if v == v else None for v in (figure.baseline, figure.follow_up))
                rows.append([figure.label, figure.unit, *values])
            rows += [[check.name, _MARKS[check.passed][0], check.detail] for check in found.checks]
        return rows

    def _chosen(self, scans: list[TimePoint]) -> tuple[TimePoint, TimePoint]:
        """Unless the user picks others, the last PET against the first."""
        picked = self._picked
        first = next((p for p in scans[:-1] if p.id == picked.get("baseline")), scans[0])
        later = scans[scans.index(first) + 1 :]
        last = next((p for p in later if p.id == picked.get("follow-up")), later[-1])
        for box, points, point in (self.baseline, scans[:-1], first), (self.follow_up, later, last):
            entries = [(box.itemText(i), box.itemData(i)) for i in range(box.count())]
            if entries != [(each.name, each.id) for each in points]:
                box.clear()
                for each in points:
                    box.addItem(each.name, each.id)
            box.setCurrentIndex(points.index(point))
        return first, last

    def _pick(self, which: str) -> None:
        self._picked[which] = (
            self.baseline if which == "baseline" else self.follow_up
        ).currentData()
        self._workbench.changed.emit()

    def _draw(self, message: str, spheres: list[TimePoint]) -> None:
        # As text, because NaN never equals itself.
        if (state := repr((self.shown, message, spheres, sorted(self._opened)))) == self._drawn:
            return
        self._drawn = state
        empty(self._cards)
        if message:
            self._cards.addWidget(label(message, "muted", wrap=True))
        for found in self.shown:
            self._cards.addWidget(self._card(found, spheres * (found.criteria == percist.NAME)))

    def _card(self, found: Response, spheres: list[TimePoint]) -> QWidget:
        verdict = label(_category(found), "heading" if found.category else "warning")
        parts: list[QWidget] = [
            holding(row(label(found.criteria, "muted"), STRETCH, verdict)),
            label(found.reason, wrap=True),
        ]
        parts += [
            button(f"Place the liver sphere on {p.name}", partial(self._place_sphere, p), "link")
            for p in spheres
        ]
        doubts = sum(not check.passed for check in found.checks)
        is_open = found.criteria in self._opened
        title = f"{'▾' if is_open else '▸'} Numbers and checks" + f" ({doubts} not met)" * bool(
            doubts
        )
        parts.append(button(title, partial(self._toggle, found.criteria), "link"))
        if is_open:
            parts.append(self._figures(found.figures))
            parts += map(_check_line, sorted(found.checks, key=lambda check: bool(check.passed)))
        return holding(column(*parts, spacing=2))

    def _figures(self, figures: Sequence[Figure]) -> QWidget:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 4)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        heading = "", self.baseline.currentText(), self.follow_up.currentText(), "Δ %"
        for line, texts in enumerate([heading, *map(_figure_texts, figures)] if figures else []):
            for place, text in enumerate(texts):
                cell = label(text, "" if line and place else "muted", wrap=not place)
                if place:
                    cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                grid.addWidget(cell, line, place)
        return holding(grid)

    def _toggle(self, criteria: str) -> None:
        self._opened ^= {criteria}
        self._workbench.changed.emit()

    def _place_sphere(self, point: TimePoint) -> None:
        self._workbench.reveal_requested.emit(point)
        View.of(self._workbench).tool_requested.emit(LiverSphereTool)


def _category(found: Response) -> str:
    return found.category.label if found.category else "No category"


def _figure_texts(figure: Figure) -> tuple[str, str, str, str]:
    decimals = 2 if figure.unit and not figure.baseline >= 100 else 0
    return (
        ", ".join(filter(None, (figure.label, figure.unit))),
        number_text(figure.baseline, decimals),
        number_text(figure.follow_up, decimals),
        number_text(100 * figure.relative_change, 0, signed=True),
    )


def _check_line(check: Check) -> QWidget:
    mark, role = _MARKS[check.passed]
    sign = label(mark, role if check.passed or check.required else "warning")
    sign.setAlignment(Qt.AlignmentFlag.AlignTop)
    sign.setFixedWidth(sign.fontMetrics().height())
    advice = "" if check.required or check.passed else " (advisory)"
    text = label(f"{check.name}{advice}. {check.detail}", "muted" if check.passed else "", True)
    return holding(row(sign, text, spacing=2))
