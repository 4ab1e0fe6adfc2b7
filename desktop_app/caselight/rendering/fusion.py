"""Grey windows, PET colours, and the one compositor of the two."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from caselight.runtime.arrays import Array


@dataclass(frozen=True, slots=True)
class Window:
    """The values shown from darkest to brightest."""

    low: float
    high: float

    @classmethod
    def of(cls, width: float, level: float) -> "Window":
        return cls(level - width / 2, level + width / 2)

    @classmethod
    def to_fit(cls, voxels: Array, top_percentile: float = 99.5) -> "Window":
        """For an image with no standard scale."""
        sample = voxels[:: max(len(voxels) // 32, 1), ::4, ::4]
        sample = sample[np.isfinite(sample)]
        low = float(sample.min(initial=0))
        above = sample[sample > low]
        return cls(low, float(np.percentile(above, top_percentile)) if above.size else low + 1)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def level(self) -> float:
        return (self.low + self.high) / 2

    def to_bytes(self, values: Array) -> Array:
        scaled = (values - np.float32(self.low)) * np.float32(255.999 / self.width)
        return np.asarray(scaled.clip(0, 255, out=scaled).astype(np.uint8))


CT_PRESETS = {
    "Soft tissue": Window.of(400, 40),
    "Lung": Window.of(1500, -600),
    "Liver": Window.of(150, 90),
    "Bone": Window.of(2500, 480),
    "Brain": Window.of(80, 40),
}
SUV_WINDOW, PSMA_SUV_WINDOW = Window(0, 5), Window(0, 10)

_RAMP = np.linspace(0, 1, 256)[:, None]
GREY = np.rint(255 * _RAMP).astype(np.uint8).repeat(3, 1)
INVERSE_GREY = GREY[::-1]
# It stops at pale yellow, so that saturated uptake is never mistaken for bone.
HOT = np.rint(255 * np.clip((_RAMP - [0, 0.3, 0.78]) / [0.34, 0.62, 0.44], 0, 1)).astype(np.uint8)


def coloured(levels: Array, colours: Array) -> Array:
    """RGBA from bytes and a table of 256 colours."""
    return _unpacked(_packed(colours).take(levels))


def fused(anatomy_levels: Array, pet_levels: Array) -> Array:
    """Hot colours over grey. Low uptake is nearly clear, so that the anatomy keeps its contrast."""
    return _unpacked(_fusion_table().take(anatomy_levels.astype(np.uint16) << 8 | pet_levels))


@cache
def _fusion_table() -> Array:
    opacity = 0.78 * np.clip(_RAMP / 0.55, 0, 1) ** 1.2
    return _packed(np.rint(GREY[:, None] * (1 - opacity) + HOT * opacity).reshape(-1, 3))


def _packed(colours: Array) -> Array:
    """A colour as one 32-bit word makes the look-up a single step."""
    rgba = np.full((len(colours), 4), 255, np.uint8)
    rgba[:, :3] = colours
    return rgba.view(np.uint32).ravel()


def _unpacked(words: Array) -> Array:
    return words.view(np.uint8).reshape(*words.shape, 4)
