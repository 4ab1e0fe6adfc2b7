"""The two solids that the body is built from, and how each is cut into axial sections."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from caselight.review.synthetic.curves import (
    ellipses,
    inset,
    interpolate,
    inward_normals,
    loop_weights,
)
from caselight.runtime.arrays import Array


@dataclass(frozen=True, slots=True, eq=False)
class Loft:
    """A skin over closed (x, y) outlines at rising heights."""

    heights_mm: Array
    outlines_mm: Array

    @classmethod
    def from_outlines(cls, rows: ArrayLike) -> Self:
        table = np.asarray(rows, float)
        corners = table[:, 1:].reshape(len(table), -1, 2)
        count = corners.shape[1]
        return cls(table[:, 0], loop_weights(count, 4 * count) @ corners)

    @classmethod
    def from_halves(cls, rows: ArrayLike) -> Self:
        table = np.asarray(rows, float)
        right = table[:, 1:].reshape(len(table), -1, 2)[:, -2:0:-1] * (-1, 1)
        return cls.from_outlines(np.hstack([table, right.reshape(len(table), -1)]))

    @classmethod
    def from_ovals(cls, rows: ArrayLike) -> Self:
        table = np.asarray(rows, float)
        samples = 40 if table[:, 3].max() > 50 else 20
        outlines = ellipses(table[:, 1:3], table[:, 3:5], np.radians(table[:, 5]), samples)
        return cls(table[:, 0], outlines)

    def mirrored(self, drop_mm: float = 0) -> "Loft":
        return Loft(self.heights_mm - drop_mm, self.outlines_mm * (-1, 1))

    def sections(self, heights_mm: Array, inset_mm: float) -> tuple[Array, Array]:
        """Which of these heights cut the solid, and its outline at each."""
        cut = np.flatnonzero(
            (heights_mm >= self.heights_mm[0]) & (heights_mm <= self.heights_mm[-1])
        )
        outlines = self._outlines_at(heights_mm[cut])
        if not inset_mm:
            return cut, outlines
        # A slice crosses a sloping wall at a slant, and finds it wider.
        drift = self._outlines_at(heights_mm[cut] + 1) - outlines
        slope = (drift * inward_normals(outlines)).sum(-1, keepdims=True)
        return cut, inset(outlines, inset_mm * np.minimum(np.hypot(1, slope), 2.5))

    def _outlines_at(self, heights_mm: Array) -> Array:
        keys, points, _ = self.outlines_mm.shape
        flat = interpolate(self.heights_mm, self.outlines_mm.reshape(keys, -1), heights_mm)
        return flat.reshape(len(heights_mm), points, 2)


@dataclass(frozen=True, slots=True, eq=False)
class Beads:
    """A union of balls, which makes a tube where they lie close together."""

    centres_mm: Array
    radii_mm: Array

    @classmethod
    def along(cls, rows: ArrayLike, haustra: float = 0.0) -> Self:
        """A tube through rows of x, y, z and radius, pinched at intervals by ``haustra``."""
        path = np.asarray(rows, float)
        if len(path) == 1:
            return cls(path[:, :3], path[:, 3])
        knots = np.r_[0, np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1).cumsum()]
        at = np.arange(0, knots[-1], max(1.5, 0.45 * path[:, 3].mean()))
        beads = interpolate(knots, path, at)
        return cls(beads[:, :3], beads[:, 3] * (1 + haustra * np.sin(2.1 * np.arange(len(at)))))

    def mirrored(self, drop_mm: float = 0) -> "Beads":
        return Beads(self.centres_mm * (-1, 1, 1) - (0, 0, drop_mm), self.radii_mm)

    def sections(self, heights_mm: Array, inset_mm: float) -> tuple[Array, Array, Array]:
        """The index of the height, the (x, y) centre and the radius of every disc."""
        radii = np.maximum(self.radii_mm - inset_mm, 0)
        squared = radii[:, None] ** 2 - (heights_mm - self.centres_mm[:, 2:]) ** 2
        bead, cut = np.nonzero(squared > 0.1)
        return cut, self.centres_mm[bead, :2], np.sqrt(squared[bead, cut])


@dataclass(frozen=True, slots=True)
class Part:
    """Shapes of one tissue, lined together by a wall of another."""

    tissue: str
    shapes: tuple[Loft | Beads, ...]
    wall: str = ""
    wall_mm: float = 0.0
