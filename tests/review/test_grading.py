"""No grade ever takes the place of another unasked."""

import pytest

from caselight.cases.case import Case
from caselight.cases.file import read_case, write_case
from caselight.models.fields import with_typed
from caselight.models.record import ClinicalRecord
from caselight.review.grading import differing_record, grade_by, with_grade, with_recorded
from caselight.runtime.errors import InputError


def graded(*calls, case=None):
    case = case or Case()
    for call in calls:
        case = with_grade(case, *call)
    return case


def test_each_specimen_has_its_own_field_and_the_first_reader_keeps_it(tmp_path):
    case = graded(
        ("Biopsy", "Ann", "3 + 4"),
        ("Prostatectomy", "Ann", "4+5"),
        ("Biopsy", "Bo", "4+4"),
        ("Repeat biopsy", "Ann", "3+3"),
        ("Prostatectomy", "Bo", "ISUP 4"),
    )
    record = {"biopsy_gleason": "3+4", "biopsy_grade_group": 2, "path_grade_group": 5}
    assert case.clinical.values == record
    assert [one.grade for one in case.reader_grades] == ["3+4", "4+5", "4+4", "3+3", "4"]
    others = [differing_record(case, one) for one in case.reader_grades]
    assert others == ["", "", "3+4", "3+4", "grade group 5"]
    write_case(case, tmp_path / "case.caselight")
    assert read_case(tmp_path / "case.caselight") == case


def test_the_record_follows_only_the_grade_that_it_took():
    case = graded(("Biopsy", "Ann", "3+4"), ("Biopsy", "Ann", "4+3"), ("Biopsy", "Bo", "4+3"))
    assert with_grade(case, "Biopsy", "Bo", "5+5").clinical.values["biopsy_gleason"] == "4+3"
    assert with_grade(case, "Biopsy", "Ann", "").clinical.values == {}
    case = with_recorded(case, grade_by(case, "Biopsy", "Bo"))
    assert with_grade(case, "Biopsy", "Ann", "").clinical.values["biopsy_gleason"] == "4+3"


def test_a_reported_grade_stays_even_after_a_reader_first_agreed_with_it():
    reported = Case(clinical=with_typed(ClinicalRecord(), "biopsy_gleason", "3+4"))
    case = graded(("Biopsy", "Ann", "3+4"), ("Biopsy", "Ann", "4+4"), case=reported)
    assert case.clinical == reported.clinical


@pytest.mark.parametrize("specimen", ["Lymph node biopsy", "Post-prostatectomy biopsy", "Apex"])
def test_a_doubtful_specimens_grade_stays_out_of_the_record(specimen):
    case = graded((specimen, "Ann", "4+4"))
    assert (case.clinical.values, grade_by(case, specimen, "Ann").grade) == ({}, "4+4")


def test_a_sum_of_seven_is_no_grade():
    with pytest.raises(InputError):
        graded(("Biopsy", "Ann", "7"))
