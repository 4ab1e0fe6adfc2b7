"""The PET/CT workspace, judged by the pixels on the screen."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from caselight.rendering.planes import Orientation
from caselight.ui.tools.ruler import Ruler
from tests.ui.studies import HOT_MM, POSITIONS, write_study

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def pixels_of(pane):
    image = pane.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    image = image.scaled(pane.size())
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4).astype(int)


def spot_in(pane, is_spot):
    """The middle of the largest patch of pixels that pass."""
    from scipy import ndimage

    labels, _ = ndimage.label(is_spot(pixels_of(pane)))
    y, x = ndimage.center_of_mass(labels == np.bincount(labels[labels > 0]).argmax())
    return QPointF(x + 0.5, y + 0.5)


def is_yellow(rgba):
    return (rgba[..., 0] > 220) & (rgba[..., 1] > 220) & (rgba[..., 2] < 200)


def is_black(rgba):
    return rgba[..., :3].max(-1) < 20


def open_study(user, folder):
    user.drop(folder)
    user.wait_until(lambda: user.case.time_points)
    user.settle()
    return user.window.workspaces[0]


@pytest.mark.parametrize(
    ("position", "canvas"),
    list(zip(POSITIONS, ["napari", "qt"] * 2, strict=True)),
    indirect=["canvas"],
)
def test_the_patients_left_is_on_the_right_however_they_lay(user, tmp_path, position):
    open_study(user, write_study(tmp_path, orientation=POSITIONS[position]))
    mip = user.pane(None)
    in_mip = spot_in(mip, is_black)
    assert in_mip.x() > mip.width() / 2 and in_mip.y() < mip.height() / 2
    user.click(mip, in_mip)
    user.settle()
    left, back, head = HOT_MM
    for orientation, letters, offset_mm in (
        (Orientation.AXIAL, "RLAP", (left, back)),
        (Orientation.CORONAL, "RLSI", (left, -head)),
        (Orientation.SAGITTAL, "APSI", (back, -head)),
    ):
        pane = user.pane(orientation)
        seen = (spot_in(pane, is_yellow) - QPointF(pane.width(), pane.height()) / 2) / pane.zoom
        assert seen.toTuple() == pytest.approx(offset_mm, abs=1)
        assert "".join(pane.plane.letters) == letters


@pytest.mark.parametrize("canvas", ["napari", "qt"], indirect=True)
def test_a_workstations_habits(user, tmp_path):
    workspace = open_study(user, write_study(tmp_path))
    axial, coronal = user.pane(), user.pane(Orientation.CORONAL)
    user.click(axial, axial.screen_position(HOT_MM))
    user.click(coronal, coronal.screen_position(HOT_MM))
    user.settle()
    user.hover(axial, axial.screen_position(HOT_MM))
    assert user.window.status.readout.text().endswith("S 30.0 mm  ·  900 HU  ·  SUV 8.00")

    user.wheel(axial, 2)
    user.click(axial, button=Qt.MouseButton.MiddleButton)
    user.press("Down")
    assert axial.plane.depth_mm == pytest.approx(34)

    user.press("2")
    assert (axial.scene.anatomy.window.width, axial.scene.anatomy.window.level) == (1500, -600)
    user.drag(axial, [QPointF(100, 100), QPointF(160, 130)], modifiers=SHIFT)
    assert axial.scene.anatomy.window.width > 1500 and axial.scene.anatomy.window.level > -600
    user.drag(user.pane(None), [QPointF(100, 100), QPointF(100, 180)], modifiers=SHIFT)
    assert axial.scene.pet.window.high > 5

    anchor, zoom = axial.screen_position(HOT_MM), axial.zoom
    user.wheel(axial, 2, anchor, CONTROL)
    assert axial.zoom > zoom
    assert (axial.screen_position(HOT_MM) - anchor).manhattanLength() < 1.5
    user.drag(axial, [QPointF(100, 100), QPointF(70, 120)], Qt.MouseButton.MiddleButton)
    assert (axial.screen_position(HOT_MM) - anchor).toTuple() == pytest.approx((-30, 20), abs=1.5)

    user.press("F", "R")
    user.drag(axial, [axial.screen_position(end) for end in ((-20, -10, 34), (10, 30, 34))])
    ruler = next(tool for tool in workspace.tools.tools if isinstance(tool, Ruler))
    assert ruler.lines[0].length_mm == pytest.approx(50, abs=0.5)

    marked = pixels_of(axial)
    QTest.keyPress(user.window.windowHandle(), Qt.Key.Key_H)
    user.settle()
    assert (pixels_of(axial) != marked).any()
    QTest.keyRelease(user.window.windowHandle(), Qt.Key.Key_H)
    user.settle()
    assert (pixels_of(axial) == marked).all()

    user.press("V")
    user.double_click(axial)
    assert axial.size() == workspace.panes.size() and not coronal.isVisible()
    user.double_click(axial)
    assert coronal.isVisible()

    user.wheel(user.pane(None), 18)
    user.settle()
    assert spot_in(user.pane(None), is_black).x() < user.pane(None).width() / 2


def test_time_points_side_by_side_share_a_crosshair_a_zoom_and_a_scale(user, tmp_path):
    write_study(tmp_path / "a", "20240601")
    write_study(tmp_path / "b", "20240301")
    workspace = open_study(user, tmp_path)
    user.press("F7")
    user.settle()
    first, later = user.pane(column=0), user.pane(column=1)
    assert [pane.content.time_point.acquired.month for pane in (first, later)] == [3, 6]
    assert "not registered" in later.content.caption
    user.wheel(later, 3)
    user.wheel(later, 1, modifiers=CONTROL)
    workspace.controls.pet_top.setValue(12)
    user.settle()
    assert first.plane == later.plane and first.zoom == later.zoom
    assert first.scene.pet.window.high == later.scene.pet.window.high == 12
