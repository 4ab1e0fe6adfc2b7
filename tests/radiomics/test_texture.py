"""The compiled matrices against the definitions, written out slowly."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import ndimage

from tests.radiomics.phantoms import features, scatter

NEIGHBOURS = [np.array(step) for step in product((-1, 0, 1), repeat=3) if any(step)]


def found_and_levels(sample):
    image, mask = sample
    return features(image, mask, "ibsi-phantom").values, np.pad(image * mask, 1)


@given(scatter())
def test_pairs_and_neighbourhoods(sample):
    found, levels = found_and_levels(sample)
    voxels = np.argwhere(levels)
    own = levels[tuple(voxels.T)]
    around = np.transpose([levels[tuple((voxels + step).T)] for step in NEIGHBOURS])
    assert found["ngl_hdhge_3D"] == approx(np.mean((own * (1 + (own == around.T).sum(0))) ** 2))
    voxel, side = np.nonzero(around)
    if not voxel.size:
        assert np.isnan([found["cm_contrast_3D_comb"], found["ngt_complexity_3D"]]).all()
        return
    assert found["cm_contrast_3D_comb"] == approx(np.mean((own[voxel] - around[voxel, side]) ** 2))
    own, around = own[around.any(1)], around[around.any(1)]
    differences = np.abs(own - around.sum(1) / (around > 0).sum(1))
    weighted = (np.bincount(own)[own] / len(own)) @ differences
    assert found["ngt_coarseness_3D"] == approx(1 / weighted if weighted else np.nan, nan_ok=True)


@given(scatter())
def test_runs(sample):
    found, levels = found_and_levels(sample)
    runs = []
    for step, voxel in product(NEIGHBOURS[:13], np.argwhere(levels)):
        level, length = levels[tuple(voxel)], 1
        if levels[tuple(voxel - step)] != level:
            while levels[tuple(voxel + length * step)] == level:
                length += 1
            runs.append(level * length)
    assert found["rlm_lrhge_3D_comb"] == approx(np.mean(np.square(runs)))


@given(scatter(most=9), st.sampled_from([2, 4]))
def test_zones(sample, level_count):
    found, levels = found_and_levels((sample[0] % level_count + 1, sample[1]))
    depths = ndimage.distance_transform_cdt(levels > 0, "taxicab")
    sizes, distances = [], []
    for level in range(1, 5):
        labels, count = ndimage.label(levels == level, np.ones((3, 3, 3)))
        sizes += [level * (labels == zone + 1).sum() for zone in range(count)]
        distances += [level * depths[labels == zone + 1].min() for zone in range(count)]
    assert found["szm_lzhge_3D"] == approx(np.mean(np.square(sizes)))
    assert found["dzm_ldhge_3D"] == approx(np.mean(np.square(distances)))


def test_a_zone_at_the_heart_of_a_cube_is_as_deep_as_the_cube_is_wide():
    image = np.ones((9, 9, 9))
    image[4, 4, 4] = 2
    assert features(image, preset="ibsi-phantom").values["dzm_lde_3D"] == approx((1 + 5**2) / 2)
