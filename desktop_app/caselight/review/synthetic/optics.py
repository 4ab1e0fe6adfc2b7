"""Makes a drawing look like stained tissue under a lens."""

from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from caselight.review.synthetic.texture import smooth_noise
from caselight.runtime.arrays import Array

_PERIOD = 256
_CLEAR = 246
"""The brightness of bare glass, which has no grain."""
_LENS = ImageFilter.Kernel((3, 3), (1, 2, 1, 2, 9, 2, 1, 2, 1))


def photographed(drawing: Image.Image) -> Image.Image:
    """An RGBA drawing with wavering outlines, granular stain and a little blur."""
    shape = drawing.height, drawing.width
    down, across, grain = (_repeated(field, shape) for field in _fields())
    y, x = np.ogrid[: shape[0], : shape[1]]
    whole_pixels = np.asarray(drawing).view(np.uint32).ravel()
    moved = whole_pixels.take((y + down) * shape[1] + x + across, mode="wrap")
    rgba = moved.view(np.uint8).reshape(*shape, 4)
    for channel in range(3):
        light = rgba[..., channel].astype(np.float32)
        light *= 1 - grain * np.maximum(_CLEAR - light, 0)
        rgba[..., channel] = np.clip(light, 0, 255)
    # Blurred with premultiplied alpha, or the transparent black would seep in.
    planes = Image.fromarray(rgba).convert("RGBa").filter(_LENS)
    return planes.convert("RGBA")


def _repeated(field: Array, shape: tuple[int, int]) -> Array:
    return np.tile(field, (shape[0] // _PERIOD + 1, shape[1] // _PERIOD + 1))[
        : shape[0], : shape[1]
    ]


@cache
def _fields() -> tuple[Array, Array, Array]:
    rng, shape = np.random.default_rng(0), (_PERIOD, _PERIOD)
    down, across = (
        np.rint(0.6 * smooth_noise(rng, shape, 2.5) + 1.5 * smooth_noise(rng, shape, 9)).astype(int)
        for _ in range(2)
    )
    grain = smooth_noise(rng, shape, 0.8) + 0.6 * smooth_noise(rng, shape, 2.4)
    return down, across, 0.00085 * grain
