"""How the functions take paths and names, and pass on what the command line would print."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from caselight.runtime.errors import InputError

AnyPath: TypeAlias = str | PathLike[str]


class CaselightWarning(UserWarning):
    """Something was skipped or assumed, such as a missing slice or an empty contour."""


def as_path(path: AnyPath) -> Path:
    return Path(path).expanduser()


def new_path(path: AnyPath) -> Path:
    if (target := as_path(path)).exists():
        raise InputError(f"{target} exists. Delete it or choose another name.")
    return target


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def warn_of(notes: Iterable[str]) -> None:
    """At the line that called the public function."""
    for note in filter(None, notes):
        warnings.warn(note, CaselightWarning, stacklevel=3)
