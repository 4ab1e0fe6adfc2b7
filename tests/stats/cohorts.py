"""Simulated cohorts with a known truth."""

import numpy as np

from caselight.stats.outcome import Outcome

TRUE_COEF = np.array([0.6, -0.4, 0.2, 0.0, 0.3])


def competing_cohort(n, seed=0, coef=TRUE_COEF):
    """Fine and Gray's own design, in which ``coef`` are the true subdistribution log hazards."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, len(coef)))
    ratio, draw = np.exp(x @ coef), random.random(n)
    left = 1 - (1 - (1 - draw) ** (1 / ratio)) / 0.4
    first = left > 0
    time = np.where(first, -np.log(np.where(first, left, 1)), random.exponential(size=n))
    censoring = random.uniform(0, 4, n)
    status = np.where(censoring < time, 0, np.where(first, 1, 2))
    return x, Outcome(status, np.minimum(time, censoring))


def true_incidence(x, horizon, coef=TRUE_COEF):
    return 1 - (1 - 0.4 * (1 - np.exp(-horizon))) ** np.exp(x @ coef)
