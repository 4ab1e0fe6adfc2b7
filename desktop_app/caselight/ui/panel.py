"""The base of everything that shows the case. A panel holds no truth of its own."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QToolBar, QWidget

from caselight.cases.case import Case
from caselight.review.results import Results
from caselight.ui.canvas.canvas import Canvas
from caselight.ui.commands import Command, CommandAction
from caselight.ui.workbench import Workbench


class Panel(QWidget):
    """``refresh`` runs, while it is on screen, after the case, selection or its results change.

    Whatever it asks of ``results`` is computed in the background; what it stops asking for is
    cancelled.
    """

    title: ClassVar[str] = ""
    workspaces: ClassVar[tuple[str, ...]] = ()
    """The titles of the workspaces beside which a docked panel shows; empty for all."""
    refreshed = Signal()

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self.workbench = workbench
        self.command_actions: list[CommandAction] = []
        self.is_shown = False
        self._due = QTimer(self, singleShot=True, interval=0)
        self._due.timeout.connect(self.refresh_now)
        workbench.changed.connect(self.refresh_soon)
        workbench.results_arrived.connect(self._results_arrived)

    @classmethod
    def concerns(cls, case: Case) -> bool:
        """A docked panel stays out of the way of a case that it has nothing to say about."""
        return True

    def refresh(self, case: Case, results: Results) -> None:
        raise NotImplementedError

    def offer(self, command: Command) -> CommandAction:
        """Declare a command, while building the panel. The window puts it in its menu."""
        self.command_actions.append(CommandAction(command, self))
        return self.command_actions[-1]

    @property
    def is_refresh_due(self) -> bool:
        return self._due.isActive()

    def refresh_soon(self) -> None:
        if self.is_shown:
            self._due.start()

    def refresh_now(self) -> None:
        self._due.stop()
        with self.workbench.live.reading(self) as results:
            self.refresh(self.workbench.case, results)
        self.refreshed.emit()

    def set_shown(self, is_shown: bool) -> None:
        """Qt counts a dock behind another tab as visible, so the dock also says."""
        self.is_shown = is_shown
        (self._due.start if is_shown else self._due.stop)()

    def showEvent(self, event: QShowEvent) -> None:
        self.set_shown(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.set_shown(False)

    def _results_arrived(self, readers: Iterable[Hashable]) -> None:
        if self in readers:
            self.refresh_soon()


class Workspace(Panel):
    """Fills the middle of the window. Its commands work only while it does."""

    needs_case: ClassVar[bool] = True
    gestures: ClassVar[tuple[tuple[str, str], ...]] = ()
    """What the mouse does here, and how, for the list of shortcuts."""

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.toolbar = QToolBar(f"{self.title} tools", movable=False)
        self.toolbar.setIconSize(QSize(20, 20))

    def reveal(self, target: object) -> bool:
        """Bring the target into view, if it is of a kind that this workspace shows."""
        return False

    def hide_overlays(self, is_hidden: bool) -> None:
        """H went down or came up."""

    def release_canvases(self) -> None:
        """napari's threads must stop before the application ends."""
        for canvas in self.findChildren(Canvas):
            canvas.release_canvas()
