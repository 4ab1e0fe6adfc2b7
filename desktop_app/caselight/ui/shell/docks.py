"""The docks around the workspace. Their layout is remembered."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabBar

from caselight.cases.case import Case
from caselight.ui.commands import Command
from caselight.ui.panel import Panel
from caselight.ui.shell.preferences import preferences
from caselight.ui.workbench import Workbench

Area = Qt.DockWidgetArea
MOST_GROWTH = 1.2
"""Of the docks in a larger window. The rest of the room goes to the images."""


@dataclass(frozen=True, slots=True)
class Place:
    """Panels that share a spot as tabs, and that spot's size in a 1366 × 768 window."""

    area: Area
    panels: tuple[type[Panel], ...]
    size: tuple[int, int]


class Docks:
    def __init__(self, window: QMainWindow, workbench: Workbench, places: Sequence[Place]) -> None:
        self._window, self._places = window, places
        self.panels = [kind(workbench) for place in places for kind in place.panels]
        self._docks = {type(panel): self._dock_for(panel) for panel in self.panels}
        self._hidden: list[QDockWidget] = []
        self._in_front = set(self._docks.values())
        self._concerned = set(self._docks)
        self._sizes: dict[QDockWidget, QSize] = {}
        # Qt ignores the size of a dock until it is on screen.
        self._sizing = QTimer(window, singleShot=True, interval=0)
        self._sizing.timeout.connect(self._apply_sizes)
        # The side panels keep the window's full height.
        window.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        self.arrange()

    def commands(self) -> list[Command]:
        return [self._toggle(dock) for dock in self._docks.values()]

    def arrange(self) -> None:
        """The default layout."""
        window = self._window
        for place in self._places:
            first, *others = docks = [self._docks[kind] for kind in place.panels]
            for dock in docks:
                dock.setFloating(False)
                window.addDockWidget(place.area, dock)
                dock.setVisible(dock not in self._hidden)
            for dock in others:
                window.tabifyDockWidget(first, dock)
            first.raise_()
        self._sizes.clear()
        self._sizing.start()

    def restore(self) -> None:
        """The layout of the last session, if there was one."""
        stored = preferences()
        if isinstance(layout := stored.value("layout"), QByteArray):
            self._window.restoreState(layout)
        for dock in self._docks.values():
            if isinstance(size := stored.value(f"sizes/{dock.objectName()}"), QSize):
                self._sizes[dock] = size

    def store(self) -> None:
        """Docks hidden for want of a use are shown first, so that only those closed stay so."""
        while self._hidden:
            self._hidden.pop().show()
        stored = preferences()
        stored.setValue("layout", self._window.saveState())
        stored.remove("sizes")
        for dock, size in self._sizes.items():
            stored.setValue(f"sizes/{dock.objectName()}", size)

    def note_sizes(self) -> None:
        """Qt forgets the sizes of docks that it hides, so they are kept here."""
        window, shown = self._window, self._shown()
        bars = window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
        tab_height = max((bar.height() for bar in bars if bar.isVisible()), default=0)
        for dock in () if self._sizing.isActive() else shown:
            area, size = window.dockWidgetArea(dock), dock.size()
            tabs = window.tabifiedDockWidgets(dock)
            if not all(tab.isHidden() for tab in tabs):
                size += QSize(0, tab_height)
            is_alone = [window.dockWidgetArea(other) for other in shown].count(area) == 1
            if is_alone and area in (Area.LeftDockWidgetArea, Area.RightDockWidgetArea):
                size.setHeight(self._size_of(dock).height())
            self._sizes |= dict.fromkeys((dock, *tabs), size)

    def bring_forward(self, title: str) -> None:
        for dock in self._docks.values():
            if dock.windowTitle() == title:
                dock.show()
                dock.raise_()

    def follow(self, case: Case) -> bool:
        """Whether this case concerns other panels than the last did."""
        before = self._concerned
        self._concerned = {kind for kind in self._docks if kind.concerns(case)}
        return self._concerned != before

    def show_only_where_useful(self, workspace_title: str | None) -> None:
        """Hide the panels that have nothing to say here; those the user closed stay closed."""
        if self._window.isVisible():
            self.note_sizes()
            for panel in self.panels:
                if (dock := self._docks[type(panel)]).isVisible():
                    (self._in_front.add if panel.is_shown else self._in_front.discard)(dock)
        for kind, dock in self._docks.items():
            is_here = not kind.workspaces or workspace_title in kind.workspaces
            is_useful = workspace_title is not None and is_here and kind in self._concerned
            if is_useful and dock in self._hidden:
                self._hidden.remove(dock)
                dock.show()
            elif not is_useful and not dock.isHidden():
                self._hidden.append(dock)
                dock.hide()
        for place in self._places:
            tabs = [self._docks[kind] for kind in place.panels if not self._docks[kind].isHidden()]
            if tabs:
                next((dock for dock in tabs if dock in self._in_front), tabs[0]).raise_()
        self._sizing.start()

    def _shown(self) -> list[QDockWidget]:
        """Those on screen, and not behind another tab."""
        return [self._docks[type(panel)] for panel in self.panels if panel.is_shown]

    def _size_of(self, dock: QDockWidget) -> QSize:
        place = next(place for place in self._places if type(dock.widget()) in place.panels)
        growth = min(max(self._window.width() / 1366, 1), MOST_GROWTH)
        return self._sizes.get(dock, QSize(*place.size) * growth)

    def _apply_sizes(self) -> None:
        shown = self._shown()
        sizes = [self._size_of(dock) for dock in shown]
        self._window.resizeDocks(shown, [s.width() for s in sizes], Qt.Orientation.Horizontal)
        self._window.resizeDocks(shown, [s.height() for s in sizes], Qt.Orientation.Vertical)

    def _dock_for(self, panel: Panel) -> QDockWidget:
        dock = QDockWidget(panel.title, self._window)
        dock.setObjectName(panel.title)
        dock.setWidget(panel)
        features = QDockWidget.DockWidgetFeature
        dock.setFeatures(features.DockWidgetMovable | features.DockWidgetClosable)
        dock.visibilityChanged.connect(panel.set_shown)
        return dock

    def _toggle(self, dock: QDockWidget) -> Command:
        title = dock.windowTitle()
        return Command(
            title,
            lambda: self.bring_forward(title) if dock.isHidden() else dock.close(),
            "View/Panels",
            checked=lambda: not dock.isHidden(),
        )
