from dataclasses import replace

import pandas as pd
import pytest

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.cases.file import read_case, write_case
from caselight.models.contract import Prediction
from caselight.models.discovery import find_model
from caselight.models.markers import MarkerSeries, Reading
from caselight.models.record import ClinicalRecord
from caselight.models.scoring import Score, Status
from caselight.review import judging
from caselight.runtime.errors import InputError


def score_of(last=1.0):
    inputs = {"psa_history": MarkerSeries((Reading(1.0, 0.1, True), Reading(2.0, last)))}
    prediction = Prediction({"risk": 0.1}, "10 %")
    return Score(find_model("deep-survival"), Status.SCORED, prediction, inputs=inputs)


def test_an_override_holds_only_for_the_inputs_that_it_judged(tmp_path):
    with pytest.raises(InputError, match="reason"):
        judging.with_override(Case(), score_of(), "A", 0.3, " ")
    write_case(judging.with_override(Case(), score_of(), "A", 0.3, "Nodes"), tmp_path / "a")
    case = read_case(tmp_path / "a")
    assert case.judged_scores[0].inputs == score_of().inputs
    assert judging.as_shown(case, score_of()).values == {"risk": 0.1, "override_risk": 0.3}
    assert judging.as_shown(case, score_of(last=2.0)).values == {"risk": 0.1}
    assert not judging.without_override(case, score_of(), "A").judged_scores


def test_a_silent_record_survives_undo(tmp_path):
    document = CaseDocument.create(tmp_path / "a.caselight", Case())
    document.edit("Set Age", replace(document.case, clinical=ClinicalRecord({"age": 60.0})))
    document.log(judging.judgement(document.case, score_of()))
    document.undo()
    document.close()
    saved = read_case(document.path)
    assert (len(saved.judged_scores), saved.clinical.values) == (1, {})


@pytest.mark.parametrize(("older", "meets"), [((5, 4, 4), True), ((5, 4, 3), False)])
def test_the_bar_is_missed_by_one_subgroup(caselight, tmp_path, older, meets):
    ratings = [(60.0, 5)] * 7 + [(75.0, rating) for rating in older]
    for number, (age, rating) in enumerate(ratings):
        case = Case(clinical=ClinicalRecord({"age": age}))
        case = judging.with_rating(case, score_of(), "A", 1, "")
        write_case(
            judging.with_rating(case, score_of(), "A", rating, ""), tmp_path / f"{number}.caselight"
        )
    out = tmp_path / "ratings.csv"
    (summary,) = caselight("ratings", tmp_path, "--out", out, "--json").json["models"]
    assert (summary["overall"]["rated"], summary["overall"]["plausible"]) == (10, 9 + meets)
    assert summary["meets_bar"] is meets
    assert pd.read_csv(out).rating.tolist() == [rating for _, rating in ratings]
