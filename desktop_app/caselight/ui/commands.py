"""Actions are declared once; menus, toolbars and the shortcut list are built from that."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence

from caselight.ui.theme import icon
from caselight.ui.widgets import literal, plain_tip


@dataclass(frozen=True, slots=True)
class Command:
    title: str
    run: Callable[[], object]
    menu: str = ""
    """Its menu, such as "View" or "View/CT window". With none it is only a shortcut."""
    shortcut: str = ""
    icon: str = ""
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], bool] | None = None
    current_title: Callable[[], str] | None = None
    starts_group: bool = False
    """A line above it in its menu."""


class CommandAction(QAction):
    def __init__(self, command: Command, parent: QObject) -> None:
        super().__init__(literal(command.title), parent)
        self.command = command
        self.is_available: Callable[[], bool] = lambda: True
        self.setShortcut(QKeySequence(command.shortcut))
        self.setCheckable(command.checked is not None)
        if command.icon:
            self.setIcon(icon(command.icon))
            self.setIconVisibleInMenu(False)
        if command.shortcut:
            self.setToolTip(plain_tip(f"{command.title} ({command.shortcut})"))
        self.triggered.connect(self._run)

    def sync(self) -> None:
        command = self.command
        self.setEnabled(self.is_available() and bool(command.enabled()))
        if command.checked:
            self.setChecked(command.checked())
        if command.current_title:
            self.setText(literal(command.current_title()))

    def _run(self) -> None:
        self.command.run()
        self.sync()
