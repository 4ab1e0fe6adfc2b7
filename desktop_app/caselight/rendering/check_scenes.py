"""Pictures for judging a registration by eye. ``anatomy`` is the fixed scan unless stated."""

from dataclasses import dataclass

import numpy as np

from caselight.registration.result import Registration
from caselight.rendering.fusion import GREY, Window, coloured
from caselight.rendering.picture import Picture
from caselight.rendering.planes import Plane, Raster
from caselight.rendering.reslicing import reslice
from caselight.rendering.scene import Layer, Scene
from caselight.runtime.arrays import Array

SQUARE_MM = 40
GRID_MM, GRID_SAMPLES = 15, 3
JACOBIAN_WINDOW = Window(0.5, 1.5)
# Blue through grey to orange, which any common colour blindness can tell apart.
_DIVERGING = np.transpose(
    [
        np.interp(np.linspace(-1, 1, 256), (-1, 0, 1), channel)
        for channel in zip((30, 130, 255), (128, 128, 128), (255, 120, 0), strict=True)
    ]
).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class _TwoLayers(Scene):
    other: Layer

    def picture(self, plane: Plane) -> Picture:
        assert self.anatomy
        raster = self.raster(plane)
        rgba = self._mixed(self.anatomy.levels(plane, raster), plane, raster)
        return Picture(rgba, raster.origin, raster.pixel)

    def _mixed(self, fixed: Array, plane: Plane, raster: Raster) -> Array:
        raise NotImplementedError


class Checkerboard(_TwoLayers):
    def _mixed(self, fixed: Array, plane: Plane, raster: Raster) -> Array:
        column, row = (raster.centres(axis) // SQUARE_MM % 2 for axis in (0, 1))
        is_fixed = row[:, None] == column
        # The other squares are a little darker, so that their edges show where the match is good.
        moving = (self.other.levels(plane, raster) * 0.85).astype(np.uint8)
        return coloured(np.where(is_fixed, fixed, moving), GREY)


class ColourOverlay(_TwoLayers):
    """Magenta and green, which add up to grey where the scans agree."""

    def _mixed(self, fixed: Array, plane: Plane, raster: Raster) -> Array:
        rgba = coloured(fixed, GREY)
        rgba[..., 1] = self.other.levels(plane, raster)
        return rgba


class JacobianMap(_TwoLayers):
    @property
    def legend(self) -> tuple[Array, tuple[str, str]]:
        return _DIVERGING, (f"× {JACOBIAN_WINDOW.low:g}", f"× {JACOBIAN_WINDOW.high:g}")

    def _mixed(self, fixed: Array, plane: Plane, raster: Raster) -> Array:
        volume = self.other.volume
        levels = self.other.window.to_bytes(reslice(volume.voxels, volume.grid, plane, raster, 1))
        return np.asarray(coloured(fixed, GREY) // 2 + coloured(levels, _DIVERGING) // 2 + 1)


@dataclass(frozen=True, kw_only=True)
class DeformationGrid(Scene):
    """A square grid bent by the B-spline alone, over the warped scan."""

    registration: Registration

    def lines(self, plane: Plane) -> list[Array]:
        box, spline = self.registration.box or self.grid.box, self.registration.spline
        flat = plane.flatten(box.corners_mm)
        x, y = (
            np.arange(low, high, GRID_MM / GRID_SAMPLES)
            for low, high in zip(flat.min(0), flat.max(0), strict=True)
        )
        points = plane.to_patient(np.stack(np.meshgrid(x, y), -1))
        bent = plane.flatten(spline.apply(points) if spline else points)
        return [*bent[::GRID_SAMPLES], *bent.swapaxes(0, 1)[::GRID_SAMPLES]]
