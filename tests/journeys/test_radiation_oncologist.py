"""A radiation oncologist's working day, on the synthetic anal cancer whose truth is known."""

import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from pytest import approx
from scipy.ndimage import distance_transform_edt

from caselight.cases.file import read_case
from caselight.contours.edits import intersect
from caselight.contours.exchange import read_structures
from caselight.contours.mapping import onto_grid
from caselight.review.demo import demo_case
from tests.ui.contouring import (
    accept,
    cells,
    circle,
    click_at,
    click_in_mip,
    click_row,
    drag_along,
    enter,
    export,
    go_to,
    menu,
    name_file,
    named,
    options,
    verdicts,
)


@pytest.fixture
def truth(demo_folder):
    """The demo case, whose structures are the shapes that its images were made from."""
    return read_case(demo_case("anal", demo_folder))


def test_a_working_day(user, truth, demo_folder, tmp_path):
    open_the_export(user, demo_folder / "anal-images")
    threshold_the_tumour(user, truth)
    contour_the_node(user, truth)
    add_a_margin(user)
    register_carry_and_redraw(user, truth)
    read_the_changes(user, truth)
    survive_a_power_cut(user)
    export_for_planning(user, tmp_path)
    write_the_report(user, tmp_path / "board.pdf")


def true_region(truth, name, scan=0):
    return next(s.region for s in truth.structures_at(truth.timeline[scan]) if s.name == name)


def dice(drawn, true):
    drawn = onto_grid(drawn, true.grid)
    return 2 * intersect(drawn, true).voxel_count / (drawn.voxel_count + true.voxel_count)


def open_the_export(user, folder):
    user.drop(folder)
    user.wait_until(lambda: len(user.case.timeline) == 3)
    user.settle()
    assert [point.acquired.month for point in user.case.timeline] == [3, 4, 7]
    assert all(
        user.case.pet(p).attenuation_corrected and user.case.anatomy(p) for p in user.case.timeline
    )
    user.click_button("Name Pre, Mid, Post")
    click_row(user, user.case.timeline[0], "Pre")


def threshold_the_tumour(user, truth):
    tumour = true_region(truth, "GTVp")
    click_in_mip(user, tumour.centroid_mm)
    seed_mm = user.pane().content.crosshair_mm
    assert tumour.holds(seed_mm)
    user.press("T")
    click_at(user, seed_mm)
    clean = named(user, "GTVp").region
    assert dice(clean, tumour) > 0.85

    # A careless click takes the bladder too. Its top comes off with the eraser, and then the rest.
    bladder_mm = hottest_mm(user, above_mm=tumour.mask_grid.box.high_mm[2], below_mm=100)
    go_to(user, bladder_mm)
    user.press("T")
    click_at(user, bladder_mm)
    with_bladder = named(user, "GTVp").region
    assert with_bladder.volume_ml > clean.volume_ml + 50
    user.press("E")
    enter(user, options(user).diameter_mm, 40)
    user.click(options(user).sphere)
    drag_along(user, np.add(bladder_mm, [(-10, 0, 0), (10, 0, 0)]))
    assert not named(user, "GTVp").region.holds(bladder_mm)
    assert named(user, "GTVp").region.volume_ml < with_bladder.volume_ml - 15
    user.screenshot("day-1-eraser")
    user.press("Ctrl+Z", "X")
    click_at(user, bladder_mm)
    assert named(user, "GTVp").region == clean


def hottest_mm(user, above_mm, below_mm):
    pet = user.pane().content.measured.pet.volume
    heights = pet.grid.to_patient([(z, 0, 0) for z in range(pet.grid.shape[0])])[:, 2]
    is_near = (heights > above_mm + 15) & (heights < above_mm + below_mm)
    hot = np.argwhere((pet.voxels > 0.6 * pet.voxels[is_near].max()) & is_near[:, None, None])
    return tuple(pet.grid.to_patient(hot.mean(0).round()))


def contour_the_node(user, truth):
    node = true_region(truth, "GTVn1")
    user.click(user.panel("Case").add)
    menu(user, "Node")
    slices = list(range(1, len(node.mask) - 1, 3))
    outlines = [np.argwhere(node.mask[z : z + 1]) + np.array((z, 0, 0)) for z in slices]
    centres = [node.mask_grid.to_patient(outline.mean(0)) for outline in outlines]
    go_to(user, centres[0])
    pane = user.pane()
    user.wheel(pane, 9, pane.screen_position(centres[0]), Qt.KeyboardModifier.ControlModifier)
    user.press("P")
    for centre, outline in zip(centres, outlines, strict=True):
        if step := round((centre[2] - pane.content.crosshair_mm[2]) / pane.plane.thickness_mm):
            user.wheel(pane, step)
            user.settle()
        area_mm2 = len(outline) * np.prod(node.grid.spacing_mm[1:])
        drag_along(user, circle(centre, np.sqrt(area_mm2 / np.pi), count=16))
    drawn = named(user, "GTVn1").region
    assert np.count_nonzero(drawn.mask.any((1, 2))) == len(slices) > 2
    user.press("I")
    user.settle()
    assert dice(drawn, node) < 0.6 and dice(named(user, "GTVn1").region, node) > 0.85
    user.screenshot("day-2-node")
    user.press("F")


def add_a_margin(user):
    user.when_asked(lambda dialog: accept(user, dialog))
    menu(user, "Contour", "Margin…")
    inner, outer = (named(user, name).region.mask_grid.box for name in ("GTVn1", "CTVn1"))
    half_voxel_mm = max(named(user, "CTVn1").region.grid.spacing_mm) / 2
    assert np.subtract(outer.high_mm, inner.high_mm) == approx([5] * 3, abs=half_voxel_mm)
    assert np.subtract(inner.low_mm, outer.low_mm) == approx([5] * 3, abs=half_voxel_mm)


def register_carry_and_redraw(user, truth):
    user.panel("Registration")
    user.click_button("Register all")
    user.settle()
    risk = user.panel("Risk")
    user.click(risk.diagnosis)
    menu(user, "anal")
    for scan, point in enumerate(user.case.timeline[1:], 1):
        click_row(user, point, point.name)
        checks = user.panel("Registration")
        user.settle()
        assert user.case.alignment(point).registration.box and checks.figures.checks
        user.click_button("Approve")
        user.click_button("Carry the contours forward")
        user.settle()
        for name in ("GTVn1", "GTVp"):
            click_row(user, point, name)
            true = true_region(truth, name, scan)
            assert named(user, name).propagated and named(user, name).region.holds(core_mm(true))
            if (point.name, name) == ("Post", "GTVp"):
                redraw_what_trimming_leaves_a_copy(user, risk, true)
            go_to(user, core_mm(true))
            user.press("T")
            click_at(user, core_mm(true))
            assert not named(user, name).propagated, (point.name, user.notice)
            assert named(user, name).region.holds(core_mm(true))


def core_mm(region):
    depth = distance_transform_edt(np.pad(region.mask, 1), region.grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    return tuple(region.mask_grid.to_patient(np.unravel_index(depth.argmax(), depth.shape)))


def redraw_what_trimming_leaves_a_copy(user, risk, true):
    go_to(user, core_mm(true))
    user.press("E")
    enter(user, options(user).diameter_mm, 8)
    click_at(user, core_mm(true))
    assert named(user, "GTVp").propagated and "carried over" in risk.scores["serial-pet"].reason
    user.screenshot("day-3-copy")
    user.click_button("Clear and redraw")
    user.settle()
    click_at(user, core_mm(true))
    user.screenshot("day-4-redrawing")
    assert not named(user, "GTVp").propagated and named(user, "GTVp").region.volume_ml < 1
    user.press("Esc")


def read_the_changes(user, truth):
    *volumes, change = map(float, cells(user, "Volume"))
    true_ml = [true_region(truth, "GTVp", scan).volume_ml for scan in range(3)]
    assert volumes[:2] == approx(true_ml[:2], rel=0.3) and volumes[2] < volumes[1]
    assert change == approx(100 * (volumes[2] / volumes[0] - 1), abs=1)
    *maxima, _ = map(float, cells(user, "SUVmax"))
    assert maxima == approx([15.5, 9.5, 5.5], rel=0.3)
    user.screenshot("day-5-measurements")

    risk = user.panel("Risk")
    before = risk.scores["serial-pet"].values["roundness_change"]
    user.press("B")
    start = np.array(user.pane().content.crosshair_mm)
    drag_along(user, [start, start + np.array((40, 0, 0))])
    assert risk.scores["serial-pet"].values["roundness_change"] < before - 0.02
    assert float(cells(user, "Volume")[2]) > volumes[2] + 0.5
    user.press("Ctrl+Z")
    user.settle()
    assert risk.scores["serial-pet"].values["roundness_change"] == before
    assert verdicts(user) == {"PERCIST": None, "EORTC": "PMR"}


def survive_a_power_cut(user):
    """The file as it lies on the disk at this moment, with nothing closed or flushed."""
    before, path = user.case, user.workbench.document.path
    user.drop(shutil.copy(path, path.with_name("after the cut.caselight")))
    user.wait_until(lambda: user.workbench.document.path != path)
    user.settle()
    assert user.case == before


def export_for_planning(user, tmp_path):
    pre = user.case.timeline[0]
    click_row(user, pre, "GTVp", "Approved")
    assert export(user, tmp_path / "plan.dcm", "Pre: CT") == "Not yet approved: GTVn1, CTVn1."
    ct = user.case.anatomy(pre)
    read = {s.name: s.region for s in read_structures(tmp_path / "plan.dcm", ct.grid, ct.uid)}
    assert read == {s.name: onto_grid(s.region, ct.grid) for s in user.case.structures_at(pre)}


def write_the_report(user, path):
    user.focus()
    name_file(user, path)
    user.choose("File", "Write a report…")
    user.settle()
    assert user.notice.startswith("Wrote board.pdf.") and path.read_bytes().startswith(b"%PDF")
