"""Plain PNG and JPEG pictures, as slides with one level."""

from pathlib import Path

import numpy as np
from PIL import ImageOps, JpegImagePlugin, PngImagePlugin

from caselight.pathology.formats.pyramid import (
    MOST_PIXELS_IN_ONE_PIECE,
    TOO_LARGE_IN_ONE_PIECE,
    Level,
    Pyramid,
    UnreadableError,
    on_white,
)
from caselight.runtime.arrays import Array

# Image.open would refuse a large slide export as a decompression bomb; the limit here is our own.
PICTURE_TYPES = {
    b"\x89PN": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
}


class PicturePyramid(Pyramid):
    def __init__(self, path: Path, signature: bytes) -> None:
        with PICTURE_TYPES[signature](path) as image:
            if image.width * image.height > MOST_PIXELS_IN_ONE_PIECE:
                raise UnreadableError(TOO_LARGE_IN_ONE_PIECE)
            if dots_per_inch := image.info.get("dpi", (0,))[0]:
                self.mpp = 25_400 / float(dots_per_inch)
            self.icc_profile = image.info.get("icc_profile") if "RGB" in image.mode else None
            self.description = str(image.info.get("Software", ""))
            ImageOps.exif_transpose(image, in_place=True)
            self._rgb = np.asarray(on_white(image))
        self.levels = (Level(self._rgb.shape[1], self._rgb.shape[0], 1.0),)

    def pixels(self, level: int, x: int, y: int, width: int, height: int) -> Array:
        return self._rgb[y : y + height, x : x + width].copy()

    def close(self) -> None:
        """The file was closed as soon as it was decoded."""
