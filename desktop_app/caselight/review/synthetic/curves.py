"""Smooth curves through a few key points."""

from functools import cache

import numpy as np

from caselight.runtime.arrays import Array


def interpolate(knots: Array, values: Array, at: Array) -> Array:
    """A cubic through the rows of ``values``, evaluated ``at`` places between rising knots."""
    slopes = np.gradient(values, knots, axis=0)
    left = np.clip(np.searchsorted(knots, at) - 1, 0, len(knots) - 2)
    step = np.diff(knots)[left, None]
    t = (at - knots[left])[:, None] / step
    rise = values[left + 1] - values[left]
    bend = (1 - t) * (slopes[left] * step - rise) - t * (slopes[left + 1] * step - rise)
    return np.asarray(values[left] + t * rise + t * (1 - t) * bend)


@cache
def loop_weights(corners: int, samples: int) -> Array:
    """The matrix that turns key points into a closed curve through them."""
    knots = np.arange(-1.0, corners + 2)
    values = np.eye(corners)[knots.astype(int) % corners]
    return interpolate(knots, values, np.linspace(0, corners, samples, endpoint=False))


def inset(loops: Array, depth: float | Array) -> Array:
    """(..., n, 2) closed curves moved inward along their normals."""
    return np.asarray(loops + depth * inward_normals(loops))


def inward_normals(loops: Array) -> Array:
    tangents = np.roll(loops, -1, -2) - np.roll(loops, 1, -2)
    normals = tangents[..., ::-1] * (-1, 1)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9
    return np.asarray(-np.sign((loops * normals).sum((-1, -2), keepdims=True)) * normals)


def ellipses(centres: Array, radii: Array, turns: Array, samples: int) -> Array:
    """(n, samples, 2) outlines. The first radius lies along the turn, which is in radians."""
    around = np.linspace(0, 2 * np.pi, samples, endpoint=False)
    flat = radii[:, :1] * np.cos(around) + 1j * radii[:, 1:] * np.sin(around)
    turned = flat * np.exp(1j * turns)[:, None]
    return np.asarray(centres[:, None] + np.stack([turned.real, turned.imag], -1))
