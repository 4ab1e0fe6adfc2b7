"""Defining a model by typing the coefficients that an article prints."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QCompleter, QDialog, QFormLayout, QLineEdit, QWidget

from caselight.models.discovery import catalogue
from caselight.models.fields import DIAGNOSES, FIELDS
from caselight.models.saved import FittedModel
from caselight.models.training import Definition, Options, typed_coefficients
from caselight.runtime.errors import InputError
from caselight.tables.cells import parse_number
from caselight.ui.widgets import button, column, holding, label, row, scrolling

_HELP = (
    "A term is a field (psa), its natural log (log(psa)), a level (clinical_stage=T2b), a cut "
    "(biopsy_grade_group>=4) or a measurement of the primary tumour (suv_max_pre). Any other name "
    "becomes a new field of the clinical form. Give coefficients on the log scale, not as ratios."
)


class CoefficientsDialog(QDialog):
    defined = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Type a model's coefficients")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._kinds = [t for t in catalogue().trainables.values() if t.terms_to_type is not None]
        self.kind, self.diagnosis = QComboBox(), QComboBox()
        self.kind.addItems([kind.id for kind in self._kinds])
        self.diagnosis.addItems([*DIAGNOSES, "any"])
        self.name = QLineEdit(placeholderText="As the Risk panel will show it")
        self.source = QLineEdit(placeholderText="The article and table")
        self.endpoint = QLineEdit(placeholderText="What it predicts")
        self.threshold = QLineEdit(placeholderText="Optional, such as 7 %")
        self.horizon = QLineEdit(placeholderText="Years")
        self.survival = QLineEdit(placeholderText="At the horizon, with every term at zero")
        self._form = QFormLayout()
        for name, box in {
            **{"Kind": self.kind, "Title": self.name, "Source": self.source},
            **{"Endpoint": self.endpoint, "Diagnosis": self.diagnosis, "Threshold": self.threshold},
            **{"Horizon": self.horizon, "Baseline survival": self.survival},
        }.items():
            self._form.addRow(name, box)
        self.terms: list[tuple[QLineEdit, QLineEdit]] = []
        self._lines = column(spacing=3)
        self.problem = label(role="problem", wrap=True)
        self.add_button = button("Add the model", self._finish, "primary")
        cancel = button("Cancel", self.reject)
        cancel.setAutoDefault(False)
        self.add_button.setAutoDefault(False)
        terms = scrolling(column(self._lines, None))
        parts = self._form, label(_HELP, "muted", wrap=True), terms, self.problem
        self.setLayout(column(*parts, row(None, cancel, self.add_button), margin=14))
        self.kind.currentIndexChanged.connect(self._show_kind)
        self._show_kind()
        self.resize(520, 600)

    def _show_kind(self) -> None:
        kind = self._kinds[self.kind.currentIndex()]
        for box in (self.horizon, self.survival):
            self._form.setRowVisible(box, kind.is_timed)
        # Lines that have a coefficient are the user's work, and stay.
        for term, number in [line for line in self.terms if not line[1].text()]:
            self.terms.remove((term, number))
            if line := term.parentWidget():
                line.hide()
                line.deleteLater()
        kept = {term.text() for term, _ in self.terms}
        for name in (*(name for name in kind.terms_to_type or () if name not in kept), ""):
            self._add_line(name)

    def _add_line(self, name: str) -> None:
        term = QLineEdit(name, placeholderText="Term")
        number = QLineEdit(placeholderText="Coefficient")
        term.setCompleter(QCompleter(list(FIELDS), term))
        number.setFixedWidth(120)
        term.textChanged.connect(self._keep_a_blank_line)
        self.terms.append((term, number))
        self._lines.addWidget(holding(row(term, number)))

    def _keep_a_blank_line(self) -> None:
        if self.terms[-1][0].text():
            self._add_line("")

    def _finish(self) -> None:
        try:
            self.defined.emit(self._model())
        except InputError as error:
            self.problem.setText(str(error))
        else:
            self.accept()

    def _model(self) -> FittedModel:
        kind = self._kinds[self.kind.currentIndex()]
        lines = [(term.text(), number.text()) for term, number in self.terms]
        options = Options(
            title=self.name.text().strip(),
            diagnosis=self.diagnosis.currentText().removeprefix("any"),
            horizon_years=_number(self.horizon, "years") if kind.is_timed else None,
            threshold=_number(self.threshold),
        )
        return kind.define(
            Definition(
                typed_coefficients(line for line in lines if "".join(line).strip()),
                options,
                self.source.text().strip(),
                self.endpoint.text().strip(),
                _number(self.survival) if kind.is_timed else None,
            )
        )


def _number(box: QLineEdit, unit: str = "") -> float | None:
    return parse_number(box.text(), unit=unit) if box.text().strip() else None
