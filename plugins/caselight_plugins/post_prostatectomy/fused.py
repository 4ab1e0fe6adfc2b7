"""The locked multimodal model: two arms, each standardised, averaged into a score from 0 to 1."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

from caselight.models.attention import SLIDES, FittedSlideModel
from caselight.models.contract import (
    Contribution,
    Explanation,
    Input,
    Part,
    Prediction,
    Situation,
    Values,
)
from caselight.models.course import why_not_after_surgery
from caselight.models.linear import Equation
from caselight.models.regression import equation_in
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.sources import Clinical, ScoreOf
from caselight.models.wording import percent
from caselight.pathology.bag import Attention

KIND = "post-prostatectomy"
IMAGE_SCORE = Input("image_score", "Image score", Clinical("image_score"))
TENDULKAR = Input(
    "tendulkar", "Tendulkar's risk", ScoreOf("tendulkar"), valid=(0, 1), optional=True
)


@dataclass(frozen=True, slots=True)
class Fusion:
    """Each arm's mean and standard deviation in training."""

    scales: Mapping[str, tuple[float, float]]

    def standardised(self, arm: str, output: float) -> float:
        mean, sd = self.scales[arm]
        return (output - mean) / sd

    def score(self, outputs: Mapping[str, float]) -> float:
        """The paper does not say how it reaches 0 to 1. The normal curve keeps the order."""
        mean = sum(self.standardised(arm, outputs[arm]) for arm in self.scales) / len(self.scales)
        return NormalDist().cdf(mean)


def log_hazard(attention_score: float) -> float:
    """The attention network's own output, before its logistic."""
    score = min(max(attention_score, 1e-12), 1 - 1e-12)
    return math.log(score / (1 - score))


class Fused(FittedModel):
    """The image arm is an attention network, or a score made elsewhere, or absent."""

    def __init__(self, saved: SavedModel, name: str = "") -> None:
        super().__init__(saved, name)
        stated = saved.parameters
        self.clinical: Equation = equation_in(saved)
        scales = {arm: (float(mean), float(sd)) for arm, (mean, sd) in stated["scales"].items()}
        self.fusion, self.cut = Fusion(scales), float(stated["cut"])
        self._horizon, self._incidence = float(stated["horizon_years"]), stated["incidence"]
        self._reads_slides = any(entry.name == SLIDES for entry in self.inputs)
        self.instant = not self._reads_slides

    def why_not(self, situation: Situation) -> str | None:
        return why_not_after_surgery(situation)

    def predict(self, values: Values) -> Prediction:
        outputs = self._outputs(values)[0]
        score = self.fusion.score(outputs)
        group = "High" if score >= self.cut else "Low"
        detail = f"{group} risk: a relative score, cut at {self.cut:.2f}."
        if seen := self._incidence.get(group.lower()):
            risk, low, high = map(percent, seen)
            detail += f" In validation {risk} ({low} to {high}) of this group had the event"
            detail += f" by {self._horizon:g} years."
        arms = {arm: self.fusion.standardised(arm, output) for arm, output in outputs.items()}
        return Prediction(
            {"score": score, "high_risk": float(group == "High")}
            | {f"{arm}_z": z for arm, z in arms.items()},
            f"{score:.2f}",
            detail,
            score,
            self.cut,
            tuple(
                Part(
                    f"{arm.capitalize()} arm", f"{z:+.1f} SD".replace("-", "−"), NormalDist().cdf(z)
                )
                for arm, z in arms.items()
            ),
        )

    def explain(self, values: Values) -> Explanation:
        outputs, attention = self._outputs(values)
        share = 1 / len(outputs)
        parts = [
            Contribution(part.input, share * part.amount / self.fusion.scales["clinical"][1])
            for part in self.clinical.contributions(values)
        ]
        if "image" in outputs:
            amount = share * self.fusion.standardised("image", outputs["image"])
            parts.append(Contribution(SLIDES if attention else IMAGE_SCORE.name, amount))
        scale = "Standard deviations, against the cohort's average"
        return Explanation(tuple(parts), scale, attention=attention)

    def _outputs(self, values: Values) -> tuple[dict[str, float], Attention | None]:
        outputs, attention = {"clinical": self.clinical.relative(values)}, None
        if self._reads_slides:
            attention = self._image_arm.network.pool(values[SLIDES])
            outputs["image"] = log_hazard(attention.score)
        elif "image" in self.fusion.scales:
            outputs["image"] = values[IMAGE_SCORE.name]
        return outputs, attention

    @cached_property
    def _image_arm(self) -> FittedSlideModel:
        slides = tuple(entry for entry in self.inputs if entry.name == SLIDES)
        return FittedSlideModel(replace(self.saved, inputs=slides, parameters={"task": "survival"}))
