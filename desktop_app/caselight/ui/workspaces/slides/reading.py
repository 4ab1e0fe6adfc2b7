"""Gathers what the attention model has to show, so that map, gallery and score change together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide
from caselight.models.contract import RiskModel
from caselight.models.scoring import wrong_diagnosis
from caselight.rendering.picture import Picture
from caselight.review.attending import (
    SpecimenReview,
    attention_models,
    map_task,
    review_specimen,
    slides_read_by,
    source_of,
)
from caselight.review.imported_features import imports_for
from caselight.review.results import PendingError, Results
from caselight.runtime.errors import CaselightError, MissingError
from caselight.ui.workspaces.slides.view import Look, Overlay


@dataclass(frozen=True, slots=True)
class Reading:
    model: RiskModel | None = None
    slides: tuple[CaseSlide, ...] = ()
    review: SpecimenReview | None = None
    overlay: Overlay = Overlay.NONE
    maps: Mapping[str, Picture] = field(default_factory=dict)
    is_waiting: bool = False
    """A newer review is on its way."""
    error: CaselightError | None = None

    def is_imported(self, case: Case) -> bool:
        return bool(self.model and imports_for(case, self.slides, source_of(self.model)))

    @property
    def is_outdated(self) -> bool:
        """A provisional review is marked as such already."""
        return self.is_waiting and self.review is not None and self.review.attention.complete


def chosen_model(case: Case, look: Look) -> RiskModel | None:
    def preference(model: RiskModel) -> tuple[bool, bool]:
        return model.id != look.model_id, bool(wrong_diagnosis(model, case.clinical.diagnosis))

    return min(attention_models(), key=preference, default=None)


def read(
    case: Case, results: Results, look: Look, on_show: Sequence[CaseSlide], last: Reading
) -> Reading:
    """While a review is being replaced, the last one of the same slides stays up, whole."""
    if (model := chosen_model(case, look)) is None:
        return Reading(error=MissingError("No attention model is installed."))
    overlay = Overlay.NONE if look.is_blinded else look.overlay
    review, slides = None, tuple[CaseSlide, ...]()
    try:
        slides = slides_read_by(model, case)
        review = review_specimen(case, results, model)
        mapped = [s for s in on_show if s in slides and overlay is not Overlay.NONE]
        maps = {
            s.id: results.get(map_task(review, s.id, overlay.kind, look.threshold)) for s in mapped
        }
    except PendingError:
        if (last.model, last.slides) != (model, slides):
            return Reading(model, slides, is_waiting=True)
        is_same = review and last.review and review.fingerprint == last.review.fingerprint
        held = replace(last, is_waiting=not is_same, error=None)
        return replace(held, maps={}, overlay=overlay) if look.is_blinded else held
    except CaselightError as error:
        return Reading(model, slides, error=error)
    return Reading(model, slides, review, overlay, maps)
