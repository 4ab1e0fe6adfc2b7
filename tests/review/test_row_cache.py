import sqlite3
from contextlib import closing

import pytest

from caselight.review.row_cache import remembered


@pytest.mark.parametrize(
    "tearing",
    [
        "UPDATE numbers SET body = substr(body, 1, length(body) - 1)",
        "UPDATE numbers SET body = (SELECT body FROM numbers WHERE key LIKE '% other')",
    ],
)
def test_a_torn_entry_is_computed_again(tmp_path, monkeypatch, tearing):
    monkeypatch.setenv("CASELIGHT_HOME", str(tmp_path))
    remembered("mine", lambda: {"volume": 1})
    remembered("other", lambda: {"volume": 2})
    assert remembered("mine", dict) == {"volume": 1}
    with closing(sqlite3.connect(tmp_path / "cache" / "rows.sqlite")) as database, database:
        database.execute(tearing)
    assert remembered("mine", lambda: {"volume": 3}) == {"volume": 3}
