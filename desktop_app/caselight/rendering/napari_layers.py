"""Images, structures and slides as the data and options of napari layers, without napari.

A scan's world is LPS millimetres in the order (z, y, x), so that napari's first view is axial
and radiological. A slide's is microns or, where its scale is unknown, pixels.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from caselight.contours.mapping import onto_grid
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid, as_index, as_vector
from caselight.imaging.resampling import resample
from caselight.imaging.volume import Units, Volume
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.slides import Slide, open_slide
from caselight.rendering.fusion import CT_PRESETS, SUV_WINDOW, Window
from caselight.rendering.picture import Picture
from caselight.runtime.arrays import Array

_SMALLEST_LEVEL_PX = 1024
_CHUNK_PX = 1024


LayerData: TypeAlias = tuple[Any, dict[str, Any], Literal["image", "labels"]]


def upright(grid: Grid) -> Grid:
    """A grid along the patient's axes, since napari slices any other wrongly.

    Its voxels are the same ones, flipped and transposed, unless the scan is oblique.
    """
    directions = np.abs(grid.axes)[:, ::-1]
    spacing = np.take(grid.spacing_mm, directions.argmax(0))
    ends = [[0, size - 1] for size in grid.shape]
    centres = grid.to_patient(np.stack(np.meshgrid(*ends), -1).reshape(-1, 3))
    low, high = centres.min(0), centres.max(0)
    shape = np.rint((high - low)[::-1] / spacing) + 1
    standing = Grid(as_index(shape), as_vector(spacing), as_vector(low))
    standing = replace(standing, frame_of_reference=grid.frame_of_reference)
    return grid if standing.has_same_voxels(grid) else standing


def volume_layer(volume: Volume, name: str, window: Window | None = None) -> LayerData:
    """The voxels are in the volume's units, and a copy, since plugins may write to them."""
    grid = upright(volume.grid)
    voxels = volume.voxels.copy() if grid is volume.grid else resample(volume, grid).voxels
    standard: dict[str, Window] = {Units.HU: CT_PRESETS["Soft tissue"], Units.SUV: SUV_WINDOW}
    window = window or standard.get(volume.units) or Window.to_fit(volume.voxels)
    options = _placed(grid) | {
        "name": name,
        "rgb": False,
        "contrast_limits": (window.low, window.high),
        "metadata": {"units": str(volume.units)},
    }
    if volume.units == Units.SUV or volume.modality == "PT":
        options |= {"colormap": "inferno", "blending": "additive"}
    return voxels, options, "image"


def structure_layers(structures: Sequence[Structure]) -> list[LayerData]:
    """A layer each, because one Labels layer cannot hold structures that overlap."""
    layers: list[LayerData] = []
    for structure in structures:
        grid = upright(structure.region.grid)
        colours = {0: "transparent", 1: "#{:02x}{:02x}{:02x}".format(*structure.colour), None: "w"}
        options = _placed(grid) | {"name": structure.name, "colormap": colours, "opacity": 0.5}
        labels = onto_grid(structure.region, grid).dense().view(np.uint8)
        layers.append((labels, options, "labels"))
    return layers


def slide_layer(file: SlideFile) -> LayerData:
    """A pyramid of halvings, read as napari asks for it."""
    import dask.array

    slide, levels = open_slide(file), [1]
    while max(file.width, file.height) / levels[-1] > _SMALLEST_LEVEL_PX:
        levels.append(2 * levels[-1])
    pyramid = [
        dask.array.from_array(
            _Level(slide, downsample),
            (_CHUNK_PX, _CHUNK_PX, 3),
            name=f"slide-{file.id}-{downsample}",
            fancy=False,
            meta=np.empty((0, 0, 0), np.uint8),
        )
        for downsample in levels
    ]
    options = _on_slide(file) | {"name": file.path.stem, "multiscale": len(levels) > 1}
    return pyramid if len(levels) > 1 else pyramid[0], options, "image"


def map_layer(picture: Picture, file: SlideFile, name: str, opacity: float) -> LayerData:
    options = _on_slide(file, picture.origin[::-1], picture.pixel[::-1])
    return picture.rgba, options | {"name": name, "opacity": opacity}, "image"


def shown(layer: LayerData, is_visible: bool) -> LayerData:
    data, options, kind = layer
    return data, options | {"visible": is_visible}, kind


def grid_of_layer(shape: Sequence[int], to_world: Array, frame_of_reference: str) -> Grid:
    """Where a layer's voxels lie in the patient, from its 4 × 4 matrix into a scan's world."""
    return Grid.from_affine(shape, to_world[[2, 1, 0, 3]], frame_of_reference)


def _placed(grid: Grid) -> dict[str, Any]:
    return {"scale": grid.spacing_mm, "translate": grid.origin_mm[::-1], "units": ("mm",) * 3}


def _on_slide(
    file: SlideFile, corner_px: Sequence[float] = (0, 0), size_px: Sequence[float] = (1, 1)
) -> dict[str, Any]:
    scale = np.multiply(size_px, file.mpp or 1)
    centre = np.multiply(corner_px, file.mpp or 1) + scale / 2
    units = ("um" if file.mpp else "pixel",) * 2
    return {"rgb": True, "scale": tuple(scale), "translate": tuple(centre), "units": units}


class _Level:
    """One magnification of a slide, which dask slices like an array."""

    dtype, ndim = np.dtype(np.uint8), 3

    def __init__(self, slide: Slide, downsample: int) -> None:
        self._slide, self._downsample = slide, downsample
        sides = slide.file.height, slide.file.width
        self.shape = (*(max(1, side // downsample) for side in sides), 3)

    def __getitem__(self, index: tuple[slice | int, ...]) -> Array:
        rows, columns, channels = map(np.arange, self.shape)
        rows, columns, channels = rows[index[0]], columns[index[1]], channels[index[2]]
        if not (rows.size and columns.size):
            return np.empty((*rows.shape, *columns.shape, *channels.shape), np.uint8)
        top, left = int(rows.min()), int(columns.min())
        box = left, top, int(columns.max()) + 1 - left, int(rows.max()) + 1 - top
        x, y, width, height = (self._downsample * side for side in box)
        rgb = self._slide.read(x, y, width, height, self._downsample)
        return np.asarray(rgb[rows - top][..., columns - left, :][..., channels])
