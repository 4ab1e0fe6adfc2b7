"""Beneath the slide: the legend, the score and the gallery, or why they are not there yet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QToolButton, QWidget

from caselight.cases.case import Case
from caselight.cases.records import HAEMATOXYLIN_EOSIN, CaseSlide
from caselight.review.attending import source_of
from caselight.review.live import StoppedError
from caselight.review.specimens import ENCODING, UnknownEncoderError, specimens_of
from caselight.runtime.errors import InputError, MissingError, UnavailableError
from caselight.ui.widgets import (
    ElidedLabel,
    button,
    column,
    empty,
    holding,
    label,
    plain_tip,
    row,
    set_role,
    tick_box,
)
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides import feature_files
from caselight.ui.workspaces.slides.encoders import EncoderDialog
from caselight.ui.workspaces.slides.feed import TileFeed
from caselight.ui.workspaces.slides.gallery import Entry, Gallery
from caselight.ui.workspaces.slides.legend import Legend
from caselight.ui.workspaces.slides.reading import Reading
from caselight.ui.workspaces.slides.view import Shelf, SlideView

POLL_MS = 200
SHELF_TIPS = {
    Shelf.HIGHEST: "The patches with the most attention. Step through them with ← and →.",
    Shelf.LOWEST: "The patches with the least attention.",
    Shelf.SIMILAR: "Choose a patch and press S to find those most like it.",
    Shelf.TAGGED: "The patches that this reader has tagged. Choose one and press 1 to 9.",
    Shelf.SHUFFLED: "The highest and lowest patches, in another order for each reader.",
}
BLINDED_TIP = "Read without the ranks, the map, any score or anyone else's grade."
STUDY_TIP = "The open study hides outcomes and scores. Turn that off under Cohort."
Choices = Mapping[str, Callable[[], object]]


class ReviewBar(QWidget):
    details_wanted = Signal()

    def __init__(self, workbench: Workbench, view: SlideView, feed: TileFeed) -> None:
        super().__init__()
        self._workbench, self._view, self._shelf = workbench, view, view.look.shelf
        self.legend, self.gallery, self.score = Legend(), Gallery(feed), ElidedLabel()
        self.score.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._shelves = {shelf: self._shelf_button(shelf) for shelf in Shelf}
        self.blinded = tick_box("Blinded", lambda: view.set_blinded(self.blinded.isChecked()))
        self.message = label(wrap=True)
        self.progress = QProgressBar(textVisible=False)
        self._choices, self._offered = row(), list[str]()
        words = column(None, self.message, self.progress, row(self._choices, None), None, spacing=4)
        self._pages = QStackedWidget()
        self._pages.setFixedHeight(self.gallery.height())
        for page in (self.gallery, holding(words)):
            self._pages.addWidget(page)
        heading = row(self.blinded, row(*self._shelves.values(), spacing=2), self.score, spacing=8)
        heading.setStretch(2, 1)
        layout = column(self.legend, heading, self._pages, spacing=3)
        layout.setContentsMargins(6, 4, 6, 0)
        self.setLayout(layout)
        self._poll = QTimer(self, interval=POLL_MS)
        self._poll.timeout.connect(self._show_progress)

    def show_reading(
        self, case: Case, slide: CaseSlide, reading: Reading, entries: Sequence[Entry]
    ) -> None:
        look = self._view.look
        if look.shelf is not self._shelf:
            self._shelf = look.shelf
            self.gallery.start_over()
        for shelf, switch in self._shelves.items():
            switch.setChecked(shelf is look.shelf)
            switch.setVisible(shelf in look.shelves)
        self.blinded.setChecked(look.is_blinded)
        self.blinded.setEnabled(not self._workbench.is_blinded)
        self.blinded.setToolTip(plain_tip(BLINDED_TIP if self.blinded.isEnabled() else STUDY_TIP))
        is_mapped = slide in reading.slides
        self.legend.show_map(reading.review if is_mapped else None, reading.overlay, look.threshold)
        self.gallery.show_entries(entries, look.patch)
        self._show_score(case, reading)
        text, choices = self._obstacle(case, slide, reading)
        is_tagged = look.shelf is Shelf.TAGGED
        is_starting = reading.is_waiting and not (reading.review or text or is_tagged)
        self._pages.setCurrentIndex(0 if entries and (is_tagged or not text) else 1)
        self.message.setText(text or SHELF_TIPS[look.shelf])
        self.message.setToolTip(plain_tip(text))
        self._offer(choices)
        self.progress.setVisible(is_starting)
        (self._poll.start if is_starting else self._poll.stop)()
        if is_starting:
            self._show_progress()

    def _obstacle(self, case: Case, slide: CaseSlide, reading: Reading) -> tuple[str, Choices]:
        error, specimens = reading.error, specimens_of(case)
        if isinstance(error, MissingError) and not specimens:
            if any(not other.confirmed for other in case.slides):
                return "The attention model starts once an H&E slide is confirmed.", {}
            return f"The attention model reads only {HAEMATOXYLIN_EOSIN} slides.", {}
        if not reading.slides and len(specimens) > 1 and case.scored_specimen not in specimens:
            question = "Specimens are never mixed. Which one should be mapped and scored?"
            return question, {name: partial(self._score, name) for name in specimens}
        if reading.slides and slide.is_scorable and slide not in reading.slides:
            scored = reading.slides[0].specimen
            text = f"This slide's specimen is {slide.specimen}. The one being scored is {scored}."
            return text, {f"Score {slide.specimen} instead": partial(self._score, slide.specimen)}
        if error is None or isinstance(error, MissingError):
            return str(error or ""), {}
        return str(error), self._remedies(case, reading)

    def _remedies(self, case: Case, reading: Reading) -> Choices:
        workbench = self._workbench
        again = "Resume" if isinstance(reading.error, StoppedError) else "Try again"
        choices: dict[str, Callable[[], object]] = {again: workbench.live.retry}
        if reading.is_imported(case) or isinstance(reading.error, UnknownEncoderError):
            choices["Import features…"] = partial(
                feature_files.choose_feature_files, self, workbench
            )
        if reading.is_imported(case):
            choices[feature_files.FORGET] = partial(feature_files.forget_features, workbench)
        elif isinstance(reading.error, UnavailableError) and reading.model:
            wanted = source_of(reading.model).encoder
            choices["Install the encoder…"] = partial(EncoderDialog, self, workbench, wanted)
        elif isinstance(reading.error, InputError):
            choices["Correct the stain or scale…"] = partial(self._correct, reading)
        return choices

    def _correct(self, reading: Reading) -> None:
        """The slide that was refused need not be the one on show."""
        refused = [s for s in reading.slides if str(reading.error).startswith(f"{s.file.name} ")]
        if refused and self._workbench.slide not in refused:
            self._workbench.select(slide_id=refused[0].id)
        self.details_wanted.emit()

    def _show_score(self, case: Case, reading: Reading) -> None:
        text, tip, role, review = "", "", "muted", reading.review
        if review and not self._view.look.is_blinded:
            score, attention = review.score, review.attention
            title = score.model.card.title
            title += f", {reading.slides[0].specimen}" if specimens_of(case)[1:] else ""
            if reading.is_outdated:
                text = f"{title}: rescoring…"
            elif score.prediction is None:
                text = f"{title} not shown. {score.reason}"
            else:
                text, role = f"{title}: {score.prediction.headline}", "heading"
                if before := review.before_exclusions:
                    text += f" ({before.headline} before exclusions)"
                text += " · trained on this patient" * score.apparent
                text += " · imported features" * reading.is_imported(case)
                tip = f"\n{score.prediction.detail}"
            tip += f"\nEncoder: {review.encoder}"
            if not attention.complete:
                done = 100 * len(attention.tiles) // len(attention.tiles + attention.pending)
                text, role = f"Provisional ({done} % read) · {text}", "warning"
        self.score.setText(text)
        self.score.setToolTip(plain_tip(text + tip))
        set_role(self.score, role)

    def _show_progress(self) -> None:
        running = self._workbench.jobs.running
        job = next((job for job in running if job.title == ENCODING and not job.is_cancelled), None)
        self.message.setText(f"{job.step if job and job.step else ENCODING}…")
        self.progress.setValue(round(100 * job.fraction) if job else 0)

    def _offer(self, choices: Choices) -> None:
        self._handlers = choices
        if list(choices) == self._offered:
            return
        empty(self._choices)
        self._offered = list(choices)
        for text in choices:
            self._choices.addWidget(button(text, partial(lambda t: self._handlers[t](), text)))

    def _score(self, specimen: str) -> None:
        case = replace(self._workbench.case, scored_specimen=specimen)
        self._workbench.edit("choosing the specimen", case)
        if (slide := self._workbench.slide) and slide.specimen != specimen:
            first = next(s for s in case.slides if s.is_scorable and s.specimen == specimen)
            self._workbench.select(slide_id=first.id)

    def _shelf_button(self, shelf: Shelf) -> QToolButton:
        def choose() -> None:
            self._view.change(shelf=shelf)
            switch.setChecked(True)

        switch = QToolButton()
        switch.setText(shelf)
        switch.setCheckable(True)
        switch.setToolTip(plain_tip(SHELF_TIPS[shelf]))
        switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        switch.clicked.connect(choose)
        return switch
