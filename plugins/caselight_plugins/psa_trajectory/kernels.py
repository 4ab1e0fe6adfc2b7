"""The cohort sampler's inner loops. ``visits`` has a row of years, log PSA and below-limit."""

import math

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel
from caselight_plugins.psa_trajectory.path import NOISE_LEVELS

_LOW, _HIGH = NOISE_LEVELS
_TAIL = 6.0
_FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}


@kernel(fastmath=_FAST, error_model="numpy", inline="always")
def _fit(effects: Array, visits: Array, first: int, last: int, noise: Array) -> float:
    fall, rise, turn = math.exp(effects[1]), math.exp(effects[2]), math.exp(effects[3])
    total = 0.0
    for visit in range(first, last):
        since = visits[visit, 0] - turn
        level = effects[0] + max(rise * since, -fall * since)
        log_sd = noise[0] + noise[1] * min(max(level, _LOW), _HIGH)
        residual = (visits[visit, 1] - level) * math.exp(-log_sd)
        if not visits[visit, 2]:
            total -= 0.5 * residual * residual + log_sd
        elif residual > -30:
            total += math.log(0.5 * math.erfc(-residual / math.sqrt(2)))
        else:
            total -= 0.5 * residual * residual + math.log(-residual * math.sqrt(2 * math.pi))
    return total


@kernel(fastmath=_FAST, error_model="numpy")
def fits(effects: Array, visits: Array, starts: Array, noise: Array) -> Array:
    """Each man's log likelihood."""
    found = np.empty(len(effects))
    for man in range(len(effects)):
        found[man] = _fit(effects[man], visits, starts[man], starts[man + 1], noise)
    return found


@kernel(fastmath=_FAST, error_model="numpy", inline="always")
def _distance(point: Array, centre: Array, precision: Array) -> float:
    total = 0.0
    for row in range(4):
        for column in range(4):
            total += (
                (point[row] - centre[row])
                * precision[row, column]
                * (point[column] - centre[column])
            )
    return total


@kernel(fastmath=_FAST, error_model="numpy", inline="always")
def _fate(effects: Array, coef: Array, failed: float, exposure: float) -> float:
    """The log likelihood of how his follow-up ended."""
    log_ratio = 0.0
    for row in range(4):
        log_ratio += coef[row] * effects[row]
    return failed * log_ratio - exposure * math.exp(log_ratio)


@kernel(fastmath=_FAST, error_model="numpy")
def move_men(
    effects: Array,
    fit: Array,
    visits: Array,
    starts: Array,
    noise: Array,
    mean: Array,
    precision: Array,
    coef: Array,
    failed: Array,
    exposure: Array,
    centres: Array,
    roots: Array,
    shapes: Array,
    log_strides: Array,
    learning_rate: float,
    jumps: int,
    random: np.random.Generator,
) -> None:
    """For each man, a random-walk step and then jumps drawn from a t fitted to his posterior.

    That t has ``centres``, the covariance ``roots`` and their precisions, ``shapes``.
    """
    trial, step = np.empty(4), np.empty(4)
    for man in range(len(effects)):
        now, centre, shape = effects[man], centres[man], shapes[man]
        prior = _fate(now, coef, failed[man], exposure[man]) - _distance(now, mean, precision) / 2
        for move in range(1 + jumps):
            for row in range(4):
                step[row] = random.standard_normal()
            if move:
                reach = math.sqrt(_TAIL / (2 * random.standard_gamma(_TAIL / 2)))
            else:
                reach = math.exp(log_strides[man])
            for row in range(4):
                trial[row] = centre[row] if move else now[row]
                for column in range(row + 1):
                    trial[row] += reach * roots[man, row, column] * step[column]
            trial_fit = _fit(trial, visits, starts[man], starts[man + 1], noise)
            trial_prior = _fate(trial, coef, failed[man], exposure[man])
            trial_prior -= _distance(trial, mean, precision) / 2
            gain = trial_fit - fit[man] + trial_prior - prior
            if move:
                there, here = _distance(trial, centre, shape), _distance(now, centre, shape)
                gain += (_TAIL + 4) / 2 * math.log((_TAIL + there) / (_TAIL + here))
            moved = -random.standard_exponential() < gain
            if moved:
                for row in range(4):
                    now[row] = trial[row]
                fit[man], prior = trial_fit, trial_prior
            if not move:
                log_strides[man] += learning_rate * (moved - 0.25)
