"""A heading that folds what is under it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from caselight.ui.theme import COLOURS
from caselight.ui.widgets import column, holding, literal

_STYLE = (
    f"QToolButton, QToolButton:checked {{ color: {COLOURS['muted']}; font-weight: 600; "
    f"background: none; border: none; padding: 3px 0; }} "
    f"QToolButton:hover, QToolButton:focus {{ color: {COLOURS['text']}; }}"
)


class Section(QWidget):
    def __init__(self, title: str, spacing: int = 3) -> None:
        super().__init__()
        self.title = title
        self.body = column(spacing=spacing)
        self._content = holding(self.body)
        self.heading = QToolButton()
        self.heading.setStyleSheet(_STYLE)
        self.heading.setCheckable(True)
        self.heading.setChecked(True)
        self.heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heading.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.heading.toggled.connect(self._fold)
        self.setLayout(column(self.heading, self._content, spacing=2))
        self._fold(True)

    def set_open(self, is_open: bool) -> None:
        self.heading.setChecked(is_open)

    def _fold(self, is_open: bool) -> None:
        self.heading.setText(f"{'▾' if is_open else '▸'} {literal(self.title)}")
        self._content.setVisible(is_open)
