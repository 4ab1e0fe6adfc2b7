"""Linear predictors over named terms, and what each input contributes to one."""

import math
from collections.abc import Callable, Mapping

from caselight.models.contract import Contribution, Values


def linear_predictor(coefficients: Mapping[str, float], values: Values) -> float:
    """The sum over terms. A term is ``intercept``, a number's name, or ``name=level``."""
    return math.fsum(weight * term_value(term, values) for term, weight in coefficients.items())


def term_value(term: str, values: Values) -> float:
    if term == "intercept":
        return 1.0
    name, _, level = term.partition("=")
    value = values[name]
    if level:
        return float((value if isinstance(value, str) else f"{value:g}") == level)
    return float(value)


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
