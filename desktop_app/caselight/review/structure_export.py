"""A case's structures, written for a planning system or another viewer."""

from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Structure
from caselight.imaging.series import Series
from caselight.review.aligning import contouring_grid, usable_grid
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


class Format(Enum):
    RTSTRUCT = "DICOM RTSTRUCT", ".dcm"
    SEG = "DICOM SEG", ".dcm"
    LAYERED = "Label map with names and overlaps", ".seg.nrrd"
    NIFTI = "Label map", ".nii.gz"

    def __init__(self, label: str, suffix: str) -> None:
        self.label, self.suffix = label, suffix

    @property
    def is_dicom(self) -> bool:
        return self.suffix == ".dcm"


def referable_series(case: Case, point: TimePoint) -> list[Series]:
    """Those that share the time point's frame of reference, the contouring image first."""
    frame = contouring_grid(case, point)
    members = filter(None, map(case.series_with, point.series_uids))
    return [series for series in members if series.grid and series.grid.shares_frame(frame)]


def export_structures(
    structures: Sequence[Structure],
    series: Series,
    kind: Format,
    path: Path,
    progress: Progress = SILENT,
) -> tuple[Path, list[str]]:
    """The file written, and notes. Any file that exists may be a source, so none is replaced."""
    from caselight.contours.exchange import write_label_map, write_rtstruct, write_seg
    from caselight.imaging.loading import slice_headers

    if not path.name.endswith(kind.suffix):
        path = path.with_name(path.name + kind.suffix)
    if path.exists():
        raise InputError(f"{path} exists, and contours never replace a file. Choose a new name.")
    grid = usable_grid(series)
    if not kind.is_dicom:
        return path, write_label_map(path, structures, grid)
    write = write_seg if kind == Format.SEG else write_rtstruct
    return path, write(path, structures, grid, slice_headers(series), progress)
