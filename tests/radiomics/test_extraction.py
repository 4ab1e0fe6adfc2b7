import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.radiomics.definitions import Family, describe
from caselight.radiomics.extraction import extract, feature_names
from caselight.radiomics.filters import respond
from caselight.radiomics.settings import PRESETS, LaplacianOfGaussian, Wavelet, settings_for
from caselight.runtime.errors import CancelledError, InputError
from caselight.runtime.progress import Progress
from tests.radiomics.phantoms import ellipsoid, features, noise, scan, scatter, spacings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BALL = ellipsoid((16, 16, 16), (6, 6, 6))


def assert_each_gap_has_a_reason(found):
    assert {name for name, v in found.values.items() if not math.isfinite(v)} == set(found.reasons)
    assert all(reason.endswith(".") for reason in found.reasons.values())


@pytest.mark.parametrize("preset", PRESETS)
def test_an_empty_region_has_every_name_and_no_value(preset):
    found = features(noise((4, 4, 4)), np.zeros((4, 4, 4), bool), preset)
    whole = features(noise(BALL.shape), BALL, preset)
    assert list(found.values) == list(whole.values) == feature_names(PRESETS[preset])
    assert set(found.reasons.values()) == {"The structure is empty."}
    assert whole.reasons.keys() <= {"itk_orientation"}
    assert all(describe(name).definition for name in found.values)


@given(scatter(most=3), spacings, st.sampled_from(list(PRESETS)), st.sampled_from([0, 1, -800]))
def test_no_small_region_crashes_or_lacks_a_reason(sample, spacing, preset, scale):
    assert_each_gap_has_a_reason(features(sample[0] * scale, sample[1], preset, spacing))


def test_one_voxel_has_a_size_and_a_value_but_no_spread():
    found = features([[[7.0]]], spacing_mm=(3.0, 2.0, 2.0), families=tuple(Family))
    assert (found.values["morph_vol_approx"], found.values["stat_mean"]) == approx((12, 7))
    undefined = "stat_skew morph_pca_flatness cm_contrast_3D_avg itk_variance itk_elongation"
    assert set(undefined.split()) <= set(found.reasons)
    assert_each_gap_has_a_reason(found)


def test_one_voxel_that_resampling_would_lose_keeps_its_size_and_value():
    image = np.zeros((9, 9, 9))
    image[2, 2, 2] = 7
    found = features(image, image > 0, "pet", (0.5, 0.5, 0.5))
    assert (found.values["morph_vol_approx"], found.values["stat_mean"]) == approx((0.125, 7))
    assert "own voxels" in found.reasons["szm_sze_3D"]
    assert_each_gap_has_a_reason(found)


def test_a_flat_region_has_no_ellipsoid():
    found = features(noise((1, 9, 12)))
    assert found.values["morph_pca_least_axis"] == 0
    assert set(found.reasons) == {"morph_vol_dens_aee", "morph_area_dens_aee"}


@pytest.mark.parametrize("preset", ["generic", "pet"])
def test_a_constant_region_has_no_correlation_even_after_resampling(preset):
    found = features(np.full(BALL.shape, 4.1), BALL, preset, (3.27, 4.7, 4.7))
    assert (found.values["stat_var"], found.values["cm_contrast_3D_comb"]) == (0, 0)
    assert {"stat_kurt", "cm_corr_3D_avg", "ngt_coarseness_3D"} <= set(found.reasons)
    assert_each_gap_has_a_reason(found)


@pytest.mark.parametrize("preset", ["generic", "pet"])
def test_voxels_with_no_value_are_left_out(preset):
    image = np.full(BALL.shape, 5.0)
    image[8, 8, 8], image[7, 4, 9] = np.nan, np.inf
    found = features(image, BALL, preset)
    assert [found.values[name] for name in ("stat_mean", "loc_peak_glob")] == approx([5, 5])


def test_shape_survives_a_range_that_keeps_no_voxel():
    found = features(noise(BALL.shape), BALL, intensity_range=(5000, None))
    assert found.values["morph_vol_approx"] == approx(BALL.sum())
    assert "range" in found.reasons["stat_mean"]
    assert_each_gap_has_a_reason(found)


def test_becquerels_under_the_pet_preset_say_why_they_have_no_texture():
    found = features(noise(BALL.shape) * 300, BALL, "pet")
    assert "units" in found.reasons["cm_joint_entr_3D_comb"]
    assert found.values["stat_mean"] == approx(30_000, rel=0.05)


def test_a_region_too_large_for_the_spacing_is_refused_before_any_work():
    assert (
        "limit"
        in features(noise(BALL.shape), BALL, spacing_mm=(99.0,) * 3, preset="ct").reasons[
            "stat_mean"
        ]
    )


def test_microscopic_voxels_lose_only_their_peaks():
    found = features(noise(BALL.shape), BALL, spacing_mm=(0.01, 0.01, 0.01))
    assert set(found.reasons) == {"loc_peak_loc", "loc_peak_glob"}


def test_a_saturated_region_has_no_intensity_that_only_a_tenth_reach():
    found = features(np.minimum(noise(BALL.shape), 100), BALL)
    assert set(found.reasons) == {"ivh_i10", "ivh_diff_i10_i90"}


def test_a_region_on_another_grid_gives_the_same_features():
    volume, region = scan(noise(BALL.shape), BALL, (2.0, 2.0, 2.0))
    fine = Grid((32, 32, 32), origin_mm=(-0.5, -0.5, -0.5))
    drawn = Region.from_mask(fine, np.kron(BALL, np.ones((2, 2, 2), bool)))
    assert extract(volume, drawn, PRESETS["ct"]) == extract(volume, region, PRESETS["ct"])


@pytest.mark.parametrize("name", ["morph_com", "loc_peak_glob", "ivh_i10", "dzm_sde_3D"])
def test_a_narrowed_preset_gives_the_same_value(name):
    inputs = scan(noise(BALL.shape), BALL, (3.0, 0.8, 0.8))
    narrow = extract(*inputs, settings_for(name, "ct")).values
    assert narrow[name] == approx(extract(*inputs, PRESETS["ct"]).values[name])
    assert len({describe(each).family for each in narrow}) == 1


def test_diagnostics_follow_the_masks_through_each_step():
    image = np.zeros((4, 8, 12))
    image[..., 6:] = 500
    found = features(image, None, "ibsi-c").values
    steps = "init_roi", "interp_roi", "reseg_roi"
    assert [found[f"int_mask_vox_count_{step}"] for step in steps] == [384, 48, 24]
    assert [found[f"int_mask_bb_dim_x_{step}"] for step in steps] == [12, 6, 3]
    assert [found[f"int_mask_mean_int_{step}"] for step in steps] == [250, 250, 0]
    assert (found["morph_mask_bb_dim_x_reseg_roi"], found["mean_int_interp_img"]) == (6, 250)


def test_an_unknown_feature_is_named():
    with pytest.raises(InputError, match="itk_roundness"):
        settings_for("itk_roundness", "ct")


def test_filters_see_the_image_beyond_the_region():
    image, mask = noise((40, 40, 40)), ellipsoid((40, 40, 40), (3, 4, 5))
    log, wavelet = LaplacianOfGaussian(2), Wavelet("db2", "LHL", 2)
    found = features(image, mask, log_filters=(log,), wavelet_filters=(wavelet,)).values
    for chosen in (log, wavelet):
        whole = respond(image, (1, 1, 1), chosen)[mask]
        assert found[f"{chosen.name}__stat_var"] == approx(whole.var(), rel=1e-5)
        assert found[f"{chosen.name}__ih_max"] == 32
    assert "log_2mm__morph_volume" not in found
    assert describe("log_2mm__stat_mean").ibsi_id == "Q4LE"


def test_the_laplacian_of_a_parabola_is_the_same_along_thick_and_thin_axes():
    z, _, x = np.indices((31, 31, 71)) * np.reshape((2.0, 2, 0.25), (3, 1, 1, 1))
    chosen = LaplacianOfGaussian(2, cutoff_sigmas=4.3)
    for centred in (z - 30, x - 8.75):
        assert respond(centred**2, (2, 2, 0.25), chosen)[15, 15, 35] == approx(2, rel=0.01)


def test_extraction_can_be_cancelled():
    progress = Progress()
    progress.cancelled.set()
    with pytest.raises(CancelledError):
        extract(*scan(noise(BALL.shape), BALL), PRESETS["ct"], progress)
