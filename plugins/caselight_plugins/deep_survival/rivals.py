"""The models that the network is compared with, and the comparison."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.accuracy import auc, brier
from caselight.stats.calibration import calibration
from caselight.stats.concordance import harrell_c
from caselight.stats.cox import fit_cox
from caselight.stats.outcome import Outcome
from caselight_plugins.deep_survival.network import Network
from caselight_plugins.deep_survival.training import Stack, varying

COX, PLAIN, FOREST = "landmark-cox", "plain-deepsurv", "survival-forest"


def has_forest() -> bool:
    return find_spec("sksurv") is not None


def summary_risks(
    network: Network, training: Stack, tested: Stack, horizons: Sequence[float], seed: int
) -> dict[str, Array]:
    """From the last level, the slope and the scores of those at one landmark."""
    known, new = (network.summaries_of(stack.histories) for stack in (training, tested))
    known, new = known[:, varying(known)], new[:, varying(known)]
    cox = fit_cox(known, training.outcome, ridge=0.5)
    within = np.minimum(horizons, training.outcome.times.max())
    risks = {COX: np.column_stack([cox.risk(new, years) for years in within])}
    if has_forest():
        from sksurv.ensemble import RandomSurvivalForest
        from sksurv.util import Surv

        forest = RandomSurvivalForest(100, min_samples_leaf=15, random_state=seed)
        forest.fit(known, Surv.from_arrays(training.outcome.happened, training.outcome.times))
        survival = np.c_[
            np.ones(len(new)), forest.predict_survival_function(new, return_array=True)
        ]
        risks[FOREST] = 1 - survival[:, np.searchsorted(forest.unique_times_, horizons, "right")]
    return risks


def comparison(
    risks: Mapping[str, Array], outcome: Outcome, horizons: Sequence[float]
) -> list[dict[str, Any]]:
    """A row for each model and horizon. A measure that the follow-up cannot give is left out."""
    rows = []
    for name, by_horizon in risks.items():
        for years, risk in zip(horizons, np.clip(by_horizon, 0, 1).T, strict=True):
            c = harrell_c(risk, outcome).c
            row: dict[str, Any] = {"model": name, "horizon_years": years}
            row |= {"c": c.value, "c_lower": c.low, "c_upper": c.high}
            row |= dict.fromkeys(("auc", "brier", "observed_over_expected", "calibration_slope"))
            with suppress(InputError):
                row["auc"] = auc(risk, outcome, years).value
                row["brier"] = brier(risk, outcome, years).value
                calibrated = calibration(risk, outcome, years)
                row["observed_over_expected"] = calibrated.observed_over_expected
                row["calibration_slope"] = calibrated.slope.value
            rows.append(row)
    return rows
