"""A row of patches. Clicking one, or stepping to it, goes to it on the slide."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QWheelEvent
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from caselight.pathology.bag import Tile
from caselight.pathology.slide_file import SlideFile
from caselight.rendering.tile_cache import Square
from caselight.ui.canvas.drawing import image_of, pen
from caselight.ui.theme import colour
from caselight.ui.widgets import plain_tip
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.marks import CHOSEN, draw_chip

CELL_PX = 92
SCROLL_BAR_PX = 9


@dataclass(frozen=True, slots=True)
class Entry:
    tile: Tile
    file: SlideFile
    caption: str
    tag: str
    tip: str


class Gallery(QListWidget):
    picked = Signal(Tile)

    def __init__(self, feed: TileFeed) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.chosen: Tile | None = None
        self.feed = feed
        self._place = -1
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setHorizontalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(CELL_PX + SCROLL_BAR_PX)
        self.setAccessibleName("Patches")
        self.setItemDelegate(_Painter(self))
        self.itemPressed.connect(lambda item: self.picked.emit(self.entries[self.row(item)].tile))
        feed.arrived.connect(self.viewport().update)

    def show_entries(self, entries: Sequence[Entry], chosen: Tile | None) -> None:
        self.entries, was_chosen, self.chosen = list(entries), self.chosen, chosen
        while self.count() > len(entries):
            self.takeItem(self.count() - 1)
        while self.count() < len(entries):
            self.addItem(QListWidgetItem())
        for place, entry in enumerate(entries):
            self.item(place).setToolTip(plain_tip(entry.tip))
            self.item(place).setText(" ".join(filter(None, (entry.caption, entry.tag))))
            if entry.tile == chosen:
                self._place = place
                if chosen != was_chosen:
                    self.scrollToItem(self.item(place))
        self.ask_for_pictures()
        self.viewport().update()

    def ask_for_pictures(self) -> None:
        first = self.horizontalScrollBar().value() // CELL_PX
        in_view = self.entries[first : first + self.width() // CELL_PX + 3]
        self.feed.want(self, [self.square_of(entry) for entry in in_view])

    def start_over(self) -> None:
        self._place = -1
        self.horizontalScrollBar().setValue(0)

    def step(self, by: int, chosen: Tile | None) -> None:
        """After a patch has left the row, the one that took its place is the next."""
        tiles = [entry.tile for entry in self.entries]
        place = tiles.index(chosen) + by if chosen in tiles else self._place + min(by, 0)
        if tiles:
            self.picked.emit(tiles[min(max(place, 0), len(tiles) - 1)])

    def square_of(self, entry: Entry) -> Square:
        tile, pixels = entry.tile, round(CELL_PX * self.devicePixelRatioF())
        return Square(entry.file, tile.x, tile.y, tile.size, pixels)

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar, turned = self.horizontalScrollBar(), event.angleDelta()
        bar.setValue(bar.value() - (turned.x() or turned.y()))


class _Painter(QStyledItemDelegate):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: object) -> QSize:
        return QSize(CELL_PX, CELL_PX)

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        gallery = self._gallery
        entry = gallery.entries[index.row()]
        area = QRectF(option.rect.x() + 2, option.rect.y() + 2, CELL_PX - 4, CELL_PX - 4)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(area, colour("raised"))
        if (rgba := gallery.feed.cache.get(gallery.square_of(entry))) is not None:
            painter.drawImage(area, image_of(rgba))
        else:
            gallery.ask_for_pictures()
        chip = draw_chip(painter, area.topLeft(), entry.caption)
        bottom = QPointF(area.left(), area.bottom() - chip.height())
        draw_chip(painter, bottom, entry.tag, int(area.width()))
        if entry.tile == gallery.chosen:
            painter.setPen(pen(CHOSEN, 3))
            painter.drawRect(area)
        painter.restore()
