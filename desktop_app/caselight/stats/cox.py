"""Cox regression, and the test of proportional hazards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from caselight.runtime.arrays import Array
from caselight.stats.curves import kaplan_meier
from caselight.stats.estimates import Significance
from caselight.stats.fine_gray import subdistribution
from caselight.stats.fits import HazardFit
from caselight.stats.outcome import Outcome
from caselight.stats.partial_likelihood import Hazards, RiskSets, Stratum, Ties, fit_hazards


@dataclass(frozen=True, slots=True, eq=False)
class Proportionality:
    """A small p says that an effect changes with time."""

    terms: Mapping[str, Significance]
    overall: Significance


def fit_cox(
    x: Array,
    outcome: Outcome,
    names: Sequence[str] | None = None,
    *,
    strata: Array | None = None,
    ties: Ties = "efron",
    ridge: float = 0.0,
) -> HazardFit:
    """Competing events are censored, which gives cause-specific hazards.

    For time-dependent covariates give a row per interval, with ``outcome.start``.
    ``ridge`` is the precision of a normal prior on each coefficient per standard deviation.
    """
    outcome.require_events()
    return fit_hazards(x, names, _strata(outcome, strata, ties), "cox", ridge)


def schoenfeld_test(
    fit: HazardFit,
    x: Array,
    outcome: Outcome,
    *,
    strata: Array | None = None,
    ties: Ties = "efron",
    transform: Literal["km", "identity"] = "km",
) -> Proportionality:
    """The exact score test of Grambsch and Therneau, on the data that ``fit`` came from."""
    groups = _strata(outcome, strata, ties) if fit.method == "cox" else [subdistribution(outcome)]
    x = np.reshape(x, (len(outcome), -1))
    spreads = x.std(axis=0)
    scaled = (x - fit.means) / spreads
    parts = [Hazards(group.sets, scaled[group.rows], fit.coef * spreads) for group in groups]
    times = np.concatenate([part.sets.event_times for part in parts])
    clock = 1 - kaplan_meier(outcome).before(times) if transform == "km" else times
    clock = clock - clock.mean()
    clocks = np.split(clock, np.cumsum([len(part.jump) for part in parts])[:-1])
    plain, crossed, squared = (
        np.sum([part.information(g**power) for part, g in zip(parts, clocks, strict=True)], axis=0)
        for power in range(3)
    )
    residuals = np.concatenate([part.schoenfeld for part in parts])
    score, variance = clock @ residuals, squared - crossed @ np.linalg.solve(plain, crossed)
    with np.errstate(all="ignore"):
        each = score**2 / np.diag(variance)
    return Proportionality(
        {name: Significance.chi_squared(each[n], 1) for n, name in enumerate(fit.names)},
        Significance.chi_squared(score @ np.linalg.pinv(variance) @ score, len(score)),
    )


def _strata(outcome: Outcome, labels: Array | None, ties: Ties) -> list[Stratum]:
    if labels is None:
        return [Stratum("", np.arange(len(outcome)), RiskSets(outcome, ties))]
    names, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    return [
        Stratum(str(name), rows, RiskSets(outcome[rows], ties))
        for name, rows in zip(names, members, strict=True)
    ]
