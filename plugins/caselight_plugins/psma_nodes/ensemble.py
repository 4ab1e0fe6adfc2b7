"""The paper's three logistic models, once they have coefficients."""

from caselight.contours.structure import Role
from caselight.models import wording
from caselight.models.contract import (
    Contribution,
    Explanation,
    Input,
    Part,
    Prediction,
    Situation,
    Values,
)
from caselight.models.inputs import clinical
from caselight.models.linear import logistic
from caselight.models.regression import equation_in
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.sources import Measured, Phase
from caselight.models.wording import percent

KIND = "psma-nodes"
PAPER_TRACER = "Ga-68 PSMA-11"
PAPER_THRESHOLD = 0.17
PSMA_VOLUME = Input(
    "psma_volume_ml",
    "PSMA volume (SUV ≥ 4)",
    Measured(Role.PRIMARY, Phase.PRE, "psma_volume_ml"),
    "mL",
    (0, 1000),
)
INPUTS = (
    clinical("biopsy_grade_group"),
    clinical("psa_at_pet"),
    PSMA_VOLUME,
    clinical("pet_n_status"),
)
LABELS = {
    "ensemble": "Ensemble",
    "clinical_pet": "Clinical + PET",
    "with_report": "With the report",
}


def why_not_scan(situation: Situation, tracers: tuple[str, ...] = ()) -> str | None:
    """The scan that is measured must be a staging scan with one of the tracers, or any PSMA one."""
    staging = [s for s in situation.scans if s.phase == Phase.PRE or len(situation.scans) == 1]
    for scan in staging or situation.scans[:1]:
        if not (scan.tracer in tracers if tracers else "PSMA" in scan.tracer):
            used = scan.tracer or "not stated. Set it in the Clinical panel"
            return f"It is for {' or '.join(tracers) or 'PSMA'} PET, and this tracer is {used}."
        if scan.after:
            return f"It is for a PET before treatment, and this one follows {min(scan.after)}."
    return None


class Ensemble(FittedModel):
    """``headline`` names the model that is shown as the risk. Typed, it has only the ensemble."""

    instant = True

    def __init__(self, saved: SavedModel, name: str = "") -> None:
        super().__init__(saved, name)
        stated = saved.parameters
        names = ("clinical_pet", "report", *(["with_report"] if "with_report" in stated else []))
        self._equations = {name: equation_in(saved, name) for name in names}
        self._weight, self._headline = float(stated["weight"]), str(stated["headline"])
        self._tracers = tuple(map(str, stated["tracers"]))
        self.threshold: float | None = stated["threshold"]

    def why_not(self, situation: Situation) -> str | None:
        return why_not_scan(situation, self._tracers)

    def predict(self, values: Values) -> Prediction:
        risks = {name: logistic(each.predictor(values)) for name, each in self._equations.items()}
        risks["ensemble"] = (
            self._weight * risks["clinical_pet"] + (1 - self._weight) * risks["report"]
        )
        risk = risks[self._headline]
        detail = f"{LABELS[self._headline]}."
        if self.threshold:
            detail += f" {wording.against(risk, self.threshold, 'node dissection')}"
        others = [name for name in LABELS if name in risks and name != self._headline]
        parts = tuple(Part(LABELS[name], percent(risks[name]), risks[name]) for name in others)
        return Prediction(
            {"risk": risk, **risks}, percent(risk), detail, risk, self.threshold, parts
        )

    def explain(self, values: Values) -> Explanation:
        against = "the cohort's average" if self._equations["report"].means else "a value of zero"
        if self._headline != "ensemble":
            parts = self._equations[self._headline].contributions(values)
            return Explanation(parts, f"Log odds, against {against}")
        points: list[Contribution] = []
        for name, weight in (("clinical_pet", self._weight), ("report", 1 - self._weight)):
            whole = self._equations[name].predictor(values)
            for part in self._equations[name].contributions(values):
                moved = logistic(whole) - logistic(whole - part.amount)
                points.append(Contribution(part.input, 100 * weight * moved))
        return Explanation(tuple(points), f"Percentage points, against {against}, one at a time")
