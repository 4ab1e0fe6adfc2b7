"""What every slide reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from PIL import Image

from caselight.runtime.arrays import Array

MOST_PIXELS_IN_ONE_PIECE = 400_000_000
TOO_LARGE_IN_ONE_PIECE = (
    f"it holds over {MOST_PIXELS_IN_ONE_PIECE // 10**6} million pixels in one piece. "
    "Save it as a tiled TIFF"
)


class UnreadableError(Exception):
    """The cause alone, worded to follow "NAME cannot be opened as a slide:"."""


@dataclass(frozen=True, slots=True)
class Level:
    width: int
    height: int
    downsample: float


class Pyramid(ABC):
    """Levels from fine to coarse. Safe to read from several threads."""

    levels: tuple[Level, ...]
    mpp: float | None = None
    icc_profile: bytes | None = None
    description: str = ""
    scanned_origin: tuple[int, int] = (0, 0)
    associated: Mapping[str, object] = MappingProxyType({})

    @abstractmethod
    def pixels(self, level: int, x: int, y: int, width: int, height: int) -> Array:
        """RGB bytes of a rectangle that lies inside the level, in that level's pixels."""

    @abstractmethod
    def close(self) -> None: ...

    def associated_image(self, name: str) -> Array:
        raise KeyError(name)


def on_white(image: Image.Image) -> Image.Image:
    """RGB, with what is transparent shown as glass."""
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return white
