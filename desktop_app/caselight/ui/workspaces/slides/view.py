"""How the slides are being looked at. None of it is part of the case."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from PySide6.QtCore import QObject, Signal

from caselight.pathology.bag import Tile
from caselight.pathology.tags import DEFAULT_TAGS
from caselight.rendering.heatmap import MapKind
from caselight.review.attending import SpecimenReview
from caselight.ui.shell.preferences import preferences, reader_name
from caselight.ui.workbench import Workbench


class Tool(StrEnum):
    POINTER = "Pointer"
    RULER = "Ruler"
    OUTLINE = "Outline"
    RECTANGLE = "Rectangle"


class Overlay(StrEnum):
    ATTENTION = "Attention"
    EVIDENCE = "Evidence"
    LEFT_OUT = "Left out"
    NONE = "No map"

    @property
    def kind(self) -> MapKind | None:
        kinds: dict[Overlay, MapKind] = {
            Overlay.ATTENTION: "attention",
            Overlay.EVIDENCE: "evidence",
        }
        return kinds.get(self)


class Shelf(StrEnum):
    """Which patches the gallery holds."""

    HIGHEST = "Highest"
    LOWEST = "Lowest"
    SIMILAR = "Similar"
    SHUFFLED = "Shuffled"
    TAGGED = "Tagged"


@dataclass(frozen=True, slots=True)
class Look:
    tool: Tool = Tool.POINTER
    overlay: Overlay = Overlay.ATTENTION
    opacity: float = 0.45
    threshold: float = 0.0
    overlays_hidden: bool = False
    shelf: Shelf = Shelf.HIGHEST
    is_blinded: bool = False
    """By the reader's choice, or because the open study hides scores."""
    patch: Tile | None = None
    region_id: str = ""
    """The chosen region, exclusion or inclusion."""
    similar_to: Tile | None = None
    beside_id: str = ""
    """The slide in the second pane."""
    is_linked: bool = True
    model_id: str = ""
    reader: str = ""
    tags: tuple[str, ...] = DEFAULT_TAGS

    @property
    def shelves(self) -> tuple[Shelf, ...]:
        ranked = Shelf.HIGHEST, Shelf.LOWEST, Shelf.SIMILAR
        return *((Shelf.SHUFFLED,) if self.is_blinded else ranked), Shelf.TAGGED


class SlideView(QObject):
    changed = Signal()
    reviewed = Signal()
    blinded = Signal()
    note_wanted = Signal()

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        stored = preferences()
        self.look = Look(
            reader=reader_name(),
            tags=tuple(str(stored.value("patch_tags", "")).splitlines()) or DEFAULT_TAGS,
        )
        self.review: SpecimenReview | None = None
        """What the workspace shows, while that is current."""
        self._workbench, self._is_reader_blinded = workbench, stored.value("blinded") == "yes"
        workbench.switched.connect(self._start_afresh)
        workbench.changed.connect(self._follow_blinding)

    def change(self, **changes: Any) -> None:
        if (look := replace(self.look, **changes)) != self.look:
            self.look = look
            self.changed.emit()

    def show_review(self, review: SpecimenReview | None) -> None:
        before, self.review = self.review, review
        if (before and before.fingerprint) != (review and review.fingerprint):
            self.reviewed.emit()

    def choose(self, patch: Tile | None = None, region_id: str = "") -> None:
        self.change(patch=patch, region_id=region_id)

    def set_reader(self, name: str) -> None:
        if name := " ".join(name.split()):
            preferences().setValue("reader", name)
            self.change(reader=name)

    def set_tags(self, tags: tuple[str, ...]) -> None:
        preferences().setValue("patch_tags", "\n".join(tags))
        self.change(tags=tags or DEFAULT_TAGS)

    def set_blinded(self, is_blinded: bool) -> None:
        """It is remembered, so that the next case does not show its score first."""
        preferences().setValue("blinded", "yes" * is_blinded)
        self._is_reader_blinded = is_blinded
        self._follow_blinding()
        self._workbench.changed.emit()

    def _follow_blinding(self) -> None:
        workbench = self._workbench
        workbench.is_reading_blind = self._is_reader_blinded and bool(workbench.case.slides)
        if (is_blinded := self._is_reader_blinded or workbench.is_blinded) != self.look.is_blinded:
            shelf = Shelf.SHUFFLED if is_blinded else Shelf.HIGHEST
            self.change(is_blinded=is_blinded, shelf=shelf, patch=None)
            self.blinded.emit()

    def _start_afresh(self) -> None:
        self.review, shelf = None, self.look.shelves[0]
        self.change(patch=None, region_id="", similar_to=None, beside_id="", shelf=shelf)
        if self.look.overlay is Overlay.LEFT_OUT:
            self.change(overlay=Overlay.ATTENTION)


def slide_view(workbench: Workbench) -> SlideView:
    """The window's one view, which the workspace and its panels share."""
    return workbench.findChild(SlideView) or SlideView(workbench)
