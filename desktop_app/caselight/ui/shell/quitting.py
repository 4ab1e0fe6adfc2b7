"""Quitting never cuts a report, an export or a batch short without asking."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from caselight.ui.dialogs.choices import confirm
from caselight.ui.workbench import Notice, Workbench


class QuitGuard:
    def __init__(self, workbench: Workbench, window: QWidget) -> None:
        self._workbench, self._window = workbench, window
        self._is_waiting = False
        workbench.changed.connect(self._quit_if_done)
        workbench.noticed.connect(self._stay_for_problem)

    def may_quit(self) -> bool:
        self._is_waiting = False
        if not (errands := self._workbench.errands):
            return True
        titles = ", ".join(dict.fromkeys(f"“{job.title}”" for job in errands))
        answers = "Quit when it is done", "Stop it and quit"
        choice = confirm(self._window, f"Still running: {titles}.", answers)
        if choice == 0:
            self._workbench.tell(f"Caselight will quit after {titles}.", {"Stay open": self._stay})
            self._is_waiting = True
            self._quit_if_done()
        return choice == 1

    def _quit_if_done(self) -> None:
        if self._is_waiting and not self._workbench.errands:
            self._is_waiting = False
            QTimer.singleShot(0, self._window, self._window.close)

    def _stay_for_problem(self, notice: Notice) -> None:
        """The user must see that an export failed, or what it left out."""
        if notice.is_problem:
            self._stay()

    def _stay(self) -> None:
        self._is_waiting = False
