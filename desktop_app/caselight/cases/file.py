"""The case file: SQLite, with one JSON row per record. docs/case-file.md gives the format."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter

from caselight.cases.case import Case, record_id
from caselight.cases.records import CaseSlide
from caselight.cases.slide_records import ImportedFeatures
from caselight.imaging.series import Series
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

SUFFIX = ".caselight"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"Case")

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE records (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    relative_source TEXT,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);
"""
# A lost network share is an OSError, and a file name that is not Unicode a ValueError.
_FAILURES = sqlite3.Error, OSError, ValueError
_KINDS: dict[str, Any] = {part.name: part.type for part in fields(Case)}


def write_case(case: Case, path: Path) -> None:
    """Write a whole new file, which replaces ``path`` only once it is complete."""
    with atomic_path(path) as scratch:
        try:
            with closing(sqlite3.connect(scratch)) as database, database:
                database.executescript(_SCHEMA)
                _write_changes(database, Case(), case, path.parent)
        except _FAILURES as error:
            raise InputError(f"{path} cannot be written: {error}.") from error


def save_changes(saved: Case, case: Case, path: Path) -> None:
    """Bring the file from ``saved`` to ``case`` in one transaction."""
    try:
        with closing(_connect(path)) as database, database:
            _write_changes(database, saved, case, path.parent)
            # Each format can hold the records of those before it, so this is the whole migration.
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    except _FAILURES as error:
        raise InputError(f"{path} cannot be written: {error}.") from error


def read_case(path: Path) -> Case:
    parts: dict[str, Any] = {}
    with _reading(path) as database:
        rows = database.execute("SELECT kind, relative_source, body FROM records ORDER BY position")
        for kind, relative_source, body in rows.fetchall():
            record = _located(_adapter(kind).validate_json(body), path.parent, relative_source)
            if _holds_many(kind):
                parts.setdefault(kind, []).append(record)
            else:
                parts[kind] = record
    parts |= {kind: tuple(records) for kind, records in parts.items() if _holds_many(kind)}
    return Case(**parts)


def check_case(path: Path) -> None:
    """Refuse a file that is no case, or too new, without reading its records."""
    with _reading(path):
        pass


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    try:
        with closing(_connect(path)) as database:
            _check_format(database, path)
            yield database
    except (sqlite3.Error, zlib.error, ValueError, KeyError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged or is not a Caselight case: {cause}.") from error


def _connect(path: Path) -> sqlite3.Connection:
    # SQLite's default rollback journal stays: WAL is unsafe on hospitals' network shares.
    if not path.is_file():
        raise sqlite3.OperationalError("it has been moved or deleted")
    return sqlite3.connect(path)


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID:
        raise InputError(f"{path} is not a Caselight case.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer Caselight (format {version}; this release reads up to "
            f"{FORMAT_VERSION}). Update Caselight to open it."
        )


def _write_changes(database: sqlite3.Connection, saved: Case, case: Case, folder: Path) -> None:
    for kind in _KINDS:
        if getattr(saved, kind) is getattr(case, kind):
            continue
        before = {key: (position, record) for key, position, record in _rows(saved, kind)}
        for key, position, record in _rows(case, kind):
            old_position, old_record = before.pop(key, (None, None))
            if record is not old_record:
                body = _adapter(kind).dump_json(record).decode()
                database.execute(
                    "REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
                    (kind, key, position, _relative_source(record, folder), body),
                )
            elif position != old_position:
                database.execute(
                    "UPDATE records SET position = ? WHERE kind = ? AND id = ?",
                    (position, kind, key),
                )
        database.executemany(
            "DELETE FROM records WHERE kind = ? AND id = ?", [(kind, key) for key in before]
        )


def _rows(case: Case, kind: str) -> Iterator[tuple[str, int, object]]:
    value = getattr(case, kind)
    if _holds_many(kind):
        yield from ((record_id(record), position, record) for position, record in enumerate(value))
    elif value is not None:
        yield "", 0, value


def _holds_many(kind: str) -> bool:
    return get_origin(_KINDS[kind]) is tuple


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    record_type = get_args(_KINDS[kind])[0] if _holds_many(kind) else _KINDS[kind]
    # A union takes a configuration where a bare dataclass does not.
    return TypeAdapter(record_type | None, config={"ser_json_inf_nan": "constants"})


def _relative_source(record: object, folder: Path) -> str | None:
    match record:
        case Series(root=path) | ImportedFeatures(path=path):
            source = path.resolve()
        case CaseSlide(file=file):
            source = file.path.resolve()
        case _:
            return None
    if source.anchor != folder.resolve().anchor:
        return None
    return Path(os.path.relpath(source, folder.resolve())).as_posix()


def _located(record: Any, folder: Path, relative_source: str | None) -> Any:
    """Images that moved with the case are found beside it; otherwise they stay where they were."""
    try:
        if relative_source is None or not (source := (folder / relative_source).resolve()).exists():
            return record
    except OSError:
        return record  # The case still opens while its images' share is out of reach.
    if isinstance(record, Series):
        return replace(record, root=source)
    if isinstance(record, ImportedFeatures):
        return replace(record, path=source)
    return replace(record, file=replace(record.file, path=source))
