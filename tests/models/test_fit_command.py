"""From a table as people save it to a model file and its report."""

import numpy as np
import pytest
from pytest import approx

from caselight.cases.file import write_case
from caselight.models.discovery import find_trainable
from caselight.models.training import Options
from caselight.review.case_folder import CaseFolder
from caselight.review.fitting import FitRequest, fit_table
from caselight.tables.reading import read_table, table_from_text
from caselight_plugins.psma_nodes.rebuild import simulated_cohort
from tests.models.small_cases import VOXEL_ML, small_case


def psma_rows(count=120):
    cohort = simulated_cohort(count)
    return [
        (*row, status)
        for row, status in zip(cohort.table.grid.tolist(), cohort.outcome.status, strict=True)
    ]


def clean_text():
    header = "biopsy_grade_group,psa_at_pet,psma_volume_ml,pet_n_status,lni\n"
    return header + "".join(",".join(map(str, row)) + "\n" for row in psma_rows())


def test_a_messy_table_gives_the_same_model_as_a_clean_one(caselight, tmp_path):
    gleason = {"1": "3+3", "2": "3+4", "3": "4+3", "4": "4+4", "5": "4+5"}
    report = {"0.0": "negative", "0.5": "Equivocal", "1.0": "positive"}
    lines = ["Our cohort;;;;", "", "Gleason;PSA (ng/ml);PSMA volume ml;Nodes in the PET report;pN"]
    lines += [
        f"{gleason[grade]};{psa};{volume};{report[nodes]};{'yes' if event else 'No'}".replace(
            ".", ","
        )
        for grade, psa, volume, nodes, event in psma_rows()
    ]
    table = tmp_path / "cohort.csv"
    table.write_text("\r\n".join([*lines, "3+4;;5;negative;no", "3+4;7;5;negative;"]), "cp1252")
    mapped = ("--map", "biopsy_grade_group=Gleason", "--map", "psa_at_pet=psa", "--outcome", "pn")
    found = caselight("fit", "psma-nodes", table, *mapped, "--out", tmp_path / "fit", "--json").json

    clean = fit_table(find_trainable("psma-nodes"), table_from_text(clean_text()), FitRequest())
    assert (found["model"], found["n"], found["dropped"]) == (clean.fit.model.id, 120, 2)
    assert found["validation"]["method"] == "10 × 10-fold cross-validation"
    assert found["validation"]["scores"][0]["threshold"] == 0.17
    assert {"roc.svg", "decision-curve.pdf", "held-out.csv"} <= {
        p.name for p in (tmp_path / "fit").iterdir()
    }
    settings = ("biopsy_grade_group=3", "psa_at_pet=9", "psma_volume_ml=4", "pet_n_status=0")
    words = [word for setting in settings for word in ("--set", setting)]
    score = caselight("score", "--model", found["path"], *words, "--json").json["scores"][0]
    assert (score["model"], score["provenance"]) == (found["model"], "fitted on your cohort")
    assert 0 < score["values"]["risk"] < 0.5


@pytest.mark.parametrize(
    ("arguments", "edit", "cause"),
    [
        (("roach",), ("", ""), "can be fitted"),
        (("psma-nodes",), ("psa_at_pet", "psa"), "--map psa_at_pet=COLUMN"),
        (("psma-nodes",), (",1\n", ",0\n"), "no events"),
        (("psma-nodes",), ("\n3,", "\nthree,"), "cell A"),
        (("psma-nodes", "--map", "psa_at_pet=absent"), ("", ""), 'no column "absent"'),
        (("psma-nodes", "--threshold", "17"), ("", ""), "0.17"),
        (("psma-nodes", "--option", "folds=3"), ("", ""), "no option"),
        (("logistic", "--outcome", "lni"), ("", ""), "--covariates"),
        (("logistic", "--outcome", "lni", "--covariates", "LNI"), ("", ""), "is the outcome"),
        (("cox", "--outcome", "lni"), ("", ""), "--time"),
        (("psma-nodes", "--outcome", "lni"), ("biopsy_grade_group", "patient_id"), "earlier row"),
    ],
)
def test_a_fit_that_cannot_be_done_names_the_cause(caselight, tmp_path, arguments, edit, cause):
    table = tmp_path / "cohort.csv"
    table.write_text(clean_text().replace(*edit))
    result = caselight("fit", arguments[0], table, *arguments[1:], "--out", tmp_path / "fit")
    assert result.status == 2 and cause in result.err
    assert not (tmp_path / "fit").exists()


def test_times_are_read_in_the_unit_that_their_heading_names(shared):
    table = read_table(shared("data/cohorts/hieronymus_2014/patients.csv"))
    request = FitRequest("bcr", "bcr_months", options=Options(covariates=("path_grade_group",)))
    fit = fit_table(find_trainable("cox"), table, request).fit
    assert fit.sample.outcome.times == approx(table.numbers("bcr_months") / 12)
    assert (len(fit.sample), fit.sample.outcome.events, fit.horizon_years) == (104, 24, 5)


def test_a_study_supplies_what_the_table_lacks(tmp_path):
    lengths = np.arange(12) + 4
    for number, length in enumerate(lengths):
        tracer = "FDG" if number == 11 else "Ga-68 PSMA-11"
        record = {"diagnosis": "prostate", "psa_at_pet": str(5 + 7 * number % 11)}
        case = small_case(
            tmp_path / str(number), [(4, 4, length)], tracer, f"00{number + 1}", **record
        )
        write_case(case, tmp_path / f"case {number}.caselight")
    rows = "".join(f"{n + 1},{n % 4 + 1},{n * n % 7 % 3 / 2},{n % 5 % 2}\n" for n in range(13))
    table = table_from_text(f"patient,biopsy_grade_group,pet_n_status,lni\n{rows}")
    fit = fit_table(
        find_trainable("psma-nodes"), table, FitRequest(), cases=CaseFolder(tmp_path)
    ).fit
    assert [row["psma_volume_ml"] for row in fit.sample.rows] == approx(
        16 * lengths[:11] * VOXEL_ML
    )
    assert [
        count for why, count in fit.sample.dropped.items() if "FDG" in why or "no case" in why
    ] == [1, 1]
