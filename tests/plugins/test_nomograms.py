"""The worked cases of each published model."""

import csv

import pytest
from pytest import approx

from caselight.models.discovery import find_model
from caselight.models.scoring import Status
from caselight.models.typed import score_values

BIOPSY = ("age", "psa", "biopsy_grade_group", "clinical_stage")
CORES = ("positive_cores", "negative_cores")
FINDINGS = ("path_grade_group", "ece", "svi", "lni", "margin_positive")


def score(model, **values):
    return score_values(find_model(model), values)


def named(names, values):
    return dict(zip(names, values, strict=True))


@pytest.mark.parametrize(
    ("biopsy", "cores", "findings", "expected"),
    [
        ((58, 4.2, 1, "T1c"), (2, 10), (1, 0, 0, 0, 0), (0.007760, 0.006877, 0.948339, 0.970067)),
        ((65, 6.5, 2, "T2a"), (4, 8), (2, 0, 0, 0, 1), (0.064010, 0.053755, 0.749022, 0.768505)),
        ((67, 12, 3, "T2b"), (6, 6), (3, 1, 0, 0, 0), (0.265710, 0.262483, 0.353169, 0.537585)),
        ((70, 22, 4, "T2c"), (7, 5), (4, 1, 1, 0, 1), (0.557037, 0.545528, 0.154020, 0.097803)),
        ((72, 45, 5, "T3a"), (10, 2), (5, 1, 1, 1, 1), (0.873314, 0.901184, 0.032869, 0.019235)),
    ],
)
def test_mskcc(biopsy, cores, findings, expected):
    man = named(BIOPSY, biopsy)
    operated = {"age": man["age"], "psa_before_surgery": man["psa"], **named(FINDINGS, findings)}
    assert (
        score("mskcc-nodes", **man).values["risk"],
        score("mskcc-nodes", **man, **named(CORES, cores)).values["risk"],
        score("mskcc-preop", **man).values["recurrence_free_5y"],
        score("mskcc-postop", **operated).values["recurrence_free_5y"],
    ) == approx(expected, abs=1e-6)


MSKCC_OUTPUTS = {
    "Lymph Node Involvement": ("mskcc-nodes", "risk"),
    "Extracapsular Extension": ("mskcc-pathology", "extension"),
    "Organ Confined Disease": ("mskcc-pathology", "organ_confined"),
    "Seminal Vesicle Invasion": ("mskcc-pathology", "seminal_vesicle"),
    "Preoperative BCR": ("mskcc-preop", "recurrence_free_{}y"),
    "Postoperative BCR": ("mskcc-postop", "recurrence_free_{}y"),
    "Preoperative Prostate Cancer Death": ("mskcc-preop", "cancer_death_{}y"),
    "Postoperative Prostate Cancer Death": ("mskcc-postop", "cancer_death_{}y"),
}


def test_all_sixteen_mskcc_equations(shared):
    with shared("reference/published_tables/mskcc_2022_test_cases.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len({row["model"] for row in rows}) == 16
    for row in rows:
        name, _, variant = row["model"].partition(" (")
        model, output = MSKCC_OUTPUTS[name]
        given = BIOPSY + (CORES if variant else ())
        if model == "mskcc-postop":
            given = (*FINDINGS, *(BIOPSY if variant else ["age"]))
        found = score(model, psa_before_surgery=row["psa"], **{key: row[key] for key in given})
        value = found.values[output.format(row["years"])]
        assert (1 - value if "death" in output else value) == approx(
            float(row["probability"]), abs=1e-7
        )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (("no", "3+3", 0, 1, 0, 0.2, 66), (0.861925, 0.802326, 0.016399, 0.034245)),
        (("no", "3+4", 1, 1, 0, 0.5, 66), (0.625252, 0.498546, 0.057108, 0.116548)),
        (("no", "4+3", 1, 1, 0, 0.5, 66), (0.625252, 0.498546, 0.057108, 0.116548)),
        (("yes", "Gleason 8", 1, 0, 0, 0.35, 70), (0.670465, 0.552902, 0.069832, 0.141483)),
        (("no", "4+5", 1, 0, 1, 2, 64), (0.011195, 0.001283, 0.717234, 0.930180)),
        (("yes", "1", 0, 0, 0, 0, 64), (0.883607, 0.832422, 0.014797, 0.030927)),
    ],
)
def test_tendulkar(values, expected):
    names = ("salvage_adt", "path_grade_group", "ece", "margin_positive", "svi")
    found = score(
        "tendulkar", **named((*names, "psa_before_salvage", "salvage_dose"), values)
    ).values
    outputs = ("failure_free_5y", "failure_free_10y", "metastasis_5y", "metastasis_10y")
    assert [found[name] for name in outputs] == approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("values", "risk"),
    [
        ((17.9, "extension", 38, 4, 67.1), 0.760465),
        ((78.8, "seminal vesicle invasion", 44, 5, 99), 0.989020),
        ((1.1, "organ confined", 0, 2, 1.4), 0.010613),
        ((39.3, "ECE", 23, 3, "51.5 %"), 0.687881),
    ],
)
def test_briganti(values, risk):
    names = [entry.name for entry in find_model("briganti-2019").inputs]
    assert score("briganti-2019", **named(names, values)).values["risk"] == approx(risk, abs=1e-6)


@pytest.mark.parametrize(
    ("values", "percents"),
    [
        ((5, 1, "T1c"), (90, 9, 1, 0)),
        ((8, 2, "T2a"), (58, 36, 4, 2)),
        ((15, 3, "T2b"), (12, 33, 22, 32)),
    ],
)
def test_partin(values, percents):
    found = score("partin", **named(BIOPSY[1:], values)).values
    outcomes = ("organ_confined", "extraprostatic", "seminal_vesicle", "lymph_node")
    assert [100 * found[name] for name in outcomes] == approx(percents)


def test_every_row_of_partin_at_the_top_of_its_band(shared):
    with shared("reference/published_tables/partin_2016_partial.csv").open() as file:
        for row in csv.DictReader(file):
            stage, band, grade = (row.pop(key) for key in list(row)[:3])
            psa = 10.01 if band == ">10.0" else band.partition("-")[2]
            found = score(
                "partin", psa=psa, biopsy_grade_group=grade[-1], clinical_stage=stage[-3:]
            )
            assert found.values == {k.removesuffix("_pct"): int(v) / 100 for k, v in row.items()}


@pytest.mark.parametrize(
    ("psa", "gleason", "percent"),
    [(6, "3+3", 4), (12, "3+4", 18), (24, "4+5", 46), (24, "5+5", 56), (200, "4+4", 100)],
)
def test_roach(psa, gleason, percent):
    assert score("roach", psa=psa, biopsy_grade_group=gleason).values["risk"] == approx(
        percent / 100
    )


@pytest.mark.parametrize(
    ("values", "points"),
    [
        ((48, 6.0, "3+3", "T1c", 2, 10), 0),
        ((65, 10.0, "3+4", "T2a", 4, 8), 3),
        ((70, 32, "4+4", "T3a", 6, 6), 10),
        ((70, 32, "3+5", "T3a", 6, 6), 8),
    ],
)
def test_capra(values, points):
    assert score("capra", **named(BIOPSY + CORES, values)).values["score"] == points


@pytest.mark.parametrize(
    ("psa", "findings", "points"),
    [(5, ("3+3", 0, 0, 0, 0), 0), (8, ("3+4", 1, 0, 0, 1), 5), (25, ("4+5", 1, 1, 1, 1), 12)],
)
def test_capra_s(psa, findings, points):
    found = score("capra-s", psa_before_surgery=psa, **named(FINDINGS, findings))
    assert found.values["score"] == sum(c.amount for c in found.explanation.contributions) == points


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        ((10.0, 1, "T2a", 3, 9), ("Low", "Favourable intermediate", "Favourable intermediate")),
        ((7, 2, "T2c", 3, 9), ("High", "Unfavourable intermediate", "Unfavourable intermediate")),
        ((25, "4+4", "T1c", 2, 10), ("High", "Very high", "High")),
        ((12, 5, "T3b", "", ""), ("High", "Very high", "Very high")),
        ((6, 2, "T1c", 6, 6), ("Intermediate", *["Unfavourable intermediate"] * 2)),
        ((6, "5+3", "T1c", 2, 10), ("High", "Very high", "High")),
        ((6, "4+4", "T1c", 2, 10), ("High", "High", "High")),
        ((6, 1, "T1c", 3, 9), ("Low", "Low", "Low")),
    ],
)
def test_risk_groups(values, groups):
    man = named(BIOPSY[1:] + CORES, values)
    found = (score(model, **man).prediction.headline for model in ("damico", "nccn-2020", "nccn"))
    assert tuple(found) == groups


def test_very_low_risk_asks_for_what_decides_it():
    man = {"psa": 5, "biopsy_grade_group": 1, "clinical_stage": "T1c", "positive_cores": 2}
    assert score("nccn-2020", **man).missing == ("max_core_involvement", "prostate_volume")
    groups = [
        score("nccn-2020", **man, max_core_involvement=50, prostate_volume=ml).prediction.headline
        for ml in (34, 33)
    ]
    assert groups == ["Very low", "Low"]


def test_eau_recurrence_groups():
    found = [
        score("eau-bcr-surgery", psa_doubling_time=months, path_grade_group=grade)
        for months, grade in ((18, 3), (12, 2), (30, 4))
    ]
    found.append(score("eau-bcr-radiotherapy", time_to_failure=24, biopsy_grade_group=2))
    assert [each.prediction.headline for each in found] == ["Low", "High", "High", "Low"]


@pytest.mark.parametrize(
    ("model", "change", "reason"),
    [
        ("partin", {"biopsy_grade_group": 5}, "covers 1 to 4"),
        ("mskcc-nodes", {"psa": 50.1}, "0.1 to 50 ng/mL"),
        ("mskcc-nodes", {"clinical_stage": "T4"}, "Clinical stage is T4"),
        ("mskcc-nodes", {"clinical_stage": "T2"}, "T2a, T2b, T2c"),
        ("mskcc-nodes", {"biopsy_grade_group": 7}, "covers 1 to 5"),
        ("mskcc-nodes", {"diagnosis": "anal"}, "for prostate cancer"),
        ("roach", {"biopsy_gleason": "4+4"}, "not grade group 3"),
    ],
)
def test_outside_its_range_a_model_gives_a_reason_and_no_number(model, change, reason):
    found = score(model, **named(BIOPSY, (67, 12, 3, "T2b")) | change)
    assert (found.status, found.values) == (Status.NOT_APPLICABLE, {})
    assert reason in found.reason


def test_a_grade_group_that_hides_the_pattern_asks_for_it():
    assert score("roach", psa=10, biopsy_grade_group=5).missing == ("biopsy_gleason",)
