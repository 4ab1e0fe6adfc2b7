"""A box for one value, which can be typed or picked and is read at every keystroke."""

from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QMenu

from caselight.models.field_kinds import Field, Kind, Value
from caselight.runtime.errors import InputError
from caselight.ui.theme import COLOURS, icon
from caselight.ui.widgets import literal, plain_tip

_WINDOW_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


class ValueEditor(QLineEdit):
    """While its text cannot be read, it stands for the value that it had before the typing."""

    typed = Signal(object, str)
    """The value, or None for a blank, and the text that meant it."""
    complained = Signal(str)
    """Why the text was not taken; empty once it is."""

    def __init__(self, field: Field) -> None:
        super().__init__(maxLength=60)
        self.field = field
        self.value: Value | None = None
        self._before: Value | None = None
        self._problem = ""
        self.setAccessibleName(field.label)
        self.setToolTip(plain_tip(", ".join(field.options) or field.range_text))
        self.setMinimumWidth(40)
        if field.options:
            arrow = self.addAction(icon("chevron"), QLineEdit.ActionPosition.TrailingPosition)
            arrow.triggered.connect(self._offer_options)
        elif field.valid:
            self.setPlaceholderText(f"{field.valid[0]:g}–{field.valid[1]:g}")
        self.textEdited.connect(self._read)
        self.editingFinished.connect(self._finish)

    def show_value(self, value: Value | None, always: bool = False) -> None:
        """Leaves alone text that already means this value, such as "12." on its way to 12.5."""
        if always or value != self.value:
            self.value = self._before = value
            self.setText("" if value is None else self.field.show(value))
            self.setCursorPosition(len(self.text()) if self.hasFocus() else 0)
            self._problem = ""
            self._mark()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            if any(map(event.matches, _WINDOW_KEYS)):
                return False  # The case has one undo history, and the box has none of its own.
            if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Down):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and self.field.options:
            self._offer_options()
        elif event.key() == Qt.Key.Key_Escape:
            self._pick("" if self._before is None else self.field.show(self._before))
        elif not any(map(event.matches, _WINDOW_KEYS)):
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if (
            self.field.kind in (Kind.CHOICE, Kind.FLAG)
            and event.button() == Qt.MouseButton.LeftButton
        ):
            self._offer_options()

    def _offer_options(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.setMinimumWidth(self.width())
        for option in self.field.options:
            menu.addAction(literal(option), partial(self._pick, option))
        if self.text():
            menu.addSeparator()
            menu.addAction("Clear", lambda: self._pick(""))
        menu.popup(self.mapToGlobal(QPoint(0, self.height())))

    def _pick(self, text: str) -> None:
        self.setText(text)
        self._read(text)
        self.editingFinished.emit()

    def _read(self, text: str) -> None:
        try:
            self.value, self._problem = self.field.parse(text), ""
            self._mark()
        except InputError as error:
            self.value, self._problem, text = self._before, str(error), ""
            self.setStyleSheet(f"QLineEdit {{ border-color: {COLOURS['warning']}; }}")
        self.typed.emit(self.value, text)

    def _finish(self) -> None:
        if self._problem:
            self._mark()
        else:
            self.show_value(self.value, always=True)

    def _mark(self) -> None:
        problem = self._problem
        if problem and self.value is not None:
            problem += f" It is still {self.field.show(self.value)}."
        sheet = f"QLineEdit {{ border-color: {COLOURS['problem']}; }}" if problem else ""
        if sheet != self.styleSheet():
            self.setStyleSheet(sheet)
        self.complained.emit(problem)
