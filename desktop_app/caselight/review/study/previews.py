"""Small pictures of a case: its primary tumour on each scan, and its slides."""

from dataclasses import dataclass

import numpy as np

from caselight.cases.case import Case
from caselight.cases.file import read_case
from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.middle import middle_of
from caselight.contours.structure import Role
from caselight.imaging.series import Series
from caselight.imaging.volume import Units
from caselight.rendering.fusion import CT_PRESETS, PSMA_SUV_WINDOW, SUV_WINDOW, Window
from caselight.rendering.picture import Picture
from caselight.rendering.planes import Orientation, plane_through
from caselight.rendering.scene import Layer, Scene
from caselight.review.aligning import contouring_grid
from caselight.review.images import volume_task
from caselight.review.results import Immediate, Task
from caselight.review.structuring import foremost
from caselight.review.study.members import Member
from caselight.runtime.arrays import Array
from caselight.runtime.progress import Progress

MOST_PREVIEWS = 3
_LEAST_WIDTH_MM = 120.0
_SLIDE_PX = 256


@dataclass(frozen=True, slots=True, eq=False)
class Preview:
    """``view`` is the left, top and side of the square to show, in the picture's own units."""

    subject: TimePoint | CaseSlide
    picture: Picture
    view: tuple[float, float, float]
    outlines: tuple[Array, ...] = ()


def previews_task(member: Member) -> Task[tuple[Preview, ...]]:
    def draw(progress: Progress) -> tuple[Preview, ...]:
        case, drawn = read_case(member.path), []
        for subject in (*case.timeline, *case.slides)[:MOST_PREVIEWS]:
            if isinstance(subject, TimePoint):
                drawn.append(_of_scan(case, subject, progress))
            elif isinstance(subject, CaseSlide):
                drawn.append(_of_slide(subject, progress))
            progress.publish(tuple(drawn))
        return tuple(drawn)

    return Task("Previewing", ("previews", member.path, member.stamp), draw)


def _of_scan(case: Case, point: TimePoint, progress: Progress) -> Preview:
    from caselight.rendering.outlines import outline

    grid = contouring_grid(case, point)
    drawn = [s for s in case.structures_at(point) if not s.region.is_empty]
    primaries = [s.region for s in drawn if s.role == Role.PRIMARY]
    regions = primaries or ([foremost(drawn).region] if drawn else [])
    centre = middle_of(regions[0]) if regions else grid.centre_mm
    plane = plane_through(grid, Orientation.AXIAL, centre)
    layers = [_layer(s, progress) if s else None for s in (case.anatomy(point), case.pet(point))]
    picture = Scene(grid, layers[0], layers[1]).picture(plane)
    lines = tuple(line for region in regions for line in outline(region, plane))
    if not regions:
        return Preview(point, picture, _whole(picture))
    reach = max((np.abs(line - plane.flatten(centre)).max() for line in lines), default=0)
    side = max(_LEAST_WIDTH_MM, 2.5 * float(reach))
    left, top = (plane.flatten(centre) - side / 2).tolist()
    return Preview(point, picture, (left, top, side), lines)


def _layer(series: Series, progress: Progress) -> Layer:
    volume = Immediate(progress).get(volume_task(series))
    if series.units == Units.SUV:
        return Layer(volume, PSMA_SUV_WINDOW if series.is_psma else SUV_WINDOW)
    is_ct = series.units == Units.HU
    return Layer(volume, CT_PRESETS["Soft tissue"] if is_ct else Window.to_fit(volume.voxels))


def _of_slide(slide: CaseSlide, progress: Progress) -> Preview:
    from caselight.pathology.slides import open_slide

    with open_slide(slide.file) as opened:
        rgb = opened.thumbnail(_SLIDE_PX, progress)
    rgba = np.dstack([rgb[..., :3], np.full(rgb.shape[:2], 255, np.uint8)])
    picture = Picture(rgba, (0, 0), (1, 1))
    return Preview(slide, picture, _whole(picture))


def _whole(picture: Picture) -> tuple[float, float, float]:
    left, top, width, height = picture.extent
    side = max(width, height)
    return left + (width - side) / 2, top + (height - side) / 2, side
