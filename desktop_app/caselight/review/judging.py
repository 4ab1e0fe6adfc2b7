"""Clinicians' ratings and overrides of a score, and the silent mode that withholds it."""

from dataclasses import replace
from datetime import datetime

from caselight.cases.case import Case
from caselight.cases.judgements import JudgedScore
from caselight.models.contract import Explanation, Values
from caselight.models.fields import FIELDS, GENOMIC
from caselight.models.markers import first_local_treatment
from caselight.models.scoring import Score, Status
from caselight.models.wording import percent
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path, own_folder
from caselight.runtime.fingerprint import fingerprint

RATINGS = {1: "implausible", 2: "doubtful", 3: "unsure", 4: "plausible", 5: "highly plausible"}
WITHHELD = "Silent mode: the score is recorded, and not shown."
_SILENT_FILE = "silent-mode"


def is_silent() -> bool:
    """It belongs to the installation: a case's own setting would come after the first look."""
    return (own_folder("config") / _SILENT_FILE).exists()


def set_silent(silent: bool) -> None:
    path = own_folder("config") / _SILENT_FILE
    if silent:
        with atomic_path(path) as scratch:
            scratch.touch()
    else:
        path.unlink(missing_ok=True)


def as_shown(case: Case, score: Score) -> Score:
    """Withheld in silent mode, or headed by the override of these very inputs."""
    if not (score.model.is_rated and (prediction := score.prediction)):
        return score
    if is_silent():
        hidden = replace(score, prediction=None, explanation=Explanation())
        return replace(hidden, status=Status.NOT_APPLICABLE, reason=WITHHELD)
    latest = latest_override(case, score)
    if latest is None or (risk := latest.override_risk) is None:
        return score
    prediction = replace(
        prediction,
        values={**prediction.values, "override_risk": risk},
        headline=f"{percent(risk)} (overridden)",
        detail=f"{latest.reader}: “{latest.reason}” The model gives {prediction.headline}. "
        f"{prediction.detail}",
        fraction=risk,
    )
    return replace(score, prediction=prediction)


def latest_override(case: Case, score: Score) -> JudgedScore | None:
    key = _key(score)
    found = (j for j in case.judged_scores if j.key == key and j.override_risk is not None)
    return max(found, key=lambda judged: judged.recorded, default=None)


def judgement(case: Case, score: Score, reader: str = "") -> JudgedScore:
    """The reader's record of this score, or a new one that is not yet in the case."""
    key, model = _key(score), score.model
    if held := next((j for j in case.judged_scores if (j.key, j.reader) == (key, reader)), None):
        return held
    values = {name: value for name, value in score.values.items() if name != "override_risk"}
    judged = model.id, model.version, dict(score.inputs), values, _subgroups(case)
    said = next((each.sentence for each in score.explanation.attributions), "")
    return JudgedScore(key, *judged, datetime.now(), reader, said)


def with_rating(case: Case, score: Score, reader: str, rating: int, explanation: str) -> Case:
    if rating not in RATINGS:
        raise InputError(f"A rating is from 1 to 5, unlike {rating}.")
    return case.put(replace(judgement(case, score, reader), rating=rating, explanation=explanation))


def with_override(case: Case, score: Score, reader: str, risk: float, reason: str) -> Case:
    if not 0 <= risk <= 1:
        raise InputError(f"A risk lies between 0 and 100 %, unlike {100 * risk:g} %.")
    if not reason.strip():
        raise InputError("Give the reason for the override.")
    held = replace(judgement(case, score, reader), recorded=datetime.now())
    return case.put(replace(held, override_risk=risk, reason=reason.strip()))


def without_override(case: Case, score: Score, reader: str) -> Case:
    held = replace(judgement(case, score, reader), override_risk=None, reason="")
    return case.put(held) if held.rating else case.remove(held)


def judged_key(model_id: str, version: str, inputs: Values) -> str:
    return fingerprint(model_id, version, inputs)


def _key(score: Score) -> str:
    return judged_key(score.model.id, score.model.version, score.inputs)


def _subgroups(case: Case) -> dict[str, str]:
    values, first = case.clinical.values, first_local_treatment(case.clinical)
    has_score = any(FIELDS[name].group == GENOMIC for name in values if name in FIELDS)
    groups = {"genomic score": "given" if has_score else "none"}
    if first:
        groups["treatment"] = first.kind
    if isinstance(age := values.get("age"), float):
        groups["age"] = "under 70" if age < 70 else "70 or over"
    if isinstance(grade := values.get("biopsy_grade_group"), float):
        groups["grade group"] = "1" if grade < 2 else "2–3" if grade < 4 else "4–5"
    return groups
