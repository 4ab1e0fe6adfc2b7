import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from caselight.review.synthetic.posture import Posture
from caselight.review.synthetic.scanner import CT_STEP, PET_STEP, Phantom, scan_grid
from caselight.review.synthetic.shapes import Beads, Loft, Part
from caselight.review.synthetic.tissues import TISSUES

CT_GRID = scan_grid(CT_STEP, (0, -150, -600), "")


def ball_phantom(posture):
    return Phantom([Part("node", (Beads.along([(40, -20, 60, 20)]),))], posture)


@given(st.floats(10, 80), st.floats(0.5, 5), st.sampled_from([1, -1]))
def test_a_wall_is_as_deep_as_asked_on_either_side_of_the_body(radius, wall, side):
    cylinder = Loft.from_ovals([(z, 90, 5, radius, radius, 30) for z in (0, 50)])
    cylinder = cylinder if side == 1 else cylinder.mirrored()
    cut, outlines = cylinder.sections(np.array([-1.0, 20.0, 51.0]), wall)
    assert cut.tolist() == [1]
    assert np.linalg.norm(outlines - (90 * side, 5), axis=-1) == approx(radius - wall)


def test_a_painted_ball_has_the_volume_of_a_ball_and_moves_with_the_patient():
    still = ball_phantom(Posture()).region(["node"], CT_GRID)
    moved = ball_phantom(Posture(shift_mm=(6, -4, 7))).region(["node"], CT_GRID)
    assert still.volume_ml == approx(4 / 3 * np.pi * 2**3, rel=0.06)
    assert np.subtract(moved.centroid_mm, still.centroid_mm) == approx((6, -4, 7), abs=0.3)


def test_pet_keeps_the_activity_and_lies_on_the_ct():
    phantom = ball_phantom(Posture())
    region = phantom.region(["node"], CT_GRID)
    pet_grid = scan_grid(PET_STEP, (0, -150, -600), "")
    suv = phantom.pet(dict.fromkeys(TISSUES, 0.0) | {"node": 10.0}, np.random.default_rng(0))
    hot = np.argwhere(suv > 0)
    centre_mm = pet_grid.to_patient(np.average(hot, 0, weights=suv[suv > 0]))
    assert centre_mm == approx(region.centroid_mm, abs=0.3)
    assert suv.sum() * pet_grid.voxel_ml == approx(10 * region.volume_ml, rel=0.06)
