import numpy as np
import pytest
from pytest import approx

from caselight.models.cohort import Cohort
from caselight.models.contract import Scan, Situation
from caselight.models.discovery import find_model, find_trainable
from caselight.models.training import Definition, Options
from caselight.models.typed import score_values
from caselight.stats.fits import expit
from caselight.stats.outcome import Outcome
from caselight_plugins.psma_nodes.fitting import matched_threshold
from caselight_plugins.psma_nodes.rebuild import TRUTH, rebuilt, simulated_cohort


@pytest.mark.parametrize(
    ("prior", "positive", "negative"),
    [(0.05, 0.355, 0.028), (0.2, 0.723, 0.121), (0.5, 0.913, 0.354)],
)
def test_the_report_updates_the_prior(prior, positive, negative):
    def update(report):
        return score_values(find_model("psma-nodes"), {"mskcc_risk": prior, "pet_n_status": report})

    assert [update(r).values["risk"] for r in (1, 0)] == approx([positive, negative], abs=5e-4)
    assert "equivocal" in update(0.5).reason


def test_a_fit_recovers_known_coefficients():
    fit = find_trainable("psma-nodes").fit(simulated_cohort(8000, seed=1))
    found = {row["name"]: row for row in fit.validation["terms"] if row["model"] == "clinical_pet"}
    for name, known in TRUTH.items():
        assert abs(found[name]["coef"] - known) < 3 * found[name]["se"] < abs(known)
    aucs = {name: each["auc"] for name, each in fit.validation["models"].items()}
    assert aucs["clinical_pet"] == approx(0.72, abs=0.02) and aucs["ensemble"] > 0.78


def test_a_report_that_is_noise_gets_no_weight():
    cohort = simulated_cohort(6000)
    columns = {name: cohort.table.numbers(name) for name in cohort.table.columns}
    np.random.default_rng(0).shuffle(columns["pet_n_status"])
    fit = find_trainable("psma-nodes").fit(Cohort.of(columns, cohort.outcome))
    assert fit.validation["weight"] > 0.95


def test_17_percent_belongs_to_the_ensemble_on_psma_11():
    def fitted(**extra):
        return find_trainable("psma-nodes").fit(simulated_cohort(80), Options(extra=extra))

    assert fitted().threshold == 0.17
    for other in (fitted(headline="clinical_pet"), fitted(tracer="F-18 PSMA-1007")):
        assert other.threshold == other.validation["matched_threshold"] != 0.17


def test_the_matched_threshold_spares_and_misses_what_briganti_did():
    risk = np.repeat([0.05, 0.245, 0.05, 0.245, 0.255, 0.6], [300, 331, 10, 14, 169, 176])
    status = np.repeat([0, 0, 1, 1, 0, 1], [300, 331, 10, 14, 169, 176])
    assert matched_threshold(risk, Outcome(status)) == 0.25


def test_the_ensemble_can_be_typed_and_keeps_to_its_tracer():
    typed = {**TRUTH, "report_intercept": -2.0, "pet_n_status": 3.0, "weight": 0.4}
    model = find_trainable("psma-nodes").define(Definition(typed))
    man = {"biopsy_grade_group": 4, "psa_at_pet": 20, "psma_volume_ml": 10, "pet_n_status": 0.5}
    expected = expit(np.array([-3.8 + 1.88 + 0.5 + 0.45, -0.5])) @ [0.4, 0.6]
    found = score_values(model, man)
    assert (found.values["risk"], found.prediction.threshold) == (approx(expected), 0.17)
    assert "PSMA-1007" in model.why_not(Situation(scans=(Scan("Pre", "F-18 PSMA-1007"),)))


def test_the_script_rebuilds_the_bundled_model():
    bundled, again = find_model("psma-nodes-simulated").saved, rebuilt()
    assert again.card == bundled.card
    for name in ("clinical_pet", "report", "with_report"):
        assert again.parameters[name]["coefficients"] == approx(
            bundled.parameters[name]["coefficients"]
        )
