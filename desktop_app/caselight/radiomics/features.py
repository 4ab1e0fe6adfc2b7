"""The result of an extraction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Results: TypeAlias = Mapping[str, float | str]
"""What a family computes: for each feature, its value or the reason that it has none."""


@dataclass(frozen=True, slots=True)
class Features:
    """Every feature that the settings ask for. An undefined one is NaN, and has a reason."""

    values: Mapping[str, float]
    reasons: Mapping[str, str]


class UndefinedError(Exception):
    """No feature of a family is defined. The message is the reason."""


def ratio(numerator: float, denominator: float, reason: str) -> float | str:
    return numerator / denominator if denominator else reason
