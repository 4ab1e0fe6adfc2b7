"""Where Caselight keeps its own files, and how it writes any file."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Literal

from platformdirs import PlatformDirs

from caselight.runtime.errors import InputError


def own_folder(kind: Literal["cache", "data", "config", "log", "documents"], *inner: str) -> Path:
    """One of the user's folders for Caselight, created. ``CASELIGHT_HOME`` moves them all."""
    home = os.environ.get("CASELIGHT_HOME")
    standard: Path = getattr(PlatformDirs("caselight", appauthor=False), f"user_{kind}_path")
    if kind == "documents":
        standard /= "Caselight"
    folder = (Path(home, kind) if home else standard).joinpath(*inner)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A path to write, which becomes ``target`` only if the block succeeds.

    It has the target's own name, since many writers choose the format by the suffix.
    """
    scratch = None
    try:
        if target.parent.is_file():
            raise InputError(f"{target} cannot be written: {target.parent} is not a folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=target.parent))
        yield scratch / target.name
        (scratch / target.name).replace(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from error
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


def protect_sources(target: Path, sources: Iterable[Path]) -> None:
    if target.exists() and any(path.exists() and target.samefile(path) for path in sources):
        raise InputError(f"The results would replace {target}, one of the files being read.")


def numbered_paths(folder: Path, name: str, suffix: str = "") -> Iterator[Path]:
    """``name``, then ``name (2)`` and so on, with any text made safe as a file name."""
    stem = re.sub(r"[^\w .-]+", "_", name).strip(" .")[:60] or "Untitled"
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem} ({number}){suffix}" for number in count(2))


def free_path(folder: Path, name: str, suffix: str = "") -> Path:
    return next(path for path in numbered_paths(folder, name, suffix) if not path.exists())
