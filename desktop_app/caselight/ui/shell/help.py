"""The Help menu's two pages: the shortcuts, and what this program is."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QGridLayout, QWidget

from caselight.runtime.files import own_folder
from caselight.ui.commands import CommandAction
from caselight.ui.dialogs.choices import show_page
from caselight.ui.panel import Workspace
from caselight.ui.widgets import holding, label

LINES_PER_COLUMN = 20


def show_shortcuts(parent: QWidget, general: Iterable[CommandAction], workspace: Workspace) -> None:
    """Those of the workspace on show, in columns, so that all are in sight at once."""
    first = [("Mouse", ""), *workspace.gestures] * bool(workspace.gestures)
    first += [("Everywhere", ""), *_keys_of(general)]
    own = _keys_of(workspace.command_actions)
    columns = [first] + [
        [("" if start else workspace.title, ""), *own[start : start + LINES_PER_COLUMN]]
        for start in range(0, len(own), LINES_PER_COLUMN)
    ]
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    for column, lines in enumerate(columns):
        for line, (purpose, keys) in enumerate(lines):
            grid.addWidget(label(purpose, "" if keys else "heading"), line, 3 * column)
            grid.addWidget(label(keys, "accent"), line, 3 * column + 1)
        grid.setColumnMinimumWidth(3 * column + 2, 8)
    show_page(parent, "Shortcuts", holding(grid))


def show_about(parent: QWidget) -> None:
    places = label(
        f"Cases: {own_folder('documents')}\nLog, which names no patient: {own_folder('log')}",
        "muted",
    )
    places.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    name = label(f"Caselight {version('caselight')}", "title")
    show_page(parent, "About", name, label("Research use only. Not a medical device."), places)


def _keys_of(actions: Iterable[CommandAction]) -> Sequence[tuple[str, str]]:
    return [
        (action.command.title, action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        for action in actions
        if action.command.shortcut
    ]
