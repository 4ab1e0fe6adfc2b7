from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from caselight.cases.case import Case
from caselight.cases.file import write_case
from caselight.cases.records import CaseSlide
from caselight.models.discovery import find_model, find_trainable, read_model
from caselight.models.record import ClinicalRecord
from caselight.models.saved import write_model
from caselight.pathology.bag import Bag
from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
from caselight.pathology.slides import probe_slide
from caselight.review.fitting import judge
from caselight.stats.outcome import Outcome
from caselight.stats.splits import holdout
from caselight_plugins.post_prostatectomy.rebuild import clinical_arm
from caselight_plugins.post_prostatectomy.simulation import TRUTH, simulated_cohort
from tests.pathology.made_slides import glass, tissue, write_slide
from tests.ui.slide_reading import SIZE, Darkness


def fit(cohort):
    return find_trainable("post-prostatectomy").fit(cohort)


@pytest.fixture(scope="module")
def clinical_only():
    return fit(simulated_cohort(8000))


def test_the_clinical_arm_recovers_known_coefficients(clinical_only):
    for term in clinical_only.validation["terms"]:
        assert abs(term["coef"] - TRUTH[term["name"]]) < 3 * term["se"] < 0.35
    assert "clinical arm alone" in clinical_only.model.card.limits


def test_a_cohort_may_give_the_psa_that_the_card_lists():
    cohort = replace(simulated_cohort(400), columns={"psa_before_surgery": "psa_before_salvage"})
    model = fit(cohort).model
    assert [entry.name for entry in model.inputs if "psa" in entry.name] == ["psa_before_surgery"]
    assert "PSA before surgery" in model.card.source


def test_the_report_is_the_papers(clinical_only):
    report = judge(clinical_only).document()["validation"]
    assert (report["training_n"], report["n"], report["horizon"]) == (5600, 2400, 10)
    assert report["ratio_per_sd_ci"][0] > 1.4
    low, high = (group for group in report["risk_groups"] if group["score"] == "score")
    assert low["n"] / 2400 == approx(0.6, abs=0.03) and high["risk"] > 2 * low["risk"]
    assert high["absolute_benefit"] > low["absolute_benefit"] > 0 and high["interaction_p"] > 0.01
    tendulkar, ours = report["against_tendulkar"]["scores"]
    assert tendulkar["auc"] > 0.6 and "auc_difference" in ours


def test_the_locked_model_learns_nothing_from_the_held_out():
    cohort = simulated_cohort(600)
    grades = cohort.table.numbers("path_grade_group")
    held_out = holdout(10 * cohort.outcome.status + grades).test
    times = cohort.outcome.times.copy()
    times[held_out] = times[held_out[::-1]]
    first, second = (
        fit(replace(cohort, outcome=Outcome(cohort.outcome.status, t)))
        for t in (cohort.outcome.times, times)
    )
    assert first.validation["auc"] != second.validation["auc"]
    for part in ("equation", "scales", "cut"):
        assert first.model.saved.parameters[part] == second.model.saved.parameters[part]
    assert sum(map(first.model.was_trained_on, cohort.patients)) == 420
    assert not first.model.was_trained_on(cohort.patients[held_out[0]])


def test_the_slides_add_what_was_planted_in_them(tmp_path):
    random, tiling = np.random.default_rng(0), find_encoder(DEFAULT_ENCODER).tiling
    quiet, crowded = (
        Bag((), random.normal(shift, 1, (200, 8)).astype("f4"), DEFAULT_ENCODER, tiling)
        for shift in (0, 2)
    )
    cohort = simulated_cohort(400, (quiet, crowded), image_effect=6)
    found = fit(cohort)
    assert found.validation["adjusted_ratio_per_sd_ci"][0] > 1

    write_model(found.model.saved, tmp_path / "model.json")
    model, (score, *_) = read_model(tmp_path), found.held_out
    row = int(np.flatnonzero(~np.isnan(score.values))[0])
    predicted = model.predict(found.sample.rows[row]).values
    assert predicted["score"] == approx(score.values[row])
    parts = model.explain(found.sample.rows[row]).contributions
    assert sum(p.amount for p in parts) == approx(
        (predicted["clinical_z"] + predicted["image_z"]) / 2
    )


def test_a_study_folder_supplies_the_slides_and_the_record(caselight, tmp_path, monkeypatch):
    """Only the slides tell the outcome: the darker the prostatectomy, the sooner it spreads."""
    Darkness(monkeypatch)
    random, lines = np.random.default_rng(0), ["patient_id,metastasis,years", "absent,1,3"]
    for n in range(61):
        darkness, pixels = random.random(), glass(3 * SIZE, 4 * SIZE)
        pixels[SIZE : 2 * SIZE, SIZE : 3 * SIZE] = tissue(SIZE, 2 * SIZE, n, 0.6 + 0.4 * darkness)
        file = probe_slide(write_slide(tmp_path / f"{n}.tif", pixels))
        slide = CaseSlide(file, specimen="Prostatectomy" if n else "Biopsy", confirmed=True)
        values = {"diagnosis": "prostate", "age": 55.0 + n % 17, "psa_before_salvage": 0.2 + n % 7}
        values |= {"path_stage": ("T2", "T3a", "T3b")[n % 3], "path_grade_group": 1.0 + n % 5}
        record = ClinicalRecord(values | {"margin_positive": n % 2 == 0})
        write_case(Case(slides=(slide,), clinical=record), tmp_path / f"study/P{n}.caselight")
        lines.append(f"P{n},{int(darkness > 0.3)},{15 - 14 * darkness + random.random():.2f}")
    (table := tmp_path / "outcomes.csv").write_text("\n".join(lines))

    given = table, "--study", tmp_path / "study", "--horizon", 7, "--out", tmp_path / "fit"
    found = caselight("fit", "post-prostatectomy", *given, "--json").json
    assert (found["n"], found["dropped"]) == (60, 2)
    assert any("prostatectomy specimen" in why for why in found["dropped_because"])
    areas = {score["name"]: score["auc"] for score in found["validation"]["scores"]}
    assert areas["image"] > 0.9 > areas["clinical"]
    scored = caselight("score", tmp_path / "study/P1.caselight", "--model", found["path"], "--json")
    assert scored.json["scores"][0]["values"].keys() >= {"score", "image_z", "clinical_z"}


def test_the_script_rebuilds_the_open_clinical_arm(shared):
    tables = (
        shared(f"data/cohorts/{name}/patients.csv") for name in ("taylor_2010", "hieronymus_2014")
    )
    again, bundled = clinical_arm(*tables), find_model("post-prostatectomy")
    assert again.card == bundled.card
    man = {"age": 60.0, "psa_before_surgery": 8.0, "path_stage": "T3b"}
    man |= {"path_grade_group": 3.0, "margin_positive": True}
    risk = find_trainable("cox").restore(again).predict(man).values["risk"]
    assert bundled.predict(man).values["recurrence_5y"] == approx(risk)
