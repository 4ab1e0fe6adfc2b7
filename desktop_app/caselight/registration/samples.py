"""The points of the fixed scan at which the two scans are compared."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from caselight.imaging.geometry import Box
from caselight.registration.pyramid import Scan, mapped
from caselight.registration.transforms import Rigid
from caselight.runtime.arrays import Array

# Past this slope (18 HU/mm on CT) an edge draws no more points, or skin and ribs would take all.
STEEPEST_EDGE = 0.018
FEWEST_CELLS = 8
# How far a deformation may bring tissue into the moving scan's view.
REACH_MM = 20


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws points in the body and at its skin, more of them where there are edges to match.

    A cell is a voxel of the scan's body mask. ``box`` holds every point that can be drawn.
    """

    scan: Scan
    centres_mm: Array
    weights: Array
    box: Box

    @classmethod
    def of(cls, scan: Scan) -> "Sampler":
        grid = scan.body.grid
        centres = mapped(grid.affine, np.argwhere(ndimage.binary_dilation(scan.body.voxels > 0)))
        # Edges are read at four places in each cell, on a level where small vessels still show.
        slope = np.zeros(len(centres), np.float32)
        for offset in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)):
            shift = Rigid.shift(grid.affine[:3, :3] @ offset / 4)
            gradient = scan.level(1).sample(centres, shift.matrix)[1:]
            slope += np.sqrt(np.einsum("in,in->n", gradient, gradient)) / 4
        weights = np.minimum(slope * scan.unit_mm, STEEPEST_EDGE) + 1e-9
        return cls(scan, centres, weights, Box.around(centres, max(grid.spacing_mm) / 2))

    def inside(self, box: Box) -> "Sampler | None":
        """None where the cuboid holds none of the body."""
        return self._where(box.contains(self.centres_mm))

    def seen_by(self, moving: Scan, rigid: Rigid) -> "Sampler | None":
        """The part that lies in the moving scan's view, or nearly; None if there is none."""
        grid = moving.body.grid
        indices = mapped(grid.inverse_affine @ rigid.matrix, self.centres_mm)
        reach = REACH_MM * moving.unit_mm / np.array(grid.spacing_mm, np.float32)
        within = (indices > -reach) & (indices < reach + grid.shape - 1)
        return self._where(np.all(within, axis=1))

    @property
    def volume_mm3(self) -> float:
        return len(self.weights) * self.scan.body.grid.voxel_ml * 1000

    def draw(self, count: int, seed: int = 0, evenly: bool = False) -> Array:
        """(count, 3) LPS points in memory order, so that every k-th is a fair sample too."""
        total = np.cumsum(np.ones_like(self.weights) if evenly else self.weights, dtype=float)
        reached = np.floor(total * (count / total[-1]) + 0.5).astype(int)
        points = self.centres_mm.T.repeat(np.diff(reached, prepend=0), 1).T
        to_offset = self.scan.body.grid.affine.copy()
        to_offset[:3, 3] = -to_offset[:3, :3].sum(1) / 2
        points += mapped(to_offset, np.random.default_rng(seed).random((3, count), np.float32).T)
        low, high = np.array([self.box.low_mm, self.box.high_mm], np.float32)
        return np.ascontiguousarray(np.clip(points, low, high))

    def _where(self, keep: Array) -> "Sampler | None":
        if np.count_nonzero(keep) < FEWEST_CELLS:
            return None
        centres = self.centres_mm.T.compress(keep, 1).T
        box = Box.around(centres, max(self.scan.body.grid.spacing_mm) / 2)
        return Sampler(self.scan, centres, self.weights[keep], box)
