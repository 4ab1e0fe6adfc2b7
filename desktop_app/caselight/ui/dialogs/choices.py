"""Plain questions and lists."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QListWidget,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from caselight.ui.widgets import column, label, literal

Button = QDialogButtonBox.StandardButton


def confirm(parent: QWidget, question: str, answers: Sequence[str]) -> int | None:
    """The index of the answer, or None for Cancel. The first answer is the default."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Caselight", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    role = QMessageBox.ButtonRole.AcceptRole
    buttons = [box.addButton(literal(answer), role) for answer in answers]
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(buttons[0])
    box.exec()
    box.deleteLater()
    return next((n for n, button in enumerate(buttons) if button is box.clickedButton()), None)


def choose_one(parent: QWidget, question: str, options: Sequence[str]) -> int | None:
    choices = QListWidget()
    choices.addItems(options)
    choices.setCurrentRow(0)
    with form_dialog(parent, "Caselight", label(question, wrap=True), choices) as dialog:
        choices.itemDoubleClicked.connect(dialog.accept)
        return choices.currentRow() if dialog.exec() else None


@contextmanager
def form_dialog(parent: QWidget, title: str, *content: QWidget) -> Iterator[QDialog]:
    """The content above OK and Cancel. Its widgets live until the block ends."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(420)
    buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(*content, buttons, margin=12, spacing=10))
    try:
        yield dialog
    finally:
        dialog.deleteLater()


def show_list(parent: QWidget, title: str, lines: Sequence[str]) -> None:
    text = QPlainTextEdit("\n".join(lines), readOnly=True)
    text.setMinimumSize(740, 360)
    show_page(parent, title, text)


def show_page(parent: QWidget, title: str, *content: QWidget) -> None:
    """Something to read. The window stays usable."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    buttons = QDialogButtonBox(Button.Close)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(*content, buttons, margin=12, spacing=10))
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
