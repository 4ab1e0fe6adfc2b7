"""Where a study comes from: a folder of cases, a spreadsheet, or a batch over patients' files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from caselight.cases.study import STUDY_FILE, case_paths, home_of, is_study, read_study
from caselight.imaging.volume import Units
from caselight.models.fields import DIAGNOSES, listed
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.tables.reading import WORKBOOK_SUFFIXES
from caselight.ui.dialogs.choices import form_dialog, show_list
from caselight.ui.widgets import button, choice, holding, label, row
from caselight.ui.workspaces.cohort.pickers import form_layout, typed_line
from caselight.ui.workspaces.cohort.session import StudySession

if TYPE_CHECKING:
    from caselight.review.batch import Batch

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
TABLE_FILTER = f"Tables ({' '.join(f'*{suffix}' for suffix in (*TABLE_SUFFIXES, '.txt'))})"
BATCH_TITLE = "Processing the patients"
_FILE_HINTS = {Units.HU: "CT, as *CT*", Units.SUV: "SUV, as *PET*", Units.UNKNOWN: "MR, as *T2*"}


@dataclass(frozen=True, slots=True)
class StudyFiles:
    """What the window was given, if all of it belongs in the Cohort workspace."""

    folder: Path | None
    spreadsheet: Path | None

    @classmethod
    def among(cls, paths: Sequence[Path]) -> "StudyFiles | None":
        named = [path.parent if path.name == STUDY_FILE else path for path in paths]
        sheets = [
            path for path in named if path.suffix.lower() in TABLE_SUFFIXES and path.is_file()
        ]
        folders = [path for path in named if path.is_dir() and is_study(path)]
        if not named or len(sheets) > 1 or len(folders) > 1 or len(sheets + folders) < len(named):
            return None
        return cls(next(iter(folders), None), next(iter(sheets), None))


class Sources:
    def __init__(self, session: StudySession, parent: QWidget) -> None:
        self._session, self._parent, self._workbench = session, parent, session.workbench

    def open(self, files: StudyFiles) -> None:
        """A spreadsheet joins the open study of cases, or else is a study by itself."""
        session, (folder, sheet) = self._session, (files.folder, files.spreadsheet)
        found = session.found
        has_cases = any(found.members) if found else bool(session.study and session.is_reading)
        try:
            if folder:
                study = read_study(folder)
                if found and not has_cases and not study.spreadsheet:
                    sheet = sheet or found.study.spreadsheet
                session.open(study)
            elif sheet and not (has_cases and session.study and case_paths(session.study.folder)):
                session.open(replace(read_study(home_of(sheet)), spreadsheet=sheet.resolve()))
        except InputError as error:
            self._workbench.complain(str(error))
            return
        if sheet and (before := session.study) and before.spreadsheet != sheet.resolve():
            session.decide(spreadsheet=sheet.resolve(), worksheet="")
            if old := before.spreadsheet:
                undo = partial(session.decide, spreadsheet=old, worksheet=before.worksheet)
                self._workbench.tell(f"{sheet.name} takes the place of {old.name}.", {"Undo": undo})

    def choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._parent, "Open a folder of cases"):
            folder = Path(chosen)
            if (folder / STUDY_FILE).exists() or case_paths(folder):
                self.open(StudyFiles(folder, None))
            else:
                self.ask_batch(folder)

    def choose_spreadsheet(self) -> None:
        title = "Open a spreadsheet with a row for each patient"
        if name := QFileDialog.getOpenFileName(self._parent, title, "", TABLE_FILTER)[0]:
            self.open(StudyFiles(None, Path(name)))

    def ask_batch(self, folder: Path | None = None) -> None:
        patients, out = (
            typed_line("A sub-folder for each patient"),
            typed_line("With your documents"),
        )
        patients.setText(str(folder or ""))
        names, diagnosis = (
            typed_line("Type them, such as: Pre, Post"),
            choice(["Not stated", *DIAGNOSES], str),
        )
        primary = typed_line("Its contour's name, unless that is GTVp")
        files = {units: typed_line(hint) for units, hint in _FILE_HINTS.items()}
        for line in (primary, *files.values()):
            line.setToolTip("Several names go between commas, and * stands for any text.")
        for units, line in files.items():
            line.setObjectName(units)
        patients.setObjectName("patients")
        primary.setObjectName("primary")
        names.setObjectName("scans")
        form = form_layout()
        for caption, line in {"Patients": patients, "Keep the study in": out}.items():
            browse = button("Choose…", partial(self._browse, line))
            browse.setAutoDefault(False)
            form.addRow(caption, row(line, browse))
        form.addRow("Names of the scans", names)
        form.addRow("Primary tumour", primary)
        form.addRow("Diagnosis", diagnosis)
        form.addRow("NIfTI files", row(*files.values()))
        about = (
            "Makes a case of each patient's images, contours and slides, registers the scans, and "
            "computes radiomics and slide features. The patients' own files are not changed. A "
            "run that is stopped goes on where it left off.\n\nWhere patients have several scans, "
            "name them in date order: models find them as Pre, Mid and Post."
        )
        content = label(about, "muted", wrap=True), holding(form)
        with form_dialog(self._parent, "Process a folder of patients", *content) as dialog:
            dialog.setMinimumWidth(560)
            patients.setFocus()
            if dialog.exec() and patients.text().strip():
                source = Path(patients.text().strip()).expanduser()
                target = Path(out.text().strip()).expanduser() if out.text().strip() else None
                clinical = (
                    {"diagnosis": diagnosis.currentText()} if diagnosis.currentIndex() else {}
                )
                answers = {"clinical": clinical, "time_point_names": listed(names.text())}
                answers["primary"] = listed(primary.text())
                answers["units"] = {
                    name: units for units, line in files.items() for name in listed(line.text())
                }
                self._run_batch(source, target or home_of(source), answers)

    def _browse(self, line: QLineEdit) -> None:
        line.setText(QFileDialog.getExistingDirectory(line, "Choose a folder") or line.text())

    def _run_batch(self, source: Path, out: Path, recipe: dict[str, Any]) -> None:
        def run(progress: Progress) -> "Batch":
            from caselight.review.batch import BatchOptions, run_batch
            from caselight.review.building import Recipe

            return run_batch(source, out, BatchOptions(Recipe(**recipe)), progress)

        self._workbench.run(BATCH_TITLE, run, partial(self._show_batch, out), outlives_case=True)
        self._session.changed.emit()

    def _show_batch(self, out: Path, batch: "Batch") -> None:
        if batch.done:
            self.open(StudyFiles(out, None))
        failed, notes = (
            [f"{each.case}: {each.reason}" for each in own] for own in (batch.failed, batch.notes)
        )
        if batch.done and failed:
            self._session.batch_findings = {"Patients who could not be processed": failed}
        lines = [*failed, *(f"Note on {note}" for note in notes)]
        listing = partial(show_list, self._parent, "Patients who failed, and notes", lines)
        details = {"Show the list": listing} if lines else {}
        done = f"{batch.done} patients are in the study."
        if batch.failed:
            self._workbench.complain(f"{done} {len(batch.failed)} failed. {lines[0]}", details)
        else:
            self._workbench.tell(done, details)
