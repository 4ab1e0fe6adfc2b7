"""Reads the tiles that the panes and the gallery are waiting for, a moment's worth at a time."""

from collections.abc import Hashable, Sequence
from itertools import chain, zip_longest

from PySide6.QtCore import QObject, Signal

from caselight.rendering.tile_cache import Square, TileCache
from caselight.runtime.errors import InputError
from caselight.runtime.jobs import Job
from caselight.ui.workbench import Workbench

TURN_SECONDS = 0.06
"""After this long the picture is redrawn, and the wishes are looked at again."""


class TileFeed(QObject):
    arrived = Signal()

    def __init__(self, workbench: Workbench, parent: QObject) -> None:
        super().__init__(parent)
        self.cache = TileCache()
        self.failures: dict[Square, InputError] = {}
        self._told: set[str] = set()
        self._workbench = workbench
        self._wishes: dict[Hashable, list[Square]] = {}
        self._job: Job[dict[Square, InputError]] | None = None
        workbench.switched.connect(self.clear)

    @property
    def is_reading(self) -> bool:
        return self._job is not None

    def want(self, reader: Hashable, squares: Sequence[Square]) -> None:
        """Most urgent first. It replaces what this reader wanted before."""
        self._wishes[reader] = list(squares)
        self._read_on()

    def take_new_failures(self) -> list[tuple[Square, InputError]]:
        """One for each slide that has had none taken yet."""
        new = {s.slide.id: (s, e) for s, e in self.failures.items() if s.slide.id not in self._told}
        self._told |= new.keys()
        return list(new.values())

    def clear(self) -> None:
        if self._job:
            self._job.cancel()
        self._wishes.clear()
        self.failures.clear()
        self._told.clear()
        self.cache.clear()

    def _read_on(self) -> None:
        if self._job:
            return
        # A wish is dropped once it is met, so a full cache can never make this read for ever.
        for wishes in self._wishes.values():
            wishes[:] = [s for s in wishes if self.cache.get(s) is None and s not in self.failures]
        in_turn = chain.from_iterable(zip_longest(*self._wishes.values()))
        if squares := list(dict.fromkeys(filter(None, in_turn))):
            self._job = self._workbench.jobs.submit(
                "Reading tiles",
                lambda progress: self.cache.load(squares, TURN_SECONDS, progress),
                self._finish,
                interactive=True,
            )

    def _finish(self, job: Job[dict[Square, InputError]]) -> None:
        self._job = None
        if not job.is_cancelled:
            self.failures |= job.future.result()
        self._read_on()
        self.arrived.emit()
