"""What the workspace says before a study is open."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from caselight.cases.study import is_study
from caselight.ui.shell.preferences import preferences
from caselight.ui.widgets import STRETCH, button, column, label, literal, row
from caselight.ui.workspaces.cohort.sources import Sources, StudyFiles


class StartPage(QWidget):
    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self._last = Path()
        self.heading = label("", "heading")
        about = label(
            "Cases and spreadsheet are joined by patient ID. Either works alone.", "muted"
        )
        for text in (self.heading, about):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choices = row(
            STRETCH,
            button("Open a spreadsheet…", sources.choose_spreadsheet, "primary"),
            button("Open a folder of cases…", sources.choose_folder),
            button("Process a folder of patients…", sources.ask_batch),
            STRETCH,
        )
        self.again = button("", lambda: sources.open(StudyFiles(self._last, None)), "link")
        target = QFrame()
        target.setProperty("role", "drop")
        target.setLayout(column(self.heading, about, choices, margin=36, spacing=14))
        self.setLayout(row(STRETCH, column(STRETCH, target, self.again, STRETCH), STRETCH))

    def show_state(self, working: str) -> None:
        self.heading.setText(working or "Drop a spreadsheet or a folder of cases here")
        last = str(preferences().value("study", ""))
        self._last = Path(last)
        self.again.setText(literal(f"Open {self._last.name} again"))
        self.again.setVisible(bool(last) and not working and is_study(self._last))
