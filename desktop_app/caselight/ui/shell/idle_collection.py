"""Python's full garbage collections, put off until nobody is waiting.

With torch and Numba loaded, one stops every thread for a third of a second, and importing them
sets off several.
"""

import gc

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QWidget

from caselight.ui.workbench import Workbench

IDLE_MS = 4000
# Both count collections of the middle generation. Python's own limit is 10.
WORTH_COLLECTING, MOST_PUT_OFF = 10, 1000


class IdleCollector(QTimer):
    def __init__(self, workbench: Workbench, window: QWidget) -> None:
        super().__init__(window, interval=IDLE_MS)
        self._workbench, self._pointer = workbench, QCursor.pos()
        self._has_switched = False
        gc.set_threshold(*gc.get_threshold()[:2], MOST_PUT_OFF)
        workbench.switched.connect(self._note_switch)
        self.timeout.connect(self._collect_if_idle)
        self.start()

    def put_off(self) -> None:
        self.start()

    def _note_switch(self) -> None:
        self._has_switched = True

    def _collect_if_idle(self) -> None:
        before, self._pointer = self._pointer, QCursor.pos()
        is_idle = before == self._pointer and not self._workbench.jobs.running
        if is_idle and (self._has_switched or gc.get_count()[2] >= WORTH_COLLECTING):
            self._has_switched = False
            gc.collect()
