"""The scores that fit the case, grouped by clinical question. Each follows its inputs."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFrame

from caselight.cases.case import Case
from caselight.models.contract import Input, RiskModel
from caselight.models.discovery import catalogue, is_own
from caselight.models.fields import FIELDS, with_parsed
from caselight.models.inputs import shown
from caselight.models.scoring import Score
from caselight.models.sources import Clinical, Marker, Measured, ScoreOf, SlideBag, Source
from caselight.models.wording import QUESTIONS
from caselight.review.measuring import structure_for
from caselight.review.results import Results
from caselight.review.scoring import score_case
from caselight.runtime.errors import MissingError
from caselight.ui.panel import Panel
from caselight.ui.panels.clinical.editor import ValueEditor
from caselight.ui.panels.clinical.section import Section
from caselight.ui.panels.risk.library import ModelLibrary
from caselight.ui.panels.risk.tile import ScoreTile
from caselight.ui.widgets import button, column, holding, label, row, scrolling
from caselight.ui.workbench import Workbench


class RiskPanel(Panel):
    title = "Risk"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.scores: dict[str, Score] = {}
        self.tiles: dict[str, ScoreTile] = {}
        self._sections: dict[str, Section] = {}
        self._trying: dict[Source, tuple[Input, Any, str]] | None = None
        self.library = ModelLibrary(self)
        for command in self.library.commands():
            self.offer(command)

        self.diagnosis = ValueEditor(FIELDS["diagnosis"])
        self.diagnosis.setPlaceholderText("Diagnosis")
        self.diagnosis.editingFinished.connect(self._set_diagnosis)
        prompt = label("The diagnosis decides which models apply.", wrap=True)
        self._ask_diagnosis = holding(column(prompt, self.diagnosis))
        self.note, self.failures = label("", "muted", wrap=True), label("", "problem", wrap=True)
        self._trial_text = label(wrap=True)
        self.end_trial_button = button("Done", self._end_trial)
        self._banner = QFrame()
        self._banner.setProperty("role", "notice")
        words = row(self._trial_text, self.end_trial_button, margin=6)
        words.setStretch(0, 1)
        self._banner.setLayout(words)
        self._groups = column(spacing=4)
        self.more = button(
            "Other models…", lambda: self.library.offer(self.more, self.scores), "link"
        )
        parts = (self._ask_diagnosis, self.note, self._groups, self.failures, row(self.more, None))
        self._area = scrolling(column(*parts, None, margin=6))
        self.setLayout(column(self._banner, self._area, spacing=0))
        workbench.switched.connect(self._start_afresh)

    def refresh(self, case: Case, results: Results) -> None:
        has_case = self.workbench.document is not None and not self._why_hidden
        self.scores = {s.model.id: s for s in score_case(case, results)} if has_case else {}
        fitting = [s for s in self.scores.values() if s.fits and "diagnosis" not in s.missing]
        trials: tuple[Score | None, ...] = (None,) * len(fitting)
        if self._trying is not None:
            trials = self._trials(case, results, [score.model for score in fitting])
        self._arrange([score.model for score in fitting])
        for score, trial in zip(fitting, trials, strict=True):
            self.tiles[score.model.id].show_score(score, trial)
        self._show_notes(case, has_case, bool(fitting))

    @property
    def _why_hidden(self) -> str:
        if self.workbench.is_blinded:
            return "Scores are hidden. To see them, turn off “Hide outcomes and scores” in Cohort."
        if self.workbench.is_reading_blind:
            return (
                "Scores are hidden while you read blinded. To see them, untick Blinded in Slides."
            )
        return ""

    def _trials(self, case: Case, results: Results, models: list[RiskModel]) -> tuple[Score, ...]:
        record, instead = case.clinical, dict[Source, Any]()
        for source, (_, value, text) in (self._trying or {}).items():
            if isinstance(source, Clinical):
                record = with_parsed(record, source.field, value, text)
            else:
                instead[source] = value
        return score_case(replace(case, clinical=record), results, models, instead)

    def _show_notes(self, case: Case, has_case: bool, any_fits: bool) -> None:
        diagnosis = case.clinical.diagnosis
        self._ask_diagnosis.setVisible(has_case and not diagnosis)
        idle = (
            "No installed model fits this case." if has_case else "Open a case to see its scores."
        )
        self.note.setText(self._why_hidden or idle)
        self.note.setVisible(not any_fits and bool(diagnosis or not has_case))
        failed = [
            f"{each.name} could not be loaded. {each.reason}" for each in catalogue().failures
        ]
        self.failures.setText("\n".join(failed))
        self.failures.setVisible(bool(failed))
        self._banner.setVisible(self._trying is not None)
        changes = [f"{e.label} {shown(e, value)}" for e, value, _ in (self._trying or {}).values()]
        told = "; ".join(changes) or "change a value below"
        self._trial_text.setText(f"What if (not saved): {told}")

    def _arrange(self, models: list[RiskModel]) -> None:
        """Tiles are made when first needed and then kept, so that an update costs no layout."""
        wanted = {model.id for model in models}
        for model in models:
            if model.id not in self.tiles:
                self._add_tile(model)
        for name, tile in self.tiles.items():
            tile.setVisible(name in wanted)
        asked = {model.card.question for model in models}
        for question, section in self._sections.items():
            section.setVisible(question in asked)

    def _add_tile(self, model: RiskModel) -> None:
        question = model.card.question
        if question not in self._sections:
            before = sum(_rank(other) <= _rank(question) for other in self._sections)
            self._sections[question] = Section(question)
            self._groups.insertWidget(before, self._sections[question])
        body = self._sections[question].body
        # A question's first model opens, as do the user's own and those that read the images.
        reads_images = any(not isinstance(entry.source, Clinical) for entry in model.inputs)
        is_open = reads_images or is_own(model) or not body.count()
        tile = self.tiles[model.id] = ScoreTile(model, is_open)
        tile.followed.connect(partial(self._follow, model))
        tile.tried.connect(self._try)
        tile.what_if_asked.connect(self._begin_trial)
        tile.card_asked.connect(partial(self.library.show_card, model))
        body.addWidget(tile)

    def _follow(self, model: RiskModel, entry: Input) -> None:
        """Go to where an input comes from."""
        case, reveal = self.workbench.case, self.workbench.reveal_requested.emit
        match entry.source:
            case Clinical() | Marker():
                reveal(entry.source)
            case Measured():
                try:
                    reveal(structure_for(case, entry.source))
                except MissingError as error:
                    self.workbench.tell(str(error))
            case SlideBag() if attention := self.scores[model.id].explanation.attention:
                # The patch that raises the score most; high attention alone may lower it.
                pull = attention.attention * (attention.evidence - attention.score)
                reveal(attention.tiles[int(pull.argmax())])
            case SlideBag() if case.slides:
                reveal(case.slides[0])
            case ScoreOf(other) if tile := self.tiles.get(other):
                self._sections[tile.model.card.question].set_open(True)
                tile.set_open(True)
                self._area.ensureWidgetVisible(tile)

    def _set_diagnosis(self) -> None:
        case, value = self.workbench.case, self.diagnosis.value
        if value and value != case.clinical.diagnosis:
            record = case.clinical.with_value("diagnosis", value)
            self.workbench.edit("setting the diagnosis", replace(case, clinical=record))
            self.diagnosis.show_value(None)

    def _begin_trial(self) -> None:
        self._trying = self._trying or {}
        self.refresh_soon()

    def _try(self, entry: Input, value: Any, text: str) -> None:
        if self._trying is not None:
            self._trying[entry.source] = entry, value, text
            if value is None:
                del self._trying[entry.source]
            self.refresh_soon()

    def _end_trial(self) -> None:
        self._trying = None
        self.refresh_soon()

    def _start_afresh(self) -> None:
        """Nothing of the last patient stays on screen, not even greyed."""
        self._trying = None
        self.diagnosis.show_value(None, always=True)
        for section in self._sections.values():
            section.hide()
            section.deleteLater()
        self.scores, self.tiles, self._sections = {}, {}, {}


def _rank(question: str) -> int:
    return QUESTIONS.index(question if question in QUESTIONS else "")
