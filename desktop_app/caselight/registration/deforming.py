"""An array resampled through a smooth map that is worked out only on a coarse lattice."""

from collections.abc import Callable

import numpy as np

from caselight.imaging.geometry import Grid
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel, thread_count, thread_map

_MOST_LATTICE_POINTS = 3_000_000
_POINTS_AT_ONCE = 30_000
_VOXELS_WORTH_THREADS = 1_000_000
_f = np.float32


def lattice_strides(target: Grid, step_mm: float) -> Array:
    """The voxels from one point of the lattice to the next. Its first is the grid's first."""
    volume_mm3 = 1000 * target.voxel_ml * np.prod(target.shape)
    step_mm = max(step_mm, (volume_mm3 / _MOST_LATTICE_POINTS) ** (1 / 3))
    return np.array([max(step_mm // mm, 1) for mm in target.spacing_mm], np.int64)


class Deformation:
    """``mapping`` takes the target's points to the source's. It is linear over ``step_mm``."""

    def __init__(
        self, mapping: Callable[[Array], Array], source: Grid, target: Grid, step_mm: float
    ) -> None:
        self._shape = target.shape
        self._strides = lattice_strides(target, step_mm)
        z, y, x = (
            np.arange(0, size + stride, stride)
            for size, stride in zip(target.shape, self._strides, strict=True)
        )
        self._lattice = np.empty((len(z), len(y), len(x), 3), _f)
        planes = 1 + _POINTS_AT_ONCE // (len(y) * len(x))
        for first in range(0, len(z), planes):
            indices = np.stack(np.meshgrid(z[first : first + planes], y, x, indexing="ij"), -1)
            landed = source.to_index(mapping(target.to_patient(indices)))
            self._lattice[first : first + planes] = landed

    def __call__(self, voxels: Array, outside: float) -> Array:
        """Linear, to float32."""
        # Few kinds of array, so that the kernel compiles few times.
        source = np.ascontiguousarray(voxels, np.int16 if voxels.dtype == np.int16 else _f).view()
        source.flags.writeable = False
        out = np.empty(self._shape, _f)
        threads = thread_count() if out.size > _VOXELS_WORTH_THREADS else 1

        def fill(first: int) -> None:
            _pull(source, self._lattice, self._strides, _f(outside), out, first, threads)

        thread_map(fill, range(threads))
        return out


@kernel(fastmath=True, error_model="numpy")
def _cell(at: np.float32, size: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """The two voxels on either side of a position, and the weight of the second."""
    at = min(max(at, _f(0)), _f(size - 1))
    low = np.int32(at)
    # Unsigned, which spares Numba's test for a negative index.
    return np.uint64(low), np.uint64(low + (low < size - 1)), at - _f(low)


@kernel(fastmath=True, error_model="numpy")
def _pull(
    source: Array,
    lattice: Array,
    strides: Array,
    outside: np.float32,
    out: Array,
    first: int,
    every: int,
) -> None:
    depth, height, width = source.shape
    per_voxel = _f(1 / strides[2])
    line = np.empty((lattice.shape[2], 3), _f)
    for k in range(first, out.shape[0], every):
        a, s = k // strides[0], _f(k % strides[0] / strides[0])
        for j in range(out.shape[1]):
            b, t = j // strides[1], _f(j % strides[1] / strides[1])
            for c in range(len(line)):
                for n in range(3):
                    near = _mix(lattice[a, b, c, n], lattice[a, b + 1, c, n], t)
                    far = _mix(lattice[a + 1, b, c, n], lattice[a + 1, b + 1, c, n], t)
                    line[c, n] = _mix(near, far, s)
            c, past = 0, 0
            for i in range(out.shape[2]):
                if past == strides[2]:
                    c, past = c + 1, 0
                u = _f(past) * per_voxel
                past += 1
                z = _mix(line[c, 0], line[c + 1, 0], u)
                y = _mix(line[c, 1], line[c + 1, 1], u)
                x = _mix(line[c, 2], line[c + 1, 2], u)
                if not (
                    -0.5 <= z < depth - 0.5 and -0.5 <= y < height - 0.5 and -0.5 <= x < width - 0.5
                ):
                    out[k, j, i] = outside
                    continue
                z0, z1, z = _cell(z, depth)
                y0, y1, y = _cell(y, height)
                x0, x1, x = _cell(x, width)
                near = _mix(
                    _mix(source[z0, y0, x0], source[z0, y0, x1], x),
                    _mix(source[z0, y1, x0], source[z0, y1, x1], x),
                    y,
                )
                far = _mix(
                    _mix(source[z1, y0, x0], source[z1, y0, x1], x),
                    _mix(source[z1, y1, x0], source[z1, y1, x1], x),
                    y,
                )
                out[k, j, i] = _mix(near, far, z)


@kernel(fastmath=True, error_model="numpy")
def _mix(first: np.float32, second: np.float32, share: np.float32) -> np.float32:
    return _f(first) + share * (_f(second) - _f(first))
