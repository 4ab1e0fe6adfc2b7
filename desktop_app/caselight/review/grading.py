"""Readers' grades of a specimen, and how one of them reaches the clinical record."""

from dataclasses import replace

from caselight.cases.case import Case
from caselight.cases.slide_records import ReaderGrade
from caselight.models.fields import parse_value, with_typed
from caselight.models.record import ClinicalRecord

_BIOPSY, _GLEASON = "biopsy_grade_group", "biopsy_gleason"
_FIELDS = {"biopsy": _BIOPSY, "prostatectomy": "path_grade_group"}


def grade_field(specimen: str) -> str | None:
    """The field of the clinical record that the specimen's name leaves no doubt about."""
    name = specimen.casefold()
    found = [field for word, field in _FIELDS.items() if word in name]
    return found[0] if len(found) == 1 and "node" not in name else None


def grade_by(case: Case, specimen: str, reader: str) -> ReaderGrade | None:
    return next(
        (g for g in case.reader_grades if (g.specimen, g.reader) == (specimen, reader)), None
    )


def with_grade(case: Case, specimen: str, reader: str, text: str) -> Case:
    """The record takes it only into an empty field, or in place of this reader's earlier grade."""
    group = parse_value(_BIOPSY, text)
    grade = "" if group is None else parse_value(_GLEASON, text) if "+" in text else f"{group:g}"
    new, old = ReaderGrade(specimen, reader, str(grade)), grade_by(case, specimen, reader)
    field = grade_field(specimen)
    is_own = old and old.is_recorded and not differing_record(case, old)
    if field and (is_own or not _recorded(case.clinical, field)):
        case = with_recorded(case, new)
    else:
        case = case.put(new)
    return case if grade else case.remove(new)


def with_recorded(case: Case, grade: ReaderGrade) -> Case:
    """With this grade in the clinical record, whatever was there."""
    if (field := grade_field(grade.specimen)) is None:
        return case
    rivals = (other for other in case.reader_grades if grade_field(other.specimen) == field)
    case = case.put(*(replace(one, is_recorded=False) for one in rivals))
    case = case.put(replace(grade, is_recorded=True))
    return replace(case, clinical=with_typed(case.clinical, field, grade.grade))


def differing_record(case: Case, grade: ReaderGrade) -> str:
    """What the clinical record has instead of this grade, in words; empty where they agree."""
    field, record = grade_field(grade.specimen), case.clinical
    if field is None or with_typed(record, field, grade.grade) == record:
        return ""
    return _recorded(record, field) or "no grade"


def _recorded(record: ClinicalRecord, field: str) -> str:
    if field == _BIOPSY and _GLEASON in record.values:
        return str(record.values[_GLEASON])
    return f"grade group {record.values[field]:g}" if field in record.values else ""
