"""The optimiser's inner loops. Every array is C-ordered float32, so each compiles once.

Indices are unsigned, which spares Numba's test for negative ones.
"""

from typing import Any

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

# Not "nnan": NaN marks what lies outside the field of view.
_FAST = {"fastmath": {"contract", "reassoc", "arcp", "nsz"}, "error_model": "numpy"}
_f, _u = np.float32, np.uint64
MEAN_MEMORY, SQUARE_MEMORY = 0.8, 0.98


@kernel(**_FAST)
def interpolate(image: Array, to_index: Array, points: Array, out: Array) -> None:
    """Fill (4, n) with the trilinear value, NaN outside, and its gradient in the points' axes."""
    depth, height, width = image.shape
    flat, m = image.reshape(-1), to_index
    row, plane, one = _u(width), _u(width * height), _u(1)
    for n in range(points.shape[0]):
        p, q, r = points[n, 0], points[n, 1], points[n, 2]
        z = m[0, 0] * p + m[0, 1] * q + m[0, 2] * r + m[0, 3]
        y = m[1, 0] * p + m[1, 1] * q + m[1, 2] * r + m[1, 3]
        x = m[2, 0] * p + m[2, 1] * q + m[2, 2] * r + m[2, 3]
        value, dz, dy, dx = _f(np.nan), _f(0), _f(0), _f(0)
        if 0 <= z < depth - 1 and 0 <= y < height - 1 and 0 <= x < width - 1:
            k, j, i = np.int32(z), np.int32(y), np.int32(x)
            z, y, x = z - _f(k), y - _f(j), x - _f(i)
            at = _u(k) * plane + _u(j) * row + _u(i)
            a, b, c, d = flat[at], flat[at + row], flat[at + plane], flat[at + plane + row]
            at += one
            da, db = flat[at] - a, flat[at + row] - b
            dc, dd = flat[at + plane] - c, flat[at + plane + row] - d
            a, b, c, d = a + x * da, b + x * db, c + x * dc, d + x * dd
            near, far = a + y * (b - a), c + y * (d - c)
            value = near + z * (far - near)
            if value == value:
                dz = far - near
                dy = b - a + z * (d - c - b + a)
                near, far = da + y * (db - da), dc + y * (dd - dc)
                dx = near + z * (far - near)
        out[0, n] = value
        for axis in range(3):
            out[axis + 1, n] = dz * m[0, axis] + dy * m[1, axis] + dx * m[2, axis]


@kernel(**_FAST)
def _weights(at: Any) -> tuple[Any, tuple[Any, Any, Any, Any]]:
    """The first of the four control points that reach a position, and their weights."""
    cell = np.int32(at)
    t = at - _f(cell)
    s = _f(1) - t
    first, last = s * s * s * _f(1 / 6), t * t * t * _f(1 / 6)
    second = _f(2 / 3) - t * t + _f(3) * last
    return _u(cell - 1), (first, second, _f(1) - first - second - last, last)


@kernel(**_FAST)
def displace(lattice: Array, per_mm: Any, points: Array, out: Array) -> None:
    """Add the B-spline's displacement to points measured from its first control point."""
    flat, row = lattice.reshape(-1), _u(lattice.shape[2] * 3)
    plane = _u(lattice.shape[1]) * row
    for n in range(points.shape[0]):
        i, wx = _weights(points[n, 0] * per_mm)
        j, wy = _weights(points[n, 1] * per_mm)
        k, wz = _weights(points[n, 2] * per_mm)
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        for dk in range(4):
            for dj in range(4):
                at = (k + _u(dk)) * plane + (j + _u(dj)) * row + i * _u(3)
                w = wz[dk] * wy[dj]
                for di in range(4):
                    x += w * wx[di] * flat[at + _u(3 * di)]
                    y += w * wx[di] * flat[at + _u(3 * di + 1)]
                    z += w * wx[di] * flat[at + _u(3 * di + 2)]
        out[n, 0], out[n, 1], out[n, 2] = x, y, z


@kernel(**_FAST)
def spread(lattice: Array, per_mm: Any, points: Array, sampled: Array, slopes: Array) -> None:
    """The transpose of ``displace``: share each point's slope × image gradient among controls."""
    flat, row = lattice.reshape(-1), _u(lattice.shape[2] * 3)
    plane = _u(lattice.shape[1]) * row
    for n in range(points.shape[0]):
        i, wx = _weights(points[n, 0] * per_mm)
        j, wy = _weights(points[n, 1] * per_mm)
        k, wz = _weights(points[n, 2] * per_mm)
        x, y, z = slopes[n] * sampled[1, n], slopes[n] * sampled[2, n], slopes[n] * sampled[3, n]
        for dk in range(4):
            for dj in range(4):
                at = (k + _u(dk)) * plane + (j + _u(dj)) * row + i * _u(3)
                w = wz[dk] * wy[dj]
                for di in range(4):
                    flat[at + _u(3 * di)] += w * (wx[di] * x)
                    flat[at + _u(3 * di + 1)] += w * (wx[di] * y)
                    flat[at + _u(3 * di + 2)] += w * (wx[di] * z)


@kernel(**_FAST)
def roughness(lattice: Array, out: Array) -> None:
    """Each control point's summed difference from its six neighbours: minus the Laplacian."""
    depth, height, width = lattice.shape[0], lattice.shape[1], lattice.shape[2] * 3
    flat, result, three = lattice.reshape(-1), out.reshape(-1), _u(3)
    for k in range(depth):
        for j in range(height):
            at = _u((k * height + j) * width)
            below = _u((max(k - 1, 0) * height + j) * width)
            above = _u((min(k + 1, depth - 1) * height + j) * width)
            before = _u((k * height + max(j - 1, 0)) * width)
            behind = _u((k * height + min(j + 1, height - 1)) * width)
            for i in range(_u(width)):
                around = flat[below + i] + flat[above + i] + flat[before + i] + flat[behind + i]
                result[at + i] = _f(4) * flat[at + i] - around
            for i in range(at, at + _u(width - 3)):
                result[i] += flat[i] - flat[i + three]
            for i in range(at, at + _u(width - 3)):
                result[i + three] += flat[i + three] - flat[i]


@kernel(**_FAST)
def adam_step(values: Array, gradient: Array, mean: Array, square: Array, rate: Any) -> None:
    """One step of Adam (Kingma and Ba, 2015) on flat arrays. ``rate`` holds its bias terms."""
    for i in range(values.size):
        mean[i] += _f(1 - MEAN_MEMORY) * (gradient[i] - mean[i])
        square[i] += _f(1 - SQUARE_MEMORY) * (gradient[i] * gradient[i] - square[i])
        values[i] -= rate * mean[i] / np.sqrt(square[i] + _f(1e-24))


def load() -> None:
    """Compile the kernels, or read them from Numba's cache."""
    lattice, none, flat = np.zeros((4, 4, 4, 3), _f), np.zeros((0, 3), _f), np.zeros(0, _f)
    interpolate(lattice[0], none, none, none)
    displace(lattice, _f(1), none, none)
    spread(lattice, _f(1), none, none, flat)
    roughness(lattice, lattice.copy())
    adam_step(flat, flat, flat, flat, _f(1))
