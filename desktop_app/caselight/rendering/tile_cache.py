"""Squares of slides in display colours, kept up to a number of bytes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache

from caselight.pathology.slide_file import SlideFile
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

if TYPE_CHECKING:
    from caselight.pathology.slides import Slide

CACHE_BYTES = 192 * 2**20
OPEN_SLIDES = 3


@dataclass(frozen=True, slots=True)
class Square:
    """``size`` level-0 pixels from a top left corner, shown as ``pixels`` a side."""

    slide: SlideFile
    x: int
    y: int
    size: int
    pixels: int


class TileCache:
    """One thread fills it with ``load`` while another draws from it with ``get``."""

    def __init__(self, most_bytes: int = CACHE_BYTES) -> None:
        self.most_bytes = most_bytes
        self._tiles: LRUCache[Square, Array] = LRUCache(most_bytes, lambda rgba: rgba.nbytes)
        self._slides: dict[SlideFile, Slide] = {}
        self._tiles_lock, self._slides_lock = Lock(), Lock()

    @property
    def nbytes(self) -> int:
        return int(self._tiles.currsize)

    def get(self, square: Square) -> Array | None:
        """RGBA bytes, or nothing. It never reads a file."""
        with self._tiles_lock:
            rgba: Array | None = self._tiles.get(square)
        return rgba

    def load(
        self, squares: Sequence[Square], for_seconds: float, progress: Progress = SILENT
    ) -> dict[Square, InputError]:
        """Read these in order until the time is up. Returns those that cannot be read."""
        failures, end = {}, time.monotonic() + for_seconds
        with self._slides_lock:
            for square in squares:
                progress.check()
                try:
                    rgba = self._read(square, progress)
                except InputError as error:
                    failures[square] = error
                else:
                    with self._tiles_lock:
                        self._tiles[square] = rgba
                if time.monotonic() > end:
                    break
        return failures

    def clear(self) -> None:
        with self._slides_lock, self._tiles_lock:
            self._tiles.clear()
            while self._slides:
                self._slides.popitem()[1].close()

    def _read(self, square: Square, progress: Progress) -> Array:
        from caselight.pathology.slides import open_slide

        file, size = square.slide, square.size
        slide = self._slides.pop(file) if file in self._slides else open_slide(file)
        self._slides[file] = slide
        if len(self._slides) > OPEN_SLIDES:
            self._slides.pop(next(iter(self._slides))).close()
        return opaque(
            slide.read(square.x, square.y, size, size, size / square.pixels, progress=progress)
        )


def opaque(rgb: Array) -> Array:
    from PIL import Image

    return np.asarray(Image.fromarray(rgb).convert("RGBA"))
