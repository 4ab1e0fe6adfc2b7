"""Opening what the user drops or picks. Until something opens, the open case is untouched."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.cases.file import SUFFIX
from caselight.review.demo import DEMO_TITLES, demo_case
from caselight.review.findings import Findings, survey_for_case
from caselight.review.importing import Imported, imported_contours, with_contours
from caselight.review.opening import home_for, with_findings
from caselight.review.slide_exchange import ANNOTATION_SUFFIXES
from caselight.review.wording import patient_text
from caselight.runtime.errors import CaselightError
from caselight.ui.aligner import register_unregistered
from caselight.ui.dialogs.choices import choose_one, confirm, show_list
from caselight.ui.dialogs.units import ask_units
from caselight.ui.shell.preferences import remember_case
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.cohort.sources import StudyFiles
from caselight.ui.workspaces.slides.files import import_annotations

CASE_FILTER = f"Caselight case (*{SUFFIX})"


class Opener:
    def __init__(self, workbench: Workbench, window: QWidget) -> None:
        self._workbench, self._window = workbench, window
        workbench.open_requested.connect(self.open_paths)

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, "Open a folder"):
            self.open_paths([Path(folder)])

    def choose_files(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open a case, images or slides")
        self.open_paths([Path(name) for name in names])

    def open_paths(self, paths: Sequence[Path]) -> None:
        cases = [path for path in paths if path.suffix.lower() == SUFFIX]
        others = [path.resolve() for path in paths if path not in cases]
        if cases and not self.open_case(cases[0]):
            return
        if study_files := StudyFiles.among(others):
            self._workbench.reveal_requested.emit(study_files)
        elif others and all(path.suffix.lower() in ANNOTATION_SUFFIXES for path in others):
            import_annotations(self._workbench, others)
        elif others:
            self._survey(others)

    def open_case(self, path: Path) -> bool:
        document = self._workbench.document
        if document and document.path == path.resolve():
            return True
        return self._switch(lambda: CaseDocument.open(path))

    def open_demo(self, name: str = "anal") -> None:
        def show(path: Path) -> None:
            if self.open_case(path):
                register_unregistered(self._workbench)
                other = next(key for key in DEMO_TITLES if key != name)
                self._workbench.tell(
                    "This patient is synthetic. Draw, type and explore: every step can be undone.",
                    {f"Open the other demo: {DEMO_TITLES[other]}": partial(self.open_demo, other)},
                )

        self._workbench.run("Making the demo", partial(demo_case, name, None), show)

    def save_as(self) -> bool:
        document = self._workbench.document
        if document is None:
            return False
        dialog = QFileDialog(self._window, "Save the case as", str(document.path), CASE_FILTER)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(SUFFIX)
        if not dialog.exec():
            return False
        path = Path(dialog.selectedFiles()[0])
        try:
            document.save_as(path if path.suffix == SUFFIX else path.with_name(path.name + SUFFIX))
        except CaselightError as error:
            self._workbench.complain(str(error), {"Save elsewhere…": self.save_as})
            return False
        remember_case(document.path)
        return True

    def close_case(self) -> None:
        if self.may_leave():
            self._workbench.switch_to(None)

    def may_leave(self) -> bool:
        """Work that could not be saved is never dropped unasked."""
        if field := self._window.focusWidget():
            field.clearFocus()  # What was being typed goes into the case that it was typed for.
        document = self._workbench.document
        if document is None or not document.save_problem:
            return True
        question = f"{document.save_problem} The latest changes are not saved."
        choice = confirm(self._window, question, ("Save elsewhere…", "Discard them"))
        return choice == 1 or (choice == 0 and self.save_as())

    def _switch(self, make: Callable[[], CaseDocument]) -> bool:
        if not self.may_leave():
            return False
        try:
            document = make()
        except CaselightError as error:
            self._workbench.complain(str(error))
            return False
        self._workbench.switch_to(document)
        remember_case(document.path)
        return True

    def _survey(self, paths: Sequence[Path]) -> None:
        early: list[CaseDocument | None] = []
        provisional: Case | None = None

        def show_early(found: Findings) -> None:
            nonlocal provisional
            # In an empty window the first study opens while the rest is still being read.
            if not self._workbench.document and found.patients:
                first = found.of(found.patients[0])
                is_new = not home_for(first).exists()
                if self._start_case(first) and is_new:
                    provisional = self._workbench.case
                early.append(self._workbench.document)

        def show(found: Findings) -> None:
            if (early[0] if early else at_start) is self._workbench.document:
                self._accept(found, provisional)
                if early and (timeline := self._workbench.case.timeline):
                    self._workbench.reveal_requested.emit(timeline[0])
            elif self._workbench.document:
                self._workbench.tell(
                    f"{paths[0].name} was not added, as another case opened while it was read.",
                    {"Read it again": partial(self._survey, paths)},
                )

        at_start = self._workbench.document
        title = f"Reading {paths[0].name}"
        self._workbench.run(
            title, partial(survey_for_case, paths), show, show_early, outlives_case=True
        )

    def _accept(self, found: Findings, provisional: Case | None) -> None:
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
        is_new = workbench.document is None
        if patients and (question := _doubt_about_patient(workbench.case, found)):
            choice = confirm(self._window, question, ("Open as a new case", "Add to this case"))
            if choice is None:
                return
            is_new = choice == 0
        if is_new and not (patients or found.slides):
            workbench.complain("These are contours. Open the images that they were drawn on first.")
        elif not is_new or self._start_case(found):
            self._add(found, provisional)

    def _start_case(self, found: Findings) -> bool:
        if (path := home_for(found)).exists():
            return self.open_case(path)
        return self._switch(lambda: CaseDocument.create(path, with_findings(Case(), found)))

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
                if workbench.structure is None:
                    workbench.reveal_requested.emit(
                        workbench.case.structure(imported.structures[0].id)
                    )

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
