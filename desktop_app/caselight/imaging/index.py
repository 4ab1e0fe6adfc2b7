"""Finding what a user's folders, ZIP files and files hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeAlias

from caselight.imaging.dicom.assembly import Gathering, assemble
from caselight.imaging.dicom.damage import mark_damage
from caselight.imaging.dicom.elements import looks_like_dicom
from caselight.imaging.dicom.instances import (
    TRUNCATED,
    Damaged,
    Image,
    Skipped,
    StructureFile,
    is_slide,
    read_instance,
)
from caselight.imaging.limits import MAX_FILE_BYTES
from caselight.imaging.listing import Entry, list_files
from caselight.imaging.series import Series
from caselight.imaging.sources import READ_ERRORS, Sources, cause_of
from caselight.imaging.volume_files import describe_volume_file, is_volume_file, read_voxels
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

__all__ = ["ImageIndex", "Skipped", "StructureFile", "index_paths"]

_Finding: TypeAlias = Image | Series | StructureFile | Damaged | Skipped | Path

_HEAD_BYTES = 1024
# A series is offered early once this many further files have added nothing to it.
_QUIET_FILES = 100
_SERIES_KEYS = ("SeriesInstanceUID", "PatientID", "PatientName", "Modality")


@dataclass(frozen=True)
class ImageIndex:
    """``others`` are not radiology images, and may be slides or annotations."""

    series: tuple[Series, ...] = ()
    structure_files: tuple[StructureFile, ...] = ()
    others: tuple[Path, ...] = ()
    skipped: tuple[Skipped, ...] = ()


def index_paths(paths: Iterable[Path | str], progress: Progress = SILENT) -> ImageIndex:
    """Series in date order. A long run publishes the series that look complete so far."""
    with Sources() as sources:
        entries, unlisted = list_files(map(Path, paths), sources, progress)
        findings = _Findings(unlisted)
        next_offer = 2 * _QUIET_FILES
        for done, finding in enumerate(map(partial(_examine, sources), entries), 1):
            findings.add(finding, done)
            if done % 16 == 0:
                progress.update(done / len(entries), "Reading headers")
            if done == next_offer and done + _QUIET_FILES < len(entries):
                next_offer += max(_QUIET_FILES, done // 4)
                if (early := findings.settled(done - _QUIET_FILES)).series:
                    progress.publish(early)
    progress.update(1.0)
    return findings.complete()


def _examine(sources: Sources, entry: Entry) -> _Finding:
    path = entry.path
    try:
        with sources.open(path) as file:
            head = file.read(_HEAD_BYTES)
            if looks_like_dicom(head) and not is_slide(head):
                if entry.size > MAX_FILE_BYTES:
                    return Skipped(path, f"It is past the limit of {MAX_FILE_BYTES >> 30} GB.")
                file.seek(0)
                return read_instance(path, file.read())
        if is_volume_file(path):
            read_voxels(path)  # Only reading them all shows that none is missing.
            return describe_volume_file(path)
    except READ_ERRORS as error:
        return Damaged(path, f"It cannot be read: {cause_of(error)}.")
    except InputError as error:
        return Skipped(path, str(error))
    if entry.size < 132 and not head.strip(b"\0"):
        return Damaged(path, TRUNCATED if head else "It is empty.")
    if path.suffix.lower() in (".dcm", ".ima") and not is_slide(head):
        return Damaged(path, "It is damaged, or is not DICOM.")
    if entry.is_zipped:
        return Skipped(path, "It is not a radiology image. Unzip it to open it as anything else.")
    return path


class _Findings:
    def __init__(self, skipped: list[Skipped]) -> None:
        self._skipped = skipped
        self._gatherings: dict[tuple[str, ...], Gathering] = {}
        self._last_added: dict[tuple[str, ...], int] = {}
        self._assembled: dict[tuple[str, ...], tuple[list[Series], list[Skipped]]] = {}
        self._first_copy: dict[tuple[object, ...], Path] = {}
        self._volume_files: list[Series] = []
        self._structure_files: list[StructureFile] = []
        self._damaged: list[Damaged] = []
        self._others: list[Path] = []

    def add(self, finding: _Finding, number: int) -> None:
        match finding:
            case Image(header, frames):
                key = tuple(map(header.code, _SERIES_KEYS))
                first, file = frames[0], frames[0].file
                if not key[0]:
                    key += (str(file.path.parent), header.code("SeriesNumber"))
                # Some anonymisers give every slice the same UID, so the place counts too.
                identity = (key, file.uid or file.crc32, first.position_mm, first.phase)
                if self._is_new(identity, file.path):
                    self._gatherings.setdefault(key, Gathering(header)).frames += frames
                    self._last_added[key] = number
                    self._assembled.pop(key, None)
            case StructureFile():
                if self._is_new((finding.uid or finding.path, finding.patient), finding.path):
                    self._structure_files.append(finding)
            case Series():
                self._volume_files.append(finding)
            case Damaged():
                self._damaged.append(finding)
            case Skipped():
                self._skipped.append(finding)
            case Path():
                self._others.append(finding)

    def settled(self, before: int) -> ImageIndex:
        quiet = [key for key, number in self._last_added.items() if number <= before]
        series = self._with_damage(k for k in quiet if self._gatherings[k].is_numbered_without_gaps)
        return ImageIndex(_by_date(s for s in series if s.grid and not s.notes))

    def complete(self) -> ImageIndex:
        series = self._with_damage(self._gatherings)
        skipped = [
            *(Skipped(damaged.path, damaged.reason) for damaged in self._damaged),
            *self._skipped,
            *(each for key in self._gatherings for each in self._assemble(key)[1]),
        ]
        data_files = {path for each in self._volume_files for path in each.paths}
        return ImageIndex(
            _by_date(series + self._volume_files),
            tuple(self._structure_files),
            tuple(path for path in self._others if path not in data_files),
            tuple(each for each in skipped if each.path not in data_files),
        )

    def _is_new(self, identity: tuple[object, ...], path: Path) -> bool:
        first = self._first_copy.setdefault(identity, path)
        if first is not path:
            self._skipped.append(Skipped(path, f"It is a duplicate of {first}."))
        return first is path

    def _assemble(self, key: tuple[str, ...]) -> tuple[list[Series], list[Skipped]]:
        if key not in self._assembled:
            self._assembled[key] = assemble(self._gatherings[key])
        return self._assembled[key]

    def _with_damage(self, keys: Iterable[tuple[str, ...]]) -> list[Series]:
        found = [(each, self._gatherings[key]) for key in keys for each in self._assemble(key)[0]]
        return mark_damage(found, self._damaged)


def _by_date(series: Iterable[Series]) -> tuple[Series, ...]:
    return tuple(sorted(series, key=lambda each: each.acquired or datetime.max))
