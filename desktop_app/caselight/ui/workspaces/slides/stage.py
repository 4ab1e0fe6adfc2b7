"""The middle of the workspace: one pane or two, or what stands in for them meanwhile."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QBoxLayout, QWidget

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.pathology.regions import SlideRegion
from caselight.rendering.picture import Picture
from caselight.rendering.slide_mosaic import Overview, read_overview
from caselight.review.results import PendingError, Results, Task
from caselight.runtime.errors import CaselightError
from caselight.ui.canvas.drawer import is_drawer_ready
from caselight.ui.canvas.drawing import image_of
from caselight.ui.theme import colour
from caselight.ui.widgets import row
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.pane import SlidePane
from caselight.ui.workspaces.slides.view import SlideView

STACKS_IF_LARGER_BY = 1.5


class Stage(QWidget):
    clicked = Signal(SlidePane, QPointF)
    pointed = Signal(SlidePane, QPointF)
    drawn = Signal(SlideRegion)
    glimpsed = Signal()

    def __init__(self, view: SlideView, feed: TileFeed) -> None:
        super().__init__()
        self.panes: list[SlidePane] = []
        self.message = ""
        self.error: CaselightError | None = None
        self.glimpse: Overview | None = None
        """Shown plainly for the moment that the first canvas takes to make."""
        self._view, self._feed = view, feed
        self._active: SlidePane | None = None
        self._was: dict[SlidePane, tuple[QPointF, float]] = {}
        self._moves: dict[SlidePane, tuple[QPointF, float]] = {}
        self._arranged: Sequence[CaseSlide] = ()
        self._row = row(spacing=3)
        self.setLayout(self._row)

    @property
    def shown(self) -> list[SlidePane]:
        return [pane for pane in self.panes if pane.slide and not pane.isHidden()]

    @property
    def active(self) -> SlidePane | None:
        return self._active if self._active in self.shown else next(iter(self.shown), None)

    def pane_of(self, slide_id: str) -> SlidePane | None:
        return next((p for p in self.shown if p.slide and p.slide.id == slide_id), None)

    def show_slides(
        self, case: Case, results: Results, slides: Sequence[CaseSlide], maps: Mapping[str, Picture]
    ) -> None:
        self.error, self.message = None, "Drop a slide here to add it to this case."
        overviews = [self._overview(results, slide) for slide in slides]
        ready = [pair for pair in zip(slides, overviews, strict=True) if pair[1]]
        ready = ready if overviews and overviews[0] else []
        if not self.panes and ready:
            ready = ready if self._is_time_for_a_canvas(results, ready[0][1]) else []
        while len(self.panes) < len(ready):
            self._add_pane()
        for place, pane in enumerate(self.panes):
            pane.setVisible(place < len(ready))
        if len(ready) > 1 and slides != self._arranged:
            self._arrange(slides)
        self._arranged = slides if len(ready) > 1 else ()
        self._row.activate()
        for pane, (slide, overview) in zip(self.panes, ready, strict=False):
            assert overview
            details = f"{slide.specimen}, {slide.stain}" if slide.confirmed else "not confirmed"
            pane.title = f"{slide.name} · {details}" if len(case.slides) > 1 else details
            pane.show_slide(case, slide, overview, maps.get(slide.id))
        self.update()

    def take_keys(self) -> None:
        """So that the one-key commands are not typed into whichever field comes next."""
        (self.active or self).setFocus()

    def reload(self) -> None:
        for pane in self.shown:
            pane.reload()

    def clear(self) -> None:
        self.glimpse = None
        for pane in self.panes:
            pane.clear()
            pane.hide()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("sunken"))
            if self.glimpse and not self.panes:
                picture = self.glimpse.pictures[0]
                size = QSizeF(*picture.extent[2:])
                area = QRectF(
                    QPointF(), size.scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
                )
                area.moveCenter(QRectF(self.rect()).center())
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(area, image_of(picture.rgba))
            elif not self.shown:
                painter.setPen(colour("muted"))
                flags = int(Qt.AlignmentFlag.AlignCenter) | int(Qt.TextFlag.TextWordWrap)
                painter.drawText(self.rect().adjusted(30, 0, -30, 0), flags, self.message)

    def _overview(self, results: Results, slide: CaseSlide) -> Overview | None:
        file = slide.file
        reads = ("overview", file.id, file.path)
        try:
            return results.get(Task("Opening the slide", reads, partial(read_overview, file)))
        except PendingError:
            self.message = "Opening the slide…"
        except CaselightError as error:
            self.error, self.message = error, str(error)
        return None

    def _is_time_for_a_canvas(self, results: Results, overview: Overview | None) -> bool:
        self.glimpse = overview
        self.repaint()
        self.glimpsed.emit()
        return is_drawer_ready(results)

    def _add_pane(self) -> None:
        pane = SlidePane(self, self._view, self._feed)
        pane.clicked.connect(partial(self.clicked.emit, pane))
        pane.pointed.connect(partial(self.pointed.emit, pane))
        pane.drawn.connect(self.drawn)
        pane.activated.connect(partial(setattr, self, "_active", pane))
        pane.view_changed.connect(partial(self._note_move, pane))
        pane.navigated.connect(partial(self._follow, pane))
        self.panes.append(pane)
        self._row.addWidget(pane, 1)

    def _arrange(self, slides: Sequence[CaseSlide]) -> None:
        """Two long cores are larger one above the other."""

        def least_zoom(width: float, height: float) -> float:
            return min(min(width / s.file.width, height / s.file.height) for s in slides)

        width, height = self.width(), self.height()
        is_stacked = least_zoom(width, height / 2) > STACKS_IF_LARGER_BY * least_zoom(
            width / 2, height
        )
        direction = QBoxLayout.Direction
        self._row.setDirection(direction.TopToBottom if is_stacked else direction.LeftToRight)

    def _note_move(self, pane: SlidePane) -> None:
        """The last move as it looked on screen: a shift in pixels, and a factor."""
        centre, zoom = self._was.get(pane, (pane.centre, pane.zoom))
        shift = QTransform().rotate(pane.degrees).map(pane.centre - centre) * zoom
        self._moves[pane], self._was[pane] = (shift, pane.zoom / zoom), (pane.centre, pane.zoom)

    def _follow(self, leader: SlidePane) -> None:
        self._active = leader
        shift, factor = self._moves[leader]
        for pane in self.shown:
            if pane is not leader and self._view.look.is_linked:
                ours, theirs = pane.magnification, leader.magnification
                zoom = pane.zoom * (theirs / ours if ours and theirs else factor)
                pane.look_at(pane.to_world(QRectF(pane.rect()).center() + shift), zoom)
