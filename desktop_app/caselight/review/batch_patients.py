"""The patients of a study's folder: one sub-folder, ZIP file or case each."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from caselight.cases.file import SUFFIX, read_case
from caselight.review.redaction import source_paths
from caselight.runtime.errors import InputError
from caselight.runtime.fingerprint import fingerprint
from caselight.runtime.progress import Progress

RECORDS = ".batch"
"""The folder, among the results, that remembers what has been done."""
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


@dataclass(frozen=True, slots=True)
class PatientFiles:
    """``cases`` are those saved in or for ``source``. ``target`` is the case among the results."""

    source: Path
    cases: tuple[Path, ...]
    target: Path

    @property
    def name(self) -> str:
        return self.source.name if self.source.is_dir() else self.source.stem

    def record(self, kind: str) -> Path:
        """Named by a hash, since a folder may be named after its patient."""
        return self.target.parent / RECORDS / f"{fingerprint(self.target.name)}.{kind}.json"

    def stamp(self) -> str:
        """Changes when a file is added, removed or written to. No file is opened."""
        files = self.cases or sorted(_files_in(self.source))
        states = ((file, file.stat()) for file in files if file.is_file())
        return fingerprint(
            [(str(file), state.st_size, state.st_mtime_ns) for file, state in states]
        )


def find_patients(study: Path, out: Path, progress: Progress) -> list[PatientFiles]:
    """Both paths are resolved. A folder that holds the images of a case beside it is that case."""
    try:
        entries = sorted(entry for entry in study.iterdir() if _is_patient(entry, out))
    except OSError as error:
        raise InputError(f"{study} cannot be read as a folder: {error.strerror}.") from error
    _check_apart(entries, out)
    # Where the results lie in the study itself, a case named after a folder was made from it.
    made = {_case_name(e) for e in entries if e.suffix != SUFFIX} if out == study else set()
    entries = [entry for entry in entries if entry.name not in made]
    used: set[Path] = set()
    for entry in entries:
        progress.update(0, "Listing the patients")
        if entry.suffix == SUFFIX:
            with suppress(InputError):  # It fails later, alone.
                for path in map(Path.resolve, source_paths(read_case(entry))):
                    used |= {path, *path.parents}
    patients, taken = [], set()
    for entry in entries:
        if entry.resolve() not in used:
            name = _case_name(entry)
            if name.casefold() in taken and entry != out / name:
                name = f"{name.removesuffix(SUFFIX)} ({fingerprint(entry.name)[:6]}){SUFFIX}"
            taken.add(name.casefold())
            cases = sorted(file for file in _files_in(entry) if file.suffix == SUFFIX)
            patients.append(PatientFiles(entry, tuple(cases), out / name))
    if not patients:
        raise InputError(f"{study} holds no patient. Give each a sub-folder, a ZIP file or a case.")
    return patients


def _is_patient(entry: Path, out: Path) -> bool:
    if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
        return False
    if not entry.is_dir():
        return entry.suffix.lower() in (SUFFIX, ".zip") or not entry.exists()
    holds_results = os.path.isdir(entry / RECORDS)  # noqa: PTH112 - False where it is unreadable
    return not holds_results and (not out.is_relative_to(entry.resolve()) or _has_own(entry, out))


def _has_own(folder: Path, out: Path) -> bool:
    """Whether a folder on the way to the results holds anything but results."""
    own = (file for file in _files_in(folder) if not file.resolve().is_relative_to(out))
    return any(own if (out / RECORDS).is_dir() else _files_in(folder))


def _check_apart(entries: list[Path], out: Path) -> None:
    for entry in entries:
        if out.is_relative_to(entry.resolve()):
            raise InputError(
                f"{entry} is one of the study's patients, so no results go there. "
                "Choose a new folder."
            )


def _case_name(entry: Path) -> str:
    return (entry.name if entry.is_dir() else entry.stem) + SUFFIX


def _files_in(source: Path) -> Iterator[Path]:
    if not source.is_dir():
        yield source
    seen = {source.resolve()}
    for folder, folders, names in os.walk(source, followlinks=True):
        # Links may lead in a circle.
        inner = {Path(folder, name).resolve(): name for name in sorted(folders)}
        folders[:] = [name for real, name in inner.items() if real not in seen]
        seen |= inner.keys()
        yield from (Path(folder, name) for name in names if not name.startswith("."))
