from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from caselight.models.discovery import find_model
from caselight.models.marker_tables import read_history
from caselight.models.markers import MarkerSeries, Reading, Therapy
from caselight.models.scoring import Status, evaluate
from caselight.models.typed import score_values
from caselight.models.typed_course import TypedCourse
from caselight.tables.reading import table_from_text
from caselight_plugins.deep_survival.gradients import attribute
from caselight_plugins.deep_survival.landmarks import Followed
from caselight_plugins.deep_survival.training import train
from caselight_plugins.psa_trajectory.simulation import simulate
from tests.plugins.psa_cohorts import write_cohort


def man(*values):
    readings = (Reading(0.5 * n, value, value <= 0.1) for n, value in enumerate(values))
    return MarkerSeries(tuple(readings), "radiotherapy")


def scored(series, **others):
    return evaluate(find_model("deep-survival"), {"psa_history": series, **others})


@pytest.mark.parametrize("values", [(9, 3, 1, 1.5, 3, 7), (40, 8, 0.1, 0.1), (2, 0.4, 0.3)])
def test_attributions_sum_to_the_change_in_risk(values):
    score = scored(man(*values), decipher=0.8)
    assert len(score.explanation.attributions) == 6
    for each in score.explanation.attributions:
        assert each.risk == approx(score.values[f"risk_{each.horizon_years:g}y"], abs=1e-5)
        total = each.amounts.sum() + sum(each.scores.values())
        assert total == approx(each.risk - each.baseline_risk, rel=0.01)
        assert list(each.scores) == ["decipher"]
        assert (each.low <= each.amounts).all() and (each.amounts <= each.high).all()


def test_the_zero_baseline_is_the_risk_of_a_man_with_zero_psa_and_median_scores():
    series = man(9, 3, 1, 1.5)
    zero = replace(series, readings=tuple(replace(r, value=0) for r in series.readings))
    median = find_model("deep-survival").saved.parameters["scores"]["decipher"][0]
    first = scored(series, decipher=0.9).explanation.attributions[0]
    assert first.baseline_risk == approx(scored(zero, decipher=median).values["risk_1y"], rel=1e-4)
    assert first.scores["decipher"] > 0


def test_values_after_the_landmark_change_no_score():
    calm, wild = (
        scored(man(9, 3, 1, 1, 1, *later), landmark_years=2.0) for later in ((1,), (50, 900))
    )
    assert calm.values == wild.values
    assert calm.explanation.contributions == wild.explanation.contributions
    assert scored(man(9, 3, 1, 1, 1, 50)).values["risk"] > 2 * calm.values["risk"]


@pytest.mark.parametrize("encoder", ["lstm", "transformer"])
def test_values_after_the_landmark_and_padding_change_no_training(encoder):
    cohort = simulate(120, other_log_hazard=1.5)

    def trained(factor):
        series = [
            replace(
                m,
                readings=tuple(
                    replace(r, value=r.value * factor) if r.years > 2 else r for r in m.readings
                ),
            )
            for m in cohort.men
        ]
        stack = Followed(series, np.zeros((120, 0)), cohort.outcome).stack([2.0])
        return train(stack, encoder, (2.0,)), stack.histories

    (plain, histories), (changed, others) = trained(1), trained(100)
    assert (plain.risks(histories) == changed.risks(others)).all()
    shortest = histories.seen.sum(axis=1).argmin(keepdims=True)
    assert plain.risks(histories[shortest]) == approx(plain.risks(histories)[shortest], rel=1e-4)


def test_a_transformers_attributions_are_the_integral_along_the_path():
    cohort = simulate(120, other_log_hazard=1.5)
    stack = Followed(cohort.men, np.zeros((120, 0)), cohort.outcome).stack([2.0])
    trained, one = train(stack, "transformer", (2.0,)), stack.histories[np.array([0])]
    found = attribute(trained.network, one, 0 * one.values, np.array([trained.hazards[2.0]]))
    edges, steps = np.linspace(0, 1, 101) ** 3, one[np.zeros(100, int)]
    for column, amount in enumerate(found.amounts[0]):
        ends = []
        for shares in (edges[:-1], edges[1:]):
            values = steps.values * (edges[1:] + edges[:-1])[:, None] / 2
            values[:, column] = steps.values[:, column] * shares
            ends.append(trained.risks(replace(steps, values=values.astype(np.float32))).sum())
        assert amount == approx(ends[1] - ends[0], abs=0.01 * np.abs(found.amounts).max())


def test_hormones_of_unknown_start_and_an_undated_treatment_give_no_number():
    history = read_history(table_from_text("years,psa\n0,9\n0.5,3\n1,1\n2,1\n"))

    def status(history, **settings):
        return scored(TypedCourse.of({"treatment": "rt", **settings}).series(history)).status

    assert status(history, hormone_therapy="planned") is Status.SCORED
    assert status(history, hormone_therapy="yes") is Status.NOT_APPLICABLE
    dated = read_history(table_from_text("date,psa\n2020-01-01,9\n2021-01-01,1\n2022-01-01,1\n"))
    assert status(dated) is Status.MISSING
    assert status(dated, treatment_date="2019-12-01") is Status.SCORED


def test_what_it_does_not_cover_gets_a_reason():
    assert "has 2" in scored(man(9, 3)).reason
    salvaged = replace(man(9, 3, 6, 0.2), therapies=(Therapy("hormone therapy", 1.2),))
    assert "salvage hormone" in scored(salvaged).reason
    real = score_values(find_model("deep-survival"), {"psa_history": man(9, 3, 1, 1)})
    assert (real.status, real.values) == (Status.NOT_APPLICABLE, {})
    assert "Competing death is not modelled" in real.model.card.limits


def test_a_fit_learns_a_named_score_and_audits_itself(caselight, tmp_path):
    patients, psa = write_cohort(tmp_path, 250)
    table = pd.read_csv(patients)
    table.assign(pam=100 * table.pop("decipher")).to_csv(patients, index=False)
    fit = "fit", "deep-survival", patients, "--measurements", psa, "--out", tmp_path / "fit"
    assert "covers 0 to 1" in caselight(*fit, "--option", "scores=pam:0:1").err
    options = "--option", "scores=pam:0:100", "--option", "subgroup=high_grade"
    found = caselight(*fit, *options, "--json").json["validation"]
    assert found["c"]["deep-survival"] > 0.62
    masking = found["faithfulness"]
    assert masking["masking_the_largest"] > 2 * masking["masking_the_smallest"]
    assert found["shap"]["median_pearson"] > 0.9
    rows = {(row["subgroup"], row["input"]) for row in found["attributions"]}
    assert {("high_grade 1", "pam"), ("all", "PSA, months 18 to 24")} <= rows
    assert (tmp_path / "fit" / "comparison.csv").exists()

    model = find_model(str(tmp_path / "fit"))
    low, absent, high = (
        score_values(model, {"psa_history": man(9, 3, 1, 1, 1), "pam": pam}).values["risk"]
        for pam in ("10", "", "90")
    )
    assert low < absent < high


def test_on_pbcseq_it_ranks_as_well_as_a_landmark_cox_model(caselight, shared, tmp_path):
    visits = shared("data/cohorts/pbcseq/visits.csv")
    patients = pd.read_csv(visits).drop_duplicates("id")
    columns = {"id": patients.id, "days": patients.futime, "event": (patients.status == 2) * 1}
    pd.DataFrame(columns).to_csv(table := tmp_path / "patients.csv", index=False)
    tables = table, "--measurements", visits, "--map", "psa=bili"
    fit = caselight("fit", "deep-survival", *tables, "--out", tmp_path / "fit", "--json").json
    c = fit["validation"]["c"]
    assert c["deep-survival"] > c["landmark-cox"] - 0.02 > 0.75
