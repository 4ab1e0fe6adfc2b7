"""Simulated men, saved as the two tables that a user would bring."""

import numpy as np
import pandas as pd

from caselight_plugins.psa_trajectory.simulation import simulate


def write_cohort(folder, count, seed=0):
    decipher = np.random.default_rng(seed).uniform(0, 1, count).round(2)
    men = simulate(count, seed, other_log_hazard=1 + 3 * (decipher - 0.5))
    patients = {
        "patient_id": range(count),
        "event": men.outcome.status,
        "years": men.outcome.times,
        "hormone_years": [man.hormones_years for man in men.men],
        "high_grade": men.high_grade.astype(int),
        "decipher": np.where(np.arange(count) % 4, decipher, np.nan),
    }
    tests = [(n, r.years, r.text) for n, man in enumerate(men.men) for r in man.readings]
    paths = folder / "patients.csv", folder / "psa.csv"
    pd.DataFrame(patients).to_csv(paths[0], index=False)
    pd.DataFrame(tests, columns=["patient_id", "years", "psa"]).to_csv(paths[1], index=False)
    return paths
