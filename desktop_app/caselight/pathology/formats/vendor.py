"""NDPI, SCN, MRXS, DICOM and the other formats whose layout OpenSlide knows."""

from pathlib import Path

import numpy as np
import openslide

from caselight.pathology.formats.pyramid import Level, Pyramid, UnreadableError, on_white
from caselight.runtime.arrays import Array


class VendorPyramid(Pyramid):
    def __init__(self, path: Path) -> None:
        try:
            self._slide = slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            if "find main image" in str(error):
                raise UnreadableError(
                    "it holds no brightfield scan, only fluorescence or a photograph of the glass"
                ) from error
            raise
        stated = slide.properties
        self.levels = tuple(
            Level(width, height, downsample)
            for (width, height), downsample in zip(
                slide.level_dimensions, slide.level_downsamples, strict=True
            )
        )
        self.mpp = float(stated.get("openslide.mpp-x", 0)) or None
        self.description = stated.get("openslide.comment", "")
        self.scanned_origin = (
            int(stated.get("openslide.bounds-x", 0)),
            int(stated.get("openslide.bounds-y", 0)),
        )
        self.associated = slide.associated_images
        if slide.color_profile is not None:
            self.icc_profile = slide.color_profile.tobytes()
        # OpenSlide reads lazily, so only the last tile shows that a file was cut short.
        for index, level in enumerate(self.levels):
            self.pixels(index, level.width - 1, level.height - 1, 1, 1)

    def pixels(self, level: int, x: int, y: int, width: int, height: int) -> Array:
        downsample = self.levels[level].downsample
        corner = round(x * downsample), round(y * downsample)
        return np.array(on_white(self._slide.read_region(corner, level, (width, height))))

    def associated_image(self, name: str) -> Array:
        return np.array(on_white(self._slide.associated_images[name]))

    def close(self) -> None:
        self._slide.close()
