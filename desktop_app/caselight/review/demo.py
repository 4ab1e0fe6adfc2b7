"""The demo: two synthetic cases, generated on first use."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.cases.case import Case
from caselight.cases.document import CaseDocument
from caselight.cases.file import SUFFIX, write_case
from caselight.contours.structure import Structure
from caselight.models.fields import with_typed
from caselight.models.record import ClinicalRecord, MarkerValue, Treatment
from caselight.models.scoring import Score
from caselight.models.sources import Phase
from caselight.review.building import registered
from caselight.review.findings import survey_for_case
from caselight.review.measuring import quantities_task
from caselight.review.opening import with_findings, with_names
from caselight.review.results import Immediate
from caselight.review.scoring import score_case
from caselight.runtime.files import own_folder
from caselight.runtime.progress import SILENT, Progress

if TYPE_CHECKING:
    from caselight.review.report.writing import Report

DEMO_TITLES = {"anal": "Anal cancer, serial PET/CT", "prostate": "Prostate cancer, PET and slides"}
MENU_TITLES = DEMO_TITLES | {"prostatectomy": "Rising PSA after prostatectomy, slides"}


def demo_path(name: str, folder: Path | None = None) -> Path:
    return (folder or own_folder("data", "demo")) / f"{name}{SUFFIX}"


def demo_case(name: str, folder: Path | None = None, progress: Progress = SILENT) -> Path:
    """The file of a demo case. One made earlier is kept, with whatever was done to it."""
    path = demo_path(name, folder)
    images = path.with_name(f"{name}-images")
    if not (path.exists() and images.exists()):
        case = _generated(name, images, progress)
        if not path.exists():
            write_case(case, path)
    return path


@dataclass(frozen=True, slots=True)
class Reviewed:
    """A case after the whole review. ``measured`` pairs each structure with its quantities."""

    path: Path
    case: Case
    measured: tuple[tuple[Structure, dict[str, float]], ...]
    scores: tuple[Score, ...]
    report: "Report"


def review_demo(name: str, folder: Path | None = None, progress: Progress = SILENT) -> Reviewed:
    """Generate, register, measure, score and report, with no window."""
    from caselight.review.report.writing import write_report

    path = demo_case(name, folder, progress.part(0, 0.3))
    results = Immediate(progress.part(0.3, 1))
    with closing(CaseDocument.open(path)) as document:
        document.edit("registering", case := registered(document.case, results))
    measured = tuple((s, results.get(quantities_task(case, s))) for s in case.structures)
    report = write_report(case, path.with_suffix(".pdf"), False, progress.part(0.9, 1), results)
    return Reviewed(path, case, measured, score_case(case, results), report)


def _generated(name: str, images: Path, progress: Progress) -> Case:
    from caselight.review.synthetic.operated import write_operated_patient
    from caselight.review.synthetic.patients import write_anal_patient, write_prostate_patient

    writers = {"anal": write_anal_patient, "prostate": write_prostate_patient}
    patient = (writers | {"prostatectomy": write_operated_patient})[name](
        images, progress.part(0, 0.9)
    )
    case = with_findings(Case(), survey_for_case([images], progress.part(0.9, 1)))
    case = with_names(case, [str(phase) for phase in Phase][: len(case.timeline)])
    for point, structures in zip(case.timeline, patient.structures, strict=True):
        case = case.put(*(replace(drawn, time_point_id=point.id) for drawn in structures))
    record = ClinicalRecord(
        treatments=tuple(Treatment(*treatment) for treatment in patient.treatments),
        markers=tuple(MarkerValue("psa", *value) for value in patient.psa_history),
    )
    for field, text in patient.clinical.items():
        record = with_typed(record, field, text)
    specimen = "Prostatectomy" if name == "prostatectomy" else "Biopsy"
    case = case.put(*(replace(slide, specimen=specimen, confirmed=True) for slide in case.slides))
    return replace(case, clinical=record)
