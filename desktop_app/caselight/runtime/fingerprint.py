"""Content hashes that are the same in every process, for caching results."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time
from pathlib import PurePath

import numpy as np


def fingerprint(*parts: object) -> str:
    """Hash plain values, arrays, containers and dataclasses.

    An object with a ``fingerprint`` attribute stands for itself by that.
    """
    digest = hashlib.sha256()
    for chunk in _chunks(parts):
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _chunks(value: object) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | int | float | date | time | PurePath):
        yield f"{value!r};".encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif isinstance(value, tuple | list):
        yield b"("
        for item in value:
            yield from _chunks(item)
        yield b")"
    elif hasattr(value, "fingerprint"):
        yield from _chunks(value.fingerprint)
    elif isinstance(value, Mapping):
        yield from _chunks(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, set | frozenset):
        yield from _chunks(sorted(value, key=repr))
    elif is_dataclass(value):
        yield from _chunks([type(value).__name__, *(getattr(value, f.name) for f in fields(value))])
    else:
        raise TypeError(f"A {type(value).__name__} has no fingerprint.")
