"""Risk groups: the highest class whose rule is met, with no probability."""

from abc import abstractmethod
from collections.abc import Callable

from caselight.models import wording
from caselight.models.contract import Card, Input, Prediction, Provenance, Situation, Values
from caselight.models.fields import FIELDS, PROSTATECTOMY, RADIOTHERAPY
from caselight.models.inputs import clinical
from caselight_plugins.nomograms.nomogram import (
    FREE_TO_USE,
    Nomogram,
    PostoperativeNomogram,
    biopsy_gleason,
    needed,
    positive_share,
)

# T2 alone does not say which side of a rule the patient falls on.
_STAGES = tuple(stage for stage in FIELDS["clinical_stage"].choices if stage != "T2")
_BASIC = (clinical("psa"), clinical("biopsy_grade_group"))
_CORES = (clinical("positive_cores", optional=True), clinical("negative_cores", optional=True))
_NO_FIGURE = "A classification, with no probability."


class _Grouping(Nomogram):
    groups: tuple[str, ...]
    """From the lowest risk. ``values["group"]`` counts from 1."""

    @abstractmethod
    def classify(self, values: Values) -> tuple[str, list[str]]:
        """The group, and the findings that put the patient in it."""

    def predict(self, values: Values) -> Prediction:
        group, findings = self.classify(values)
        detail = f"Because of {', '.join(findings)}." if findings else "No higher rule is met."
        return Prediction({"group": self.groups.index(group) + 1.0}, group, detail)


def _findings(values: Values, stage: bool, grade: bool, psa: bool) -> list[str]:
    told = (
        (stage, values["clinical_stage"]),
        (grade, f"grade group {values['biopsy_grade_group']:g}"),
        (psa, f"PSA {values['psa']:g}"),
    )
    return [finding for met, finding in told if met]


def _basics(values: Values) -> tuple[str, float, float]:
    """Stages compare rightly as text: T2a < T2b < T3 < T3a."""
    return values["clinical_stage"], values["biopsy_grade_group"], values["psa"]


def _card(title: str, question: str, source: str, cohort: str, endpoint: str, limits: str) -> Card:
    published = Provenance.PUBLISHED
    return Card(
        title, question, published, source, cohort, endpoint, _NO_FIGURE, FREE_TO_USE, limits
    )


class DAmico(_Grouping):
    id = "damico"
    groups = ("Low", "Intermediate", "High")
    inputs = (*_BASIC, clinical("clinical_stage", choices=_STAGES))
    card = _card(
        "D'Amico group",
        wording.RISK_GROUP,
        "D'Amico AV et al., JAMA 1998;280:969–974, as restated in PMC5961643.",
        "Men with clinically localised prostate cancer.",
        "PSA failure after local treatment: 1 low, 2 intermediate, 3 high.",
        "PSA of exactly 10 is low here; some reprints call it intermediate. Stages above T2c "
        "count as high.",
    )

    def classify(self, values: Values) -> tuple[str, list[str]]:
        stage, grade, psa = _basics(values)
        if high := _findings(values, stage >= "T2c", grade >= 4, psa > 20):
            return "High", high
        raised = _findings(values, stage == "T2b", grade >= 2, psa > 10)
        return "Intermediate" if raised else "Low", raised


class Nccn(_Grouping):
    id = "nccn"
    groups: tuple[str, ...] = (
        *("Low", "Favourable intermediate", "Unfavourable intermediate", "High", "Very high"),
    )
    inputs: tuple[Input, ...] = (*_BASIC, clinical("clinical_stage", choices=_STAGES), *_CORES)
    card = _card(
        "NCCN group (2025)",
        wording.RISK_GROUP,
        "NCCN prostate cancer guideline, recent editions (2025), from public restatements and "
        "not from the guideline itself.",
        "Men with N0 M0 prostate cancer.",
        "1 low, 2 favourable intermediate, 3 unfavourable intermediate, 4 high, 5 very high.",
        "The rules change between editions; version 2.2020 is a model of its own. Core counts "
        "are asked for only where they decide the group.",
    )

    def classify(self, values: Values) -> tuple[str, list[str]]:
        stage, grade, psa = _basics(values)
        if high := _findings(values, stage >= "T3", grade >= 4, psa > 20):
            worst = self.very_high(values, high)
            return ("Very high", worst) if worst else ("High", high)
        factors = _findings(values, stage >= "T2b", grade >= 2, psa >= 10)
        if not factors:
            return self.lowest(values)
        if len(factors) >= 2 or grade == 3:
            return "Unfavourable intermediate", factors
        share = positive_share(values)
        group = "Unfavourable intermediate" if share >= 0.5 else "Favourable intermediate"
        return group, [*factors, f"{100 * share:.0f} % of cores positive"]

    def very_high(self, values: Values, high: list[str]) -> list[str]:
        stage, grade, psa = _basics(values)
        features = _findings(values, stage >= "T3", grade >= 4, psa > 40)
        return features if len(features) >= 2 else []

    def lowest(self, values: Values) -> tuple[str, list[str]]:
        return "Low", []


class Nccn2020(Nccn):
    id = "nccn-2020"
    groups = ("Very low", *Nccn.groups)
    inputs = (
        *_BASIC,
        clinical("clinical_stage", choices=[s for s in _STAGES if s not in ("T1", "T3")]),
        *_CORES,
        *(
            clinical(name, optional=True)
            for name in (
                *("biopsy_gleason", "high_grade_cores", "max_core_involvement", "prostate_volume"),
            )
        ),
    )
    card = _card(
        "NCCN group (2.2020)",
        wording.RISK_GROUP,
        "NCCN prostate cancer guideline, version 2.2020, as restated in eviQ document 3417.",
        "Men with N0 M0 prostate cancer.",
        "1 very low, 2 low, 3 favourable intermediate, 4 unfavourable intermediate, 5 high, "
        "6 very high.",
        "Superseded by later editions. Details of the biopsy are asked for only where they "
        "decide the group.",
    )

    def very_high(self, values: Values, high: list[str]) -> list[str]:
        stage, grade, _ = _basics(values)
        if stage >= "T3b" or len(high) >= 2:
            return high
        if grade < 4:
            return []
        if values.get("high_grade_cores", 0) <= 4 and biopsy_gleason(values).primary == 5:
            return ["primary pattern 5"]
        if values.get("positive_cores", 5) > 4 and needed(values, "high_grade_cores")[0] > 4:
            return ["more than 4 cores of grade group 4–5"]
        return []

    def lowest(self, values: Values) -> tuple[str, list[str]]:
        rules: dict[str, Callable[[float], bool]] = {
            "positive_cores": lambda cores: cores < 3,
            "max_core_involvement": lambda share: share <= 50,
            "prostate_volume": lambda volume: values["psa"] / volume < 0.15,
        }
        broken = any(not rule(values[name]) for name, rule in rules.items() if name in values)
        if broken or values["clinical_stage"] != "T1c":
            return "Low", []
        needed(values, *rules)
        return "Very low", ["T1c", "little cancer in under 3 cores", "PSA density under 0.15"]


_EAU = "Van den Broeck T et al., Eur Urol Focus 2020;6:231–234."
_EAU_ENDPOINT = "Metastasis and death once PSA has recurred: 1 low, 2 high."


class _Eau(_Grouping):
    """High with grade group 4–5, or where the interval (the second input) is short."""

    groups = ("Low", "High")
    short_months: float

    def classify(self, values: Values) -> tuple[str, list[str]]:
        grade, interval = self.inputs
        findings = [f"grade group {values[grade.name]:g}"] if values[grade.name] >= 4 else []
        if values[interval.name] <= self.short_months:
            findings.append(f"{interval.label} of {values[interval.name]:g} months")
        return "High" if findings else "Low", findings


class EauAfterSurgery(_Eau, PostoperativeNomogram):
    id = "eau-bcr-surgery"
    short_months = 12
    inputs = (clinical("path_grade_group"), clinical("psa_doubling_time"))
    card = _card(
        "EAU recurrence group (after surgery)",
        wording.SALVAGE,
        f"{_EAU} The rule was read in a validation study (PMID 36746348).",
        "Men with PSA recurrence after prostatectomy.",
        _EAU_ENDPOINT,
        "Only for a man whose PSA has recurred.",
    )


class EauAfterRadiotherapy(_Eau):
    id = "eau-bcr-radiotherapy"
    short_months = 18
    inputs = (clinical("biopsy_grade_group"), clinical("time_to_failure"))
    card = _card(
        "EAU recurrence group (radiotherapy)",
        wording.FOLLOW_UP,
        _EAU,
        "Men with PSA failure after primary radiotherapy.",
        _EAU_ENDPOINT,
        "Only for a man whose PSA has recurred. The rule was not checked against the article.",
    )

    def why_not(self, situation: Situation) -> str | None:
        if RADIOTHERAPY not in situation.treatments or PROSTATECTOMY in situation.treatments:
            return "It is for men whose primary treatment was radiotherapy."
        return None
