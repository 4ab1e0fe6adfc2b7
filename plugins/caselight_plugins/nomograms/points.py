"""UCSF's CAPRA scores: points for each finding, summed."""

from abc import abstractmethod
from bisect import bisect_left

from caselight.models import wording
from caselight.models.contract import (
    Card,
    Contribution,
    Explanation,
    Prediction,
    Provenance,
    Values,
)
from caselight.models.inputs import clinical
from caselight_plugins.nomograms.nomogram import (
    FREE_TO_USE,
    Nomogram,
    PostoperativeNomogram,
    biopsy_gleason,
    positive_share,
)

_GROUPS = ("Low", "Intermediate", "High")
_RECURRENCE_FREE_5Y_PERCENT = (85, 85, 81, 66, 59, 60, 34, 8, 8, 8, 8)


class _Points(Nomogram):
    most: int

    @abstractmethod
    def points(self, values: Values) -> dict[str, int]:
        """By input."""

    def predict(self, values: Values) -> Prediction:
        total = sum(self.points(values).values())
        group = bisect_left((2, 5), total)
        numbers = {"score": float(total), "group": group + 1.0}
        return Prediction(
            numbers, f"{total} of {self.most}", f"{_GROUPS[group]} risk.", total / self.most
        )

    def explain(self, values: Values) -> Explanation:
        parts = tuple(Contribution(*part) for part in self.points(values).items())
        return Explanation(parts, "Points")


class Capra(_Points):
    id = "capra"
    most = 10
    inputs = (
        clinical("age"),
        clinical("psa", (2, 10_000)),
        clinical("biopsy_grade_group"),
        clinical("biopsy_gleason", optional=True),
        clinical(
            "clinical_stage", choices=("T1", "T1a", "T1b", "T1c", "T2", "T2a", "T2b", "T2c", "T3a")
        ),
        clinical("positive_cores"),
        clinical("negative_cores"),
    )
    card = Card(
        "CAPRA",
        wording.RISK_GROUP,
        Provenance.PUBLISHED,
        source="Cooperberg MR et al., J Urol 2005;173:1938–1942, as reprinted in PMC2777059.",
        cohort="1,439 prostatectomy patients of the CaPSURE registry.",
        endpoint="PSA recurrence or a second treatment. 0–2 is low, 3–5 intermediate, 6–10 high.",
        performance="Five-year recurrence-free survival fell from 85 % (0–1) to 8 % (7 or more).",
        licence=FREE_TO_USE,
        limits="Derived for PSA above 2 ng/mL and stages up to T3a. Grade group 4 needs the "
        "Gleason score, since 3+5 earns fewer points than 4+4 or 5+3.",
    )

    def points(self, values: Values) -> dict[str, int]:
        grade = 3
        if values["biopsy_grade_group"] < 5:
            gleason = biopsy_gleason(values)
            grade = 3 if gleason.primary >= 4 else int(gleason.secondary >= 4)
        return {
            "age": int(values["age"] >= 50),
            "psa": bisect_left((6, 10, 20, 30), values["psa"]),
            "biopsy_grade_group": grade,
            "clinical_stage": int(values["clinical_stage"] == "T3a"),
            "positive_cores": int(positive_share(values) >= 0.34),
        }

    def predict(self, values: Values) -> Prediction:
        plain = super().predict(values)
        free = _RECURRENCE_FREE_5Y_PERCENT[int(plain.values["score"])]
        return Prediction(
            {**plain.values, "recurrence_free_5y": free / 100},
            plain.headline,
            f"{plain.detail} {free} % of the original cohort were free of recurrence at 5 years.",
            plain.fraction,
        )


class CapraS(_Points, PostoperativeNomogram):
    id = "capra-s"
    most = 12
    inputs = tuple(
        map(
            clinical,
            ("psa_before_surgery", "path_grade_group", "margin_positive", "svi", "ece", "lni"),
        )
    )
    card = Card(
        "CAPRA-S",
        wording.AFTER_SURGERY,
        Provenance.PUBLISHED,
        source="Cooperberg MR, Hilton JF, Carroll PR, Cancer 2011;117:5039–5046.",
        cohort="3,837 prostatectomy patients; 78 % were free of progression at 5 years.",
        endpoint="Progression after surgery. 0–2 is low, 3–5 intermediate, 6–12 high.",
        performance="C 0.77 and a hazard ratio of 1.54 a point, as reported.",
        licence=FREE_TO_USE,
        limits="A score only: the table of survival by score could not be had. The abstract "
        "confirms each item's most points; the cut points were not checked against the article.",
    )

    def points(self, values: Values) -> dict[str, int]:
        findings = {"margin_positive": 2, "svi": 2, "ece": 1, "lni": 1}
        return {
            "psa_before_surgery": bisect_left((6, 10, 20), values["psa_before_surgery"]),
            "path_grade_group": min(int(values["path_grade_group"]) - 1, 3),
            **{name: points * values[name] for name, points in findings.items()},
        }
