"""The convex hull of a mask's mesh.

Its vertices lie on a lattice of half voxels, so the arithmetic is exact. Qhull must allow for
rounding among so many coplanar points, and takes several times as long. A point's height
over a plane is six times a tetrahedron's volume, which 32 bits hold for the largest box allowed.
"""

from dataclasses import dataclass

import numpy as np

from caselight.radiomics.preparation import Sample
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

_REACH = 3
_BLOCK = 32
_SIDES = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
_COVERS = np.array([[side, *(side + _SIDES[_SIDES @ side == 0])] for side in _SIDES])
# A tetrahedron in one voxel, in half voxels, and its sides anticlockwise from outside.
_SEED = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (-1, 0, 0)])
_SEED_SIDES = np.array([(0, 1, 2), (3, 2, 1), (0, 3, 1), (0, 2, 3)])


@dataclass(frozen=True, eq=False)
class Hull:
    """``vertices`` are LPS mm from the corner of the region's box, one to a column."""

    vertices: Array
    area_mm2: float
    volume_mm3: float


def convex_hull(sample: Sample) -> Hull:
    points = _candidates(sample)
    room = 2 * len(points) + _BLOCK
    faces, planes = np.empty((room, 3), np.int64), np.zeros((4, room), np.int32)
    edges = np.empty((3 * room, 2), np.int64)
    count = _wrap(points, _SEED_SIDES, faces, planes, edges)
    vertices = points.take(np.bincount(faces[:count].ravel()).nonzero()[0], 0)
    return Hull(
        sample.voxel.steps_mm.T @ (vertices.T / 2),
        float(sample.voxel.face_areas(planes[:3, :count] / 8).sum()),
        abs(float(planes[3, :count].sum(dtype=np.int64))) / 48 * sample.voxel.volume_mm3,
    )


def _candidates(sample: Sample) -> Array:
    """Mesh vertices that may be corners of the hull, in half voxels, after those of the seed."""
    mask = sample.bordered_mask
    slices, rows, columns = mask.shape
    ends = np.full((2, slices + 2 * _REACH, rows + 2 * _REACH), -(2**20), np.int32)
    _find_row_ends(sample.spans.view(np.int64), rows, columns, ends)
    bulges = ends >= -columns
    _keep_bulges(ends.ravel(), ends.shape[2], bulges.ravel())
    side, z, y = bulges.nonzero()
    voxels = np.array([z - _REACH, y - _REACH, abs(ends[side, z, y])])
    points = np.empty((len(_SIDES) * len(z), 3), np.int64)
    points = points[: _expose_faces(voxels, mask, _SIDES, _COVERS, points)]
    # The outermost first, so that few faces are built only to be removed.
    spread = points / mask.shape - 1
    order = ((spread * spread) @ -np.ones(3)).argsort()
    return np.concatenate([2 * voxels[:, 0] + _SEED, points.take(order, 0)])


@kernel()
def _find_row_ends(spans: Array, rows: int, columns: int, ends: Array) -> None:
    """``ends`` gets minus the first x and the last x of each row, so both bulge upwards."""
    for span in range(len(spans)):
        row, first = divmod(spans[span, 0], columns)
        z, y = row // rows + _REACH, row % rows + _REACH
        ends[0, z, y] = max(ends[0, z, y], -first)
        ends[1, z, y] = spans[span, 1] - 1 - row * columns


@kernel()
def _keep_bulges(ends: Array, width: int, bulges: Array) -> None:
    """An end is no corner unless it stands above the line between every two nearby ones."""
    for dz in range(_REACH + 1):
        for dy in range(-_REACH if dz else 1, _REACH + 1):
            step = dz * width + dy
            middle, beyond, kept = ends[step:], ends[2 * step :], bulges[step:]
            for k in range(len(beyond)):
                kept[k] &= 2 * middle[k] > ends[k] + beyond[k]


@kernel()
def _expose_faces(voxels: Array, mask: Array, sides: Array, covers: Array, points: Array) -> int:
    """A face with a voxel before it, straight or aslant, is inside the hull."""
    found = 0
    for voxel in range(voxels.shape[1]):
        z, y, x = voxels[0, voxel], voxels[1, voxel], voxels[2, voxel]
        for side in range(len(sides)):
            covered = False
            for k in range(covers.shape[1]):
                dz, dy, dx = covers[side, k, 0], covers[side, k, 1], covers[side, k, 2]
                covered |= mask[z + dz, y + dy, x + dx]
            for axis in range(3):
                points[found, axis] = 2 * voxels[axis, voxel] + sides[side, axis]
            found += not covered
    return found


@kernel()
def _wrap(points: Array, seed: Array, faces: Array, planes: Array, edges: Array) -> int:
    """Add the points in turn: drop the faces that one sees, and join it to the rim of the hole."""
    for face in range(4):
        _set_face(points, seed[face, 0], seed[face, 1], seed[face, 2], face, faces, planes)
    count = 4
    for point in range(4, len(points)):
        z, y, x = points[point, 0], points[point, 1], points[point, 2]
        loose = 0
        for start in range((count - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
            # Most blocks hide the point, and this loop alone vectorises.
            seen = False
            for k in range(_BLOCK):
                seen |= _sees(z, y, x, planes, np.uint64(start + k))
            if not seen:
                continue
            for face in range(min(start + _BLOCK, count) - 1, start - 1, -1):
                if _sees(z, y, x, planes, np.uint64(face)):
                    count -= 1
                    for k in range(3):
                        edges[loose, 0], edges[loose, 1] = faces[face, k], faces[face, (k + 1) % 3]
                        loose += 1
                    a, b, c = faces[count, 0], faces[count, 1], faces[count, 2]
                    _set_face(points, a, b, c, face, faces, planes)
        for edge in range(loose):
            a, b, shared = edges[edge, 0], edges[edge, 1], False
            for other in range(loose):
                shared |= (edges[other, 0] == b) & (edges[other, 1] == a)
            if not shared:
                _set_face(points, a, b, point, count, faces, planes)
                count += 1
    return count


@kernel()
def _sees(z: int, y: int, x: int, planes: Array, face: np.uint64) -> bool:
    along = planes[0, face] * z + planes[1, face] * y + planes[2, face] * x
    return bool(np.int32(along - planes[3, face]) > 0)


@kernel()
def _set_face(
    points: Array, a: int, b: int, c: int, face: int, faces: Array, planes: Array
) -> None:
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    offset = 0
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        normal = (points[b, u] - points[a, u]) * (points[c, v] - points[a, v])
        normal -= (points[b, v] - points[a, v]) * (points[c, u] - points[a, u])
        planes[axis, face] = normal
        offset += normal * points[a, axis]
    planes[3, face] = offset
