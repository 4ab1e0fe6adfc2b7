"""The measurements of each structure over time, and the response."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isfinite

from caselight.cases.records import TimePoint
from caselight.contours.structure import Presence
from caselight.review.following import Course, Visit, burden_course, change, lesion_course
from caselight.review.report.blocks import Block, Finding, Heading, Table, Text
from caselight.review.report.subject import Subject
from caselight.review.responding import pet_time_points, responses
from caselight.review.wording import number_text
from caselight.uptake.comparison import Figure
from caselight.uptake.measurements import Quantity

MOST_IN_FULL = 3
MOST_COLUMNS = 6
"""In one table. More go on in the next."""
_LETTERS_ACROSS = 66
_LEFT_OUT = ("hu_sd", "hu_min", "hu_median", "hu_max", "axial_diameter_mm")
_BRIEF = ("volume_ml", "suv_max", "suv_mean")


def measurements(subject: Subject) -> Iterator[Block]:
    if not subject.structures:
        return
    yield Heading("Measurements", 1)
    courses = list(_courses(subject))
    counted = sum(lesion.role.is_lesion for lesion in subject.lesions)
    burden = [burden_course(subject.case, subject.results)] * (counted > 1)
    if len(subject.case.timeline) == 1:
        yield from _side_by_side(courses, burden)
    else:
        yield from _over_time(courses, burden, min(len(subject.lesions), MOST_IN_FULL))
    remarks: dict[tuple[str, str], list[str]] = {}
    for course in (*courses, *burden):
        for visit in (visit for visit in course.visits if visit.remark):
            remarks.setdefault((visit.time_point.name, visit.remark), []).append(course.subject)
    for (when, remark), names in remarks.items():
        yield Text(f"{', '.join(names)} at {when}: {remark}", "warning")
    drawn = (s for s in subject.case.structures if s.presence == Presence.PRESENT)
    if names := sorted({s.name for s in drawn if s.role.is_lesion and not s.approved}):
        yield Text(f"Contours not yet approved: {', '.join(names)}.", "small")


def response(subject: Subject) -> Iterator[Block]:
    if len(points := pet_time_points(subject.case)) > 1:
        baseline, *later = points
        yield Heading("Response", 1)
        for follow_up in reversed(later):
            title = f"{baseline.name} to {follow_up.name}"
            yield from subject.attempt(title, partial(_response, subject, baseline, follow_up))


def visit_text(visit: Visit, quantity: Quantity) -> str:
    if visit.presence != Presence.PRESENT:
        return str(visit.presence)
    return number_text(visit.value(quantity), quantity.decimals)


def change_text(quantity: Quantity, before: Visit, after: Visit) -> tuple[str, str]:
    absolute, percent = change(quantity, before, after)
    return number_text(absolute, quantity.decimals, True), _percent(percent)


def _courses(subject: Subject) -> Iterator[Course]:
    others = (structure for structure in subject.structures if structure not in subject.lesions)
    for structure in (*subject.lesions, *others):
        if course := lesion_course(subject.case, subject.results, structure.lesion_id):
            shown = tuple(q for q in course.quantities if q.name not in _LEFT_OUT)
            yield replace(course, quantities=shown)


def _side_by_side(courses: Sequence[Course], burden: Sequence[Course]) -> Iterator[Block]:
    """For a single time point: a column for each structure."""
    longest = max(len(course.subject) for course in courses)
    columns = min(MOST_COLUMNS, max(_LETTERS_ACROSS // max(longest, 1), 2))
    for start in range(0, len(courses), columns):
        group = courses[start : start + columns]
        rows = [
            [_labelled(q), *(visit_text(course.visits[0], q) for course in group)]
            for q in group[0].quantities
        ]
        yield Table(["", *(course.subject for course in group)], rows, "w" + "n" * len(group))
    for whole in burden:
        rows = [[_labelled(q), visit_text(whole.visits[0], q)] for q in whole.quantities]
        yield Table([whole.subject, ""], rows, "tn")


def _over_time(courses: Sequence[Course], burden: Sequence[Course], full: int) -> Iterator[Block]:
    """A table for each of the first ``full`` structures, and a few lines for each of the rest."""
    for course in (*courses[:full], *burden):
        yield from _tables(course.subject, [(_labelled(q), course, q) for q in course.quantities])
    lines = [
        (f"{course.subject}: {_labelled(q)}", course, q)
        for course in courses[full:]
        for q in course.quantities
        if q.name in _BRIEF
    ]
    yield from _tables("Other structures" if full else "Structures", lines)


def _tables(title: str, lines: Sequence[tuple[str, Course, Quantity]]) -> Iterator[Table]:
    """The change is between the same two time points on every line, which its heading names."""
    if not lines:
        return
    points = [visit.time_point for visit in lines[0][1].visits]
    pair = next(filter(None, (course.compared() for _, course, _ in lines)), None)
    ends = [points.index(visit.time_point) for visit in pair or ()]
    for start in range(0, len(points), MOST_COLUMNS):
        shown = slice(start, start + MOST_COLUMNS)
        header = [title, *(point.name for point in points[shown])]
        rows = [[name, *(visit_text(v, q) for v in c.visits[shown])] for name, c, q in lines]
        if ends and shown.stop >= len(points):
            header += [" − ".join(points[end].name for end in reversed(ends)), "Change"]
            for row, (_, course, quantity) in zip(rows, lines, strict=True):
                row += change_text(quantity, course.visits[ends[0]], course.visits[ends[1]])
        yield Table(header, rows, "w" + "n" * (len(header) - 1))


def _labelled(quantity: Quantity) -> str:
    is_plain = quantity.unit in ("", "g/mL", "HU")
    return quantity.label if is_plain else f"{quantity.label}, {quantity.unit}"


def _response(subject: Subject, baseline: TimePoint, follow_up: TimePoint) -> Iterator[Block]:
    found = responses(subject.case, subject.results, baseline, follow_up)
    span = f"{baseline.name} to {follow_up.name}"
    if not found:
        yield Text(f"{span}: no set of criteria is for this tracer.", "small")
    for each in found:
        known = (f for f in each.figures if isfinite(f.baseline) or isfinite(f.follow_up))
        pairs = [(figure.label, _figure_text(figure)) for figure in known]
        for check in (check for check in each.checks if not check.passed):
            mark = "?" if check.passed is None else "✗"
            pairs += [(check.name, f"{mark} {check.detail}")] * (check.detail not in each.reason)
        headline = each.category.label if each.category else "Not assessable"
        yield Finding(f"{each.criteria}, {span}", headline, each.reason, pairs=pairs)


def _figure_text(figure: Figure) -> str:
    ends = figure.baseline, figure.follow_up
    decimals = 0 if all(float(end).is_integer() for end in ends) else 2 if max(ends) < 20 else 1
    values = " → ".join(number_text(end, decimals) for end in ends)
    return f"{values} {figure.unit}".strip() + f"  ({_percent(100 * figure.relative_change)})"


def _percent(percent: float) -> str:
    return f"{number_text(percent, 0, True)} %" if isfinite(percent) else "–"
