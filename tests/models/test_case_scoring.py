"""Sources resolved against a case."""

from dataclasses import replace
from datetime import date

import pytest
import SimpleITK
from pytest import approx

from caselight.cases.case import Case
from caselight.cases.file import write_case
from caselight.models.discovery import find_model
from caselight.models.record import ClinicalRecord, MarkerValue, Treatment
from caselight.models.typed import with_settings
from caselight.review.results import Immediate, PendingError
from caselight.review.scoring import score_case
from tests.models.small_cases import CUBE, ROD, VOXEL_ML, small_case, with_treatments

CASE_C = {"age": "67", "psa": "12", "biopsy_grade_group": "3", "clinical_stage": "T2b"}


def score(case, model, results=None):
    return score_case(case, results or Immediate(), [find_model(model)])[0]


@pytest.fixture(scope="module")
def prostate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prostate")
    return small_case(folder, [CUBE], diagnosis="prostate", pet_n_status="positive", **CASE_C)


@pytest.fixture(scope="module")
def anal(tmp_path_factory):
    return small_case(tmp_path_factory.mktemp("anal"), [ROD, CUBE], "FDG", diagnosis="anal")


def itk_roundness(structure):
    image = SimpleITK.GetImageFromArray(structure.region.dense().astype("u1"))
    image.SetSpacing((1, 1.5, 2))
    shapes = SimpleITK.LabelShapeStatisticsImageFilter()
    shapes.Execute(image)
    return shapes.GetRoundness(1)


def test_the_change_in_roundness_is_itks(anal):
    before, after = map(itk_roundness, anal.structures)
    found = score(anal, "serial-pet")
    assert found.values["roundness_change"] == approx(after - before, abs=1e-6)
    assert "patients who recurred" in found.prediction.detail and "risk" not in found.values
    assert [len(group) for group in found.explanation.placement.groups.values()] == [13, 4]


def test_a_propagated_or_unregistered_contour_does_not_count(anal):
    copied = score(anal.put(replace(anal.structures[1], propagated=True)), "serial-pet")
    assert (copied.missing, "copies" in copied.reason) == (("roundness_post",), True)
    late = with_treatments(anal, Treatment("chemoradiotherapy", date(2024, 2, 1)))
    assert "after radiotherapy began" in score(late, "serial-pet").reason
    assert "Register Post" in score(replace(anal, alignments=()), "serial-pet").reason


def test_a_real_case_gets_live_psma_measurements_and_the_derived_risk(prostate):
    found = score(prostate, "psma-nodes")
    odds = 0.265710 / (1 - 0.265710) * 10.46
    assert found.values == approx(
        {
            **{"risk": odds / (1 + odds), "mskcc_risk": 0.265710},
            **{"psma_volume_ml": 6 * 8 * 12 * VOXEL_ML, "suv_max": 6},
        },
        abs=1e-4,
    )
    assert found.prediction.threshold is None
    assert found.model.card.provenance.badge == "derived, not validated"
    assert "simulated" in score(prostate, "psma-nodes-simulated").reason


def test_the_tracer_and_the_dates_decide_what_applies(prostate):
    pet = prostate.pet(prostate.timeline[0])
    assert "FDG" in score(prostate.put(replace(pet, tracer="FDG")), "psma-nodes").reason
    assert not score(prostate, "tendulkar").fits

    operated = with_treatments(prostate, Treatment("prostatectomy", date(2024, 4, 1)))
    assert score(operated, "psma-nodes").status == "scored"
    assert "psa_before_surgery" in score(operated, "capra-s").missing

    hormones_first = Treatment("hormone therapy", date(2024, 1, 5))
    treated = with_treatments(operated, *operated.clinical.treatments, hormones_first)
    for model in ("psma-nodes", "mskcc-preop", "mskcc-postop"):
        assert "hormone therapy" in score(treated, model).reason


def test_a_score_is_pending_while_an_input_is_computed(anal, prostate):
    class Busy:
        def get(self, task):
            raise PendingError(task.title)

    waiting = score(anal, "serial-pet", Busy())
    assert (waiting.status, waiting.prediction) == ("pending", None)
    provisional = score(prostate, "psma-nodes", Busy())
    assert (provisional.status, provisional.values) == ("pending", {})
    assert provisional.prediction.headline == "79 %"
    assert score(prostate, "mskcc-nodes", Busy()).status == "scored"


def test_the_open_arms_stand_beside_tendulkar_unfused():
    values = {"diagnosis": "prostate", "age": 64.0, "psa_before_surgery": 9.0, "path_stage": "T3a"}
    values |= {"path_grade_group": 2.0, "margin_positive": True, "ece": True, "svi": False}
    values |= {"psa_before_salvage": 0.5, "salvage_dose": 66.0, "salvage_adt": False}
    found = score(Case(clinical=ClinicalRecord(values)), "post-prostatectomy")
    assert found.values["tendulkar"] == approx(0.116548, abs=1e-6)
    assert found.values["recurrence_5y_lower"] < found.values["recurrence_5y"] < 0.5
    assert "score" not in found.values and "slide" in found.absent["morphology"].reason


def test_the_command_scores_a_case_and_a_what_if(caselight, prostate, tmp_path):
    path = tmp_path / "case.caselight"
    write_case(prostate, path)
    saved = path.read_bytes()
    scores = {each["model"]: each for each in caselight("score", path, "--json").json["scores"]}
    assert scores["mskcc-nodes"]["values"]["risk"] == approx(0.265710, abs=1e-6)
    assert scores["serial-pet"]["status"] == "not_applicable"
    assert scores["capra"]["missing"] == ["positive_cores", "negative_cores"]
    assert "covers 0.1 to 50" in caselight("score", path, "--set", "psa=70").out
    assert path.read_bytes() == saved


def test_a_what_if_may_change_the_course_of_treatment(caselight, tmp_path):
    values = (9, 3, 1, 0.6, 0.7, 0.9, 1.2)
    markers = tuple(
        MarkerValue("psa", date(2020 + n // 2, 1 + 6 * (n % 2), 1), v) for n, v in enumerate(values)
    )
    write_case(
        Case(clinical=ClinicalRecord({"diagnosis": "prostate"}, (), markers)),
        tmp_path / "a.caselight",
    )

    def tried(*settings):
        words = [word for setting in settings for word in ("--set", setting)]
        return caselight(
            "score", tmp_path / "a.caselight", "--model", "psa-trajectory", *words, "--json"
        )

    assert "treatment and treatment_date" in tried("treatment=radiotherapy").err
    course = "treatment=radiotherapy", "treatment_date=2019-07-01"
    assert 1.5 < tried(*course).json["scores"][0]["values"]["nadir_years"] < 2.1
    assert "hormone" in tried(*course, "hormone_therapy=2022-03-01").json["scores"][0]["reason"]


def test_a_typed_treatment_takes_the_place_of_the_first():
    irradiated = Treatment("radiotherapy", date(2020, 1, 1), date(2020, 3, 1))
    record = ClinicalRecord({}, (irradiated, Treatment("hormone therapy", date(2022, 1, 1))))
    changed = with_settings(record, {"treatment": "RP", "hormone_therapy": "no"}, ())
    assert changed.treatments == (Treatment("prostatectomy", date(2020, 1, 1)),)
    assert irradiated in with_settings(record, {"treatment": "radiotherapy"}, ()).treatments


def test_a_model_that_has_yet_to_load_leaves_the_interactive_worker_free(monkeypatch):
    asked = []

    class Noting:
        def get(self, task):
            asked.append(task.interactive)
            raise PendingError(task.title)

    markers = (MarkerValue("psa", date(2020, 1, 1), 5),)
    case = Case(clinical=ClinicalRecord({"diagnosis": "prostate"}, (), markers))
    monkeypatch.setattr(Case, "is_synthetic", True)
    for is_loaded in (False, True):
        monkeypatch.setattr(find_model("deep-survival"), "is_loaded", is_loaded)
        score(case, "deep-survival", Noting())
    assert asked == [False, True]


def test_with_no_diagnosis_the_diagnosis_is_what_is_missing():
    assert score(Case(), "mskcc-nodes").missing == ("diagnosis",)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Give a case"),
        (("--model", "mskc"), "The models are"),
        (("--model", "roach", "--set", "psa"), "name=value"),
        (("--model", "roach", "--set", "psa=high"), "PSA at diagnosis"),
        (("--model", "roach", "--set", "gleason=7"), "It takes psa"),
        (("--model", "absent.json"), "absent.json cannot be read"),
    ],
)
def test_bad_input_gets_one_message(caselight, arguments, cause):
    result = caselight("score", *arguments)
    assert (result.status, result.out) == (2, "") and cause in result.err
