"""Aperio, OME and plain TIFF, read one stored tile or strip at a time."""

import logging
import re
import struct
from pathlib import Path
from threading import Lock
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from cachetools import LRUCache

from caselight.pathology.formats.pyramid import (
    MOST_PIXELS_IN_ONE_PIECE,
    TOO_LARGE_IN_ONE_PIECE,
    Level,
    Pyramid,
    UnreadableError,
)
from caselight.runtime.arrays import Array

CUT_SHORT = "the file is cut short (truncated). Copy it again"
_CACHE_BYTES = 32 << 20
_STRIP_ROWS_KEPT = 1200
_MICRONS_PER_TIFF_UNIT = {2: 25_400.0, 3: 10_000.0, 4: 1_000.0, 5: 1.0}
_MICRONS_PER_OME_UNIT = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4}

# What tifffile logs of a damaged file reaches the user as one message instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def holds_raw_ycbcr(tiff: Any) -> bool:
    """Outside JPEG, tifffile may hand YCbCr samples back unconverted."""
    page = tiff.pages.first
    return bool(
        page.compression == 33003 or (page.photometric == 6 and page.compression not in (6, 7))
    )


def require_whole(tiff: Any) -> None:
    """Every directory and every tile must lie inside the file."""
    file = tiff.filehandle
    if not len(tiff.pages):
        raise UnreadableError(CUT_SHORT)
    file.seek(tiff.pages.next_page_offset)
    pointer = file.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\xff")
    if struct.unpack(tiff.tiff.offsetformat, pointer)[0]:
        raise UnreadableError(CUT_SHORT)
    for page in tiff.pages:
        _require_inside(page, file.size)


def _require_inside(page: Any, file_bytes: int) -> None:
    stored = len(page.dataoffsets)
    if stored != len(page.databytecounts) or stored < np.prod(page.keyframe.chunked):
        raise UnreadableError(CUT_SHORT)
    if np.add(page.dataoffsets, page.databytecounts).max(initial=0) > file_bytes:
        raise UnreadableError(CUT_SHORT)


class TiffPyramid(Pyramid):
    def __init__(self, tiff: Any) -> None:
        self._tiff = tiff
        series = max(
            tiff.series, key=lambda one: one.keyframe.imagewidth * one.keyframe.imagelength
        )
        first = series.keyframe
        self._pages = [_colour_pages(level) for level in _levels(tiff, series)]
        for pages in self._pages:
            for page in pages:
                _require_inside(page, tiff.filehandle.size)
        self.levels = tuple(_level(pages[0].keyframe, first) for pages in self._pages)
        self.mpp = _mpp(tiff, first, tiff.series.index(series))
        self.icc_profile = first.iccprofile
        self.description = f"{first.description}\n{first.software}"
        self.associated = {
            one.name.lower(): one for one in tiff.series if one.name.lower() in ("label", "macro")
        }
        rows, columns = _segment_shape(first)
        if rows * columns > MOST_PIXELS_IN_ONE_PIECE:
            raise UnreadableError(TOO_LARGE_IN_ONE_PIECE)
        kept_rows = rows * 2 if first.is_tiled else rows * 2 + _STRIP_ROWS_KEPT
        room = max(_CACHE_BYTES, kept_rows * columns * 4)
        self._segments = LRUCache(room, getsizeof=lambda segment: segment.nbytes)
        self._lock = Lock()

    def pixels(self, level: int, x: int, y: int, width: int, height: int) -> Array:
        key = self._pages[level][0].keyframe
        rows, columns = _segment_shape(key)
        rgb = np.empty((height, width, 3), np.uint8)
        for row in range(y // rows, (y + height - 1) // rows + 1):
            top, bottom = max(y, row * rows), min(y + height, (row + 1) * rows)
            for column in range(x // columns, (x + width - 1) // columns + 1):
                left, right = max(x, column * columns), min(x + width, (column + 1) * columns)
                segment = self._segment(level, row * -(-key.imagewidth // columns) + column)
                rgb[top - y : bottom - y, left - x : right - x] = segment[
                    top - row * rows : bottom - row * rows,
                    left - column * columns : right - column * columns,
                ]
        return rgb

    def associated_image(self, name: str) -> Array:
        series: Any = self.associated[name]
        with self._lock:
            return _as_rgb(np.atleast_3d(series.asarray()), series.keyframe)

    def close(self) -> None:
        with self._lock:
            self._tiff.close()
            self._segments.clear()

    def _segment(self, level: int, index: int) -> Array:
        with self._lock:
            segment: Array | None = self._segments.get((level, index))
        if segment is None:
            planes = [
                self._decode(page, stored)
                for page in self._pages[level]
                for stored in range(index, len(page.dataoffsets), _segments_per_plane(page))
            ]
            samples = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
            segment = _as_rgb(samples, self._pages[level][0].keyframe)
            with self._lock:
                self._segments[level, index] = segment
        return segment

    def _decode(self, page: Any, index: int) -> Array:
        key = page.keyframe
        with self._lock:
            self._tiff.filehandle.seek(page.dataoffsets[index])
            stored = self._tiff.filehandle.read(page.databytecounts[index])
        segment, _, shape = key.decode(stored or None, index, jpegtables=page.jpegtables)
        # Scanners leave out the tiles that hold only glass.
        glass = np.iinfo(key.dtype).max
        return np.full(shape[1:], glass, key.dtype) if segment is None else np.asarray(segment[0])


def _levels(tiff: Any, series: Any) -> list[Any]:
    """Some writers store reduced copies as unrelated tiled pages, which tifffile keeps apart."""
    full = series.keyframe
    found = {level.keyframe.imagewidth: level for level in series.levels}
    for other in [] if tiff.is_ome else tiff.series:
        for level in other.levels:
            key = level.keyframe
            expected_length = full.imagelength * key.imagewidth / full.imagewidth
            same_picture = abs(key.imagelength - expected_length) <= 1 + key.imagelength / 200
            if key.is_tiled and same_picture and other.name.lower() not in ("label", "macro"):
                found.setdefault(key.imagewidth, level)
    return [found[width] for width in sorted(found, reverse=True)]


def _colour_pages(level: Any) -> list[Any]:
    key = level.keyframe
    channels = level.sizes.get("channel", 1)
    if channels == 3 and key.samplesperpixel == 1 and key.dtype == np.uint8:
        step = int(np.prod(level.shape[level.axes.index("C") + 1 : -2]))
        return [level.pages[channel * step] for channel in range(3)]
    channels *= key.samplesperpixel
    as_colour = key.photometric in (2, 6) and key.dtype in (np.uint8, np.uint16)
    if as_colour or (channels == 1 and key.dtype == np.uint8):
        return [level.pages[0]]
    raise UnreadableError(
        f"it holds {channels} channel{'s' * (channels != 1)} of {key.dtype} values, as "
        "fluorescence and measurement images do, and not a brightfield colour picture"
    )


def _level(page: Any, full: Any) -> Level:
    sizes = [(full.imagewidth, page.imagewidth), (full.imagelength, page.imagelength)]
    ratio = max(sizes)[0] / max(sizes)[1]
    # A level's size is rounded, so the ratio of sizes would drift toward the far corner.
    whole = round(ratio)
    exact = all(abs(before / whole - after) < 1 for before, after in sizes)
    return Level(page.imagewidth, page.imagelength, float(whole if exact else ratio))


def _segment_shape(page: Any) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return min(page.rowsperstrip, page.imagelength), page.imagewidth


def _segments_per_plane(page: Any) -> int:
    key = page.keyframe
    rows, columns = _segment_shape(key)
    return int(-(-key.imagelength // rows) * -(-key.imagewidth // columns))


def _as_rgb(samples: Array, page: Any) -> Array:
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        samples = page.colormap.T[samples[..., 0]]
    if samples.dtype != np.uint8:
        bits = 16 if page.colormap is not None else page.bitspersample
        samples = (samples >> (bits - 8)).astype(np.uint8)
    if samples.shape[2] == 1:
        return np.repeat(samples, 3, axis=2)
    if samples.shape[2] > 3 and any(page.extrasamples):
        return np.where(samples[..., 3:4] == 0, np.uint8(255), samples[..., :3])
    return samples[..., :3]


def _mpp(tiff: Any, page: Any, series_index: int) -> float | None:
    if aperio := re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", page.description):
        return float(aperio[1].replace(",", "."))
    if tiff.is_ome:
        pixels = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")[series_index]
        microns = _MICRONS_PER_OME_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"))
        if microns and (size := pixels.get("PhysicalSizeX")):
            return float(size) * microns
    microns = _MICRONS_PER_TIFF_UNIT.get(page.resolutionunit)
    if (tiff.imagej_metadata or {}).get("unit") in ("um", "micron", "\\u00B5m"):
        microns = 1.0
    pixels_per_unit = page.resolution[0] if "XResolution" in page.tags else 0
    return microns / pixels_per_unit if microns and pixels_per_unit else None


def open_tiff(path: Path) -> Any:
    try:
        return tifffile.TiffFile(path)
    except (tifffile.TiffFileError, struct.error) as error:
        raise UnreadableError(f"the TIFF is damaged or cut short (truncated): {error}") from error
