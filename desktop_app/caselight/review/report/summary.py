"""The first thing that the board reads: the results in brief, and the patient's course."""

import re
from collections.abc import Iterator
from contextlib import suppress

from caselight.models.fields import FIELDS
from caselight.models.inputs import clinical, shown
from caselight.models.markers import PSA_UNIT, series_of
from caselight.review import following
from caselight.review.report.blocks import Beside, Block, Facts, Heading, Table
from caselight.review.report.measurements import change_text, visit_text
from caselight.review.report.subject import Subject
from caselight.review.responding import pet_time_points, responses
from caselight.review.timeline import kinetics_rows
from caselight.review.wording import date_text
from caselight.runtime.errors import CaselightError

MOST_LESIONS = 2
# Not after a lone word, such as "Ensemble.", which says too little.
_SENTENCE_END = re.compile(r"(?<=.{20}\.) (?=[A-Z0-9])")
_BRIEF = ("volume_ml", "suv_max")


def summary(subject: Subject) -> Iterator[Block]:
    findings = [*_responses(subject), *_lesions(subject), *_scores(subject)]
    if findings:
        yield Heading("In brief", 1)
        yield Table((), findings, "tbs")
    record, course = _record(subject), _course(subject)
    # A long record would leave a gap beside the course, so it goes beneath, in two columns.
    columns = 2 if len(record) > len(course) + 6 else 1
    sides: list[list[Block]] = [
        [Heading(title), Facts(pairs, columns)]
        for title, pairs in (("Course", course), ("Clinical record", record))
        if pairs
    ]
    if len(sides) == 2 and columns == 1:
        yield Beside(sides[0], sides[1], 0.56)
    else:
        for side in sides:
            yield from side


def _responses(subject: Subject) -> Iterator[tuple[str, str, str]]:
    if len(points := pet_time_points(subject.case)) > 1:
        with suppress(CaselightError):  # The section on response says why there is none.
            span = f"{points[0].name} to {points[-1].name}"
            found = responses(subject.case, subject.results, points[0], points[-1])
            for each in found:
                if each.category:
                    yield each.criteria, each.category.label, f"{span}. {each.reason}"
            if withheld := ", ".join(each.criteria for each in found if not each.category):
                yield withheld, "Not assessable", f"{span}. The section on response says why."


def _lesions(subject: Subject) -> Iterator[tuple[str, str, str]]:
    for lesion in subject.lesions[:MOST_LESIONS] or filter(None, [subject.main_structure]):
        if course := following.lesion_course(subject.case, subject.results, lesion.lesion_id):
            pair = course.compared()
            drawn = [v for v in course.visits if v.time_point.id == lesion.time_point_id]
            visits = pair or drawn
            span = " to ".join(visit.time_point.name for visit in visits)
            remarks = "".join(dict.fromkeys(f". {v.remark}" for v in visits if v.remark))
            for quantity in (q for q in course.quantities if q.name in _BRIEF):
                text = " → ".join(visit_text(visit, quantity) for visit in visits)
                unit = " mL" if quantity.unit == "mL" and text[-1].isdigit() else ""
                change = f"{change_text(quantity, *pair)[1]}, " if pair else ""
                yield f"{lesion.name}, {quantity.label}", text + unit, change + span + remarks


def _scores(subject: Subject) -> Iterator[tuple[str, str, str]]:
    if series := series_of(subject.case.clinical):
        last = series.readings[-1]
        rows = (row for row in kinetics_rows(subject.case) if row[0].endswith(" failure"))
        facts = (f"Taken {last.when}", *(f"{heading}: {text}" for heading, text in rows))
        yield "Latest PSA", f"{last.text} {PSA_UNIT}", ". ".join(facts)
    for score in subject.scores:
        if prediction := score.prediction:
            card, said = score.model.card, prediction.detail
            if "override_risk" not in prediction.values:
                said = _SENTENCE_END.split(said)[0]
            badge = card.provenance.badge + ", apparent" * score.apparent
            yield card.title, prediction.headline, f"{said} ({badge})".strip()


def _record(subject: Subject) -> list[tuple[str, str]]:
    values = subject.case.clinical.values
    pairs = [(FIELDS[n].label, shown(clinical(n), values[n])) for n in FIELDS if n in values]
    if not subject.is_anonymous:
        pairs += [(name, str(value)) for name, value in values.items() if name not in FIELDS]
    return pairs


def _course(subject: Subject) -> list[tuple[str, str]]:
    case = subject.case
    events = []
    for point in case.timeline:
        pet, anatomy = case.pet(point), case.anatomy(point)
        kinds = [f"{pet.tracer} PET".strip()] if pet else []
        kinds += [anatomy.modality or "image"] if anatomy else []
        events.append(
            (point.acquired and point.acquired.date(), f"{point.name}: {'/'.join(kinds)}")
        )
    for treatment in case.clinical.treatments:
        until = f", to {date_text(treatment.end)}" if treatment.end else ""
        events.append((treatment.start, treatment.kind[:1].upper() + treatment.kind[1:] + until))
    events.sort(key=lambda event: event[0].toordinal() if event[0] else float("inf"))
    return [(date_text(day) or "Undated", text) for day, text in events]
