"""Planar contours to voxels: on the image they were drawn on, or on a fine grid of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caselight.contours.outlines import fill_even_odd
from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array

MAX_EXTENT_MM = 3000.0
_SAME_PLANE_MM = 0.05
_ON_SLICE = 0.1
_THICKEST_SLICE_MM = 10.5
_ROOM_TO_EDIT_MM = 50.0


@dataclass(frozen=True, eq=False)
class ContourStack:
    """One structure's closed, parallel polygons, each (points, 3) in LPS millimetres."""

    polygons: Sequence[Array]

    @cached_property
    def points_mm(self) -> Array:
        return np.concatenate(self.polygons)

    @cached_property
    def normal(self) -> Array:
        """The direction in which the polygons are flattest."""
        spread = np.concatenate([polygon - polygon.mean(0) for polygon in self.polygons])
        normal = np.linalg.eigh(spread.T @ spread)[1][:, 0]
        return np.asarray(normal * np.sign(normal[np.abs(normal).argmax()]))

    @cached_property
    def heights_mm(self) -> Array:
        return np.array([polygon.mean(0) @ self.normal for polygon in self.polygons])

    @cached_property
    def planes_mm(self) -> Array:
        return distinct_planes(self.heights_mm)

    @property
    def is_flat(self) -> bool:
        return all(np.ptp(polygon @ self.normal) < 0.5 for polygon in self.polygons)

    @property
    def repeated_gaps_mm(self) -> Array:
        """Gaps that repeat, and so are the spacing of some image rather than a break."""
        return _repeated(np.diff(self.planes_mm))

    def slice_axis(self, grid: Grid) -> int | None:
        """The axis of the grid on whose slices every polygon lies, if there is one."""
        axis = nearest_axis(grid, self.normal)
        heights = [grid.to_index(polygon)[:, axis] for polygon in self.polygons]
        misses = (np.abs(height - np.round(height[0])).max() for height in heights)
        return axis if max(misses) < _ON_SLICE else None

    def fill(self, grid: Grid, axis: int) -> Region:
        """The voxels whose centres lie inside, by the even-odd rule."""
        window = grid.window_around(self.points_mm)
        start = np.array([span.start for span in window])
        order = [axis, *(other for other in range(3) if other != axis)]
        shape = (np.array([span.stop for span in window]) - start)[order]
        placed = [(grid.to_index(polygon) - start)[:, order] for polygon in self.polygons]
        kept = [polygon for polygon in placed if 0 <= round(polygon[0, 0]) < shape[0]]
        if not kept:
            return Region.empty(grid)
        planes = [round(polygon[0, 0]) for polygon in kept]
        mask = fill_even_odd([polygon[:, 1:] for polygon in kept], planes, shape.tolist())
        return Region.from_mask(grid, np.moveaxis(mask, 0, axis), start)

    def fill_finely(self, like: Grid, thickness_mm: float, frame_of_reference: str) -> Region:
        """On a grid of the polygons' own planes, with small pixels that nest in those of ``like``.

        Each polygon stands for a slab that reaches halfway to its neighbours.
        """
        first_mm, step_mm, plane_of_slice = slabs(self.planes_mm, thickness_mm)
        affine = np.eye(4)
        affine[:3, 0] = self.normal * step_mm
        affine[:3, 1:3] = self._fine_pixel_steps(like)
        corner = like.to_patient((-0.5, -0.5, -0.5)) + affine[:3, 1:3].sum(1) / 2
        affine[:3, 3] = corner + (first_mm - corner @ self.normal) * self.normal
        lattice = Grid.from_affine((1, 1, 1), affine, frame_of_reference)
        indices = lattice.to_index(self.points_mm)[:, 1:]
        low = np.floor(indices.min(0))
        rows, columns = (np.ceil(indices.max(0)) - low + 1).astype(int)
        polygons = [lattice.to_index(polygon)[:, 1:] - low for polygon in self.polygons]
        planes = nearest_plane(self.planes_mm, self.heights_mm).tolist()
        stack = fill_even_odd(polygons, planes, (len(self.planes_mm) + 1, rows, columns))
        mask = stack[plane_of_slice]
        room = np.ceil(_ROOM_TO_EDIT_MM / np.array(lattice.spacing_mm)).astype(int)
        return Region.from_mask(lattice.crop((0, *low) - room, mask.shape + 2 * room), mask, room)

    def _fine_pixel_steps(self, like: Grid) -> Array:
        steps = np.delete(like.affine[:3, :3], nearest_axis(like, self.normal), axis=1)
        steps = steps - np.outer(self.normal, self.normal @ steps)
        width_mm = max(np.ptp(polygon, axis=0).max() for polygon in self.polygons)
        span_mm = np.ptp(self.points_mm, axis=0).max()
        pixel_mm = max(np.clip(width_mm / 200, 0.1, 1.0), span_mm / 1000)
        return np.asarray(steps / np.ceil(np.linalg.norm(steps, axis=0) / pixel_mm))


def nearest_axis(grid: Grid, normal: Array) -> int:
    """The array axis whose slices face most nearly along a direction."""
    facing = grid.inverse_affine[:3, :3]
    return int(np.abs(facing @ normal / np.linalg.norm(facing, axis=1)).argmax())


def slice_spacing_mm(grid: Grid, normal: Array) -> float:
    return float(1 / np.linalg.norm(grid.inverse_affine[nearest_axis(grid, normal), :3]))


def distinct_planes(heights_mm: Array) -> Array:
    heights = np.sort(heights_mm)
    return heights[np.diff(heights, prepend=-np.inf) > _SAME_PLANE_MM]


def nearest_plane(planes_mm: Array, heights_mm: Array) -> Array:
    return np.asarray(np.searchsorted((planes_mm[1:] + planes_mm[:-1]) / 2, heights_mm))


def slabs(
    planes_mm: Array, thickness_mm: float, join_repeats: bool = True
) -> tuple[float, float, Array]:
    """Evenly spaced slices for planes that may not be: the first height, the step, and each
    slice's plane (-1 in a break). ``thickness_mm`` is the usual distance between planes.
    """
    if np.ptp(planes_mm) > MAX_EXTENT_MM:
        raise ValueError(f"its slices span more than {MAX_EXTENT_MM:g} mm")
    gaps = np.diff(planes_mm)
    joined = (gaps < 1.5 * thickness_mm) | (join_repeats & np.isin(gaps, _repeated(gaps)))
    halves = np.pad(np.where(joined, gaps / 2, np.nan), 1, constant_values=np.nan)
    below, above = halves[:-1], halves[1:]
    either = np.nan_to_num(np.fmin(below, above), nan=thickness_mm / 2)
    low = planes_mm - np.where(np.isnan(below), either, below)
    high = planes_mm + np.where(np.isnan(above), either, above)
    count = max(round((high[-1] - low[0]) / np.median(high - low)), 1)
    edges = (np.concatenate([low, high]) - low[0]) * count / (high[-1] - low[0])
    if np.abs(edges - np.round(edges)).max() > _ON_SLICE:
        count = round((high[-1] - low[0]) / max((high - low).min() / 4, 0.25)) + 1
    step = (high[-1] - low[0]) / count
    centres = low[0] + step * (np.arange(count) + 0.5)
    plane = np.searchsorted(low, centres) - 1
    return float(centres[0]), float(step), np.where(centres <= high[plane], plane, -1)


def _repeated(gaps: Array) -> Array:
    equal = np.isclose(gaps[1:], gaps[:-1], rtol=0.03)
    repeats = np.pad(equal, (1, 0)) | np.pad(equal, (0, 1))
    return np.asarray(gaps[repeats[: len(gaps)] & (gaps <= _THICKEST_SLICE_MM)])
