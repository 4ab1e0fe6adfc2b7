"""Memorial Sloan Kettering's nomograms before and after prostatectomy."""

import math
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from caselight.models import wording
from caselight.models.contract import Card, Explanation, Part, Prediction, Provenance, Values
from caselight.models.inputs import clinical
from caselight.models.linear import contributions, linear_predictor, logistic
from caselight.models.wording import percent
from caselight_plugins.nomograms.nomogram import (
    FREE_TO_USE,
    PostoperativeNomogram,
    SurgicalNomogram,
)

_KNOTS = (0.2, 4.78, 7.3, 307.0)
_PSA = (0.1, 50.0)
_AGE = (30.0, 95.0)
_STAGES = ("T1", "T1a", "T1b", "T1c", "T2a", "T2b", "T2c", "T3", "T3a", "T3b", "T3c")
_NODE_THRESHOLD = 0.05
_REFERENCE = {
    **{"age": 60.0, "psa": 4.0, "psa_before_surgery": 4.0, "clinical_stage": "T1c"},
    **{"biopsy_grade_group": 1.0, "path_grade_group": 1.0},
    **{"positive_cores": 2.0, "negative_cores": 10.0},
    **dict.fromkeys(("ece", "svi", "lni", "margin_positive"), False),
}
_AGAINST = "against a man of 60 with PSA 4, grade group 1, T1c and no adverse finding"
_BIOPSY_INPUTS = (
    clinical("age", _AGE),
    clinical("psa", _PSA),
    clinical("biopsy_grade_group"),
    clinical("clinical_stage", choices=_STAGES),
    clinical("positive_cores", optional=True),
    clinical("negative_cores", optional=True),
)


@dataclass(frozen=True, slots=True)
class Equation:
    terms: dict[str, float]
    scale: float

    def predictor(self, values: Values) -> float:
        return linear_predictor(self.terms, _coded(values))

    def event_free(self, values: Values, years: float) -> float:
        """The log-logistic survival function."""
        return logistic((self.predictor(values) - math.log(years)) / self.scale)


@cache
def _table() -> dict[str, dict[str, float]]:
    return tomllib.loads(Path(__file__).with_name("mskcc_2022.toml").read_text("utf-8"))


def equation(name: str) -> Equation:
    row = _table()[name]
    terms = {term: row[term] for term in row if term not in ("n", "concordance", "scale")}
    return Equation(terms, row.get("scale", 1.0))


def _coded(values: Values) -> Values:
    psa = values.get("psa_before_surgery", values.get("psa", 0.0))
    cubes = [max(psa - knot, 0.0) ** 3 for knot in _KNOTS]
    *_, third, fourth = _KNOTS
    splines = {
        f"psa_spline_{j + 1}": cubes[j]
        - (cubes[2] * (fourth - _KNOTS[j]) - cubes[3] * (third - _KNOTS[j])) / (fourth - third)
        for j in (0, 1)
    }
    stage = values.get("clinical_stage", "")
    stage = "T3" if stage.startswith("T3") else stage
    return {**values, **splines, "psa": psa, "clinical_stage": stage}


def _cores_variant(values: Values) -> str:
    return "_cores" if values.get("positive_cores") and "negative_cores" in values else ""


def _card(title: str, question: str, endpoint: str, *equations: str, limits: str = "") -> Card:
    rows = {name.replace("_", " "): _table()[name] for name in equations}
    sizes = [row["n"] for row in rows.values()]
    reported = "; ".join(f"{name} {row['concordance']:.2f}" for name, row in rows.items())
    return Card(
        title,
        question,
        Provenance.PUBLISHED,
        source="Memorial Sloan Kettering Cancer Center's online prostate nomograms, coefficient "
        "set of 2 June 2022, as copied in github.com/MedPhysUL/prostate-nomograms.",
        cohort=f"{min(sizes):,} to {max(sizes):,} men who had a prostatectomy at that centre.",
        endpoint=endpoint,
        performance=f"AUC or C as the centre reports it: {reported}.",
        licence=FREE_TO_USE,
        limits="The centre refits these, so its web tool may differ. PSA is limited to 50 ng/mL "
        "because the fitted spline turns over further up. There is no term for T4. The ages 30 "
        "to 95 are Caselight's limit, since the centre's table states none. Not for men "
        f"who had hormone therapy or radiotherapy first. {limits}".strip(),
    )


def _log_odds(name: str, values: Values, outcome: str) -> Explanation:
    parts = contributions(equation(name).predictor, values, _REFERENCE)
    return Explanation(parts, f"Log odds of {outcome}, {_AGAINST}")


def _outlook(stage: str, variant: str, values: Values, detail: str) -> Prediction:
    recurrence = equation(f"{stage}_recurrence{variant}")
    free = {years: recurrence.event_free(values, years) for years in (2, 5, 7, 10)}
    death = equation(f"{stage}_death{variant}")
    alive = {years: death.event_free({"recurrence_free_5y": free[5]}, years) for years in (10, 15)}
    return Prediction(
        {"risk": 1 - free[5]}
        | {f"recurrence_free_{years}y": chance for years, chance in free.items()}
        | {f"cancer_death_{years}y": 1 - chance for years, chance in alive.items()},
        percent(1 - free[5]),
        f"PSA recurrence within 5 years of surgery{detail}.",
        1 - free[5],
        parts=(
            Part("Recurrence, 10 y", percent(1 - free[10]), 1 - free[10]),
            Part("Cancer death, 15 y", percent(1 - alive[15]), 1 - alive[15]),
        ),
    )


def _recurrence_odds(name: str, values: Values) -> Explanation:
    recurrence = equation(name)
    parts = contributions(
        lambda tried: -recurrence.predictor(tried) / recurrence.scale, values, _REFERENCE
    )
    return Explanation(parts, f"Log odds of recurrence, {_AGAINST}")


class Nodes(SurgicalNomogram):
    id = "mskcc-nodes"
    inputs = _BIOPSY_INPUTS
    card = _card(
        "Lymph nodes (MSKCC)",
        wording.NODES,
        "Positive lymph nodes at prostatectomy.",
        *("nodes", "nodes_cores"),
        limits="The equation with cores is used when both counts are given.",
    )

    def predict(self, values: Values) -> Prediction:
        variant = _cores_variant(values)
        risk = logistic(equation(f"nodes{variant}").predictor(values))
        detail = wording.against(risk, _NODE_THRESHOLD, "node dissection")
        detail += " Uses the core counts." if variant else ""
        return Prediction({"risk": risk}, percent(risk), detail, risk, _NODE_THRESHOLD)

    def explain(self, values: Values) -> Explanation:
        return _log_odds(f"nodes{_cores_variant(values)}", values, "positive nodes")


class Pathology(SurgicalNomogram):
    id = "mskcc-pathology"
    inputs = _BIOPSY_INPUTS
    card = _card(
        "Extension (MSKCC)",
        wording.EXTENT,
        "Extraprostatic extension, seminal vesicle invasion and organ-confined disease at "
        "prostatectomy, each from its own equation.",
        *("extension", "seminal_vesicle", "organ_confined"),
    )

    def predict(self, values: Values) -> Prediction:
        variant = _cores_variant(values)
        chances = {
            name: logistic(equation(name + variant).predictor(values))
            for name in ("extension", "seminal_vesicle", "organ_confined")
        }
        risk, vesicle, confined = chances.values()
        return Prediction(
            {"risk": risk, **chances},
            percent(risk),
            "Extraprostatic extension" + (", using the core counts." if variant else "."),
            risk,
            parts=(
                Part("Seminal vesicle", percent(vesicle), vesicle),
                Part("Organ-confined", percent(confined), confined),
            ),
        )

    def explain(self, values: Values) -> Explanation:
        return _log_odds(f"extension{_cores_variant(values)}", values, "extension")


class BeforeSurgery(SurgicalNomogram):
    id = "mskcc-preop"
    inputs = _BIOPSY_INPUTS
    card = _card(
        "Recurrence (MSKCC, before surgery)",
        wording.BEFORE_SURGERY,
        "PSA recurrence and death from prostate cancer, timed from prostatectomy.",
        *("preop_recurrence", "preop_recurrence_cores", "preop_death"),
    )

    def predict(self, values: Values) -> Prediction:
        variant = _cores_variant(values)
        return _outlook("preop", variant, values, ", using the core counts" if variant else "")

    def explain(self, values: Values) -> Explanation:
        return _recurrence_odds(f"preop_recurrence{_cores_variant(values)}", values)


class AfterSurgery(PostoperativeNomogram):
    id = "mskcc-postop"
    inputs = (
        clinical("age", _AGE),
        clinical("psa_before_surgery", _PSA),
        *map(clinical, ("path_grade_group", "ece", "svi", "lni", "margin_positive")),
        clinical("biopsy_grade_group", optional=True),
        clinical("clinical_stage", optional=True),
    )
    card = _card(
        "Recurrence (MSKCC, after surgery)",
        wording.AFTER_SURGERY,
        "PSA recurrence and death from prostate cancer, timed from prostatectomy.",
        *("postop_recurrence", "postop_recurrence_clinical", "postop_death"),
        limits="Time already spent free of recurrence is not credited. The clinical equation is "
        "used when the biopsy grade and a stage that it covers are given.",
    )

    def predict(self, values: Values) -> Prediction:
        variant = self._variant(values)
        return _outlook("postop", variant, values, ", using the biopsy and cT" if variant else "")

    def explain(self, values: Values) -> Explanation:
        return _recurrence_odds(f"postop_recurrence{self._variant(values)}", values)

    @staticmethod
    def _variant(values: Values) -> str:
        known = "biopsy_grade_group" in values and values.get("clinical_stage") in _STAGES
        return "_clinical" if known else ""
