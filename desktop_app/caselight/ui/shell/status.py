"""The status bar: what is under the pointer, what is being computed, and whether all is saved."""

from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from caselight.runtime.jobs import Job
from caselight.ui.widgets import ElidedLabel, holding, icon_button, label, plain_tip, row, set_role
from caselight.ui.workbench import Workbench

POLL_MS = 200


class StatusBar(QStatusBar):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workbench = workbench
        self._job: Job[Any] | None = None
        self.readout, self._step, self.saved = ElidedLabel("muted"), ElidedLabel(), label()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(120)
        self.cancel = icon_button("close", "Cancel", self._cancel)
        self._progress = holding(row(self._step, self._bar, self.cancel))
        self.setContentsMargins(6, 0, 6, 0)
        self.addWidget(self.readout, 1)
        self.addPermanentWidget(self._progress)
        self.addPermanentWidget(self.saved)
        self.setFixedHeight(self.sizeHint().height())
        self._progress.hide()
        workbench.pointed_at.connect(self.readout.setText)
        workbench.changed.connect(self._show_saved)
        poll = QTimer(self, interval=POLL_MS)
        poll.timeout.connect(self._show_job)
        poll.start()

    def _show_job(self) -> None:
        running = self._workbench.jobs.running
        jobs = [job for job in running if not job.interactive and not job.is_cancelled]
        self._job = jobs[0] if jobs else None
        self._progress.setVisible(bool(jobs))
        if job := self._job:
            more = f" (and {len(jobs) - 1} more)" if len(jobs) > 1 else ""
            step = f": {job.step}" if job.step not in ("", job.title) else "…"
            self._step.setText(f"{job.title}{step}{more}")
            self._bar.setValue(round(100 * job.fraction))

    def _show_saved(self) -> None:
        document = self._workbench.document
        problem = document.save_problem if document else ""
        self.saved.setText("Not saved" if problem else "Saved" if document else "")
        self.saved.setToolTip(plain_tip(problem or str(document.path) if document else ""))
        set_role(self.saved, "problem" if problem else "muted")

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()
