"""A B-spline's control points while they are being fitted."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import ndimage

from caselight.imaging.geometry import Box, as_vector
from caselight.registration import kernels
from caselight.registration.transforms import Spline, basis_matrix
from caselight.runtime.arrays import Array

SAFE_JACOBIAN = 0.2
SMOOTHING_ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class Lattice:
    """``controls`` is (z, y, x, LPS) and covers the cuboid, with one more layer on each side."""

    box: Box
    origin_mm: Array
    spacing_mm: float
    controls: Array

    @classmethod
    def over(cls, box: Box, spacing_mm: float) -> "Lattice":
        cells = (np.subtract(box.high_mm, box.low_mm) / spacing_mm + 0.01).astype(int) + 1
        origin = np.add(box.low_mm, box.high_mm) / 2 - (cells / 2 + 1) * spacing_mm
        return cls(box, origin, spacing_mm, np.zeros((*(cells[::-1] + 3), 3), np.float32))

    def refined(self, spacing_mm: float) -> "Lattice":
        """The closest spline, by least squares inside the cuboid, with another spacing."""
        finer, controls = Lattice.over(self.box, spacing_mm), self.controls
        for axis, size in enumerate(finer.controls.shape[:3]):
            at = np.linspace(1, size - 2, 3 * size)
            offset = (finer.origin_mm - self.origin_mm)[2 - axis]
            before = controls.shape[axis]
            old = np.clip((at * spacing_mm + offset) / self.spacing_mm, 1, before - 2)
            change = np.linalg.pinv(basis_matrix(at, size)) @ basis_matrix(old, before)
            controls = _along(change, controls, axis)
        finer.controls[:] = controls
        return finer

    def local(self, points_mm: Array) -> Array:
        """From the first control point. The kernels check no bounds, so rounding must not stray."""
        points = points_mm - self.origin_mm.astype(np.float32)
        for axis, size in enumerate(self.controls.shape[2::-1]):
            line = points[..., axis]
            line.clip(1.001 * self.spacing_mm, (size - 2.001) * self.spacing_mm, out=line)
        return np.asarray(points)

    def bending_gradient(self) -> Array:
        """Of half the summed squares of all second differences. An affine map costs nothing."""
        once, twice = np.empty_like(self.controls), np.empty_like(self.controls)
        kernels.roughness(self.controls, once)
        kernels.roughness(once, twice)
        # The squared Laplacian also charges for the slope at each face; give that back.
        for axis in range(3):
            layers, out = self.controls.swapaxes(0, axis), twice.swapaxes(0, axis)
            for face, inner in ((0, 1), (-1, -2)):
                slope = layers[face] - layers[inner]
                out[face] -= slope
                out[inner] += slope
        return twice

    def finished(self) -> Spline:
        """Free of folds, and with a border in which the displacement gently fades to nothing."""
        reach = float(np.abs(self.controls).max())
        fade = max(3, int(np.ceil(4 * reach / self.spacing_mm)))
        border = fade + 2
        controls = np.pad(self.controls, [(border, border)] * 3 + [(0, 0)], mode="edge")
        ramp = np.clip(np.arange(-2, fade) / fade, 0, 1)
        for axis, size in enumerate(self.controls.shape[:3]):
            profile = np.concatenate([ramp, np.ones(size), ramp[::-1]]).astype(np.float32)
            controls *= profile.reshape(-1, *[1] * (3 - axis))
        _unfold(controls, self.spacing_mm)
        origin = self.origin_mm - border * self.spacing_mm
        return Spline(as_vector(origin), self.spacing_mm, controls)


def cell_jacobians(controls: Array, spacing_mm: float) -> tuple[Array, Array]:
    """The least and the greatest Jacobian determinant among 27 points of each cell."""
    sizes, per_cell = controls.shape[:3], 3
    positions = [1 + (np.arange((size - 3) * per_cell) + 0.5) / per_cell for size in sizes]
    bases = [
        (basis_matrix(at, size), basis_matrix(at, size, slope=True) / np.float32(spacing_mm))
        for at, size in zip(positions, sizes, strict=True)
    ]
    (z, dz), (y, dy), (x, dx) = bases
    components = np.ascontiguousarray(np.moveaxis(controls, -1, 0))
    plain, sloped = components @ x.T, components @ dx.T
    planes = [(z, y @ sloped), (z, dy @ plain), (dz, y @ plain)]
    least, greatest = np.empty((2, *(size - 3 for size in sizes)), np.float32)
    for cell in range(sizes[0] - 3):
        rows, reach = slice(cell * per_cell, (cell + 1) * per_cell), slice(cell, cell + 4)
        a, b, c = (w[rows, reach] @ p[:, reach].reshape(3, 4, -1) for w, p in planes)
        a[0] += 1
        b[1] += 1
        c[2] += 1
        volume = sum(a[i] * (b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2]) for i in range(3))
        for out, pick in ((least, np.min), (greatest, np.max)):
            lines = pick(pick(volume, 0).reshape(sizes[1] - 3, per_cell, -1), 1)
            out[cell] = pick(lines.reshape(sizes[1] - 3, -1, per_cell), 2)
    return least, greatest


def _unfold(controls: Array, spacing_mm: float) -> None:
    """Smooth the controls wherever the map comes close to folding, until it no longer does."""
    free = (slice(3, -3),) * 3
    for attempt in count():
        tight = cell_jacobians(controls, spacing_mm)[0] < SAFE_JACOBIAN
        if not tight.any():
            return
        # A cell is shaped by 4 × 4 × 4 controls. A stubborn fold takes in ever more of them.
        near = ndimage.maximum_filter(np.pad(tight, (2, 1)), 4 + attempt // 2 * 2, origin=-1)
        smooth = ndimage.uniform_filter(controls, (3, 3, 3, 1))
        controls[free] += (0.4 * near[..., None] * (smooth - controls))[free]
        if attempt >= SMOOTHING_ATTEMPTS:
            # Smoothing cannot undo a squeeze of the whole cuboid, as between unrelated scans.
            controls *= 0.8


def _along(matrix: Array, values: Array, axis: int) -> Array:
    product: Array = np.einsum("ij,j...->i...", matrix, np.moveaxis(values, axis, 0))
    return np.moveaxis(product, 0, axis)
