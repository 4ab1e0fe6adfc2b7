"""The body as a list of parts: the atlas, plus what differs from one day to the next."""

import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from caselight.review.synthetic.shapes import Beads, Loft, Part
from caselight.runtime.arrays import Array

_LOFTS = {"outlines": Loft.from_outlines, "halves": Loft.from_halves, "ovals": Loft.from_ovals}
_BLADDER_NECK_MM = np.array([0.0, -2.0, -10.0])


def body_parts(bladder_scale: float, rng: np.random.Generator) -> Iterator[Part]:
    """Every part in painting order. ``rng`` places the day's bowel gas."""
    for entry, parts in _atlas():
        for part in parts:
            yield _filled(part, bladder_scale) if entry.get("fills") else part
            if entry.get("gassy"):
                yield _gas_in(part, rng)


@cache
def _atlas() -> list[tuple[dict[str, Any], list[Part]]]:
    text = files("caselight.review.synthetic").joinpath("anatomy.toml").read_text("utf-8")
    return [(entry, list(_parts(entry))) for entry in tomllib.loads(text).values()]


def _parts(entry: dict[str, Any]) -> Iterator[Part]:
    shapes: list[Loft | Beads] = []
    for kind, build in _LOFTS.items():
        shapes += map(build, entry.get(kind, ()))
    shapes += (Beads.along(rows, entry.get("haustra", 0)) for rows in entry.get("tubes", ()))
    if entry.get("paired"):
        shapes += [shape.mirrored(entry.get("right_drop_mm", 0)) for shape in shapes]
    if entry.get("coils"):
        shapes += _bowel_coils()
    if "vertebrae" in entry:
        bodies = np.array(entry["vertebrae"], float)
        yield Part("cartilage", (_disc_column(bodies),))
        shapes += (shape for body in bodies for shape in _vertebra(*body))
    groups = [[shape] for shape in shapes] if entry.get("apart") else [shapes]
    for group in groups:
        yield Part(entry["tissue"], tuple(group), entry.get("wall", ""), entry.get("wall_mm", 0))


def _bowel_coils() -> Iterator[Beads]:
    """Short winding loops, which turn away from each other and stay inside the abdomen."""
    rng = np.random.default_rng(4)
    taken = np.zeros((1, 3))
    for _ in range(26):
        path = [_roomiest(rng.uniform((-85, -75, 60), (95, -15, 240), (24, 3)), taken)]
        heading = np.zeros(3)
        for _ in range(5):
            turns = rng.normal(size=(16, 3)) + 1.1 * heading
            steps = 20 * turns / np.linalg.norm(turns, axis=1, keepdims=True)
            path.append(_roomiest(path[-1] + steps, np.vstack([taken, *path[:-1]])))
            heading = (path[-1] - path[-2]) / 20
        taken = np.vstack([taken, path])
        yield Beads.along(np.column_stack([path, rng.uniform(7.5, 11, len(path))]))


def _roomiest(places: Array, taken: Array) -> Array:
    room_mm = np.linalg.norm(places[:, None] - taken, axis=2).min(1)
    reach = np.linalg.norm((places - (8, -38, 150)) / (86, 34, 100), axis=1)
    return np.asarray(places[np.argmax(np.minimum(room_mm, 24) - 150 * np.maximum(reach - 1, 0))])


def _disc_column(bodies: Array) -> Loft:
    rows = [(z, 0, y, width - 1, 0.7 * width, 0) for y, z, width, _ in bodies]
    return Loft.from_ovals([(90, 0, 24, 24, 16, 0), *rows])


def _vertebra(y: float, z: float, width: float, height: float) -> Iterator[Loft | Beads]:
    waist = ((-0.5, 1.03), (0, 0.9), (0.5, 1.03))
    yield Loft.from_ovals(
        [(z + a * height, 0, y, b * width, b * 0.74 * width, 0) for a, b in waist]
    )
    back = y + 0.7 * width
    yield Loft.from_ovals(
        [
            (z - 19, 0, back + 38, 3, 9, 0),
            (z - 9, 0, back + 33, 3.5, 16, 0),
            (z, 0, back + 24, 3, 8, 0),
        ]
    )
    arch = [(13, back - 4, z + 4, 5.5), (15, back + 9, z + 3, 5), (2, back + 21, z - 4, 4.5)]
    wing = [(15, back + 8, z + 4, 4), (1.7 * width, back + 13, z + 5, 3)]
    facet = [(17, back + 15, z + 14, 5.5), (14, back + 15, z, 4.5), (14, back + 19, z - 16, 5.5)]
    for rows in (arch, wing, facet):
        yield Beads.along(rows)
        yield Beads.along(rows).mirrored()


def _filled(bladder: Part, scale: float) -> Part:
    """The bladder swells upward and forward from its neck."""
    neck_xy, neck_z = _BLADDER_NECK_MM[:2], _BLADDER_NECK_MM[2]
    shapes = tuple(
        Loft(
            neck_z + scale * (loft.heights_mm - neck_z),
            neck_xy + scale**0.5 * (loft.outlines_mm - neck_xy),
        )
        for loft in bladder.shapes
        if isinstance(loft, Loft)
    )
    return replace(bladder, shapes=shapes)


def _gas_in(bowel: Part, rng: np.random.Generator) -> Part:
    """Pockets against the front wall, where gas rises in someone lying on their back."""
    pockets = []
    for tube in bowel.shapes:
        if isinstance(tube, Beads):
            chosen = rng.random(len(tube.radii_mm)) < 0.3
            lumen = tube.radii_mm[chosen] - bowel.wall_mm
            radii = lumen * rng.uniform(0.25, 0.8, len(lumen))
            lift = np.outer(lumen - radii, (0, -1, 0))
            pockets.append(Beads(tube.centres_mm[chosen] + lift, radii))
    return Part("gas", tuple(pockets))
