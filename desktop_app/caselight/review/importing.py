"""Placing contour files on the time points that they were drawn on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.mapping import require_same_frame
from caselight.contours.naming import least_used_colour
from caselight.contours.structure import Structure
from caselight.imaging.file_names import likeness
from caselight.imaging.index import StructureFile
from caselight.imaging.series import Series
from caselight.imaging.sources import on_disk
from caselight.review.aligning import contouring_grid, propagated, registration_of, usable_grid
from caselight.review.findings import Findings
from caselight.review.structuring import is_free, joined_by_name
from caselight.runtime.errors import InputError, MissingError
from caselight.runtime.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class Imported:
    structures: tuple[Structure, ...] = ()
    notes: tuple[str, ...] = ()


def imported_contours(
    case: Case, found: Findings, progress: Progress = SILENT, onto: TimePoint | None = None
) -> Imported:
    """Each file goes to the time point that it was drawn on, unless ``onto`` names one.

    A file that cannot be placed or read becomes a note, and the others go on.
    """
    structures: list[Structure] = []
    notes: list[str] = []
    files: list[StructureFile | Series] = [*found.structure_files, *found.label_maps]
    for done, file in enumerate(files):
        progress.update(done / len(files))
        try:
            if isinstance(file, Series):
                source, (home, series) = file.paths[0], _home_of_label_map(case, file, onto)
            else:
                source, (home, series) = file.path, _home_of(case, file, onto)
            with on_disk(source) as path:
                read = _read(case, path, home, series, notes)
            if onto and onto.id != home.id:
                _require_registration(case, source, home, onto)
                read = [propagated(case, structure, onto) for structure in read]
            structures += read
        except InputError as error:
            notes.append(str(error))
    return Imported(tuple(structures), tuple(notes))


def with_contours(case: Case, imported: Imported) -> Case:
    """The same name at another time point is the same lesion. A repeat import adds nothing.

    A second structure of one name on one scan gets a number, and a colour of its own.
    """
    for new in imported.structures:
        if (point := case.time_point(new.time_point_id)) is None:
            continue
        drawn = [s for s in case.structures_at(point) if not is_free(s)]
        held = {s.name.casefold(): s for s in drawn}
        names = chain([new.name], (f"{new.name}^{number}" for number in count(2)))
        name = next(n for n in names if held.get(n.casefold(), new).region == new.region)
        if name.casefold() in held:
            continue
        if name != new.name:
            new = replace(new, name=name, colour=least_used_colour(s.colour for s in drawn))
        case = case.put(joined_by_name(case, new))
    return case


def _require_registration(case: Case, path: Path, home: TimePoint, onto: TimePoint) -> None:
    try:
        registration_of(case, home), registration_of(case, onto)
    except MissingError as missing:
        frames = (contouring_grid(case, p).frame_of_reference or "unstated" for p in (home, onto))
        raise InputError(
            f"{path.name} was drawn on {home.name} (frame of reference {next(frames)}), and no "
            f"registration joins that to {onto.name} ({next(frames)}). {missing}"
        ) from None


def _read(
    case: Case, path: Path, point: TimePoint, series: Series, notes: list[str]
) -> list[Structure]:
    from caselight.contours.exchange import read_structures

    frames = usable_grid(series).frame_of_reference, contouring_grid(case, point).frame_of_reference
    require_same_frame(*frames, path.name)
    grids = {known.uid: known.grid for known in case.series if known.grid}
    structures = read_structures(
        path, usable_grid(series), series.uid, known_grids=grids, on_note=notes.append
    )
    return [replace(structure, time_point_id=point.id) for structure in structures]


def _home_of(case: Case, file: StructureFile, onto: TimePoint | None) -> tuple[TimePoint, Series]:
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
    if not in_frame and file.frame_of_reference:
        frames = (f"{p.name}: {contouring_grid(case, p).frame_of_reference}" for p in case.timeline)
        raise InputError(
            f"{file.path.name} was drawn on images that are not in this case, in frame of "
            f"reference {file.frame_of_reference} ({'; '.join(frames)}). Add those images, "
            "register them, and import it again."
        )
    return _only(case, in_frame, file.path, onto)


def _home_of_label_map(
    case: Case, labels: Series, onto: TimePoint | None
) -> tuple[TimePoint, Series]:
    """It names nothing, so it goes by the narrowest of: overlap, same voxels, folder, name."""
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
    if not onto:
        most = max((likeness(labels, series) for _, series in candidates), default=0)
        candidates = [(p, s) for p, s in candidates if likeness(labels, s) == most]
    return _only(case, list(dict.fromkeys(point for point, _ in candidates)), path, onto)


def _only(
    case: Case, points: Sequence[TimePoint], path: Path, onto: TimePoint | None
) -> tuple[TimePoint, Series]:
    points = [onto] if onto and onto in points else points
    if not points:
        raise InputError(f"{path.name} was drawn on images that are not in this case.")
    if len(points) > 1:
        names = " and ".join(point.name for point in points)
        raise InputError(
            f"{path.name} fits {names} alike. Select its scan, and use File > Import contours."
        )
    return points[0], case.contouring_series(points[0])
