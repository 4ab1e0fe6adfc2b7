"""Opening what the user drops or picks. Until something opens, the open case is untouched."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.cases.file import SUFFIX
from caselight.pathology.bag import FEATURE_SUFFIXES
from caselight.review.demo import DEMO_TITLES, demo_case
from caselight.review.slide_exchange import ANNOTATION_SUFFIXES
from caselight.runtime.errors import CaselightError
from caselight.ui.aligner import register_once_shown
from caselight.ui.dialogs.choices import confirm
from caselight.ui.intake import Intake
from caselight.ui.shell.preferences import remember_case
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.cohort.sources import StudyFiles
from caselight.ui.workspaces.slides.feature_files import import_features
from caselight.ui.workspaces.slides.files import import_annotations

CASE_FILTER = f"Caselight case (*{SUFFIX})"


class Opener:
    def __init__(self, workbench: Workbench, window: QWidget) -> None:
        self._workbench, self._window = workbench, window
        self._intake = Intake(workbench, window, self._switch)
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
        elif others and all(path.suffix.lower() in FEATURE_SUFFIXES for path in others):
            import_features(self._window, self._workbench, others)
        elif others and all(path.suffix.lower() in ANNOTATION_SUFFIXES for path in others):
            import_annotations(self._workbench, others)
        elif others:
            self._intake.read(others)

    def open_case(self, path: Path) -> bool:
        return self._switch(path, None)

    def open_demo(self, name: str = "anal") -> None:
        def show(path: Path) -> None:
            if self.open_case(path):
                register_once_shown(self._workbench)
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

    def _switch(self, path: Path, new: Case | None) -> bool:
        document = self._workbench.document
        if document and document.path == path.resolve() and new is None:
            return True
        if not self.may_leave():
            return False
        try:
            document = CaseDocument.create(path, new) if new else CaseDocument.open(path)
        except CaselightError as error:
            self._workbench.complain(str(error))
            return False
        self._workbench.switch_to(document)
        remember_case(document.path)
        return True
