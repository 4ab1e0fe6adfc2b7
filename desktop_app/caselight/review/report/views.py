"""Square pictures of a scan for print, from the window's own compositor."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from caselight.contours.structure import Structure
from caselight.imaging.geometry import Vector
from caselight.imaging.series import Series
from caselight.rendering.fusion import INVERSE_GREY, coloured
from caselight.rendering.outlines import outline
from caselight.rendering.picture import Picture
from caselight.rendering.planes import Orientation, plane_through, slice_number
from caselight.rendering.reslicing import PointMap
from caselight.rendering.scales import first_window
from caselight.rendering.scene import Layer, Scene
from caselight.review.images import projection_task, turntable_task, volume_task
from caselight.review.report.blocks import Colour, Panel, Stroke
from caselight.review.results import Results
from caselight.runtime.arrays import Array

SIDE_PX = 520
"""300 dots an inch at a quarter of the page's width."""
_BOX_COLOUR = (255, 214, 90)


def layer_of(series: Series, results: Results, point_map: PointMap | None = None) -> Layer:
    volume = results.get(volume_task(series))
    return Layer(volume, first_window(series, volume), point_map)


def slice_panel(
    scene: Scene,
    orientation: Orientation,
    centre_mm: Vector,
    side_mm: float,
    structures: Iterable[Structure] = (),
    caption: str = "",
) -> Panel:
    plane = plane_through(scene.grid, orientation, centre_mm)
    picture = scene.picture(plane)
    corner = _corner(picture, plane.flatten(centre_mm), side_mm)
    lines: list[tuple[Array, Colour]] = [(line, _BOX_COLOUR) for line in scene.lines(plane)]
    lines += [(line, s.colour) for s in structures for line in outline(s.region, plane)]
    number, count = slice_number(scene.grid, orientation, centre_mm)
    is_light = scene.anatomy is None
    return Panel(
        _square(picture, corner, side_mm, is_light),
        caption or f"{orientation.name.capitalize()}, slice {number} of {count}",
        [Stroke(((line - corner) / side_mm).round(4).tolist(), colour) for line, colour in lines],
        plane.letters,
        ruler(side_mm),
        is_light,
    )


def projection_panel(series: Series, results: Results, lesions: Sequence[Structure]) -> Panel:
    """The whole PET from the front, with a ring around each lesion."""
    turntable = results.get(turntable_task(series))
    levels = layer_of(series, results).window.to_bytes(results.get(projection_task(series, 0)))
    raster = turntable.raster
    picture = Picture(coloured(levels, INVERSE_GREY), raster.origin, raster.pixel)
    left, top, width, height = picture.extent
    side_mm = max(height, min(width, 450))
    corner = np.array([left + width / 2, top + height / 2]) - side_mm / 2
    turn = np.linspace(0, 2 * np.pi, 33)
    rings = []
    for lesion in lesions:
        flat = turntable.flatten(0, lesion.region.mask_grid.corners_mm)
        ring = flat.mean(0) + np.c_[np.cos(turn), np.sin(turn)] * (np.ptp(flat, axis=0) * 0.6 + 6)
        rings.append(Stroke(((ring - corner) / side_mm).round(4).tolist(), lesion.colour))
    pixels = _square(picture, corner, side_mm, True)
    return Panel(pixels, "Maximum intensity", rings, ("R", "L"), ruler(side_mm), True)


def ruler(width_mm: float) -> tuple[float, str]:
    """A round length of at most a quarter of the width."""
    lengths = [step * 10.0**power for power in range(-3, 3) for step in (1, 2, 5)]
    length = max((each for each in lengths if each <= width_mm / 4), default=lengths[0])
    return length / width_mm, f"{length:g} mm" if length >= 1 else f"{1000 * length:g} µm"


def _corner(picture: Picture, centre: Array, side_mm: float) -> Array:
    """The square stays inside the picture where it fits, and is centred on it where it does not."""
    origin, size = np.reshape(picture.extent, (2, 2))
    spare = size - side_mm
    inside = np.clip(centre - side_mm / 2, origin, origin + np.maximum(spare, 0))
    return np.where(spare > 0, inside, origin + spare / 2)


def _square(picture: Picture, corner: Array, side_mm: float, is_light: bool) -> Array:
    start = (corner - picture.origin) / picture.pixel
    box = (*start, *(start + side_mm / np.array(picture.pixel)))
    image = Image.fromarray(picture.rgba).convert("RGB")
    return np.asarray(
        image.transform(
            (SIDE_PX, SIDE_PX),
            Image.Transform.EXTENT,
            box,
            Image.Resampling.BILINEAR,
            fillcolor="white" if is_light else "black",
        )
    )
