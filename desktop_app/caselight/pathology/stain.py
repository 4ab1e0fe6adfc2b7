"""Colour and focus tests on RGB bytes: stain, ink, fluorescence and blur."""

import numpy as np

from caselight.runtime.arrays import Array

_NOISE_FLOOR = 4.0
"""The squared Laplacian that rounding to bytes and JPEG add to a smooth picture."""


def stain_strength(rgb: Array) -> Array:
    """How much more green is absorbed than red and blue, as both H and E do. Glass gives 0."""
    red, green, blue = _channels(rgb)
    return np.asarray((red + blue) // 2 - green)


def is_ink(rgb: Array) -> Array:
    """Green, blue and black marker. H&E never passes more green than red by much."""
    red, green, blue = _channels(rgb)
    greenish = (green > red + 18) & (green > blue - 20)
    bluish = (blue > red + 40) & (green > red + 4)
    brightest = np.maximum(np.maximum(red, green), blue)
    blackish = (brightest < 95) & (brightest - green < 22)
    return np.asarray(greenish | bluish | blackish)


def is_dark_field(rgb: Array) -> bool:
    """Signal on black, with none of the light that shines through a brightfield slide."""
    red, green, blue = _channels(rgb)
    dimmest = np.minimum(np.minimum(red, green), blue)
    scanned = dimmest[dimmest < 255]
    return bool(scanned.size and (scanned < 30).mean() > 0.6 and (scanned > 110).mean() < 0.01)


def looks_like_labels(rgb: Array) -> bool:
    return bool(rgb.max() < 32)


def looks_like_histology(rgb: Array) -> bool:
    """Pink or purple over a fair share of the picture, on a light ground."""
    stained = (stain_strength(rgb) > 8) & (rgb[..., 0] > rgb[..., 1])
    return bool(stained.mean() > 0.02 and (rgb.max(axis=2) < 70).mean() < 0.3)


def sharpness(rgb: Array) -> float:
    """Fine detail against coarse detail, so that a pale stain counts as much as a deep one."""
    fine, coarse = (np.square(_laplacian(rgb, lag)).mean() for lag in (1, 4))
    return float(np.sqrt(max(fine - _NOISE_FLOOR, 0) / (coarse + 1e-6)))


def texture(rgb: Array, where: Array) -> float:
    """The typical contrast of details four pixels across, in grey levels."""
    contrast = np.abs(_laplacian(rgb, 4))[where[4:-4, 4:-4]]
    return float(np.median(contrast)) / 4 if contrast.size else 0.0


def _laplacian(rgb: Array, lag: int) -> Array:
    green, inner = rgb[..., 1].astype(np.float32), slice(lag, -lag)
    around = green[2 * lag :, inner] + green[: -2 * lag, inner]
    around += green[inner, 2 * lag :] + green[inner, : -2 * lag]
    return around - 4 * green[inner, inner]


def _channels(rgb: Array) -> tuple[Array, Array, Array]:
    red, green, blue = (rgb[..., channel].astype(np.int16) for channel in range(3))
    return red, green, blue
