"""Fitting any trainable model on the study, and putting it to use."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QWidget

from caselight.models.discovery import add_model, catalogue
from caselight.models.fields import DIAGNOSES, listed
from caselight.models.time_units import YEARS_PER
from caselight.models.training import Options, Trainable
from caselight.review.exhibits import Exhibits
from caselight.review.results import PendingError, Results
from caselight.review.study import needs
from caselight.review.study.kinds import NUMERIC, Kind
from caselight.review.study.table import StudyTable
from caselight.runtime.errors import CaselightError, InputError
from caselight.runtime.progress import Progress
from caselight.ui.widgets import ElidedLabel, button, choice, column, holding, label, row
from caselight.ui.workspaces.cohort.analysis import AnalysisPage, Work, typed_number, typed_risk
from caselight.ui.workspaces.cohort.pickers import MappingForm, narrow, typed_line
from caselight.ui.workspaces.cohort.session import StudySession
from caselight.ui.workspaces.cohort.sources import TABLE_FILTER
from caselight.ui.workspaces.cohort.steps import predictors
from caselight.ui.workspaces.slides.encoders import EncoderPicker

if TYPE_CHECKING:
    from caselight.review.fitting import Report

_BY_HEADING, _AS_FOUND = "As its heading says", "As the cases say"
_OPTION_CAPTIONS = {"threshold": "Threshold rule"}


class FitPage(AnalysisPage):
    title, verb = "Fit a model", "Fit"
    about = (
        "Trains a model and judges it only on patients whom it has not seen. You can then use it "
        "in the Risk panel, for every case."
    )

    def __init__(self, session: StudySession) -> None:
        super().__init__(session)
        self.report: Report | None = None
        self._long_columns: list[str] = []
        trainables = sorted(catalogue().trainables.values(), key=_simplest_first)
        self._trainables = {needs.title_of(each): each for each in trainables}
        self.model = narrow(choice(self._trainables, lambda _: self._model_picked()))
        self.model.view().setMinimumWidth(340)
        self.unit = narrow(choice([_BY_HEADING, *YEARS_PER], str))
        self.diagnosis = narrow(choice([_AS_FOUND, *DIAGNOSES], str))
        self.horizon, self.threshold = typed_line("The model's own"), typed_line("Optional")
        self.name, self.more = typed_line("In the Risk panel"), typed_line("log(psa)")
        self._long_names, self.mapping = ElidedLabel("muted"), MappingForm()
        self._long = holding(row(self._long_names, button("Choose…", self._choose_long_tables)))
        fields: dict[str, QWidget]
        fields = {"Model": self.model, "Outcome": self.outcome, "Follow-up": self.time}
        fields |= {"Its unit": self.unit, "Horizon, years": self.horizon}
        fields |= {"Long tables": self._long, "Patients": self.patients, "Name": self.name}
        fields |= {"Diagnosis": self.diagnosis, "Threshold, %": self.threshold}
        for caption, field in (fields | {"More terms": self.more}).items():
            self.form.addRow(caption, field)
        self.options: dict[str, QComboBox | QLineEdit] = {}
        self._mapping_part = holding(column(label("Its inputs' columns", "heading"), self.mapping))
        self.body.addWidget(self._mapping_part)
        self.add_terms("Covariates")
        self.body.addStretch()
        self.use = button("Use in the Risk panel", self._install, "primary")
        self.actions_row.addWidget(self.use)
        self._fitted, self.other = "", label("", "warning", wrap=True)
        self.actions_row.insertWidget(1, self.other, 9)
        self._model_picked()

    @property
    def trainable(self) -> Trainable:
        return self._trainables[self.model.currentText()]

    def refresh(self, found: StudyTable, results: Results) -> None:
        is_new = not self.outcome.chosen
        super().refresh(found, results)
        if is_new and self.time.chosen and not self.trainable.is_timed:
            timed = (title for title, each in self._trainables.items() if each.is_timed)
            self.model.setCurrentText(next(timed, self.model.currentText()))
            self._model_picked()
        names = ", ".join(path.name for path in found.study.measurements)
        self._long_names.setText(names or "None")
        with suppress(PendingError, CaselightError):
            columns = results.get(needs.long_columns_task(found.study.measurements))
            if columns != self._long_columns:
                self._long_columns = columns
                self.offer(found)

    def outcome_kinds(self) -> tuple[Kind, ...]:
        return NUMERIC if self.trainable.is_graded else super().outcome_kinds()

    def offer(self, found: StudyTable) -> None:
        self.terms.offer(predictors(found, (*NUMERIC, Kind.CATEGORY)))
        self.mapping.ask(found, needs.mappable(self.trainable, to_fit=True), self._long_columns)
        self._mapping_part.setVisible(bool(self.mapping.pickers))

    def work(self, found: StudyTable) -> Work:
        trainable, is_timed = self.trainable, self.trainable.is_timed
        question = self.question(found, *listed(self.more.text()), is_timed=is_timed)
        if not needs.takes_covariates(trainable):
            question = replace(question, terms=())
        elif not question.terms:
            raise InputError("Tick at least one covariate.")
        if is_timed and not question.time:
            raise InputError("This model is fitted on time to event. Choose the follow-up column.")
        typed = {name: _text_of(field) for name, field in self.options.items()}
        options = Options(
            title=self.name.text().strip(),
            diagnosis=self.diagnosis.currentText() if self.diagnosis.currentIndex() else "",
            horizon_years=typed_number(self.horizon, "Horizon") if is_timed else None,
            threshold=typed_risk(self.threshold),
            extra={name: text for name, text in typed.items() if text},
        )
        unit = self.unit.currentText() if is_timed and self.unit.currentIndex() else ""
        mapping = self.mapping.chosen
        self.session.decide(columns=self.mapping.saved_with(found.study.columns))

        def fit(analyses: Any, progress: Progress) -> tuple[str, "Report", Exhibits]:
            from caselight.review.fitting import report_exhibits

            report = analyses.fit(question, trainable, options, mapping, unit, progress)
            return needs.title_of(trainable), report, report_exhibits(report)

        return fit

    def show_result(self, result: tuple[str, "Report", Exhibits]) -> None:
        self._fitted, self.report, shown = result
        self._note_other_model()
        card = self.report.fit.model.card
        notes = [card.cohort, card.source, *shown.notes, f"Its card says: {card.performance}"]
        drawn = self.report.validation.judgements[0].measures["auc"]
        stated = self.report.fit.validation.get("auc")
        if drawn and stated and f"{stated:.2f}" != f"{drawn.value:.2f}":
            notes.append("The figures judge each patient's mean held-out score, so they differ.")
        self.view.show_exhibits(replace(shown, notes=notes))
        self.use.setEnabled(True)

    def saver(self) -> Callable[[Path, Progress], object]:
        def save(folder: Path, progress: Progress) -> object:
            from caselight.review.fitting import save_report

            return report and save_report(report, folder, (), progress)

        report = self.report
        return save

    def _model_picked(self) -> None:
        trainable = self.trainable
        if not (self._job or self.message.isHidden()):
            self._say(self.about)
        for field in (self.time, self.unit, self.horizon):
            self.form.setRowVisible(field, trainable.is_timed)
        self.form.setRowVisible(self._long, needs.reads_long_tables(trainable))
        self.form.setRowVisible(self.more, needs.takes_covariates(trainable))
        self.terms_part.setVisible(needs.takes_covariates(trainable))
        for option in self.options.values():
            self.form.removeRow(option)
        self.options = {name: self._option(name, own) for name, own in trainable.choices.items()}
        for name, option in self.options.items():
            self.form.addRow(_OPTION_CAPTIONS.get(name, name.capitalize()), option)
        self._note_other_model()
        if found := self.session.found:
            self.outcome.offer(found.columns(self.outcome_kinds()))
            self.offer(found)

    def _option(self, name: str, values: Sequence[str]) -> QComboBox | QLineEdit:
        if name == "encoder":
            return narrow(EncoderPicker(self.session.workbench))
        return narrow(choice(values, str)) if values else typed_line("The model's own")

    def _note_other_model(self) -> None:
        """A fit can take long, so its result stays while the user looks at another model."""
        self.other.setText(f"This is the result of “{self._fitted}”.")
        self.other.setVisible(self._fitted not in ("", self.model.currentText()))

    def _choose_long_tables(self) -> None:
        title = "Tables with a row for each patient and time, such as PSA values"
        names, _ = QFileDialog.getOpenFileNames(self, title, "", TABLE_FILTER)
        is_emptied = not names and self.session.study and self.session.study.measurements
        if names:
            self.session.decide(measurements=tuple(Path(name).resolve() for name in names))
        elif is_emptied:
            forget = {"Use none": lambda: self.session.decide(measurements=())}
            self.session.workbench.tell("The long tables are as they were.", forget)

    def _install(self) -> None:
        session, workbench = self.session, self.session.workbench
        if self.report is None or session.study is None:
            return
        model = self.report.fit.model
        try:
            add_model(model)
        except InputError as error:
            workbench.complain(str(error))
            return
        self.use.setEnabled(False)
        session.decide(scores=tuple(dict.fromkeys((*session.study.scores, model.id))))
        workbench.panel_requested.emit("Risk")
        workbench.tell(
            f"“{model.card.title}” now scores every case that it fits, in the Risk panel. Its "
            "scores are in the table too, and under Validate."
        )


def _simplest_first(trainable: Trainable) -> tuple[bool, bool]:
    return not needs.takes_covariates(trainable), trainable.is_timed


def _text_of(field: QComboBox | QLineEdit) -> str:
    if isinstance(field, QComboBox):
        return field.currentData() or field.currentText()
    return field.text().strip()
