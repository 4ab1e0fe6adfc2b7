"""The Cohort workspace: a study's steps as tabs, from exploring to validating."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from caselight.cases.case import Case
from caselight.review.results import Results
from caselight.review.study.assembling import MISSING_PARTS, UNNAMED_SCANS
from caselight.review.study.table import StudyTable
from caselight.ui.commands import Command
from caselight.ui.dialogs.choices import show_list
from caselight.ui.dialogs.saving import TABLE_FILTERS, ask_export_path
from caselight.ui.panel import Workspace
from caselight.ui.widgets import ElidedLabel, button, column, holding, plain_tip, row
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.cohort import decisions
from caselight.ui.workspaces.cohort.analysis import AnalysisPage
from caselight.ui.workspaces.cohort.explore import ExplorePage
from caselight.ui.workspaces.cohort.fitting import FitPage
from caselight.ui.workspaces.cohort.session import StudySession
from caselight.ui.workspaces.cohort.sources import BATCH_TITLE, Sources, StudyFiles
from caselight.ui.workspaces.cohort.start import StartPage
from caselight.ui.workspaces.cohort.steps import (
    BaselinePage,
    RegressionPage,
    ScreeningPage,
    ValidationPage,
)

Page = ExplorePage | AnalysisPage
PAGES: tuple[type[Page], ...] = (
    *(ExplorePage, BaselinePage, ScreeningPage, RegressionPage, FitPage, ValidationPage),
)
Ask = Callable[[QWidget, StudySession, StudyTable], None]
_MENU = "Study"


class CohortWorkspace(Workspace):
    title = "Cohort"
    needs_case = False

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.session = StudySession(workbench, self)
        self.sources = Sources(self.session, self)
        self._pages: dict[int, Page] = {}
        self._announced = {MISSING_PARTS, UNNAMED_SCANS}
        self.tabs, self._stack = QTabBar(), QStackedWidget()
        self.tabs.setExpanding(False)
        self.tabs.setDrawBase(False)
        for page in PAGES:
            self.tabs.addTab(page.title)
        self.tabs.currentChanged.connect(self.refresh_soon)
        self.summary = ElidedLabel("muted")
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.findings = button("", self._show_findings, "link")
        self.resume = button("Measure the rest", self.session.read, "link")
        top = row(self.tabs, self.summary, self.findings, self.resume, spacing=10)
        top.setContentsMargins(0, 0, 8, 0)
        top.setStretch(1, 1)
        self.start, self._body = (
            StartPage(self.sources),
            holding(column(top, self._stack, spacing=0)),
        )
        self._body.hide()
        self.setLayout(column(self.start, self._body))
        self._add_commands()
        self.session.changed.connect(self.refresh_soon)
        self.session.selected.connect(self.refresh_soon)
        self.session.opened.connect(self._start_afresh)
        if isinstance(application := QGuiApplication.instance(), QGuiApplication):
            application.applicationStateChanged.connect(self._look_again)

    @property
    def page(self) -> Page:
        """The step on show. Each is built when it is first visited."""
        if (place := self.tabs.currentIndex()) not in self._pages:
            self._pages[place] = PAGES[place](self.session)
            self._stack.addWidget(self._pages[place])
        return self._pages[place]

    def reveal(self, target: object) -> bool:
        if isinstance(target, StudyFiles):
            self.sources.open(target)
        return isinstance(target, StudyFiles)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._look_again()

    def refresh(self, case: Case, results: Results) -> None:
        self.session.read_if_edited()
        found = self.session.found
        self.start.setVisible(found is None)
        self._body.setVisible(found is not None)
        if found is None:
            is_busy = any(job.title == BATCH_TITLE for job in self.workbench.jobs.running)
            working = f"{BATCH_TITLE}…" if is_busy else "Reading…" * self.session.is_reading
            self.start.show_state(working)
            return
        if found.study.blinded:
            self.tabs.setCurrentIndex(0)
        for place in range(1, len(PAGES)):
            self.tabs.setTabEnabled(place, not found.study.blinded)
        self._stack.setCurrentWidget(self.page)
        self.page.refresh(found, results)
        self._summarise(found)
        self._announce(found)

    def _summarise(self, found: StudyTable) -> None:
        cases, study = sum(member is not None for member in found.members), found.study
        parts = [study.spreadsheet.name if study.spreadsheet else study.folder.name]
        parts += [f"{len(found):,} rows", f"{cases:,} cases" * bool(cases)]
        parts += ["updating…" * self.session.is_reading]
        self.summary.setText(" · ".join(filter(None, parts)))
        self.summary.setToolTip(plain_tip("\n".join(map(str, [study.folder, *study.sources]))))
        count = sum(map(len, self._findings.values()))
        self.findings.setText(f"{count:,} to check")
        self.findings.setToolTip(plain_tip("\n".join(self._findings)))
        self.findings.setVisible(bool(count) and not study.blinded)
        self.resume.setVisible(bool(found.unmeasured) and not self.session.is_reading)

    @property
    def _findings(self) -> dict[str, Sequence[str]]:
        found = self.session.found
        return {**self.session.batch_findings, **(found.findings if found else {})}

    def _announce(self, found: StudyTable) -> None:
        """Once for each kind of finding that changes who or what is in the table."""
        new = [heading for heading in found.findings if heading not in self._announced]
        self._announced = {*found.findings, MISSING_PARTS, UNNAMED_SCANS}
        if not new or found.study.blinded:
            return
        choices: dict[str, Callable[[], object]] = {"Show the list": self._show_findings}
        if found.table.sheet and any(found.members) and not found.id_column:
            choices = {"Choose…": partial(decisions.ask_id_column, self, self.session, found)}
        lists = ((heading, found.findings[heading]) for heading in new)
        told = (f"{h}: {own[0].rstrip('.')}" + _and_more(len(own) - 1) for h, own in lists)
        self.workbench.tell(" ".join(told), choices)

    def _add_commands(self) -> None:
        session, sources = self.session, self.sources

        def is_seen() -> bool:
            return bool(session.found and not session.found.study.blinded)

        def is_blinded() -> bool:
            return bool(session.study and session.study.blinded)

        def asking(title: str, ask: Ask) -> Command:
            return Command(
                title,
                lambda: ask(self, session, session.found) if session.found else None,
                _MENU,
                enabled=is_seen,
            )

        def has_study() -> bool:
            return session.found is not None

        groups = [
            [
                Command("Open cases…", sources.choose_folder, _MENU),
                Command("Open a spreadsheet…", sources.choose_spreadsheet, _MENU),
                Command("Process patients…", sources.ask_batch, _MENU),
            ],
            [
                asking("Endpoints…", decisions.ask_endpoints),
                asking("Add a score…", decisions.ask_score),
                asking("Test set…", decisions.ask_split),
            ],
            [
                Command(
                    "Hide outcomes and scores",
                    lambda: session.decide(blinded=not is_blinded()),
                    _MENU,
                    enabled=has_study,
                    checked=is_blinded,
                ),
                Command("Export the table…", self._export, _MENU, enabled=has_study),
            ],
        ]
        for commands in groups:
            for action in map(self.offer, commands):
                action.setIconText(action.text())  # Qt would drop the ellipsis.
                self.toolbar.addAction(action)
            if commands is not groups[-1]:
                self.toolbar.addSeparator()
        self.offer(asking("Choose the column of IDs…", decisions.ask_id_column))
        self.offer(asking("Choose the worksheet…", decisions.ask_worksheet))
        forget = partial(session.decide, scores=())
        self.offer(Command("Remove the added scores", forget, _MENU, enabled=has_study))
        self.offer(
            Command("Close the study", partial(session.open, None), _MENU, enabled=has_study)
        )

    def _look_again(self) -> None:
        """The spreadsheet may have been saved meanwhile, or a case edited in another window."""
        found = self.session.found
        if self.isVisible() and found and not found.unmeasured and not self.session.is_reading:
            self.session.read()

    def _start_afresh(self) -> None:
        self._announced = {MISSING_PARTS, UNNAMED_SCANS}
        while self._pages:
            page = self._pages.popitem()[1]
            if isinstance(page, AnalysisPage):
                page.stop()
            self._stack.removeWidget(page)
            page.deleteLater()
        self.tabs.setCurrentIndex(0)

    def _show_findings(self) -> None:
        lines = []
        for heading, own in self._findings.items():
            lines += [f"{heading} ({len(own):,})", *(f"    {line}" for line in own), ""]
        show_list(self, "To check", lines)

    def _export(self) -> None:
        """Every patient, and the columns that Explore shows."""
        found, workbench, page = self.session.found, self.workbench, self.page
        if found and (path := ask_export_path(self, "Export the table", "study", TABLE_FILTERS)):
            names = page.shown_columns(found) if isinstance(page, ExplorePage) else found.visible
            told = f"Exported {len(found):,} rows and {len(names):,} columns to {path}."
            workbench.run(
                "Exporting the table",
                lambda _: found.export(path, names, np.arange(len(found))),
                lambda _: workbench.tell(told),
                outlives_case=True,
            )


def _and_more(count: int) -> str:
    return f", and {count:,} more." if count else "."
