"""What open data allow: the two arms side by side, unfused, next to Tendulkar's absolute risk."""

from typing import TYPE_CHECKING

from caselight.models.contract import (
    Explanation,
    Input,
    Part,
    Prediction,
    RiskModel,
    Situation,
    Values,
)
from caselight.models.course import why_not_after_surgery
from caselight.models.regression import CoxModel
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.sources import ScoreOf
from caselight.models.training import Fit, Options, Trainable
from caselight.models.wording import percent
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.post_prostatectomy.fused import IMAGE_SCORE, KIND, TENDULKAR, Fused

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort

_MORPHOLOGY = Input(
    "morphology", "Morphology score", ScoreOf("morphology", "score"), valid=(0, 1), optional=True
)


class OpenArms(RiskModel, Trainable):
    id = KIND
    diagnoses = ("prostate",)
    instant = True
    is_timed = True
    outcome_columns = ("metastasis", "distant_metastasis", "dm")
    other_inputs = ("psa_before_salvage", TENDULKAR.name, IMAGE_SCORE.name)

    def __init__(self, clinical_arm: SavedModel) -> None:
        self._cox = CoxModel(clinical_arm)
        self.card, self.version = clinical_arm.card, clinical_arm.hash
        self.inputs = (*clinical_arm.inputs, _MORPHOLOGY, TENDULKAR)

    def why_not(self, situation: Situation) -> str | None:
        return why_not_after_surgery(situation)

    def predict(self, values: Values) -> Prediction:
        cox = self._cox.predict(values).values
        risk, low, high = cox["risk"], cox["risk_lower"], cox["risk_upper"]
        morphology, tendulkar = values.get(_MORPHOLOGY.name), values.get(TENDULKAR.name)
        others = {
            name: values[name] for name in (_MORPHOLOGY.name, TENDULKAR.name) if name in values
        }
        return Prediction(
            {"recurrence_5y": risk, "recurrence_5y_lower": low, "recurrence_5y_upper": high}
            | others,
            "not fused",
            f"Clinical arm: 95 % interval {percent(low)} to {percent(high)}.",
            parts=(
                Part("Clinical: recurrence, 5 y", percent(risk), risk),
                Part(
                    "Slides: morphology",
                    "–" if morphology is None else f"{morphology:.2f}",
                    morphology,
                ),
                Part(
                    "Tendulkar: metastasis, 10 y",
                    "–" if tendulkar is None else percent(tendulkar),
                    tendulkar,
                ),
            ),
        )

    def explain(self, values: Values) -> Explanation:
        return self._cox.explain(values)

    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight_plugins.post_prostatectomy.fitting import fit_fused

        return fit_fused(cohort, options or Options(), progress)

    def restore(self, saved: SavedModel) -> FittedModel:
        return Fused(saved)
