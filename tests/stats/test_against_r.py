"""Every entry of the reference statistics, which R computed on public cohorts."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from caselight.stats import accuracy, group_tests
from caselight.stats.calibration import calibration
from caselight.stats.concordance import harrell_c, uno_c
from caselight.stats.cox import fit_cox, schoenfeld_test
from caselight.stats.curve_tests import gray_test, log_rank
from caselight.stats.curves import (
    cumulative_incidence,
    kaplan_meier,
    numbers_at_risk,
    observed_risk,
)
from caselight.stats.decisions import decision_curve
from caselight.stats.fine_gray import fit_fine_gray
from caselight.stats.logistic import fit_logistic
from caselight.stats.outcome import Outcome
from tests.conftest import SHARED

FILES = sorted((SHARED / "reference/statistics").glob("*.json"))
ENTRIES = [entry for path in FILES for entry in json.loads(path.read_text())["entries"]]
FILTERS = {
    "all": "index >= 0",
    "sample_type": "sample_type == 'primary'",
    "nomogram_lni_pct": "nomogram_lni_pct > 0",
    "nomogram_ece_pct": "nomogram_ece_pct > 0",
    "path_grade_group": "path_grade_group >= 3",
}
FITTED = ("glm", "coxph", "cox.zph", "survfit.coxph", "crr", "val.prob")


class Study:
    def __init__(self, entry):
        self.options, self.expected = entry["options"], entry["result"]
        raw = pd.read_csv(SHARED / entry["data_file"])
        raw = raw.query(FILTERS[entry["row_filter"].split()[0]])
        self.data = pd.DataFrame(
            {name: self._variable(raw, formula) for name, formula in entry["variables"].items()}
        ).dropna()
        assert len(self.data) == entry["n"]
        if "inputs_file" in entry:
            self.data = pd.read_csv(SHARED / entry["inputs_file"])
        if "y" in self.data:
            self.outcome = Outcome(self["y"])
        elif "stop" in self.data:
            self.outcome = Outcome(self["death"], self["stop"], self["start"])
        else:
            self.outcome = Outcome(self["status"], self["time"])
        self.names = self.options.get("covariates", [])
        self.x = np.array([self[name] for name in self.names]).T
        self.horizon = self.options.get("horizon")

    @staticmethod
    def _variable(raw, formula):
        used = [
            column
            for column in raw
            if column in formula.replace("(", " ").replace(")", " ").split()
        ]
        value = sum(raw.eval(part).astype(float) for part in formula.split(" + "))
        return value.where(raw[used].notna().all(axis=1))

    def __getitem__(self, name):
        return self.data[name.split("_times_")].to_numpy().prod(axis=1)

    def cause(self, code):
        swapped = Outcome(np.array([0, 2, 1])[self.outcome.status], self.outcome.time)
        return self.outcome if code == 1 else swapped

    def group(self, label):
        return np.isclose(self["group"], float(label)) if label != "all" else self["time"] >= 0

    def risks(self, fit):
        profiles = np.array([list(each.values()) for each in self.expected["profiles"]])
        return np.array([fit.risk(profiles, time) for time in self.expected["times"]]).T


def coefficients(fit):
    return {
        "coef": dict(zip(fit.names, fit.coef, strict=True)),
        "se": dict(zip(fit.names, fit.se, strict=True)),
    }


def spread(estimate):
    return {"se": estimate.se, "lower": estimate.low, "upper": estimate.high, "p": estimate.p}


def chi(test):
    return {"chisq": test.statistic, "df": test.df, "p": test.p}


def coxph(s):
    fit = fit_cox(s.x, s.outcome, s.names, ties=s.options["ties"])
    return coefficients(fit) | {
        "events": fit.events,
        "loglik": fit.log_likelihood,
        "loglik_null": fit.null_log_likelihood,
        "score_chisq": fit.score_statistic,
        "wald_chisq": fit.wald(s.names).statistic,
    }


def cox_zph(s):
    fit = fit_cox(s.x, s.outcome, s.names)
    found = schoenfeld_test(fit, s.x, s.outcome, transform=s.options["transform"])
    tests = {**found.terms, "GLOBAL": found.overall}
    return {key: {name: chi(test)[key] for name, test in tests.items()} for key in s.expected}


def survfit_coxph(s):
    return {"survival_by_profile": 1 - s.risks(fit_cox(s.x, s.outcome))}


def survfit(s):
    def describe(outcome, times):
        log, log_log = kaplan_meier(outcome, "log"), kaplan_meier(outcome)
        table = [
            {
                "at_risk": numbers_at_risk(outcome, time),
                "survival": log.at(time).value,
                "se": log.at(time).se,
                "lower_log": log.at(time).low,
                "upper_log": log.at(time).high,
                "lower_loglog": log_log.at(time).low,
                "upper_loglog": log_log.at(time).high,
            }
            for time in times
        ]
        return {"n": len(outcome), "median": log.median, "table": table}

    return {
        key: describe(s.outcome[s.group(key.split("_")[-1])], [r["time"] for r in group["table"]])
        for key, group in s.expected.items()
    }


def survdiff(s):
    found = log_rank(s.outcome, s["group"])
    return chi(found.test) | {"observed": found.observed, "expected": found.expected}


def concordance(s):
    limit = s.options.get("ymax")
    found = uno_c(s["risk"], s.outcome, limit) if limit else harrell_c(s["risk"], s.outcome)
    counts = {"concordant": found.concordant, "discordant": found.discordant, "tied.x": found.tied}
    counts |= {"tied.y": found.tied_in_time, "tied.xy": found.tied_in_both}
    return {"c": found.c.value, "se": found.c.se, "counts": counts}


def score(s):
    at = (s.outcome, s.horizon)
    models = [s[name] for name in s.options["predictions"]]
    with_null = [np.full(len(s.outcome), observed_risk(*at).value), *models]

    def row(name, estimate, **more):
        return {name: estimate.value, **spread(estimate), **more}

    return {
        "auc": [row("AUC", accuracy.auc(risk, *at)) for risk in models],
        "brier": [
            row("Brier", accuracy.brier(r, *at), IPA=accuracy.ipa(r, *at)) for r in with_null
        ],
        "auc_contrasts": [
            row("delta.AUC", accuracy.auc_difference(b, a, *at)) for a, b in combinations(models, 2)
        ],
        "brier_contrasts": [
            row("delta.Brier", accuracy.brier_difference(b, a, *at))
            for a, b in combinations(with_null, 2)
        ],
    }


def net_benefit(s):
    thresholds = [row["threshold"] for row in (s.expected["curve"] if s.horizon else s.expected)]
    curve = [
        {
            "n_positive": d.treated,
            "risk_in_positive": d.risk_if_treated if d.treated else 0,
            "tp": d.found,
            "fp": d.treated - d.found,
            "net_benefit": d.net_benefit,
            "treat_all": d.treat_all,
        }
        for d in decision_curve(s["risk"], s.outcome, s.horizon, thresholds)
    ]
    if not s.horizon:
        return curve
    found = calibration(s["risk"], s.outcome, s.horizon)
    return {
        "curve": curve,
        "observed_risk": found.observed,
        "mean_predicted": found.expected,
        "observed_over_expected": found.observed_over_expected,
    }


def crr(s):
    fit = fit_fine_gray(s.x, s.cause(s.options["failcode"]), s.names)
    return coefficients(fit) | {
        "wald_p": {name: fit.term(name).p for name in s.names},
        "covariance": fit.covariance,
        "pseudo_loglik": fit.log_likelihood,
        "pseudo_loglik_null": fit.null_log_likelihood,
        "cif_by_profile": s.risks(fit) if "profiles" in s.expected else None,
    }


def cuminc(s):
    if "rho" in s.options:
        return [chi(gray_test(s.cause(row["cause"]), s["group"])) for row in s.expected]
    found = {}
    for key in s.expected.keys() - {"times"}:
        _, label, _, cause = key.split("_")
        curve = cumulative_incidence(s.cause(int(cause))[s.group(label)])
        points = [curve.at(time) for time in s.expected["times"]]
        found[key] = {"cif": [p.value for p in points], "variance": [p.se**2 for p in points]}
    return found


def glm(s):
    if s.names:
        fit = fit_logistic(s.x, s["y"], s.names)
        return coefficients(fit) | {
            "events": fit.events,
            "loglik": fit.log_likelihood,
            "null_deviance": -2 * fit.null_log_likelihood,
            "aic": fit.aic,
        }
    found = calibration(s["risk"], s.outcome)
    terms = {
        "in_the_large": found.in_the_large,
        "joint_intercept": found.intercept,
        "slope": found.slope,
    }
    return (
        {name: term.value for name, term in terms.items()}
        | {f"{name}_se": term.se for name, term in terms.items()}
        | {"observed_over_expected": found.observed_over_expected}
    )


def val_prob(s):
    found = calibration(s["risk"], s.outcome)
    # rms ranks the risks in bins of 0.0002. The exact AUC has its own entry.
    bins = np.floor(5000 * s["risk"])
    return dict(zip(("eavg", "e90", "emax"), found.errors, strict=True)) | {
        "c": accuracy.auc(bins, s.outcome).value,
        "brier": accuracy.brier(s["risk"], s.outcome).value,
        "intercept": found.intercept.value,
        "slope": found.slope.value,
        "spiegelhalter_z": found.spiegelhalter.statistic,
        "spiegelhalter_p": found.spiegelhalter.p,
        "nagelkerke_r2": found.nagelkerke_r2,
    }


def ci_auc(s):
    found = accuracy.auc(s[s.options["marker"]], s.outcome)
    return spread(found) | {"events": s.outcome.events, "auc": found.value, "variance": found.se**2}


def roc_test(s):
    markers = [s[name] for name in s.options["markers"]]
    found = accuracy.auc_difference(*markers, s.outcome)
    return {
        "auc": [accuracy.auc(marker, s.outcome).value for marker in markers],
        "z": found.value / found.se,
        "p": found.p,
        "difference_ci": [found.low, found.high],
    }


def wilcox_test(s):
    if s.options.get("paired"):
        found = group_tests.signed_rank(s[s.options["first"]], s[s.options["second"]])
        return {"v": found.statistic, "p": found.p}
    groups = [s[s.options["marker"]][s["y"] == y] for y in (1, 0)]
    return {
        "w": group_tests.rank_sum(*groups).statistic,
        "p_continuity_corrected": group_tests.rank_sum(*groups, exact=False).p,
        "p_uncorrected": group_tests.rank_sum(*groups, exact=False, continuity=False).p,
        "p_exact": group_tests.rank_sum(*groups).p,
    }


# Keys that label a result or describe R's own working.
LABELS = {"time", "times", "profiles", "groups", "model", "reference", "threshold", "cause"}
LABELS |= {"written_out_formula_minus_result", "remaining_newton_step"}


def differences(found, expected, path=""):
    if isinstance(expected, dict):
        for key in expected.keys() - LABELS:
            yield from differences(found[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif expected is not None:
        yield path, abs(found - expected)
    elif path.endswith("median"):
        yield path, 0 if np.isnan(found) else np.inf


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["id"])
def test_matches_r(entry):
    function = entry["r_function"].split("::")[1]
    compute = (
        net_benefit if "formula" in function else globals()[function.replace(".", "_").lower()]
    )
    tolerance = 1e-6 if function in FITTED else 1e-9
    errors = dict(differences(compute(Study(entry)), entry["result"]))
    assert errors
    assert {path: error for path, error in errors.items() if not error <= tolerance} == {}
