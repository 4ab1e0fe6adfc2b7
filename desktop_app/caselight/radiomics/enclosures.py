"""The smallest box and the smallest ellipsoid around the vertices of a convex hull."""

import math

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

_ELLIPSOID_TOLERANCE = 0.001
_MOST_ELLIPSOID_STEPS = 100_000
_JOINING = 32
_OCTAHEDRON = np.vstack([np.hstack([np.eye(3), -np.eye(3)]), np.ones(6)])
_BOX_ANGLES = np.radians(np.arange(0, 180, 3))
_BOX_TURNS = np.column_stack([np.cos(_BOX_ANGLES), np.sin(_BOX_ANGLES)])


def smallest_box_sides(points: Array, frames: list[Array]) -> Array:
    """From the best of the frames, turn about each axis in turn for as long as the box shrinks."""
    columns = np.ascontiguousarray((points - points.mean(0)).T)
    frame = min(frames, key=lambda axes: np.ptp(axes @ columns, axis=1).prod()).copy()
    quarter, axis, settled = len(_BOX_ANGLES) // 2, 0, 0
    while settled < 3:
        plane = [(axis + 1) % 3, (axis + 2) % 3]
        directions = _BOX_TURNS @ frame[plane]
        widths = np.ptp(directions @ columns, axis=1)
        areas = widths[:quarter] * widths[quarter:]
        best = areas.argmin()
        settled += 1
        if areas[best] < 0.999 * areas[0]:
            frame[plane], settled = directions[[best, best + quarter]], 1
        axis += 1
    return np.asarray(np.ptp(frame @ columns, axis=1))


def smallest_ellipsoid_radii(points: Array) -> Array:
    """Khachiyan's method to IBSI's tolerance, on a working set that gains the points left out."""
    centred = points - points.mean(0)
    colouring = np.linalg.cholesky(centred.T @ centred / len(points))
    lifted = np.ones((4, len(points)))
    lifted[:3] = np.linalg.inv(colouring) @ centred.T
    # With unit covariance, the hull holds a ball of the inverse of its largest radius.
    working = _OCTAHEDRON.copy()
    working[:3] /= np.sqrt(np.einsum("ij,ij->j", lifted, lifted).max())
    weights = np.full(6, 1 / 6)
    inverse = np.linalg.inv(working @ working.T / 6)
    for _ in range(len(points)):
        reach = np.einsum("ij,ij->j", inverse @ lifted, lifted)
        if reach.max() <= 4 * (1 + _ELLIPSOID_TOLERANCE):
            break
        staying, outside = weights > 0, reach.argsort()[-_JOINING:]
        working = np.concatenate([working.compress(staying, 1), lifted.take(outside, 1)], 1)
        weights = np.concatenate([weights[staying], np.zeros(len(outside))])
        _balance(working, weights, inverse, np.einsum("ij,ij->j", inverse @ working, working))
    return np.sqrt(3 * np.linalg.eigvalsh(colouring @ np.linalg.inv(inverse[:3, :3]) @ colouring.T))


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


@kernel(error_model="numpy")
def _balance(lifted: Array, weights: Array, inverse: Array, reach: Array) -> None:
    """Move weight to the point furthest out, or from the weighted point furthest in.

    ``reach`` is each point's squared Mahalanobis length, at most 4 when done.
    """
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
