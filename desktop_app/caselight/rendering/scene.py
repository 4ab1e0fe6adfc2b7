"""What a slice shows: anatomy, PET or their fusion, each perhaps seen through a registration."""

from dataclasses import dataclass

import numpy as np

from caselight.imaging.geometry import Box, Grid
from caselight.imaging.volume import Volume
from caselight.rendering.fusion import GREY, HOT, INVERSE_GREY, Window, coloured, fused
from caselight.rendering.picture import Picture
from caselight.rendering.planes import Plane, Raster, raster_over
from caselight.rendering.reslicing import PointMap, reslice
from caselight.runtime.arrays import Array

# Thick slices are interpolated before they are coloured, so that hot spots stay round.
FINEST_PIXEL_MM = 2.0


@dataclass(frozen=True, slots=True)
class Layer:
    """``point_map`` takes the scene's points to this volume's, where it has another frame."""

    volume: Volume
    window: Window
    point_map: PointMap | None = None

    def levels(self, plane: Plane, raster: Raster) -> Array:
        voxels, grid = self.volume.filled, self.volume.grid
        return self.window.to_bytes(
            reslice(voxels, grid, plane, raster, self.window.low, self.point_map)
        )

    def value_at(self, point_mm: Array) -> float | None:
        return self.volume.value_at(self.point_map(point_mm) if self.point_map else point_mm)


@dataclass(frozen=True, slots=True)
class Scene:
    """``grid`` sets the slices and the frame of reference."""

    grid: Grid
    anatomy: Layer | None = None
    pet: Layer | None = None
    box: Box | None = None
    """A cuboid to outline, such as the one that a registration matched."""

    @property
    def pet_colours(self) -> Array:
        return HOT if self.anatomy else INVERSE_GREY

    @property
    def legend(self) -> tuple[Array, tuple[str, str]] | None:
        """The colours and end labels of a scale other than the PET's."""
        return None

    def raster(self, plane: Plane) -> Raster:
        return raster_over(plane, self.grid.corners_mm, self.grid, FINEST_PIXEL_MM)

    def lines(self, plane: Plane) -> list[Array]:
        """Lines to draw over the picture, in the plane's millimetres."""
        heights = plane.height_of(self.box.corners_mm) if self.box else np.ones(1)
        if self.box is None or not heights.min() <= 0 <= heights.max():
            return []
        flat = plane.flatten(self.box.corners_mm)
        (left, top), (right, bottom) = flat.min(0), flat.max(0)
        return [np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])]

    def picture(self, plane: Plane) -> Picture:
        raster = self.raster(plane)
        if self.anatomy and self.pet:
            rgba = fused(self.anatomy.levels(plane, raster), self.pet.levels(plane, raster))
        elif layer := self.anatomy or self.pet:
            rgba = coloured(layer.levels(plane, raster), GREY if self.anatomy else INVERSE_GREY)
        else:
            rgba = np.zeros((2, 2, 4), np.uint8)
        return Picture(rgba, raster.origin, raster.pixel)
