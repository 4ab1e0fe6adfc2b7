"""Node involvement by Briganti, Roach and Partin."""

import csv
from bisect import bisect_left
from functools import cache
from pathlib import Path

from caselight.models import wording
from caselight.models.contract import (
    Card,
    Contribution,
    Explanation,
    Part,
    Prediction,
    Provenance,
    Values,
)
from caselight.models.inputs import clinical
from caselight.models.linear import contributions, linear_predictor, logistic
from caselight.models.wording import percent
from caselight_plugins.nomograms.nomogram import (
    FREE_TO_USE,
    Nomogram,
    SurgicalNomogram,
    biopsy_gleason,
)

_BRIGANTI = {
    "intercept": -4.5974,
    "psa": 0.0416,
    "mri_stage=extracapsular": 1.2214,
    "mri_stage=seminal vesicle": 1.4672,
    "mri_lesion_diameter": 0.0311,
    "targeted_grade_group=3": 1.2032,
    "targeted_grade_group=4": 1.8063,
    "targeted_grade_group=5": 1.8063,
    "significant_cores": 0.0119,
}
_BRIGANTI_REFERENCE = {
    **{"psa": 4.0, "mri_stage": "organ-confined", "mri_lesion_diameter": 10.0},
    **{"targeted_grade_group": 1.0, "significant_cores": 0.0},
}
_BRIGANTI_THRESHOLD = 0.07
_ROACH_THRESHOLD = 0.15
_PARTIN_OUTCOMES = {
    "organ_confined": "Organ-confined",
    "extraprostatic": "Extension",
    "seminal_vesicle": "Seminal vesicle",
    "lymph_node": "Nodes",
}


class Briganti(SurgicalNomogram):
    id = "briganti-2019"
    inputs = (
        clinical("psa", (0, 80)),
        clinical("mri_stage"),
        clinical("mri_lesion_diameter", (0, 45)),
        clinical("targeted_grade_group"),
        clinical("significant_cores"),
    )
    card = Card(
        "Lymph nodes (Briganti 2019)",
        wording.NODES,
        Provenance.PUBLISHED,
        source="Gandaglia G et al., Eur Urol 2019;75:506–514. The coefficients are those of "
        "github.com/bjornna/briganti-score, which a second transcription confirms.",
        cohort="428 men diagnosed by MRI-targeted and systematic biopsy; 54 had positive nodes.",
        endpoint="Positive nodes at extended pelvic dissection.",
        performance="AUC 0.86 as reported.",
        licence=FREE_TO_USE,
        limits="Only for men who had MRI and a targeted biopsy.",
    )

    def predict(self, values: Values) -> Prediction:
        risk = logistic(linear_predictor(_BRIGANTI, values))
        detail = wording.against(risk, _BRIGANTI_THRESHOLD, "node dissection")
        return Prediction({"risk": risk}, percent(risk), detail, risk, _BRIGANTI_THRESHOLD)

    def explain(self, values: Values) -> Explanation:
        return Explanation(
            contributions(lambda v: linear_predictor(_BRIGANTI, v), values, _BRIGANTI_REFERENCE),
            "Log odds, against PSA 4 and a confined 10 mm lesion of grade group 1",
        )


class Roach(Nomogram):
    id = "roach"
    inputs = (
        clinical("psa"),
        clinical("biopsy_grade_group"),
        clinical("biopsy_gleason", optional=True),
    )
    card = Card(
        "Lymph nodes (Roach)",
        wording.NODES,
        Provenance.PUBLISHED,
        source="Roach M et al., Int J Radiat Oncol Biol Phys 1994;28:33–37: "
        "⅔ PSA + 10 × (Gleason total − 6), in percent.",
        cohort="Surgical patients of the early PSA era.",
        endpoint="Positive pelvic lymph nodes.",
        performance="It overstated the risk 2.5- to 16-fold in registry data of 2004 "
        "(Nguyen 2009, PMID 19286330).",
        licence=FREE_TO_USE,
        limits="The formula is unbounded and is clipped to 0–100 %. Grade group 1 counts as "
        "Gleason 6. Grade group 5 needs the Gleason score, which may total 9 or 10.",
    )

    def predict(self, values: Values) -> Prediction:
        risk = min(self._percent(values), 100) / 100
        detail = wording.against(round(risk, 9), _ROACH_THRESHOLD, "treating the pelvic nodes")
        return Prediction({"risk": risk}, percent(risk), detail, risk, _ROACH_THRESHOLD)

    def explain(self, values: Values) -> Explanation:
        grade = Contribution("biopsy_grade_group", self._percent({**values, "psa": 0}))
        return Explanation((Contribution("psa", values["psa"] * 2 / 3), grade), "Percentage points")

    @staticmethod
    def _percent(values: Values) -> float:
        total = 8 if values["biopsy_grade_group"] == 4 else biopsy_gleason(values).total
        return float(values["psa"] * 2 / 3 + 10 * (total - 6))


class Partin(SurgicalNomogram):
    id = "partin"
    inputs = (
        clinical("psa"),
        clinical("biopsy_grade_group", (1, 4)),
        clinical("clinical_stage", choices=("T1c", "T2a", "T2b", "T2c")),
    )
    card = Card(
        "Pathological stage (Partin 2016)",
        wording.EXTENT,
        Provenance.PUBLISHED,
        source="Tosoian JJ et al., BJU Int 2017;119:676–683, from one transcription "
        "(github.com/robsx-glitch/NISHYSITE).",
        cohort="4,459 prostatectomies at Johns Hopkins, 2010–2015.",
        endpoint="Four exclusive findings at surgery, in whole percent with 95 % limits.",
        performance="No figure for discrimination could be checked.",
        licence=FREE_TO_USE,
        limits="The column for grade group 5 could not be had, so it is refused. Grade groups 3 "
        "and 4 share a column in the transcription, which was not confirmed in the article.",
    )

    def predict(self, values: Values) -> Prediction:
        row = self._row(values)
        chances = {name: row[f"{name}_pct"] / 100 for name in _PARTIN_OUTCOMES}
        limits = {
            f"{name}_{side}": row[f"{name}_{side}"] / 100
            for name in _PARTIN_OUTCOMES
            for side in ("lower", "upper")
        }
        parts = tuple(
            Part(label, f"{row[f'{name}_pct']} % ({_interval(row, name)})", chances[name])
            for name, label in list(_PARTIN_OUTCOMES.items())[1:]
        )
        detail = f"Organ-confined (95 % interval {_interval(row, 'organ_confined')})."
        headline = f"{row['organ_confined_pct']} %"
        return Prediction(
            chances | limits, headline, detail, chances["organ_confined"], None, parts
        )

    def explain(self, values: Values) -> Explanation:
        reference = {"psa": 4.0, "biopsy_grade_group": 1.0, "clinical_stage": "T1c"}
        return Explanation(
            contributions(lambda v: 100 - self._row(v)["organ_confined_pct"], values, reference),
            "Points of risk of spread, against PSA 4, grade group 1 or T1c, one at a time",
        )

    @staticmethod
    def _row(values: Values) -> dict[str, int]:
        stage = values["clinical_stage"]
        return _partin_table()[
            stage if stage in ("T1c", "T2a") else "T2b/T2c",
            ("0-4.0", "4.1-6.0", "6.1-10.0", ">10.0")[bisect_left((4, 6, 10), values["psa"])],
            {1: "1", 2: "2"}.get(values["biopsy_grade_group"], "3-4"),
        ]


def _interval(row: dict[str, int], outcome: str) -> str:
    return f"{row[f'{outcome}_lower']}–{row[f'{outcome}_upper']}"


@cache
def _partin_table() -> dict[tuple[str, ...], dict[str, int]]:
    lines = Path(__file__).with_name("partin_2016.csv").read_text("utf-8").splitlines()
    header, *rows = csv.reader(lines)
    return {tuple(row[:3]): dict(zip(header[3:], map(int, row[3:]), strict=True)) for row in rows}
