"""How the body lies on one day: a smooth deformation of the atlas."""

from dataclasses import dataclass

import numpy as np

from caselight.imaging.geometry import Vector
from caselight.runtime.arrays import Array


@dataclass(frozen=True, slots=True)
class Posture:
    shift_mm: Vector = (0.0, 0.0, 0.0)
    roll_degrees: float = 0.0
    sway_mm: float = 0.0
    """How far the trunk bends to the left."""
    belly_mm: float = 0.0
    """How far the belly has sunk with lost weight."""
    breath_mm: float = 0.0
    """How far the top of the abdomen is pushed toward the feet."""

    def atlas_heights(self, heights_mm: Array) -> Array:
        """The level of the atlas that lies in each slice."""
        level = heights_mm - self.shift_mm[2]
        return np.asarray(level + self.breath_mm * (np.maximum(level, 0) / 330) ** 2)

    def move(self, points_mm: Array, atlas_heights_mm: Array) -> Array:
        """Where (..., 2) atlas points lie within their slices."""
        x, y, z = points_mm[..., 0], points_mm[..., 1], atlas_heights_mm
        # The first terms are the same every day: nobody is symmetric, or made of ellipses.
        across = x + 1.6 * np.sin(y / 23 + z / 47 + 1) + 0.7 * np.sin(y / 6.5 + x / 11 + z / 29)
        down = y + 1.8 * np.sin(x / 31 + z / 61) + 0.7 * np.sin(x / 7 - y / 13 + z / 23)
        across = across + self.sway_mm * np.sin(z / 130) ** 2
        down = down + self.belly_mm * np.exp(-((x / 130) ** 2) - ((y + 110) / 110) ** 2)
        cos, sin = np.cos(np.radians(self.roll_degrees)), np.sin(np.radians(self.roll_degrees))
        rolled = np.stack([cos * across - sin * down, sin * across + cos * down], -1)
        return np.asarray(rolled + self.shift_mm[:2])
