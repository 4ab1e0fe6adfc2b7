"""The main window only assembles its parts."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabWidget

from caselight.models.discovery import catalogue
from caselight.ui.canvas.drawer import napari_draws
from caselight.ui.commands import Command, CommandAction
from caselight.ui.hand_over.commands import napari_commands
from caselight.ui.opener import Opener
from caselight.ui.panel import Panel, Workspace
from caselight.ui.parts import PLACES, WORKSPACES
from caselight.ui.shell.case_commands import add_recent_cases, case_commands
from caselight.ui.shell.docks import Docks
from caselight.ui.shell.header import Header
from caselight.ui.shell.help import show_about, show_shortcuts
from caselight.ui.shell.idle_collection import IdleCollector
from caselight.ui.shell.menus import fill_menu_bar
from caselight.ui.shell.notices import NoticeBar
from caselight.ui.shell.preferences import preferences
from caselight.ui.shell.quitting import QuitGuard
from caselight.ui.shell.status import StatusBar
from caselight.ui.shell.welcome import Welcome
from caselight.ui.widgets import column, holding
from caselight.ui.workbench import Workbench


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.workbench = workbench = Workbench(self)
        # Importing the plugins now spares the first case a pause.
        workbench.jobs.submit(
            "Finding models", lambda _: catalogue(), lambda _: None, interactive=True
        )
        self.opener = Opener(workbench, self)
        self._quit_guard = QuitGuard(workbench, self)
        self.notices, self.status = NoticeBar(), StatusBar(workbench)
        self.workspaces = [kind(workbench) for kind in WORKSPACES]
        self.workspace = self.workspaces[0]
        self._welcome, self._stack = Welcome(self.opener), QStackedWidget()
        for page in (self._welcome, *self.workspaces):
            self._stack.addWidget(page)
        self.setCentralWidget(holding(column(self.notices, self._stack, spacing=0)))
        self.setStatusBar(self.status)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(True)
        self.resize(1366, 768)
        if napari_draws():
            # Qt rebuilds a visible window when its first OpenGL child arrives, so add one now.
            QOpenGLWidget(self).hide()
        self.docks = Docks(self, workbench, PLACES)
        self._add_commands()
        self._restore_layout()
        collector = IdleCollector(workbench, self)
        for panel in self.panels:
            panel.refreshed.connect(collector.put_off)
        workbench.noticed.connect(self.notices.show_notice)
        workbench.withdrawn.connect(self.notices.withdraw)
        workbench.changed.connect(self._show_case)
        workbench.edited.connect(self.notices.drop_complaint)
        workbench.switched.connect(self._show_new_case)
        workbench.reveal_requested.connect(self._reveal)
        workbench.panel_requested.connect(self.docks.bring_forward)
        self._show_case()

    @property
    def panels(self) -> list[Panel]:
        return [*self.workspaces, *self.docks.panels]

    def show_workspace(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._show_case()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        QTimer.singleShot(0, self, partial(self.opener.open_paths, paths))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_H:
            self.workspace.hide_overlays(True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_H and not event.isAutoRepeat():
            self.workspace.hide_overlays(False)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self._quit_guard.may_quit() and self.opener.may_leave()):
            event.ignore()
            return
        self.docks.note_sizes()
        self.hide()
        preferences().setValue("geometry", self.saveGeometry())
        self.docks.store()
        self.workbench.close()
        for workspace in self.workspaces:
            workspace.release_canvases()

    def _add_commands(self) -> None:
        switches = [
            Command(
                workspace.title,
                partial(self.show_workspace, workspace),
                "View",
                f"Ctrl+{number}",
                checked=partial(self._is_current, workspace),
            )
            for number, workspace in enumerate(self.workspaces, 1)
        ]
        layout = [*self.docks.commands(), Command("Reset", self.docks.arrange, "View/Panels")]
        shortcuts = Command("Shortcuts", self._show_shortcuts, "Help", "?")
        about = Command("About Caselight", partial(show_about, self), "Help")
        leave = Command("Quit", self.close, "File", "Ctrl+Q")
        first, *own, last = (
            [CommandAction(command, self) for command in group]
            for group in (
                switches,
                *case_commands(self.workbench, self.opener),
                napari_commands(self.workbench, lambda: self.workspace),
                [*layout, shortcuts, about, leave],
            )
        )
        groups = [first, *own, *(panel.command_actions for panel in self.panels), last]
        self.commands = [action for group in groups for action in group]
        self.addActions(self.commands)
        self.menus = fill_menu_bar(self.menuBar(), groups)
        add_recent_cases(self.menus["File"], self.menus["File/Open a demo"], self.opener)
        for menu in self.menus.values():
            menu.aboutToShow.connect(self._sync_commands)
        self.header = Header(self.workbench, first)
        self.addToolBar(self.header)
        self.addToolBarBreak()
        for workspace in self.workspaces:
            workspace.toolbar.setObjectName(workspace.toolbar.windowTitle())
            self.addToolBar(workspace.toolbar)
            for action in workspace.command_actions:
                action.is_available = partial(self._is_on_show, workspace)
        for panel in self.panels:
            panel.refreshed.connect(partial(self._sync_commands_of, panel))

    def _show_shortcuts(self) -> None:
        own = {action for workspace in self.workspaces for action in workspace.command_actions}
        show_shortcuts(self, (a for a in self.commands if a not in own), self.workspace)

    def _restore_layout(self) -> None:
        if isinstance(geometry := preferences().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        else:
            self.resize(self.screen().availableSize().boundedTo(self.size() * 1.25))
        self.docks.restore()

    def _is_current(self, workspace: Workspace) -> bool:
        return workspace is self.workspace

    def _is_on_show(self, workspace: Workspace) -> bool:
        return workspace is self._stack.currentWidget()

    def _show_case(self) -> None:
        document = self.workbench.document
        is_usable = document is not None or not self.workspace.needs_case
        page = self.workspace if is_usable else self._welcome
        has_other_panels = self.docks.follow(self.workbench.case)
        if has_other_panels or page is not self._stack.currentWidget() or not self.isVisible():
            self._stack.setCurrentWidget(page)
            self.docks.show_only_where_useful(self.workspace.title if is_usable else None)
            for workspace in self.workspaces:
                workspace.toolbar.setVisible(workspace is page)
        mark = " (Synthetic)" if self.workbench.case.is_synthetic else ""
        self.setWindowTitle(f"{document.name}{mark} – Caselight" if document else "Caselight")
        if document and document.save_problem:
            self.workbench.complain(document.save_problem, {"Save elsewhere…": self.opener.save_as})
        self._sync_commands()

    def _show_new_case(self) -> None:
        self.notices.hide()
        self.status.readout.clear()
        case = self.workbench.case
        if target := next(iter((*case.timeline, *case.slides)), None):
            self._reveal(target)

    def _reveal(self, target: object) -> None:
        for workspace in self.workspaces:
            if workspace.reveal(target):
                self.show_workspace(workspace)
                return

    def _sync_commands(self) -> None:
        for action in self.commands:
            action.sync()

    def _sync_commands_of(self, panel: Panel) -> None:
        for action in panel.command_actions:
            action.sync()
