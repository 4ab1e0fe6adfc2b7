"""Chooses a slide's reader by its content, and names the slide by that content."""

import hashlib
from contextlib import ExitStack
from pathlib import Path

import openslide

from caselight.pathology.formats.picture import PICTURE_TYPES, PicturePyramid
from caselight.pathology.formats.pyramid import Pyramid, UnreadableError
from caselight.pathology.formats.tiff import TiffPyramid, holds_raw_ycbcr, open_tiff, require_whole
from caselight.pathology.formats.vendor import VendorPyramid

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHOLE_SLIDE_CLASS = "1.2.840.10008.5.1.4.1.1.77.1.6"
_SAMPLES, _SAMPLE_BYTES = 64, 1 << 17


def open_pyramid(path: Path) -> Pyramid:
    head = _head(path)
    if not head:
        raise UnreadableError("the file is empty")
    if path.suffix.lower() == ".mrxs" and not _mirax_index(path).exists():
        raise UnreadableError(f"its data folder {path.stem} must lie beside it")
    vendor = openslide.OpenSlide.detect_format(path)
    if dicom_series(path) or vendor not in (None, "aperio", "generic-tiff", "dicom"):
        return VendorPyramid(path)
    if head[:4] in _TIFF_SIGNATURES:
        with ExitStack() as closing:
            tiff = closing.enter_context(open_tiff(path))
            require_whole(tiff)
            if holds_raw_ycbcr(tiff):
                if not vendor:
                    raise UnreadableError("its colours are untiled YCbCr. Save it as RGB")
                return VendorPyramid(path)
            pyramid = TiffPyramid(tiff)
            closing.pop_all()
            return pyramid
    if head[:3] in PICTURE_TYPES:
        return PicturePyramid(path, head[:3])
    if head[128:] == b"DICM":
        raise UnreadableError("it is DICOM, but not a whole-slide image")
    raise UnreadableError("it is not an SVS, NDPI, SCN, MRXS, DICOM, TIFF, PNG or JPEG image")


def dicom_series(path: Path) -> str | None:
    """The series UID, if this is one file of a DICOM slide."""
    if _head(path)[128:] != b"DICM":
        return None
    import pydicom

    header = pydicom.dcmread(
        path, specific_tags=["SOPClassUID", "SeriesInstanceUID"], stop_before_pixels=True
    )
    return (
        str(header.SeriesInstanceUID) if header.get("SOPClassUID") == _WHOLE_SLIDE_CLASS else None
    )


def content_id(path: Path) -> str:
    """Hashes a small file whole and a large one by its size and 8 MB spread over it."""
    if series := dicom_series(path):
        return hashlib.sha256(series.encode()).hexdigest()[:32]
    digest = hashlib.sha256()
    for part in [path, _mirax_index(path)] if path.suffix.lower() == ".mrxs" else [path]:
        size = part.stat().st_size
        digest.update(str(size).encode())
        with part.open("rb") as file:
            for sample in range(_SAMPLES if size > _SAMPLE_BYTES else 1):
                file.seek(max(size - _SAMPLE_BYTES, 0) * sample // (_SAMPLES - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def _mirax_index(path: Path) -> Path:
    return path.with_suffix("") / "Slidedat.ini"


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)
