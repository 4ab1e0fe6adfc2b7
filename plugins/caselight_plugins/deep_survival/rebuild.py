"""Trains the bundled model on simulated men: python -m caselight_plugins.deep_survival.rebuild"""

from dataclasses import replace

import numpy as np

from caselight.models.saved import write_model
from caselight.models.training import Options
from caselight.runtime.progress import SILENT
from caselight_plugins.deep_survival import SIMULATED_FILE
from caselight_plugins.deep_survival.fitting import fit_network
from caselight_plugins.psa_trajectory.simulation import as_cohort, simulate

MEN = 2384
# The middle, spread and range of each score, and the share of men who have it.
_SCORES = {
    "decipher": (0.5, 0.18, (0, 1), 0.7),
    "oncotype_gps": (30, 12, (0, 100), 0.3),
    "prolaris": (3.5, 0.9, (0, 10), 0.3),
}


def main() -> None:
    random = np.random.default_rng(1)
    aggression = random.standard_normal(MEN)
    columns = {}
    for name, (middle, spread, limits, share) in _SCORES.items():
        score = middle + spread * (0.8 * aggression + 0.6 * random.standard_normal(MEN))
        columns[name] = np.where(random.random(MEN) < share, score.clip(*limits).round(2), np.nan)
    men = simulate(MEN, seed=2, other_log_hazard=0.6 * aggression)
    cohort = replace(as_cohort(men, columns), endpoint="metastasis")
    choices = {"encoder": "lstm", "landmark": "", "scores": "", "subgroup": ""}
    saved = fit_network(cohort, Options(), choices, SILENT).model.saved
    card = replace(
        saved.card,
        licence="Apache-2.0.",
        limits=f"It learned a simulation, and says nothing of real men. {saved.card.limits}",
    )
    write_model(replace(saved, card=card, roster=None), SIMULATED_FILE)
    print(card.performance)


if __name__ == "__main__":
    main()
