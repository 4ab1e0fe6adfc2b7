"""One model's place in the Risk panel: a line, which opens to its result and then to its inputs."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from caselight.models.contract import Input, Prediction, Provenance, RiskModel
from caselight.models.fields import FIELDS
from caselight.models.inputs import shown
from caselight.models.scoring import Score, Status
from caselight.models.sources import Clinical, Marker, Measured
from caselight.models.typed_course import COURSE_SETTINGS
from caselight.ui.panels.risk.inputs import InputList, Link, can_try
from caselight.ui.panels.risk.marks import Bar, PlacementStrip
from caselight.ui.panels.risk.parts import Parts
from caselight.ui.theme import COLOURS
from caselight.ui.widgets import button, column, holding, label, plain_tip, row, set_role

_NO_NUMBER = {
    Status.PENDING: "…",
    Status.MISSING: "needs input",
    Status.NOT_APPLICABLE: "not covered",
    Status.FAILED: "failed",
}
_REASON_ROLE = {Status.NOT_APPLICABLE: "warning", Status.FAILED: "problem"}
_FEW_LETTERS = 80
_DOUBTFUL = (Provenance.DERIVED, Provenance.SIMULATED)
_STYLE = (
    f"ScoreTile {{ background: {COLOURS['raised']}; border-radius: 4px; }} "
    "QLabel#headline[role=''], QLabel#headline[role='warning'] { font-weight: 700; }"
)


class ScoreTile(QFrame):
    followed = Signal(object)
    tried = Signal(object, object, str)
    what_if_asked = Signal()
    card_asked = Signal()

    def __init__(self, model: RiskModel, is_open: bool) -> None:
        super().__init__()
        self.setStyleSheet(_STYLE)
        self.model = model
        self.score: Score | None = None
        self.trial: Score | None = None
        self.inputs: InputList | None = None
        self._last: Prediction | None = None
        self.name, self.headline = Link(model.card.title), label()
        self.name.clicked.connect(lambda: self.set_open(self._body.isHidden()))
        self.headline.setObjectName("headline")
        self.headline.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.bar, self.parts, self.strip = Bar(), Parts(), PlacementStrip()
        self.readings = {e: Link() for e in model.inputs if isinstance(e.source, Measured)}
        for entry, reading in self.readings.items():
            reading.setToolTip("Go to the structure")
            reading.clicked.connect(partial(self.followed.emit, entry))
        self.detail = label(role="muted", wrap=True)
        provenance = model.card.provenance
        self.badge = label(provenance.badge, "badge" if provenance in _DOUBTFUL else "muted")
        self.why = button("Why?", self._toggle_inputs, "link")
        self.what_if = button("What if…", self._ask_what_if, "link")
        self.card = button("Model card", self.card_asked.emit, "link")
        self.fill_in = button("Fill in…", self._go_to_missing, "link")
        self._details = column(spacing=4)
        self._result = QGridLayout()
        self._result.setVerticalSpacing(3)
        self._result.setColumnStretch(0, 1)
        self._result.addWidget(self.bar, 0, 0)
        self._result.addWidget(self.badge, 0, 1, Qt.AlignmentFlag.AlignTop)
        links = row(self.fill_in, self.why, self.what_if, self.card, None, spacing=12)
        shown_first: list[QWidget] = [self.parts, self.strip, *self.readings.values()]
        self._body: QWidget = holding(
            column(self._result, *shown_first, self._details, links, spacing=3)
        )
        heading = row(self.name, self.headline)
        heading.setStretch(0, 1)
        self.setLayout(column(heading, self._body, spacing=2))
        self.setContentsMargins(7, 4, 7, 4)
        self._body.setVisible(is_open)
        self.what_if.setVisible(any(map(can_try, model.inputs)))

    def show_score(self, score: Score, trial: Score | None) -> None:
        """``trial`` is the what-if's score, while there is a what-if."""
        if _looks(score) != _looks(self.score) or _looks(trial) != _looks(self.trial):
            self.score, self.trial = score, trial
            self._draw()
        self.score, self.trial = score, trial

    def set_open(self, is_open: bool) -> None:
        self._body.setVisible(is_open)
        self._draw()

    def _draw(self) -> None:
        if not (score := self.score):
            return
        current = self.trial or score
        is_pending = current.status is Status.PENDING
        # The last result stays in place while the next is computed, greyed so that none takes it
        # for current, and so that the panel does not jump at each stroke.
        prediction = self._last = current.prediction or (self._last if is_pending else None)
        self._draw_headline(score, current, prediction)
        self.name.setToolTip(plain_tip(prediction.detail if prediction else current.reason))
        self.name.setText(("▸ " if self._body.isHidden() else "") + self.model.card.title)
        if self._body.isHidden():
            return
        self._draw_result(current, prediction)
        if self.inputs and not self.inputs.isHidden():
            self.inputs.show_score(score, self.trial)
        has_inputs_open = self.inputs is not None and not self.inputs.isHidden()
        for entry, reading in self.readings.items():
            value = score.inputs.get(entry.name)
            is_due = (
                entry.name in score.absent and score.absent[entry.name].status is Status.PENDING
            )
            reading.setText(f"{entry.label}: {'…' if is_due else shown(entry, value)}")
            reading.setVisible(not has_inputs_open and (is_due or value is not None))
        self.why.setText("Hide" if has_inputs_open else "Why?" if prediction else "Inputs")

    def _draw_headline(self, score: Score, current: Score, prediction: Prediction | None) -> None:
        text = prediction.headline if prediction else _NO_NUMBER[current.status]
        role = "" if current.status is Status.SCORED else _REASON_ROLE.get(current.status, "muted")
        if prediction and current.status is Status.PENDING:
            text += " …"
        if current.prediction != score.prediction:
            before = score.prediction.headline if score.prediction else "–"
            text, role = f"{before}{' ' if len(before + text) < 18 else chr(10)}→ {text}", "warning"
        self.headline.setText(text)
        set_role(self.headline, role)

    def _draw_result(self, current: Score, prediction: Prediction | None) -> None:
        is_pending = current.status is Status.PENDING
        fraction = prediction.fraction if prediction else None
        self.bar.setVisible(fraction is not None)
        self.badge.setVisible(prediction is not None)
        self.fill_in.setVisible(bool(self._missing_fields(current)))
        if prediction and fraction is not None:
            self.bar.show_share(fraction, prediction.threshold, "faint" if is_pending else "accent")
        said = current.reason or (prediction.detail if prediction else "")
        if is_pending and current.prediction:
            said = f"Provisional. {said}"
        if current.apparent:
            said += " Apparent: the model was trained on this patient."
        self.detail.setText(said)
        # With no bar, a few words take its place beside the badge.
        is_beside = fraction is None and (not prediction or len(said) < _FEW_LETTERS)
        self._result.removeWidget(self.detail)
        self._result.addWidget(self.detail, *((0, 0, 1, 1) if is_beside else (1, 0, 1, 2)))
        self.detail.setVisible(bool(said))
        set_role(self.detail, _REASON_ROLE.get(current.status, "muted"))
        self.parts.show_parts(prediction.parts if prediction else ())
        self.parts.setEnabled(not is_pending)
        if placement := current.explanation.placement:
            self.strip.show_placement(placement)
        self.strip.setVisible(
            bool(placement) or (is_pending and not self.strip.isHidden() and bool(prediction))
        )
        self.strip.setEnabled(not is_pending)

    def _missing_fields(self, score: Score) -> list[Input]:
        own = {entry.name: entry for entry in self.model.inputs}
        entries = (
            own.get(name) or Input(name, name, Clinical(name))
            for name in score.missing
            if name in own or name in FIELDS or name in COURSE_SETTINGS
        )
        return [entry for entry in entries if isinstance(entry.source, Clinical | Marker)]

    def _go_to_missing(self) -> None:
        for entry in self._missing_fields(self.score)[:1] if self.score else ():
            self.followed.emit(entry)

    def _toggle_inputs(self) -> None:
        self._show_inputs(self.inputs is None or self.inputs.isHidden())

    def _show_inputs(self, is_shown: bool) -> None:
        if self.inputs is None:
            self.inputs = InputList(self.model)
            self.inputs.followed.connect(self.followed)
            self.inputs.tried.connect(self.tried)
            self._details.addWidget(self.inputs)
        self.inputs.setVisible(is_shown)
        self._draw()

    def _ask_what_if(self) -> None:
        self._show_inputs(True)
        self.what_if_asked.emit()


def _looks(score: Score | None) -> object:
    """What of a score is drawn, in a form that is quick to compare."""
    if score is None:
        return None
    told = score.explanation
    absent = [(name, why.status, why.reason) for name, why in score.absent.items()]
    result = score.status, score.prediction, score.reason, score.apparent
    plain = {k: v if isinstance(v, int | float | str) else id(v) for k, v in score.inputs.items()}
    return result, told.contributions, told.placement, plain, absent
