"""The points of the fixed scan at which the two scans are compared."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from caselight.imaging.geometry import Box
from caselight.registration.pyramid import Scan, to_patient
from caselight.runtime.arrays import Array

EDGE_POWER = 1.0
EDGE_CAP = 0.04


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws points in the body and at its skin, more of them where there are edges to match."""

    scan: Scan
    cells: Array
    cumulative: Array
    box: Box

    @classmethod
    def inside(cls, scan: Scan, box: Box | None = None) -> "Sampler | None":
        """None where the cuboid holds none of the body."""
        level = scan.level(2)
        cells = np.argwhere(ndimage.binary_dilation(scan.body.voxels > 0))
        box = box or scan.body_box
        centres = to_patient(level.grid, cells)
        inside = box.contains(centres)
        cells, centres = cells[inside], centres[inside]
        if len(cells) < 8:
            return None
        # Edges are read between the fine voxels of each cell, where small vessels still show.
        strength = np.zeros(len(cells), np.float32)
        for offset in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)):
            shift = (level.grid.affine[:3, :3] @ offset / 4).astype(np.float32)
            gradient = scan.level(1).sample(centres + shift)[1:]
            strength += np.sqrt(np.einsum("in,in->n", gradient, gradient)) / 4
        weight = np.minimum(strength * scan.unit_mm, EDGE_CAP) ** EDGE_POWER + 1e-9
        around = Box.around(centres, max(level.grid.spacing_mm) / 2)
        return cls(scan, cells, np.cumsum(weight, dtype=float), around)

    @property
    def volume_mm3(self) -> float:
        return len(self.cells) * self.scan.body.grid.voxel_ml * 1000

    def draw(self, count: int, seed: int = 0) -> Array:
        """(count, 3) LPS points in memory order, so that every k-th is an even sample too."""
        random = np.random.default_rng(seed)
        reached = np.floor(self.cumulative * (count / self.cumulative[-1]) + 0.5).astype(int)
        indices = self.cells.repeat(np.diff(reached, prepend=0), 0).astype(np.float32)
        indices += random.random(indices.shape, np.float32) - 0.5
        points = to_patient(self.scan.body.grid, indices)
        return np.clip(points, np.float32(self.box.low_mm), np.float32(self.box.high_mm))
