"""Places an anal cancer's change in roundness among the paper's 17 patients."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from caselight.contours.structure import Role
from caselight.models import wording
from caselight.models.contract import (
    Card,
    Explanation,
    Input,
    Placement,
    Prediction,
    Provenance,
    RiskModel,
    Situation,
    Values,
)
from caselight.models.fields import CHEMORADIOTHERAPY, RADIOTHERAPY
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.sources import Measured, Phase
from caselight.models.training import Fit, Options, Trainable
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.serial_pet.classifier import KIND, Classifier

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort

# Table 5, Post minus Pre, as printed.
NO_RECURRENCE = (-0.12, 0.01, -0.05, -0.03, -0.1, -0.09, -0.12, -0.09, 0, -0.03, -0.11, 0, -0.04)
RECURRENCE = (0.08, 0.05, 0.11, 0.08)


def _roundness(phase: Phase) -> Input:
    source = Measured(
        Role.PRIMARY,
        phase,
        "itk_roundness",
        image="ct",
        preset="itk",
        in_first_frame=True,
        drawn_independently=True,
    )
    # ITK estimates the surface, so a sphere can pass 1. Well over it, there are too few voxels.
    return Input(f"roundness_{phase.lower()}", f"Roundness, {phase}", source, valid=(0, 1.02))


def _change(values: Values) -> float:
    return float(values["roundness_post"] - values["roundness_pre"])


class Roundness(RiskModel, Trainable):
    id = KIND
    diagnoses = ("anal",)
    instant = True
    outcome_columns = ("recurrence",)
    other_inputs = tuple(_roundness(phase).name for phase in Phase)
    choices: Mapping[str, Sequence[str]] = MappingProxyType(
        {"scans": ("all", "early"), "classifier": ("logistic", "bayes")}
    )
    inputs = (_roundness(Phase.PRE), _roundness(Phase.POST))
    card = Card(
        "Change in roundness",
        wording.RESPONSE,
        Provenance.PUBLISHED,
        source="Wang J, Zhang H, Chuong M et al., Front Oncol 2019;9:934, Table 5.",
        cohort="17 patients with anal squamous cell carcinoma who had FDG PET/CT before and 42 to "
        "141 days after chemoradiotherapy; 4 recurred.",
        endpoint="Recurrence, local or distant. The result is the group the patient resembles.",
        performance="The change separates the 17 completely (AUC 1.00), but it is the best of "
        "hundreds of features chosen on these same patients, and has not been validated.",
        licence="Figures from an open-access article, restated with their citation.",
        limits="Four events do not support a percentage. Both GTVs must be drawn independently; "
        "the later one is warped to the Pre CT. One oncologist drew the paper's contours, mainly "
        "on CT, and roundness depends on how a contour is drawn.",
    )

    def why_not(self, situation: Situation) -> str | None:
        """With no treatment recorded, the names of the time points are taken at their word."""
        irradiated = {CHEMORADIOTHERAPY, RADIOTHERAPY}
        if situation.treatments and not irradiated & situation.treatments:
            return "It is for patients who had chemoradiotherapy, and none is recorded."
        if any(scan.phase == Phase.PRE and irradiated & scan.after for scan in situation.scans):
            return "The scan named Pre is dated after radiotherapy began."
        return None

    def predict(self, values: Values) -> Prediction:
        change = _change(values)
        rounded = round(change, 2)
        if rounded >= min(RECURRENCE):
            group, detail = 1.0, "Resembles the 4 patients who recurred."
        elif rounded <= max(NO_RECURRENCE):
            group, detail = 0.0, "Resembles the 13 patients who did not recur."
        else:
            group, detail = 0.5, "Lies between those who recurred and those who did not."
        if not min(NO_RECURRENCE) <= rounded <= max(RECURRENCE):
            detail += " The change is larger than any of theirs."
        numbers = {"roundness_change": change, "resembles_recurrence": group}
        return Prediction({**values, **numbers}, f"{change:+.3f}".replace("-", "−"), detail)

    def explain(self, values: Values) -> Explanation:
        groups = {"No recurrence": NO_RECURRENCE, "Recurrence": RECURRENCE}
        return Explanation(placement=Placement("Roundness, Post − Pre", _change(values), groups))

    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight_plugins.serial_pet.fitting import fit_classifier

        options = options or Options()
        return fit_classifier(cohort, options, self.chosen(options), progress)

    def restore(self, saved: SavedModel) -> FittedModel:
        return Classifier(saved)
