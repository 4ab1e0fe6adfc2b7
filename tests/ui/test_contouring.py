"""The drawing tools, by mouse and keyboard, on balls whose sizes are known."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QToolButton
from pytest import approx

from caselight.contours.brush import stroke
from caselight.contours.cleanup import parts
from caselight.contours.edits import subtract, union
from caselight.contours.structure import Role, Structure
from caselight.rendering.planes import Orientation
from caselight.review.importing import Imported, with_contours
from caselight.review.structuring import refined
from caselight.ui.panels.case_tree.menus import rename_subject
from tests.ui.contouring import (
    BLADDER,
    BONE,
    NODE,
    TUMOUR,
    accept,
    ball_ml,
    circle,
    click_at,
    click_in_mip,
    click_row,
    drag_along,
    enter,
    go_to,
    menu,
    named,
    opened,
    options,
    pick,
    steps,
    write_balls,
)

SLICE_MM = 2


def area_mm2(user):
    return user.workbench.structure.region.volume_ml * 1000 / SLICE_MM


def test_brush_eraser_and_polygon(user, tmp_path):
    opened(user, write_balls(tmp_path))
    go_to(user, TUMOUR[0])
    start = steps(user)

    user.press("E")
    drag_along(user, [(0, 0, 2), (20, 0, 2)])
    assert not user.case.structures and steps(user) == start

    # A size set on the eraser is the brush's too, and two events leave no gap between them.
    enter(user, options(user).diameter_mm, 12)
    user.click(user.pane(), user.pane().screen_position((0, 0, 2)))
    user.press("B")
    drag_along(user, [(-20, 0, 2), (20, 0, 2)])
    assert area_mm2(user) == approx(40 * 12 + np.pi * 6**2, rel=0.07)
    user.press("[", "[")
    drag_along(user, [(-10, 0, 2), (10, 0, 2)])
    user.press("E")
    drag_along(user, [(-10, 40, 2), (10, 40, 2)])
    assert steps(user) == start + 1
    drag_along(user, [(0, -20, 2), (0, 20, 2)])
    assert len(parts(user.workbench.structure.region)) == 2

    menu(user, "Contour", "Locked")
    locked = user.case
    drag_along(user, [(-20, 0, 2), (20, 0, 2)])
    assert user.case == locked and "locked" in user.notice
    menu(user, "Contour", "Locked")
    menu(user, "Contour", "Clear")

    user.press("B")
    enter(user, options(user).diameter_mm, 40)
    pick(user, options(user).limit, "HU range")
    for end, value in zip(options(user).ranges["HU range"], (300, 2000), strict=True):
        enter(user, end, value)
    user.click(options(user).sphere)
    click_at(user, BONE[0])
    assert user.workbench.structure.region.volume_ml == approx(ball_ml(BONE[1]), rel=0.05)
    user.screenshot("contouring-brush")
    menu(user, "Contour", "Clear")

    user.press("P")
    for corner in ((-20, -10, 2), (20, -10, 2), (40, 40, 2)):
        click_at(user, corner)
    user.press("Backspace")
    for corner in ((20, 10, 2), (-20, 10, 2)):
        click_at(user, corner)
    user.screenshot("contouring-polygon")
    user.press("Return")
    assert area_mm2(user) == approx(40 * 20, rel=0.06)
    whole = user.workbench.structure.region
    pick(user, options(user).mode, "Cut out")
    drag_along(user, circle((0, 0, 2), 7))
    assert whole.volume_ml * 1000 / SLICE_MM - area_mm2(user) == approx(np.pi * 7**2, rel=0.1)
    menu(user, "Contour", "Fill holes in each slice")
    assert user.workbench.structure.region == whole
    before = steps(user)
    menu(user, "Contour", "Keep the largest part")
    assert steps(user) == before and "unchanged" in user.notice

    toolbar = user.window.workspaces[0].toolbar
    for key in "BPTAX":
        user.press(key)
        user.settle()
        assert toolbar.sizeHint().width() <= 1366, key
        assert not toolbar.findChild(QToolButton, "qt_toolbar_ext_button").isVisible(), key


def test_thresholds_keep_other_parts_and_stay_inside_their_limit(user, tmp_path):
    opened(user, write_balls(tmp_path))
    go_to(user, TUMOUR[0])
    user.press("T")
    user.hover(user.pane(), user.pane().screen_position(NODE[0]))
    user.settle()
    assert float(options(user).preview.text().split()[0]) == approx(ball_ml(NODE[1]), rel=0.1)
    assert not user.case.structures

    for ball in (TUMOUR, BLADDER, NODE):
        click_at(user, ball[0])
    three = user.workbench.structure.region
    assert three.volume_ml == approx(sum(ball_ml(b[1]) for b in (TUMOUR, BLADDER, NODE)), rel=0.1)
    user.press("X")
    click_in_mip(user, BLADDER[0])
    two = user.workbench.structure.region
    assert [two.holds(ball[0]) for ball in (TUMOUR, BLADDER, NODE)] == [True, False, True]

    # Again inside a box that ends at the tumour's middle: that part alone is replaced.
    go_to(user, TUMOUR[0])
    user.press("T")
    drag_along(user, [(24, 0, 2), (35, 20, 2), (50, 44, 2)])
    assert user.workbench.structure.region == two
    click_at(user, (28, 22, 2))
    user.screenshot("contouring-threshold")
    cut = user.workbench.structure.region
    assert [cut.holds(p) for p in ((30, 22, 2), (18, 22, 2), NODE[0])] == [True, False, True]
    drag_along(user, [(24, 22, 0), (35, 22, 2), (50, 22, 4)], Orientation.CORONAL)
    click_at(user, (28, 22, 2))
    assert user.workbench.structure.region.holds((30, 22, 2))
    assert not user.workbench.structure.region.holds((26, 22, 6))
    user.press("Esc")
    click_at(user, TUMOUR[0], modifiers=Qt.KeyboardModifier.ControlModifier)
    assert user.workbench.structure.region == two

    user.click(user.window.workspaces[0].tools.target)
    menu(user, "New node")
    pick(user, options(user).kind, "Fixed SUV")
    enter(user, options(user).suv, 0.2)
    pick(user, options(user).inside, "Inside GTVp")
    click_at(user, NODE[0])
    assert named(user, "GTVn1").region == parts(two)[1]


def test_find_all_lesions_then_margins_combinations_and_surfaces(user, tmp_path):
    opened(user, write_balls(tmp_path))
    go_to(user, TUMOUR[0])
    user.press("A")
    user.settle()
    assert options(user).add.text() == "Add 3 as"
    click_in_mip(user, BLADDER[0])
    enter(user, options(user).suv, 3)
    user.settle()
    user.screenshot("contouring-find")
    user.click_button("Add 2 as")
    user.settle()
    tumour, node = user.case.structures
    assert {tumour.role, node.role} == {Role.METASTASIS}
    assert tumour.region.centroid_mm == approx(TUMOUR[0])
    assert node.region.centroid_mm == approx(NODE[0])
    user.press("A")
    user.settle()
    assert options(user).add.text() == "Add 1 as"
    user.press("V")

    def only_to_the_left(dialog):
        user.type("0")
        boxes = {box.accessibleName(): box for box in dialog.findChildren(QDoubleSpinBox)}
        enter(user, boxes["Left"], 10)
        user.screenshot("contouring-margin")
        accept(user, dialog)

    user.when_asked(only_to_the_left)
    menu(user, "Contour", "Margin…")
    margin = named(user, "CTV1").region
    grown, own = margin.mask_grid.box, refined(tumour.region, margin.grid).mask_grid.box
    assert np.subtract(grown.high_mm, own.high_mm) == approx((10, 0, 0), abs=1.01)
    assert grown.low_mm == approx(own.low_mm, abs=1.01)
    assert named(user, "GTV1") == tumour and named(user, "CTV1").role == Role.OTHER

    def subtract_the_tumour(dialog):
        assert dialog.findChildren(QComboBox)[1].currentText() == "GTV1"
        name = dialog.findChild(QLineEdit)
        enter(user, name, "gtv2")
        accept(user, dialog)
        user.when_asked(lambda again: (enter(user, name, "Rim"), accept(user, again)))

    user.when_asked(subtract_the_tumour)
    menu(user, "Contour", "Combine…")
    rim = named(user, "Rim").region
    assert rim.volume_ml == approx(margin.volume_ml - tumour.region.volume_ml)
    user.press("Ctrl+Z")

    click_row(user, user.workbench.time_point, "GTV2")
    user.press("F8")
    user.settle()
    user.screenshot("contouring-surfaces")
    surfaces = user.window.workspaces[0].surfaces
    assert column_of(surfaces, tumour) > surfaces.width() / 2 > column_of(surfaces, node)
    user.drag(surfaces, [QPoint(x, 100) for x in (20, 180, 334)])
    assert surfaces.plane.letters[:2] == ("L", "R")
    assert column_of(surfaces, node) > surfaces.width() / 2


def test_filling_smoothing_hiding_and_naming(user, tmp_path):
    opened(user, write_balls(tmp_path))
    point, centre = user.workbench.time_point, np.array(TUMOUR[0])
    grid = user.case.anatomy(point).grid
    ball, cavity = (stroke(grid, centre, centre, radius_mm) for radius_mm in (14, 4))
    above, aside = centre + np.array((0, 0, 30)), centre + np.array((22, 0, 0))
    shaft = stroke(grid, centre + np.array((8, 0, 0)), above + np.array((8, 0, 0)), 1.5)
    spike = stroke(grid, centre + np.array((12, 0, 0)), aside, 0.5)
    rough = union(subtract(subtract(ball, cavity), shaft), spike)
    twins = (Structure("GTV", region, time_point_id=point.id) for region in (rough, cavity))
    imported = Imported(tuple(twins))
    user.workbench.edit("importing", with_contours(user.case, imported))
    assert [s.name for s in user.case.structures] == ["GTV", "GTV^2"]
    assert with_contours(user.case, imported) is user.case

    click_row(user, point, "GTV")
    assert rough.holds(user.pane().content.crosshair_mm), "The crosshair avoids the hollow."
    menu(user, "Contour", "Fill cavities")
    assert named(user, "GTV").region == union(rough, cavity)
    menu(user, "Contour", "Fill holes in each slice")
    filled = named(user, "GTV").region
    assert filled.holds(centre + np.array((8, 0, 4))) and filled.holds(aside)
    menu(user, "Contour", "Smooth")
    smoothed = named(user, "GTV").region
    assert not smoothed.holds(aside) and smoothed.volume_ml == approx(filled.volume_ml, rel=0.01)
    user.hover(user.pane(), user.pane().screen_position(centre))
    assert user.window.status.readout.text().endswith("GTV, GTV^2")

    click_row(user, point, "GTV^2", "Show only this one")
    assert [s.name for s in user.pane().content.structures] == ["GTV^2"]
    rename_subject(user.workbench, named(user, "GTV^2"), "gtv")
    assert "Another structure is named gtv" in user.notice and named(user, "GTV^2")


def column_of(surfaces, structure):
    """Where on screen the structure's hue lies."""
    picture = surfaces.canvas.surface.grabFramebuffer().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(picture.constBits(), np.uint8).reshape(picture.height(), -1, 4)
    colours = pixels[..., 2::-1].astype(float)
    strengths = np.linalg.norm(colours, axis=-1)
    likeness = colours @ structure.colour / np.linalg.norm(structure.colour) / (strengths + 1e-9)
    return np.median(np.nonzero((likeness > 0.985) & (strengths > 60))[1])
