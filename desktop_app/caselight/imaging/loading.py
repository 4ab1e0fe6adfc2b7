"""From a series, or from the path of one, to its volume."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom

from caselight.imaging.dicom.voxels import checked_bytes, read_series
from caselight.imaging.geometry import Grid
from caselight.imaging.index import ImageIndex, index_paths
from caselight.imaging.series import Series, with_units
from caselight.imaging.sources import SourceChangedError, Sources
from caselight.imaging.suv import suv_details
from caselight.imaging.volume import Units, Volume
from caselight.imaging.volume_files import (
    describe_volume_file,
    is_volume_file,
    read_voxels,
    size_and_checksum,
)
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

_MAX_LISTED = 12


def load_series(series: Series, progress: Progress = SILENT) -> Volume:
    """In ``series.units``. Every file is checked against what was indexed."""
    grid = _usable_grid(series)
    voxels = read_series(series, grid, progress) if series.is_dicom else _read_file(series)
    voxels.flags.writeable = False
    progress.update(1.0)
    lean = suv_details(series).lean_mass_factor if series.units == Units.SUV else None
    return Volume(voxels, grid, series.units, series.modality, lean)


def load_image(
    path: Path,
    series_uid: str | None = None,
    units: str | None = None,
    progress: Progress = SILENT,
) -> Volume:
    series = find_series(path, series_uid, units, progress.part(0, 0.4))
    return load_series(series, progress.part(0.4, 1))


def find_series(
    path: Path,
    series_uid: str | None = None,
    units: str | None = None,
    progress: Progress = SILENT,
) -> Series:
    """The one image at a path. Label maps beside a DICOM series do not count."""
    if is_volume_file(path) and path.is_file():
        # The index would read all its voxels, only to check them.
        index = ImageIndex((describe_volume_file(path.absolute()),))
    else:
        index = index_paths([path], progress)
    if not index.series:
        raise InputError(_why_no_image(path, index))
    found = [each for each in index.series if each.is_dicom] or list(index.series)
    if series_uid:
        found = [each for each in index.series if each.uid == series_uid.strip()]
        if not found:
            raise InputError(f"{path} has no series {series_uid}. It has:{_listed(index.series)}")
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} series. Choose one by UID:{_listed(found)}")
    _usable_grid(found[0])
    return with_units(found[0], units) if units else found[0]


def slice_headers(series: Series) -> list[pydicom.Dataset]:
    """The header of each file, in slice order, without pixels.

    A multi-frame file appears once, and a slice that was not acquired has none;
    ``series.planes`` gives each acquired slice's file, frame and place on the grid.
    """
    _usable_grid(series)
    if not series.is_dicom:
        raise InputError(
            f"{series.label} is not DICOM. An RTSTRUCT or SEG refers to the slices that it was "
            "drawn on, so give their DICOM folder as the image, or write a label map (.seg.nrrd)."
        )
    with Sources() as sources:
        files = (checked_bytes(series, number, sources) for number in range(len(series.files)))
        return [pydicom.dcmread(io.BytesIO(f), stop_before_pixels=True, force=True) for f in files]


def _usable_grid(series: Series) -> Grid:
    if series.grid is None:
        raise InputError(series.problem)
    return series.grid


def _read_file(series: Series) -> Array:
    for path, file in zip(series.paths, series.files, strict=True):
        if size_and_checksum(path) != (file.size, file.crc32):
            raise SourceChangedError(path)
    voxels, _ = read_voxels(series.paths[0])
    if voxels.dtype.kind == "f":
        voxels[np.isinf(voxels)] = np.nan
    may_be_whole = series.units == Units.HU or (voxels.dtype.kind != "f" and not series.modality)
    if may_be_whole and voxels.min() >= -(2**15) and voxels.max() < 2**15:
        whole = voxels.astype(np.int16, copy=False)
        if voxels.dtype.kind != "f" or np.array_equal(whole, voxels):
            return whole
    return voxels.astype(np.float32, copy=False)


def _why_no_image(path: Path, index: ImageIndex) -> str:
    if index.skipped:
        first = index.skipped[0]
        if str(first.path) in first.reason:
            return first.reason
        if first.path.name == path.name:
            return f"{path} cannot be opened as an image. {first.reason}"
        return f"{path} holds no image that can be opened. {first.path.name}: {first.reason}"
    if index.structure_files:
        return f"{path} holds contours, but no image."
    if path.is_dir():
        return f"{path} {'holds no CT, PET or MR image' if index.others else 'is empty'}."
    return f"{path} is not a DICOM, NIfTI, NRRD or MetaImage image."


def _listed(series: Sequence[Series]) -> str:
    lines = [f"\n  {each.uid}  {each.label}" for each in series[:_MAX_LISTED]]
    return "".join(lines) + ("\n  …" if len(series) > _MAX_LISTED else "")
