"""Failure and metastasis after salvage radiotherapy."""

import math

from caselight.models import wording
from caselight.models.contract import (
    Card,
    Explanation,
    OutOfScopeError,
    Part,
    Prediction,
    Provenance,
    Values,
)
from caselight.models.inputs import clinical
from caselight.models.linear import contributions, linear_predictor
from caselight.models.wording import percent
from caselight_plugins.nomograms.nomogram import FREE_TO_USE, PostoperativeNomogram

_TERMS = {  # Biochemical failure, then metastasis.
    "salvage_adt=0": (0.61629922, 0.34393019),
    "path_grade_group=2": (0.68142769, 0.8514755),
    "path_grade_group=3": (0.68142769, 0.8514755),
    "path_grade_group=4": (0.889343, 1.1542012),
    "path_grade_group=5": (1.1329454, 1.6840493),
    "ece": (0.27985075, 0.1761536),
    "margin_positive": (-0.34214367, -0.3696072),
    "svi": (0.29990969, 0.62810136),
    "psa_before_salvage": (0.63145578, 0.8036252),
    "at_least_66_gy": (-0.21748355, -0.031426658),
}
_BASELINE_SURVIVAL = {5: (0.8836072, 0.985203), 10: (0.8324219, 0.9690733)}
_FAILURE, _METASTASIS = 0, 1
_REFERENCE = {
    **{"psa_before_salvage": 0.2, "path_grade_group": 1.0, "salvage_dose": 64.0},
    **dict.fromkeys(("salvage_adt", "ece", "svi", "margin_positive"), False),
}


def _predictor(values: Values, endpoint: int) -> float:
    coded = {**values, "at_least_66_gy": values["salvage_dose"] >= 66}
    return linear_predictor({term: pair[endpoint] for term, pair in _TERMS.items()}, coded)


def _event_free(values: Values, endpoint: int, years: int) -> float:
    return math.pow(_BASELINE_SURVIVAL[years][endpoint], math.exp(_predictor(values, endpoint)))


class Tendulkar(PostoperativeNomogram):
    id = "tendulkar"
    inputs = (
        clinical("psa_before_salvage", (0, 2)),
        *map(clinical, ("path_grade_group", "ece", "svi", "margin_positive")),
        *map(clinical, ("salvage_dose", "salvage_adt")),
        clinical("lni", optional=True),
    )
    card = Card(
        "Metastasis after salvage (Tendulkar)",
        wording.SALVAGE,
        Provenance.PUBLISHED,
        source="Tendulkar RD et al., J Clin Oncol 2016;34:3648–3654. The coefficients are those "
        "of Cleveland Clinic's calculator (github.com/ClevelandClinicQHS/riskcalc-website).",
        cohort="2,460 node-negative men from ten centres who had salvage radiotherapy for a "
        "detectable PSA after prostatectomy; median follow-up 5 years.",
        endpoint="Distant metastasis and biochemical failure, 5 and 10 years after radiotherapy.",
        performance="Time-dependent AUC 0.68 (95 % CI 0.59–0.75) for metastasis at 10 years in "
        "533 men of NRG/RTOG 9601 and 0534.",
        licence=FREE_TO_USE,
        limits="PSA is limited to 2 ng/mL, as in the calculator. The terms for hormone therapy "
        "and dose are observational: changing them does not show the effect of treatment. A "
        "positive margin lowers the risk, as published.",
    )

    def predict(self, values: Values) -> Prediction:
        if values.get("lni"):
            raise OutOfScopeError("It is for node-negative men, and the nodes were positive.")
        free = {years: _event_free(values, _FAILURE, years) for years in _BASELINE_SURVIVAL}
        spread = {years: 1 - _event_free(values, _METASTASIS, years) for years in free}
        return Prediction(
            {"risk": spread[10]}
            | {f"metastasis_{years}y": risk for years, risk in spread.items()}
            | {f"failure_free_{years}y": chance for years, chance in free.items()},
            percent(spread[10]),
            "Distant metastasis within 10 years of salvage radiotherapy.",
            spread[10],
            parts=(
                Part("Metastasis, 5 y", percent(spread[5]), spread[5]),
                Part("PSA failure, 5 y", percent(1 - free[5]), 1 - free[5]),
                Part("PSA failure, 10 y", percent(1 - free[10]), 1 - free[10]),
            ),
        )

    def explain(self, values: Values) -> Explanation:
        return Explanation(
            contributions(lambda tried: _predictor(tried, _METASTASIS), values, _REFERENCE),
            "Log hazard of metastasis, against PSA 0.2, grade group 1, pT2 with clear margins, "
            "64 Gy and no hormone therapy",
        )
