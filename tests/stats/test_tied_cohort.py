"""Strata, late entry and heavy ties, against what R gave for the cohort in tied/."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from caselight.stats import accuracy, design, group_tests
from caselight.stats.calibration import calibration
from caselight.stats.concordance import uno_c
from caselight.stats.cox import fit_cox, schoenfeld_test
from caselight.stats.curve_tests import gray_test, log_rank
from caselight.stats.curves import cumulative_incidence
from caselight.stats.fine_gray import fit_fine_gray
from caselight.stats.outcome import Outcome

FOLDER = Path(__file__).parent / "tied"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
COHORT = pd.read_csv(FOLDER / "cohort.csv")
time, start, status, a, b, site, risk, other = (COHORT[name].to_numpy() for name in COHORT)
x, outcome, y = np.column_stack([a, b]), Outcome(status, time), status == 1


def cox(outcome):
    fit = fit_cox(x, outcome, strata=site)
    shifts = schoenfeld_test(fit, x, outcome, strata=site)
    return [*fit.coef, *fit.se, *(t.statistic for t in (*shifts.terms.values(), shifts.overall))]


def with_se(*estimates):
    return [e.value for e in estimates] + [e.se for e in estimates]


def incidence():
    points = [cumulative_incidence(outcome).at(t) for t in (1, 5, 12)]
    return [p.value for p in points] + [p.se**2 for p in points]


def inflation():
    terms = [design.numeric("a", a), design.categorical("site", site), design.numeric("r", risk)]
    return [design.variance_inflation(terms)[name] for name in ("site", "a")]


COMPUTED = {
    "strata": lambda: cox(outcome),
    "strata_intervals": lambda: cox(Outcome(status, time, start)),
    "fine_gray": lambda: with_se(*map(fit_fine_gray(x, outcome, "ab").term, "ab")),
    "gray": lambda: [gray_test(outcome, site).statistic],
    "log_rank": lambda: [log_rank(outcome, site).test.statistic],
    "incidence": incidence,
    "auc": lambda: [
        *with_se(accuracy.auc(risk, outcome, 5)),
        accuracy.auc_difference(risk, other, outcome, 5).se,
    ],
    "brier": lambda: with_se(accuracy.brier(risk, outcome, 5)),
    "uno": lambda: with_se(uno_c(risk, outcome, 5).c),
    "lowess": lambda: calibration(risk, Outcome(y)).smoothed,
    "spline": lambda: design.spline("b", b, np.array([-1.5, -0.3, 0.4, 1.6])).x[:5, 1:].T.ravel(),
    "inflation": inflation,
    "t": lambda: [group_tests.t_test(b[y], b[~y]).p],
    "chi_squared": lambda: [
        group_tests.chi_squared(pd.crosstab(groups, y).to_numpy()).p for groups in (site, a > 0)
    ],
    "q": lambda: group_tests.false_discovery_rates(other[:8] / 5),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_matches_r(name):
    assert list(COMPUTED[name]()) == pytest.approx(EXPECTED[name], abs=1e-8)
