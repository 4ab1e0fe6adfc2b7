"""Placing contour files on the time points that they were drawn on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Structure
from caselight.imaging.index import StructureFile
from caselight.imaging.series import Series
from caselight.review.aligning import usable_grid
from caselight.review.findings import Findings
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class Imported:
    structures: tuple[Structure, ...] = ()
    notes: tuple[str, ...] = ()


def imported_contours(case: Case, found: Findings, progress: Progress = SILENT) -> Imported:
    """A file that cannot be placed or read becomes a note, and the others go on."""
    structures: list[Structure] = []
    notes: list[str] = []
    files: list[StructureFile | Series] = [*found.structure_files, *found.label_maps]
    for done, file in enumerate(files):
        progress.update(done / len(files))
        try:
            if isinstance(file, Series):
                structures += _read(case, file.paths[0], *_home_of_label_map(case, file), notes)
            else:
                with file.on_disk() as path:
                    structures += _read(case, path, *_home_of(case, file), notes)
        except InputError as error:
            notes.append(str(error))
    return Imported(tuple(structures), tuple(notes))


def with_contours(case: Case, imported: Imported) -> Case:
    """The same name at another time point is the same lesion. A repeat import adds nothing."""
    for new in imported.structures:
        point = case.time_point(new.time_point_id)
        if point is None or any(
            s.region == new.region and s.name == new.name for s in case.structures_at(point)
        ):
            continue
        namesakes = (s for s in case.structures if s.name.lower() == new.name.lower())
        twin = next((s for s in namesakes if not case.lesion_at(s.lesion_id, point)), None)
        if twin:
            new = replace(new, lesion_id=twin.lesion_id, role=twin.role, colour=twin.colour)
        case = case.put(new)
    return case


def _read(
    case: Case, path: Path, point: TimePoint, series: Series, notes: list[str]
) -> list[Structure]:
    from caselight.contours.exchange import read_structures

    grids = {known.uid: known.grid for known in case.series if known.grid}
    structures = read_structures(
        path, usable_grid(series), series.uid, known_grids=grids, on_note=notes.append
    )
    return [replace(structure, time_point_id=point.id) for structure in structures]


def _home_of(case: Case, file: StructureFile) -> tuple[TimePoint, Series]:
    """By the series that it names or, failing that, by its frame of reference."""
    for point in case.timeline:
        for series in filter(None, map(case.series_with, point.series_uids)):
            if series.grid and series.uid.partition("#")[0] in file.referenced_series_uids:
                return point, series
    in_frame = [
        point
        for point in case.timeline
        if usable_grid(case.contouring_series(point)).frame_of_reference == file.frame_of_reference
    ]
    return _only(case, in_frame, file.path)


def _home_of_label_map(case: Case, labels: Series) -> tuple[TimePoint, Series]:
    """It names nothing, so it goes by the narrowest of: same voxels, same folder, overlap."""
    grid, path = usable_grid(labels), labels.paths[0]
    candidates = [
        (point, series)
        for point in case.timeline
        for series in filter(None, map(case.series_with, point.series_uids))
        if series.grid and series.grid.box.contains(grid.centre_mm)
    ]
    candidates = [
        (p, s) for p, s in candidates if usable_grid(s).has_same_voxels(grid)
    ] or candidates
    candidates = [(p, s) for p, s in candidates if s.paths[0].parent == path.parent] or candidates
    return _only(case, list(dict.fromkeys(point for point, _ in candidates)), path)


def _only(case: Case, points: Sequence[TimePoint], path: Path) -> tuple[TimePoint, Series]:
    if not points:
        raise InputError(f"{path.name} was drawn on images that are not in this case.")
    if len(points) > 1:
        names = " and ".join(point.name for point in points)
        raise InputError(f"{path.name} fits {names} alike. Put it in its own scan's folder.")
    return points[0], case.contouring_series(points[0])
