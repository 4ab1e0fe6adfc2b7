"""Listing the files under a user's paths, those inside ZIP files included."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

from caselight.imaging import limits
from caselight.imaging.dicom.instances import Skipped
from caselight.imaging.sources import READ_ERRORS, Sources, cause_of
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress

_SYSTEM_NAMES = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".git"}


class Entry(NamedTuple):
    path: Path
    size: int
    is_zipped: bool = False


def list_files(
    paths: Iterable[Path], sources: Sources, progress: Progress
) -> tuple[list[Entry], list[Skipped]]:
    """Each file once, a folder's files together, and what could not be listed."""
    entries: dict[Path, Entry] = {}
    skipped: list[Skipped] = []
    visited: set[Path] = set()
    for given in paths:
        if not given.exists():
            raise InputError(f"{given} does not exist.")
        path = Path(os.path.abspath(given))  # noqa: PTH100 - a link keeps the name it was given
        if path.is_dir() or path.name.upper() == "DICOMDIR":
            found = _in_folder(path if path.is_dir() else path.parent, sources, visited, progress)
        elif not path.suffix and path.is_file() and is_zipfile(path):
            found = _in_archive(path, sources)
        else:
            found = _in_file(path, path.stat().st_size, path.is_file(), sources)
        for item in found:
            if isinstance(item, Skipped):
                skipped.append(item)
                continue
            entries[item.path] = item
            if len(entries) > limits.MAX_FILES:
                raise InputError(
                    f"{given} holds more than {limits.MAX_FILES:,} files. Choose a smaller folder."
                )
    return list(entries.values()), skipped


def _in_folder(
    folder: Path, sources: Sources, visited: set[Path], progress: Progress
) -> Iterator[Entry | Skipped]:
    progress.update(0.0, "Listing files")
    # Links may lead in a circle.
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        with os.scandir(folder) as scan:
            children = sorted(scan, key=lambda child: (child.is_dir(), _numeric_order(child.name)))
    except OSError as error:
        yield Skipped(folder, f"It cannot be read: {cause_of(error)}.")
        return
    for child in children:
        if _is_clutter(child.name):
            continue
        if child.is_dir():
            yield from _in_folder(folder / child.name, sources, visited, progress)
        else:
            size = child.stat().st_size if child.is_file() else 0
            yield from _in_file(folder / child.name, size, child.is_file(), sources)


def _in_file(path: Path, size: int, is_file: bool, sources: Sources) -> Iterator[Entry | Skipped]:
    if not is_file:
        yield Skipped(path, "It is a broken link, or not an ordinary file.")
    elif path.name.lower().endswith(".zip"):
        yield from _in_archive(path, sources)
    else:
        yield Entry(path, size)


def _in_archive(archive: Path, sources: Sources) -> Iterator[Entry | Skipped]:
    try:
        members = sources.members(archive)
    except READ_ERRORS as error:
        cause = cause_of(error) if is_zipfile(archive) else "it is truncated, or is not a ZIP file"
        yield Skipped(archive, f"It cannot be read: {cause}.")
        return
    if sum(info.file_size for info in members.values()) > limits.MAX_UNZIPPED_BYTES:
        yield Skipped(archive, f"It unzips to more than {limits.MAX_UNZIPPED_BYTES >> 30} GB.")
    elif any(info.flag_bits & 1 for info in members.values()):
        yield Skipped(archive, "It needs a password. Unzip it first.")
    else:
        for path in sorted(members, key=lambda each: (each.parent, _numeric_order(each.name))):
            if not any(map(_is_clutter, path.parts[len(archive.parts) :])):
                yield Entry(path, members[path].file_size, is_zipped=True)


def _numeric_order(name: str) -> str:
    """Sorts 9 before 10, which keeps the files of a series together."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _is_clutter(name: str) -> bool:
    return name in _SYSTEM_NAMES or name.startswith("._")
