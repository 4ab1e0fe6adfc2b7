"""Kaplan–Meier survival and Aalen–Johansen cumulative incidence."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from caselight.runtime.arrays import Array
from caselight.stats.estimates import Z95, Estimate
from caselight.stats.outcome import CENSORED, COMPETING, EVENT, Outcome


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """Zero where the denominator is, as when nobody is left at risk."""
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def previous(values: Array, first: float) -> Array:
    """Each step's value just before its time. Time runs along the last axis."""
    return np.concatenate([np.full((*values.shape[:-1], 1), first), values[..., :-1]], axis=-1)


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    """What happened at each distinct time. ``slot`` is each row's place among the times."""

    times: Array
    slot: Array
    at_risk: Array
    events: Array
    competing: Array
    censored: Array

    @classmethod
    def of(cls, outcome: Outcome, times: Array | None = None) -> "Counts":
        times = np.unique(outcome.times) if times is None else times
        slot = np.searchsorted(times, outcome.times)
        events, competing, censored = (
            np.bincount(slot, outcome.status == status, len(times))
            for status in (EVENT, COMPETING, CENSORED)
        )
        return cls(times, slot, numbers_at_risk(outcome, times), events, competing, censored)

    @property
    def event_free(self) -> Array:
        return np.cumprod(1 - ratio(self.events + self.competing, self.at_risk))

    @property
    def incidence(self) -> Array:
        return np.cumsum(previous(self.event_free, 1) * ratio(self.events, self.at_risk))

    def censoring_integral(self, values: Array, outcome: Outcome) -> Array:
        """Per row, the integral of values / at risk against its censoring martingale."""
        share = values / self.at_risk[:, None]
        expected = np.cumsum(share * (self.censored / self.at_risk)[:, None], axis=0)
        observed = (outcome.status == CENSORED)[:, None] * share[self.slot]
        return np.asarray(observed - expected[self.slot])


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """A step function of time with its pointwise 95 % interval. It begins at ``initial``."""

    times: Array
    values: Array
    variance: Array
    low: Array
    high: Array
    initial: float

    def at(self, time: float) -> Estimate:
        """The last value is carried past the end of follow-up."""
        index = np.searchsorted(self.times, time, side="right") - 1
        if index < 0:
            return Estimate(self.initial, 0.0, self.initial, self.initial)
        parts = (self.values, np.sqrt(self.variance), self.low, self.high)
        return Estimate(*(float(part[index]) for part in parts))

    def before(self, times: Array) -> Array:
        return np.asarray(np.r_[self.initial, self.values][np.searchsorted(self.times, times)])

    @property
    def median(self) -> float:
        """When it passes one half: midway along any stretch at exactly one half. NaN if never."""
        beyond = (self.values - 0.5) * (-1 if self.initial else 1)
        reached, passed = self.times[beyond > -1e-9], self.times[beyond > 1e-9]
        if not len(reached):
            return math.nan
        return float(reached[0] + (passed[0] if len(passed) else self.times[-1])) / 2


def numbers_at_risk(outcome: Outcome, times: Array) -> Array:
    begun = len(outcome) if outcome.start is None else np.sort(outcome.start).searchsorted(times)
    return np.asarray(begun - np.sort(outcome.times).searchsorted(times), dtype=float)


def kaplan_meier(outcome: Outcome, interval: Literal["log-log", "log"] = "log-log") -> Curve:
    """Survival with Greenwood's variance. Competing events are censored."""
    counts = Counts.of(outcome)
    survival = np.cumprod(1 - counts.events / counts.at_risk)
    greenwood = np.cumsum(ratio(counts.events, counts.at_risk * (counts.at_risk - counts.events)))
    variance = survival**2 * greenwood
    if interval == "log":
        reach = np.exp(Z95 * np.sqrt(greenwood))
        low, high = survival / reach, np.minimum(survival * reach, 1)
    else:
        low, high = _log_log_interval(survival, variance)
    return Curve(counts.times, survival, variance, low, high, 1.0)


def cumulative_incidence(outcome: Outcome) -> Curve:
    """Of status 1, with Aalen's (1978) variance. With nothing competing it is 1 − survival."""
    counts = Counts.of(outcome)
    incidence, at_risk = counts.incidence, counts.at_risk
    per_survivor = ratio(1, counts.event_free)
    variance = np.zeros(len(incidence))
    for count, own in ((counts.events, 1), (counts.competing, 0)):
        untied = 1 - ratio(count - 1, at_risk - 1)
        weight = (previous(counts.event_free, 1) / at_risk) ** 2 * untied * count
        # Each earlier time adds weight × (level − per_survivor × incidence now)².
        level = own + per_survivor * incidence
        variance += (
            np.cumsum(weight * level**2)
            - 2 * incidence * np.cumsum(weight * level * per_survivor)
            + incidence**2 * np.cumsum(weight * per_survivor**2)
        )
    variance = np.maximum(variance, 0)
    return Curve(counts.times, incidence, variance, *_log_log_interval(incidence, variance), 0.0)


def observed_risk(outcome: Outcome, horizon: float | None = None) -> Estimate:
    """The share with the event (Wilson's interval), or the cumulative incidence at the horizon."""
    if not len(outcome):
        return Estimate(math.nan)
    if outcome.time is not None:
        return cumulative_incidence(outcome).at(math.inf if horizon is None else horizon)
    n, share = len(outcome), outcome.events / len(outcome)
    se = math.sqrt(share * (1 - share) / n)
    centre, reach = share + Z95**2 / (2 * n), Z95 * math.hypot(se, Z95 / (2 * n))
    return Estimate(share, se, *((centre + side * reach) / (1 + Z95**2 / n) for side in (-1, 1)))


def _log_log_interval(values: Array, variance: Array) -> tuple[Array, Array]:
    values = np.clip(values, 0, 1)
    inside = (values > 0) & (values < 1 - 1e-12)
    safe = np.where(inside, values, 0.5)
    power = np.exp(inside * np.minimum(Z95 * np.sqrt(variance) / -(safe * np.log(safe)), 50))
    return values**power, values ** (1 / power)
