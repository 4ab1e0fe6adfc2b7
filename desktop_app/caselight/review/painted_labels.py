"""Labels that were painted in another program, as structures of a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.cleanup import labelled_regions
from caselight.contours.mapping import adopted, occupancy, onto_grid
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.rendering.napari_layers import grid_of_layer, upright
from caselight.review.structuring import new_structure, reshaped
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

MAX_LABELS = 100


@dataclass(frozen=True, slots=True)
class PaintedLayer:
    name: str
    labels: Array
    to_world: Array
    """The matrix from an index of ``labels`` into the world of the layers handed over."""


def painted_regions(layer: PaintedLayer, scans: Sequence[Grid]) -> dict[int, Region]:
    """By label. ``scans`` are the grids of the images that were handed over."""
    labels = np.array(layer.labels)
    if labels.ndim != 3:
        raise InputError(f"“{layer.name}” has {labels.ndim} dimensions, and a structure has three.")
    drawn = Region.from_mask(_grid(layer, scans), labels > 0)
    if drawn.is_empty:
        raise InputError(f"“{layer.name}” is empty.")
    if all(occupancy(drawn, scan).is_empty for scan in scans):
        raise InputError(f"“{layer.name}” lies outside the scans.")
    values, ranks = np.unique(labels[drawn.window][drawn.mask], return_inverse=True)
    if len(values) > MAX_LABELS:
        raise InputError(f"“{layer.name}” has {len(values)} labels; at most {MAX_LABELS} are read.")
    ranked = np.zeros(drawn.mask.shape, np.uint8)
    ranked[drawn.mask] = ranks + 1
    regions = {}
    for rank, region in labelled_regions(drawn.grid, ranked, drawn.start):
        for scan in reversed(scans):
            region = adopted(region, scan)
        regions[int(values[rank - 1])] = region
    return regions


def with_painted(
    case: Case,
    point: TimePoint,
    name: str,
    regions: Mapping[int, Region],
    origins: Mapping[int, Structure],
) -> tuple[Case, dict[int, Structure]]:
    """The case, and the structure that each label now is. ``origins`` holds what each was before.

    A label changes its origin, unless that is locked or has been changed or deleted meanwhile.
    Then, as with no origin, it becomes a new structure that is no lesion and feeds no score.
    """
    made = {}
    for label, region in regions.items():
        origin = origins.get(label)
        stored = case.structure(origin.id) if origin else None
        is_as_left = stored and origin and stored.region == origin.region
        if stored and is_as_left and _is_same(stored.region, region):
            made[label] = stored
        elif stored and is_as_left and not stored.locked:
            made[label] = reshaped(stored, adopted(region, stored.region.grid))
        else:
            free = _free_name(case, f"{name} {label}" if len(regions) > 1 else name)
            made[label] = replace(new_structure(case, point, Role.OTHER), name=free, region=region)
        case = case.put(made[label])
    return case, made


def _grid(layer: PaintedLayer, scans: Sequence[Grid]) -> Grid:
    frame = scans[0].frame_of_reference
    if np.array_equal(layer.to_world, np.eye(4)):
        # Many plugins return an array like their input, and leave out its scale and position.
        for grid in map(upright, scans):
            if grid.shape == layer.labels.shape:
                return grid
    return grid_of_layer(layer.labels.shape, layer.to_world, frame)


def _is_same(stored: Region, returned: Region) -> bool:
    """As napari showed it, since an oblique structure was resampled on its way there."""
    grid = upright(stored.grid)
    return onto_grid(stored, grid) == adopted(returned, grid)


def _free_name(case: Case, wanted: str) -> str:
    taken = {structure.name.casefold() for structure in case.structures}
    names = (wanted, *(f"{wanted} ({number})" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name.casefold() not in taken)
