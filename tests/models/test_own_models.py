"""Models that users type, fit and install."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from caselight.cases.case import Case
from caselight.cases.file import write_case
from caselight.imaging.series import Patient
from caselight.models.cohort import Cohort
from caselight.models.discovery import catalogue, find_model, find_trainable
from caselight.models.record import ClinicalRecord
from caselight.models.training import Options
from caselight.models.typed import score_values
from caselight.review.results import Immediate
from caselight.review.scoring import score_case
from caselight.stats.fits import expit
from caselight.stats.outcome import Outcome

DOCS = Path(__file__).parents[2] / "docs"


def each(option, *values):
    return [word for value in values for word in (option, value)]


def scored(caselight, model, *settings):
    return caselight("score", "--model", model, *each("--set", *settings), "--json").json["scores"][
        0
    ]


def test_briganti_typed_by_hand_gives_its_worked_case(caselight, tmp_path, own_models):
    terms = ("Intercept=−4.5974", "PSA=0,0416", "mri_stage=ECE=1.2214", "mri_stage=svi=1.4672")
    terms += ("mri_lesion_diameter=0.0311", "targeted_grade_group=3=1.2032")
    terms += ("targeted_grade_group>=4=1.8063", "significant_cores=0.0119")
    path = tmp_path / "typed.json"
    made = caselight(
        "define", "logistic", *each("--term", *terms), "--title", "B", "--out", path, "--json"
    )
    man = ("psa=17.9", "mri_stage=ece", "mri_lesion_diameter=38", "targeted_grade_group=5")
    found = scored(caselight, path, *man, "significant_cores=67.1")
    assert found["values"] == approx({"risk": 0.760465}, abs=1e-6)

    caselight("models", path, "--add")
    path.unlink()
    assert find_model(made.json["model"]).diagnoses == ("prostate",)
    caselight("models", made.json["model"], "--remove")
    assert not list(own_models.iterdir())


def test_a_typed_cox_model_gives_a_risk_only_with_a_baseline(caselight, tmp_path):
    typed = ("define", "cox", "--title", "C", *each("--term", "log(psa)=0.5", "smoker=yes=0.7"))
    caselight(*typed, "--out", tmp_path / "a.json", "--horizon", 5, "--baseline-survival", 0.9)
    caselight(*typed, "--out", tmp_path / "b.json")
    ratio = 2 * math.exp(0.7)
    with_baseline = scored(caselight, tmp_path / "a.json", "psa=4", "smoker=Y")["values"]
    assert with_baseline == approx({"risk": 1 - 0.9**ratio, "hazard_ratio": ratio})
    case = tmp_path / "c.caselight"
    write_case(Case(clinical=ClinicalRecord({"diagnosis": "prostate", "psa": 4.0})), case)
    tried = caselight("score", case, "--model", tmp_path / "a.json", "--set", "smoker=y", "--json")
    assert tried.json["scores"][0]["values"] == with_baseline
    assert scored(caselight, tmp_path / "b.json", "psa=4", "smoker=no")["values"] == {
        "hazard_ratio": approx(2)
    }
    assert (
        scored(caselight, tmp_path / "a.json", "psa=0", "smoker=no")["status"] == "not_applicable"
    )


@pytest.mark.parametrize(
    ("kind", "terms", "cause"),
    [
        ("logistic", ["psa=0.1"], "intercept"),
        ("logistic", ["intercept=1", "clinical_stage=0.3"], "a term for each level"),
        ("logistic", ["intercept=1", "clinical_stage=T9=0.3"], "not a T stage"),
        ("logistic", ["intercept=1", "psa*age=0.3"], "not a term"),
        ("logistic", ["intercept=1", "psa=1", "PSA=2"], "mean the same"),
        ("cox", ["intercept=1", "psa=1"], "no intercept"),
        ("serial-pet", ["psa=1"], "cannot be defined"),
    ],
)
def test_a_definition_that_cannot_be_right_is_refused(caselight, tmp_path, kind, terms, cause):
    result = caselight(
        "define", kind, *each("--term", *terms), "--title", "T", "--out", tmp_path / "m.json"
    )
    assert (result.status, list(tmp_path.iterdir())) == (2, []) and cause in result.err


def made_up(count, seed=0):
    random = np.random.default_rng(seed)
    columns = {
        "patient_id": [f"{number:04d}" for number in range(count)],
        "psa": random.lognormal(2, 0.7, count).round(2),
        "Ki-67 (%)": random.uniform(0, 40, count).round(1),
        "site": random.choice(["north", "south"], count),
    }
    effect = 0.6 * np.log(columns["psa"]) + 0.04 * columns["Ki-67 (%)"]
    return columns, effect - 0.5 * (columns["site"] == "south"), random


TERMS = ("log(psa)", "Ki-67 (%)", "site")
TRUTH = {"log(psa)": 0.6, "ki_67": 0.04, "site=south": -0.5}


def assert_recovered(fit, truth):
    terms = {row["name"]: row for row in fit.validation["terms"]}
    assert terms.keys() == truth.keys()
    for name, known in truth.items():
        assert abs(terms[name]["coef"] - known) < 3 * terms[name]["se"] < abs(known)


def test_a_logistic_fit_recovers_known_coefficients_and_knows_its_patients():
    columns, effect, random = made_up(6000)
    cohort = Cohort.of(columns, Outcome(random.random(6000) < expit(effect - 2.5)))
    fit = find_trainable("logistic").fit(cohort, Options(covariates=TERMS))
    assert_recovered(fit, {"intercept": -2.5, **TRUTH})

    record = ClinicalRecord({"diagnosis": "prostate", "psa": 8.0, "ki_67": 20.0, "site": "north"})
    known, new = (
        score_case(Case(Patient(i), record), Immediate(), [fit.model])[0] for i in ("17", "X")
    )
    assert (known.apparent, new.apparent) == (True, False)
    truth = expit(np.array(0.6 * math.log(8) + 0.8 - 2.5))
    assert new.values["risk_lower"] < truth < new.values["risk_upper"]
    assert "0017" not in fit.model.saved.to_json().split('"roster"')[1].split('"')
    assert score_values(fit.model, {**record.values, "ki_67": 90}).status == "not_applicable"


def test_a_cox_fit_recovers_known_coefficients_and_the_baseline():
    columns, effect, random = made_up(6000)
    years = random.exponential(1 / (0.02 * np.exp(effect)))
    cohort = Cohort.of(columns, Outcome(years < 8, np.minimum(years, 8)))
    fit = find_trainable("cox").fit(cohort, Options(covariates=TERMS))
    assert_recovered(fit, TRUTH)
    risk = score_values(fit.model, {"psa": 8, "ki_67": 20, "site": "north"}).values["risk"]
    assert risk == approx(1 - math.exp(-5 * 0.02 * 8**0.6 * math.exp(0.8)), abs=0.02)


def test_a_damaged_model_file_is_named_and_takes_nothing_else_down(caselight, own_models):
    good = find_model("psma-nodes-simulated").saved
    texts = {
        "cut": good.to_json()[:900],
        "other": json.dumps({"a": 1}),
        "list": "[]",
        "hollow": replace(good, parameters={}).to_json(),
        "foreign": replace(good, kind="unheard-of").to_json(),
    }
    for name, text in texts.items():
        (own_models / f"{name}.json").write_text(text, encoding="utf-8")
    catalogue.cache_clear()
    listed = caselight("models", "--json").json
    assert {failure["name"] for failure in listed["failures"]} == {f"{name}.json" for name in texts}
    assert "mskcc-nodes" in [model["id"] for model in listed["models"]]


def install(folder, monkeypatch, **modules):
    """What pip leaves behind: the modules, and their entry points."""
    info = folder / "stranger-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: stranger\nVersion: 1.0\n")
    lines = "".join(f"{name} = {name}:models\n" for name in modules)
    (info / "entry_points.txt").write_text(f"[caselight.models]\n{lines}")
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(folder)
    catalogue.cache_clear()


def test_the_documented_plugin_works_among_broken_ones(
    caselight, tmp_path, monkeypatch, own_models
):
    example = re.search(r"```python\n(.*?)```", (DOCS / "plugins.md").read_text("utf-8"), re.S)[1]
    assert len(example.splitlines()) < 40
    install(
        tmp_path,
        monkeypatch,
        yale_formula=example,
        a_thief=example.replace('"yale"', '"roach"'),
        crashes_on_import="import no_such_library",
        exits="raise SystemExit(1)",
        has_no_card=example.replace('"yale"', '"bare"').replace("card =", "_card ="),
        crashes_on_scoring=example.replace('"yale"', '"fragile"').replace("/ 3", "/ 0"),
    )
    failed = {failure.name for failure in catalogue().failures}
    assert failed == {"a_thief", "crashes_on_import", "exits", "has_no_card"}
    man = ("psa=12", "biopsy_gleason=3+4", "clinical_stage=T2a")
    assert scored(caselight, "yale", *man)["values"] == approx({"risk": 0.11})
    assert scored(caselight, "roach", *man)["values"] == approx({"risk": 0.18})
    assert "ZeroDivisionError" in scored(caselight, "fragile", *man)["reason"]
