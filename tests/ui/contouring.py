"""A small PET/CT of balls with known sizes, and the gestures that the contouring tests share."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QLineEdit

from caselight.rendering.planes import Orientation
from caselight.ui.dialogs.structure_export import ExportForm
from tests.imaging.scanner import PLAIN_FACTOR, make_pet, make_slices, save

# Centre, radius in mm, HU and SUV. Every centre is that of a voxel of both images.
TUMOUR = (22, 22, 2), 12, 60, 10
NODE = (-30, 26, 2), 8, 60, 6
BLADDER = (-2, -26, 2), 14, 10, 12
BONE = (38, -26, 2), 8, 800, 1
LIVER = (-22, -6, 38), 22, 120, 2
BALLS = TUMOUR, NODE, BLADDER, BONE, LIVER


def ball_ml(radius_mm):
    return 4 / 3 * np.pi * radius_mm**3 / 1000


def write_balls(folder, day="20240301", balls=BALLS, shift_mm=(0, 0, 0), tracer="FDG"):
    """With no tracer it is a CT alone, as for planning."""

    def image(steps_mm, column, inside, outside):
        z, y, x = (np.arange(-62, 63, step) for step in steps_mm)
        points = np.stack(np.meshgrid(z, y, x, indexing="ij")[::-1], -1)
        values = np.where(np.linalg.norm(points / (1, 0.9, 1.6), axis=-1) < 58, inside, outside)
        for ball in balls:
            is_in = np.linalg.norm(points - ball[0], axis=-1) <= ball[1]
            values = np.where(is_in, ball[column], values)
        return values, {
            "positions": points[:, 0, 0] + shift_mm,
            "PixelSpacing": list(steps_mm[1:]),
            "SliceThickness": steps_mm[0],
            "SeriesDate": day,
            "AcquisitionDate": day,
            "StudyInstanceUID": f"1.2.3.{day}",
            "FrameOfReferenceUID": f"1.2.4.{day}",
        }

    hu, tags = image((2, 1, 1), 2, -80, -1000)
    save(make_slices(hu.astype(np.int16), **tags), folder / "ct")
    if tracer is not None:
        suv, tags = image((4, 4, 4), 3, 0.5, 0)
        counts = (suv / PLAIN_FACTOR).round().astype(np.int16)
        save(make_pet(counts, drug={"Radiopharmaceutical": tracer}, **tags), folder / "pet")
    return folder


def opened(user, *folders):
    user.drop(*folders)
    user.wait_until(lambda: len(user.case.timeline) == len(folders))
    user.settle()


def go_to(user, point_mm):
    """Bring the three planes through a point, with the pointer."""
    user.press("V")
    for orientation in (Orientation.CORONAL, Orientation.AXIAL):
        user.settle()
        click_at(user, point_mm, orientation)


def click_at(user, point_mm, orientation=Orientation.AXIAL, **how):
    pane = user.pane(orientation)
    user.click(pane, pane.screen_position(point_mm), **how)
    user.settle()


def drag_along(user, points_mm, orientation=Orientation.AXIAL):
    pane = user.pane(orientation)
    user.drag(pane, [pane.screen_position(point) for point in points_mm])
    user.settle()


def click_in_mip(user, point_mm):
    mip = user.pane(None)
    user.click(mip, QPoint(*mip.to_screen(np.array(point_mm)).round().astype(int).tolist()))
    user.settle()


def circle(centre_mm, radius_mm, count=24):
    angles = np.linspace(0, 2 * np.pi, count)
    return [np.add(centre_mm, (radius_mm * np.cos(a), radius_mm * np.sin(a), 0)) for a in angles]


def pick(user, box, text):
    """From a drop-down list."""
    user.click(box)
    downs = [Qt.Key.Key_Down] * box.findText(text, Qt.MatchFlag.MatchStartsWith)
    for key in (Qt.Key.Key_Home, *downs, Qt.Key.Key_Return):
        QTest.keyClick(box.view(), key)
    user.pause()
    assert box.currentText().startswith(text)
    user.focus(box.window())


def enter(user, box, value):
    user.click(box, QPoint(12, box.height() // 2))
    user.press("Ctrl+A")
    user.type(str(value))
    user.press("Tab")


def menu(user, *titles):
    user.choose(*titles)
    user.focus()
    user.settle()


def click_row(user, point, text, *entries):
    """Click a row of the Case panel or, given entries, choose them from its menu."""
    panel = user.panel("Case")
    user.settle()
    item = panel.items[point.id]
    children = map(item.child, range(item.childCount()))
    item = next(row for row in (item, *children) if row.text(0).startswith(text))
    spot = panel.tree.visualItemRect(item).center() + QPoint(30, 0)
    if entries:
        panel.tree.customContextMenuRequested.emit(spot)
        user.pause()
        menu(user, *entries)
    else:
        user.click(panel.tree.viewport(), spot)
        user.settle()


def accept(user, dialog):
    user.click(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))


def name_file(user, path):
    """Answer the next file dialog."""

    def answer(dialog):
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)

    user.when_asked(answer)


def cells(user, label):
    """A row of the Measurements panel."""
    table = user.panel("Measurements").table
    user.settle()
    row = next(item for quantity, item in table.rows.items() if quantity.label == label)
    return [row.text(place).replace("−", "-") for place in range(1, table.columnCount())]


def named(user, name, point=None):
    here = user.case.structures_at(point or user.workbench.time_point)
    return next(structure for structure in here if structure.name == name)


def steps(user):
    return len(user.workbench.document.past)


def export(user, path, series):
    warnings = []

    def fill_in(dialog):
        form = dialog.findChild(ExportForm)
        pick(user, form.series, series)
        warnings.append(form.warning.text())
        user.screenshot("contouring-export")
        accept(user, dialog)
        name_file(user, path)

    user.when_asked(fill_in)
    menu(user, "File", "Export contours…")
    assert path.exists(), user.notice
    return warnings[0]


def verdicts(user):
    panel = user.panel("Measurements")
    user.click_button("Response")
    user.settle()
    return {found.criteria.split()[0]: found.category for found in panel.response.shown}


def options(user):
    return user.window.workspaces[0].tools.current.options
