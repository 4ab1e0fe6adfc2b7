"""The dialogs that change a study: its IDs, endpoints, scores and test set."""

from functools import partial
from importlib import import_module

from PySide6.QtWidgets import QWidget

from caselight.cases.study import EndpointColumns
from caselight.models.contract import Provenance
from caselight.models.discovery import catalogue
from caselight.review.study import needs
from caselight.review.study.kinds import GROUPING, Kind
from caselight.review.study.table import StudyTable
from caselight.tables.reading import worksheet_names
from caselight.ui.dialogs.choices import choose_one, confirm, form_dialog
from caselight.ui.widgets import choice, column, holding, label, number_box, scrolling
from caselight.ui.workspaces.cohort.pickers import ColumnPicker, MappingForm, form_layout, matching
from caselight.ui.workspaces.cohort.session import StudySession

_ENDPOINT_FIELDS = {
    "origin": ("Origin, such as surgery", ()),
    "last_seen": ("Last follow-up", ("follow", "last")),
    "metastasis": ("Date of metastasis", ("metast", "mets")),
    "death": ("Date of death", ("death", "died")),
    "died_of_cancer": ("Died of the cancer (yes or no)", ("cancer death", "cancer died")),
}


def ask_id_column(parent: QWidget, session: StudySession, found: StudyTable) -> None:
    if sheet := found.table.sheet:
        question = "Which column of the spreadsheet holds the patient IDs?"
        if (place := choose_one(parent, question, sheet.columns)) is not None:
            session.decide(id_column=sheet.columns[place])


def ask_worksheet(parent: QWidget, session: StudySession, found: StudyTable) -> None:
    def ask(names: list[str]) -> None:
        if (
            place := choose_one(parent, "Which sheet has a row for each patient?", names)
        ) is not None:
            session.decide(worksheet=names[place])

    if path := found.study.spreadsheet:
        session.workbench.run("Reading", lambda _: worksheet_names(path), ask, outlives_case=True)


def ask_endpoints(parent: QWidget, session: StudySession, found: StudyTable) -> None:
    if not (found.study.endpoints or found.columns([Kind.DATE])):
        session.workbench.tell(
            "Endpoints are built from dates, and the table has none. If it has an outcome and a "
            "follow-up time already, choose those in each step."
        )
        return
    form, pickers = form_layout(), {}
    for name, (caption, words) in _ENDPOINT_FIELDS.items():
        names = found.columns([Kind.STATUS if name == "died_of_cancer" else Kind.DATE])
        likely = [each for word in words for each in matching(names, word)]
        pickers[name] = picker = ColumnPicker("Choose" if name == "origin" else "None")
        picker.setObjectName(name)
        stored = found.study.endpoints
        picker.offer(names, *([getattr(stored, name)] if stored else likely))
        form.addRow(caption, picker)
    about = (
        "Builds metastasis, metastasis-free survival, cancer death and overall survival, as far "
        "as these columns allow. An empty date means that it has not happened. In an analysis, "
        "follow-up never starts before a scan that a predictor reads."
    )
    with form_dialog(
        parent, "Endpoints", label(about, "muted", wrap=True), holding(form)
    ) as dialog:
        if not dialog.exec():
            return
        chosen = EndpointColumns(**{name: picker.chosen for name, picker in pickers.items()})
    if chosen.origin and chosen.last_seen and (chosen.metastasis or chosen.death):
        session.decide(endpoints=chosen)
    elif not (chosen.metastasis or chosen.death):
        session.decide(endpoints=None)
    else:
        again = {"Choose again…": partial(ask_endpoints, parent, session, found)}
        session.workbench.complain("Endpoints need an origin and a last follow-up.", again)


def ask_score(parent: QWidget, session: StudySession, found: StudyTable) -> None:
    usable = (m for m in catalogue().models if m.card.provenance is not Provenance.SIMULATED)
    models = [model for model in usable if needs.mappable(model)]
    mapping = MappingForm()

    def show(_: str = "") -> None:
        mapping.ask(found, needs.mappable(models[which.currentIndex()]))

    which = choice([model.card.title for model in models], show)
    show()
    about = label("Scores every patient from these columns of the table.", "muted", wrap=True)
    area = scrolling(column(mapping))
    area.setMinimumHeight(300)
    with form_dialog(parent, "Add a score", which, about, area) as dialog:
        if dialog.exec():
            scores = dict.fromkeys((*found.study.scores, models[which.currentIndex()].id))
            session.decide(scores=tuple(scores), columns=mapping.saved_with(found.study.columns))


def ask_split(parent: QWidget, session: StudySession, found: StudyTable) -> None:
    if split := found.study.split:
        question = (
            f"{len(split.patients)} patients are set aside, stratified by {split.stratified_by}. "
            "Once they have shaped a model, they can no longer test it."
        )
        if confirm(parent, question, ("Keep the test set", "Release it")) == 1:
            session.decide(split=None)
        return
    outcome, share, form = ColumnPicker(), number_box(30, 5, 80, 0, "%"), form_layout()
    outcome.offer(found.columns(GROUPING), session.outcome[0], *found.likely_outcomes)
    form.addRow("Same mix of", outcome)
    form.addRow("Share", share)
    about = "Sets patients aside at random. No model is fitted on them, so they can validate it."
    with form_dialog(parent, "Test set", label(about, "muted", wrap=True), holding(form)) as dialog:
        if not dialog.exec():
            return
        by, part = outcome.chosen, share.value() / 100
    if not by:
        session.workbench.complain("Choose the outcome whose mix the test set should keep.")
        return
    session.workbench.run(
        "Setting a test set aside",
        lambda _: import_module("caselight.review.study.analyses").set_aside(found, by, part),
        lambda split: session.decide(split=split) if session.study == found.study else None,
        outlives_case=True,
    )
