"""The texture figures are the output of ITK 5.4.7's own filters on ``pattern``.

They were run at 64 bins over levels 0 to 63 and all 13 directions. For run lengths the voxels
outside the mask were set to -1, because ITK otherwise lets a run leave the mask.
"""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import SimpleITK as sitk
from pytest import approx

from caselight.imaging.itk import to_itk
from caselight.radiomics.definitions import Family, describe, tags
from tests.radiomics.phantoms import ellipsoid, features, noise, scan

# fmt: off
COOCCURRENCE = (
    [0.001798608777, 9.660765893, 0.004996551882, 0.233446745, 26.23538423, -9545.312973,
     1519587.48, 11235921.83],
    [0.0004641140927, 0.3496574721, 0.0002633635273, 0.06170791288, 15.70710213, 432.2025564,
     55254.91059, 302720.7424],
)
RUNS_IN_1_MM_VOXELS = (
    [0.9444958863, 1.306286777, 106.6687407, 3914.050686, 0.01087284161, 1426.385015,
     0.008561223412, 1344.248684, 0.03128376883, 1868.722182],
    [0.01798801699, 0.1525596781, 3.19144167, 285.1921907, 0.001602494337, 6.263197686,
     0.002403749453, 22.43292309, 0.02443319171, 188.0822803],
)
RUNS_UP_TO_20_MM_IN_PET_VOXELS = (
    [0.928554056, 47.63638503, 106.5817664, 3916.35492, 0.01080489174, 1426.395853,
     0.007941991449, 1320.558515, 2.150453825, 69702.83939],
    [0.02215096294, 19.86961502, 3.227435617, 283.3180543, 0.001749853244, 6.596906726,
     0.002585868846, 27.97604894, 1.528320441, 27162.16005],
)
# fmt: on


def pattern():
    z, y, x = np.indices((20, 24, 28))
    waves = 18 * np.sin(x / 3) * np.cos(y / 4 + z / 5) + 14 * np.sin(z * y / 40)
    image = np.floor(32 + waves + (x * y * z * 7919 % 5 - 2)).clip(0, 63)
    return image, ellipsoid(image.shape, (9, 11, 13)) & ((x + y) % 11 > 0)


def mean_and_sd(found, family):
    return np.array([[found[f"{tag}_{end}"] for tag in tags(family)] for end in ("mean", "sd")])


def test_texture_agrees_with_itk():
    found = features(*pattern(), "itk").values
    assert mean_and_sd(found, Family.ITK_GLCM) == approx(np.array(COOCCURRENCE), rel=1e-6)
    assert mean_and_sd(found, Family.ITK_GLRLM) == approx(np.array(RUNS_IN_1_MM_VOXELS), rel=1e-6)


def test_runs_are_measured_in_mm_and_long_ones_dropped_as_in_itk():
    found = features(*pattern(), "itk", (3.27, 5.47, 5.47), itk_longest_run_mm=20).values
    expected = np.array(RUNS_UP_TO_20_MM_IN_PET_VOXELS)
    assert mean_and_sd(found, Family.ITK_GLRLM) == approx(expected, rel=1e-6)


def test_shape_and_intensity_agree_with_simpleitk_on_the_whole_image():
    mask = np.roll(ellipsoid((14, 30, 34), (4, 9, 13)), 3, 1)[4:]
    volume, region = scan(noise(mask.shape), mask, (3.0, 0.9, 0.9))
    itk = sitk.LabelIntensityStatisticsImageFilter()
    itk.ComputeFeretDiameterOn()
    itk.Execute(to_itk(region.dense(), volume.grid), to_itk(volume.voxels, volume.grid))
    found = features(volume.voxels, mask, "itk", volume.grid.spacing_mm).values
    getters = {
        tag: getattr(itk, "Get" + tag[4:].title().replace("_", ""), None)
        for tag in tags(Family.ITK_SHAPE) + tags(Family.ITK_INTENSITY)
    }
    expected = {tag: getter(1) for tag, getter in getters.items() if getter}
    # ITK reads its median off a histogram of the whole image.
    expected["itk_median"] = np.median(volume.voxels[mask])
    assert len(expected) == 19
    assert expected["itk_number_of_pixels_on_border"] > 0
    assert {tag: found[tag] for tag in expected} == approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("slant", "expected"),
    [
        (0.6, (18.1496982574463, 7.1204628944397, 0.919829421203311, 0.82203781131909)),
        (-0.9, (21.1006393432617, 6.97799730300903, 0.94373566372871, 2.45364748206042)),
    ],
)
def test_axes_agree_with_itks_label_geometry_filter(slant, expected):
    """The figures are from ITK 5.3's LabelGeometryImageFilter, as ANTsPy 0.4.2 wraps it."""
    z, y, x = np.indices((20, 24, 28))
    radii = (x - 13.2 - slant * (y - 11)) / 6, (y - 11.4 + 0.4 * (z - 9)) / 8, (z - 9.3) / 4
    mask = np.square(radii).sum(0) < 1
    found = features(mask, mask, "itk").values
    names = "major_axis_length", "minor_axis_length", "eccentricity", "orientation"
    assert [found[f"itk_{name}"] for name in names] == approx(expected, rel=1e-6)


def test_a_box_has_the_same_axes_in_mm_however_it_is_sliced():
    for shape, spacing in (((12, 20, 30), (1.0, 1.0, 1.0)), ((4, 40, 15), (3.0, 0.5, 2.0))):
        found = features(np.ones(shape), None, "itk", spacing).values
        # A solid bar of length L has the moment L² / 12.
        assert found["itk_major_axis_length"] == approx(4 * 30 / 12**0.5)
        assert found["itk_minor_axis_length"] == approx(4 * 12 / 12**0.5)
        assert found["itk_region_elongation"] == approx(30 / 12)


def test_geometry_of_a_slanted_bar():
    mask = np.zeros((3, 24, 24), bool)
    for step in range(20):
        mask[:, step + 1, step : step + 3] = True
    found = features(noise(mask.shape), mask, "itk").values
    assert found["itk_orientation"] == approx(np.pi / 4, abs=0.02)
    assert found["itk_number_of_lines"] == 60
    assert found["itk_bounding_box_volume"] == 3 * 20 * 22
    assert found["itk_region_elongation"] == approx(22 / 3)
    assert found["itk_oriented_bounding_box_volume"] < found["itk_bounding_box_volume"] / 4


def test_the_preset_is_the_papers_set():
    families = Counter(describe(name).family for name in features(*pattern(), "itk").values)
    assert list(families.values()) == [19, 9, 2 * 8, 2 * 10]


def test_roundness_needs_no_compiler():
    code = """
import sys
import numpy as np
from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics.extraction import extract, settings_for
grid, ball = Grid((40, 40, 40)), ((np.indices((40, 40, 40)) - 19.5) ** 2).sum(0) < 18**2
settings = settings_for("itk_roundness", "itk")
found = extract(Volume(np.zeros(grid.shape), grid), Region.from_mask(grid, ball), settings)
assert abs(found.values["itk_roundness"] - 1) < 0.01
assert not {"numba", "scipy", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
