import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import fisher_exact
from sklearn.metrics import roc_auc_score

from caselight.runtime.errors import InputError
from caselight.stats import accuracy
from caselight.stats.baseline import baseline_table
from caselight.stats.calibration import calibration
from caselight.stats.concordance import harrell_c
from caselight.stats.curves import cumulative_incidence, kaplan_meier, observed_risk
from caselight.stats.decisions import decision_curve
from caselight.stats.horizon import AtHorizon
from caselight.stats.outcome import Outcome
from tests.stats.cohorts import competing_cohort, true_incidence

X, OUTCOME = competing_cohort(533)
RISK = true_incidence(X, 1.0)


def tied(seed, n=40):
    random = np.random.default_rng(seed)
    status, time = random.integers(0, 3, n), random.integers(0, 8, n)
    status[0], time[0], time[1] = 1, 1, 9
    return random.integers(0, 5, n), Outcome(status, time)


@given(st.integers(0, 10_000))
def test_weighted_cases_add_up_to_the_cumulative_incidence(seed):
    _, outcome = tied(seed)
    seen = AtHorizon(outcome, 4)
    assert seen.weights.sum() == approx(len(outcome))
    assert (seen.weights * seen.cases).mean() == approx(observed_risk(outcome, 4).value)


@given(st.integers(0, 10_000))
def test_auc_is_the_weighted_area_under_the_curve(seed):
    score, outcome = tied(seed)
    seen, curve = AtHorizon(outcome, 4), accuracy.roc(score, outcome, 4)
    expected = roc_auc_score(seen.cases, score, sample_weight=seen.weights)
    assert accuracy.auc(score, outcome, 4).value == approx(expected)
    assert np.trapezoid(curve.sensitivity, 1 - curve.specificity) == approx(expected)


@given(st.integers(0, 10_000))
def test_harrell_c_counts_every_usable_pair(seed):
    score, outcome = tied(seed)
    time, event = outcome.time, outcome.happened
    usable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    expected = (np.sign(score[:, None] - score)[usable].mean() + 1) / 2
    found = harrell_c(score, outcome)
    assert found.c.value == approx(expected)
    together = np.triu(event[:, None] & event & (time[:, None] == time), 1)
    alike = (score[:, None] == score)[together]
    assert (found.tied_in_time, found.tied_in_both) == ((~alike).sum(), alike.sum())


@given(st.integers(0, 10_000))
def test_with_nothing_competing_incidence_is_one_minus_survival(seed):
    competing = tied(seed)[1]
    outcome = Outcome(competing.status > 0, competing.time)
    assert cumulative_incidence(outcome).values == approx(1 - kaplan_meier(outcome).values)


def test_each_bootstrap_replicate_is_the_measure_of_a_real_resample():
    found = accuracy.bootstrap(RISK, OUTCOME, 1.0, replicates=3, seed=5)
    for index, rows in enumerate(np.random.default_rng(5).integers(533, size=(3, 533))):
        resample = (RISK[rows], OUTCOME[rows], 1.0)
        assert found.auc[0, index] == approx(accuracy.auc(*resample).value)
        assert found.brier[0, index] == approx(accuracy.brier(*resample).value)
        assert found.ipa[0, index] == approx(accuracy.ipa(*resample))


def test_the_bootstrap_agrees_with_the_analytic_interval():
    analytic = accuracy.auc(RISK, OUTCOME, 1.0)
    found = accuracy.percentile_interval(analytic.value, accuracy.bootstrap(RISK, OUTCOME, 1.0).auc)
    assert (found.low, found.high) == approx((analytic.low, analytic.high), abs=0.008)


def test_true_risks_are_calibrated_under_censoring_and_exaggerated_ones_are_not():
    x, outcome = competing_cohort(8000)
    risk = true_incidence(x, 2.0)
    true = calibration(risk, outcome, 2.0)
    assert true.slope.low < 1 < true.slope.high and true.errors[0] < 0.015
    assert true.in_the_large.low < 0 < true.in_the_large.high
    sharpened = risk**2 / (risk**2 + (1 - risk) ** 2)
    assert calibration(sharpened, outcome, 2.0).slope.value == approx(0.5, abs=0.05)


@pytest.mark.parametrize("measure", [accuracy.brier, accuracy.ipa, calibration, decision_curve])
def test_a_relative_score_is_refused_where_a_probability_is_needed(measure):
    with pytest.raises(InputError, match="needs probabilities"):
        measure(X[:, 0], OUTCOME, 1.0)


@pytest.mark.parametrize(("horizon", "cause"), [(60, "follow-up"), (1e-9, "no events by")])
def test_a_useless_horizon_is_named(horizon, cause):
    with pytest.raises(InputError, match=cause):
        accuracy.auc(RISK, OUTCOME, horizon)


def test_a_baseline_table_of_means_agrees_with_r():
    """``t.test`` on R's sleep data, and ``aov`` on PlantGrowth."""
    extra = "0.7 -1.6 -0.2 -1.2 -0.1 3.4 3.7 0.8 0 2 1.9 0.8 1.1 0.1 -0.1 4.4 5.5 1.6 4.6 3.4"
    weight = """4.17 5.58 5.18 6.11 4.5 4.61 5.17 4.53 5.33 5.14 4.81 4.17 4.41 3.59 5.87 3.83 6.03
        4.89 4.32 4.69 6.31 5.12 5.54 5.5 5.37 5.29 4.92 6.15 5.8 5.26"""
    two, three = (
        baseline_table({"x": x}, np.arange(len(x)) // 10, means=True).rows[0]
        for x in (np.array(text.split(), float) for text in (extra, weight))
    )
    assert (two.label, two.cells[1:]) == ("x, mean (SD)", ("0.75 (1.79)", "2.33 (2)"))
    assert (two.p, three.p) == approx((0.07939, 0.01591), abs=1e-5)


def test_the_baseline_table_describes_each_group():
    age = np.array([1, 2, 3, 4, 5, np.nan])
    stage = np.array(["T2", "T2", "T3", "T3", "T3", "T3"])
    table = baseline_table({"Age": age, "Stage": stage}, np.repeat(["a", "b"], 3))
    rows = {row.label.strip(): row for row in table.rows}
    assert table.columns == ("All (n = 6)", "a (n = 3)", "b (n = 3)")
    assert rows["Age, median (IQR)"].cells[:2] == ("3 (2 to 4)", "2 (1.5 to 2.5)")
    assert rows["Age, median (IQR)"].p == approx(2 / 10)
    assert rows["missing"].cells == ("1", "0", "1")
    assert rows["T2"].cells == ("2 (33)", "2 (67)", "0 (0)")
    assert rows["Stage, n (%)"].p == approx(fisher_exact([[2, 0], [1, 3]]).pvalue)
