"""The examples in docs/python.md, run as they are printed."""

import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import caselight
from caselight.cases.file import read_case
from caselight.contours.exchange import write_rtstruct
from caselight.imaging.loading import slice_headers
from caselight.review.demo import demo_case
from tests.pathology.made_slides import real_encoder_folder

PAGE = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text("utf-8")
EXAMPLES = {
    section.partition("\n")[0]: "\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL))
    for section in PAGE.split("\n## ")[1:]
}


@pytest.fixture(scope="module")
def truth(demo_folder):
    return read_case(demo_case("anal", demo_folder))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, truth):
    folder = tmp_path_factory.mktemp("manual")
    for name, point in (("pre", truth.timeline[0]), ("post", truth.timeline[-1])):
        ct, visit = truth.anatomy(point), folder / "patient" / name
        shutil.copytree(ct.paths[0].parents[1], visit)
        write_rtstruct(
            visit / "rtstruct.dcm", truth.structures_at(point), ct.grid, slice_headers(ct)
        )
    random = np.random.default_rng(0)
    psa, risk = 2 ** random.normal(3, 1, 600), random.uniform(0.02, 0.6, 600)
    years = random.exponential(20 / psa**0.7)
    columns = {"age": random.integers(50, 80, 600), "psa": psa, "nomogram": risk}
    columns |= {"nodes": random.random(600) < risk, "years": years.clip(0, 8), "relapse": years < 8}
    pd.DataFrame(columns).to_csv(folder / "cohort.csv", index=False)
    (folder / "psa.csv").write_text("years,psa\n0,12\n0.5,2.1\n1,0.9\n1.5,0.7\n2,0.9\n2.5,1.4\n")
    return folder


@pytest.fixture(scope="module")
def after(folder):
    """The names that exist once these sections have run."""
    names = {"caselight": caselight}

    @cache
    def run(section):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            exec(compile(EXAMPLES[section], f"python.md, {section}", "exec"), names)

    return lambda *sections: [*map(run, sections), names][-1]


def primary_at(case, point):
    return next(structure for structure in case.structures_at(point) if structure.name == "GTVp")


def test_every_section_with_an_example_is_run_below():
    assert [section for section, code in EXAMPLES.items() if code] == [
        *("Load and measure", "Register", "Radiomics", "Cases", "Scores", "Attention", "Statistics")
    ]


def test_the_page_names_everything_that_is_public():
    assert [name for name in caselight.__all__ if not re.search(rf"`{name}\b", PAGE)] == []


def test_measurements_are_those_of_the_drawn_tumour(after, truth):
    names, drawn = after("Load and measure"), primary_at(truth, truth.timeline[0])
    assert names["measured"]["volume_ml"] == pytest.approx(drawn.region.volume_ml)
    # The tumour was drawn with an SUV of 15.5, before blur and noise.
    assert names["measured"]["suv_max"] == pytest.approx(15.5, rel=0.2)
    pet = names["pet"]
    assert names["hot_ml"] == pytest.approx((pet.voxels > 10).sum() * pet.grid.voxel_ml, rel=1e-4)


def test_the_carried_tumour_covers_what_is_left_of_it(after, truth):
    carried = after("Load and measure", "Register")["carried"].dense()
    assert carried[primary_at(truth, truth.timeline[-1]).region.dense()].mean() > 0.8


def test_the_features_describe_the_same_tumour(after):
    names = after("Load and measure", "Radiomics")
    values = names["features"].set_index("feature")["value"]
    assert values["stat_max"] == pytest.approx(names["measured"]["suv_max"], rel=0.1)


def test_the_case_holds_both_visits_with_their_contours(after):
    names = after("Load and measure", "Cases")
    assert [point.name for point in names["case"].timeline] == ["Pre", "Post"]
    assert names["row"]["age"] == 61
    assert names["report"].pages > 1
    assert pytest.approx(names["measured"]["suv_max"]) in list(names["row"].values())


def test_scores_equal_the_command_line(after, folder, caselight):
    names = after("Cases", "Scores")
    typed = ("age=67", "psa=12", "biopsy_grade_group=3", "clinical_stage=T2b")
    printed = caselight("score", "--model", "mskcc-nodes", "--json", *(f"--set={t}" for t in typed))
    assert names["nodes"].values["risk"] == printed.json["scores"][0]["values"]["risk"]
    assert 0.3 < names["course"].values["phoenix_risk_2y"] <= 1


def test_attention_finds_the_cancer(after, folder, demo_folder):
    real_encoder_folder()
    (folder / "biopsies").mkdir()
    shutil.copy(
        read_case(demo_case("prostate", demo_folder)).slides[0].file.path, folder / "biopsies"
    )
    review = after("Attention")["review"]
    assert review.score.values["score"] > 0.5
    assert review.highest[0].attention == review.attention.attention.max()


def test_statistics_recover_what_was_simulated(after):
    names = after("Statistics")
    age, psa = names["cox"]["terms"]
    assert abs(age["coef"]) < 3 * age["se"]
    assert psa["coef"] == pytest.approx(0.7 * np.log(2), abs=3 * psa["se"])
    cohort = names["cohort"]
    assert names["judged"]["auc"] == pytest.approx(roc_auc_score(cohort.nodes, cohort.nomogram))
