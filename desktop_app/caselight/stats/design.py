"""The terms of a regression: numbers, categories, splines and interactions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array, StoredArray
from caselight.runtime.errors import InputError
from caselight.stats.newton import standardise

MAX_LEVELS = 50
# Harrell, Regression Modeling Strategies, section 2.4.6.
_KNOT_QUANTILES = {
    3: (0.1, 0.5, 0.9),
    4: (0.05, 0.35, 0.65, 0.95),
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
}


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    """One predictor, as the columns that stand for it in the fit."""

    name: str
    columns: tuple[str, ...]
    x: Array
    reference: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Scaler:
    """Standardisation, learned on training rows and applied unchanged to any others."""

    mean: StoredArray
    sd: StoredArray

    @classmethod
    def of(cls, x: Array) -> "Scaler":
        sd = np.nanstd(x, axis=0, ddof=1)
        return cls(np.atleast_1d(np.nanmean(x, axis=0)), np.atleast_1d(np.where(sd > 0, sd, 1)))

    def __call__(self, x: Array) -> Array:
        return np.asarray((x - self.mean) / self.sd)


def numeric(name: str, values: Array, per_sd: bool = False) -> Term:
    """``per_sd`` leaves a two-valued column alone."""
    if per_sd and len(np.unique(values)) > 2:
        name, values = f"{name} per SD", Scaler.of(values)(values)
    return Term(name, (name,), values[:, None])


def levels_of(labels: Array) -> list[str]:
    """In natural order: 2 before 10."""

    def key(label: str) -> list[str | float]:
        parts = re.split(r"(\d+(?:\.\d+)?)", label.casefold())
        return [float(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(map(str, np.unique(labels)), key=key)


def categorical(name: str, labels: Array, reference: str = "") -> Term:
    """A column for each level but the reference, which is the first unless named."""
    labels = np.asarray(labels).astype(str)
    levels = levels_of(labels)
    if len(levels) == 1:
        raise InputError(f"{name} is constant ({levels[0]}) in the rows analysed. Leave it out.")
    if len(levels) > MAX_LEVELS:
        raise InputError(f"{name} has {len(levels)} categories; a term may have {MAX_LEVELS}.")
    base = next((level for level in levels if reference.casefold() in ("", level.casefold())), None)
    if base is None:
        raise InputError(f'{name} has no level "{reference}", only {", ".join(levels)}.')
    levels.remove(base)
    x = (labels[:, None] == np.array(levels)).astype(float)
    return Term(name, tuple(f"{name}={level}" for level in levels), x, base)


def spline_knots(name: str, values: Array, count: int = 3) -> Array:
    knots = np.unique(np.quantile(values, _KNOT_QUANTILES[count]))
    if len(knots) < 3:
        raise InputError(f"{name} has too few distinct values for a spline.")
    return knots


def spline(name: str, values: Array, knots: Array | None = None) -> Term:
    """A restricted cubic spline: the value itself, then its bends. It is straight at the ends."""
    knots = spline_knots(name, values) if knots is None else knots
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    bends = cubes[:, :-2] - share * cubes[:, -2:-1] + (share - 1) * cubes[:, -1:]
    x = np.column_stack([values, bends / np.ptp(knots) ** 2])
    return Term(name, tuple(name + "′" * n for n in range(x.shape[1])), x)


def interaction(first: Term, second: Term) -> Term:
    names = tuple(f"{a}:{b}" for a in first.columns for b in second.columns)
    x = (first.x[:, :, None] * second.x[:, None, :]).reshape(len(first.x), -1)
    return Term(f"{first.name}:{second.name}", names, x)


def matrix(terms: Sequence[Term]) -> tuple[Array, tuple[str, ...]]:
    names = tuple(name for term in terms for name in term.columns)
    return np.column_stack([term.x for term in terms]), names


def variance_inflation(terms: Sequence[Term]) -> dict[str, float]:
    """Fox and Monette's generalised factor. For a term of one column it is 1 / (1 − R²)."""
    scaled = standardise(*matrix(terms))[0]
    correlation = scaled.T @ scaled / len(scaled)
    inverse = np.linalg.inv(correlation)
    ends = np.cumsum([len(term.columns) for term in terms])
    blocks = [slice(end - len(term.columns), end) for term, end in zip(terms, ends, strict=True)]
    return {
        term.name: float(np.linalg.det(correlation[own, own] @ inverse[own, own]))
        for term, own in zip(terms, blocks, strict=True)
    }
