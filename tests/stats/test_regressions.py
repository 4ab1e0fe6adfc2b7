import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pytest import approx
from scipy.optimize import minimize

from caselight.runtime.errors import InputError
from caselight.stats import design, effects
from caselight.stats.cox import fit_cox
from caselight.stats.fine_gray import fit_fine_gray
from caselight.stats.fits import HazardFit, LogisticFit, expit
from caselight.stats.logistic import fit_logistic
from caselight.stats.outcome import Outcome
from tests.stats.cohorts import TRUE_COEF, competing_cohort, true_incidence

X, OUTCOME = competing_cohort(200)
FITS = {
    "logistic": lambda x, outcome, names: fit_logistic(x, outcome.happened, names),
    "cox": fit_cox,
    "fine-gray": fit_fine_gray,
}


def test_fine_gray_recovers_the_true_effects_and_risks():
    x, outcome = competing_cohort(20_000)
    fit = fit_fine_gray(x, outcome)
    assert (np.abs(fit.coef - TRUE_COEF) < 3 * fit.se).all()
    assert np.abs(fit.risk(x, 1.0) - true_incidence(x, 1.0)).mean() < 0.01


@given(st.integers(0, 1000))
def test_splitting_follow_up_into_intervals_changes_nothing(seed):
    cut = OUTCOME.time * np.random.default_rng(seed).uniform(0.1, 0.9, len(X))
    halves = Outcome(np.r_[0 * cut, OUTCOME.status], np.r_[cut, OUTCOME.time], np.r_[0 * cut, cut])
    whole, split = fit_cox(X, OUTCOME), fit_cox(np.r_[X, X], halves)
    assert split.coef == approx(whole.coef) and split.se == approx(whole.se)


@pytest.mark.parametrize("method", FITS)
def test_the_unit_of_a_covariate_only_scales_its_coefficient(method):
    scale = np.array([1e8, 1e-8, 1, 1, 1])
    plain, scaled = (FITS[method](x, OUTCOME, "abcde") for x in (X, (X + 2000) * scale))
    assert scaled.coef[-5:] * scale == approx(plain.coef[-5:])


def test_firth_adds_a_half_to_each_cell_of_a_separated_table():
    fit = fit_logistic(np.repeat([0, 0, 1], [9, 3, 5]), np.repeat([0, 1, 1], [9, 3, 5]))
    assert fit.firth
    assert fit.coef == approx([np.log(3.5 / 9.5), np.log(5.5 / 0.5) - np.log(3.5 / 9.5)])


@given(st.integers(0, 1000))
def test_firth_maximises_the_penalised_likelihood_under_complete_separation(seed):
    x = np.random.default_rng(seed).normal(size=(17, 2))
    y = x[:, 0] > np.sort(x[:, 0])[12]
    full = np.column_stack([np.ones(17), x])

    def loss(coef):
        p = expit(full @ coef)
        penalty = np.linalg.slogdet((full.T * (p * (1 - p))) @ full)[1] / 2
        return -np.log(np.where(y, p, 1 - p)).sum() - penalty

    fit = fit_logistic(x, y)
    assert fit.firth
    assert loss(fit.coef) == approx(minimize(loss, fit.coef + 0.01).fun, abs=1e-7)


@pytest.mark.parametrize("method", FITS)
def test_what_cannot_be_fitted_is_named(method):
    fit, names = FITS[method], ["age", "psa", "third"]
    with pytest.raises(InputError, match="no events"):
        fit(X[:, :3], Outcome(0 * OUTCOME.status, OUTCOME.time), names)
    with pytest.raises(InputError, match="third is constant"):
        fit(np.c_[X[:, :2], np.full(len(X), 0.1)], OUTCOME, names)
    with pytest.raises(InputError, match="third is collinear with age, psa"):
        fit(np.c_[X[:, :2], X[:, 0] - 2 * X[:, 1] + 3], OUTCOME, names)


@pytest.mark.parametrize("fit", [fit_cox, fit_fine_gray])
@pytest.mark.parametrize("culprit", ["eventless", "ordering"])
def test_a_coefficient_that_runs_away_is_named(fit, culprit):
    outcome = Outcome(OUTCOME.status > 0, OUTCOME.time) if culprit == "ordering" else OUTCOME
    column = -outcome.time if culprit == "ordering" else ~outcome.happened & (X[:, 4] > 1.5)
    with pytest.raises(InputError, match=f"did not converge.*{culprit}"):
        fit(np.c_[X[:, 0], column], outcome, ["age", culprit])


def test_ridge_fits_what_the_plain_likelihood_cannot():
    fit = fit_cox(np.c_[X[:, 0], X[:, 0]], OUTCOME, ridge=1e-3)
    assert fit.coef == approx([fit_cox(X[:, 0], OUTCOME).coef[0] / 2] * 2, rel=1e-3)


def test_a_covariate_cannot_also_be_the_stratum():
    with pytest.raises(InputError, match="effect of arm cannot be estimated"):
        fit_cox(np.c_[X[:, 0], X[:, 1] > 0], OUTCOME, ["age", "arm"], strata=X[:, 1] > 0)


def test_a_model_gives_no_risk_past_its_follow_up():
    with pytest.raises(InputError, match="past the model's follow-up"):
        fit_cox(X, OUTCOME).risk(X, 60)


def test_fits_survive_json():
    hazards, odds = fit_fine_gray(X, OUTCOME), fit_logistic(X, OUTCOME.happened)
    for kind, fit, at in ((HazardFit, hazards, [1.0]), (LogisticFit, odds, [])):
        adapter = TypeAdapter(kind)
        assert (
            adapter.validate_json(adapter.dump_json(fit)).risk(X, *at) == fit.risk(X, *at)
        ).all()


def test_levels_are_in_natural_order_and_the_reference_can_be_chosen():
    labels = np.array(["10", "2", "9", "2"])
    assert design.categorical("g", labels).columns == ("g=9", "g=10")
    assert design.categorical("g", labels, "9").x.tolist() == [[0, 1], [1, 0], [0, 0], [1, 0]]
    with pytest.raises(InputError, match='no level "3"'):
        design.categorical("g", labels, "3")


def test_a_spline_finds_a_bend_only_where_there_is_one():
    random = np.random.default_rng(0)
    value, draw = random.normal(size=1500), random.random(1500)
    assert effects.linearity("v", value, Outcome(draw < expit(value**2 - 1))).bend.p < 1e-6
    straight = effects.linearity("v", value, Outcome(draw < expit(value)))
    assert straight.bend.p > 0.05
    assert [e.value for e in straight.effects] == approx(straight.values, abs=0.4)


def test_a_marker_adds_nothing_once_adjusted_for_what_it_copies():
    x, outcome = competing_cohort(4000)
    marker = 7 * (x[:, 0] + x[:, 3])
    assert effects.ratio_per_sd(7 * x[:, 0], outcome).value == approx(np.exp(0.6), rel=0.1)
    adjusted = effects.ratio_per_sd(marker, outcome, [design.numeric("nomogram", x[:, 0])])
    assert adjusted.low < 1 < adjusted.high < effects.ratio_per_sd(marker, outcome).low


def test_benefit_and_interaction_come_from_the_counts():
    counts = [21, 79, 20, 80, 40, 60, 20, 80]
    status, treated = np.repeat([1, 0] * 4, counts), np.repeat([0, 0, 1, 1] * 2, counts)
    high = np.repeat([False, True], 200)
    benefit = effects.absolute_benefit(treated[high], Outcome(status[high]))
    assert (benefit.reduction.value, benefit.number_needed_to_treat) == approx((0.2, 5))
    found = effects.treatment_interaction(high, treated, Outcome(status))
    assert found.value == approx((20 / 80) / (40 / 60) / ((20 / 80) / (21 / 79)))


def test_a_relative_score_maps_to_the_true_risk_of_new_patients():
    (x, outcome), (new, _) = competing_cohort(8000), competing_cohort(30, seed=1)
    to_risk = effects.fit_risk_map(50 + 10 * x @ TRUE_COEF, outcome, 1.0)
    assert to_risk(50 + 10 * new @ TRUE_COEF) == approx(true_incidence(new, 1.0), abs=0.02)
