"""The sentence that explains a risk, and the clinician's answer to it."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QToolButton, QWidget

from caselight.cases.case import Case
from caselight.models.markers import Attribution
from caselight.models.scoring import Score, Status
from caselight.review import judging
from caselight.runtime.errors import InputError
from caselight.ui.dialogs.choices import form_dialog
from caselight.ui.panel import Panel
from caselight.ui.shell.preferences import reader_name
from caselight.ui.widgets import STRETCH, button, column, holding, label, row


class ExplanationBar(QWidget):
    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._workbench = panel.workbench
        self.score: Score | None = None
        self.attribution: Attribution | None = None
        self.sentence = label(wrap=True)
        self.horizon = QComboBox()
        self.baseline = QComboBox()
        for box in (self.horizon, self.baseline):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.activated.connect(panel.refresh_soon)
        self.ratings: dict[int, QToolButton] = {}
        for rating, meaning in judging.RATINGS.items():
            self.ratings[rating] = QToolButton()
            self.ratings[rating].setText(str(rating))
            self.ratings[rating].setCheckable(True)
            self.ratings[rating].setToolTip(meaning.capitalize())
            self.ratings[rating].clicked.connect(partial(self._rate, rating))
        self.override = button("Override…", self._override, "link")
        self.withdraw = button("Withdraw the override", self._withdraw, "link")
        scale = row(label("Plausible? ", "muted"), *self.ratings.values(), spacing=0)
        choices = self.horizon, self.baseline, STRETCH, scale, self.override, self.withdraw
        self._controls = holding(row(*choices, spacing=8))
        self.setLayout(column(self.sentence, self._controls, spacing=2))

    def show_score(self, case: Case, score: Score | None) -> None:
        found = score.explanation.attributions if score and score.status is Status.SCORED else ()
        self.score, self.attribution = (score if found else None), None
        self._controls.setEnabled(bool(found))
        if not (score and found):
            self.sentence.setText(score.reason if score else "")
            return
        horizons = {f"{each.horizon_years:g}-year risk": each.horizon_years for each in found}
        baselines = {f"from {each.baseline}": each.baseline for each in found}
        _offer(self.horizon, list(horizons), "2-year risk")
        _offer(self.baseline, list(baselines), "")
        wanted = horizons[self.horizon.currentText()], baselines[self.baseline.currentText()]
        self.attribution = shown = next(a for a in found if (a.horizon_years, a.baseline) == wanted)
        self.sentence.setText(shown.sentence)
        own = judging.judgement(case, score, reader_name())
        for rating, choice in self.ratings.items():
            choice.setChecked(rating == own.rating)
        self.override.setVisible(own.override_risk is None)
        self.withdraw.setVisible(own.override_risk is not None)

    def _rate(self, rating: int) -> None:
        if self.score and self.attribution:
            judged = self.score, reader_name(), rating, self.attribution.sentence
            rated = judging.with_rating(self._workbench.case, *judged)
            self._workbench.edit("rating the explanation", rated)

    def _override(self) -> None:
        if not ((score := self.score) and score.prediction):
            return
        risk = QDoubleSpinBox(suffix=" %", decimals=1, maximum=100)
        risk.setValue(100 * score.values["risk"])
        risk.selectAll()
        reason = QLineEdit(placeholderText="The reason")
        about = f"{score.model.card.title}: {score.prediction.headline}. {score.prediction.detail}"
        problem, document = label(role="problem"), self._workbench.document
        parts = label(about, wrap=True), label("Your estimate"), risk, reason, problem
        with form_dialog(self, "Override the score", *parts) as dialog:
            while dialog.exec() and document is self._workbench.document:
                answer = reader_name(), risk.value() / 100, reason.text()
                try:
                    case = judging.with_override(self._workbench.case, score, *answer)
                except InputError as error:
                    problem.setText(str(error))
                    reason.setFocus()
                else:
                    self._workbench.edit("overriding the score", case)
                    break

    def _withdraw(self) -> None:
        if self.score:
            case = judging.without_override(self._workbench.case, self.score, reader_name())
            self._workbench.edit("withdrawing the override", case)


def _offer(box: QComboBox, choices: list[str], usual: str) -> None:
    if choices != [box.itemText(place) for place in range(box.count())]:
        box.clear()
        box.addItems(choices)
        box.setCurrentIndex(max(box.findText(usual), 0))
