"""Silent mode, and the summary of ratings."""

from collections.abc import Hashable, Iterable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QFileDialog

from caselight.cases.judgements import JudgedScore
from caselight.models.scoring import Status
from caselight.review import judging
from caselight.review.plausibility import judged_in, summarise
from caselight.review.scoring import unjudged_scores
from caselight.review.timeline import psa_models
from caselight.ui.commands import Command
from caselight.ui.dialogs.choices import show_list
from caselight.ui.panel import Panel


class Oversight(QObject):
    """It records whether or not the panel is on screen."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._panel, self._workbench = panel, panel.workbench
        self._due = QTimer(self, singleShot=True, interval=0)
        self._due.timeout.connect(self._record)
        self._workbench.changed.connect(self._due.start)
        self._workbench.results_arrived.connect(self._results_arrived)

    def commands(self) -> list[Command]:
        menu = "File/Risk models"
        return [
            Command("Silent mode", self._toggle, menu, checked=judging.is_silent),
            Command("Summarise ratings…", self._pick_folder, menu),
        ]

    def summarise(self, folder: Path) -> None:
        self._workbench.run(
            "Reading the ratings",
            lambda progress: judged_in([folder], progress),
            lambda judged: self._show(record for own in judged.values() for record in own),
            outlives_case=True,
        )

    def _toggle(self) -> None:
        judging.set_silent(not judging.is_silent())
        self._workbench.changed.emit()

    def _results_arrived(self, readers: Iterable[Hashable]) -> None:
        if self in readers:
            self._due.start()

    def _record(self) -> None:
        if not ((document := self._workbench.document) and judging.is_silent()):
            self._workbench.live.forget(self)
            return
        case, models = document.case, [model for model in psa_models() if model.is_rated]
        with self._workbench.live.reading(self) as results:
            scores = unjudged_scores(case, results, models)
        held = {record.id for record in case.judged_scores}
        records = (judging.judgement(case, s) for s in scores if s.status is Status.SCORED)
        if new := [record for record in records if record.id not in held]:
            document.log(*new)

    def _pick_folder(self) -> None:
        document = self._workbench.document
        start = str(document.path.parent) if document else ""
        if folder := QFileDialog.getExistingDirectory(self._panel, "A folder of cases", start):
            self.summarise(Path(folder))

    def _show(self, judged: Iterable[JudgedScore]) -> None:
        lines = [line for summary in summarise(judged) for line in summary.lines()]
        show_list(self._panel, "Ratings", lines or ["Nothing is rated in these cases."])
