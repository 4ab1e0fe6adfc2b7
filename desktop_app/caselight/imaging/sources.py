"""Users' files, on disk or inside a ZIP: ``study.zip/CT/1.dcm`` names a member of study.zip."""

import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from caselight.runtime.errors import InputError

# zipfile raises the last two for an encrypted member and for an unknown compression.
READ_ERRORS = (OSError, EOFError, BadZipFile, zlib.error, RuntimeError, NotImplementedError)


class SourceMissingError(InputError):
    """The files are no longer where they were."""


class SourceChangedError(InputError):
    """A file no longer holds what it held when it was added."""

    def __str__(self) -> str:
        return f"{self.args[0]} has changed since it was added. Restore it, or add it again."


class Sources(ExitStack):
    """Opens files from any thread, and keeps each ZIP's directory until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._archives: dict[Path, tuple[ZipFile, dict[Path, ZipInfo]]] = {}
        self._lock = Lock()

    def members(self, archive: Path) -> dict[Path, ZipInfo]:
        with self._lock:
            if archive not in self._archives:
                opened = self.enter_context(ZipFile(archive))
                files = [info for info in opened.infolist() if not info.is_dir()]
                self._archives[archive] = opened, {_inside(archive, i.filename): i for i in files}
            return self._archives[archive][1]

    def open(self, path: Path) -> IO[bytes]:
        try:
            return path.open("rb", buffering=0)
        except (FileNotFoundError, NotADirectoryError):
            archive = archive_of(path)
            if archive is None or (member := self.members(archive).get(path)) is None:
                raise FileNotFoundError(2, "No such file", str(path)) from None
            return self._archives[archive][0].open(member)


def archive_of(path: Path) -> Path | None:
    """The ZIP file that a path passes through."""
    return next((parent for parent in path.parents if parent.is_file()), None)


@contextmanager
def on_disk(path: Path, *companions: Path) -> Iterator[Path]:
    """The path itself or, for a member of a ZIP, a temporary copy beside its companions."""
    if archive_of(path) is None:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="caselight-") as folder:
        with Sources() as sources:
            for member in (path, *companions):
                with reading(member), sources.open(member) as source:  # noqa: SIM117
                    with Path(folder, member.name).open("wb") as copy:
                        shutil.copyfileobj(source, copy)
        yield Path(folder, path.name)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to read into a message that names the file."""
    try:
        yield
    except FileNotFoundError as error:
        raise SourceMissingError(f"{path} is missing. Its folder may have moved.") from error
    except READ_ERRORS as error:
        raise InputError(f"{path} cannot be read: {cause_of(error)}.") from error


def cause_of(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and "encrypted" in str(error):
        return "it needs a password, so unzip it first"
    return getattr(error, "strerror", None) or str(error)


def checksum(data: bytes, running: int = 0) -> int:
    """CRC-32, by libdeflate: several times as fast as zlib's."""
    import imagecodecs

    return int(imagecodecs.deflate_crc32(data, running))


def _inside(archive: Path, name: str) -> Path:
    parts = name.replace("\\", "/").replace(":", "_").split("/")
    return archive.joinpath(*(part for part in parts if part != ".."))
