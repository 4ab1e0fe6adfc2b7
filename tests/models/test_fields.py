import pytest
from hypothesis import given
from hypothesis import strategies as st

from caselight.models.fields import FIELDS, parse_value, with_typed
from caselight.models.record import ClinicalRecord
from caselight.models.record_table import import_record
from caselight.runtime.errors import InputError
from caselight.tables.reading import table_from_text


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("clinical_stage", "cT2b", "T2b"),
        ("clinical_stage", " t2B ", "T2b"),
        ("path_stage", "pT3aN0", "T3a"),
        ("biopsy_grade_group", "4+3", 3),
        ("biopsy_grade_group", "ISUP 2", 2),
        ("path_grade_group", "Gleason 9", 5),
        ("psa", "12,5", 12.5),
        ("psa", "12.5 µg/L", 12.5),
        ("psa", "12.5 ng/ml", 12.5),
        ("psa", "", None),
        ("margin_positive", "R1", True),
        ("svi", "No", False),
        ("lni", "pNx", None),
        ("pet_n_status", "Equivocal", 0.5),
        ("significant_cores", "42 %", 42),
        ("diagnosis", "Prostate cancer", "prostate"),
        ("diagnosis", "head_and_neck", "head and neck"),
    ],
)
def test_values_are_read_as_people_type_them(name, text, value):
    assert parse_value(name, text) == value


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("clinical_stage", "pT3a", "pathological stage"),
        ("path_stage", "cT2a", "clinical stage"),
        ("biopsy_grade_group", "7", "outside 1 to 5"),
        ("biopsy_grade_group", "Gleason 7", "such as 3\\+4"),
        ("psa", "1,234", "could be"),
        ("psa", "<0.1", "a limit"),
        ("psa", "12%", "percentage"),
        ("psa", "inf", "not a number"),
        ("positive_cores", "2.5", "whole number"),
        ("pet_n_status", "0.3", "negative, equivocal, positive"),
        ("PSA", "4", "Did you mean psa"),
    ],
)
def test_what_is_ambiguous_or_impossible_names_its_cause(name, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_value(name, text)


@given(st.sampled_from(list(FIELDS.values())), st.text(max_size=8) | st.floats(0, 100).map(str))
def test_whatever_is_accepted_is_shown_as_text_that_means_the_same(field, text):
    for typed in (text, *field.options):
        try:
            value = field.parse(typed)
        except InputError:
            assert typed not in field.options
        else:
            assert value is None or field.parse(field.show(value)) == pytest.approx(value)


def test_the_gleason_score_and_the_grade_group_never_disagree():
    record = with_typed(ClinicalRecord(), "biopsy_grade_group", "5+4")
    assert record.values == {"biopsy_grade_group": 5, "biopsy_gleason": "5+4"}
    assert with_typed(record, "biopsy_grade_group", "5").values == record.values
    assert with_typed(record, "biopsy_grade_group", "2").values == {"biopsy_grade_group": 2}
    assert with_typed(record, "biopsy_gleason", "3+4").values["biopsy_grade_group"] == 2


def test_an_import_takes_only_this_patients_row():
    table = table_from_text("Patient ID,Age,PSA,notes\n7,61,oops,x\n8,70,,y\n")
    before = ClinicalRecord({"psa": 4.0})
    assert import_record(before, table, "008", FIELDS.values()).record.values == {
        "psa": 4,
        "age": 70,
    }
    for patient, cause in (
        ("9", "no rows with this patient"),
        ("7", "cell C2"),
        ("", "2 patients"),
    ):
        with pytest.raises(InputError, match=cause):
            import_record(before, table, patient, FIELDS.values())


def test_an_import_that_contradicts_itself_is_refused():
    table = table_from_text("biopsy_grade_group,biopsy_gleason\n2,4+3\n")
    with pytest.raises(InputError, match="disagree"):
        import_record(ClinicalRecord(), table, "", FIELDS.values())
