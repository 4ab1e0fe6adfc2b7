"""A case saved in each format. They are never made again: every release must open them whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from caselight.cases.document import CaseDocument
from caselight.cases.file import FORMAT_VERSION, read_case, write_case
from caselight.cases.slide_records import ReaderGrade
from caselight.imaging.suv import suv_details

SAMPLES = [Path(__file__).with_name(f"format-{n + 1}.caselight") for n in range(FORMAT_VERSION)]


def stored_records(path):
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT kind, id, body FROM records").fetchall()
    return {(kind, key): json.loads(body) for kind, key, body in rows}


def keeps(new, old):
    """Fields may have been added since. Arrays are compared by the other test."""
    if isinstance(old, dict):
        arrays = ("mask", "coefficients_mm")
        return all(key in new and (key in arrays or keeps(new[key], old[key])) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old or Path(str(new)) == Path(str(old))


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_sample_means_what_it_meant(sample):
    case = read_case(sample)
    pre, post = case.timeline
    drawn, gone = case.structures
    assert (drawn.region.start, drawn.region.voxel_count) == ((4, 5, 6), 3 * 4 * 5 - 2)
    assert (drawn.approved, gone.presence, gone.lesion_id) == (True, "resolved", drawn.lesion_id)
    assert case.alignment(post).registration.to_moving((0, 0, 0)) == approx((1, 0, 5))
    assert suv_details(case.pet(pre)).factor == approx(87_500 / 175e6)
    assert case.clinical.markers[0].below_limit and case.clinical.values["psa"] == 12
    assert case.exclusions[0].area == case.patch_tags[0].tile


@pytest.mark.parametrize("sample", SAMPLES)
def test_saving_the_sample_again_loses_nothing(sample, tmp_path):
    write_case(read_case(sample), tmp_path / "again.caselight")
    assert keeps(stored_records(tmp_path / "again.caselight"), stored_records(sample))


def test_an_older_case_is_unchanged_until_an_edit_brings_it_to_this_format(tmp_path):
    path = Path(shutil.copy(SAMPLES[0], tmp_path))
    with closing(CaseDocument.open(path)) as document:
        assert path.read_bytes() == SAMPLES[0].read_bytes()
        document.edit("grading", document.case.put(ReaderGrade("Biopsy", "A", "4+3")))
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
    assert keeps(stored_records(path), stored_records(SAMPLES[0]))
    assert read_case(path) == document.case


def test_grades_are_kept_and_imported_features_move_with_the_case(tmp_path):
    (tmp_path / "features.h5").touch()
    case = read_case(Path(shutil.copy(SAMPLES[1], tmp_path)))
    assert [(grade.reader, grade.grade) for grade in case.reader_grades] == [("A", "4+3")]
    assert [each.path for each in case.imported_features] == [tmp_path.resolve() / "features.h5"]
