"""What the nomograms have in common: whom they are for, and how a biopsy is read."""

from caselight.models.contract import (
    NeedsInputError,
    OutOfScopeError,
    RiskModel,
    Situation,
    Values,
)
from caselight.models.course import why_not_after_surgery, why_not_staged, why_not_untreated
from caselight.models.wording import NODES
from caselight.tables.cells import Gleason, parse_gleason

FREE_TO_USE = "Published figures, restated with their citation."
_ONLY_SCORE = {1: "3+3", 2: "3+4", 3: "4+3"}


class Nomogram(RiskModel):
    diagnoses = ("prostate",)
    instant = True


class SurgicalNomogram(Nomogram):
    """Predicts what surgery finds or achieves in a man who had no treatment before it."""

    def why_not(self, situation: Situation) -> str | None:
        is_staging = self.card.question == NODES
        return why_not_staged(situation) if is_staging else why_not_untreated(situation)


class PostoperativeNomogram(Nomogram):
    def why_not(self, situation: Situation) -> str | None:
        return why_not_after_surgery(situation)


def needed(values: Values, *names: str) -> list[float]:
    """Optional inputs that this patient turns out to need."""
    if lacking := [name for name in names if name not in values]:
        raise NeedsInputError(*lacking)
    return [values[name] for name in names]


def biopsy_gleason(values: Values) -> Gleason:
    """Grade groups 4 and 5 each hold several scores, so there the patterns must be given."""
    group = values["biopsy_grade_group"]
    if not (score := values.get("biopsy_gleason", _ONLY_SCORE.get(group))):
        raise NeedsInputError("biopsy_gleason")
    if (gleason := parse_gleason(score)).grade_group != group:
        raise OutOfScopeError(f"Biopsy Gleason {score} is not grade group {group:g}.")
    return gleason


def positive_share(values: Values) -> float:
    positive, negative = needed(values, "positive_cores", "negative_cores")
    if not positive:
        raise OutOfScopeError("There are no positive cores; this model is for a positive biopsy.")
    return positive / (positive + negative)
