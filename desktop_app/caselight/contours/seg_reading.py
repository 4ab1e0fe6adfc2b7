"""Structures from a DICOM Segmentation: binary, fractional or label map."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pydicom import Dataset

from caselight.contours.edits import union
from caselight.contours.filling import distinct_planes, nearest_axis, nearest_plane, slabs
from caselight.contours.importing import Import, imported_structure
from caselight.contours.mapping import adopted
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid, as_index
from caselight.runtime.arrays import Array

LAB_SCALE = np.array([100, 255, 255]) / 0xFFFF
LAB_OFFSET = np.array([0, -128, -128])
_ON_VOXEL = 0.1


def seg_references(dataset: Dataset) -> tuple[str, ...]:
    series = dataset.get("ReferencedSeriesSequence") or []
    return tuple(str(item.SeriesInstanceUID) for item in series)


def read_seg(dataset: Dataset, job: Import) -> list[Structure]:
    frame_of_reference = str(dataset.get("FrameOfReferenceUID") or "")
    job.check_frame(frame_of_reference)
    known = job.drawn_on(seg_references(dataset))
    image = known or job.grid
    layout = _layout_on_image(dataset, image, known is not None)
    grid, places = layout or _own_layout(dataset)
    grid = replace(grid, frame_of_reference=frame_of_reference)
    if dataset.get("SegmentationType") == "FRACTIONAL":
        job.on_note(f"{job.path.name}: fractional segments were cut at one half.")
    pieces: dict[int, list[Region]] = defaultdict(list)
    for frame, number, mask in _segment_frames(dataset):
        job.progress.update(frame / len(places), "Reading segments")
        found = (Region.from_mask(grid, mask[None], start) for start in places[frame])
        pieces[number] += [piece for piece in found if not piece.is_empty]
    structures: list[Structure] = []
    for segment in dataset.SegmentSequence:
        number = int(segment.SegmentNumber)
        name = str(segment.get("SegmentLabel") or number)
        if not pieces[number]:
            if number != _background(dataset):
                job.note(name, "is empty")
            continue
        region = adopted(union(*pieces[number]), image)
        description = segment.get("SegmentDescription", "")
        structures.append(
            imported_structure(len(structures), name, region, _colour(segment), description)
        )
    return structures


def _group(dataset: Dataset, frame: int, keyword: str) -> Any:
    shared = dataset.get("SharedFunctionalGroupsSequence") or [Dataset()]
    found = dataset.PerFrameFunctionalGroupsSequence[frame].get(keyword) or shared[0].get(keyword)
    if not found:
        raise ValueError(f"its frames have no {keyword}")
    return found[0]


def _frame_geometry(dataset: Dataset) -> tuple[Array, Array, float]:
    """Each frame's origin, the steps of a row and a column, and the stated slice spacing or 0."""
    frames = range(len(dataset.PerFrameFunctionalGroupsSequence))
    origins = [_group(dataset, f, "PlanePositionSequence").ImagePositionPatient for f in frames]
    cosines = np.array(
        _group(dataset, 0, "PlaneOrientationSequence").ImageOrientationPatient, float
    )
    measures = _group(dataset, 0, "PixelMeasuresSequence")
    steps = cosines.reshape(2, 3)[::-1] * np.array(measures.PixelSpacing, float)[:, None]
    spacing_mm = measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0
    return np.array(origins, float), steps, abs(float(spacing_mm))


def _layout_on_image(dataset: Dataset, image: Grid, named: bool) -> tuple[Grid, list[Array]] | None:
    """Frames that lie on the image's voxels take its geometry, free of the file's rounding."""
    origins, steps, spacing_mm = _frame_geometry(dataset)
    in_voxels = steps @ image.inverse_affine[:3, :3].T
    whole_steps, corners = np.round(in_voxels), image.to_index(origins)
    drift = np.abs(in_voxels - whole_steps).max() * max(dataset.Rows, dataset.Columns)
    if not np.array_equal(whole_steps @ whole_steps.T, np.eye(2)):
        return None
    if max(drift, np.abs(corners - np.round(corners)).max()) > _ON_VOXEL:
        return None
    normal = np.cross(*steps) / np.linalg.norm(np.cross(*steps))
    axis = nearest_axis(image, normal)
    slice_mm = abs(image.affine[:3, axis] @ normal)
    adjacent = (np.diff(np.unique(np.round(corners[:, axis]))) == 1).any()
    if spacing_mm > 1.5 * slice_mm and not (named or adjacent):
        return None
    to_image = np.eye(4)
    to_image[:3, :3] = np.transpose([np.eye(3)[axis], *whole_steps])
    lattice = Grid.from_affine((1, 1, 1), image.affine @ to_image)
    starts = np.round(lattice.to_index(origins)).astype(int)
    return _enclosing(dataset, lattice, list(starts[:, None]))


def _own_layout(dataset: Dataset) -> tuple[Grid, list[Array]]:
    """A grid from the frames alone, and for each frame the slices at which it begins."""
    origins, steps, spacing_mm = _frame_geometry(dataset)
    normal = np.cross(*steps[::-1]) / np.linalg.norm(np.cross(*steps))
    heights = origins @ normal
    planes = distinct_planes(heights)
    thickness_mm = min([*np.diff(planes), spacing_mm or np.inf])
    if not np.isfinite(thickness_mm):
        raise ValueError("it has one plane and states no slice thickness")
    first_mm, step_mm, plane_of_slice = slabs(planes, thickness_mm, join_repeats=not spacing_mm)
    lowest, highest = origins[heights.argmin()], origins[heights.argmax()]
    # Frames along one line keep its direction, which a tilted gantry sets off the normal.
    stacking = (highest - lowest) / np.ptp(heights) if len(planes) > 1 else normal
    if np.abs(origins - lowest - np.outer(heights - heights.min(), stacking)).max() > 0.1:
        stacking = normal
    affine = np.eye(4)
    affine[:3, :3] = np.transpose([stacking * step_mm, *steps])
    affine[:3, 3] = lowest + (first_mm - heights.min()) * stacking
    lattice = Grid.from_affine((1, 1, 1), affine)
    corners = np.round(lattice.to_index(origins)).astype(int)
    places = [
        np.array([(z, *corner[1:]) for z in np.flatnonzero(plane_of_slice == plane)]).reshape(-1, 3)
        for corner, plane in zip(corners, nearest_plane(planes, heights), strict=True)
    ]
    return _enclosing(dataset, lattice, places)


def _enclosing(dataset: Dataset, lattice: Grid, places: list[Array]) -> tuple[Grid, list[Array]]:
    starts = np.concatenate(places)
    low = starts.min(0)
    shape = starts.max(0) - low + (1, dataset.Rows, dataset.Columns)
    return lattice.crop(low, shape), [place - low for place in places]


def _segment_frames(dataset: Dataset) -> Iterator[tuple[int, int, Array]]:
    """Frame, segment number and mask, one at a time: a whole-body file unpacks to gigabytes."""
    kind = dataset.get("SegmentationType")
    least = dataset.get("MaximumFractionalValue", 255) / 2 if kind == "FRACTIONAL" else 1
    for frame, pixels in enumerate(_frames(dataset)):
        if kind == "LABELMAP":
            for number in set(np.flatnonzero(np.bincount(pixels.ravel()))) - {_background(dataset)}:
                yield frame, int(number), pixels == number
        else:
            identity = _group(dataset, frame, "SegmentIdentificationSequence")
            yield frame, int(identity.ReferencedSegmentNumber), pixels >= least


def _frames(dataset: Dataset) -> Iterator[Array]:
    count, shape = len(dataset.PerFrameFunctionalGroupsSequence), (dataset.Rows, dataset.Columns)
    if dataset.BitsAllocated != 1 or dataset.file_meta.TransferSyntaxUID.is_compressed:
        from pydicom.pixels.utils import iter_pixels

        yield from iter_pixels(dataset, raw=True)
        return
    packed, size = np.frombuffer(dataset.PixelData, np.uint8), shape[0] * shape[1]
    if 8 * len(packed) < count * size:
        raise ValueError("its pixel data is cut short")
    for frame in range(count):
        byte, bit = divmod(frame * size, 8)
        bits = np.unpackbits(packed[byte : byte + size // 8 + 2], bitorder="little")
        yield bits[bit : bit + size].reshape(shape)


def _background(dataset: Dataset) -> int:
    return int(dataset.get("PixelPaddingValue") or 0)


def _colour(segment: Dataset) -> tuple[int, int, int] | None:
    from skimage.color import lab2rgb

    stored = np.ravel(segment.get("RecommendedDisplayCIELabValue") or [])
    if len(stored) != 3:
        return None
    return as_index(np.round(255 * lab2rgb(stored * LAB_SCALE + LAB_OFFSET)))
