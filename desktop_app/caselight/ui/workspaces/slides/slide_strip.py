"""The patient's slides, small, down the side."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from caselight.cases.case import Case
from caselight.pathology.slide_file import SlideFile
from caselight.rendering.slide_mosaic import read_thumbnails
from caselight.review.results import PendingError, Results, Task
from caselight.review.slide_work import short_names
from caselight.runtime.arrays import Array
from caselight.runtime.errors import CaselightError
from caselight.ui.canvas.drawing import image_of
from caselight.ui.theme import colour
from caselight.ui.widgets import plain_tip
from caselight.ui.workbench import Workbench

ICON = QSize(72, 52)
CELL = QSize(84, 76)


class SlideStrip(QListWidget):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._ids: list[str] = []
        self._pictured: set[str] = set()
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(ICON)
        self.setGridSize(CELL)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setFixedWidth(CELL.width() + 12)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Slides")
        self.itemPressed.connect(lambda item: workbench.select(slide_id=self._ids[self.row(item)]))
        self.hide()

    def show_slides(self, case: Case, results: Results) -> None:
        self.setVisible(len(case.slides) > 1)
        if len(case.slides) < 2:
            return
        if (ids := [slide.id for slide in case.slides]) != self._ids:
            self._ids, self._pictured = ids, set()
            self.clear()
            for name in short_names(case.slides).values():
                item = QListWidgetItem(_icon(None), name, self)
                item.setSizeHint(CELL)
        thumbnails = _thumbnails(results, [slide.file for slide in case.slides])
        for place, slide in enumerate(case.slides):
            item = self.item(place)
            details = f"{slide.specimen}, {slide.stain}" if slide.confirmed else "Not confirmed"
            item.setToolTip(plain_tip(f"{slide.file.name}\n{details}"))
            item.setForeground(colour("text" if slide.confirmed else "warning"))
            if slide.id in thumbnails and slide.id not in self._pictured:
                item.setIcon(_icon(thumbnails[slide.id]))
                self._pictured.add(slide.id)
            if slide is self._workbench.slide:
                self.setCurrentRow(place)


def _thumbnails(results: Results, files: Sequence[SlideFile]) -> Mapping[str, Array]:
    reads = ("thumbnails", [(file.id, file.path) for file in files])
    work = partial(read_thumbnails, files, 2 * ICON.width())
    try:
        return results.get(Task("Making thumbnails", reads, work))
    except PendingError as pending:
        return pending.partial or {}
    except CaselightError:
        return {}


def _icon(rgba: Array | None) -> QIcon:
    pixmap = QPixmap(ICON * 2)
    pixmap.fill(colour("sunken"))
    if rgba is not None:
        how = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        image = image_of(rgba).scaled(pixmap.size(), *how)
        with QPainter(pixmap) as painter:
            painter.drawImage(pixmap.rect().center() - image.rect().center(), image)
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made
