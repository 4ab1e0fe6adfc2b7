"""What the map's colours mean."""

from collections import Counter

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from caselight.rendering.heatmap import LEFT_OUT_COLOURS, LEGENDS, colours_of
from caselight.review.attending import SpecimenReview
from caselight.ui.theme import colour
from caselight.ui.widgets import ElidedLabel, label, plain_tip, row
from caselight.ui.workspaces.slides.view import Overlay

RAMP_PX = 90


class _Ramp(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.colours: list[tuple[int, ...]] = []
        self.threshold = 0.0
        self.setFixedSize(RAMP_PX, 10)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for place, shade in enumerate(self.colours):
                step = RAMP_PX / len(self.colours)
                painter.fillRect(QRectF(place * step, 0, step, self.height()), QColor(*shade))
            painter.fillRect(QRectF(0, 2, self.threshold * RAMP_PX, 8), colour("surface"))


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._low, self._ramp, self._high = label(), _Ramp(), label()
        self.note = ElidedLabel("muted")
        layout = row(self._low, self._ramp, self._high, self.note)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)

    def show_map(self, review: SpecimenReview | None, overlay: Overlay, threshold: float) -> None:
        self.setVisible(review is not None and overlay is not Overlay.NONE)
        if kind := overlay.kind:
            legend = LEGENDS[kind]
            low, high, note = legend.low, legend.high, f"{legend.title}: {legend.note}"
            self._ramp.colours = colours_of(np.linspace(0, 1, RAMP_PX), kind).tolist()
        else:
            counts = (
                Counter(one.reason for one in review.bags.whole.left_out) if review else Counter()
            )
            low, high = f"Pen ({counts['pen']:,})", f"Blur ({counts['blur']:,})"
            note = "Tiles that were not scored. To score some, outline them and press I."
            self._ramp.colours, threshold = [LEFT_OUT_COLOURS["pen"], LEFT_OUT_COLOURS["blur"]], 0
        self._low.setText(low)
        self._high.setText(high)
        self.note.setText(note)
        self.setToolTip(plain_tip(note))
        self._ramp.threshold = threshold
        self._ramp.update()
