"""Contours as hospitals name them, in a study's table."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import caselight
from caselight.cases.file import read_case, write_case
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.review.case_row import RowSettings, case_row
from caselight.review.results import Immediate
from caselight.review.study.members import Member
from caselight.review.study.previews import previews_task
from caselight.runtime.identity import new_id
from tests.review.batch_study import TUMOUR_ML, write_patient
from tests.ui.studies import HOT_SUV, STEP_MM

ORGANS = [f"Organ{number}" for number in range(9)]


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    return write_patient(tmp_path_factory.mktemp("patient"), "ID1")


def row_with(patient, names):
    case = caselight.build_case(patient)
    (drawn,) = case.structures
    copies = (replace(drawn, name=n, role=Role.OTHER, id=new_id(), lesion_id=n) for n in names)
    case = replace(case, structures=tuple(copies))
    return case_row(case, Immediate(), RowSettings(radiomics=False, models=()))


@pytest.mark.parametrize(
    ("names", "prefixes"),
    [
        (["GTV_Mass", "GTV+5mm", "Body", *ORGANS], ["gtv_mass"]),
        (["1", "2"], ["label_1", "label_2"]),
        (["Tumor A", "tumor-a"], ["tumor_a", "tumor_a_other"]),
        (["GTV Mustermann"], ["gtv"]),
        (ORGANS, []),
    ],
)
def test_with_no_primary_the_likely_tumours_go_by_their_names(patient, names, prefixes):
    row = row_with(patient, names)
    maxima = {name: value for name, value in row.values.items() if name.endswith("suv_max_pre")}
    assert maxima == {f"{prefix}_suv_max_pre": approx(HOT_SUV, rel=1e-3) for prefix in prefixes}
    assert len(row.problems) == 1 and "mustermann" not in row.problems[0].lower()


def test_the_preview_shows_the_tumour_and_not_the_first_organ(patient, tmp_path):
    case = caselight.build_case(patient)
    tumour = replace(case.structures[0], name="Tumor", role=Role.OTHER)
    grid = tumour.region.grid
    corner = Region.from_mask(grid, np.ones((2, 2, 2), bool))
    organ = Structure("Femur_L", corner, time_point_id=tumour.time_point_id)
    write_case(replace(case, structures=(organ, tumour)), path := tmp_path / "1.caselight")
    (preview,) = Immediate().get(previews_task(Member(path, ())))
    (line,) = preview.outlines
    assert np.ptp(line, axis=0) == approx([3 * STEP_MM] * 2, abs=0.5)


def test_a_name_that_no_contour_has_is_told_and_changes_nothing(patient):
    with pytest.warns(caselight.CaselightWarning, match="No contour is named Mass"):
        case = caselight.build_case(patient, primary="Mass")
    assert caselight.case_values(case)["volume_ml_pre"] == approx(TUMOUR_ML)


def test_a_real_export_is_measured_unasked_and_as_the_primary_once_named(
    shared, caselight, tmp_path
):
    with shared("data/petct/sts-petct/expected.csv").open() as table:
        expected = next(row for row in csv.DictReader(table) if "STS_001" in row.values())
    folder = shared("data/petct/sts-petct/STS_001.tar.xz")
    for column, primary in {"gtv_mass_pet_suv_max_pre": "", "suv_max_pre": "GTVt, gtv*pet"}.items():
        out = tmp_path / f"{column}.caselight"
        assert caselight("case", folder, "--out", out, "--primary", primary).status == 0
        values = case_row(read_case(out), Immediate(), RowSettings(models=())).values
        assert values[column] == approx(float(expected["suv_max"]), rel=1e-3)
        assert values[column.replace("suv_max", "pet_stat_mean")] > 1
