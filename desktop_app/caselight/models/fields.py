"""The fields of the clinical record.

Values that differ only in when they were taken have a field each, so none stands in for another.
"""

from difflib import get_close_matches

from caselight.models.field_kinds import Field, Kind, Value, grade_group
from caselight.models.record import ClinicalRecord
from caselight.runtime.errors import InputError
from caselight.tables import cells

DIAGNOSES = ("prostate", "anal", "head and neck", "lung", "other")
PROSTATECTOMY = "prostatectomy"
RADIOTHERAPY = "radiotherapy"
SALVAGE_RADIOTHERAPY = "salvage radiotherapy"
HORMONE_THERAPY = "hormone therapy"
CHEMORADIOTHERAPY = "chemoradiotherapy"
TREATMENTS = (
    *(PROSTATECTOMY, RADIOTHERAPY, SALVAGE_RADIOTHERAPY, HORMONE_THERAPY, CHEMORADIOTHERAPY),
    *("chemotherapy", "radioligand therapy", "other surgery"),
)
"""The kinds of ``Treatment``."""

PATIENT, BIOPSY, IMAGING = "Patient", "At diagnosis", "MRI and PSMA PET"
SURGERY, RECURRENCE = "Prostatectomy", "At recurrence"
GENOMIC = "Genomic scores"

_PSA, _GRADE, _PERCENT, _CORES = (0.0, 10_000.0), (1.0, 5.0), (0.0, 100.0), (0.0, 100.0)
_LATER_STAGES = ("T2", "T2a", "T2b", "T2c", "T3", "T3a", "T3b", "T3c", "T4")
_STAGES = ("T1", "T1a", "T1b", "T1c", *_LATER_STAGES)
_GLEASON = tuple(f"{first}+{second}" for first in (3, 4, 5) for second in (3, 4, 5))
_MRI_SYNONYMS = {
    "organ-confined": ("confined", "oc", "t2"),
    "extracapsular": ("extracapsular extension", "extension", "ece", "epe", "t3a"),
    "seminal vesicle": ("seminal vesicle invasion", "vesicle", "svi", "t3b"),
}
_MRI_STAGES = tuple(_MRI_SYNONYMS)
_MRI_WORDS = {word: stage for stage, words in _MRI_SYNONYMS.items() for word in words}

# fmt: off
_TABLE = (
    Field("diagnosis", "Diagnosis", PATIENT, Kind.CHOICE, choices=DIAGNOSES, diagnoses=(),
          words={"anus": "anal", "anal canal": "anal", "nsclc": "lung"}),
    Field("age", "Age at diagnosis", PATIENT, unit="years", valid=(0, 120), diagnoses=()),

    Field("psa", "PSA at diagnosis", BIOPSY, unit="ng/mL", valid=_PSA),
    Field("clinical_stage", "Clinical stage", BIOPSY, Kind.CLINICAL_STAGE, choices=_STAGES),
    Field("biopsy_grade_group", "Biopsy grade group", BIOPSY, Kind.GRADE_GROUP, valid=_GRADE),
    Field("biopsy_gleason", "Biopsy Gleason score", BIOPSY, Kind.GLEASON, choices=_GLEASON),
    Field("positive_cores", "Positive cores", BIOPSY, Kind.COUNT, valid=_CORES),
    Field("negative_cores", "Negative cores", BIOPSY, Kind.COUNT, valid=_CORES),
    Field("high_grade_cores", "Cores of grade group 4–5", BIOPSY, Kind.COUNT, valid=_CORES),
    Field("max_core_involvement", "Most cancer in one core", BIOPSY, unit="%", valid=_PERCENT),
    Field("prostate_volume", "Prostate volume", BIOPSY, unit="mL", valid=(1, 1000)),

    Field("mri_stage", "MRI stage", IMAGING, Kind.CHOICE, choices=_MRI_STAGES, words=_MRI_WORDS),
    Field("mri_lesion_diameter", "Largest lesion on MRI", IMAGING, unit="mm", valid=(0, 200)),
    Field("targeted_grade_group", "Targeted biopsy grade group", IMAGING, Kind.GRADE_GROUP,
          valid=_GRADE),
    Field("significant_cores", "Systematic cores of grade group ≥ 2", IMAGING, unit="%",
          valid=_PERCENT),
    Field("psa_at_pet", "PSA at PET", IMAGING, unit="ng/mL", valid=_PSA),
    Field("pet_n_status", "Nodes in the PET report", IMAGING, valid=(0, 1),
          words={"negative": 0.0, "equivocal": 0.5, "positive": 1.0}),

    Field("psa_before_surgery", "PSA before surgery", SURGERY, unit="ng/mL", valid=_PSA),
    Field("path_stage", "Pathological stage", SURGERY, Kind.PATHOLOGICAL_STAGE,
          choices=_LATER_STAGES),
    Field("path_grade_group", "Prostatectomy grade group", SURGERY, Kind.GRADE_GROUP, valid=_GRADE),
    Field("margin_positive", "Positive margin", SURGERY, Kind.FLAG,
          words={"r0": False, "r1": True}),
    Field("ece", "Extraprostatic extension", SURGERY, Kind.FLAG),
    Field("svi", "Seminal vesicle invasion", SURGERY, Kind.FLAG),
    Field("lni", "Positive nodes", SURGERY, Kind.FLAG,
          words={"n0": False, "pn0": False, "n1": True, "pn1": True}),

    Field("psa_before_salvage", "PSA before salvage", RECURRENCE, unit="ng/mL", valid=_PSA),
    Field("salvage_dose", "Salvage radiotherapy dose", RECURRENCE, unit="Gy", valid=(20, 100)),
    Field("salvage_adt", "Hormone therapy with salvage", RECURRENCE, Kind.FLAG),
    Field("psa_doubling_time", "PSA doubling time", RECURRENCE, unit="months", valid=(0, 1200)),
    Field("time_to_failure", "Radiotherapy to PSA failure", RECURRENCE, unit="months",
          valid=(0, 600)),
    Field("landmark_years", "Forecast from, after treatment", RECURRENCE, unit="years",
          valid=(0, 50)),

    Field("decipher", "Decipher", GENOMIC, valid=(0, 1)),
    Field("oncotype_gps", "Oncotype GPS", GENOMIC, valid=(0, 100)),
    Field("prolaris", "Prolaris", GENOMIC, valid=(-3, 10)),
)
# fmt: on
FIELDS = {entry.name: entry for entry in _TABLE}


def field_named(name: str) -> Field:
    if name not in FIELDS:
        close = get_close_matches(name.lower(), FIELDS)
        raise InputError(
            f"There is no clinical field {cells.quoted(name)}. "
            + (f"Did you mean {' or '.join(close)}?" if close else f"Use {', '.join(FIELDS)}.")
        )
    return FIELDS[name]


def parse_value(name: str, text: str) -> Value | None:
    """The value of a field as typed, or None for a blank. Raises ``InputError`` naming it."""
    entry = field_named(name)
    try:
        return entry.parse(text)
    except InputError as error:
        raise InputError(f"{entry.label} ({name}): {error}") from None


def with_typed(record: ClinicalRecord, name: str, text: str) -> ClinicalRecord:
    """The record with a field typed. The biopsy's Gleason score and grade group stay in step."""
    return with_parsed(record, name, parse_value(name, text), text)


def with_parsed(
    record: ClinicalRecord, name: str, value: Value | None, text: str
) -> ClinicalRecord:
    record = record.with_value(name, value)
    if name == "biopsy_gleason" and value is not None:
        return record.with_value("biopsy_grade_group", grade_group(str(value)))
    if name == "biopsy_grade_group":
        gleason = FIELDS["biopsy_gleason"].read(text) if "+" in text else None
        gleason = gleason or record.values.get("biopsy_gleason")
        agrees = gleason in _GLEASON and grade_group(str(gleason)) == value
        return record.with_value("biopsy_gleason", gleason if agrees else None)
    return record


def listed(text: str) -> list[str]:
    """What is typed between commas."""
    return list(filter(None, map(str.strip, text.split(","))))


def split_setting(setting: str) -> tuple[str, str]:
    """The two sides of ``name=value``."""
    name, equals, text = setting.partition("=")
    if not equals:
        raise InputError(f"{cells.quoted(setting)} is not of the form name=value.")
    return name.strip(), text
