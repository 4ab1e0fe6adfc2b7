"""The maximum intensity projection, turned about the patient's long axis."""

from dataclasses import dataclass

import numpy as np

from caselight.imaging.geometry import Grid, Vector, as_index, as_vector
from caselight.imaging.resampling import resample
from caselight.imaging.volume import Volume
from caselight.rendering.planes import Plane, Raster
from caselight.runtime.arrays import Array

MOST_COLUMNS = 200


@dataclass(frozen=True, slots=True, eq=False)
class Turntable:
    """A volume as head-to-foot columns, (y · x, z), so that a ray gathers whole rows at once.

    The last column is empty, for rays that leave the grid.
    """

    columns: Array
    grid: Grid

    @classmethod
    def of(cls, volume: Volume) -> "Turntable":
        box, source = volume.grid.box, volume.grid
        size = np.subtract(box.high_mm, box.low_mm)
        step = 1 / np.abs(source.inverse_affine[:3, :3]).max(0)
        step[:2] = max(*step[:2], size[:2].max() / MOST_COLUMNS)
        shape = as_index(np.maximum(np.rint(size / step), 1)[::-1])
        grid = Grid(shape, as_vector(step[::-1]), as_vector(box.low_mm + step / 2))
        voxels = resample(volume, grid).filled
        columns = np.zeros((shape[1] * shape[2] + 1, shape[0]), np.float32)
        columns[:-1] = voxels[::-1].reshape(shape[0], -1).T
        return cls(columns, grid)

    def plane(self, degrees: float) -> Plane:
        """Seen from the front at zero. The axis of rotation stays at x = 0."""
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return Plane((cos, sin, 0), (0, 0, -1), (-sin, cos, 0), thickness_mm=0)

    @property
    def raster(self) -> Raster:
        depth, step, _ = self.grid.spacing_mm
        count = max(self.grid.shape[1:])
        top = -self.grid.box.high_mm[2]
        return Raster((-count * step / 2, top), (step, depth), count, self.grid.shape[0])

    def project(self, degrees: float) -> Array:
        rays = self._rays(degrees, self.raster.centres(0))
        return np.stack([self.columns[ray].max(0) for ray in rays], 1)

    def flatten(self, degrees: float, point_mm: Vector | Array) -> Array:
        return self.plane(degrees).flatten(np.subtract(point_mm, (*self.grid.centre_mm[:2], 0)))

    def hottest_on_ray(self, degrees: float, x_mm: float, y_mm: float) -> Vector | None:
        raster = self.raster
        row = int(np.floor((y_mm - raster.origin[1]) / raster.pixel[1]))
        ray = self._rays(degrees, np.array([x_mm]))[0]
        ray = ray[ray >= 0]
        if not 0 <= row < raster.rows or not ray.size:
            return None
        y, x = divmod(int(ray[self.columns[ray, row].argmax()]), self.grid.shape[2])
        return as_vector(self.grid.to_patient((raster.rows - 1 - row, y, x)))

    def _rays(self, degrees: float, offsets_mm: Array) -> Array:
        """The column under each step of each ray; half steps, so that no voxel is jumped."""
        plane, raster = self.plane(degrees), self.raster
        depths = np.linspace(raster.origin[0], -raster.origin[0], 2 * raster.columns)
        points = offsets_mm[:, None, None] * plane.right + depths[:, None] * plane.normal
        index = np.floor(self.grid.to_index(points + self.grid.centre_mm) + 0.5).astype(int)
        inside = ((index >= 0) & (index < self.grid.shape))[..., 1:].all(-1)
        return np.where(inside, index[..., 1] * self.grid.shape[2] + index[..., 2], -1)
