"""The open study, its table as last read, and the patients who are selected."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from caselight.cases.study import Study, write_study
from caselight.review.study.assembling import StudyReader
from caselight.review.study.members import Member
from caselight.review.study.table import StudyTable
from caselight.runtime.errors import InputError
from caselight.runtime.jobs import Job
from caselight.ui.shell.preferences import preferences
from caselight.ui.workbench import Workbench


class StudySession(QObject):
    """It outlives the open case, which is usually one of its own."""

    changed = Signal()
    opened = Signal()
    selected = Signal()

    def __init__(self, workbench: Workbench, parent: QObject) -> None:
        super().__init__(parent)
        self.workbench = workbench
        self.study: Study | None = None
        self.found: StudyTable | None = None
        self.selection: frozenset[str] = frozenset()
        self.current = ""
        """The selected patient whose images are previewed."""
        self.outcome = ("", "")
        """The outcome and follow-up columns last chosen, which the next step starts from."""
        self.batch_findings: dict[str, list[str]] = {}
        """Who failed in the run that made this study."""
        self._reader = StudyReader()
        self._job: Job[Any] | None = None
        self._edited: set[Path] = set()
        self._seen = workbench.case
        workbench.switched.connect(self._note_switch)
        workbench.changed.connect(self._note_edit)

    @property
    def is_reading(self) -> bool:
        return self._job in self.workbench.jobs.running

    def member(self, label: str) -> Member | None:
        found = self.found
        return found.members[found.row_of[label]] if found and label in found.row_of else None

    def open(self, study: Study | None) -> None:
        if self._job:
            self._job.cancel()
        self.study, self.found, self._reader = study, None, StudyReader()
        self.selection, self.current, self.outcome = frozenset(), "", ("", "")
        self.batch_findings = {}
        self.opened.emit()
        self._adopt()

    def decide(self, **changes: Any) -> None:
        """Change the study, saved at once."""
        if self.study and (study := replace(self.study, **changes)) != self.study:
            self.study = study
            try:
                write_study(study)
            except InputError as error:
                self.workbench.complain(f"{error} The change lasts until the study is closed.")
            self._adopt()

    def read(self) -> None:
        """Bring the table up to date with the files. What has not changed costs nothing."""
        if self.study is None:
            return
        if self._job:
            self._job.cancel()
        # Some file systems date a file only to the second.
        while self._edited:
            self._reader.members.pop(self._edited.pop(), None)
        work = partial(self._reader.read, self.study)
        self._job = self.workbench.run("Reading the study", work, self._show, self._show, True)
        self.changed.emit()

    def read_if_edited(self) -> None:
        if self._edited:
            self.read()

    def select(self, labels: Iterable[str], current: str = "") -> None:
        self.selection = frozenset(labels := list(labels))
        self.current = current or next(iter(labels), "")
        self.selected.emit()

    def _adopt(self) -> None:
        self.workbench.is_blinded = bool(self.study and self.study.blinded)
        if self.found and self.study and self.found.study.blinded != self.study.blinded:
            self.found = replace(self.found, study=self.study)
        self.read()
        self.changed.emit()
        self.workbench.changed.emit()

    def _show(self, found: StudyTable) -> None:
        preferences().setValue("study", str(found.study.folder))
        self.found = found
        self.selection = frozenset(filter(found.row_of.__contains__, self.selection))
        self.changed.emit()

    def _note_switch(self) -> None:
        self._seen = self.workbench.case

    def _note_edit(self) -> None:
        document = self.workbench.document
        if document and document.case is not self._seen:
            self._seen = document.case
            if self.study and document.path.is_relative_to(self.study.folder):
                self._edited.add(document.path)
