"""Changes of features between time points. What is missing stays missing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Values: TypeAlias = Mapping[str, float]
INTERVALS = {"mid − pre": (0, 1), "post − mid": (1, 2), "post − pre": (0, 2)}


@dataclass(frozen=True, slots=True)
class Change:
    """``relative`` is a fraction of the earlier value's size, so a rise is positive even in HU."""

    absolute: float
    relative: float
    noise: float = math.nan

    @property
    def exceeds_noise(self) -> bool | None:
        """None where the change or the noise is unknown."""
        margin = abs(self.absolute) - self.noise
        return None if math.isnan(margin) else margin > 0


def change(
    before: float, after: float, noise_before: float = math.nan, noise_after: float = math.nan
) -> Change:
    """The two contours are drawn independently, so their noises add in quadrature."""
    relative = (after - before) / abs(before) if before else math.nan
    return Change(after - before, relative, math.hypot(noise_before, noise_after))


def serial_changes(
    pre: Values | None, mid: Values | None, post: Values | None
) -> Mapping[str, Mapping[str, Change]]:
    """Every feature's change over each of ``INTERVALS``. None is a time point that is missing."""
    points = [values or {} for values in (pre, mid, post)]
    names = dict.fromkeys(name for values in points for name in values)
    return {
        interval: {
            name: change(points[first].get(name, math.nan), points[second].get(name, math.nan))
            for name in names
        }
        for interval, (first, second) in INTERVALS.items()
    }
