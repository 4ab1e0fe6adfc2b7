"""Progress reports out of long work, and cancellation into it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import Event

from caselight.runtime.errors import CancelledError


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Progress:
    """Handed to any function that can take long. Safe to use from several threads."""

    on_update: Callable[[float, str], None] = _ignore
    on_partial: Callable[[object], None] = _ignore
    cancelled: Event = field(default_factory=Event)
    span: tuple[float, float] = (0.0, 1.0)

    def update(self, fraction: float, message: str = "") -> None:
        """Report the share done, or stop if cancelled. An empty message keeps the last one."""
        self.check()
        self.on_update(self._overall(fraction), message)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError

    def publish(self, partial: object) -> None:
        """Offer a provisional result of the same type as the final one."""
        self.on_partial(partial)

    def part(self, start: float, stop: float) -> "Progress":
        """The progress of a step that fills this share of the whole."""
        return replace(self, span=(self._overall(start), self._overall(stop)))

    def _overall(self, fraction: float) -> float:
        start, stop = self.span
        return start + fraction * (stop - start)


SILENT = Progress()
