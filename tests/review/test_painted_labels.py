from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import caselight
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import as_vector
from caselight.rendering.napari_layers import structure_layers
from caselight.review.painted_labels import PaintedLayer, painted_regions, with_painted
from caselight.runtime.errors import InputError
from tests.ui.studies import write_study


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return caselight.build_case(write_study(tmp_path_factory.mktemp("study")))


def block(grid, side):
    return Region.from_mask(grid, np.ones((side,) * 3, bool), (8, 8, 8))


def tumour_in(case, grid=None, **state):
    region = block(grid or case.series[0].grid, 4)
    return Structure("GTVp", region, Role.PRIMARY, time_point_id=case.timeline[0].id, **state)


def as_layer(structure):
    ((labels, options, _),) = structure_layers([structure])
    to_world = np.diag([*options["scale"], 1.0])
    to_world[:3, 3] = options["translate"]
    return PaintedLayer(structure.name, labels, to_world)


@pytest.mark.parametrize("change", ["locked", "redrawn"])
def test_a_structure_that_was_locked_or_redrawn_meanwhile_is_kept(case, change):
    sent, grid = tumour_in(case), case.series[0].grid
    now = replace(sent, locked=True) if change == "locked" else replace(sent, region=block(grid, 2))
    after, _ = with_painted(case.put(now), case.timeline[0], "GTVp", {1: block(grid, 5)}, {1: sent})
    kept, added = after.structures
    assert kept == now
    assert (added.name, added.role, added.region) == ("GTVp (2)", Role.OTHER, block(grid, 5))


def test_an_oblique_structure_that_comes_back_untouched_is_not_resampled(case):
    axes = tuple(map(as_vector, Rotation.from_euler("z", 20, degrees=True).as_matrix()))
    grid = replace(case.series[0].grid, axes=axes)
    sent = tumour_in(case, grid, approved=True)
    regions = painted_regions(as_layer(sent), [grid])
    after, _ = with_painted(case.put(sent), case.timeline[0], "GTVp", regions, {1: sent})
    assert after.structures == (sent,)


@pytest.mark.parametrize(
    ("labels", "shift_mm", "cause"),
    [
        (np.zeros((4, 4, 4), int), 0, "is empty"),
        (np.ones((4, 4), int), 0, "2 dimensions"),
        (np.ones((4, 4, 4), int), 900, "outside the scans"),
        (np.arange(216).reshape(6, 6, 6), 0, "215 labels"),
    ],
)
def test_a_layer_that_is_no_structure_is_refused(case, labels, shift_mm, cause):
    to_world = np.eye(4)
    to_world[0, 3] = shift_mm
    with pytest.raises(InputError, match=cause):
        painted_regions(PaintedLayer("Found", labels, to_world), [case.series[0].grid])
