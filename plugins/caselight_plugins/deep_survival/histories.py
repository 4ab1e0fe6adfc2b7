"""What the network may know of each patient at a landmark, as padded arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from caselight.models.markers import MarkerSeries
from caselight.runtime.arrays import Array

LEAST_VALUES, MOST_VALUES = 3, 60
HORIZONS_YEARS = (1.0, 2.0, 5.0)
_PLANNED_HORMONES_YEARS = 0.5


def known_at(series: MarkerSeries, landmark_years: float) -> Array:
    """The one place where later values are cut off. Rows of years, value and below-limit."""
    known = series.between(0, landmark_years).readings[-MOST_VALUES:]
    return np.array([(r.years, r.value, r.below_limit) for r in known]).reshape(-1, 3)


def had_salvage_hormones(series: MarkerSeries, landmark_years: float) -> bool:
    start = series.hormones_years
    return start is not None and _PLANNED_HORMONES_YEARS < start < landmark_years


@dataclass(frozen=True, slots=True, eq=False)
class Histories:
    """A row for each patient and landmark. Readings fill each row from the left."""

    values: Array
    scores: Array
    """Less the training median, as a share of the score's range. Zero where absent."""
    years: Array
    below_limit: Array
    seen: Array
    absent: Array
    landmarks: Array

    @classmethod
    def of(cls, known: Sequence[Array], landmarks: Sequence[float], scores: Array) -> "Histories":
        """``scores`` is NaN where absent."""
        counts = np.array([len(each) for each in known])
        seen = np.arange(counts.max()) < counts[:, None]
        padded = np.zeros((*seen.shape, 3))
        padded[seen] = np.concatenate(known)
        years, values, below_limit = np.moveaxis(padded, 2, 0)
        absent = np.isnan(scores)
        parts = values, np.nan_to_num(scores), years, below_limit, seen, absent, landmarks
        return cls(*(np.ascontiguousarray(part, dtype=np.float32) for part in parts))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> "Histories":
        steps = int(self.seen[rows].sum(axis=1).max())
        values, scores, *timed, absent, landmarks = (part[rows] for part in self.parts)
        years, below_limit, seen = (part[:, :steps] for part in timed)
        return Histories(values[:, :steps], scores, years, below_limit, seen, absent, landmarks)

    @property
    def parts(self) -> list[Array]:
        """In the order that the network takes them."""
        return [getattr(self, part.name) for part in fields(self)]
