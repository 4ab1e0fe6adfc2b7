"""What the parts of the window share: the open case, the selection and the job runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.structure import Structure
from caselight.review.live import LiveResults
from caselight.review.results import Immediate, Task
from caselight.review.structuring import foremost
from caselight.runtime.errors import CancelledError, CaselightError
from caselight.runtime.jobs import Job, JobRunner, Result
from caselight.runtime.progress import Progress

_NO_CASE = Case()


@dataclass(frozen=True, slots=True)
class Selection:
    """A lesion stays selected from one time point to the next."""

    time_point_id: str = ""
    lesion_id: str = ""
    slide_id: str = ""


@dataclass(frozen=True, slots=True)
class Notice:
    """A message over the workspace, with buttons for what to do next."""

    text: str
    is_problem: bool = False
    choices: Mapping[str, Callable[[], object]] = field(default_factory=dict)


class Workbench(QObject):
    changed = Signal()
    """The case or the selection changed."""
    edited = Signal()
    switched = Signal()
    """Another case was opened, or the case was closed."""
    results_arrived = Signal(object)
    noticed = Signal(Notice)
    withdrawn = Signal(str)
    """The notice with this text no longer holds."""
    pointed_at = Signal(str)
    """What lies under the pointer, for the status bar."""
    reveal_requested = Signal(object)
    """Bring a ``TimePoint``, ``Structure``, ``CaseSlide`` or ``Tile`` into view."""
    open_requested = Signal(list)
    """Open these paths as if they had been dropped on the window."""
    panel_requested = Signal(str)
    """Bring the docked panel with this title to the front."""
    _delivered = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.document: CaseDocument | None = None
        self.selection = Selection()
        self.is_blinded = False
        """The open study hides scores, so that they cannot sway a contour."""
        self.is_reading_blind = False
        """A reader is tagging slides blind, so scores and grades are withheld."""
        self._delivered.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self.jobs = JobRunner(self._delivered.emit)
        self.live = LiveResults(self.jobs, self.results_arrived.emit)
        self._asked_for: dict[Job[Any], bool] = {}
        """Each job of ``run``, and whether it outlives the case."""

    @property
    def case(self) -> Case:
        return self.document.case if self.document else _NO_CASE

    @property
    def time_point(self) -> TimePoint | None:
        chosen = self.case.time_point(self.selection.time_point_id)
        return chosen or next(iter(self.case.timeline), None)

    @property
    def structure(self) -> Structure | None:
        point = self.time_point
        return self.case.lesion_at(self.selection.lesion_id, point) if point else None

    @property
    def slide(self) -> CaseSlide | None:
        return self.case.slide(self.selection.slide_id) or next(iter(self.case.slides), None)

    def select(self, **ids: str) -> None:
        if (selection := replace(self.selection, **ids)) != self.selection:
            self.selection = selection
            self.changed.emit()

    def edit(self, label: str, case: Case) -> None:
        """One step of the undo history, saved at once. The label follows "Undo" in the menu."""
        if self.document:
            self.document.edit(label, case)
            self.edited.emit()

    def undo(self) -> None:
        if self.document:
            self.document.undo()

    def redo(self) -> None:
        if self.document:
            self.document.redo()

    def switch_to(self, document: CaseDocument | None) -> None:
        for job, outlives_case in self._asked_for.items():
            if not outlives_case:
                job.cancel()
        self.live.clear()
        if self.document:
            self.document.changed.disconnect()
            self.document.close()
        self.document, self.selection = document, Selection()
        if document:
            if structures := document.case.structures:
                self.selection = Selection(lesion_id=foremost(structures).lesion_id)
            document.changed.connect(lambda: self.changed.emit())
        self.switched.emit()
        self.changed.emit()

    def run(
        self,
        title: str,
        work: Callable[[Progress], Result],
        on_done: Callable[[Result], object] = lambda _: None,
        on_partial: Callable[[Result], object] = lambda _: None,
        outlives_case: bool = False,
    ) -> Job[Result]:
        """Do something the user asked for, in the background. A failure becomes a notice.

        Switching cases cancels it, so that a late result never lands in another patient. One that
        ``outlives_case``, as all that write files must, goes on, and quitting asks about it.
        """

        def partial(job: Job[Result]) -> None:
            if not job.is_cancelled and not job.future.done():
                on_partial(job.partial)

        def end(job: Job[Result]) -> None:
            self._asked_for.pop(job)
            try:
                if not job.is_cancelled:
                    on_done(job.future.result())
            except CancelledError:
                pass
            except CaselightError as error:
                self.complain(str(error))
            self.changed.emit()

        job = self.jobs.submit(title, work, end, partial)
        self._asked_for[job] = outlives_case
        return job

    @property
    def errands(self) -> list[Job[Any]]:
        """The running jobs that outlive the case, which only quitting would cut short."""
        return [job for job, lasts in self._asked_for.items() if lasts and not job.is_cancelled]

    def compute(self, task: Task[Result], on_done: Callable[[Result], object]) -> Job[Result]:
        """Run a task once, reusing the images and results that are already in memory."""
        known = self.live.known()
        return self.run(task.title, lambda progress: Immediate(progress, known).get(task), on_done)

    def tell(self, text: str, choices: Mapping[str, Callable[[], object]] | None = None) -> None:
        self.noticed.emit(Notice(text, False, choices or {}))

    def complain(
        self, text: str, choices: Mapping[str, Callable[[], object]] | None = None
    ) -> None:
        self.noticed.emit(Notice(text, True, choices or {}))

    def close(self) -> None:
        self.switch_to(None)
        self.jobs.close()

    def _call(self, callback: Callable[[], None]) -> None:
        callback()
