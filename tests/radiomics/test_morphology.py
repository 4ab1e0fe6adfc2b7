from dataclasses import replace

import numpy as np
from hypothesis import given
from pytest import approx
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation
from scipy.special import eval_legendre
from skimage.measure import marching_cubes, mesh_surface_area

from caselight.contours.region import Region
from caselight.imaging.volume import Volume
from caselight.radiomics.definitions import Family
from caselight.radiomics.enclosures import (
    ellipsoid_area,
    smallest_box_sides,
    smallest_ellipsoid_radii,
)
from caselight.radiomics.extraction import extract
from caselight.radiomics.settings import PRESETS
from tests.radiomics.phantoms import ellipsoid, features, noise, scan, scatter, spacings

TURN = Rotation.from_euler("xyz", (20, 35, 50), degrees=True).as_matrix()
CORNERS = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * (10, 20, 40)


def assert_matches_a_built_mesh(mask, spacing):
    vertices, faces, _, _ = marching_cubes(np.pad(mask, 1).astype(float), 0.5, spacing=spacing)
    hull, area = ConvexHull(vertices), mesh_surface_area(vertices, faces)
    volume = abs(np.linalg.det(vertices[faces]).sum()) / 6
    found = features(mask, mask, spacing_mm=spacing, families=(Family.MORPHOLOGY,)).values
    expected = {
        "morph_area_mesh": area,
        "morph_volume": volume,
        "morph_vol_dens_conv_hull": volume / hull.volume,
        "morph_area_dens_conv_hull": area / hull.area,
        "morph_diam": pdist(vertices[hull.vertices]).max(),
        "morph_vol_dens_aabb": volume / np.ptp(vertices, axis=0).prod(),
    }
    assert {name: found[name] for name in expected} == approx(expected, rel=1e-5)
    for enclosure in ("ombb", "mvee"):
        assert found[f"morph_vol_dens_{enclosure}"] <= found["morph_vol_dens_conv_hull"]
    assert found["morph_vol_dens_ombb"] >= found["morph_vol_dens_aabb"] * (1 - 1e-9)


@given(scatter(most=9), spacings)
def test_any_mask_measures_as_its_built_mesh_and_qhull_do(sample, spacing):
    assert_matches_a_built_mesh(sample[1], spacing)


def test_a_large_smooth_mask_does_too():
    assert_matches_a_built_mesh(ellipsoid((40, 51, 60), (19, 24.3, 29)), (2.0, 1.0, 1.0))


def test_the_smallest_ellipsoid_around_a_box_is_root_three_times_its_half_sides():
    inner = np.random.default_rng(0).uniform(0, 0.5, (200, 3)) * (10, 20, 40)
    radii = smallest_ellipsoid_radii(TURN.T @ np.vstack([CORNERS, inner]).T + 70)
    assert radii == approx(3**0.5 * np.array([5, 10, 20]), rel=0.003)


def test_the_smallest_box_finds_a_turned_box():
    corners = TURN.T @ CORNERS.T
    assert np.prod(smallest_box_sides(corners, [np.eye(3)])) == approx(10 * 20 * 40, rel=0.12)
    assert np.prod(smallest_box_sides(corners, [np.eye(3), TURN])) == approx(10 * 20 * 40)


def test_ellipsoid_area_is_the_series_that_ibsi_prints():
    alpha, beta, n = (1 - (4 / 5) ** 2) ** 0.5, (1 - (3 / 5) ** 2) ** 0.5, np.arange(21)
    legendre = eval_legendre(n, (alpha**2 + beta**2) / (2 * alpha * beta))
    series = ((alpha * beta) ** n / (1 - 4 * n**2)) @ legendre
    assert ellipsoid_area(np.array([3.0, 4, 5])) == approx(4 * np.pi * 5 * 4 * series)
    assert ellipsoid_area(np.array([3.0, 3, 3])) == approx(4 * np.pi * 9)


def test_an_oblique_scan_gives_the_same_features():
    mask = ellipsoid((12, 20, 24), (5, 7, 11))
    volume, region = scan(noise(mask.shape), mask, (2.0, 1.1, 1.1))
    grid = replace(volume.grid, axes=tuple(map(tuple, TURN)), origin_mm=(40.0, -90.0, 300.0))
    turned = extract(Volume(volume.voxels, grid), Region.from_mask(grid, mask), PRESETS["pet"])
    upright = extract(volume, region, PRESETS["pet"])
    assert turned.values == approx(upright.values, rel=2e-3, nan_ok=True)


def test_autocorrelation_and_peaks_match_sums_over_all_pairs():
    image, mask = noise((6, 9, 10)).astype(np.float32), ellipsoid((6, 9, 10), (3, 4, 5))
    families = (Family.AUTOCORRELATION, Family.LOCAL_INTENSITY)
    found = features(image, mask, spacing_mm=(3.0, 2.0, 2.0), families=families).values
    apart = squareform(pdist(np.argwhere(np.ones(mask.shape)) * (3, 2, 2)))[mask.ravel()]
    sphere = apart <= 6.2035
    peaks = sphere @ image.ravel().astype(float) / sphere.sum(1)
    between = apart[:, mask.ravel()]
    weights = np.divide(1, between, out=np.zeros_like(between), where=between > 0)
    x = image[mask] - image[mask].mean(dtype=float)
    scale = weights.sum() * (x @ x)
    assert found == approx(
        {
            "morph_moran_i": len(x) * (x @ weights @ x) / scale,
            "morph_geary_c": (len(x) - 1) * (weights * (x[:, None] - x) ** 2).sum() / 2 / scale,
            "loc_peak_loc": peaks[x.argmax()],
            "loc_peak_glob": peaks.max(),
        }
    )
