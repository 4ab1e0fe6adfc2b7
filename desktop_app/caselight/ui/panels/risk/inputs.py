"""A score's inputs: each with its value, what it contributes, and a box for "what if"."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from caselight.models.contract import Input, RiskModel
from caselight.models.inputs import field_of, shown
from caselight.models.scoring import Score, Status
from caselight.models.sources import Clinical, Measured, ScoreOf
from caselight.ui.panels.clinical.editor import ValueEditor
from caselight.ui.panels.risk.marks import SignedBar
from caselight.ui.theme import COLOURS
from caselight.ui.widgets import column, label, plain_tip, set_role


class Link(QLabel):
    """Plain text that wraps, and leads somewhere."""

    clicked = Signal()

    def __init__(self, text: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setStyleSheet(f"QLabel:hover {{ color: {COLOURS['accent']}; }}")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


def can_try(entry: Input) -> bool:
    return isinstance(entry.source, Clinical | Measured | ScoreOf)


class InputRow:
    def __init__(self, entry: Input) -> None:
        self.entry = entry
        self.name, self.bar = Link(entry.label), SignedBar()
        self.value, self.amount = label(wrap=True), label(role="muted")
        for number in (self.value, self.amount):
            number.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.editor = ValueEditor(field_of(entry))
        self.editor.setFixedWidth(84)

    def show_value(self, recorded: Score, trial: Score | None) -> None:
        name, is_trying = self.entry.name, trial is not None and can_try(self.entry)
        value, why = recorded.inputs.get(name), recorded.absent.get(name)
        if why and why.status is Status.PENDING:
            text, role = "…", "muted"
        elif value is None:
            text, role = ("not given", "muted") if self.entry.optional else ("missing", "warning")
        else:
            text, role = shown(self.entry, value).replace(" ", "\u00a0", 1), ""
        self.value.setText(text)
        set_role(self.value, role)
        self.value.setToolTip(plain_tip(why.reason if why else ""))
        self.value.setVisible(not is_trying)
        self.editor.setVisible(is_trying)
        self.name.setText(self.editor.field.caption if is_trying else self.entry.label)
        if trial and is_trying and not self.editor.hasFocus():
            tried = trial.inputs.get(name)
            self.editor.show_value(float(f"{tried:.4g}") if isinstance(tried, float) else tried)


class InputList(QWidget):
    followed = Signal(object)
    """The input whose name was clicked."""
    tried = Signal(object, object, str)
    """An input, the value to try (None for the case's own) and the text that meant it."""

    def __init__(self, model: RiskModel) -> None:
        super().__init__()
        self.rows = {entry.name: InputRow(entry) for entry in model.inputs}
        self._scale, self._problem = label(role="muted", wrap=True), label("", "problem", wrap=True)
        grid = QGridLayout()
        grid.setHorizontalSpacing(5)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        for index, line in enumerate(self.rows.values()):
            places = (
                (line.name, 0),
                (line.value, 1),
                (line.editor, 1),
                (line.bar, 2),
                (line.amount, 3),
            )
            for widget, place in places:
                grid.addWidget(widget, index, place)
            line.name.clicked.connect(partial(self.followed.emit, line.entry))
            line.editor.typed.connect(partial(self.tried.emit, line.entry))
            line.editor.complained.connect(self._complain)
        self.setLayout(column(grid, self._problem, self._scale, spacing=3))
        self._problem.hide()

    def show_score(self, recorded: Score, trial: Score | None) -> None:
        explanation = (trial or recorded).explanation
        amounts = {part.input: part.amount for part in explanation.contributions}
        # Bars to the left have half the room of those to the right.
        reach = max((max(amount, -2 * amount) for amount in amounts.values()), default=0) or 1
        for name, line in self.rows.items():
            line.show_value(recorded, trial)
            amount = amounts.get(name)
            line.bar.show_share(None if amount is None else amount / reach)
            line.bar.setVisible(bool(amounts))
            line.amount.setText("" if amount is None else _signed(amount))
            line.amount.setVisible(bool(amounts))
        self._scale.setText(f"{explanation.scale}.")
        self._scale.setVisible(bool(amounts and explanation.scale))

    def _complain(self, problem: str) -> None:
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem))


def _signed(amount: float) -> str:
    decimals = 0 if abs(amount) >= 10 or amount == round(amount) else 2
    return f"{amount:+.{decimals}f}".replace("-", "−") if round(amount, 2) else "0"
