"""The docks around the workspace. Their layout is remembered."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow

from caselight.cases.case import Case
from caselight.ui.commands import Command
from caselight.ui.panel import Panel
from caselight.ui.workbench import Workbench

Area = Qt.DockWidgetArea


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
        self.sized: set[Place] = set()
        self._size_once_shown()

    def _size_once_shown(self) -> None:
        """Qt ignores the sizes of docks that are not on screen."""
        window = self._window
        shown = {
            dock: place.size
            for place in self._places
            for dock in map(self._docks.__getitem__, place.panels)
            if dock.isVisible()
        }
        unsized = {place for place in self._places if place not in self.sized}
        arrived = {p for p in unsized if any(self._docks[kind] in shown for kind in p.panels)}
        if not arrived:
            return
        self.sized |= arrived
        for axis, direction in enumerate((Qt.Orientation.Horizontal, Qt.Orientation.Vertical)):
            window.resizeDocks(list(shown), [size[axis] for size in shown.values()], direction)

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
        QTimer.singleShot(0, self._window, self._size_once_shown)

    def show_all_that_were_open(self) -> None:
        """Before the layout is stored, so that it records only what the user closed."""
        while self._hidden:
            self._hidden.pop().show()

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
