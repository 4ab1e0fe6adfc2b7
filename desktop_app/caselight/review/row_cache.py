"""The numbers behind cases' rows, on disk by fingerprint, so that only edits are recomputed.

It holds numbers under hashes: no names, IDs or dates. It can be deleted at any time.
"""

import json
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, cast

from caselight.radiomics.features import Features
from caselight.review.results import Result, Results, Task
from caselight.runtime.files import own_folder

MOST_ENTRIES = 100_000
"""Of a few kilobytes each. The oldest go first."""
_SCHEMA = "CREATE TABLE IF NOT EXISTS numbers (key TEXT UNIQUE, body BLOB)"


@dataclass(frozen=True, slots=True)
class Remembering:
    """Results whose measurements and radiomics outlive the process, without loading an image."""

    results: Results

    def get(self, task: Task[Result]) -> Result:
        def compute() -> Any:
            return self.results.get(task)

        if task.reads[0] == "quantities":
            return cast(Result, remembered(task.fingerprint, compute))
        if task.reads[0] == "features":
            return cast(Result, Features(**remembered(task.fingerprint, lambda: asdict(compute()))))
        return self.results.get(task)


def remembered(key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """An empty result is not kept, since what was lacking may come."""
    key = f"{_release()} {key}"
    for (body,) in _run("SELECT body FROM numbers WHERE key = ?", key):
        with suppress(zlib.error, TypeError, KeyError):
            return dict(json.loads(zlib.decompress(body))[key])
    if found := compute():
        # Nothing waits for the disk, so the key and zlib's checksum show what a power cut tore.
        body = zlib.compress(json.dumps({key: found}, default=float).encode(), 1)
        _run("REPLACE INTO numbers VALUES (?, ?)", key, body)
        _run(
            "DELETE FROM numbers WHERE rowid <= (SELECT max(rowid) FROM numbers) - ?", MOST_ENTRIES
        )
    return found


@cache
def _release() -> str:
    return version("caselight")


def _run(statement: str, *values: object) -> list[Any]:
    """A cache that is full, locked or damaged only means that the work is done again."""
    path = own_folder("cache") / "rows.sqlite"
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(_SCHEMA)
            return database.execute(statement, values).fetchall()
    except sqlite3.OperationalError:
        pass
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
    return []
