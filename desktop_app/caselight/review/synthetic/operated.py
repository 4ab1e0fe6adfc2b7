"""A further demo patient, for the models that apply only after a prostatectomy."""

from datetime import date
from pathlib import Path

from caselight.review.synthetic.patients import PsaValue, SyntheticPatient, Treatment
from caselight.runtime.progress import SILENT, Progress

_SURGERY = date(2023, 2, 14)
_CLINICAL = {
    **{"diagnosis": "prostate", "age": "63", "psa": "9.1", "clinical_stage": "T2a"},
    **{"biopsy_grade_group": "3+4", "positive_cores": "4", "negative_cores": "8"},
    **{"psa_before_surgery": "9.8", "path_stage": "T3a", "path_grade_group": "3"},
    **{"margin_positive": "yes", "ece": "yes", "svi": "no", "lni": "no"},
    **{"psa_before_salvage": "0.42", "psa_doubling_time": "7"},
    **{"salvage_dose": "66", "salvage_adt": "no"},
}
_PSA = (
    PsaValue(date(2022, 11, 8), 9.1),
    PsaValue(date(2023, 2, 7), 9.8),
    PsaValue(date(2023, 5, 16), 0.05),
    PsaValue(date(2023, 11, 14), 0.07),
    PsaValue(date(2024, 5, 14), 0.13),
    PsaValue(date(2024, 11, 12), 0.23),
    PsaValue(date(2025, 5, 13), 0.42),
)


def write_operated_patient(folder: Path, progress: Progress = SILENT) -> SyntheticPatient:
    """A rising PSA after surgery, with slides and no PET. The drawn cores stand in for sections."""
    from caselight.review.synthetic.biopsy import write_biopsies

    write_biopsies(folder / "slides", progress)
    for number, path in enumerate(sorted((folder / "slides").glob("Synthetic [A-Z] *")), 1):
        path.replace(path.with_stem(f"Synthetic section {number}"))
    surgery = Treatment("prostatectomy", _SURGERY, _SURGERY)
    return SyntheticPatient(folder, (), _CLINICAL, (surgery,), _PSA)
