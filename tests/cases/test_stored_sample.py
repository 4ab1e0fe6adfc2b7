"""A case saved as format 1. The file is never made again: every release must open it whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from pytest import approx

from caselight.cases.file import read_case, write_case
from caselight.imaging.suv import suv_details

SAMPLE = Path(__file__).with_name("format-1.caselight")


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


def test_the_sample_means_what_it_meant():
    case = read_case(SAMPLE)
    pre, post = case.timeline
    drawn, gone = case.structures
    assert (drawn.region.start, drawn.region.voxel_count) == ((4, 5, 6), 3 * 4 * 5 - 2)
    assert (drawn.approved, gone.presence, gone.lesion_id) == (True, "resolved", drawn.lesion_id)
    assert case.alignment(post).registration.to_moving((0, 0, 0)) == approx((1, 0, 5))
    assert suv_details(case.pet(pre)).factor == approx(87_500 / 175e6)
    assert case.clinical.markers[0].below_limit and case.clinical.values["psa"] == 12
    assert case.exclusions[0].area == case.patch_tags[0].tile


def test_saving_the_sample_again_loses_nothing(tmp_path):
    write_case(read_case(SAMPLE), tmp_path / "again.caselight")
    assert keeps(stored_records(tmp_path / "again.caselight"), stored_records(SAMPLE))
