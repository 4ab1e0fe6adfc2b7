"""Rebuilds the demo's model: python -m caselight_plugins.psma_nodes.rebuild"""

from dataclasses import replace

import numpy as np

from caselight.models.cohort import Cohort
from caselight.models.saved import SavedModel, write_model
from caselight.stats.fits import expit
from caselight.stats.outcome import Outcome
from caselight_plugins.psma_nodes import SIMULATED_FILE
from caselight_plugins.psma_nodes.unfitted import SENSITIVITY, SPECIFICITY, PsmaNodes

TRUTH = {
    "intercept": -3.8,
    "biopsy_grade_group": 0.47,
    "psa_at_pet": 0.025,
    "psma_volume_ml": 0.045,
}
"""Set so that 23 % are positive and the AUC is 0.72, as the paper reports. They mean no more."""
_EQUIVOCAL_SHARE = 0.05


def simulated_cohort(count: int, seed: int = 0) -> Cohort:
    random = np.random.default_rng(seed)
    columns = {
        "biopsy_grade_group": random.choice(
            [1, 2, 3, 4, 5], count, p=[0.08, 0.2, 0.22, 0.28, 0.22]
        ),
        "psa_at_pet": random.lognormal(np.log(11), 0.75, count).round(1),
        "psma_volume_ml": random.lognormal(np.log(6), 1, count).clip(0, 200).round(2),
    }
    log_odds = sum((TRUTH[name] * values for name, values in columns.items()), np.zeros(count))
    positive = random.random(count) < expit(TRUTH["intercept"] + log_odds)
    called = random.random(count) < np.where(positive, SENSITIVITY, 1 - SPECIFICITY)
    columns["pet_n_status"] = np.where(random.random(count) < _EQUIVOCAL_SHARE, 0.5, called)
    return Cohort.of(columns, Outcome(positive), synthetic=True)


def rebuilt() -> SavedModel:
    saved = PsmaNodes().fit(simulated_cohort(2000)).model.saved
    card = replace(
        saved.card,
        title="Lymph nodes (PSMA ensemble, demo)",
        cohort=f"{saved.card.cohort} The share with positive nodes, the share of grade group 1 and "
        "the clinical model's AUC follow Muehlematter et al., and the report's accuracy follows "
        "van Bergen et al. Every other distribution and effect is made up.",
        licence="Apache-2.0.",
        limits="It shows what a fitted model looks like, says nothing about any patient, and "
        "refuses real cases.",
    )
    return replace(saved, card=card)


if __name__ == "__main__":
    write_model(rebuilt(), SIMULATED_FILE)
