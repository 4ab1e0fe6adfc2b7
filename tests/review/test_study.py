"""A study as a table: its rows, the join, endpoints, scores and analyses, with no window."""

import json
import shutil
from dataclasses import replace
from datetime import date
from math import isnan

import numpy as np
import pytest
from pandas import read_csv
from pytest import approx
from python_calamine import CalamineWorkbook

from caselight.cases.file import read_case, write_case
from caselight.cases.study import EndpointColumns, HeldOut, Study, read_study, write_study
from caselight.contours.region import Region
from caselight.imaging import loading
from caselight.models.column_inputs import column_input
from caselight.models.discovery import add_model, find_trainable, remove_model
from caselight.models.training import Options
from caselight.review import row_cache
from caselight.review.case_row import Group, case_row
from caselight.review.results import Immediate
from caselight.review.scoring import resolve
from caselight.review.study import analyses
from caselight.review.study.assembling import StudyReader
from caselight.review.study.embedding import TSNE, embed
from caselight.review.study.exploring import order_task
from caselight.review.study.question import Question
from caselight.runtime.errors import InputError
from tests.review.made_study import NAME, with_id, write_member

CHANGE = "suv_max_post_minus_pre"


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    folder = tmp_path_factory.mktemp("members")
    write_member(folder, folder / "images", "007", (10.0, 4.0), age="61")
    write_member(folder, folder / "images", "B2", (8.0,))
    return folder


@pytest.fixture
def folder(members, tmp_path):
    for path in members.glob("*.caselight"):
        write_case(read_case(path), tmp_path / "study" / path.name)
    return tmp_path / "study"


def table_of(folder, text="", **decided):
    sheet = None
    if text:
        (sheet := folder.parent / "sheet.csv").write_text(text)
    return StudyReader().read(Study(folder, sheet, **decided))


def column(found, name):
    return dict(zip(found.labels, found.table.numbers(name).tolist(), strict=True))


def test_a_row_holds_values_and_changes_but_no_name(members):
    row = case_row(read_case(members / "007.caselight"), Immediate())
    values = row.values
    assert (values["patient_id"], values["age"]) == ("007", 61)
    assert values["scan_date_post"] == date(2024, 7, 1)
    assert (values[CHANGE], values[f"{CHANGE}_pct"]) == approx((-6, -60), abs=0.01)
    assert values["ct_stat_max_post_minus_pre"] == 0
    assert NAME.split("^")[0] not in repr(row)
    assert row.problems == ("Radiomics: Register Post to Pre.",)


def test_a_model_computes_what_the_column_of_its_input_holds(members):
    case = read_case(members / "007.caselight")
    values = case_row(case, Immediate()).values
    names = CHANGE, f"{CHANGE}_pct", "pet_stat_mean_post_minus_pre", "pet_cm_joint_entr_3D_comb_pre"
    for name in (*names, "ct_itk_roundness_pre", "volume_ml_post"):
        assert resolve(case, Immediate(), column_input(name.lower())) == approx(values[name])


def test_only_what_was_edited_loads_an_image_again(members, monkeypatch):
    case, loaded = read_case(members / "007.caselight"), []
    before = case_row(case, Immediate())
    load = loading.load_series
    monkeypatch.setattr(loading, "load_series", lambda s, *a: loaded.append(s) or load(s, *a))
    older = replace(case, clinical=case.clinical.with_value("age", 70.0))
    assert case_row(older, Immediate()).values == before.values | {"age": 70}
    assert not loaded
    tumour = case.structures_at(case.timeline[1])[0]
    mask = tumour.region.within((0, 0, 0), tumour.region.grid.shape)
    mask[0, 0, 0] = True
    grown = case.put(replace(tumour, region=Region.from_mask(tumour.region.grid, mask)))
    growth = case_row(grown, Immediate()).values["volume_ml_post_minus_pre"]
    assert growth == approx(0.064)
    assert {series.acquired.date() for series in loaded} == {date(2024, 7, 1)}


def test_the_cache_is_bounded_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("CASELIGHT_HOME", str(tmp_path))
    monkeypatch.setattr(row_cache, "MOST_ENTRIES", 2)
    for key in "abc":
        row_cache.remembered(key, lambda: {"old": 1})
    assert [row_cache.remembered(key, dict) for key in "abc"] == [{}, {"old": 1}, {"old": 1}]
    (tmp_path / "cache" / "rows.sqlite").write_bytes(b"damaged" * 999)
    assert row_cache.remembered("c", lambda: {"new": 2}) == {"new": 2}


def test_missing_images_cost_only_their_own_columns(tmp_path):
    path = write_member(tmp_path, tmp_path / "images", "gone", (5.0,), age="50")
    shutil.rmtree(tmp_path / "images")
    row = case_row(read_case(path), Immediate())
    assert row.values["age"] == 50 and "suv_max_pre" not in row.values
    assert any(problem.startswith("GTVp at Pre") for problem in row.problems)


def test_the_join_lists_every_id_that_it_cannot_place(folder):
    case = read_case(folder / "B2.caselight")
    for name, patient in {"alone": "C3", "one": "D4", "other": "d4", "twice": "E5"}.items():
        write_case(with_id(case, patient), folder / f"{name}.caselight")
    (folder / "bad.caselight").write_text("not a case")
    sheet = "MRN;Age;PSA\n7;62;1,5\nb2 ;70;1,250\nZ9;55;3\nE5;1;1\nE5;2;2\n;40;4\n"
    found = table_of(folder, sheet)
    assert found.labels == ("007", "B2", "Z9", "C3", "E5")
    assert column(found, "PSA") == approx(
        {"007": 1.5, "B2": 1.25, "Z9": 3, "C3": np.nan, "E5": np.nan}, nan_ok=True
    )
    assert (column(found, "Age")["007"], column(found, "case_age")["007"]) == (62, 61)
    listed = found.findings
    assert listed["Rows with no case"] == ["Z9: row 4"]
    assert listed["Cases with no row"] == ["C3"]
    assert listed["IDs in several rows, which are left out"] == ["E5: rows 5, 6"]
    assert listed["Rows with no ID"] == ["row 7"]
    assert listed["IDs in several cases, which are left out"][0].startswith("D4")
    assert "bad.caselight" in listed["Cases that cannot be read"][0]


def test_a_wrong_cell_is_named_as_the_spreadsheet_shows_it(folder):
    found = table_of(folder, "Title\n\nage,id,psa\n1,B2,4\n2,007,high\n")
    with pytest.raises(InputError, match=r"sheet.csv, cell C5 \(row 5, psa\)"):
        found.table.rows(np.array([1])).numbers("psa")


def test_ids_are_never_guessed_from_the_values(folder):
    sheet = "code,score\n7,1\nB2,2\n"
    assert "The spreadsheet is not joined" in table_of(folder, sheet).findings
    assert column(table_of(folder, sheet, id_column="code"), "score") == {"007": 1, "B2": 2}


DATES = """id,surgery,seen,mets,death,cancer
alive,2020-01-01,2024-01-01,,,
spread,2020-01-01,2021-01-01,2022-01-01,,
died of it,2020-01-01,,2022-01-01,2024-01-01,yes
died otherwise,2020-01-01,2021-01-01,,2022-01-01,no
cause unknown,2020-01-01,,,2022-01-01,
spread before,2020-01-01,2024-01-01,2019-01-01,,
out of order,2020-01-01,,2023-01-01,2022-01-01,yes
lost,2020-01-01,,,,
"""
ENDPOINTS = EndpointColumns("surgery", "seen", "mets", "death", "cancer")
NONE = (np.nan, np.nan)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("metastasis", [(0, 4), (1, 2), (1, 2), (2, 2), (2, 2), NONE, NONE, NONE]),
        ("metastasis_free_survival", [(0, 4), (1, 2), (1, 2), (1, 2), (1, 2), NONE, NONE, NONE]),
        ("cancer_death", [(0, 4), (0, 2), (1, 4), (2, 2), NONE, (0, 4), NONE, NONE]),
        ("overall_survival", [(0, 4), (0, 2), (1, 4), (1, 2), (1, 2), (0, 4), NONE, NONE]),
    ],
)
def test_endpoints_from_dates(tmp_path, name, expected):
    found = table_of(tmp_path / "study", DATES, endpoints=ENDPOINTS)
    built = [found.table.numbers(f"endpoint_{name}{part}") for part in ("", "_years")]
    assert np.transpose(built) == approx(np.array(expected), abs=0.002, nan_ok=True)
    listed = {line.split(":")[0] for line in found.findings["Patients who lack an endpoint"]}
    assert listed == {"cause unknown", "spread before", "out of order", "lost"}


def test_follow_up_never_starts_before_a_predictors_scan(folder):
    write_case(with_id(read_case(folder / "007.caselight"), "early"), folder / "early.caselight")
    sheet = "id,start,seen,mets\n7,2024-01-01,2025-07-01,\nearly,2024-01-01,,2024-05-01\n"
    found = table_of(folder, sheet, endpoints=EndpointColumns("start", "seen", "mets"))

    def days(*terms):
        table, _ = Question(
            found, "endpoint_metastasis", "endpoint_metastasis_years", terms
        ).asked()
        return (table.numbers("endpoint_metastasis_years")[:2] * 365.25).tolist()

    assert days("age") == approx([547, 121])
    assert days("age", "log(suv_max_pre)") == approx([487, 61])
    assert days(CHANGE) == approx([365, np.nan], nan_ok=True)


def test_a_study_moves_with_its_spreadsheet(tmp_path):
    place = tmp_path / "here"
    decided = {"endpoints": ENDPOINTS, "split": HeldOut(("007",), "dead"), "columns": {"psa": "P"}}
    write_study(Study(place / "study", place / "sheet.xlsx", **decided))
    moved = place.rename(tmp_path / "there")
    assert read_study(moved / "study") == Study(moved / "study", moved / "sheet.xlsx", **decided)
    for content, cause in (
        ('{"format": 2}', "newer Caselight"),
        ("[", "damaged"),
        ("[]", "damaged"),
    ):
        (moved / "study.json").write_text(content)
        with pytest.raises(InputError, match=cause):
            read_study(moved)


def test_a_nomogram_scores_the_spreadsheets_columns_as_the_command_does(tmp_path, caselight):
    sheet = "id,age,PSA0,biopsy_grade_group,clinical_stage\nA,67,12,3,cT2b\nB,60,,1,T1c\n"
    found = table_of(tmp_path / "s", sheet, scores=("mskcc-nodes",), columns={"psa": "PSA0"})
    typed = ("age=67", "psa=12", "biopsy_grade_group=3", "clinical_stage=T2b")
    words = [word for setting in typed for word in ("--set", setting)]
    (score,) = caselight("score", "--model", "mskcc-nodes", *words, "--json").json["scores"]
    risks = column(found, "mskcc_nodes_risk")
    assert risks["A"] == score["values"]["risk"] and isnan(risks["B"])
    assert found.groups["mskcc_nodes_risk"] == Group.SCORES
    assert not replace(found, study=replace(found.study, blinded=True)).visible


@pytest.fixture
def trial(tmp_path):
    random = np.random.default_rng(3)
    marker, noise = random.normal(size=(2, 200))
    years = random.exponential(np.exp(-marker) * 4)
    status = random.choice(3, 200, p=(0.2, 0.6, 0.2))
    rows = zip(marker, noise, years, status, (years < 3).astype(int), strict=True)
    lines = [f"{n:03},{','.join(map(str, row))},1" for n, row in enumerate(rows)]
    return table_of(tmp_path / "s", "\n".join(["id,marker,noise,years,status,early,same", *lines]))


def test_regression_and_validation_equal_the_commands(trial, caselight):
    sheet, timed = trial.study.spreadsheet, ("--outcome", "status", "--time", "years", "--json")
    question = Question(trial, "status", "years", ("marker", "noise"))
    ours = analyses.regression(question, method="fine-gray").tables["regression"]
    command = "regress", sheet, "--method", "fine-gray", "--covariates", "marker,noise"
    assert json.loads(json.dumps(ours)) == caselight(*command, *timed).json["terms"]
    ours = analyses.validation(question, horizon=3, relative=True).tables["performance"]
    command = "validate", sheet, "--score", "marker,noise", "--horizon", 3, "--relative"
    theirs = caselight(*command, *timed).json["scores"]
    for name in ("auc", "auc_bootstrap_ci", "uno_c"):
        assert [approx(score[name]) for score in ours] == [score[name] for score in theirs]


@pytest.mark.parametrize("outcome", [("early",), ("status", "years")])
def test_screening_finds_the_marker_and_leaves_a_constant_untested(trial, outcome):
    question = Question(trial, *outcome, terms=("same", "noise", "marker"))
    marker, noise, same = analyses.screening(question).tables["screening"]
    assert (marker["feature"], noise["feature"], same["feature"]) == ("marker", "noise", "same")
    assert marker["q"] == approx(2 * marker["p"]) and marker["q"] < 0.01 < noise["q"]
    assert isnan(same["p"])


def test_a_test_set_is_never_trained_on_and_trainees_are_scored_out_of_fold(trial):
    split = analyses.set_aside(trial, "early", 0.25)
    found = StudyReader().read(study := replace(trial.study, split=split))
    tested, early = found.in_split("test"), found.table.numbers("early")
    assert len(tested) == 50 and early[tested].mean() == approx(early.mean(), abs=0.02)
    question = Question(found, "early", terms=("marker",))
    fit = analyses.fit(question, find_trainable("logistic"), Options(), {}).fit
    assert len(fit.sample) == 150 and not any(map(fit.model.was_trained_on, split.patients))
    add_model(fit.model)
    try:
        scored = StudyReader().read(replace(study, scores=(fit.model.id,))).table
    finally:
        remove_model(fit.model)
    name = f"early_logistic_{fit.model.version[:4]}"
    assert np.flatnonzero(~np.isnan(scored.numbers(f"{name}_risk"))).tolist() == tested.tolist()
    held_out = scored.numbers(f"{name}_out_of_fold")[found.in_split("training")]
    assert held_out == approx(fit.held_out[0].values)


def test_a_category_of_one_patient_does_not_stop_cross_validation(tmp_path):
    rows = (f"{n},{n % 3 == 0:d},{n % 7},{'abc'[bool(n) + n % 2]}" for n in range(40))
    found = table_of(tmp_path / "s", "\n".join(["id,outcome,marker,site", *rows]))
    question = Question(found, "outcome", terms=("marker", "site"))
    fit = analyses.fit(question, find_trainable("logistic"), Options(), {}).fit
    assert np.isfinite(fit.held_out[0].values).sum() == 40


def test_the_export_keeps_ids_and_codes_and_never_replaces_the_spreadsheet(tmp_path):
    sheet = "id;code;psa;low;note\n007;0012;1,5;<0,1;=1+1\n008;0013;12,25;0,4;x\n"
    found = table_of(tmp_path / "s", sheet)
    found.export(tmp_path / "out.xlsx", found.visible, np.arange(2))
    found.export(tmp_path / "out.csv", found.visible, np.arange(2))
    first = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx")
        .get_sheet_by_name("Table", load_merged_cells=False)
        .to_python()[1]
    )
    assert first == ["007", "0012", 1.5, "<0,1", "=1+1"]
    assert read_csv(tmp_path / "out.csv")["note"][0] == "'=1+1"
    with pytest.raises(InputError, match="would replace"):
        found.export(tmp_path / "sheet.csv", found.visible, np.arange(2))


def test_sorting_reads_numbers_and_dates_and_puts_gaps_last(tmp_path):
    sheet = "id,psa,day\nA,10,25/01/2021\nB,,01/02/2020\nC,<0.1,\nD,9,30/12/2020\n"
    found = table_of(tmp_path / "s", sheet)
    for name, descending, expected in (("psa", False, "CDAB"), ("day", True, "ADBC")):
        order = Immediate().get(order_task(found, name, descending))
        assert "".join(found.labels[row] for row in order) == expected


@pytest.mark.parametrize("method", ["PCA", TSNE])
def test_the_embedding_parts_two_groups_whatever_the_features_scales(method):
    group = np.arange(40) % 2
    features = np.random.default_rng(0).normal(size=(40, 12)) + 5 * group[:, None]
    features[:, 0], features[:, 1] = np.arange(40) // 2 * 1e9, 3.0
    features[5, 2:4], features[6] = np.nan, np.nan
    found = embed(features, method)
    assert found.feature_count == 11 and np.isnan(found.points).any(1).nonzero()[0].tolist() == [6]
    points, group = np.delete(found.points, 6, 0), np.delete(group, 6)
    distances = np.linalg.norm(points[:, None] - points, axis=-1) + 1e9 * np.eye(39)
    assert (group[distances.argmin(1)] == group).all()
