"""What can be said with no coefficients: a nomogram's risk, updated by the PET report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from types import MappingProxyType
from typing import TYPE_CHECKING

from caselight.contours.structure import Role
from caselight.models import wording
from caselight.models.contract import (
    Card,
    Contribution,
    Explanation,
    Input,
    OutOfScopeError,
    Prediction,
    Provenance,
    RiskModel,
    Situation,
    Values,
)
from caselight.models.inputs import clinical
from caselight.models.linear import Equation
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.sources import Measured, Phase, ScoreOf
from caselight.models.training import Definition, Fit, Options, Trainable
from caselight.models.wording import percent
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress
from caselight_plugins.psma_nodes import ensemble
from caselight_plugins.psma_nodes.ensemble import Ensemble, why_not_scan

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort

SENSITIVITY, SPECIFICITY = 41 / 86, 335 / 351
_CLINICAL_TERMS = ("intercept", *(entry.name for entry in ensemble.INPUTS[:3]))


def _likelihood_ratio(values: Values) -> float:
    if values["pet_n_status"] not in (0, 1):
        raise OutOfScopeError(
            "The report is equivocal, and its published accuracy covers only positive and "
            "negative reports. The MSKCC risk stands."
        )
    if values["pet_n_status"]:
        return SENSITIVITY / (1 - SPECIFICITY)
    return (1 - SENSITIVITY) / SPECIFICITY


class PsmaNodes(RiskModel, Trainable):
    id = ensemble.KIND
    diagnoses = ("prostate",)
    instant = True
    other_inputs = tuple(entry.name for entry in ensemble.INPUTS)
    inputs = (
        Input("mskcc_risk", "MSKCC node risk", ScoreOf("mskcc-nodes"), valid=(0, 1)),
        clinical("pet_n_status"),
        replace(ensemble.PSMA_VOLUME, optional=True),
        Input(
            "suv_max", "SUVmax", Measured(Role.PRIMARY, Phase.PRE, "suv_max"), "g/mL", optional=True
        ),
    )
    card = Card(
        "Lymph nodes, with the PSMA report",
        wording.NODES,
        Provenance.DERIVED,
        source="The MSKCC odds times the likelihood ratio of the PET report (10.46 if positive, "
        "0.548 if negative), from its accuracy in van Bergen TD et al., Eur J Nucl Med Mol "
        "Imaging 2025;52:3744–3756.",
        cohort="437 men who had PSMA PET/CT and extended dissection; 86 had positive nodes.",
        endpoint="Positive nodes at extended pelvic dissection.",
        performance="None: this combination is not a published or validated model. The report "
        "alone had sensitivity 47.7 % and specificity 95.4 %.",
        licence="Published figures, restated with their citation.",
        limits="It assumes that the report's accuracy does not vary with the nomogram's inputs. "
        "No threshold applies. The PSMA measurements are shown but not used: the ensemble of "
        "Muehlematter et al. that uses them must be fitted, or typed from their supplement.",
    )
    outcome_columns = ("lni", "node_positive", "nodes_involved")
    choices: Mapping[str, Sequence[str]] = MappingProxyType(
        {"headline": tuple(ensemble.LABELS), "threshold": ("paper", "matched"), "tracer": ()}
    )
    terms_to_type = (*_CLINICAL_TERMS, "report_intercept", "pet_n_status", "weight")

    def why_not(self, situation: Situation) -> str | None:
        return why_not_scan(situation)

    def predict(self, values: Values) -> Prediction:
        prior, ratio = values["mskcc_risk"], _likelihood_ratio(values)
        risk = prior * ratio / (prior * ratio + 1 - prior)
        report = "positive" if values["pet_n_status"] else "negative"
        return Prediction(
            {"risk": risk, **{name: values[name] for name in values if name != "pet_n_status"}},
            percent(risk),
            f"MSKCC's {percent(prior)}, updated by a {report} report. No threshold applies.",
            risk,
        )

    def explain(self, values: Values) -> Explanation:
        moved = Contribution("pet_n_status", math.log(_likelihood_ratio(values)))
        return Explanation((moved,), "Log odds, against the MSKCC risk")

    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight_plugins.psma_nodes.fitting import fit_ensemble

        options = options or Options()
        return fit_ensemble(cohort, options, self.chosen(options), progress)

    def restore(self, saved: SavedModel) -> FittedModel:
        return Ensemble(saved)

    def define(self, definition: Definition) -> FittedModel:
        """``weight`` is the share of the clinical and PET model in the ensemble."""
        typed = definition.coefficients
        if typed.keys() != set(self.terms_to_type):
            raise InputError(f"The ensemble takes exactly these: {', '.join(self.terms_to_type)}.")
        if not 0 <= typed["weight"] <= 1:
            raise InputError("The weight of the clinical and PET model lies between 0 and 1.")
        report = {"intercept": typed["report_intercept"], "pet_n_status": typed["pet_n_status"]}
        parameters = {
            "clinical_pet": asdict(Equation({term: typed[term] for term in _CLINICAL_TERMS})),
            "report": asdict(Equation(report)),
            "weight": typed["weight"],
            "headline": "ensemble",
            "tracers": [ensemble.PAPER_TRACER],
            "threshold": definition.options.threshold or ensemble.PAPER_THRESHOLD,
        }
        title = definition.options.title or "Lymph nodes (PSMA ensemble)"
        card = definition.card(title, wording.NODES, f"For {ensemble.PAPER_TRACER} only.")
        return Ensemble(SavedModel(self.id, card, ensemble.INPUTS, parameters, self.diagnoses))
