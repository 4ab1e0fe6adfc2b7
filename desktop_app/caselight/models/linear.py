"""Linear predictors over named terms, and what each input contributes to one.

A term is ``intercept``, a number (``psa``), its natural log (``log(psa)``), a level
(``clinical_stage=T2b``) or a cut (``clinical_stage>=T3``). A yes counts as 1.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from caselight.models.contract import Contribution, OutOfScopeError, Values
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.stats.estimates import Z95
from caselight.stats.fits import INTERCEPT, Regression

_TERM = re.compile(r"(?:log|ln)\(\s*(\w+)\s*\)|(\w+)\s*(?:(>=|≥|=)\s*(\S.*))?")


@dataclass(frozen=True, slots=True)
class Term:
    input: str
    operator: str = ""
    level: str = ""

    def __str__(self) -> str:
        if self.operator == "log":
            return f"log({self.input})"
        return f"{self.input}{self.operator}{self.level}"

    def value(self, values: Values) -> float:
        if self.input == INTERCEPT:
            return 1.0
        value = values[self.input]
        if self.operator == "log":
            if value <= 0:
                raise OutOfScopeError(f"{self.input} must be above 0: the model takes its log.")
            return math.log(value)
        if not self.operator:
            return float(value)
        # Stages compare rightly as text: T2a < T2b < T3 < T3a.
        level: Any = self.level if isinstance(value, str) else float(self.level)
        return float(value == level if self.operator == "=" else value >= level)


@lru_cache(maxsize=4096)
def parse_term(text: str) -> Term:
    if not (match := _TERM.fullmatch(text.strip())):
        raise InputError(
            f'"{text}" is not a term such as psa, log(psa), clinical_stage=T2b or age>=70.'
        )
    if match[1]:
        return Term(match[1], "log")
    return Term(match[2], (match[3] or "").replace("≥", ">="), match[4] or "")


def linear_predictor(coefficients: Mapping[str, float], values: Values) -> float:
    return math.fsum(
        weight * parse_term(term).value(values) for term, weight in coefficients.items()
    )


def design(terms: Sequence[str], rows: Sequence[Values]) -> Array:
    """A row for each patient and a column for each term."""
    parsed = [parse_term(term) for term in terms]
    return np.array([[term.value(row) for term in parsed] for row in rows]).reshape(len(rows), -1)


def logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x)) if x > -700 else 0.0


def contributions(
    score: Callable[[Values], float], values: Values, reference: Values
) -> tuple[Contribution, ...]:
    """How far each input moves an additive score from where the reference's value would put it."""
    whole = score(values)
    return tuple(
        Contribution(name, whole - score({**values, name: reference[name]}))
        for name in values
        if name in reference
    )


@dataclass(frozen=True, slots=True)
class Equation:
    """A regression as a model file holds it. Typed coefficients have no means or covariance."""

    coefficients: Mapping[str, float]
    means: Mapping[str, float] = field(default_factory=dict)
    covariance: Sequence[Sequence[float]] = ()

    @classmethod
    def of(cls, fit: Regression, x: Array) -> "Equation":
        terms = [name for name in fit.names if name != INTERCEPT]
        return cls(
            dict(zip(fit.names, fit.coef.tolist(), strict=True)),
            dict(zip(terms, x.mean(axis=0).tolist(), strict=True)),
            fit.covariance.tolist(),
        )

    @property
    def input_names(self) -> tuple[str, ...]:
        names = dict.fromkeys(parse_term(term).input for term in self.coefficients)
        return tuple(name for name in names if name != INTERCEPT)

    def predictor(self, values: Values) -> float:
        return linear_predictor(self.coefficients, values)

    def relative(self, values: Values) -> float:
        """Against the training means: a Cox model's log hazard ratio."""
        return math.fsum(part.amount for part in self.contributions(values))

    def contributions(self, values: Values) -> tuple[Contribution, ...]:
        amounts = dict.fromkeys(self.input_names, 0.0)
        for text, weight in self.coefficients.items():
            if (term := parse_term(text)).input in amounts:
                amounts[term.input] += weight * (term.value(values) - self.means.get(text, 0.0))
        return tuple(Contribution(*part) for part in amounts.items())

    def margin(self, values: Values, centred: bool = False) -> float | None:
        """Half the width of the 95 % interval of ``predictor``, or of ``relative`` if centred."""
        if not self.covariance:
            return None
        row = design(list(self.coefficients), [values])[0]
        if centred:
            row -= [self.means[term] for term in self.coefficients]
        return Z95 * math.sqrt(row @ np.array(self.covariance) @ row)
