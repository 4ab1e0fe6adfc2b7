import numpy as np
import pytest
from pytest import approx

from caselight.cases.file import read_case, write_case
from caselight.models.cohort import Cohort, table_of
from caselight.models.discovery import find_model, find_trainable, read_model
from caselight.models.saved import write_model
from caselight.models.training import Options
from caselight.models.typed import score_values
from caselight.review.case_folder import CaseFolder
from caselight.review.fitting import FitRequest, fit_table
from caselight.review.results import Immediate
from caselight.review.scoring import score_case
from caselight.stats.fits import expit
from caselight.stats.outcome import Outcome
from caselight.tables.reading import read_table
from caselight_plugins.serial_pet.roundness import NO_RECURRENCE, RECURRENCE
from tests.models.small_cases import small_case


def fit(columns, outcome, cases=None, **extra):
    cohort = Cohort.of(columns, Outcome(outcome), cases=cases)
    return find_trainable("serial-pet").fit(cohort, Options(extra=extra))


@pytest.mark.parametrize(
    ("post", "group"), [(0.78, 1), (0.75, 1), (0.73, 0.5), (0.71, 0), (0.58, 0)]
)
def test_a_patient_resembles_the_group_that_their_change_lies_in(post, group):
    found = score_values(find_model("serial-pet"), {"roundness_pre": 0.7, "roundness_post": post})
    assert found.values["resembles_recurrence"] == group and "%" not in found.prediction.headline


def test_columns_are_mapped_to_the_inputs_that_the_card_lists():
    recurred = np.arange(16) % 2
    before = np.linspace(0.5, 0.8, 16)
    columns = {"first": before, "post": before + 0.1 * recurred + np.cos(np.arange(16)) / 100}
    request = FitRequest(columns={"roundness_pre": "first", "roundness_post": "post"})
    table = table_of(columns | {"recurrence": recurred})
    model = fit_table(find_trainable("serial-pet"), table, request).fit.model
    assert {entry.name for entry in model.inputs} == {"roundness_pre", "roundness_post"}


def test_the_papers_17_patients(shared):
    table = read_table(shared("data/cohorts/anal_roundness/patients.csv"))
    assert [*NO_RECURRENCE, *RECURRENCE] == table.numbers("diff3").tolist()
    found = fit_table(find_trainable("serial-pet"), table, FitRequest()).fit
    aucs = {row["feature"]: row["auc"] for row in found.tables["screen"]}
    assert [aucs[f"value, {when}"] for when in ("Pre", "Mid", "Post", "Post − Pre")] == approx(
        [0.2211538, 0.4375, 0.9423077, 1]
    )
    score = score_values(found.model, {"value_pre": 0.68, "value_post": 0.76})
    assert score.values == {"resembles_recurrence": 1}


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    names = [f"{name}_{when}" for name in "abcd" for when in ("pre", "mid", "post")]
    columns = {name: random.normal(size=900) for name in names}
    log_odds = -1 + 1.2 * (columns["a_post"] - columns["a_pre"]) - 0.8 * columns["b_mid"]
    return columns, random.random(900) < expit(log_odds)


def test_a_fit_finds_a_planted_change_and_its_coefficients(planted):
    found = fit(*planted)
    assert [feature.label for feature in found.model.features[:2]] == ["a, Post − Pre", "b, Mid"]
    assert found.model.saved.parameters["coefficients"][:3] == approx([-1, 1.2, -0.8], abs=0.2)
    assert min(each["auc"] for each in found.validation["models"].values()) > 0.8


def test_an_early_model_never_reads_the_last_scan_and_travels_as_a_file(planted, tmp_path):
    columns, outcome = planted
    few = {name: values[:60] for name, values in columns.items()}
    model = fit(few, outcome[:60], scans="early", classifier="bayes").model
    assert model.inputs and not any("post" in entry.name for entry in model.inputs)
    write_model(model.saved, tmp_path / "m.json")
    values = {entry.name: 0.3 for entry in model.inputs}
    again = read_model(tmp_path / "m.json")
    assert (again.id, again.predict(values)) == (model.id, model.predict(values))


def test_noise_gives_chance_although_the_best_feature_looks_perfect():
    aucs = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        columns = {
            f"f{n}_{when}": random.normal(size=17) for n in range(60) for when in ("pre", "post")
        }
        found = fit(columns, np.arange(17) < 4)
        assert abs(found.tables["screen"][0]["auc"] - 0.5) > 0.4
        aucs += [each["auc"] for each in found.validation["models"].values()]
    assert np.mean(aucs) == approx(0.5, abs=0.17)


def test_the_pipeline_on_head_and_neck_pet(shared):
    folder = shared("data/cohorts/head_neck_pet")
    report = fit_table(
        find_trainable("serial-pet"), read_table(folder / "patients.csv"), FitRequest()
    )
    assert (len(report.fit.sample), report.fit.sample.outcome.events) == (224, 57)
    assert report.fit.validation["auc_ci"][0] > 0.5


def test_a_model_fitted_on_cases_measures_the_next_case_itself(tmp_path):
    recurred = np.arange(8) % 2
    for number, grew in enumerate(recurred):
        tumours = [(5, 6, 8 + number // 2), (5 + 4 * grew, 6 + 4 * grew, 9 + number // 2)]
        case = small_case(tmp_path / str(number), tumours, "FDG", str(number), diagnosis="anal")
        write_case(case, tmp_path / f"{number}.caselight")
    model = fit({"patient_id": range(8)}, recurred, CaseFolder(tmp_path)).model
    scores = [
        score_case(read_case(tmp_path / f"{n}.caselight"), Immediate(), [model])[0] for n in (2, 3)
    ]
    assert [(s.values["resembles_recurrence"], s.apparent) for s in scores] == [
        (0, True),
        (1, True),
    ]
    assert model.diagnoses == ("anal",)
