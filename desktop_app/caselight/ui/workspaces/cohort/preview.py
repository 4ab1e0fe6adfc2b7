"""The selected patient's images, small."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from caselight.review.results import PendingError, Results
from caselight.review.study.previews import MOST_PREVIEWS, Preview, previews_task
from caselight.runtime.errors import CaselightError
from caselight.ui.theme import colour
from caselight.ui.widgets import STRETCH, ElidedLabel, button, column, label, row
from caselight.ui.workspaces.cohort.session import StudySession

_SIDE, _GAP, _CAPTION = 102, 4, 18


class _Strip(QWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.previews: tuple[Preview, ...] = ()
        self.setFixedSize(MOST_PREVIEWS * (_SIDE + _GAP) - _GAP, _SIDE + _CAPTION)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (place := int(event.position().x()) // (_SIDE + _GAP)) < len(self.previews):
            self.chosen.emit(self.previews[place].subject)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for preview in self.previews:
                name = self.fontMetrics().elidedText(
                    preview.subject.name, Qt.TextElideMode.ElideRight, _SIDE
                )
                painter.setPen(colour("muted"))
                painter.drawText(0, _SIDE, _SIDE, _CAPTION, Qt.AlignmentFlag.AlignCenter, name)
                painter.save()
                _draw(painter, preview)
                painter.restore()
                painter.translate(_SIDE + _GAP, 0)


def _draw(painter: QPainter, preview: Preview) -> None:
    (left, top, side), rgba = preview.view, preview.picture.rgba
    painter.setClipRect(0, 0, _SIDE, _SIDE)
    painter.fillRect(0, 0, _SIDE, _SIDE, Qt.GlobalColor.black)
    painter.scale(_SIDE / side, _SIDE / side)
    painter.translate(-left, -top)
    pixels = rgba.tobytes()
    image = QImage(pixels, rgba.shape[1], rgba.shape[0], QImage.Format.Format_RGBA8888)
    painter.drawImage(QRectF(*preview.picture.extent), image)
    painter.setPen(QPen(colour("accent"), 1.3 * side / _SIDE))
    for line in preview.outlines:
        painter.drawPolyline([QPointF(x, y) for x, y in line.tolist()])


class PatientPreview(QWidget):
    open_requested = Signal(str, object)
    """The patient, and the time point or slide to show, if one was chosen."""

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self._session = session
        self.name, self.strip = ElidedLabel("heading"), _Strip()
        self.message = label("", "muted", wrap=True)
        self.opening = button("Open the case", lambda: self._open(None))
        self.strip.chosen.connect(self._open)
        heading = row(self.name, self.opening)
        heading.setStretch(0, 1)
        self.setLayout(column(heading, self.strip, self.message, STRETCH, margin=6, spacing=4))
        self.setFixedWidth(self.strip.width() + 12)

    def refresh(self, results: Results) -> None:
        label, previews = self._session.current, tuple[Preview, ...]()
        member = self._session.member(label)
        text = "This patient has no case." if label else "Click a row or a point to see its images."
        if member:
            try:
                previews, text = results.get(previews_task(member)), " ".join(member.problems[:2])
            except PendingError as pending:
                previews, text = pending.partial or (), "Loading the images…"
            except CaselightError as error:
                text = str(error)
        self.name.setText(label)
        self.opening.setEnabled(member is not None)
        self.message.setText(text)
        self.strip.previews = previews
        self.strip.setVisible(bool(previews))
        self.strip.update()

    def _open(self, subject: object) -> None:
        self.open_requested.emit(self._session.current, subject)
