"""Structures in and out: RTSTRUCT, DICOM SEG and label maps."""

import struct
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.dataelem import RawDataElement
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from caselight.contours.dicom_export import save
from caselight.contours.importing import Import
from caselight.contours.mapping import onto_grid
from caselight.contours.rtstruct_reading import read_rtstruct, rtstruct_references
from caselight.contours.rtstruct_writing import rtstruct_dataset
from caselight.contours.seg_reading import read_seg, seg_references
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.volume_files import is_volume_file
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

_DAMAGE = (
    *(AttributeError, BytesLengthException, EOFError, IndexError, InvalidDicomError, KeyError),
    *(NotImplementedError, OSError, RuntimeError, TypeError, ValueError, struct.error, zlib.error),
)


def read_structures(
    path: Path,
    image_grid: Grid,
    series_uid: str = "",
    *,
    known_grids: Mapping[str, Grid] | None = None,
    on_note: Callable[[str], None] = lambda _: None,
    progress: Progress = SILENT,
) -> list[Structure]:
    """The structures of a file, each on the grid that it was drawn on.

    ``series_uid`` is the image's, and ``known_grids`` holds those of other series by UID: they
    tell an RTSTRUCT drawn on this image from one drawn on another. A mask from another frame of
    reference is refused. ``on_note`` hears of whatever was skipped or assumed.
    """
    job = Import(path, image_grid, series_uid, known_grids or {}, on_note, progress)
    with _reading(path):
        if is_volume_file(path):
            from caselight.contours.label_maps import read_label_map

            return read_label_map(job)
        dataset = _dicom_mask(path)
        return (read_seg if dataset.Modality == "SEG" else read_rtstruct)(dataset, job)


def mask_references(path: Path) -> tuple[str, ...]:
    """The UIDs of the series that a mask says it was drawn on. A label map says nothing."""
    if is_volume_file(path):
        return ()
    with _reading(path):
        dataset = _dicom_mask(path)
        return (seg_references if dataset.Modality == "SEG" else rtstruct_references)(dataset)


def write_rtstruct(
    path: Path,
    structures: Sequence[Structure],
    grid: Grid,
    headers: Sequence[Dataset],
    progress: Progress = SILENT,
) -> list[str]:
    """Refers to the series with this grid and these ``slice_headers``. Returns notes."""
    mapped, notes = _on_grid(structures, grid)
    # Explicit VR cannot hold more than 64 kB of points in one contour.
    save(rtstruct_dataset(mapped, grid, headers, progress), path, ImplicitVRLittleEndian)
    return notes


def write_seg(
    path: Path,
    structures: Sequence[Structure],
    grid: Grid,
    headers: Sequence[Dataset],
    progress: Progress = SILENT,
) -> list[str]:
    """Refers to the series with this grid and these ``slice_headers``. Returns notes."""
    from caselight.contours.seg_writing import seg_dataset

    mapped, notes = _on_grid(structures, grid)
    save(seg_dataset(mapped, grid, headers, progress), path, ExplicitVRLittleEndian)
    return notes


def write_label_map(path: Path, structures: Sequence[Structure], grid: Grid) -> list[str]:
    """NIfTI, NRRD or MetaImage. Only ``.seg.nrrd`` keeps names and overlaps. Returns notes."""
    from caselight.contours.label_maps import write_labels

    mapped, notes = _on_grid(structures, grid)
    write_labels(path, mapped, grid)
    if ".nii" in path.suffixes and not grid.is_orthogonal:
        notes.append("NIfTI cannot hold this sheared grid, so it was resampled. NRRD keeps it.")
    return notes


def _on_grid(structures: Sequence[Structure], grid: Grid) -> tuple[list[Structure], list[str]]:
    mapped = [replace(each, region=onto_grid(each.region, grid)) for each in structures]
    if all(each.region.is_empty for each in mapped):
        raise InputError("No structure holds a voxel of this image, so there is nothing to export.")
    notes = []
    for before, after in zip(structures, mapped, strict=True):
        had_ml, has_ml = before.region.volume_ml, after.region.volume_ml
        if abs(has_ml - had_ml) > 0.1 * had_ml:
            notes.append(f"“{after.name}” is {had_ml:.3g} mL, but {has_ml:.3g} mL on this image.")
    return mapped, notes


def _dicom_mask(path: Path) -> Dataset:
    dataset = dcmread(path, force=True)
    if dataset.get("Modality") not in ("RTSTRUCT", "SEG"):
        raise InputError(f"{path} is not an RTSTRUCT, a SEG or a label map.")
    last = dataset.get_item(max(dataset.keys()))
    if isinstance(last, RawDataElement) and len(last.value or b"") < last.length < 0xFFFFFFFF:
        raise EOFError("it is cut short")
    return dataset


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as contours: {error}.") from error
