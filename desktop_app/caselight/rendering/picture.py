"""A raster with its place in a flat world: millimetres in a slice, level-0 pixels on a slide."""

from dataclasses import dataclass

from caselight.runtime.arrays import Array


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """``rgba`` is (rows, columns, 4) bytes. Pairs are (x, y); ``origin`` is the top left corner."""

    rgba: Array
    origin: tuple[float, float]
    pixel: tuple[float, float]

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        rows, columns = self.rgba.shape[:2]
        return *self.origin, columns * self.pixel[0], rows * self.pixel[1]
