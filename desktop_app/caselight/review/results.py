"""Results as pure functions of the case, each cached under the fingerprint of what it reads.

The same code asks for a result in the window and on the command line. ``Immediate`` computes
it there and then; ``review.live`` starts a job and raises ``PendingError`` until it ends.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar, cast

from caselight.runtime.fingerprint import fingerprint
from caselight.runtime.progress import SILENT, Progress

Result = TypeVar("Result")


@dataclass(frozen=True)
class Task(Generic[Result]):
    """How to compute one result: ``run(progress, *the results of needs)``.

    ``reads`` names the computation and holds everything else that ``run`` depends on.
    """

    title: str
    reads: tuple[object, ...]
    run: Callable[..., Result]
    needs: tuple["Task[Any]", ...] = ()
    interactive: bool = False
    is_passing: bool = False
    """Nothing will ask for it again once it has been replaced, so it is not kept for undo."""

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.reads, self.needs)


class PendingError(Exception):
    """The result is being computed. ``partial`` is its latest provisional value, if any."""

    def __init__(self, title: str, partial: Any = None) -> None:
        super().__init__(title)
        self.partial = partial


class Results(Protocol):
    def get(self, task: Task[Result]) -> Result:
        """The result. Raises ``PendingError``, or the ``CaselightError`` that it ended with."""


class Immediate:
    """Computes on the calling thread, and remembers for as long as it is kept."""

    def __init__(
        self, progress: Progress = SILENT, known: Mapping[str, object] | None = None
    ) -> None:
        self._progress = progress
        self._known = dict(known or {})

    def get(self, task: Task[Result]) -> Result:
        if task.fingerprint not in self._known:
            needed = [self.get(need) for need in task.needs]
            self._progress.update(0, task.title)
            self._known[task.fingerprint] = task.run(self._progress, *needed)
        return cast(Result, self._known[task.fingerprint])
