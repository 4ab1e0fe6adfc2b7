"""What the window does when a case's images are no longer where, or what, they were."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from caselight.imaging.sources import SourceChangedError, SourceMissingError
from caselight.review.findings import Findings, survey
from caselight.review.opening import with_sources
from caselight.runtime.errors import CaselightError
from caselight.ui.workbench import Workbench


class SourceFinder:
    def __init__(self, workbench: Workbench, parent: QWidget) -> None:
        self._workbench, self._parent = workbench, parent
        self._reported: CaselightError | None = None

    def report(self, errors: Sequence[CaselightError]) -> None:
        """Say it once, with the way out."""
        error = errors[0] if errors else None
        if error and error is not self._reported:
            if isinstance(error, SourceMissingError):
                choices = {"Find the folder…": partial(self.locate, False)}
            elif isinstance(error, SourceChangedError):
                choices = {"Read the changed files…": partial(self.locate, True)}
            else:
                choices = {"Try again": partial(self._workbench.live.retry)}
            self._workbench.complain(str(error), choices)
        self._reported = error

    def locate(self, accept_changes: bool) -> None:
        """One folder mends every series and slide that is in it."""

        def mend(found: Findings) -> None:
            case = with_sources(self._workbench.case, found, accept_changes)
            self._workbench.edit("finding the images", case)
            self._workbench.live.retry()

        if folder := QFileDialog.getExistingDirectory(self._parent, "Where are the images now?"):
            self._workbench.run("Looking for the images", partial(survey, [Path(folder)]), mend)
