"""Key images: each time point through the main lesion, and then the other lesions."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.middle import middle_of
from caselight.contours.structure import Presence, Structure
from caselight.imaging.geometry import Vector
from caselight.imaging.series import Series
from caselight.imaging.volume import Units
from caselight.rendering.planes import Orientation
from caselight.rendering.scene import Scene
from caselight.review.aligning import contouring_grid, linked_point
from caselight.review.fusing import fused_pet
from caselight.review.report.blocks import Block, Heading, Legend, Pictures, Ramp, Text
from caselight.review.report.subject import Subject, visit_title
from caselight.review.report.views import layer_of, projection_panel, slice_panel
from caselight.review.wording import significant_text
from caselight.runtime.errors import CaselightError, MissingError

NARROWEST_MM, CLOSE_UP_MM = 220.0, 120.0
MOST_CLOSE_UPS = 6
MOST_IN_LEGEND = 16


def key_images(subject: Subject) -> Iterator[Block]:
    case = subject.case
    if not case.timeline:
        return
    yield Heading("Key images", 1)
    for point in case.timeline:
        yield from subject.attempt(visit_title(point), partial(_time_point, subject, point))
    with suppress(CaselightError):  # Each time point has said why it has no picture.
        yield from _legend(subject)
    if others := subject.lesions[1:]:
        panels = []
        for lesion in others[:MOST_CLOSE_UPS]:
            for point in case.timeline:
                with suppress(CaselightError):
                    centre, state = _place(case, lesion, point)
                    scene, side_mm = _scene(subject, point)[0], _side_mm(lesion, CLOSE_UP_MM)
                    caption = f"{lesion.name}, {point.name}" + (state and f": {state}")
                    view = scene, Orientation.AXIAL, centre, side_mm, _visible(case, point)
                    panels.append(slice_panel(*view, caption))
        some = f", the first {MOST_CLOSE_UPS} of {len(others)}" * (len(others) > MOST_CLOSE_UPS)
        yield from [Pictures(panels, 6, f"Other lesions{some}")] * bool(panels)


def _time_point(subject: Subject, point: TimePoint) -> Iterator[Block]:
    case, main = subject.case, subject.main_structure
    (scene, borrowed), grid = _scene(subject, point), contouring_grid(case, point)
    if main:
        (centre, state), side_mm = _place(case, main, point), _side_mm(main, NARROWEST_MM)
        side_mm = min(side_mm, float(np.ptp(grid.corners_mm, axis=0).max()))
        through = f"through {main.name}" + (state and f" ({state})")
    else:
        centre, through = grid.centre_mm, "through the middle; nothing is contoured"
        side_mm = float(np.ptp(grid.corners_mm, axis=0)[:2].max())
    structures = _visible(case, point)
    panels = [slice_panel(scene, each, centre, side_mm, structures) for each in Orientation]
    if pet := case.pet(point):
        ids = {lesion.lesion_id for lesion in subject.lesions}
        lesions = [s for s in structures if s.lesion_id in ids and s.presence == Presence.PRESENT]
        panels.insert(0, projection_panel(pet, subject.results, lesions))
    yield Pictures(panels, 4, " · ".join(filter(None, (visit_title(point), borrowed, through))))
    for series in filter(None, (case.anatomy(point), pet)):
        unscaled = [series.no_suv_reason] if series is pet else []
        for note in filter(None, (*series.notes, *unscaled)):
            yield Text(f"{series.modality.replace('PT', 'PET')}: {note}", "warning")


def _scene(subject: Subject, point: TimePoint) -> tuple[Scene, str]:
    """With whose PET it is, where that is another time point's."""
    case, results = subject.case, subject.results
    anatomy, fused = case.anatomy(point), None
    with suppress(MissingError):
        fused = fused_pet(case, point)
    scene = Scene(
        contouring_grid(case, point),
        layer_of(anatomy, results) if anatomy else None,
        layer_of(fused.series, results, fused.passage) if fused else None,
    )
    return scene, f"PET of {fused.time_point.name}" if fused and fused.passage else ""


def _place(case: Case, first: Structure, point: TimePoint) -> tuple[Vector, str]:
    """Its centre or, where it is not drawn, the place where it was, with the reason."""
    here = case.lesion_at(first.lesion_id, point)
    if here and here.presence == Presence.PRESENT:
        return middle_of(here.region), "carried over" if here.propagated else ""
    source = case.time_point(first.time_point_id) or point
    state = here.presence if here else Presence.NOT_ASSESSED
    return linked_point(case, middle_of(first.region), source, point), state


def _side_mm(structure: Structure, narrowest_mm: float) -> float:
    extent_mm = np.ptp(structure.region.mask_grid.corners_mm, axis=0).max()
    return max(narrowest_mm, 1.4 * float(extent_mm))


def _visible(case: Case, point: TimePoint) -> list[Structure]:
    return [structure for structure in case.structures_at(point) if structure.visible]


def _legend(subject: Subject) -> Iterator[Legend]:
    case, ramps, windows = subject.case, {}, []
    for point in case.timeline:
        scene = _scene(subject, point)[0]
        if scene.pet and (pet := case.pet(point)):
            title, window = _scale_title(pet, point), scene.pet.window
            low, high = (significant_text(end) for end in (window.low, window.high))
            colours = scene.pet_colours[::15].tolist()
            ramps[title, scene.anatomy is None] = Ramp(title, low, high, colours)
        if scene.anatomy and scene.anatomy.volume.units == Units.HU:
            window = scene.anatomy.window
            windows.append(f"CT: width {window.width:g}, level {window.level:g} HU.")
    lines = [(s.name, s.colour) for s in subject.structures if s.visible][:MOST_IN_LEGEND]
    yield Legend(list(ramps.values()), lines, " ".join(dict.fromkeys(windows)))


def _scale_title(pet: Series, point: TimePoint) -> str:
    if pet.units == Units.SUV:
        return f"{pet.tracer} SUV".strip()
    return f"{point.name}, not SUV ({pet.units})"
