"""Patients who come as NIfTI files, which state no units, no dates and no partners."""

import pytest
from pytest import approx

from caselight.review.building import Recipe, build_case
from caselight.review.case_row import RowSettings, case_row
from caselight.review.findings import survey_for_case
from caselight.review.opening import with_sources
from caselight.review.results import Immediate
from caselight.runtime.errors import InputError
from tests.review.batch_study import write_scan

UNITS = {"*CT": "HU", "*pet*": "SUVbw"}


def row_of(folder):
    case = build_case([folder], Recipe(units=UNITS, register=False, primary=["*1"])).case
    return case_row(case, Immediate(), RowSettings(radiomics=False, models=())).values


@pytest.mark.parametrize(
    "stems",
    [("pre_", "post_"), ("P1_2_", "P1_10_"), ("P1_1_", "P1_2_"), ("pre/", "mid/"), ("BL-", "FU-")],
)
@pytest.mark.parametrize("later_slices", [8, 9])
def test_names_pair_the_files_and_put_the_scans_in_order(tmp_path, stems, later_slices):
    for stem, suv, slices in zip(stems, (8, 3), (8, later_slices), strict=True):
        folder, _, stem = stem.rpartition("/")
        write_scan(tmp_path / folder, stem, suv, slices)
    row = row_of(tmp_path)
    assert (row["suv_max_pre"], row["suv_max_scan2"]) == approx((8, 3))
    assert (row["hu_mean_pre"], row["hu_mean_scan2"]) == approx((80, 30))


def test_a_lone_scan_shares_its_columns_with_the_first_of_several(tmp_path):
    write_scan(tmp_path, "", 5)
    assert row_of(tmp_path)["suv_max_pre"] == approx(5)


@pytest.mark.parametrize(
    ("units", "cause"),
    [({"ct": "HU"}, "pet.nii.gz does not state"), ({"*t": "HU", "pet": "SUVbw"}, "HU and SUVbw")],
)
def test_units_are_never_guessed(tmp_path, units, cause):
    write_scan(tmp_path, "", 5)
    with pytest.raises(InputError, match=cause):
        build_case([tmp_path], Recipe(units=units))


def test_an_mr_makes_a_case_and_is_found_again(tmp_path):
    write_scan(tmp_path, "", 5)
    files = [(tmp_path / "ct.nii.gz").rename(tmp_path / "t2.nii.gz"), tmp_path / "mask.nii.gz"]
    case = build_case(files, Recipe(units={"": "unknown"})).case
    assert len(case.structures) == 1 and case.anatomy(case.timeline[0]).modality == "MR"
    assert with_sources(case, survey_for_case(files)) == case
