"""Deciding which series has lost a slice to a damaged file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from caselight.imaging.dicom.assembly import Gathering, unusable
from caselight.imaging.dicom.elements import Header
from caselight.imaging.dicom.instances import Damaged
from caselight.imaging.series import Series

# What the slices of a series share, and a file states before its series UID.
_EARLY_KEYS = (
    "MediaStorageSOPClassUID",
    "SeriesDate",
    "SeriesTime",
    "Modality",
    "SeriesDescription",
    "PatientID",
    "StudyInstanceUID",
)
_MAX_NOTES = 10


def mark_damage(
    found: Sequence[tuple[Series, Gathering]], files: Sequence[Damaged]
) -> list[Series]:
    """Fail each series that a damaged file belongs to. Where that is in doubt, note the doubt."""
    series = [each for each, _ in found]
    if not files:
        return series
    by_uid: dict[str, list[int]] = defaultdict(list)
    by_folder: dict[Path, set[int]] = defaultdict(set)
    by_style: dict[Path, set[int]] = defaultdict(set)
    for number, each in enumerate(series):
        by_uid[each.uid.partition("#")[0]].append(number)
        for path in each.paths:
            by_folder[path.parent].add(number)
            by_style[_name_style(path)].add(number)
    intact = {frame.file.uid for _, gathering in found for frame in gathering.frames} - {""}
    for file in files:
        header = file.header
        if (header.code("SOPInstanceUID") or header.code("MediaStorageSOPInstanceUID")) in intact:
            continue
        if uid := header.code("SeriesInstanceUID"):
            suspects, is_certain = by_uid[uid], True
        else:
            beside = by_folder[file.path.parent]
            named_alike = by_style[_name_style(file.path)]
            suspects = [n for n in named_alike or beside if _agrees(header, found[n][1].header)]
            is_certain = len(suspects) == 1 and bool(named_alike or header.values)
        for number in suspects:
            series[number] = _marked(series[number], file, is_certain)
    return series


def _marked(series: Series, file: Damaged, is_certain: bool) -> Series:
    if series.problem:
        return series
    if is_certain:
        return unusable(series, f"its file {file.path} is unusable. {file.reason}")
    note = f"{file.path.name}, beside its files, is unusable and may be one of its slices."
    return replace(series, notes=(*series.notes, note)[:_MAX_NOTES])


def _agrees(damaged: Header, intact: Header) -> bool:
    return all(damaged.code(key) in ("", intact.code(key)) for key in _EARLY_KEYS)


def _name_style(path: Path) -> Path:
    """The path with its numbers blanked, so that IM0007 is like IM0123."""
    return path.with_name(re.sub(r"\d+", "0", path.name))
