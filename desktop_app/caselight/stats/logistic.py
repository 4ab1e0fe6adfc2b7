"""Logistic regression, with Firth's (1993) penalty where the classes separate."""

from collections.abc import Sequence

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.fits import INTERCEPT, LogisticFit, expit
from caselight.stats.newton import Likelihood, maximise, named_columns, standardise
from caselight.stats.outcome import Outcome


def fit_logistic(
    x: Array,
    y: Array,
    names: Sequence[str] | None = None,
    *,
    firth: bool | None = None,
    offset: Array | None = None,
    weights: Array | None = None,
) -> LogisticFit:
    """``x`` has a row per patient and no intercept. ``firth=None`` penalises only on separation.

    ``weights`` are inverse probabilities, so they bring a sandwich variance.
    """
    x, names = named_columns(x, names)
    outcome = Outcome(y)
    outcome.require_events()
    y = outcome.happened.astype(float)
    scaled, means, spreads = standardise(x, names)
    design = np.column_stack([np.ones(len(y)), scaled])
    shift = np.zeros(len(y)) if offset is None else offset
    mass = np.ones(len(y)) if weights is None else weights
    start = np.zeros(design.shape[1])

    plain = _likelihood(design, y, shift, mass, firth=False)
    found = None if firth else maximise(plain, start)
    penalised = found is None or (firth is None and not found.converged)
    if found is None or penalised:
        found = maximise(_likelihood(design, y, shift, mass, firth=True), start, iterations=200)
    if not found.converged:
        culprit = (INTERCEPT, *names)[int(np.abs(found.last_step[1:]).argmax()) + 1 if names else 0]
        raise InputError(f"The fit did not converge: {culprit} separates the two outcomes.")

    log_likelihood, _, information = plain(found.coef)
    covariance = np.linalg.inv(information)
    if weights is not None:
        scores = design * (mass * (y - expit(design @ found.coef + shift)))[:, None]
        covariance = covariance @ scores.T @ scores @ covariance
    unscale = np.diag(np.r_[1, 1 / spreads])
    unscale[0, 1:] = -means / spreads
    rate = np.average(y, weights=mass)
    return LogisticFit(
        names=(INTERCEPT, *names),
        coef=unscale @ found.coef,
        covariance=unscale @ covariance @ unscale.T,
        n=len(y),
        events=outcome.events,
        log_likelihood=log_likelihood,
        null_log_likelihood=float(
            mass.sum() * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate))
        ),
        firth=penalised,
    )


def _likelihood(design: Array, y: Array, shift: Array, mass: Array, firth: bool) -> Likelihood:
    def evaluate(coef: Array) -> tuple[float, Array, Array]:
        log_odds = design @ coef + shift
        risk, complement = expit(log_odds), expit(-log_odds)
        variance = mass * risk * complement
        value = -float(mass @ np.logaddexp(0, (1 - 2 * y) * log_odds))
        gradient = design.T @ (mass * (y * complement - (1 - y) * risk))
        information = (design.T * variance) @ design
        if not firth:
            return value, gradient, information
        try:
            root = np.linalg.cholesky(information)
        except np.linalg.LinAlgError:
            return -np.inf, gradient, information
        whitened = np.linalg.solve(root, design.T).T
        leverage = variance * (whitened**2).sum(axis=1)
        tilt = variance * (1 - 2 * risk)
        # With the penalty's own curvature, small samples converge in ten steps, not thousands.
        slopes = np.array([((whitened.T * (tilt * c)) @ whitened).ravel() for c in design.T])
        bend = (design.T * (leverage * (1 - 6 * risk * complement))) @ design - slopes @ slopes.T
        curvature = information - bend / 2
        return (
            value + float(np.log(np.diag(root)).sum()),
            gradient + design.T @ (leverage * (0.5 - risk)),
            curvature if np.linalg.eigvalsh(curvature)[0] > 0 else information,
        )

    return evaluate
