import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.stats.cohorts import TRUE_COEF, competing_cohort, true_incidence
from tests.stats.test_tied_cohort import EXPECTED, FOLDER

TIED = [FOLDER / "cohort.csv", "--outcome", "status", "--time", "time", "--horizon", 5]


def saved(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.fixture
def psma(tmp_path):
    """The PSMA PET paper: 90 men, 21 with nodes; at 17 %, 45 are spared and 1 is missed."""
    counts = [20, 25, 1, 44]
    risk, nodes = np.repeat([0.6, 0.17, 0.1, 0.05], counts), np.repeat([1, 0, 1, 0], counts)
    return saved(tmp_path / "psma.csv", risk=risk, nodes=nodes)


def test_the_psma_papers_counts_give_its_net_benefit(caselight, psma):
    arguments = ("validate", psma, "--score", "risk", "--outcome", "nodes", "--threshold", 0.17)
    found = caselight(*arguments, "--json").json
    (score,) = found["scores"]
    assert (found["n"], found["events"], score["spared"], score["missed"]) == (90, 21, 45, 1)
    assert (score["net_benefit"], score["treat_all"]) == approx((0.165, 0.076), abs=5e-4)
    assert "0.165" in caselight(*arguments).out


def test_a_european_spreadsheet_gives_the_same_result(caselight, psma, tmp_path):
    rows = [
        f"{100 * risk:.1f} %;{'Yes' if nodes else 'N'}".replace(".", ",")
        for risk, nodes in pd.read_csv(psma).to_numpy()
    ]
    (tmp_path / "de.csv").write_text("\n".join(["Kohorte 2;", ";", "RISK;Nodes", *rows, "0,3;"]))
    clean, messy = (
        caselight("validate", path, "--score", "risk", "--outcome", "nodes", "--json").json
        for path in (psma, tmp_path / "de.csv")
    )
    assert messy["scores"] == clean["scores"]
    assert (messy["dropped"], messy["missing"]) == (1, {"nodes": 1})


@pytest.mark.parametrize(
    ("column", "right", "pairs"),
    [
        ("pre", 11.5, 52),
        ("mid", 21, 48),
        ("post", 49, 52),
        ("diff1", 31, 48),
        ("diff2", 42.5, 48),
        ("diff3", 52, 52),
    ],
)
def test_roundness_gives_the_aucs_of_its_source(caselight, shared, column, right, pairs):
    table = shared("data/cohorts/anal_roundness/patients.csv")
    options = ("--score", column, "--outcome", "recurrence", "--relative", "--json")
    (score,) = caselight("validate", table, *options).json["scores"]
    assert score["auc"] == approx(right / pairs)
    assert score["brier"] is None and score["net_benefit"] is None


@pytest.mark.parametrize(
    "scores", [["risk", "other"], ["risk,other"], ["risk", "--score", "other"]]
)
def test_competing_risks_match_r(caselight, scores):
    risk, other = caselight("validate", *TIED, "--score", *scores, "--json").json["scores"]
    assert [risk["auc"], risk["auc_se"], other["auc_difference_se"]] == approx(EXPECTED["auc"])
    assert [risk["brier"], risk["uno_c"]] == approx([EXPECTED["brier"][0], EXPECTED["uno"][0]])
    assert risk["auc_bootstrap_ci"] == approx(risk["auc_ci"], abs=0.02)


def test_out_holds_the_figures_and_the_same_numbers(caselight, tmp_path):
    options = ("--score", "risk", "--by", "site", "--out", tmp_path, "--json")
    found = caselight("validate", *TIED, *options).json
    figures = {"roc", "calibration", "decision-curve", "incidence", "forest", "auc-by-subgroup"}
    for kind in ("svg", "pdf"):
        assert {path.stem for path in tmp_path.glob(f"*.{kind}")} == figures
    assert pd.read_csv(tmp_path / "performance.csv")["auc"][0] == approx(found["scores"][0]["auc"])
    assert sum(subgroup["n"] for subgroup in found["subgroups"]) == 120


def test_a_relative_score_gets_risks_from_other_patients_only(caselight, tmp_path):
    for name, seed in (("training", 1), ("new", 2)):
        x, outcome = competing_cohort(2000, seed)
        columns = {"points": 40 * x @ TRUE_COEF, "truth": true_incidence(x, 1.0)}
        new = saved(tmp_path / f"{name}.csv", y=outcome.status, t=outcome.time, **columns)
    judged = ("validate", new, "--outcome", "y", "--time", "t", "--horizon", 1, "--json")
    judged += ("--bootstrap", 0, "--score")
    mapped = caselight(*judged, "points", "--relative", "--training", tmp_path / "training.csv")
    best = caselight(*judged, "truth").json["scores"][0]["brier"]
    assert mapped.json["scores"][0]["brier"] == approx(best, abs=0.002)
    assert "cannot train" in caselight(*judged, "points", "--relative", "--training", new).err


def test_treatment_benefit_is_given_by_risk_group(caselight, tmp_path):
    counts = [10, 90, 10, 90, 40, 60, 20, 80]
    y, arm = np.repeat([1, 0] * 4, counts), np.repeat(["no", "no", "yes", "yes"] * 2, counts)
    table = saved(tmp_path / "trial.csv", y=y, arm=arm, s=np.repeat([0.1, 0.3], 200))
    options = ("--score", "s", "--outcome", "y", "--treatment", "arm", "--json")
    low, high = caselight("validate", table, *options).json["risk_groups"]
    assert (low["absolute_benefit"], low["number_needed_to_treat"]) == (0, None)
    assert high["number_needed_to_treat"] == approx(5)


def test_a_constant_score_is_chance_and_says_what_it_lacks(caselight, tmp_path):
    table = saved(tmp_path / "t.csv", s=[0.2] * 6, y=[0, 1, 0, 0, 1, 0])
    found = caselight("validate", table, "--score", "s", "--outcome", "y", "--json").json
    assert found["scores"][0]["auc"] == 0.5
    assert "constant" in json.dumps(found["notes"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--score s --outcome none", "no events"),
        ("--score t --outcome y", '"5" is not a probability'),
        ("--score s --outcome code", 'cell E3 (row 3, code): "2" is not an outcome'),
        ("--score s --outcome y --time t --horizon 60", "follow-up, which ends at 9"),
        ("--score s --outcome y --time back --horizon 1", "negative follow-up"),
        ("--score s --outcome y --threshold 17", "write 0.17"),
        ("--score absent --outcome y", 'no column "absent"'),
    ],
)
def test_bad_input_names_the_file_and_the_cause(caselight, tmp_path, options, cause):
    columns = {"s": [0.1, 0.5, 0.3], "y": [0, 1, 0], "none": 0, "t": [5, 2, 9], "code": [1, 2, 0]}
    table = saved(tmp_path / "men.csv", **columns, back=[1, -2, 3])
    done = caselight("validate", table, *options.split(), "--out", tmp_path / "out")
    assert (done.status, done.out) == (2, "")
    assert cause in done.err and "men.csv" in done.err
    assert not (tmp_path / "out").exists()


def test_results_never_replace_the_source(caselight, psma, tmp_path):
    source = psma.rename(tmp_path / "performance.csv")
    before = source.read_bytes()
    done = caselight("validate", source, "--score", "risk", "--outcome", "nodes", "--out", tmp_path)
    assert done.status == 2 and source.read_bytes() == before


def test_scores_with_different_gaps_say_that_they_share_their_patients(caselight, tmp_path):
    rows = [f"{n % 2},{n / 25},{'' if n < 6 else (n * 7 % 20) / 25}" for n in range(20)]
    (path := tmp_path / "men.csv").write_text("\n".join(["nodes,old,new", *rows]))
    both = caselight("validate", path, "--outcome", "nodes", "--score", "old", "new").out
    assert "judged only on the 14 patients who have every one of them" in both
    alone = caselight("validate", path, "--outcome", "nodes", "--score", "old").out
    assert "20 patients" in alone and "judged only" not in alone
