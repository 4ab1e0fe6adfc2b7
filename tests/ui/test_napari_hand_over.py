"""“Open in napari”, with napari's real window."""

import socket

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.review.aligning import contouring_grid
from caselight.ui.hand_over.return_panel import ReturnPanel
from tests.pathology.made_slides import tissue, write_slide
from tests.ui.studies import HOT_MM, HOT_SUV, POSITIONS, write_study


@pytest.fixture
def open_in_napari(user, monkeypatch):
    from napari import Viewer, current_viewer
    from napari.settings import get_settings

    # With no file, the tests leave the user's own napari settings alone.
    monkeypatch.setattr(get_settings(), "config_path", None)
    connections = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *asked, **_: connections.append(asked) or [])

    def hand_over():
        user.choose("File", "Open in napari")
        user.settle()
        assert current_viewer(), user.notice
        return current_viewer()

    yield hand_over
    Viewer.close_all()
    user.pause()
    assert connections == []


def send(user):
    panel = next(
        w for w in QApplication.allWidgets() if isinstance(w, ReturnPanel) and w.isVisible()
    )
    user.click_button("Send to Caselight", panel)
    user.settle()
    return panel.message.text()


def test_scans_go_out_and_labels_come_back(user, open_in_napari, tmp_path):
    user.drop(write_study(tmp_path / "a", orientation=POSITIONS["feet first prone"]))
    user.settle()
    point, document = user.case.timeline[0], user.workbench.document
    grid = contouring_grid(user.case, point)
    seed = Region.from_mask(grid, np.ones((1, 1, 1), bool), grid.voxel_at(HOT_MM))
    tumour = Structure("GTVp", seed, Role.PRIMARY, time_point_id=point.id, approved=True)
    user.workbench.edit("drawing", user.case.put(tumour))
    user.workbench.reveal_requested.emit(tumour)
    user.press("2")
    viewer = open_in_napari()
    user.screenshot("napari-scans")
    ct, pet, gtv = viewer.layers
    assert list(ct.contrast_limits) == [-1350, 150]
    assert viewer.dims.point == pytest.approx(HOT_MM[::-1])
    assert pet.get_value(HOT_MM[::-1], world=True) == pytest.approx(HOT_SUV, rel=1e-3)
    steps = len(document.past)

    assert "already has" in send(user)
    assert len(document.past) == steps

    gtv.data = (pet.data > 4).astype(np.uint8)
    assert "as “GTVp”" in send(user)
    (grown,) = user.case.structures
    assert (grown.id, grown.approved, grown.region.grid) == (tumour.id, False, grid)
    assert grown.region.voxel_count == 27
    assert grown.region.centroid_mm == pytest.approx(HOT_MM)
    assert len(document.past) == steps + 1

    # As a plugin would: an array like its input, with no scale or position.
    found = np.zeros(ct.data.shape, np.int32)
    found[0, 0, :2], found[-1, -1, -1] = 7, 300
    viewer.add_labels(found, name="Found")
    assert "2 structures" in send(user)
    _, first, second = user.case.structures
    assert (first.name, first.role, second.name) == ("Found 7", Role.OTHER, "Found 300")
    assert first.region.centroid_mm == pytest.approx((-44, -46, -46))
    assert second.region.centroid_mm == pytest.approx((46, 46, 46))
    user.focus()
    user.press("Ctrl+Z")
    assert user.case.structures == (grown,)

    viewer.layers.selection.active = ct
    assert "Select one Labels layer" in send(user)

    user.focus()
    user.press("Ctrl+W")
    user.drop(write_study(tmp_path / "b", "20240601", PatientID="B", PatientName="B"))
    user.settle()
    viewer.layers.selection.active = gtv
    assert "is not open" in send(user)
    assert user.case.time_points
    assert not user.case.structures


def test_a_slide_goes_out_at_the_same_place(user, open_in_napari, tmp_path):
    user.drop(write_slide(tmp_path / "core.tiff", tissue(1100, 2300), mpp=0.5))
    user.settle()
    pane = user.panel("Slides").stage.active
    user.wheel(pane, 4, pane.rect().center() * 0.8)
    user.settle()
    viewer = open_in_napari()
    user.screenshot("napari-slide")
    camera = viewer.scene.camera
    assert viewer.layers["core"].multiscale
    assert camera.center[1:] == pytest.approx((pane.centre.y() / 2, pane.centre.x() / 2))
    assert camera.zoom == pytest.approx(2 * pane.zoom)

    title = viewer.title
    next(w for w in QApplication.topLevelWidgets() if w.windowTitle() == title).close()
    user.pause()
    user.pause()
    assert len(viewer.layers) == 0
    assert title not in [window.windowTitle() for window in QApplication.topLevelWidgets()]
    assert user.window.isVisible()
