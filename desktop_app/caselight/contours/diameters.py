"""Caliper measurements, taken between the centres of a region's outer voxel faces."""

from dataclasses import dataclass
from math import nan

import numpy as np

from caselight.contours.region import Region
from caselight.runtime.arrays import Array


@dataclass(frozen=True, slots=True)
class Diameters:
    """``short_axis_mm`` is the width across the longest axial diameter, in the same slice."""

    longest_diameter_mm: float = nan
    axial_diameter_mm: float = nan
    short_axis_mm: float = nan


def diameters(region: Region) -> Diameters:
    if region.is_empty:
        return Diameters()
    steps = region.grid.affine[:3, :3].T
    axial = int(np.abs(region.grid.inverse_affine[:3, 2] * region.grid.spacing_mm).argmax())
    in_plane = [axis for axis in range(3) if axis != axial]
    centres = _corner_voxels(region.mask)
    longest = np.linalg.norm(_longest_chord(_hull(_faces(centres, [0, 1, 2])) @ steps))
    rim = np.argwhere(_line_ends(region.mask, in_plane[0]) & _line_ends(region.mask, in_plane[1]))
    slices = [
        _faces(rim[rim[:, axial] == level], in_plane) @ steps for level in np.unique(rim[:, axial])
    ]
    chord, points = _widest(slices)
    across = np.cross(chord, np.cross(*steps[in_plane]))
    width = np.ptp(points @ across) / np.linalg.norm(across)
    return Diameters(float(longest), float(np.linalg.norm(chord)), float(width))


def _widest(slices: list[Array]) -> tuple[Array, Array]:
    """The longest chord and its slice. A slice that fits in a smaller circle is passed over."""
    radii = [np.linalg.norm(p - (p.min(0) + p.max(0)) / 2, axis=1) for p in slices]
    best, points = np.zeros(3), slices[0]
    for number in np.argsort([-each.max() for each in radii]):
        reaching = radii[number] + radii[number].max() > np.linalg.norm(best)
        if reaching.any():
            chord = _longest_chord(slices[number][reaching])
            if np.linalg.norm(chord) > np.linalg.norm(best):
                best, points = chord, slices[number]
    return best, points


def _line_ends(mask: Array, axis: int) -> Array:
    """The first and last voxel of every line. Only they can lie on the convex hull."""
    ends = np.zeros_like(mask)
    last = mask.shape[axis] - 1 - np.flip(mask, axis).argmax(axis, keepdims=True)
    np.put_along_axis(ends, mask.argmax(axis, keepdims=True), True, axis)
    np.put_along_axis(ends, last, True, axis)
    return np.asarray(ends & mask)


def _corner_voxels(mask: Array) -> Array:
    return np.argwhere(_line_ends(mask, 0) & _line_ends(mask, 1) & _line_ends(mask, 2))


def _faces(centres: Array, axes: list[int]) -> Array:
    half_steps = np.eye(3)[axes] / 2
    return np.asarray(centres[:, None] + np.concatenate([half_steps, -half_steps])).reshape(-1, 3)


def _hull(points: Array) -> Array:
    from scipy.spatial import ConvexHull

    return np.asarray(points[ConvexHull(points).vertices])


def _longest_chord(points: Array) -> Array:
    squares = (points**2).sum(1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    first, second = np.unravel_index(distances.argmax(), distances.shape)
    return np.asarray(points[first] - points[second])
