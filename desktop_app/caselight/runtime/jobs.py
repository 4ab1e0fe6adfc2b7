"""The one job runner: work off the caller's thread, with progress and cancel."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from caselight.runtime.progress import Progress

Result = TypeVar("Result")

# More than a small machine has cores, so that a heatmap never keeps a scan from loading.
BACKGROUND_WORKERS = 4


@dataclass(eq=False)
class Job(Generic[Result]):
    title: str
    interactive: bool
    future: Future[Result] = field(init=False)
    progress: Progress = field(init=False)
    fraction: float = 0.0
    step: str = ""
    partial: Any = None

    def cancel(self) -> None:
        self.progress.cancelled.set()

    @property
    def is_cancelled(self) -> bool:
        return self.progress.cancelled.is_set()


class JobRunner:
    """``deliver`` runs a callback on the owner's thread, the only one that may use this object."""

    def __init__(self, deliver: Callable[[Callable[[], None]], None]) -> None:
        self.running: list[Job[Any]] = []
        self._deliver = deliver
        self._background = ThreadPoolExecutor(BACKGROUND_WORKERS, "background")
        self._interactive = ThreadPoolExecutor(1, "interactive")

    def submit(
        self,
        title: str,
        work: Callable[[Progress], Result],
        on_end: Callable[[Job[Result]], None],
        on_partial: Callable[[Job[Result]], None] = lambda _: None,
        interactive: bool = False,
    ) -> Job[Result]:
        """Interactive jobs are short, and have a worker that long ones never occupy."""
        job: Job[Result] = Job(title, interactive)

        def record_update(fraction: float, step: str) -> None:
            job.fraction, job.step = fraction, step or job.step

        def record_partial(partial: object) -> None:
            job.partial = partial
            self._deliver(lambda: on_partial(job))

        def run() -> Result:
            job.progress.check()
            return work(job.progress)

        def end() -> None:
            self.running.remove(job)
            on_end(job)

        job.progress = Progress(record_update, record_partial)
        self.running.append(job)
        job.future = (self._interactive if interactive else self._background).submit(run)
        job.future.add_done_callback(lambda _: self._deliver(end))
        return job

    def cancel_all(self) -> None:
        for job in self.running:
            job.cancel()

    def close(self) -> None:
        self.cancel_all()
        self._background.shutdown()
        self._interactive.shutdown()
