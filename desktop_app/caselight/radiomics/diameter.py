"""The longest distance in a set of points."""

import numpy as np

from caselight.runtime.arrays import Array

_ROWS_AT_ONCE = 32


def longest_distance(points: Array) -> float:
    """Between columns, exactly. Works inwards until no pair could be further apart."""
    points = points - (points.min(1, keepdims=True) + points.max(1, keepdims=True)) / 2
    squares = (points * points).sum(0)
    order = (-squares).argsort()
    points, squares = points.take(order, 1), squares[order]
    radii = np.sqrt(squares)
    longest = 0.0
    for start in range(0, len(radii), _ROWS_AT_ONCE):
        if 2 * radii[start] <= longest:
            break
        rows = slice(start, start + _ROWS_AT_ONCE)
        partners = slice(start, np.count_nonzero(radii >= longest - radii[start]))
        apart = squares[partners] - 2 * points[:, rows].T @ points[:, partners]
        longest = max(longest, float((apart.max(1) + squares[rows]).max()) ** 0.5)
    return longest
