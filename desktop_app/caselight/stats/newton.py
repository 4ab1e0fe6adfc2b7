"""Newton–Raphson on standardised covariates, for every likelihood here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

Likelihood = Callable[[Array], tuple[float, Array, Array]]
"""From coefficients to the log likelihood, its gradient and the information."""

_STEP_TOLERANCE = 1e-9
_COLLINEAR = 1e-6


@dataclass(frozen=True, slots=True)
class Maximum:
    coef: Array
    log_likelihood: float
    information: Array
    converged: bool
    last_step: Array


def maximise(likelihood: Likelihood, start: Array, iterations: int = 30) -> Maximum:
    """Convergence is judged by the step, which stays large while a coefficient runs away."""
    coef, step = start, np.ones_like(start)
    value, gradient, information = likelihood(coef)
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            try:
                np.linalg.cholesky(information)
                step = np.linalg.solve(information, gradient)
            except np.linalg.LinAlgError:
                break
            if np.abs(step).max(initial=0) < _STEP_TOLERANCE * (1 + np.abs(coef).max(initial=0)):
                return Maximum(coef + step, value, information, True, step)
            for halvings in range(30):
                trial = likelihood(coef + step / 2**halvings)
                if np.isfinite(trial[0]) and trial[0] >= value - 1e-12 * (1 + abs(value)):
                    coef = coef + step / 2**halvings
                    value, gradient, information = trial
                    break
            else:
                break
    return Maximum(coef, value, information, False, step)


def named_columns(x: Array, names: Sequence[str] | None) -> tuple[Array, tuple[str, ...]]:
    x = np.asarray(x, dtype=float)
    x = x[:, None] if x.ndim == 1 else x
    return x, tuple(f"x{n + 1}" for n in range(x.shape[1])) if names is None else tuple(names)


def standardise(
    x: Array, names: Sequence[str], penalised: bool = False
) -> tuple[Array, Array, Array]:
    """The scaled columns, their means and their spreads. Names any column that cannot be fitted."""
    for name, column in zip(names, x.T, strict=True):
        if not np.isfinite(column).all():
            raise InputError(f"{name} has missing or infinite values.")
        if np.ptp(column) <= 1e-13 * np.abs(column).max():
            raise InputError(
                f"{name} is constant ({column[0]:g}) in the rows analysed, so its effect cannot "
                "be estimated. Leave it out."
            )
    means, spreads = x.mean(axis=0), x.std(axis=0)
    scaled = (x - means) / spreads
    if not penalised and len(names) > 1:
        _refuse_collinear(scaled, names)
    return scaled, means, spreads


def estimable(x: Array) -> Array:
    """The columns that vary, and that cannot be computed from those before them."""
    kept = np.flatnonzero(np.ptp(x, axis=0) > 1e-13 * np.abs(x).max(axis=0))
    while 1 < len(kept) < len(x):
        scaled = (x[:, kept] - x[:, kept].mean(axis=0)) / x[:, kept].std(axis=0)
        pivots = np.abs(np.diag(np.linalg.qr(scaled / np.sqrt(len(x)), mode="r")))
        if pivots.min() >= _COLLINEAR:
            break
        kept = np.delete(kept, np.argmax(pivots < _COLLINEAR))
    return kept


def _refuse_collinear(scaled: Array, names: Sequence[str]) -> None:
    if len(names) >= len(scaled):
        raise InputError(f"{len(scaled)} rows are too few to fit {len(names)} terms.")
    triangle = np.asarray(np.linalg.qr(scaled / np.sqrt(len(scaled)), mode="r"))
    for index in np.flatnonzero(np.abs(np.diag(triangle)) < _COLLINEAR)[:1].tolist():
        weights = np.linalg.solve(triangle[:index, :index], triangle[:index, index])
        partners = ", ".join(names[n] for n in np.flatnonzero(np.abs(weights) > 1e-4).tolist())
        raise InputError(
            f"{names[index]} is collinear with {partners}: it can be computed from "
            "them, so their effects cannot be told apart. Leave one out."
        )
