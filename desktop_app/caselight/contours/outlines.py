"""Between a slice's pixels and closed polygons, without loss in either direction."""

from collections.abc import Sequence

import numpy as np

from caselight.runtime.arrays import Array

_TIE = 1e-6


def fill_even_odd(polygons: Sequence[Array], planes: Sequence[int], shape: Sequence[int]) -> Array:
    """A stack of masks from (row, column) polygons, each on one plane, by pixel centres.

    A centre exactly on a contour is inside at its left and bottom and outside at its right and top,
    so that contours through centres keep their area.
    """
    starts = np.concatenate(polygons)
    ends = np.concatenate([np.roll(polygon, -1, 0) for polygon in polygons])
    plane_of_edge = np.repeat(planes, [len(polygon) for polygon in polygons])
    first = _next_centre(np.minimum(starts[:, 0], ends[:, 0]) + _TIE, shape[1])
    counts = _next_centre(np.maximum(starts[:, 0], ends[:, 0]) + _TIE, shape[1]) - first
    edges = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(edges)) + np.repeat(first - (counts.cumsum() - counts), counts)
    start, run = starts[edges], (ends - starts)[edges]
    crossings = start[:, 1] + np.clip((rows - start[:, 0]) / run[:, 0], 0, 1) * run[:, 1]
    toggles = np.zeros((shape[0], shape[1], shape[2] + 1), np.uint8)
    columns = _next_centre(crossings - _TIE, shape[2])
    np.bitwise_xor.at(toggles, (plane_of_edge[edges], rows, columns), 1)
    return np.bitwise_xor.accumulate(toggles, axis=2, out=toggles)[:, :, :-1].view(bool)


def _next_centre(places: Array, size: int) -> Array:
    return np.asarray(np.clip(np.ceil(places), 0, size), int)


def trace_outlines(mask: Array) -> list[Array]:
    """(row, column) polygons along the pixels' edges, so they enclose the exact area.

    A hole is joined to its outline by a channel of no width, DICOM's keyhole, so readers that
    subtract nested contours and readers that add them fill the same pixels.
    """
    padded = np.pad(mask, 1)
    above_left, above_right = padded[:-1, :-1], padded[:-1, 1:]
    below_left, below_right = padded[1:, :-1], padded[1:, 1:]
    # Edges that leave each pixel corner to the east, south, west and north, pixels on the right.
    leaves = np.stack(
        [
            below_right & ~above_right,
            below_left & ~below_right,
            above_left & ~below_left,
            above_right & ~above_left,
        ],
        axis=-1,
    )
    _cut_keyholes(padded, leaves)
    width = leaves.shape[1]
    edges = np.flatnonzero(leaves)
    corners, headings = np.divmod(edges, 4)
    arrivals = corners + np.array([1, width, -1, -width])[headings]
    options = 4 * arrivals[:, None] + (headings[:, None] + (1, 0, 3)) % 4
    chosen = options[np.arange(len(edges)), leaves.ravel()[options].argmax(1)]
    turns = chosen % 4 != headings
    places = np.transpose(np.divmod(arrivals, width)) - 0.5
    return [places[loop[turns[loop]]] for loop in _cycles(np.searchsorted(edges, chosen).tolist())]


def _cut_keyholes(padded: Array, leaves: Array) -> None:
    """From each hole's top left corner, cut north until the next background pixel."""
    from scipy.ndimage import find_objects, label

    labels, _ = label(~padded, np.ones((3, 3)))
    for hole, (rows, _) in enumerate(find_objects(labels)[1:], 2):
        bottom = rows.start - 1
        column = int((labels[rows.start] == hole).argmax()) - 1
        top = np.flatnonzero(~padded[: bottom + 1, column : column + 2].all(1))[-1]
        leaves[top:bottom, column, 1] = True
        leaves[top + 1 : bottom + 1, column, 3] = True


def _cycles(successors: list[int]) -> list[Array]:
    cycles = []
    for first in range(len(successors)):
        cycle, edge = [], first
        while (following := successors[edge]) >= 0:
            successors[edge] = -1
            cycle.append(edge)
            edge = following
        if cycle:
            cycles.append(np.array(cycle))
    return cycles
