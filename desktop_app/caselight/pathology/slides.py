"""Finding, opening and reading whole slides. Coordinates are level-0 pixels."""

import io
import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image, ImageCms

from caselight.pathology.formats.detection import content_id, dicom_series, open_pyramid
from caselight.pathology.formats.picture import PicturePyramid
from caselight.pathology.formats.pyramid import Pyramid, UnreadableError
from caselight.pathology.slide_file import EXPORT_MARK, SYNTHETIC_MARK, SlideFile, is_plausible_mpp
from caselight.pathology.stain import looks_like_histology, looks_like_labels
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

_BLOCK_PX = 1024
"""The side of the largest piece of a level that is held at once."""
_GLANCE_PX = 2048


class Slide:
    """An open slide. Any number of threads may read it."""

    def __init__(self, file: SlideFile, pyramid: Pyramid) -> None:
        self.file = file
        self.downsamples = tuple(level.downsample for level in pyramid.levels)
        self.scanned_origin = pyramid.scanned_origin
        """The corner of the scanned area, from which QuPath counts on MRXS and SCN slides."""
        self.associated_names = tuple(name for name in pyramid.associated if name != "thumbnail")
        self._pyramid = pyramid

    def read(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        downsample: float = 1.0,
        *,
        for_display: bool = True,
        progress: Progress = SILENT,
    ) -> Array:
        """RGB bytes, ``round(height / downsample)`` rows, white outside the slide.

        Colours go through the ICC profile unless ``for_display`` is false.
        """
        rows, columns = (max(1, round(side / downsample)) for side in (height, width))
        level = max(
            (i for i, d in enumerate(self.downsamples) if d <= downsample * 1.01), default=0
        )
        scale = self.downsamples[level]
        step_x, step_y = width / columns / scale, height / rows / scale
        block = max(1, int(_BLOCK_PX / max(step_x, step_y, 1)))
        rgb = np.empty((rows, columns, 3), np.uint8)
        for top in range(0, rows, block):
            for left in range(0, columns, block):
                progress.check()
                piece = rgb[top : top + block, left : left + block]
                corner = x / scale + left * step_x, y / scale + top * step_y
                piece[:] = self._resampled(level, corner, (step_x, step_y), piece.shape[1::-1])
        if for_display and self._to_srgb:
            return np.array(self._to_srgb.apply(Image.fromarray(rgb)))
        return rgb

    def thumbnail(self, longest_px: int, progress: Progress = SILENT) -> Array:
        width, height = self.file.width, self.file.height
        downsample = max(1.0, max(width, height) / longest_px)
        return self.read(0, 0, width, height, downsample, progress=progress)

    def associated_image(self, name: str) -> Array:
        """A label or macro photograph. These can name the patient: show one only when asked."""
        with _explained(self.file.path):
            return self._pyramid.associated_image(name)

    def close(self) -> None:
        self._pyramid.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _resampled(
        self,
        level: int,
        corner: tuple[float, float],
        step: tuple[float, float],
        size: tuple[int, ...],
    ) -> Array:
        extent = self._pyramid.levels[level]
        (x, y), (columns, rows) = corner, size
        right, bottom = x + columns * step[0], y + rows * step[1]
        if right <= 0 or bottom <= 0 or x >= extent.width or y >= extent.height:
            return np.full((rows, columns, 3), 255, np.uint8)
        if step == (1, 1) and x % 1 == y % 1 == 0:
            return self._padded(level, int(x), int(y), int(right), int(bottom))
        # The filter reaches past the piece; without a margin, seams would show between pieces.
        margin = min(math.ceil(max(step)) + 1, 64)
        x0, x1 = _widened(x, right, margin, extent.width)
        y0, y1 = _widened(y, bottom, margin, extent.height)
        source = Image.fromarray(self._padded(level, x0, y0, x1, y1))
        box = (x - x0, y - y0, right - x0, bottom - y0)
        return np.asarray(source.resize((columns, rows), Image.Resampling.BILINEAR, box, 3.0))

    def _padded(self, level: int, x0: int, y0: int, x1: int, y1: int) -> Array:
        extent = self._pyramid.levels[level]
        left, top = max(x0, 0), max(y0, 0)
        right, bottom = min(x1, extent.width), min(y1, extent.height)
        with _explained(self.file.path):
            inside = self._pyramid.pixels(level, left, top, right - left, bottom - top)
        if inside.shape[:2] == (y1 - y0, x1 - x0):
            return inside
        outside = ((top - y0, y1 - bottom), (left - x0, x1 - right), (0, 0))
        return np.pad(inside, outside, constant_values=255)

    @cached_property
    def _to_srgb(self) -> Any:
        if not self._pyramid.icc_profile:
            return None
        # A damaged profile leaves the scanner's own colours, which is what most viewers show.
        with suppress(ImageCms.PyCMSError):
            profile, screen = io.BytesIO(self._pyramid.icc_profile), ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(
                profile, screen, "RGB", "RGB", flags=ImageCms.Flags.NOCACHE
            )
        return None


def probe_slide(path: Path) -> SlideFile:
    """Describe a slide, or raise ``InputError`` with the reason it is not one."""
    with _open(Path(path)) as slide:
        return slide.file


def open_slide(slide_file: SlideFile) -> Slide:
    slide = _open(slide_file.path)
    found = slide.file
    if (found.id, found.width) != (slide_file.id, slide_file.width):
        slide.close()
        raise InputError(
            f"{slide_file.path} is no longer the slide that was added: it has changed."
        )
    slide.file = slide_file
    return slide


def find_slides(
    paths: Iterable[Path], named: Collection[Path] = ()
) -> tuple[tuple[SlideFile, ...], tuple[tuple[Path, str], ...]]:
    """The slides among these files, and each other file with the reason it was skipped.

    Label masks, and pictures that show no tissue, are skipped unless the user ``named`` them.
    A slide's own further files (MRXS data, a DICOM series' other levels) are in neither list.
    """
    slides: dict[str, SlideFile] = {}
    skipped = []
    for path in sorted(sorted(paths), key=_numbers_by_value):
        try:
            with _explained(path):
                if _is_mirax_data(path) or (dicom_series(path) and content_id(path) in slides):
                    continue
            with _open(path) as slide:
                reason = None if path in named else _why_not_a_slide(slide)
            first = slides.get(slide.file.id)
            if reason or first:
                skipped.append((path, reason or f"It is a copy of {first and first.name}."))
            else:
                slides[slide.file.id] = slide.file
        except InputError as error:
            skipped.append((path, str(error).replace(str(path), "It", 1)))
    return tuple(slides.values()), tuple(skipped)


def _open(path: Path) -> Slide:
    with _explained(path):
        pyramid = open_pyramid(path)
        full = pyramid.levels[0]
        mpp = pyramid.mpp if pyramid.mpp and is_plausible_mpp(pyramid.mpp) else None
        synthetic = SYNTHETIC_MARK in pyramid.description
        file = SlideFile(content_id(path), path, full.width, full.height, mpp, synthetic)
        pyramid.pixels(0, 0, 0, 1, 1)
    return Slide(file, pyramid)


def _numbers_by_value(path: Path) -> list[str]:
    """A2 before A10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _is_mirax_data(path: Path) -> bool:
    return Path(f"{path.parent}.mrxs").exists() and (path.parent / "Slidedat.ini").exists()


def _why_not_a_slide(slide: Slide) -> str | None:
    pyramid, coarsest = slide._pyramid, slide._pyramid.levels[-1]
    if EXPORT_MARK in pyramid.description:
        return "It is a heatmap or a patch that Caselight wrote."
    if isinstance(pyramid, PicturePyramid) or max(coarsest.width, coarsest.height) <= _GLANCE_PX:
        glance = slide.thumbnail(512)
        if looks_like_labels(glance):
            return "It is a label mask, not a picture of tissue."
        described = slide.file.mpp is not None or len(pyramid.levels) > 1
        if not described and not looks_like_histology(glance):
            return "It is a picture with no stained tissue and no scale."
    return None


def _widened(start: float, stop: float, margin: int, limit: int) -> tuple[int, int]:
    """Whole pixels around a span, with as much of a margin as the level has."""
    first, last = math.floor(start), math.ceil(stop)
    return min(first, max(first - margin, 0)), max(last, min(last + margin, limit))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise InputError(f"{path} cannot be opened as a slide: {error}.") from error
    except Exception as error:
        # Each decoder has exception types of its own, and every one of them means the same.
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"{path} cannot be read as a slide: {cause}.") from error
