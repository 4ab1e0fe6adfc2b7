"""The result of an extraction."""

import math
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

    @classmethod
    def of(cls, results: Results) -> "Features":
        values, reasons = {}, {}
        for name, value in results.items():
            if isinstance(value, str) or not math.isfinite(value):
                reasons[name] = (
                    value if isinstance(value, str) else "The value is too large to hold."
                )
                value = math.nan
            values[name] = float(value)
        return cls(values, reasons)


class UndefinedError(Exception):
    """No feature of a family is defined. The message is the reason."""


class VanishedError(UndefinedError):
    """The region is too small or thin to fill half of any resampled voxel."""


def ratio(numerator: float, denominator: float, reason: str) -> float | str:
    return numerator / denominator if denominator else reason
