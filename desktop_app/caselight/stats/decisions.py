"""Net benefit (Vickers and Elkin 2006), and who is spared and who is missed at each threshold."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.accuracy import require_probabilities
from caselight.stats.curves import observed_risk
from caselight.stats.outcome import Outcome

THRESHOLDS = tuple(percent / 100 for percent in range(1, 100))


@dataclass(frozen=True, slots=True)
class Decision:
    """Treating those at or above the threshold. Under censoring, event counts are estimates."""

    threshold: float
    treated: int
    spared: int
    found: float
    missed: float
    treat_all: float

    @property
    def net_benefit(self) -> float:
        harm = (self.treated - self.found) * self.threshold / (1 - self.threshold)
        return (self.found - harm) / (self.treated + self.spared)

    @property
    def spared_share(self) -> float:
        return self.spared / (self.treated + self.spared)

    @property
    def missed_share(self) -> float:
        """Of all events: one minus the sensitivity."""
        return _share(self.missed, self.missed + self.found)

    @property
    def specificity(self) -> float:
        rightly_spared = self.spared - self.missed
        return _share(rightly_spared, rightly_spared + self.treated - self.found)

    @property
    def risk_if_treated(self) -> float:
        """The positive predictive value."""
        return _share(self.found, self.treated)

    @property
    def risk_if_spared(self) -> float:
        return _share(self.missed, self.spared)


def decision_curve(
    risk: Array,
    outcome: Outcome,
    horizon: float | None = None,
    thresholds: Iterable[float] = THRESHOLDS,
) -> tuple[Decision, ...]:
    risk = require_probabilities(risk)
    outcome.require_horizon(horizon)
    overall = observed_risk(outcome, horizon).value

    def events(group: Outcome) -> float:
        if horizon is None or not len(group):
            return group.events
        return len(group) * observed_risk(group, horizon).value

    def decide(threshold: float) -> Decision:
        if not 0 <= threshold < 1:
            raise InputError(f"The threshold {threshold:g} is not a risk. For 17 % write 0.17.")
        treated, spared = outcome[risk >= threshold], outcome[risk < threshold]
        treat_all = overall - (1 - overall) * threshold / (1 - threshold)
        return Decision(
            threshold, len(treated), len(spared), events(treated), events(spared), treat_all
        )

    return tuple(map(decide, thresholds))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
