"""What one time point contributes to the panes, gathered from the case and the live results."""

from contextlib import suppress
from dataclasses import dataclass, replace

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid, Vector
from caselight.imaging.series import Series
from caselight.registration.result import Registration
from caselight.rendering.check_scenes import (
    JACOBIAN_WINDOW,
    Checkerboard,
    ColourOverlay,
    DeformationGrid,
    JacobianMap,
)
from caselight.rendering.reslicing import PointMap
from caselight.rendering.scene import Layer, Scene
from caselight.review.aligning import (
    contouring_grid,
    linked_point,
    matching_series,
    registration_of,
    warped_region_task,
)
from caselight.review.fusing import fused_pet
from caselight.review.images import volume_task
from caselight.review.registration_checks import jacobian_task
from caselight.review.results import PendingError, Results
from caselight.review.wording import date_text
from caselight.runtime.errors import CaselightError, MissingError
from caselight.ui.workspaces.petct.view import Crosshair, Images, Look, View, Warp

_KEYS = {
    Warp.COLOURS: "{first} magenta, {later} green",
    Warp.FLICKER: "showing {later}",
    Warp.JACOBIAN: "volume, {later} ÷ {first}",
}


@dataclass(frozen=True, slots=True)
class Content:
    time_point: TimePoint
    frame: TimePoint
    """Whose frame of reference is shown: its own, or the first time point's."""
    caption: str
    measured: Scene
    """Both images, for the values under the pointer and for tools."""
    shown: Scene
    anatomy_series: Series | None
    pet_series: Series | None
    structures: tuple[Structure, ...]
    crosshair_mm: Vector
    message: str
    errors: tuple[CaselightError, ...]

    @property
    def is_warped(self) -> bool:
        return self.frame.id != self.time_point.id


def gather(
    case: Case, results: Results, view: View, point: TimePoint, at: Crosshair, may_warp: bool = True
) -> Content:
    look, first, remark = view.look, case.timeline[0], ""
    try:
        registration = registration_of(case, point)
    except MissingError:
        registration, remark = None, "not registered"
    if look.warp == Warp.NATIVE or not may_warp:
        registration = None
    frame = first if registration else point
    waiting: list[str] = []
    errors: list[CaselightError] = []

    def layer(series: Series | None, point_map: PointMap | None = None) -> Layer | None:
        if series is None:
            return None
        try:
            volume = results.get(volume_task(series))
        except PendingError as pending:
            waiting.append(f"{pending}…")
        except CaselightError as error:
            errors.append(error)
        else:
            return Layer(volume, view.window_for(series, volume), point_map)
        return None

    anatomy, pet, grid = case.anatomy(frame), case.pet(point), contouring_grid(case, frame)
    to_pet: PointMap | None = registration.to_moving if registration else None
    if pet is None and point.fused_id and not registration:
        try:
            if fused := fused_pet(case, point):
                pet, to_pet, remark = fused.series, fused.passage, f"PET of {fused.time_point.name}"
        except MissingError:
            remark = "PET not registered"
    measured = Scene(grid, layer(anatomy), layer(pet, to_pet))
    structures = [s for s in case.structures_at(point) if s.visible]
    if registration:
        remark, native, structures = f"warped onto {first.name}", structures, []
        for structure in native:
            with suppress(PendingError, CaselightError):
                region = results.get(warped_region_task(structure.region, registration, grid))
                structures.append(replace(structure, region=region))
    shown = _narrowed(measured, look.images)
    if registration and look.warp != Warp.FUSED:
        fixed, moving = matching_series(case, point)
        layers = layer(fixed), layer(moving, registration.to_moving)
        shown = _check_scene(look, results, grid, registration, *layers) or shown
        shown = replace(shown, box=registration.box)
        remark = _KEYS.get(look.warp, remark).format(first=first.name, later=point.name)
        if look.warp == Warp.FLICKER and not look.flicker_shows_later:
            remark = f"showing {first.name}"
    facts = point.name, date_text(point.acquired)
    remarks = remark, "Synthetic" if case.is_synthetic else ""
    return Content(
        point,
        frame,
        "\n".join(filter(None, (" · ".join(filter(None, facts)), *remarks))),
        measured,
        shown,
        anatomy,
        pet,
        tuple(structures),
        linked_point(case, at.point_mm, at.time_point, frame),
        "The images cannot be read." if errors else next(iter(waiting), ""),
        tuple(errors),
    )


def _check_scene(
    look: Look,
    results: Results,
    grid: Grid,
    registration: Registration,
    fixed: Layer | None,
    moving: Layer | None,
) -> Scene | None:
    if not (fixed and moving):
        return None
    match look.warp:
        case Warp.CHECKERBOARD:
            return Checkerboard(grid, fixed, other=moving)
        case Warp.COLOURS:
            return ColourOverlay(grid, fixed, other=moving)
        case Warp.FLICKER:
            return Scene(grid, moving if look.flicker_shows_later else fixed)
        case Warp.GRID:
            return DeformationGrid(grid, moving, registration=registration)
    with suppress(PendingError, CaselightError):
        jacobian = results.get(jacobian_task(registration, grid))
        return JacobianMap(grid, fixed, other=Layer(jacobian, JACOBIAN_WINDOW))
    return None


def _narrowed(scene: Scene, images: Images) -> Scene:
    if images == Images.ANATOMY and scene.anatomy:
        return replace(scene, pet=None)
    return replace(scene, anatomy=None) if images == Images.PET and scene.pet else scene
