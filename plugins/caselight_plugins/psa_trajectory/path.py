"""The changepoint model of log PSA.

A man has four effects: log nadir, log rate of fall, log rate of rise, and log years to nadir.
Rates are in log PSA a year. Across men the effects are jointly normal.
"""

import math
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array

EFFECTS = ("log_nadir", "log_fall", "log_rise", "log_nadir_years")
NOISE_LEVELS = (math.log(0.05), math.log(50.0))
"""Beyond these levels of log PSA the noise changes no further."""


@dataclass(frozen=True, slots=True, eq=False)
class Population:
    """What is believed of a man before his own values are seen."""

    mean: Array
    covariance: Array
    log_noise: float
    """Of the residual SD of log PSA at 1 ng/mL."""
    noise_slope: float
    """Its change for each unit of log PSA."""
    log_noise_sd: float = 0.0


WEAK_PRIOR = Population(
    np.log([0.7, 1.5, 0.25, 2.0]), np.diag([1.5, 1.0, 1.25, 0.8]) ** 2, math.log(0.2), -0.1, 0.5
)


def log_path(effects: Array, years: Array) -> Array:
    """A row for each row of effects, and a column for each time."""
    fall, rise, turn = np.exp(effects[:, 1:4].T)[..., None]
    since = years - turn
    return np.asarray(effects[:, :1] + np.maximum(rise * since, -fall * since))


def log_noise_at(level: Array, log_noise: Array | float, slope: float) -> Array:
    return np.asarray(log_noise + slope * np.clip(level, *NOISE_LEVELS))
