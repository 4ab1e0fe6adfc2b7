"""Structures from a DICOM RT Structure Set."""

from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from caselight.contours.filling import MAX_EXTENT_MM, ContourStack, slice_spacing_mm
from caselight.contours.importing import Import, imported_structure
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid, as_index
from caselight.runtime.arrays import Array

_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
# Pixels this small follow a contour as well as those of the CT that it was drawn on.
_FINE_PIXEL_MM = 1.5


def rtstruct_references(dataset: Dataset) -> tuple[str, ...]:
    return tuple(_referenced_series(dataset))


def read_rtstruct(dataset: Dataset, job: Import) -> list[Structure]:
    drawings = {int(item.ReferencedROINumber): item for item in dataset.ROIContourSequence}
    types = {
        int(item.ReferencedROINumber): item.get("RTROIInterpretedType") or ""
        for item in dataset.get("RTROIObservationsSequence", [])
        if item.get("ReferencedROINumber") is not None
    }
    rois = []
    for roi, frame in _in_usable_frames(dataset, job):
        job.progress.check()
        name = str(roi.get("ROIName") or f"ROI {roi.ROINumber}")
        drawing = drawings.get(int(roi.ROINumber), Dataset())
        if stack := _closed_contours(name, drawing, job):
            rois.append((name, roi, frame, drawing, stack))
    gaps = [gap for *_, stack in rois for gap in np.diff(stack.planes_mm)]
    thickness_mm = float(np.percentile(gaps, 25, method="lower")) if gaps else None
    structures: list[Structure] = []
    for done, (name, roi, frame, drawing, stack) in enumerate(rois):
        job.progress.update(done / len(rois), "Filling contours")
        placing = _Placing(job, _referenced_series(dataset, roi), frame, thickness_mm)
        region = placing.fill(name, stack)
        if region.is_empty:
            job.note(name, "holds no voxel of the image and was skipped")
            continue
        description, roi_type = roi.get("ROIDescription", ""), types.get(int(roi.ROINumber), "")
        structures.append(
            imported_structure(done, name, region, _colour(drawing), description, roi_type)
        )
    return structures


@dataclass(frozen=True, slots=True)
class _Placing:
    """Chooses the grid for one ROI. ``series`` holds the number of images listed for each UID."""

    job: Import
    series: dict[str, int]
    frame: str
    thickness_mm: float | None

    def fill(self, name: str, stack: ContourStack) -> Region:
        known = self.job.drawn_on(self.series)
        grid = known or self.job.grid
        axis = stack.slice_axis(grid)
        spacing_mm = slice_spacing_mm(grid, stack.normal)
        if axis is not None and self._was_drawn_on(grid, axis, stack, known is not None):
            indices = grid.to_index(stack.points_mm)
            if (indices < -1).any() or (indices > np.array(grid.shape) - 0.01).any():
                self.job.note(name, "reaches beyond the image and was cut to it")
            if (stack.repeated_gaps_mm > 1.5 * spacing_mm).any():
                self.job.note(name, "skips slices, and only those that are drawn were filled")
            return stack.fill(grid, axis)
        if self.thickness_mm is None:
            self.job.note(name, f"lies in one plane, and was given a depth of {spacing_mm:.3g} mm")
        return stack.fill_finely(grid, self.thickness_mm or spacing_mm, self.frame)

    def _was_drawn_on(self, grid: Grid, axis: int, stack: ContourStack, named: bool) -> bool:
        if not grid.shares_frame(replace(grid, frame_of_reference=self.frame)):
            return False
        listed = max(self.series.values(), default=0)
        # Fewer images than slices: the series has thick slices that its grid divides.
        if named and not 1 < listed < grid.shape[axis]:
            return True
        names_another = not named and self.job.series_uid and self.series
        if names_another and np.delete(grid.spacing_mm, axis).max() > _FINE_PIXEL_MM:
            return False
        on_thicker_slices = stack.repeated_gaps_mm > 1.5 * slice_spacing_mm(grid, stack.normal)
        return listed == grid.shape[axis] or not on_thicker_slices.any()


def _in_usable_frames(dataset: Dataset, job: Import) -> list[tuple[Dataset, str]]:
    """ROIs with their frames. A file may mix frames, and is refused if none is the image's."""
    rois = dataset.StructureSetROISequence
    named = job.drawn_on(_referenced_series(dataset))
    if named and _invents_frames(dataset):
        return [(roi, named.frame_of_reference) for roi in rois]
    listed = dataset.get("ReferencedFrameOfReferenceSequence") or [dataset]
    default = listed[0].get("FrameOfReferenceUID") or ""
    framed = [(roi, str(roi.get("ReferencedFrameOfReferenceUID") or default)) for roi in rois]
    if not job.grid.frame_of_reference:
        return framed
    usable = [(roi, frame) for roi, frame in framed if frame in ("", job.grid.frame_of_reference)]
    for roi, frame in framed:
        if not usable:
            job.check_frame(frame)
        if frame not in ("", job.grid.frame_of_reference):
            job.note(roi.get("ROIName", ""), f"lies in frame of reference {frame} and was skipped")
    return usable


def _invents_frames(dataset: Dataset) -> bool:
    """Releases of rt-utils write a random frame of reference, so only the series can be trusted."""
    return bool(dataset.get("ManufacturerModelName") == "rt-utils")


def _referenced_series(dataset: Dataset, roi: Dataset | None = None) -> dict[str, int]:
    wanted = roi and roi.get("ReferencedFrameOfReferenceUID")
    return {
        str(series.SeriesInstanceUID): len(series.get("ContourImageSequence") or [])
        for frame in dataset.get("ReferencedFrameOfReferenceSequence") or []
        if not wanted or frame.get("FrameOfReferenceUID") == wanted
        for study in frame.get("RTReferencedStudySequence") or []
        for series in study.get("RTReferencedSeriesSequence") or []
        if series.get("SeriesInstanceUID")
    }


def _closed_contours(name: str, drawing: Dataset, job: Import) -> ContourStack | None:
    contours = drawing.get("ContourSequence") or []
    kinds = [str(contour.get("ContourGeometricType") or _CLOSED[0]) for contour in contours]
    closed = [_points(c) for c, kind in zip(contours, kinds, strict=True) if kind in _CLOSED]
    # A contour stored twice would otherwise cancel itself out.
    polygons = list({points.tobytes(): points for points in closed if len(points) > 2}.values())
    others = " and ".join(
        sorted({"points" if kind == "POINT" else "open contours" for kind in {*kinds} - {*_CLOSED}})
    )
    if not polygons:
        job.note(name, f"holds only {others} and was skipped" if others else "is empty")
        return None
    if others:
        job.note(name, f"also holds {others}, which were left out")
    stack = ContourStack(polygons)
    if not np.ptp(stack.points_mm, axis=0).max() <= MAX_EXTENT_MM:
        raise ValueError(f"“{name}” spans more than {MAX_EXTENT_MM:g} mm")
    if not stack.is_flat:
        job.note(name, "has contours that do not lie in parallel planes and was skipped")
        return None
    return stack


def _points(contour: Dataset) -> Array:
    if "ContourData" not in contour:
        return np.zeros((0, 3))
    # Parsed from the raw bytes: pydicom builds an object for every number.
    text = (contour.get_item("ContourData").value or b"").strip(b" \0")
    return np.array(text.split(b"\\") if text else [], float).reshape(-1, 3)


def _colour(drawing: Dataset) -> tuple[int, int, int] | None:
    colour = np.ravel(drawing.get("ROIDisplayColor") or [])
    return as_index(np.clip(colour, 0, 255)) if len(colour) == 3 else None
