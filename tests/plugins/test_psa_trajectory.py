import json
import math
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

from caselight.models.cohort import Cohort, table_of
from caselight.models.marker_cohort import cohort_series, hormone_starts
from caselight.models.markers import MarkerSeries, Reading
from caselight.runtime.errors import InputError
from caselight.stats.outcome import Outcome
from caselight_plugins.psa_trajectory import kernels, sampler
from caselight_plugins.psa_trajectory.chain import PARAMETERS, Visits
from caselight_plugins.psa_trajectory.failure import StageTwo
from caselight_plugins.psa_trajectory.one_man import log_likelihood, posterior_of
from caselight_plugins.psa_trajectory.simulation import POPULATION, simulate
from tests.plugins.psa_cohorts import write_cohort

YEARS = np.arange(0, 4.1, 0.25)


def path(nadir=0.5, turn=1.5, rise=0.5):
    return nadir * np.exp(np.maximum(-2 * (YEARS - turn), rise * (YEARS - turn)))


@pytest.fixture
def score(caselight, tmp_path):
    def run(years, values, *settings, model="psa-trajectory"):
        rows = "".join(f"{when},{value}\n" for when, value in zip(years, values, strict=True))
        (tmp_path / "psa.csv").write_text(f"years,psa\n{rows}")
        sets = [part for each in settings or ["treatment=radiotherapy"] for part in ("--set", each)]
        history = "--psa-history", tmp_path / "psa.csv"
        return caselight("score", "--model", model, *history, *sets, "--json").json["scores"][0]

    return run


def test_a_known_path_is_recovered_in_any_order(score):
    values = score(YEARS, path())["values"]
    assert values["nadir_years"] == approx(1.5, abs=0.05)
    assert values["nadir_psa"] == approx(0.5, rel=0.05)
    assert values["slope_before_lower"] < -2 < values["slope_before_upper"]
    assert values["slope_after_lower"] < 0.5 < values["slope_after_upper"]
    # The path reaches 2.5 at 4.7 years.
    assert values["phoenix_risk_2y"] >= values["phoenix_risk_1y"] > 0.9
    assert score([*YEARS[::-1], 0], [*path()[::-1], path()[0]])["values"] == values


def test_a_level_psa_is_safe_and_one_past_the_line_is_certain(score):
    assert score(YEARS, path(rise=0))["values"]["phoenix_risk_2y"] < 0.01
    assert score(YEARS, path(rise=1))["values"]["phoenix_risk_1y"] == 1


def test_a_value_below_the_limit_is_neither_the_limit_nor_zero(score):
    true = path(nadir=0.03, turn=2, rise=1.2)
    reported = [f"{value:.3f}" if value >= 0.1 else "<0.1" for value in true]
    assert score(YEARS, reported)["values"]["nadir_psa"] == approx(0.03, rel=0.25)
    assert score(YEARS, np.maximum(true, 0.1))["values"]["nadir_psa"] > 0.06


@pytest.mark.parametrize(
    ("count", "settings", "status", "said"),
    [
        (17, ["treatment=prostatectomy"], "not_applicable", "prostatectomy"),
        (17, ["treatment=EBRT", "hormone_therapy=yes"], "not_applicable", "hormone therapy"),
        (17, ["age=70"], "missing", "The treatment"),
        (5, [], "not_applicable", "has 5 over 12 months"),
        (6, [], "not_applicable", "has 6 over 15 months"),
    ],
)
def test_men_it_is_not_for_get_a_reason_and_no_number(score, count, settings, status, said):
    result = score(YEARS[:count], path()[:count], *settings)
    assert (result["status"], result["values"]) == (status, {})
    assert said in result["reason"]


def test_both_likelihoods_are_the_normal_density_and_its_tail():
    man = MarkerSeries((Reading(0.5, 2.0), Reading(2, 0.3, True)))
    effects, noise = np.log([[0.4, 2, 0.5, 1]]), np.array([math.log(0.3), -0.2])
    level = math.log(0.4) + np.array([1, 0.5])
    sd = 0.3 * np.exp(-0.2 * level)
    expected = norm.logpdf(math.log(2), level[0], sd[0]) + math.log(2 * math.pi) / 2
    expected += norm.logcdf(math.log(0.3), level[1], sd[1])
    visits = Visits.of([man])
    assert kernels.fits(effects, visits.rows, visits.starts, noise) == approx([expected])
    assert log_likelihood(man, np.c_[effects, noise[0]], noise[1]) == approx([expected])


def test_the_two_samplers_agree_on_one_man():
    man = simulate(1, seed=5).men[0].between(0, 1.6)
    particles = posterior_of(man, POPULATION).effects
    chains = sampler.draws_given([man] * 20, POPULATION).reshape(-1, 4)
    assert (np.abs(particles.mean(0) - chains.mean(0)) < 0.15 * chains.std(0)).all()
    assert particles.std(0) == approx(chains.std(0), rel=0.12)


def test_having_stayed_well_shifts_the_risk_towards_the_milder_draws():
    years = np.array([1.0, 2.0])
    cox = StageTwo((), np.array([1.0, 0, 0, 0]), np.eye(4), np.zeros(4), years, np.array([1, 1.5]))
    effects = np.log([[1, 1, 1, 1], [3, 1, 1, 1]])
    expected = 1 - (math.exp(-1.5) + math.exp(-4.5)) / (math.exp(-1) + math.exp(-3))
    assert cox.risk(effects, np.zeros((1, 0)), 1, 1) == approx(expected)


def test_a_cohort_fit_undoes_the_confounding_and_scores(caselight, score, tmp_path):
    patients, psa = write_cohort(tmp_path, 300)
    tables = patients, "--measurements", psa, "--covariates", "high_grade,decipher"
    fit = caselight("fit", "psa-trajectory", *tables, "--out", tmp_path / "fit", "--json").json
    found = fit["validation"]
    assert found["r_hat"] <= 1.05 and found["ess"] >= 100
    assert "cross-validation" in found["method"]
    first = {row["parameter"]: row["mean"] for row in found["stage_1"]}
    assert first["mean_log_nadir_years"] == approx(math.log(1.6), abs=0.06)
    assert first["noise_slope"] == approx(-0.15, abs=0.03)
    *_, adjusted, naive = found["stage_2"]
    assert adjusted["lower"] < 0.5 < adjusted["upper"]
    assert naive["lower"] > 1

    known = "treatment=radiotherapy", "high_grade=no", "decipher=0.5"
    slow, fast = (score(YEARS, path(rise=r), *known, model=fit["path"])["values"] for r in (0.1, 1))
    assert slow["failure_risk_2y"] < slow["failure_risk_5y"] < fast["failure_risk_5y"] / 3

    saved = json.loads((tmp_path / "fit" / "model.json").read_text(encoding="utf-8"))
    saved["parameters"]["r_hat"] = 1.2
    (tmp_path / "bad.json").write_text(json.dumps(saved))
    assert "not converged" in caselight("score", "--model", tmp_path / "bad.json").err


def test_men_who_fail_early_do_not_pull_the_typical_rise_down():
    """Failure is made to depend so much on the rise that a fit which ignores it is far off."""
    truth = simulate(500, seed=1).effects[:, 2]
    cohort = simulate(500, seed=1, other_log_hazard=1 + 2.5 * (truth - truth.mean()))
    found = sampler.sample(cohort.to_fit(), most_sweeps=200).trace
    assert found[..., PARAMETERS.index("mean_log_rise")].mean() == approx(truth.mean(), abs=0.05)
    assert found[..., PARAMETERS.index("dropout_log_rise")].mean() == approx(3.7, abs=0.8)


def test_sixty_men_with_few_failures_are_enough_to_converge():
    decipher = np.random.default_rng(11).uniform(0, 1, 60).round(2)
    men = simulate(60, 11, other_log_hazard=1 + 3 * (decipher - 0.5)).to_fit()
    assert sampler.sample(men, goal=(1.05, 100), most_sweeps=2000).reaches(1.05, 100)


def test_dated_values_need_the_treatments_date_unless_they_open_with_the_fall(caselight, tmp_path):
    def scored(values, *settings):
        days = (date(2020, 1, 1) + timedelta(round(365.25 * n / 4)) for n in range(len(values)))
        rows = "".join(f"{day},{value}\n" for day, value in zip(days, values, strict=True))
        (table := tmp_path / "psa.csv").write_text(f"date,psa\n{rows}")
        given = "--psa-history", table, "--set", "treatment=radiotherapy", *settings
        return caselight("score", "--model", "psa-trajectory", *given, "--json").json["scores"][0]

    assert scored(path())["values"]["nadir_years"] == approx(1.5, abs=0.05)
    assert scored(path()[7:])["missing"] == ["treatment_date"]
    watched_first = [8.8, 9.1, 9.5, 9.7, *path()]
    assert scored(watched_first)["missing"] == ["treatment_date"]
    dated = scored(watched_first, "--set", "treatment_date=2020-12-31")
    assert dated["values"]["nadir_years"] == approx(1.5, abs=0.05)


def test_a_sampler_that_has_not_converged_writes_no_model(caselight, tmp_path, monkeypatch):
    whole = sampler.sample
    monkeypatch.setattr(sampler, "sample", lambda men, *_: whole(men, most_sweeps=10))
    patients, psa = write_cohort(tmp_path, 100)
    out = tmp_path / "fit"
    result = caselight("fit", "psa-trajectory", patients, "--measurements", psa, "--out", out)
    assert result.status == 2
    assert "did not converge" in result.err
    assert not out.exists()


def test_a_cohorts_dates_hormones_and_zeros_are_read():
    dated = {"id": [1, 2], "treatment_date": ["2010-01-01"] * 2, "ADT": ["yes", "no"]}
    days = ["2011-01-01", "2010-07-02", "2020-01-01", "2011-01-01"]
    tests = table_of({"id": [1, 1, 1, 2], "date": days, "psa": [0, 2, 9, 1]})
    columns = dated | {"ADT start (months)": [24, 0]}
    cohort = Cohort.of(columns, Outcome(np.array([1, 0]), np.array([5, 5])), measurements=(tests,))
    men = cohort_series(cohort).men
    assert men[0].years == approx([0.5, 1], abs=0.01)
    assert [reading.text for reading in men[0].readings] == ["2", "<0.1"]
    assert hormone_starts(men).tolist() == [2, math.inf]
    for unclear in (dated, dated | {"ADT duration (months)": [6, 0]}):
        with pytest.raises(InputError, match="start of hormone therapy"):
            cohort_series(replace(cohort, table=table_of(unclear)))


def test_listing_the_models_loads_neither_torch_nor_numba():
    code = (
        "import sys, caselight_plugins.psa_trajectory as a, caselight_plugins.deep_survival as b;"
        "a.models(); b.models(); sys.exit(bool({'torch', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
