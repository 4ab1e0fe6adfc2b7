"""The baseline table, feature screening, regression and validation."""

from PySide6.QtWidgets import QWidget

from caselight.models.fields import listed, split_setting
from caselight.review.case_row import Group
from caselight.review.results import Results
from caselight.review.study.kinds import GROUPING, NUMERIC, Kind
from caselight.review.study.table import ENDPOINTS, StudyTable
from caselight.runtime.errors import InputError
from caselight.ui.widgets import choice, tick_box
from caselight.ui.workspaces.cohort.analysis import AnalysisPage, Work, typed_number, typed_risk
from caselight.ui.workspaces.cohort.pickers import ColumnPicker, narrow, typed_line
from caselight.ui.workspaces.cohort.session import StudySession

_METHODS = {"Logistic": "logistic", "Cox": "cox", "Fine–Gray": "fine-gray"}
_SCALES = {"Risks, from 0 to 1": False, "Relative: higher is worse": True}


def predictors(found: StudyTable, kinds: tuple[Kind, ...]) -> list[str]:
    return [name for name in found.columns(kinds) if found.groups[name] != ENDPOINTS]


class BaselinePage(AnalysisPage):
    title, verb, usual_part = "Baseline table", "Make the table", "All"
    about = "Medians and counts for each group of patients, with a test of their difference."

    def __init__(self, session: StudySession) -> None:
        super().__init__(session)
        self.form.addRow("Groups", self.outcome)
        self.form.addRow("Patients", self.patients)
        self.means = tick_box("Means and t tests")
        self.form.addRow("", self.means)
        self.add_terms("Characteristics")

    def outcome_kinds(self) -> tuple[Kind, ...]:
        return GROUPING

    def offer(self, found: StudyTable) -> None:
        self.terms.offer(found.columns((*NUMERIC, Kind.CATEGORY)))

    def work(self, found: StudyTable) -> Work:
        question = self.question(found, is_timed=False).without_outcome_terms()
        means = self.means.isChecked()
        return lambda analyses, _: analyses.baseline(question, means)


class ScreeningPage(AnalysisPage):
    title, verb = "Screen features", "Screen"
    about = (
        "Tests each feature alone against the outcome, and controls the false-discovery rate. "
        "Type part of a name, then All, to tick a family of features."
    )

    def __init__(self, session: StudySession) -> None:
        super().__init__(session)
        self.form.addRow("Outcome", self.outcome)
        self.form.addRow("Follow-up", self.time)
        self.form.addRow("Patients", self.patients)
        self.add_terms("Features")

    def offer(self, found: StudyTable) -> None:
        self.terms.offer(predictors(found, NUMERIC))

    def work(self, found: StudyTable) -> Work:
        question = self.question(found).without_outcome_terms()
        return lambda analyses, progress: analyses.screening(question, progress)


class RegressionPage(AnalysisPage):
    title, verb = "Regression", "Run the regression"
    about = (
        "Odds or hazard ratios with a forest plot. The outcome is 0 for none or censored, 1 for "
        "the event and 2 for a competing event."
    )

    def __init__(self, session: StudySession) -> None:
        super().__init__(session)
        self.method = narrow(choice(list(_METHODS)[1:], lambda _: session.changed.emit()))
        self.strata, self.per_sd = ColumnPicker("None"), tick_box("Ratios per SD")
        self.more, self.references = (
            typed_line("log(psa), spline(age), a:b"),
            typed_line("stage=T1"),
        )
        fields: dict[str, QWidget]
        fields = {"Outcome": self.outcome, "Follow-up": self.time, "Method": self.method}
        fields |= {"Strata": self.strata, "Patients": self.patients, "More terms": self.more}
        for caption, field in (fields | {"References": self.references, "": self.per_sd}).items():
            self.form.addRow(caption, field)
        self.add_terms("Covariates")

    def refresh(self, found: StudyTable, results: Results) -> None:
        super().refresh(found, results)
        self.form.setRowVisible(self.method, bool(self.time.chosen))
        self.form.setRowVisible(self.strata, self._method() == "cox")

    def offer(self, found: StudyTable) -> None:
        self.terms.offer(predictors(found, (*NUMERIC, Kind.CATEGORY)))
        self.strata.offer(predictors(found, GROUPING))

    def work(self, found: StudyTable) -> Work:
        question, method = self.question(found, *listed(self.more.text())), self._method()
        choices = {
            "method": method,
            "references": dict(map(split_setting, listed(self.references.text()))),
            "per_sd": self.per_sd.isChecked(),
            "strata": (method == "cox" and self.strata.chosen) or None,
        }
        return lambda analyses, _: analyses.regression(question, **choices)

    def _method(self) -> str:
        return _METHODS[self.method.currentText() if self.time.chosen else "Logistic"]


class ValidationPage(AnalysisPage):
    title, verb, usual_part = "Validate", "Validate", "Test set"
    about = (
        "ROC, calibration, decision curves, incidence and forest plots of scores, side by side. "
        "Each is compared with the first that you tick. “Add a score…” computes a nomogram from "
        "the table."
    )

    def __init__(self, session: StudySession) -> None:
        super().__init__(session)
        self.horizon, self.threshold = (
            typed_line("In the unit of follow-up"),
            typed_line("Optional"),
        )
        self.scale = narrow(choice(_SCALES, lambda _: None))
        self.by, self.treatment = ColumnPicker("None"), ColumnPicker("None")
        fields = {"Outcome": self.outcome, "Follow-up": self.time, "Horizon": self.horizon}
        fields |= {"Scores are": self.scale, "Threshold, %": self.threshold, "Subgroups": self.by}
        fields |= {"Treated": self.treatment, "Patients": self.patients}
        for caption, field in fields.items():
            self.form.addRow(caption, field)
        self.add_terms("Scores")

    def refresh(self, found: StudyTable, results: Results) -> None:
        super().refresh(found, results)
        self.form.setRowVisible(self.horizon, bool(self.time.chosen))

    def offer(self, found: StudyTable) -> None:
        names = predictors(found, NUMERIC)
        self.terms.offer(sorted(names, key=lambda name: found.groups[name] != Group.SCORES))
        self.by.offer(predictors(found, GROUPING))
        self.treatment.offer(predictors(found, (Kind.STATUS,)))

    def work(self, found: StudyTable) -> Work:
        question = self.question(found)
        horizon = typed_number(self.horizon, "Horizon") if question.time else None
        if question.time and horizon is None:
            raise InputError(f"Give the horizon at which to judge, in the unit of {question.time}.")
        choices = {
            "horizon": horizon,
            "relative": _SCALES[self.scale.currentText()],
            "threshold": typed_risk(self.threshold),
            "by": self.by.chosen or None,
            "treatment": self.treatment.chosen or None,
        }
        return lambda analyses, progress: analyses.validation(question, progress, **choices)
