"""The longest distance in a set of points."""

import numpy as np

from caselight.runtime.arrays import Array

_ROWS_AT_ONCE = 64


def longest_distance(points: Array) -> float:
    """Exact. Works inwards from the outermost points, until no pair could be further apart."""
    points = points - (points.min(0) + points.max(0)) / 2
    squares = np.einsum("ij,ij->i", points, points)
    order = np.argsort(-squares)
    points, squares = points[order], squares[order]
    radii = np.sqrt(squares)
    longest = 0.0
    for start in range(0, len(points), _ROWS_AT_ONCE):
        if 2 * radii[start] <= longest:
            break
        rows = slice(start, start + _ROWS_AT_ONCE)
        partners = slice(start, np.count_nonzero(radii >= longest - radii[start]))
        apart = (squares[partners] - 2 * points[rows] @ points[partners].T).max(1) + squares[rows]
        longest = max(longest, float(apart.max()) ** 0.5)
    return longest
