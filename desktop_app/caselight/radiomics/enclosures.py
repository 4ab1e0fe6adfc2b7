"""The smallest box and the smallest ellipsoid around the vertices of a convex hull.

Points are columns, and a frame is three unit vectors, one to a row.
"""

import math

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

_ELLIPSOID_TOLERANCE = 0.001
_MOST_ELLIPSOID_STEPS = 100_000
_JOINING = 32
_OCTAHEDRON = np.vstack([np.hstack([np.eye(3), -np.eye(3)]), np.ones(6)])
_OCTAHEDRON_INVERSE = np.diag([3.0, 3.0, 3.0, 1.0])
_QUARTER_TURN = np.radians(np.arange(0, 90, 3))
_BOX_TURNS = np.column_stack([np.cos(_QUARTER_TURN), np.sin(_QUARTER_TURN)])


def box_sides(points: Array, frame: Array) -> list[float]:
    return [_width(points, *axis) for axis in frame.tolist()]


def smallest_box_sides(points: Array, frames: list[Array]) -> list[float]:
    """From the best of the frames, turn about each axis in turn for as long as the box shrinks."""
    frame = min(frames, key=lambda axes: math.prod(box_sides(points, axes))).copy()
    axis, settled = 0, 0
    while settled < 3:
        has_turned = _turn(points, frame[(axis + 1) % 3], frame[(axis + 2) % 3], _BOX_TURNS)
        axis, settled = axis + 1, 1 if has_turned else settled + 1
    return box_sides(points, frame)


def smallest_ellipsoid_radii(points: Array) -> Array:
    """Khachiyan's method to IBSI's tolerance, on a working set that gains the points left out."""
    count = points.shape[1]
    centred = points - points.sum(1, keepdims=True) / count
    variances, axes = np.linalg.eigh(centred @ centred.T / count)
    whitening = (axes / np.sqrt(variances)).T
    white = whitening @ centred
    # With unit covariance, the hull holds a ball of the inverse of its largest radius.
    scale = math.sqrt((white * white).sum(0).max())
    white *= scale
    working, weights, reach = np.ones((4, count + 6)), np.zeros(count + 6), np.empty(count + 6)
    working[:, :6], weights[:6], inverse, size = _OCTAHEDRON, 1 / 6, _OCTAHEDRON_INVERSE.copy(), 6
    for _ in range(count):
        size = _renew(white, inverse, working, weights, reach, size)
        if weights[size - 1]:  # No point joined.
            break
        _balance(working, weights[:size], inverse, reach)
    curvatures, _ = np.linalg.eigh(whitening.T @ inverse[:3, :3] @ whitening)
    return np.asarray(np.sqrt(3 / curvatures[::-1]) / scale)


def ellipsoid_volume(radii: Array) -> float:
    return 4 / 3 * math.pi * float(radii.prod())


def ellipsoid_area(radii: Array) -> float:
    """IBSI's series, to its twentieth term. It overstates a flattened ellipsoid's true area.

    The reference values follow the series as printed, so this does too.
    """
    c, b, a = sorted(radii.tolist())
    alpha2, beta2 = 1 - (b / a) ** 2, 1 - (c / a) ** 2
    # Each term is (αβ)^n P_n((α² + β²) / 2αβ), built so that α = 0 divides nothing.
    before, term, total = 0.0, 1.0, 1.0
    for n in range(1, 21):
        rising = (2 * n - 1) * (alpha2 + beta2) / 2 * term
        before, term = term, (rising - (n - 1) * alpha2 * beta2 * before) / n
        total += term / (1 - 4 * n * n)
    return float(4 * math.pi * a * b * total)


@kernel(fastmath=True)
def _width(points: Array, a: float, b: float, c: float) -> float:
    low = high = a * points[0, 0] + b * points[1, 0] + c * points[2, 0]
    for k in range(points.shape[1]):
        along = a * points[0, k] + b * points[1, k] + c * points[2, k]
        low = along if along < low else low
        high = along if along > high else high
    return float(high - low)


@kernel()
def _turn(points: Array, u: Array, v: Array, turns: Array) -> bool:
    """Turn two axes in their plane to where the box is smallest, unless that gains too little."""
    best, least = 0, math.inf
    for k in range(len(turns)):
        c, s = turns[k, 0], turns[k, 1]
        area = _width(points, c * u[0] + s * v[0], c * u[1] + s * v[1], c * u[2] + s * v[2])
        area *= _width(points, c * v[0] - s * u[0], c * v[1] - s * u[1], c * v[2] - s * u[2])
        if area < least:
            best, least = k, area if k else 0.999 * area
    c, s = turns[best, 0], turns[best, 1]
    for i in range(3):
        u[i], v[i] = c * u[i] + s * v[i], c * v[i] - s * u[i]
    return best > 0


@kernel()
def _reach(inverse: Array, z: float, y: float, x: float) -> float:
    """The squared Mahalanobis length of (z, y, x, 1), which is at most 4 inside the ellipsoid."""
    point, total = (z, y, x, 1.0), 0.0
    for i in range(4):
        total += point[i] * (
            inverse[i, 0] * z + inverse[i, 1] * y + inverse[i, 2] * x + inverse[i, 3]
        )
    return total


@kernel()
def _renew(
    points: Array, inverse: Array, working: Array, weights: Array, reach: Array, size: int
) -> int:
    """Drop the working points with no weight, and add each group's point furthest outside."""
    kept = 0
    for k in range(size):
        if weights[k] > 0:
            weights[kept], reach[kept] = (
                weights[k],
                _reach(inverse, working[0, k], working[1, k], working[2, k]),
            )
            for i in range(3):
                working[i, kept] = working[i, k]
            kept += 1
    for group in range(_JOINING):
        far, furthest = -1, 4 * (1 + _ELLIPSOID_TOLERANCE)
        for k in range(group, points.shape[1], _JOINING):
            length = _reach(inverse, points[0, k], points[1, k], points[2, k])
            if length > furthest:
                far, furthest = k, length
        if far >= 0 and kept < len(weights):
            weights[kept], reach[kept] = 0.0, furthest
            for i in range(3):
                working[i, kept] = points[i, far]
            kept += 1
    return kept


@kernel(error_model="numpy")
def _balance(lifted: Array, weights: Array, inverse: Array, reach: Array) -> None:
    """Move weight to the point furthest out, or from the weighted point furthest in."""
    pull = np.empty(4)
    for _ in range(_MOST_ELLIPSOID_STEPS):
        far, near, furthest, nearest = 0, 0, 0.0, 4.0
        for k in range(len(weights)):
            if reach[k] > furthest:
                far, furthest = k, reach[k]
            # Two plain comparisons compile without the unpredictable branch of a joint one.
            weighted_reach = reach[k] if weights[k] > 0 else 4.0
            if weighted_reach < nearest:
                near, nearest = k, weighted_reach
        if furthest <= 4 * (1 + 0.9 * _ELLIPSOID_TOLERANCE):
            return
        point = far if furthest - 4 > 4 - nearest else near
        emptying = -weights[point] / (1 - weights[point])
        step = max((reach[point] - 4) / (4 * (reach[point] - 1)), emptying)
        gain, scale = step / (1 - step + step * reach[point]), 1 / (1 - step)
        for i in range(4):
            pull[i] = 0.0
            for j in range(4):
                pull[i] += inverse[i, j] * lifted[j, point]
        for i in range(4):
            for j in range(4):
                inverse[i, j] = scale * (inverse[i, j] - gain * pull[i] * pull[j])
        z, y, x, one = pull[0], pull[1], pull[2], pull[3]
        for k in range(len(weights)):
            along = z * lifted[0, k] + y * lifted[1, k] + x * lifted[2, k] + one
            reach[k] = scale * (reach[k] - gain * along * along)
            weights[k] *= 1 - step
        weights[point] = 0.0 if step == emptying else weights[point] + step
