"""Each registration: its state, its figures beside TG-132's tolerances, and pictures to judge."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from caselight.cases.records import Alignment, TimePoint
from caselight.rendering.check_scenes import Checkerboard, ColourOverlay
from caselight.rendering.planes import Orientation
from caselight.review.aligning import alignment_task, matching_series, usable_grid
from caselight.review.registration_checks import checks_task
from caselight.review.report.blocks import Beside, Block, Heading, Pictures, Table, Text
from caselight.review.report.subject import Subject
from caselight.review.report.views import layer_of, slice_panel
from caselight.review.wording import number_text

_MARKS = {True: "✓ ", False: "✗ ", None: ""}


def registration(subject: Subject) -> Iterator[Block]:
    if later := subject.case.timeline[1:]:
        yield Heading("Registration", 1)
    for point in later:
        title = f"{point.name} to {subject.case.timeline[0].name}"
        yield from subject.attempt(title, partial(_registration, subject, point, title))


def _registration(subject: Subject, point: TimePoint, title: str) -> Iterator[Block]:
    case, results = subject.case, subject.results
    alignment = case.alignment(point) or results.get(alignment_task(case, point))
    found = alignment.registration
    method = "rigid, then B-spline" if found.spline else "rigid"
    yield Heading(f"{title}: {method}, {'failed' if found.failed else alignment.verdict}")
    if not alignment.is_usable:
        yield Text(f"{found.reason} No number in this report rests on it.".strip(), "warning")
    rows = [
        (
            check.name,
            f"{number_text(check.value, 1 if check.unit else 2)} {check.unit}".strip(),
            _MARKS[check.passed] + check.tolerance,
        )
        for check in results.get(checks_task(case, point, alignment))
    ]
    rows += [
        ("Correlation in the box", number_text(found.quality.ncc, 2), ""),
        ("Largest deformation", f"{number_text(found.quality.max_deformation_mm, 1)} mm", ""),
    ]
    pictures = subject.attempt("No picture", partial(_pictures, subject, point, alignment))
    yield Beside([Table(("Check", "Value", "TG-132"), rows, "wnt")], pictures, 0.45)


def _pictures(subject: Subject, point: TimePoint, alignment: Alignment) -> Iterator[Block]:
    found, (fixed, moving) = alignment.registration, matching_series(subject.case, point)
    grid, first = usable_grid(fixed), subject.case.timeline[0]
    anatomy = layer_of(fixed, subject.results)
    other = layer_of(moving, subject.results, found.to_moving)
    corners = (found.box or grid.box).corners_mm
    x, y, z = corners.mean(0)
    side_mm = 1.3 * float(np.ptp(corners, axis=0)[:2].max())
    views = (
        (ColourOverlay, Orientation.AXIAL, f"{first.name} magenta, {point.name} green"),
        (Checkerboard, Orientation.CORONAL, "Checkerboard; the box was matched"),
    )
    panels = [
        slice_panel(
            kind(grid, anatomy, box=found.box, other=other), cut, (x, y, z), side_mm, (), said
        )
        for kind, cut, said in views
    ]
    yield Pictures(panels, 2)
