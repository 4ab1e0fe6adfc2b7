"""What a tool is, and the box that holds them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from caselight.cases.records import TimePoint
from caselight.contours.edits import subtract, union
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Vector
from caselight.rendering.planes import Plane
from caselight.review.aligning import contouring_grid
from caselight.review.results import PendingError, Results
from caselight.review.structuring import (
    refined,
    refining_task,
    reshaped,
    structure_in_hand,
    structure_to_draw,
)
from caselight.runtime.arrays import Array
from caselight.runtime.errors import CaselightError, InputError
from caselight.ui.commands import Command
from caselight.ui.panel import Workspace
from caselight.ui.theme import colour
from caselight.ui.tools.editing import commit
from caselight.ui.tools.target import TargetButton
from caselight.ui.workspaces.petct.content import Content
from caselight.ui.workspaces.petct.view import View

if TYPE_CHECKING:
    from caselight.ui.workspaces.petct.slice_pane import SlicePane

Options = TypeVar("Options", bound=QWidget)


@dataclass(frozen=True, slots=True)
class Pointing:
    """Where the pointer is, in the frame of ``content.frame``."""

    point_mm: Vector
    plane: Plane
    content: Content
    pane: "SlicePane"
    modifiers: Qt.KeyboardModifier


class Tool:
    """A ``CaselightError`` raised by ``press`` is shown to the user."""

    title: ClassVar[str]
    shortcut: ClassVar[str] = ""
    icon: ClassVar[str] = ""
    """A tool with no icon is not in the toolbar; a panel hands it out."""
    edits: ClassVar[bool] = False
    has_target: ClassVar[bool] = True
    """Whether its edits go to the selected structure."""
    cursor: ClassVar[Qt.CursorShape] = Qt.CursorShape.CrossCursor

    def __init__(self, box: "Toolbox") -> None:
        self.box, self.view, self.workbench = box, box.view, box.workbench
        self.options: QWidget | None = None
        """Shown in the toolbar while the tool is in hand."""

    def press(self, at: Pointing) -> None: ...

    def drag(self, at: Pointing) -> None: ...

    def release(self, at: Pointing) -> None: ...

    def hover(self, at: Pointing) -> None: ...

    def leave(self) -> None:
        """The pointer left the pane."""

    def cancel(self) -> None:
        """Drop the work in progress: Escape was pressed, or another tool or case was picked."""

    def resize(self, step: int) -> None:
        """``[`` or ``]`` was pressed."""

    def refresh(self, results: Results) -> None:
        """Ask for what the tool in hand needs computed."""

    def paint(self, painter: QPainter, pane: "SlicePane") -> None:
        """Draw its marks, in screen pixels. Every tool is asked, in hand or not."""

    def stands_in_for(self, structure: Structure, pane: "SlicePane") -> bool:
        """Whether ``paint`` draws this structure's outline, as it is about to become."""
        return False

    def click_projection(self, point: TimePoint, hottest_mm: Vector) -> None:
        """The MIP was clicked."""

    def paint_projection(
        self, painter: QPainter, point: TimePoint, to_screen: Callable[[Array], Array]
    ) -> None:
        """Draw its marks over the MIP."""

    def target(self, at: Pointing) -> Structure:
        """The structure that this tool is about to change. It may not be in the case yet."""
        point, lesion_id = at.content.time_point, self.workbench.selection.lesion_id
        return structure_to_draw(self.workbench.case, point, lesion_id)


def paint_proposal(painter: QPainter, pane: "SlicePane", region: Region, shade: str) -> None:
    """Dashes on a dark line, which show on the brightest uptake."""
    pane.paint_region(painter, region, colour("sunken"), 2.5, is_dashed=False)
    pane.paint_region(painter, region, colour(shade), 1.5, is_dashed=True)


class HandTool(Tool):
    """Draws on the anatomy's voxels, to which a contour made on the PET's must first be brought."""

    edits = True

    def refresh(self, results: Results) -> None:
        workbench = self.workbench
        if point := workbench.time_point:
            region = structure_in_hand(workbench.case, point, workbench.selection.lesion_id).region
            if region.grid != (grid := contouring_grid(workbench.case, point)):
                with suppress(PendingError, CaselightError):
                    results.get(refining_task(region, grid))

    def apply(self, label: str, at: Pointing, drawn: Region, adds: bool) -> None:
        """Add to the target or take from it. What changes nothing is no edit."""
        if self.workbench.case.time_point(at.content.time_point.id) is None:
            return
        with self.box.complaining():
            structure = self.target(at)
            before = refined(structure.region, at.content.measured.grid)
            after = (union if adds else subtract)(before, drawn)
            if after.voxel_count != before.voxel_count:
                self.view.change(drawn_normal=at.plane.normal)
                commit(self.workbench, label, reshaped(structure, after))


class Toolbox(QObject):
    marks_changed = Signal()

    def __init__(self, workspace: Workspace, view: View, kinds: Sequence[type[Tool]]) -> None:
        super().__init__(workspace)
        self.workspace, self.workbench, self.view = workspace, workspace.workbench, view
        self._shared: dict[type, QWidget] = {}
        self.tools = [kind(self) for kind in kinds]
        self.current = self.tools[0]
        toolbar = workspace.toolbar
        view.tool_requested.connect(lambda kind: self.pick(self.tools[kinds.index(kind)]))
        for tool in (tool for tool in self.tools if tool.icon):
            pick, is_picked = partial(self.pick, tool), partial(self._is_current, tool)
            command = Command(
                tool.title, pick, "Contour", tool.shortcut, tool.icon, checked=is_picked
            )
            toolbar.addAction(workspace.offer(command))
        toolbar.addSeparator()
        self.target = TargetButton(self.workbench)
        self._target_action = toolbar.addWidget(self.target)
        options = dict.fromkeys(tool.options for tool in self.tools if tool.options)
        self._options = {widget: toolbar.addWidget(widget) for widget in options}
        workspace.offer(Command("Smaller brush", lambda: self.current.resize(-1), shortcut="["))
        workspace.offer(Command("Larger brush", lambda: self.current.resize(1), shortcut="]"))
        workspace.offer(Command("Cancel the tool's work", self._escape, shortcut="Esc"))
        self.pick(self.current)

    def shared(self, kind: type[Options]) -> Options:
        """The one options widget of this kind, for tools that share their settings."""
        if kind not in self._shared:
            self._shared[kind] = kind()
        return cast(Options, self._shared[kind])

    def refresh(self, results: Results) -> None:
        self.target.refresh()
        self.current.refresh(results)

    def pick(self, tool: Tool) -> None:
        if tool is not self.current:
            self.current.leave()
            if self.current.edits:
                self.current.cancel()
        self.current = tool
        self._target_action.setVisible(tool.edits and tool.has_target)
        for widget, action in self._options.items():
            action.setVisible(widget is tool.options)
        self.workspace.refresh_soon()

    def press(self, at: Pointing) -> None:
        with self.complaining():
            if self.current.edits and at.content.is_warped:
                raise InputError(
                    f"{at.content.time_point.name} is shown warped. Contours are drawn on the scan "
                    "itself: press W to go back to it."
                )
            self.current.press(at)

    def click_projection(self, point: TimePoint, hottest_mm: Vector) -> None:
        with self.complaining():
            self.current.click_projection(point, hottest_mm)

    @contextmanager
    def complaining(self) -> Iterator[None]:
        try:
            yield
        except CaselightError as error:
            self.workbench.complain(str(error))

    def start_afresh(self) -> None:
        for tool in self.tools:
            tool.cancel()
        self.pick(self.tools[0])

    def _escape(self) -> None:
        self.current.cancel()
        self.view.change(guide=None)

    def _is_current(self, tool: Tool) -> bool:
        return tool is self.current
