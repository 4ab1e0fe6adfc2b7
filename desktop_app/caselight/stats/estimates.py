"""An estimate with its 95 % interval, and the result of a test."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import SupportsFloat

Z95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Estimate:
    """``p`` is two-sided, against no effect. What is undefined is NaN."""

    value: float
    se: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan

    @classmethod
    def normal(
        cls,
        value: SupportsFloat,
        se: SupportsFloat,
        limits: tuple[float, float] = (-math.inf, math.inf),
    ) -> "Estimate":
        value, se = float(value), float(se)
        low, high = max(value - Z95 * se, limits[0]), min(value + Z95 * se, limits[1])
        return cls(value, se, low, high, normal_p(value / se) if se > 0 else math.nan)

    def exp(self) -> "Estimate":
        """A log ratio as a ratio."""
        value, low, high = (
            math.inf if x > 700 else math.exp(x) for x in (self.value, self.low, self.high)
        )
        return Estimate(value, value * self.se, low, high, self.p)

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        if math.isnan(self.value):
            return "–"
        interval = "" if math.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


@dataclass(frozen=True, slots=True)
class Significance:
    statistic: float
    p: float
    df: float = math.nan

    @classmethod
    def chi_squared(cls, statistic: SupportsFloat, df: int) -> "Significance":
        from scipy.special import chdtrc

        return cls(float(statistic), float(chdtrc(df, max(float(statistic), 0))), df)


def normal_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def format_p(p: float) -> str:
    return "–" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
