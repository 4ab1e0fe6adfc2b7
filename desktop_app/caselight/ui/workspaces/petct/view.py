"""How the user is looking at the scans. None of it is part of the case."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from PySide6.QtCore import QObject, Signal

from caselight.cases.records import TimePoint
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Box, Vector
from caselight.imaging.series import Series
from caselight.imaging.volume import Volume
from caselight.rendering.fusion import Window
from caselight.rendering.scales import first_window, scale_of
from caselight.ui.workbench import Workbench


class Layout(StrEnum):
    PLANES = "Three planes"
    AXIAL = "Large axial"
    COMPARE = "Side by side"
    SURFACES = "3-D"


class Images(StrEnum):
    FUSED = "Fused"
    ANATOMY = "CT alone"
    PET = "PET alone"


class Warp(StrEnum):
    """How a later time point is shown. All but the first are in the first scan's frame."""

    NATIVE = "As scanned"
    FUSED = "PET and contours on the first scan"
    CHECKERBOARD = "Checkerboard"
    COLOURS = "Colour overlay"
    FLICKER = "Flicker"
    GRID = "Deformation grid"
    JACOBIAN = "Jacobian map"


@dataclass(frozen=True, slots=True)
class Crosshair:
    """A point in the frame of one time point. The others follow through their registrations."""

    time_point: TimePoint
    point_mm: Vector


@dataclass(frozen=True, slots=True)
class Look:
    layout: Layout = Layout.PLANES
    images: Images = Images.FUSED
    crosshair: Crosshair | None = None
    warp: Warp = Warp.NATIVE
    flicker_shows_later: bool = False
    box: Box | None = None
    """The cuboid of the next registration, in the first time point's frame, while it is shown."""
    overlays_hidden: bool = False
    mip_degrees: int = 0
    windows: dict[str, Window] = field(default_factory=dict)
    guide: Structure | None = None
    """A cleared outline, shown while its structure is drawn again."""
    drawn_normal: Vector = (0, 0, 1)
    """That of the plane last drawn in."""


class View(QObject):
    changed = Signal()
    tool_requested = Signal(object)
    """Put the tool of this class in the user's hand."""

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.look = Look()

    @classmethod
    def of(cls, workbench: Workbench) -> "View":
        """The one view that the workspace and the panels share."""
        return workbench.findChild(cls) or cls(workbench)

    def change(self, **changes: Any) -> None:
        if (look := replace(self.look, **changes)) != self.look:
            self.look = look
            self.changed.emit()

    def window_for(self, series: Series, volume: Volume) -> Window:
        scale = scale_of(series)
        if scale not in self.look.windows:
            # Filled in quietly: it is what the picture being drawn would have had anyway.
            window = first_window(series, volume)
            self.look = replace(self.look, windows={**self.look.windows, scale: window})
        return self.look.windows[scale]

    def set_window(self, series: Series, window: Window) -> None:
        self.change(windows={**self.look.windows, scale_of(series): window})
