"""One slide's encoded tiles on disk, kept as they are made so that stopped work resumes.

The files are named by hash, hold no pixels and no names, and can be deleted at any time.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from caselight.pathology.tissue import Survey, Verdict
from caselight.runtime.arrays import Array
from caselight.runtime.files import own_folder

MOST_BYTES = 8 << 30
_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS survey (one INTEGER PRIMARY KEY, tissue BLOB, inked BLOB);
CREATE TABLE IF NOT EXISTS tiles (x, y, verdict, features BLOB, PRIMARY KEY (x, y));
"""


@dataclass(frozen=True, slots=True, eq=False)
class Examined:
    x: int
    y: int
    verdict: Verdict
    features: Array | None


class FeatureCache:
    def __init__(self, key: str) -> None:
        self._path = own_folder("cache", "tiles") / f"{key}.sqlite"
        with suppress(OSError):
            os.utime(self._path)

    def survey(self) -> Survey | None:
        for blobs in self._run("SELECT tissue, inked FROM survey"):
            return Survey(*(np.frombuffer(blob, "<i8").reshape(-1, 2) for blob in blobs))
        return None

    def keep_survey(self, survey: Survey) -> None:
        blobs = [corners.astype("<i8").tobytes() for corners in (survey.tissue, survey.inked)]
        self._run("INSERT OR REPLACE INTO survey VALUES (1, ?, ?)", [blobs])

    def tiles(self) -> list[Examined]:
        return [
            Examined(x, y, verdict, np.frombuffer(blob, "<f4") if blob else None)
            for x, y, verdict, blob in self._run("SELECT * FROM tiles")
        ]

    def keep_tiles(self, tiles: Iterable[Examined]) -> None:
        rows = [
            (
                t.x,
                t.y,
                t.verdict,
                None if t.features is None else t.features.astype("<f4").tobytes(),
            )
            for t in tiles
        ]
        self._run("INSERT OR REPLACE INTO tiles VALUES (?, ?, ?, ?)", rows)

    def _run(self, statement: str, rows: list[Any] | None = None) -> list[Any]:
        """A cache that is full, locked or damaged only means that the work is done again."""
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                database.executescript(_SCHEMA)
                if rows is None:
                    return database.execute(statement).fetchall()
                database.executemany(statement, rows)
        except sqlite3.OperationalError:
            pass
        except sqlite3.DatabaseError:
            self._path.unlink(missing_ok=True)
        return []


def trim_cache(most_bytes: int = MOST_BYTES) -> None:
    """Drop the slides that were used longest ago."""
    with suppress(OSError):
        files = [(path.stat(), path) for path in own_folder("cache", "tiles").glob("*.sqlite")]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            total += status.st_size
            if total > most_bytes:
                path.unlink()
