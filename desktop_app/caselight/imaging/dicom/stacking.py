"""Placing slices on one regular grid, each at its true position."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselight.imaging.geometry import Grid
from caselight.imaging.limits import size_problem
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

SAME_POSITION_MM = 0.01
# A longer run of missing slices is left empty: interpolation would invent anatomy.
MAX_INTERPOLATED_RUN = 3
_MAX_NAMED_GAPS = 5


@dataclass(frozen=True)
class Stack:
    """``positions`` holds each slice's z index on the grid."""

    grid: Grid
    positions: tuple[float, ...]
    empty_slices: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


def normal_of(orientation: Sequence[float]) -> Array:
    normal = np.cross(orientation[:3], orientation[3:])
    return np.asarray(normal / (np.linalg.norm(normal) or 1))


def stack_slices(
    corners_mm: Array,
    orientation: Sequence[float],
    layout: Sequence[float],
    thickness_mm: float,
    frame_of_reference: str,
) -> Stack:
    """The corners are distinct, and in order along the normal. An error holds only the cause."""
    rows, columns, row_mm, column_mm = layout
    normal = normal_of(orientation)
    is_square = normal.any() and abs(np.dot(orientation[:3], orientation[3:])) < 0.01
    if not is_square or min(row_mm, column_mm) <= 0:
        raise InputError("its orientation or pixel spacing is not valid")
    depths_mm = (corners_mm - corners_mm[0]) @ normal
    direction = _direction(corners_mm, depths_mm, normal, min(row_mm, column_mm))
    step_mm, positions = _lattice(depths_mm) if len(depths_mm) > 1 else (thickness_mm, depths_mm)
    shape = (round(positions[-1]) + 1, int(rows), int(columns))
    if problem := size_problem(shape):
        raise InputError(problem)
    if shape[0] > 16 * len(depths_mm):
        raise InputError(f"its {len(depths_mm)} slices are scattered over {depths_mm[-1]:.0f} mm")
    affine = np.eye(4)
    affine[:3, 0] = direction * step_mm
    # Headers round their cosines, which would leave rows and columns slightly out of square.
    across = np.divide(orientation[:3], np.linalg.norm(orientation[:3]))
    affine[:3, 1] = row_mm * np.cross(normal, across)
    affine[:3, 2] = column_mm * across
    affine[:3, 3] = corners_mm[0]
    grid = Grid.from_affine(shape, affine, frame_of_reference)
    if np.array_equal(positions, np.arange(shape[0])):
        return Stack(grid, tuple(positions.tolist()))
    return _with_gaps(grid, positions, corners_mm, np.diff(depths_mm), step_mm)


def _direction(corners_mm: Array, depths_mm: Array, normal: Array, pixel_mm: float) -> Array:
    """The move from slice to slice per millimetre of depth: off the normal if the gantry tilts."""
    moves = corners_mm - corners_mm[0]
    if np.abs(moves - np.outer(depths_mm, normal)).max() < 0.1 * pixel_mm:
        return normal
    direction = moves[-1] / depths_mm[-1]
    if np.abs(moves - np.outer(depths_mm, direction)).max() > 0.5 * pixel_mm:
        raise InputError("its slices do not lie along one line")
    return np.asarray(direction)


def _lattice(depths_mm: Array) -> tuple[float, Array]:
    """A step on whose multiples every slice lies or, failing that, the finest that was used."""
    gaps_mm, span_mm = np.diff(depths_mm), float(depths_mm[-1])
    usual_mm = _lower_median(gaps_mm)
    finest_mm = float(gaps_mm[gaps_mm >= usual_mm / 8].min())
    for guess_mm in (span_mm / len(gaps_mm), usual_mm, finest_mm):
        steps = np.rint(gaps_mm / guess_mm)
        positions = np.concatenate([[0.0], np.cumsum(steps)])
        step_mm = span_mm / positions[-1]
        # Headers round their positions, and PET beds do not meet exactly.
        tolerance_mm = min(0.1 * step_mm, 0.25)
        if steps.all() and np.abs(depths_mm - positions * step_mm).max() <= tolerance_mm:
            return step_mm, positions
    step_mm = span_mm / math.ceil(span_mm / finest_mm - 1e-6)
    return step_mm, np.round(depths_mm / step_mm, 4)


def _with_gaps(
    grid: Grid, positions: Array, corners_mm: Array, gaps_mm: Array, step_mm: float
) -> Stack:
    missing = np.maximum(np.rint(gaps_mm / _local_spacing(gaps_mm)).astype(int) - 1, 0)
    axis = int(np.abs(grid.axes[0]).argmax())
    notes: list[str] = []
    empty: list[int] = []
    for gap in np.flatnonzero(missing):
        count = missing[gap]
        is_empty = count > MAX_INTERPOLATED_RUN
        if is_empty:
            empty += range(math.floor(positions[gap]) + 1, math.ceil(positions[gap + 1]))
        low, high = corners_mm[gap : gap + 2, axis]
        where = f"between {'xyz'[axis]} = {low:.1f} and {high:.1f} mm"
        notes.append(
            f"A slice is missing at {(low + high) / 2:.1f} mm, {where}; it is interpolated."
            if count == 1
            else f"{count} slices are missing {where}; "
            f"they are {'left empty' if is_empty else 'interpolated'}."
        )
    if len(notes) > _MAX_NAMED_GAPS:
        notes[_MAX_NAMED_GAPS:] = [f"In all, {missing.sum()} slices are missing."]
    kept_mm = gaps_mm[missing == 0]
    if np.ptp(kept_mm) > 0.1 * step_mm or (positions % 1).any():
        notes.append(
            f"Its slices are unevenly spaced, {gaps_mm.min():.3g} to {gaps_mm.max():.3g} mm apart, "
            f"and are interpolated to every {step_mm:.3g} mm."
        )
    return Stack(grid, tuple(positions.tolist()), tuple(empty), tuple(notes))


def _local_spacing(gaps_mm: Array) -> Array:
    """The spacing meant at each gap: the wider of the nearest runs of three equal gaps."""
    equal = np.abs(np.diff(gaps_mm)) < 0.05 * gaps_mm[1:]
    middles = np.flatnonzero(equal[:-1] & equal[1:]) + 1
    if not middles.size:
        return np.full(len(gaps_mm), _lower_median(gaps_mm))
    every = np.arange(len(gaps_mm))
    before = middles[np.maximum(np.searchsorted(middles, every, "right") - 1, 0)]
    after = middles[np.minimum(np.searchsorted(middles, every), len(middles) - 1)]
    return np.asarray(np.maximum(gaps_mm[before], gaps_mm[after]))


def _lower_median(values: Array) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
