"""Renaming in place, with TG-263 names offered for structures and the phases for time points."""

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from caselight.contours.naming import suggest_names
from caselight.models.sources import Phase


class NameEditor(QLineEdit):
    accepted = Signal(str)

    def __init__(self, parent: QWidget, name: str, is_structure: bool) -> None:
        super().__init__(name, parent)
        self._original, self._is_structure = name, is_structure
        self._suggestions = QStringListModel(self)
        completer = QCompleter(self._suggestions, self)
        completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.setCompleter(completer)
        self.textEdited.connect(self._suggest)
        self.returnPressed.connect(self._finish)

    def begin(self) -> None:
        self.show()
        self.setFocus()
        self.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.setText(self._original)
            self._finish()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._finish()

    def _suggest(self, typed: str) -> None:
        phases = [str(phase) for phase in Phase if phase.lower().startswith(typed.lower())]
        self._suggestions.setStringList(
            list(suggest_names(typed)) if self._is_structure else phases
        )

    def _finish(self) -> None:
        if not self.isHidden():
            self.hide()
            self.accepted.emit(self.text())
            self.deleteLater()
