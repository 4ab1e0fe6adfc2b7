"""The PET over a time point: its own or, over a planning CT or MR, another's once registered."""

from dataclasses import dataclass

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.imaging.series import Series
from caselight.registration.result import Registration
from caselight.review.aligning import registration_of
from caselight.runtime.arrays import Array


@dataclass(frozen=True, slots=True)
class Passage:
    """Takes one time point's points to another's, by way of the first."""

    inward: Registration | None
    outward: Registration | None

    def __call__(self, points_mm: Array) -> Array:
        in_first = self.inward.to_fixed(points_mm) if self.inward else points_mm
        return self.outward.to_moving(in_first) if self.outward else in_first


@dataclass(frozen=True, slots=True)
class FusedPet:
    """``passage`` leads from the anatomy to the PET. A time point's own PET needs none."""

    series: Series
    time_point: TimePoint
    passage: Passage | None = None


def fused_pet(case: Case, point: TimePoint) -> FusedPet | None:
    """Raises ``MissingError`` while no usable registration joins the two."""
    if own := case.pet(point):
        return FusedPet(own, point)
    source = case.time_point(point.fused_id)
    if source is None or (series := case.pet(source)) is None:
        return None
    passage = Passage(registration_of(case, point), registration_of(case, source))
    return FusedPet(series, source, passage)
