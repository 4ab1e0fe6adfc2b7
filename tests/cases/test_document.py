import multiprocessing
import os
import shutil
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caselight.cases.document import CaseDocument
from caselight.cases.file import FORMAT_VERSION, read_case, write_case
from caselight.imaging.loading import load_series
from caselight.review.building import Recipe, build_case
from caselight.runtime.errors import InputError
from tests.cases.editor import edit_until_killed, numbered_edits
from tests.cases.made_cases import random_edit, small_case, with_value
from tests.imaging.scanner import make_slices, ramp, save


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_random_edits_undo_to_the_start_and_redo_to_the_end_on_disk_too(tmp_path_factory, seed):
    path, random = tmp_path_factory.mktemp("undo") / "a.caselight", np.random.default_rng(seed)
    with closing(CaseDocument.create(path, small_case())) as document:
        states = [document.case]
        for _ in range(8):
            document.edit("an edit", random_edit(document.case, random))
            states.append(document.case)
        for step, expected in [(document.undo, states[-2::-1]), (document.redo, states[1:])]:
            for state in expected:
                step()
                assert document.case == read_case(path) == state


def test_an_edit_after_undo_ends_the_redo_history(tmp_path):
    with closing(CaseDocument.create(tmp_path / "a.caselight", small_case())) as document:
        document.edit("age", with_value(document.case, "age", 60.0))
        document.undo()
        document.edit("psa", with_value(document.case, "psa", 5.0))
        document.redo()
        assert document.case.clinical.values == {"psa": 5.0}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a hundred fresh interpreters take too long")
def test_a_hundred_kills_leave_a_hundred_whole_cases(tmp_path):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([edit_until_killed.__module__])
    delays = np.random.default_rng(0).uniform(0, 0.03, 100)
    for seed, delay in enumerate(delays):
        path, finished = tmp_path / f"{seed}.caselight", processes.RawValue("i")
        write_case(small_case(), path)
        editor = processes.Process(target=edit_until_killed, args=(path, seed, finished))
        editor.start()
        while not finished.value and editor.is_alive():
            time.sleep(0.001)
        time.sleep(delay)
        editor.kill()
        editor.join()
        with closing(CaseDocument.open(path)) as survivor:
            count = survivor.case.clinical.values["edits"]
            assert finished.value <= count <= finished.value + 1
            replayed = (c for c in numbered_edits(seed) if c.clinical.values["edits"] == count)
            assert survivor.case == next(replayed)


def test_a_second_window_cannot_overwrite_the_first(tmp_path):
    path = tmp_path / "a.caselight"
    first = CaseDocument.create(path, small_case())
    other = CaseDocument.create(tmp_path / "b.caselight", with_value(small_case(), "age", 1.0))
    for attempt in (lambda: CaseDocument.open(path), lambda: other.save_as(path)):
        with pytest.raises(InputError, match="open in another window"):
            attempt()
    first.close()
    other.close()
    assert CaseDocument.open(path).case == small_case()


def test_a_full_disk_is_reported_at_once_and_the_work_can_be_saved_elsewhere(tmp_path, monkeypatch):
    path, connect = tmp_path / "a.caselight", sqlite3.connect

    def connect_to_full_disk(*arguments):
        database = connect(*arguments)
        database.execute("PRAGMA max_page_count = 1")
        return database

    with closing(CaseDocument.create(path, small_case())) as document:
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", connect_to_full_disk)
            document.edit("a note", with_value(document.case, "note", "x" * 100_000))
        assert "a.caselight" in document.save_problem and "disk is full" in document.save_problem
        assert read_case(path) == small_case()
        document.save_as(tmp_path / "b.caselight")
        assert not document.save_problem
        assert read_case(tmp_path / "b.caselight") == document.case


def test_the_edit_after_a_failed_save_also_saves_what_was_missed(tmp_path):
    path = tmp_path / "a.caselight"
    with closing(CaseDocument.create(path, small_case())) as document:
        path.rename(tmp_path / "away")
        document.edit("a structure", random_edit(document.case, np.random.default_rng(0)))
        assert "moved or deleted" in document.save_problem
        (tmp_path / "away").rename(path)
        document.edit("age", with_value(document.case, "age", 60.0))
        assert len(read_case(path).structures) == 1


def test_a_case_from_a_newer_release_is_refused_untouched(tmp_path):
    path = tmp_path / "a.caselight"
    write_case(small_case(), path)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(InputError, match="newer Caselight"):
        CaseDocument.open(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "spoil", [lambda whole: b"", lambda whole: whole[:5000], lambda _: b"x" * 999]
)
def test_a_damaged_case_is_refused_by_name(tmp_path, spoil):
    path = tmp_path / "a.caselight"
    write_case(small_case(), path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=r"a\.caselight is .*not a Caselight case"):
        read_case(path)


@pytest.mark.parametrize("moved", ["study", "study/a.caselight"])
def test_images_are_found_whether_the_case_moves_with_them_or_alone(tmp_path, moved):
    images = save(make_slices(), tmp_path / "study" / "ct")
    write_case(build_case([images], Recipe()).case, tmp_path / "study" / "a.caselight")
    (tmp_path / "new" / "place").mkdir(parents=True)
    shutil.move(tmp_path / moved, tmp_path / "new" / "place")
    (series,) = read_case(next((tmp_path / "new").rglob("*.caselight"))).series
    assert (load_series(series).voxels == ramp()).all()


@pytest.mark.parametrize("cause", ["share", "text"])
def test_any_failure_to_save_is_reported(tmp_path, monkeypatch, cause):
    def lost(*_):
        raise OSError(116, "Stale file handle")

    with closing(CaseDocument.create(tmp_path / "a.caselight", small_case())) as document:
        with monkeypatch.context() as patch:
            if cause == "share":
                patch.setattr(type(tmp_path), "is_file", lost)
            note = "M\udcfcller" if cause == "text" else "x"
            document.edit("a note", with_value(document.case, "note", note))
        assert "cannot be written" in document.save_problem
