"""Fine and Gray's (1999) regression of the subdistribution hazard."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from caselight.runtime.arrays import Array
from caselight.stats.curves import Counts, kaplan_meier
from caselight.stats.fits import HazardFit
from caselight.stats.outcome import CENSORED, Outcome
from caselight.stats.partial_likelihood import (
    Hazards,
    RiskSets,
    Stratum,
    fit_hazards,
    sum_before,
    sum_by,
    sum_from,
)


def fit_fine_gray(x: Array, outcome: Outcome, names: Sequence[str] | None = None) -> HazardFit:
    """Breslow ties, and a sandwich variance that allows for the estimated censoring weights."""
    outcome.require_events()
    scores = partial(_score_shares, outcome)
    return fit_hazards(x, names, [subdistribution(outcome)], "fine-gray", scores=scores)


def subdistribution(outcome: Outcome) -> Stratum:
    outcome.require_whole_follow_up()
    uncensored = kaplan_meier(Outcome(outcome.status == CENSORED, outcome.times))
    return Stratum("", np.arange(len(outcome)), RiskSets(outcome, "breslow", uncensored.before))


def _score_shares(outcome: Outcome, hazards: Hazards) -> Array:
    """The paper's η + ψ. Its q(u) factors into sums over rows before u and events from u on."""
    assert hazards.sets.lingering is not None
    by_row, by_event = hazards.sets.lingering
    counts = Counts.of(outcome)
    weight = by_row * hazards.ratio
    rows = sum_by(counts.slot, np.column_stack([weight, weight * hazards.x]), len(counts.times))
    earlier = sum_before(rows)[:-1]
    jump = by_event * hazards.jump
    later = sum_from(np.column_stack([jump, jump * hazards.mean]))
    later = later[np.searchsorted(hazards.sets.event_times, counts.times)]
    q = earlier[:, 1:] * later[:, :1] - earlier[:, :1] * later[:, 1:]
    return np.asarray(hazards.score_residuals() + counts.censoring_integral(q, outcome))
