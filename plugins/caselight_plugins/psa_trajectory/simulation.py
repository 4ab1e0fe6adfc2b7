"""Simulated men after radiotherapy, whose rising PSA prompts hormone therapy.

The numbers are chosen to look like a clinic's. They are estimates of nothing.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from caselight.models.cohort import Cohort, table_of
from caselight.models.fields import HORMONE_THERAPY, RADIOTHERAPY
from caselight.models.markers import MarkerSeries, Reading, Therapy
from caselight.runtime.arrays import Array
from caselight.stats.outcome import Outcome
from caselight_plugins.psa_trajectory.men import Men, untreated
from caselight_plugins.psa_trajectory.path import Population, log_noise_at, log_path

_SD = np.array([0.7, 0.4, 0.8, 0.4])
_CORRELATION = np.array(
    [[1, -0.2, 0.3, -0.2], [-0.2, 1, 0.1, -0.5], [0.3, 0.1, 1, -0.3], [-0.2, -0.5, -0.3, 1]]
)
POPULATION = Population(
    np.log([0.7, 1.5, 0.3, 1.6]), _CORRELATION * np.outer(_SD, _SD), math.log(0.2), -0.15
)
LOG_HAZARD_RATIOS = {
    "log_nadir": 0.5,
    "log_fall": 0.0,
    "log_rise": 1.2,
    "log_nadir_years": -0.4,
    "high_grade": 0.5,
    "hormone_therapy": math.log(0.5),
}
_LIMIT, _FOLLOW_UP_YEARS, _SHAPE, _SCALE_YEARS = 0.1, 10.0, 2.0, 20.0


@dataclass(frozen=True, slots=True, eq=False)
class Simulated:
    men: tuple[MarkerSeries, ...]
    outcome: Outcome
    high_grade: Array
    effects: Array

    def to_fit(self) -> Men:
        series = tuple(map(untreated, self.men))
        return Men(series, self.high_grade[:, None], ("high_grade",), self.outcome)


def simulate(count: int, seed: int = 0, other_log_hazard: Array | float = 0.0) -> Simulated:
    random = np.random.default_rng(seed)
    effects = random.multivariate_normal(POPULATION.mean, POPULATION.covariance, count)
    high_grade = (random.random(count) < 0.3).astype(float)
    schedule = np.r_[np.arange(0, 2, 0.25), np.arange(2, _FOLLOW_UP_YEARS, 0.5)]
    years = np.abs(schedule + random.uniform(-0.08, 0.08, (count, len(schedule))))
    level = log_path(effects, years)
    noise = np.exp(log_noise_at(level, POPULATION.log_noise, POPULATION.noise_slope))
    psa = np.exp(np.minimum(random.normal(level, noise), 10))

    # At each visit past nadir + 2 there is an even chance that hormone therapy starts.
    starts = (psa >= np.minimum.accumulate(psa, axis=1) + 2) & (years > 1)
    starts &= random.random(psa.shape) < 0.5
    hormones = np.where(starts, years + 0.02, np.inf).min(axis=1)
    psa = np.where(years > hormones[:, None], random.lognormal(-2, 0.5, psa.shape), psa)

    *ratios, hormone_ratio = LOG_HAZARD_RATIOS.values()
    risk = np.exp(np.c_[effects - POPULATION.mean, high_grade] @ ratios + other_log_hazard)
    due = random.standard_exponential(count) / risk
    spent = np.minimum((hormones / _SCALE_YEARS) ** _SHAPE, due)
    failure = _SCALE_YEARS * (spent + (due - spent) / math.exp(hormone_ratio)) ** (1 / _SHAPE)
    last_seen = np.minimum(failure, np.minimum(random.uniform(3, 14, count), _FOLLOW_UP_YEARS))
    attended = (random.random(psa.shape) < 0.85) | starts | (schedule == 0)
    seen = attended & (years < last_seen[:, None])
    men = (
        _man(
            years[n, seen[n]], psa[n, seen[n]], hormones[n] if hormones[n] < last_seen[n] else None
        )
        for n in range(count)
    )
    return Simulated(tuple(men), Outcome(failure == last_seen, last_seen), high_grade, effects)


def _man(years: Array, psa: Array, hormones_years: float | None) -> MarkerSeries:
    readings = (
        Reading(when, max(value, _LIMIT), value < _LIMIT)
        for when, value in zip(years.tolist(), psa.tolist(), strict=True)
    )
    salvage = () if hormones_years is None else (Therapy(HORMONE_THERAPY, float(hormones_years)),)
    return MarkerSeries(tuple(readings), RADIOTHERAPY, (Therapy(RADIOTHERAPY, 0), *salvage))


def as_cohort(simulated: Simulated, columns: Mapping[str, Array]) -> Cohort:
    """As the two tables that a user would bring."""
    men = simulated.men
    visits = [(n, r.years, r.text) for n, man in enumerate(men) for r in man.readings]
    long = dict(zip(("patient_id", "years", "psa"), zip(*visits, strict=True), strict=True))
    patients: dict[str, Any] = {
        "patient_id": range(len(men)),
        "treatment": [man.treatment for man in men],
        "hormone_years": [man.hormones_years for man in men],
        **columns,
    }
    return Cohort.of(patients, simulated.outcome, measurements=(table_of(long),), synthetic=True)
