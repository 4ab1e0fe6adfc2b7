import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from tests.stats.test_tied_cohort import COHORT, EXPECTED


@pytest.fixture
def regress(caselight, tmp_path):
    frame = COHORT.assign(
        y=np.where(COHORT.status == 1, "yes", "no"),
        dirty=["high", *COHORT.a[1:]],
        twice=2 * COHORT.a,
        same=7,
        nearly=COHORT.a + COHORT.other / 10,
        stage=np.where(COHORT.a > 0, np.tile(["pT3a", "T3A", "pt3a"], 40), "T2"),
        gleason=np.where(COHORT.b > 0, np.tile(["4+3", "7 (4+3)"], 60), "3 + 4"),
        never=(COHORT.status == 0) * 1,
    )
    frame.to_csv(tmp_path / "men.csv", index=False)
    return lambda options, *more: caselight(
        "regress", tmp_path / "men.csv", *options.split(), *more
    )


def column(found, key):
    return [term[key] for term in found["terms"]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fine_gray", "--method fine-gray"),
        ("strata", "--method cox --strata site"),
        ("strata_intervals", "--method cox --strata site --start start"),
    ],
)
def test_matches_r_with_terms_in_the_order_given(regress, name, options):
    found = regress(f"{options} --time time --outcome status --covariates b,a --json").json
    assert (found["n"], found["events"]) == (120, (COHORT.status == 1).sum())
    assert column(found, "name") == ["b", "a"]
    assert column(found, "coef")[::-1] + column(found, "se")[::-1] == approx(EXPECTED[name][:4])


def test_categories_logs_and_interactions_match_statsmodels(regress):
    options = "--method logistic --outcome y --covariates site,log(other),a,a:b --reference site=b"
    found = regress(options, "--json").json
    formula = "y ~ C(site, Treatment('B')) + np.log(other) + a + a:b"
    peer = smf.logit(formula, COHORT.assign(y=(COHORT.status == 1) * 1)).fit(disp=0)
    assert column(found, "name") == ["site=A", "site=C", "log(other)", "a", "a:b"]
    assert [found["intercept"]["coef"], *column(found, "coef")] == approx(peer.params.tolist())
    assert column(found, "p") == approx(peer.pvalues.tolist()[1:])
    assert "site=A vs B" in regress(options).out


def test_spellings_of_one_stage_or_grade_are_one_category(regress):
    found = regress("--method logistic --outcome y --covariates stage,gleason --json").json
    assert column(found, "name") == ["stage=pT3a", "gleason=4+3"]


def test_near_collinearity_is_fitted_and_said(regress):
    done = regress("--method logistic --outcome y --covariates a,b,nearly")
    assert "Nearly collinear, so unstable (VIF over 10): a, nearly." in done.out


def test_per_sd_scales_the_coefficient(regress):
    options = "--method cox --time time --outcome status --covariates a --json"
    plain, scaled = (column(regress(options, *more).json, "coef")[0] for more in ([], ["--per-sd"]))
    assert scaled == approx(plain * COHORT.a.std())


def test_separation_is_penalised_and_said(regress):
    found = regress("--method logistic --outcome y --covariates never --json").json
    assert found["firth"] and "Firth" in found["notes"][0]
    assert -10 < found["terms"][0]["coef"] < 0


def test_out_holds_the_table_the_forest_and_linearity(regress, tmp_path):
    options = "--method fine-gray --time time --outcome status --covariates spline(a),site --out"
    assert regress(options, tmp_path / "out").status == 0
    names = {path.stem for path in (tmp_path / "out").iterdir()}
    assert names == {"regression", "forest", "linearity-a"}


@pytest.mark.parametrize(
    ("covariates", "cause"),
    [
        ("a,same", "same is constant"),
        ("a,b,twice", "twice is collinear with a:"),
        ("a,never", "did not converge: the coefficient of never"),
        ("dirty", '"high" is not a number'),
        ("log(a)", "has no logarithm"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(regress, covariates, cause):
    done = regress(f"--method cox --time time --outcome status --covariates {covariates}")
    assert done.status == 2 and cause in done.err and "men.csv" in done.err
