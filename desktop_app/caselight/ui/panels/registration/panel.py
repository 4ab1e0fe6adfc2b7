"""Registers a later time point to the first, and shows how well that went."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog

from caselight.cases.case import Case
from caselight.cases.records import Alignment, TimePoint, Verdict
from caselight.contours.structure import Structure
from caselight.registration.result import Registration
from caselight.review.aligning import propagated
from caselight.review.registration_checks import checks_task, export_warped
from caselight.review.results import Immediate, PendingError, Results
from caselight.review.structuring import foremost, is_free
from caselight.runtime.errors import CaselightError
from caselight.runtime.progress import Progress
from caselight.ui.aligner import register_time_point
from caselight.ui.panel import Panel
from caselight.ui.panels.registration.figures import Figures
from caselight.ui.panels.registration.setup import Setup
from caselight.ui.tools.landmarks import LandmarkTool
from caselight.ui.widgets import (
    STRETCH,
    button,
    choice,
    column,
    holding,
    label,
    row,
    scrolling,
    set_role,
)
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.view import Layout, View, Warp

FLICKER_MS = 450


class RegistrationPanel(Panel):
    title = "Registration"
    workspaces = ("PET/CT",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self._view = view = View.of(workbench)
        self._point_id = ""
        self._checked: Registration | None = None
        self.moving = choice((), lambda _: self._pick_time_point())
        self.setup = Setup(workbench, view)
        self.start = button("Register", self._register, "primary")
        self.start_all = button("Register all", self._register_all)
        self.state = label(wrap=True)
        self.warp = choice(Warp, self._show_as, "How the later scan is shown")
        self.warp.setSizeAdjustPolicy(
            self.warp.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.figures = Figures()
        self.verdicts = {
            verdict: button(text, partial(self._judge, verdict))
            for verdict, text in ((Verdict.APPROVED, "Approve"), (Verdict.REJECTED, "Reject"))
        }
        for choose in self.verdicts.values():
            choose.setCheckable(True)
        self.carry = button("Carry the contours forward", self._carry_forward, "link")
        self.clear = button("Clear", self._clear_landmarks, "link")
        self._checks = holding(
            column(
                self.warp,
                self.figures,
                row(*self.verdicts.values()),
                column(
                    row(
                        button("Click landmark pairs", self._mark_landmarks, "link"),
                        STRETCH,
                        self.clear,
                    ),
                    self.carry,
                    button("Export the transform and warped scan…", self._export, "link"),
                    spacing=0,
                ),
            )
        )
        self._controls = holding(column(self.moving, self.setup, row(self.start, self.start_all)))
        parts = self._controls, self.state, self._checks, STRETCH
        self.setLayout(column(scrolling(column(*parts, margin=8, spacing=8))))
        self._flicker = QTimer(self, interval=FLICKER_MS)
        self._flicker.timeout.connect(
            lambda: view.change(flicker_shows_later=not view.look.flicker_shows_later)
        )
        view.changed.connect(self._follow_view)

    @property
    def point(self) -> TimePoint | None:
        """The later time point in view or, while the first is, the one last in view."""
        later, current = self.workbench.case.timeline[1:], self.workbench.time_point
        if current in later:
            return current
        return next(
            (point for point in later if point.id == self._point_id), later[-1] if later else None
        )

    def refresh(self, case: Case, results: Results) -> None:
        point = self.point
        alignment = case.alignment(point) if point else None
        self._controls.setVisible(point is not None)
        self._checks.setVisible(alignment is not None)
        if point is None:
            self._say("Drop a later PET/CT of this patient to register it to the first.", "muted")
            return
        self._point_id, first = point.id, case.timeline[0]
        pairs = [f"{later.name} to {first.name}" for later in case.timeline[1:]]
        if pairs != [self.moving.itemText(index) for index in range(self.moving.count())]:
            self.moving.clear()
            self.moving.addItems(pairs)
        self.moving.setCurrentIndex(case.timeline.index(point) - 1)
        self.setup.show_case(case)
        self.start.setText("Register again" if alignment else "Register")
        self.start_all.setVisible(len(pairs) > 1)
        if alignment is None:
            self._say("Not registered yet.", "muted")
        else:
            self._show_alignment(case, results, point, alignment)

    def _show_alignment(
        self, case: Case, results: Results, point: TimePoint, alignment: Alignment
    ) -> None:
        registration = alignment.registration
        if registration.failed:
            self._say(f"Failed. {registration.reason} It feeds no score.", "problem")
        elif alignment.verdict == Verdict.REJECTED:
            self._say("Rejected. It feeds no score.", "warning")
        else:
            kind = "Rigid, then B-spline" if registration.spline else "Rigid"
            self._say(f"{kind}; {alignment.verdict}.", "heading")
        for verdict, choose in self.verdicts.items():
            choose.setChecked(verdict == alignment.verdict)
            choose.setEnabled(not registration.failed)
        self.clear.setVisible(bool(case.landmarks_of(point)))
        self.carry.setEnabled(alignment.is_usable)
        if registration is not self._checked:
            # Another registration's ticks must not stand above Approve, even dimmed.
            self._checked = registration
            self.figures.show_checks([])
        try:
            task = checks_task(case, point, alignment, self.workbench.selection.lesion_id)
            self.figures.show_checks(results.get(task))
        except PendingError:
            self.figures.setEnabled(False)
        except CaselightError as error:
            self.figures.show_checks([])
            self._say(str(error), "problem")

    def _say(self, text: str, role: str) -> None:
        self.state.setText(text)
        set_role(self.state, role)

    def _pick_time_point(self) -> None:
        self.workbench.reveal_requested.emit(
            self.workbench.case.timeline[self.moving.currentIndex() + 1]
        )

    def _register(self) -> None:
        if point := self.point:
            register_time_point(self.workbench, point, self.setup.settings())

    def _register_all(self) -> None:
        """What the reader has approved stays."""
        case = self.workbench.case
        approved = [a.moving_id for a in case.alignments if a.verdict == Verdict.APPROVED]
        wanted = [p for p in case.timeline[1:] if not (p.id in approved and case.alignment(p))]
        for point in wanted:
            register_time_point(self.workbench, point, self.setup.settings())
        if not wanted:
            self.workbench.tell("Every registration is approved. Register again replaces one.")

    def _judge(self, verdict: Verdict) -> None:
        case = self.workbench.case
        if (point := self.point) and (alignment := case.alignment(point)):
            chosen = Verdict.UNREVIEWED if alignment.verdict == verdict else verdict
            self.workbench.edit("the verdict", case.put(replace(alignment, verdict=chosen)))

    def _show_as(self, name: str) -> None:
        self.workbench.reveal_requested.emit(self.point)
        self._view.change(warp=Warp(name))

    def _follow_view(self) -> None:
        warp = self._view.look.warp
        self.warp.setCurrentText(warp)
        if (warp == Warp.FLICKER) != self._flicker.isActive():
            (self._flicker.start if warp == Warp.FLICKER else self._flicker.stop)()

    def _mark_landmarks(self) -> None:
        self._view.change(layout=Layout.COMPARE, warp=Warp.NATIVE)
        self._view.tool_requested.emit(LandmarkTool)

    def _clear_landmarks(self) -> None:
        if point := self.point:
            case = self.workbench.case
            self.workbench.edit("clearing the landmarks", case.remove(*case.landmarks_of(point)))

    def _carry_forward(self) -> None:
        """Those that are shown and not yet assessed there, so nothing drawn is overwritten."""
        workbench, case = self.workbench, self.workbench.case
        if (point := self.point) is None:
            return

        def is_open(lesion_id: str) -> bool:
            return is_free(workbench.case.lesion_at(lesion_id, point))

        def store(copies: list[Structure]) -> None:
            if workbench.case.time_point(point.id) and (
                fresh := [c for c in copies if is_open(c.lesion_id)]
            ):
                workbench.edit("carrying contours forward", workbench.case.put(*fresh))
                workbench.reveal_requested.emit(foremost(fresh))

        def carry(progress: Progress) -> list[Structure]:
            copies = []
            for done, structure in enumerate(wanted):
                progress.update(done / len(wanted), structure.name)
                copies.append(propagated(case, structure, point))
            return copies

        first = case.timeline[0]
        shown = [s for s in case.structures_at(first) if s.visible and not s.region.is_empty]
        if wanted := [structure for structure in shown if is_open(structure.lesion_id)]:
            workbench.run("Carrying contours", carry, store)
        elif shown:
            workbench.tell(f"{point.name} already has every contour shown on {first.name}.")
        else:
            workbench.tell(f"No contour is shown on {first.name}.")

    def _export(self) -> None:
        case, point, known = self.workbench.case, self.point, self.workbench.live.known()
        if point and (folder := QFileDialog.getExistingDirectory(self, "Export into")):
            self.workbench.run(
                "Exporting",
                lambda progress: export_warped(
                    case, point, Immediate(progress, known), Path(folder)
                ),
                lambda written: self.workbench.tell(f"Exported to {written}."),
                outlives_case=True,
            )
