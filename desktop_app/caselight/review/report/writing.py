"""The case report, section by section."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path

from caselight.cases.case import Case
from caselight.contours.naming import default_colour
from caselight.imaging.series import Patient
from caselight.review.aligning import alignment_task
from caselight.review.report import images, measurements, methods, registration, scores, slides
from caselight.review.report.anonymity import anonymised
from caselight.review.report.blocks import Block, Colour, Text
from caselight.review.report.subject import ReportResults, Subject
from caselight.review.report.summary import summary
from caselight.review.report.typesetting import typeset
from caselight.review.results import Immediate, Results
from caselight.review.wording import date_text, person_name
from caselight.runtime.errors import CaselightError, InputError
from caselight.runtime.files import atomic_path
from caselight.runtime.progress import SILENT, Progress

SECTIONS = {
    "Summary": summary,
    "Key images": images.key_images,
    "Response": measurements.response,
    "Measurements": measurements.measurements,
    "Registration": registration.registration,
    "Slides": slides.slides,
    "PSA": scores.psa,
    "Scores": scores.scores,
    "Versions and settings": methods.methods,
}
_SEXES = {"M": "male", "F": "female"}


@dataclass(frozen=True, slots=True)
class Report:
    """``warnings`` repeats what the pages say is missing or doubtful."""

    path: Path
    pages: int
    warnings: tuple[str, ...]


def write_report(
    case: Case,
    path: Path,
    anonymous: bool = False,
    progress: Progress = SILENT,
    known: Results | None = None,
) -> Report:
    """Computes what is missing, registrations included, and changes nothing in the case.

    ``known`` computes at once, and may already hold some of the case's results.
    """
    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path} must end in .pdf.")
    with atomic_path(path) as scratch:
        results = ReportResults(anonymous, known or Immediate(progress.part(0, 0)))
        case = _registered(anonymised(case) if anonymous else case, results)
        subject, blocks = Subject(_told_apart(case), results, progress.part(0, 0)), list[Block]()
        for done, (title, section) in enumerate(SECTIONS.items()):
            progress.update(done / len(SECTIONS))
            blocks += subject.attempt(title, partial(section, subject))
        progress.update(1, "Writing the report")
        pdf, pages = typeset(_masthead(subject) | {"blocks": blocks})
        scratch.write_bytes(pdf)
    warnings = (b.text for b in blocks if isinstance(b, Text) and b.role == "warning")
    return Report(path, pages, tuple(warnings))


def _registered(case: Case, results: Results) -> Case:
    for point in case.timeline[1:]:
        if case.alignment(point) is None:
            with suppress(CaselightError):  # The section on registration says why.
                case = case.put(results.get(alignment_task(case, point)))
    return case


def _told_apart(case: Case) -> Case:
    """Paper has no pointer, so structures that came in one colour get their own."""
    colours: dict[str, Colour] = {}
    for number, structure in enumerate(case.structures):
        if structure.lesion_id not in colours:
            choices = (structure.colour, *map(default_colour, range(number + 1)))
            free = (colour for colour in choices if colour not in colours.values())
            colours[structure.lesion_id] = next(free, structure.colour)
    recoloured = (replace(each, colour=colours[each.lesion_id]) for each in case.structures)
    return replace(case, structures=tuple(recoloured))


def _masthead(subject: Subject) -> dict[str, object]:
    case = subject.case
    patient, diagnosis = case.patient or Patient(), case.clinical.diagnosis
    facts = [
        _SEXES.get(patient.sex, ""),
        f"{diagnosis} cancer" if diagnosis not in ("", "other") else "",
    ]
    if subject.is_anonymous:
        name, identity, made = "Anonymous patient", "", "All dates are shifted by one secret offset"
    else:
        # DICOM may spell a name in up to three scripts.
        spellings = (person_name(Patient(name=part)) for part in patient.name.split("="))
        name = " / ".join(filter(None, spellings)) or "Unnamed patient"
        born = f"born {date_text(patient.birth_date)}" if patient.birth_date else ""
        identity = ", ".join(filter(None, (patient.id and f"ID {patient.id}", born)))
        made = f"Written {date_text(date.today())}"
    return {
        "name": name,
        "identity": identity,
        "facts": " · ".join(filter(None, (identity, *facts))),
        "made": made,
        "software": f"Caselight {version('caselight')}",
        "synthetic": case.is_synthetic,
    }
