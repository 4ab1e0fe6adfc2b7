"""Named shapes on a slide, and which tiles an area takes in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from caselight.pathology.bag import Rectangle, Tile
from caselight.runtime.arrays import Array
from caselight.runtime.identity import new_id

Point: TypeAlias = tuple[float, float]
Path2D: TypeAlias = tuple[Point, ...]
_LEAST_OVERLAP = 0.1


@dataclass(frozen=True, slots=True)
class SlideRegion:
    """A shape in level-0 pixels. An area's paths are unclosed rings, filled even-odd."""

    slide: str
    kind: Literal["area", "line", "points"]
    paths: tuple[Path2D, ...]
    name: str = ""
    classification: str = ""
    colour: tuple[int, int, int] | None = None
    id: str = field(default_factory=new_id)

    def shape(self) -> Any:
        """The shapely geometry."""
        import shapely

        if self.kind == "points":
            return shapely.MultiPoint([point for path in self.paths for point in path])
        if self.kind == "line":
            return shapely.MultiLineString([path for path in self.paths if len(path) > 1])
        filled = shapely.Polygon()
        for ring in self.paths:
            if len(ring) > 2:
                filled = _mended(filled ^ _mended(shapely.Polygon(ring)))
        return filled

    def area_mm2(self, mpp: float) -> float:
        return float(self.shape().area * (mpp / 1000) ** 2)

    def length_mm(self, mpp: float) -> float:
        """A line's length, or an area's perimeter."""
        return float(self.shape().length * mpp / 1000)


def _mended(area: Any) -> Any:
    """A freehand outline often crosses itself, and rings that touch leave stray spikes."""
    import shapely

    return shapely.make_valid(area).buffer(0)


Area: TypeAlias = Tile | Rectangle | SlideRegion


def covered(tiles: Sequence[Tile], areas: Iterable[Area]) -> Array:
    """True for a tile that shares with an area over a tenth of the smaller of the two.

    A line or a point takes in every tile that it touches.
    """
    import shapely

    taken = np.zeros(len(tiles), bool)
    slides = np.array([tile.slide for tile in tiles], str)
    x, y, size = np.array([(t.x, t.y, t.size) for t in tiles], float).reshape(-1, 3).T
    for area in areas:
        shape = outline(area)
        left, top, right, bottom = shape.bounds
        near = (x <= right) & (x + size > left) & (y <= bottom) & (y + size > top)
        near &= slides == area.slide
        squares = shapely.box(x[near], y[near], (x + size)[near], (y + size)[near])
        if shape.area:
            shared = shapely.area(shapely.intersection(squares, shape))
            taken[near] |= shared > _LEAST_OVERLAP * np.minimum(size[near] ** 2, shape.area)
        else:
            taken[near] |= shapely.intersects(squares, shape)
    return taken


def outline(area: Area) -> Any:
    import shapely

    if isinstance(area, SlideRegion):
        return area.shape()
    width, height = (area.size, area.size) if isinstance(area, Tile) else (area.width, area.height)
    return shapely.box(area.x, area.y, area.x + width, area.y + height)
