"""From dropped images, slides and contours to a case, with the questions that arise on the way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from PySide6.QtWidgets import QWidget

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.review.findings import Findings, survey_for_case
from caselight.review.importing import Imported, imported_contours, with_contours
from caselight.review.opening import earlier_case, new_case_path, with_findings
from caselight.review.structuring import foremost
from caselight.review.wording import patient_text
from caselight.runtime.progress import Progress
from caselight.ui.dialogs.choices import choose_one, confirm, show_list
from caselight.ui.dialogs.units import ask_units
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.files import import_annotations

Switch: TypeAlias = Callable[[Path, Case | None], bool]
"""Opens the case at a path or, given one, creates it there. False if that did not happen."""


class Intake:
    def __init__(self, workbench: Workbench, window: QWidget, switch: Switch) -> None:
        self._workbench, self._window, self._switch = workbench, window, switch

    def read(self, paths: Sequence[Path]) -> None:
        """In an empty window the first study opens while the rest is still being read."""
        workbench = self._workbench
        expected, provisional = workbench.document, None
        wants_early = expected is None

        def survey(progress: Progress) -> tuple[Findings, Path | None]:
            def publish(found: object) -> None:
                nonlocal wants_early
                if wants_early and isinstance(found, Findings) and found.patients:
                    wants_early, first = False, found.of(found.patients[0])
                    progress.publish((first, earlier_case(first)))

            return survey_for_case(paths, replace(progress, on_partial=publish)), None

        def show_early(early: tuple[Findings, Path | None]) -> None:
            nonlocal expected, provisional
            if not workbench.document and self._open(*early):
                expected, provisional = workbench.document, None if early[1] else workbench.case

        def show(result: tuple[Findings, Path | None]) -> None:
            if self._is_still_wanted(paths, expected):
                self._accept(paths, result[0], provisional)
                if provisional and (timeline := workbench.case.timeline):
                    workbench.reveal_requested.emit(timeline[0])

        workbench.run(f"Reading {paths[0].name}", survey, show, show_early, outlives_case=True)

    def _is_still_wanted(self, paths: Sequence[Path], expected: CaseDocument | None) -> bool:
        document = self._workbench.document
        if document and document is not expected:
            self._workbench.tell(
                f"{paths[0].name} was not added, as another case opened while it was read.",
                {"Read it again": partial(self.read, paths)},
            )
        return document is expected

    def _accept(self, paths: Sequence[Path], found: Findings, provisional: Case | None) -> None:
        for series in found.unstated:
            known = self._workbench.case.series_with(series.uid)
            if (units := known.units if known else ask_units(self._window, series)) is None:
                return
            found = found.stating(series, units)
        workbench, patients = self._workbench, found.patients
        if len(patients) > 1:
            names = [patient_text(patient) for patient in patients]
            chosen = choose_one(self._window, "These files are of several patients. Open:", names)
            if chosen is None:
                return
            found, patients = found.of(patients[chosen]), [patients[chosen]]
        expected = workbench.document
        is_new = expected is None
        if patients and (question := _doubt_about_patient(workbench.case, found)):
            choice = confirm(self._window, question, ("Open as a new case", "Add to this case"))
            if choice is None:
                return
            is_new = choice == 0

        def start(earlier: Path | None) -> None:
            if self._is_still_wanted(paths, expected) and self._open(found, earlier):
                self._add(found, provisional)

        if not is_new:
            self._add(found, provisional)
        elif patients or found.slides:
            workbench.run("Opening", lambda _: earlier_case(found), start, outlives_case=True)
        else:
            workbench.complain("These are contours. Open the images that they were drawn on first.")

    def _open(self, found: Findings, earlier: Path | None) -> bool:
        if earlier:
            return self._switch(earlier, None)
        return self._switch(new_case_path(found), with_findings(Case(), found))

    def _add(self, found: Findings, provisional: Case | None) -> None:
        workbench = self._workbench
        if workbench.document and workbench.case is provisional:
            # The whole folder may pair better than its first part did.
            workbench.document.amend(with_findings(Case(), found))
        before, case = workbench.case, with_findings(workbench.case, found)
        if case != before:
            workbench.edit("adding files", case)
        if found.slides and not found.series:
            workbench.reveal_requested.emit(case.slide(found.slides[0].id))
        elif new := [point for point in case.timeline if not before.time_point(point.id)]:
            workbench.reveal_requested.emit(new[0])

        def store(imported: Imported) -> None:
            if imported.structures:
                workbench.edit("importing contours", with_contours(workbench.case, imported))
                point = workbench.time_point
                here = workbench.case.structures_at(point) if point else ()
                if workbench.structure is None and workbench.case.structures:
                    workbench.reveal_requested.emit(foremost(here or workbench.case.structures))

        def finish(imported: Imported) -> None:
            # A folder dropped again must not bring back what was edited or deleted since.
            begun = {s.time_point_id for s in before.structures} if found.series else set()
            again = Imported(tuple(s for s in imported.structures if s.time_point_id in begun))
            store(Imported(tuple(s for s in imported.structures if s.time_point_id not in begun)))
            differs = with_contours(workbench.case, again) is not workbench.case
            self._report(found, imported.notes, partial(store, again) if differs else None)

        workbench.run("Reading contours", partial(imported_contours, case, found), finish)

    def _report(
        self, found: Findings, notes: Sequence[str], add_others: Callable[[], None] | None
    ) -> None:
        offer = {"Add them too": add_others} if add_others else {}
        grave = ["Contours that differ from the case's own were left out."] if offer else []
        grave += [series.problem for series in found.series if series.problem]
        grave += [note for series in found.series for note in series.notes] + list(notes)
        lines = list(dict.fromkeys([*grave, *found.left_out]))
        if not lines:
            return
        details = {"Show the list": partial(show_list, self._window, "Left out, and why", lines)}
        drawn = [s.path for s in found.skipped if s.path.suffix.lower() in (".geojson", ".xml")]
        if drawn and found.slides and not grave:
            choices = {"Import them": partial(import_annotations, self._workbench, drawn)}
            self._workbench.tell("Annotation files came with the slides.", choices | details)
        elif grave:
            more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
            self._workbench.complain(grave[0] + more, offer | details if more else offer)
        elif len(lines) == 1:
            self._workbench.tell(f"Left out {lines[0]}")
        else:
            self._workbench.tell(f"{len(lines)} files or series were left out.", details)


def _doubt_about_patient(case: Case, found: Findings) -> str:
    """Empty where the images are known to be of the open case's patient."""
    patient, current = found.patients[0], case.patient
    if current and not patient.is_same_person(current):
        return (
            f"These images are of {patient_text(patient)}, but the open case is of "
            f"{patient_text(current)}."
        )
    is_named = current and (current.id or current.name)
    is_held = any(case.series_with(series.uid) for series in found.series) or any(
        case.slide(slide.id) for slide in found.slides
    )
    if (case.series or case.slides) and not (is_named or is_held):
        return "The open case names no patient, so these images may be of another."
    return ""
