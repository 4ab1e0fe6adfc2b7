"""What an empty window says."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from caselight.ui.opener import Opener
from caselight.ui.shell.preferences import recent_cases
from caselight.ui.theme import icon
from caselight.ui.widgets import STRETCH, button, column, empty, label, plain_tip, row


class Welcome(QWidget):
    def __init__(self, opener: Opener) -> None:
        super().__init__()
        self._opener = opener
        self._recent = column(spacing=2)
        self._recent_title = label("Recent cases", "muted")
        logo = QLabel(pixmap=icon("caselight").pixmap(52, 52))
        hints = (
            label("Drop a folder here", "heading"),
            label(
                "PET/CT as DICOM, ZIP or NIfTI · whole slides · contours · a saved case · a study",
                "muted",
            ),
        )
        for hint in hints:
            hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choices = row(
            STRETCH,
            button("Open a folder…", opener.choose_folder, "primary"),
            button("Open files…", opener.choose_files),
            button("Open the demo", opener.open_demo),
            STRETCH,
        )
        target = QFrame()
        target.setProperty("role", "drop")
        target.setLayout(column(*hints, choices, margin=44, spacing=14))
        title = row(STRETCH, logo, label("Caselight", "title"), STRETCH, spacing=14)
        middle = column(
            STRETCH, title, target, self._recent_title, self._recent, STRETCH, spacing=14
        )
        self.setLayout(row(STRETCH, middle, STRETCH))

    def showEvent(self, event: QShowEvent) -> None:
        empty(self._recent)
        for path in recent_cases():
            link = button(path.stem, partial(self._opener.open_paths, [path]), "link")
            link.setToolTip(plain_tip(str(path)))
            self._recent.addWidget(link)
        self._recent_title.setVisible(self._recent.count() > 0)
