"""The demo's two patients. Nothing here comes from a real person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from caselight.contours.structure import Role, Structure
from caselight.review.synthetic.examination import FDG, PSMA, Examination
from caselight.review.synthetic.posture import Posture
from caselight.review.synthetic.shapes import Beads, Part
from caselight.review.synthetic.study import Outline, Study
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


class Treatment(NamedTuple):
    kind: str
    start: date
    end: date


class PsaValue(NamedTuple):
    date: date
    value: float
    """In ng/mL."""


@dataclass(frozen=True, slots=True)
class SyntheticPatient:
    """Files under ``folder``, and what a reader would have recorded about them."""

    folder: Path
    structures: tuple[tuple[Structure, ...], ...]
    """One tuple for each study in date order, on that study's CT grid."""
    clinical: Mapping[str, str]
    treatments: tuple[Treatment, ...] = ()
    psa_history: tuple[PsaValue, ...] = ()


_TUMOUR = ("tumour", "tumour core")
_PRIMARY = Outline("GTVp", Role.PRIMARY, (86, 220, 255), _TUMOUR)
_NODE = Outline("GTVn1", Role.NODE, (124, 240, 132), ("node",))
_PROSTATE = Outline("Prostate", Role.PROSTATE, (214, 150, 255), ("prostate", *_TUMOUR))
_LIVER = Outline("Liver", Role.REFERENCE, (120, 160, 255), ("liver reference",))


def write_anal_patient(folder: Path, progress: Progress = SILENT) -> SyntheticPatient:
    """Anal cancer with a groin node: FDG PET/CT before, during and after chemoradiotherapy."""
    studies = _anal_studies()
    structures = _write_studies(folder, studies, (_PRIMARY, _NODE, _LIVER), progress)
    clinical = {"diagnosis": "anal", "age": str(studies[0].exam.age_years)}
    treatment = Treatment("chemoradiotherapy", date(2024, 3, 18), date(2024, 4, 24))
    progress.update(1)
    return SyntheticPatient(folder, structures, clinical, (treatment,))


def write_prostate_patient(folder: Path, progress: Progress = SILENT) -> SyntheticPatient:
    """Prostate cancer with a pelvic node: biopsies, a PSMA PET/CT, then radiotherapy and PSA."""
    # Imported here, so that the first patient does not wait for the slide libraries.
    from caselight.review.synthetic.biopsy import write_biopsies

    study = _prostate_study()
    outlines = (_PRIMARY, _NODE, _PROSTATE, _LIVER)
    structures = _write_studies(folder, [study], outlines, progress.part(0, 0.2))
    write_biopsies(folder / "slides", progress.part(0.2, 1))
    clinical = {
        "diagnosis": "prostate",
        "age": str(study.exam.age_years),
        "psa": "14.2",
        "biopsy_grade_group": "3",
        "clinical_stage": "T2b",
        "positive_cores": "5",
        "negative_cores": "7",
        "significant_cores": "42",
        "targeted_grade_group": "3",
        "mri_stage": "ece",
        "mri_lesion_diameter": "22",
        "psa_at_pet": "14.2",
        "pet_n_status": "positive",
        "decipher": "0.68",
    }
    psa_history = (
        PsaValue(date(2020, 5, 12), 2.9),
        PsaValue(date(2021, 6, 3), 3.8),
        PsaValue(date(2022, 6, 21), 5.6),
        PsaValue(date(2023, 5, 30), 8.3),
        PsaValue(date(2023, 12, 5), 11.7),
        PsaValue(date(2024, 4, 9), 14.2),
        PsaValue(date(2024, 10, 1), 7.4),
        PsaValue(date(2025, 1, 7), 3.3),
        PsaValue(date(2025, 4, 8), 1.9),
        PsaValue(date(2025, 7, 8), 0.96),
        PsaValue(date(2025, 10, 7), 0.78),
        PsaValue(date(2026, 1, 13), 0.91),
        PsaValue(date(2026, 4, 14), 0.97),
        PsaValue(date(2026, 7, 14), 1.2),
        PsaValue(date(2026, 11, 10), 1.4),
    )
    treatment = Treatment("radiotherapy", date(2024, 7, 1), date(2024, 8, 23))
    progress.update(1)
    return SyntheticPatient(folder, structures, clinical, (treatment,), psa_history)


def _write_studies(
    folder: Path, studies: Sequence[Study], outlines: tuple[Outline, ...], progress: Progress
) -> tuple[tuple[Structure, ...], ...]:
    share = 1 / len(studies)
    try:
        return tuple(
            study.write(folder, outlines, progress.part(n * share, (n + 1) * share))
            for n, study in enumerate(studies)
        )
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror or error}.") from error


def _lobes(tissue: str, *tubes: Sequence[tuple[float, float, float, float]]) -> Part:
    return Part(tissue, tuple(map(Beads.along, tubes)))


def _anal_studies() -> list[Study]:
    def exam(started: datetime, uptake_minutes: int, weight_kg: float, phase: str) -> Examination:
        description = f"Synthetic FDG PET/CT, {phase} treatment"
        born = date(1962, 9, 14)
        return Examination("Anal", born, 1.76, weight_kg, started, uptake_minutes, FDG, description)

    before = (
        _lobes(
            "tumour",
            [(0, 45, -66, 9), (4, 42, -49, 15), (6, 39, -32, 12), (10, 46, -17, 6)],
            [(12, 46, -54, 11), (20, 50, -43, 9)],
            [(-3, 34, -55, 9), (-10, 34, -45, 8), (-11, 43, -37, 6)],
            [(10, 33, -44, 9), (16, 31, -31, 7)],
            [(2, 52, -50, 8), (-4, 53, -41, 7)],
        ),
        _lobes("tumour core", [(3, 43, -57, 7), (8, 42, -45, 9), (7, 39, -34, 5)]),
        _lobes("node", [(62, -65, -36, 7), (65, -65, -22, 9)]),
    )
    during = (
        _lobes(
            "tumour",
            [(1, 44, -62, 7), (6, 42, -48, 11), (8, 40, -35, 8), (9, 43, -26, 5)],
            [(12, 46, -50, 7), (18, 49, -44, 6)],
            [(1, 34, -51, 7), (-7, 33, -46, 6)],
            [(3, 51, -49, 6), (-4, 54, -45, 4)],
        ),
        _lobes("tumour core", [(5, 42, -52, 6), (8, 42, -44, 6)]),
        _lobes("node", [(63, -65, -34, 5.5), (64, -65, -23, 6.8)]),
    )
    # What is left is a plaque that curves round the canal's left wall.
    after = (
        _lobes(
            "tumour",
            [(5, 45, -62, 3), (9, 42, -47, 6), (9, 40, -31, 3)],
            [(-6, 32, -48, 3), (5, 34, -47, 4.5), (9, 44, -47, 5), (-3, 52, -46, 3)],
        ),
        _lobes("tumour core", [(9, 42, -47, 4)]),
        _lobes("node", [(63, -65, -32, 3.6), (64, -65, -24, 4.2)]),
    )
    return [
        Study(
            exam(datetime(2024, 3, 4, 10, 12), 61, 81, "before"),
            before,
            tumour_suv=15.5,
            node_suv=9,
            posture=Posture(),
            centre_mm=(0, -160, -620),
            bladder_scale=1,
        ),
        Study(
            exam(datetime(2024, 4, 2, 9, 35), 58, 79, "during"),
            during,
            tumour_suv=9.5,
            node_suv=5.5,
            posture=Posture((6, -2, 7), roll_degrees=2, sway_mm=-4, belly_mm=4, breath_mm=6),
            centre_mm=(0, -151, -584),
            bladder_scale=1.15,
        ),
        Study(
            exam(datetime(2024, 7, 22, 11, 4), 64, 76, "after"),
            after,
            tumour_suv=5.5,
            node_suv=2.4,
            posture=Posture((-5, 2, -5), roll_degrees=-1.5, sway_mm=5, belly_mm=8, breath_mm=-4),
            centre_mm=(0, -172, -667),
            bladder_scale=0.85,
        ),
    ]


def _prostate_study() -> Study:
    started, born = datetime(2024, 5, 21, 13, 20), date(1957, 2, 2)
    description = "Synthetic PSMA PET/CT, staging"
    lesions = (
        _lobes("tumour", [(7, 14, -34, 6), (12, 12, -27, 9), (14, 10, -21, 7)]),
        _lobes("tumour core", [(12, 12, -27, 6)]),
        _lobes("node", [(44, 2, 22, 5), (45, 3, 29, 5.5)]),
    )
    return Study(
        Examination("Prostate", born, 1.8, 84, started, 60, PSMA, description),
        lesions,
        tumour_suv=24,
        node_suv=19,
        posture=Posture((-2, -1, 2), roll_degrees=-1, sway_mm=3, belly_mm=-7),
        centre_mm=(0, -148, -702),
        bladder_scale=0.8,
    )
