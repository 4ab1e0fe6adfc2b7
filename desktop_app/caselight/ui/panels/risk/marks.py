"""The Risk panel's small pictures: a bar, a signed bar, and a patient among a cohort."""

from collections import Counter

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from caselight.models.contract import Placement
from caselight.ui.theme import colour

_Align = Qt.AlignmentFlag


class Bar(QWidget):
    """A share from 0 to 1, with a tick at the threshold."""

    def __init__(self) -> None:
        super().__init__()
        self._state: tuple[float, float | None, str] = (0.0, None, "accent")
        self.setFixedHeight(10)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_share(self, share: float, threshold: float | None, tint: str) -> None:
        self._state = (min(max(share, 0), 1), threshold, tint)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        share, threshold, tint = self._state
        tint = tint if self.isEnabled() else "faint"
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for length, name in ((1.0, "sunken"), (share, tint)):
                painter.setBrush(colour(name))
                painter.drawRoundedRect(QRectF(0, 2, length * self.width(), 6), 3, 3)
            if threshold is not None:
                painter.fillRect(QRectF(round(threshold * self.width()), 0, 1, 10), colour("text"))


class SignedBar(QWidget):
    """An input's contribution: to the right and warm where it raises the risk."""

    def __init__(self) -> None:
        super().__init__()
        self._share: float | None = None
        self.setFixedSize(46, 14)

    def show_share(self, share: float | None) -> None:
        self._share = share
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._share is not None:
            zero = self.width() / 3
            length = max(self._share * (self.width() - zero), -zero)
            with QPainter(self) as painter:
                tint = colour("warning" if length > 0 else "accent")
                painter.fillRect(QRectF(zero, 3, length, 8).normalized(), tint)
                painter.fillRect(QRectF(zero, 0, 1, self.height()), colour("faint"))


class PlacementStrip(QWidget):
    """A row of dots for each group of a cohort, crossed by the patient's value."""

    _TINTS = ("accent", "warning", "good", "problem")
    _DOT, _MOST_STACKED = 3.0, 5

    def __init__(self) -> None:
        super().__init__()
        self._placement: Placement | None = None

    def show_placement(self, placement: Placement) -> None:
        self._placement = placement
        self.setFixedHeight(self._row_height * len(placement.groups) + 2 * self._line + 2)
        self.setAccessibleName(f"{placement.label}: {placement.value:.3g}")
        self.update()

    @property
    def _line(self) -> int:
        return self.fontMetrics().height()

    @property
    def _row_height(self) -> int:
        return self._line + 6

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (placement := self._placement):
            return
        every = [placement.value, *(v for values in placement.groups.values() for v in values)]
        low, high = min(every), max(every)
        left = max(map(self.fontMetrics().horizontalAdvance, placement.groups)) + 14

        def across(value: float) -> float:
            return left + (self.width() - left - 6) * (value - low) / (high - low or 1)

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.35)
            top = self._line
            for index, (name, values) in enumerate(placement.groups.items()):
                tint = colour(self._TINTS[index % len(self._TINTS)])
                self._paint_group(painter, name, list(map(across, values)), top, tint)
                top += self._row_height
            painter.setPen(colour("line"))
            painter.drawLine(QPointF(left, top), QPointF(self.width(), top))
            painter.setPen(colour("muted"))
            for tick in {low, high} | ({0.0} if low < -0.3 * high and high > -0.3 * low else set()):
                self._paint_centred(painter, f"{tick:.2g}".replace("-", "−"), across(tick), top + 2)
            here = across(placement.value)
            painter.setPen(QPen(colour("text"), 1.5))
            painter.drawLine(QPointF(here, self._line), QPointF(here, top))
            self._paint_centred(painter, "this patient", here, 0)

    def _paint_group(
        self, painter: QPainter, name: str, places: list[float], top: int, tint: QColor
    ) -> None:
        painter.setPen(tint)
        painter.drawText(QRectF(0, top, self.width(), self._row_height), _Align.AlignVCenter, name)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint)
        middle = top + self._row_height / 2
        for x, equal in Counter(map(round, places)).items():
            # Equal values would hide each other.
            stacked = min(equal, self._MOST_STACKED)
            for index in range(stacked):
                lift = (index - (stacked - 1) / 2) * min(7, 14 / stacked)
                painter.drawEllipse(QPointF(x, middle + lift), self._DOT, self._DOT)

    def _paint_centred(self, painter: QPainter, text: str, x: float, top: float) -> None:
        width = self.fontMetrics().horizontalAdvance(text) + 1
        start = min(x - width / 2, self.width() - width)
        painter.drawText(QRectF(start, top, width, self._line), _Align.AlignLeft, text)
