"""Whole-body measures over all lesions of one time point."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from caselight.contours.edits import subtract
from caselight.contours.region import Region
from caselight.imaging.volume import Volume
from caselight.uptake.measurements import (
    METABOLIC_FRACTION,
    PSMA_THRESHOLD_SUV,
    Quantity,
    Uptake,
    uptake_above,
    uptake_in,
)

BURDEN_QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("lesion_count", "Lesions", "", 0),
        Quantity("volume_ml", "Whole-body volume", "mL", 1),
        Quantity("dmax_mm", "Largest distance between lesions", "mm", 0),
        Quantity("metabolic_volume_ml", "Whole-body metabolic volume", "mL", 1, "SUVbw"),
        Quantity("total_lesion_glycolysis", "Whole-body lesion glycolysis", "g", 1, "SUVbw"),
        Quantity("psma_volume_ml", "Whole-body PSMA volume", "mL", 1, "SUVbw"),
        Quantity("total_psma", "Whole-body total PSMA", "g", 1, "SUVbw"),
    )
}


@dataclass(frozen=True, slots=True)
class Burden:
    """Where lesions overlap, the overlap counts once. ``dmax_mm`` is between centroids."""

    lesion_count: int
    volume_ml: float
    dmax_mm: float
    metabolic_volume_ml: float = nan
    total_lesion_glycolysis: float = nan
    psma_volume_ml: float = nan
    total_psma: float = nan


def burden_of(
    lesions: Sequence[Region], pet: Volume | None = None, uptakes: Sequence[Uptake] | None = None
) -> Burden:
    """``uptakes``, one for each lesion, saves measuring them again."""
    drawn = [lesion for lesion in lesions if not lesion.is_empty]
    if pet is None:
        return Burden(len(drawn), sum(part.volume_ml for part in _disjoint(drawn)), _dmax_mm(drawn))
    uptakes = uptakes or [uptake_in(lesion, pet) for lesion in lesions]
    # Coolest first: an overlap then goes to the lesion with the lower threshold.
    ranked = sorted(
        (pair for pair in zip(lesions, uptakes, strict=True) if not pair[0].is_empty),
        key=lambda pair: np.nan_to_num(pair[1].suv_max),
    )
    parts, totals = _disjoint([lesion for lesion, _ in ranked]), np.zeros(4)
    for part, (lesion, uptake) in zip(parts, ranked, strict=True):
        if part.voxel_count == lesion.voxel_count:
            metabolic = uptake.metabolic_volume_ml, uptake.total_lesion_glycolysis
            totals += (*metabolic, uptake.psma_volume_ml, uptake.total_psma)
        else:
            metabolic = uptake_above(part, pet, METABOLIC_FRACTION * uptake.suv_max)
            totals += (*metabolic, *uptake_above(part, pet, PSMA_THRESHOLD_SUV))
    volume_ml = sum(part.volume_ml for part in parts)
    return Burden(len(drawn), volume_ml, _dmax_mm(drawn), *totals.tolist())


def _disjoint(regions: Sequence[Region]) -> list[Region]:
    """Each region without what earlier ones cover."""
    boxes = [region.mask_grid.box for region in regions]
    lows, highs = np.array([b.low_mm for b in boxes]), np.array([b.high_mm for b in boxes])
    parts = []
    for number, part in enumerate(regions):
        near = ((lows[:number] < highs[number]) & (highs[:number] > lows[number])).all(1)
        for earlier in np.flatnonzero(near).tolist():
            part = subtract(part, regions[earlier])
        parts.append(part)
    return parts


def _dmax_mm(regions: Sequence[Region]) -> float:
    if len(regions) < 2:
        return nan
    centroids = np.array([region.centroid_mm for region in regions])
    return max(float(np.linalg.norm(centroids - each, axis=1).max()) for each in centroids)
