import math

import numpy as np
import pytest
from pytest import approx

from caselight.radiomics.changes import change, serial_changes
from caselight.radiomics.noise import contour_noise, perturbed
from caselight.radiomics.settings import PRESETS
from tests.radiomics.phantoms import ellipsoid, scan


def test_a_rise_is_positive_even_below_zero():
    assert (change(-50, -40).absolute, change(-50, -40).relative) == approx((10, 0.2))


def test_no_relative_change_from_zero():
    assert change(0, 3).absolute == 3
    assert math.isnan(change(0, 3).relative)


def test_a_change_is_judged_against_both_contours_noise():
    assert change(10, 16, 3, 4).exceeds_noise is True
    assert change(10, 5.5, 3, 4).exceeds_noise is False
    assert change(10, 16).exceeds_noise is None


def test_a_missing_time_point_gives_missing_changes():
    found = serial_changes({"volume": 40.0}, None, {"volume": 10.0})
    assert found["post − pre"]["volume"].relative == approx(-0.75)
    assert math.isnan(found["mid − pre"]["volume"].absolute)
    assert math.isnan(found["post − mid"]["volume"].relative)


@pytest.mark.parametrize("spacing", [(1.0, 1.0, 1.0), (3.0, 0.5, 0.5), (4.0, 4.0, 4.0)])
def test_contours_move_by_a_millimetre_whatever_the_voxels(spacing):
    mask = ellipsoid(np.divide(56, spacing).astype(int), np.divide(22, spacing))
    _, region = scan(mask, mask, spacing)
    *shifted, grown, shrunk = perturbed(region, 1.0)
    moves = np.array([each.centroid_mm for each in shifted]) - region.centroid_mm
    assert np.abs(moves).max(1) == approx(1, abs=0.25)
    assert [each.volume_ml for each in shifted] == approx([region.volume_ml] * 6)
    radii = [(3000 * each.volume_ml / (4 * np.pi)) ** (1 / 3) for each in (shrunk, region, grown)]
    assert np.diff(radii) == approx(1, abs=0.35)


def test_a_hot_core_keeps_its_maximum_but_not_its_mean():
    shape = (30, 30, 30)
    image = 1 + 9 * ellipsoid(shape, (4, 4, 4))
    noise = contour_noise(*scan(image, ellipsoid(shape, (10, 10, 10))), PRESETS["generic"])
    assert noise["stat_max"] == 0
    assert noise["stat_mean"] == approx(9 * 4**3 * (9.15**-3 - 10**-3), rel=0.2)


def test_an_empty_contour_has_unknown_noise():
    noise = contour_noise(*scan(np.ones((3, 3, 3)), np.zeros((3, 3, 3), bool)), PRESETS["itk"])
    assert len(noise) == 64
    assert np.isnan(list(noise.values())).all()
