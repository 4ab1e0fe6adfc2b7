"""How long a step takes in the window, and the longest that the window stands still meanwhile."""

import time
from contextlib import contextmanager


class Heartbeat:
    """A timer on the GUI thread, which can only tick while the window answers."""

    def __init__(self):
        from PySide6.QtCore import QTimer

        self.steps = {}
        """By name: the seconds that it took, and its longest pause."""
        self._last, self._longest = time.perf_counter(), 0.0
        self._timer = QTimer(interval=5, timeout=self._tick)
        self._timer.start()

    def _tick(self):
        now = time.perf_counter()
        self._last, self._longest = now, max(self._longest, now - self._last)

    @contextmanager
    def step(self, name, since=None):
        self._last, self._longest = time.perf_counter(), 0.0
        began = since or self._last
        yield
        self._tick()
        self.steps[name] = time.perf_counter() - began, self._longest
