"""IBSI's morphological features."""

import math

import numpy as np

from caselight.radiomics.diameter import longest_distance
from caselight.radiomics.enclosures import (
    ellipsoid_area,
    ellipsoid_volume,
    smallest_box_sides,
    smallest_ellipsoid_radii,
)
from caselight.radiomics.features import Results, UndefinedError, ratio
from caselight.radiomics.hull import convex_hull
from caselight.radiomics.mesh import mesh_area_and_volume
from caselight.radiomics.preparation import Sample
from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel

_FLAT = "The voxels lie in one plane, so their ellipsoid has no volume."
_POINT = "One voxel has no axes."


def morphology(sample: Sample) -> Results:
    steps = sample.steps_mm
    area, volume = mesh_area_and_volume(sample.bordered_mask, steps)
    hull = convex_hull(sample.bordered_mask, steps)
    vertices = hull.vertices @ steps
    centre, weighted_centre, radii, principal_axes = _moments(sample)
    least, minor, major = radii.tolist()
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    image_axes = np.linalg.qr(steps[::-1].T)[0].T
    smallest_ellipsoid = smallest_ellipsoid_radii(vertices)
    enclosures = {
        "aabb": _box(np.ptp(image_axes @ vertices.T, axis=1)),
        "ombb": _box(smallest_box_sides(vertices, [image_axes, principal_axes])),
        "aee": (ellipsoid_volume(radii), ellipsoid_area(radii)) if least else (0, 0),
        "mvee": (ellipsoid_volume(smallest_ellipsoid), ellipsoid_area(smallest_ellipsoid)),
        "conv_hull": (hull.volume_mm3, hull.area_mm2),
    }
    return {
        "morph_volume": volume,
        "morph_vol_approx": sample.region.volume_ml * 1000,
        "morph_area_mesh": area,
        "morph_av": area / volume,
        "morph_comp_1": volume / math.sqrt(math.pi * area**3),
        "morph_comp_2": sphericity**3,
        "morph_sph_dispr": 1 / sphericity,
        "morph_sphericity": sphericity,
        "morph_asphericity": 1 / sphericity - 1,
        "morph_diam": longest_distance(vertices),
        "morph_pca_maj_axis": 2 * major,
        "morph_pca_min_axis": 2 * minor,
        "morph_pca_least_axis": 2 * least,
        "morph_pca_elongation": ratio(minor, major, _POINT),
        "morph_pca_flatness": ratio(least, major, _POINT),
        **{
            f"morph_vol_dens_{name}": ratio(volume, v, _FLAT) for name, (v, _) in enclosures.items()
        },
        **{f"morph_area_dens_{name}": ratio(area, a, _FLAT) for name, (_, a) in enclosures.items()},
        **_with_intensity(sample, volume, weighted_centre - centre),
    }


def _box(sides: Array) -> tuple[float, float]:
    a, b, c = sides.tolist()
    return a * b * c, 2 * (a * b + b * c + c * a)


def _with_intensity(sample: Sample, volume: float, shift: Array) -> Results:
    try:
        mean = sample.distribution.mean
    except UndefinedError as error:
        return dict.fromkeys(("morph_com", "morph_integ_int"), str(error))
    distance = float(np.linalg.norm(shift @ sample.steps_mm))
    return {
        "morph_com": distance if math.isfinite(distance) else "The intensities add up to zero.",
        "morph_integ_int": mean * volume,
    }


def _moments(sample: Sample) -> tuple[Array, Array, Array, Array]:
    """The plain and weighted centres as indices; the semi-axes in mm, rising, and their axes."""
    mask = sample.region.mask
    sums = np.empty((5, *mask.shape[:2]))
    _sum_rows(np.ascontiguousarray(mask), sample.kept, sample.intensities, sums)
    count, x_sum, x_squares, weight, weighted_x = sums.reshape(5, -1)
    rows = np.indices(mask.shape[:2], float).reshape(2, -1)
    voxels = count.sum()
    centre = np.append(rows @ count, x_sum.sum()) / voxels
    weighted_centre = np.append(rows @ weight, weighted_x.sum()) / (weight.sum() or math.nan)
    products = np.empty((3, 3))
    products[:2, :2] = (rows * count) @ rows.T
    products[2] = products[:, 2] = np.append(rows @ x_sum, x_squares.sum())
    covariance = (products - voxels * np.outer(centre, centre)) / max(voxels - 1, 1)
    variances, axes = np.linalg.eigh(sample.steps_mm.T @ covariance @ sample.steps_mm)
    variances[variances < 1e-10 * variances[-1]] = 0
    return centre, weighted_centre, 2 * np.sqrt(variances), axes.T


@kernel(fastmath={"reassoc"})
def _sum_rows(mask: Array, kept: Array, intensities: Array, sums: Array) -> None:
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            count = x_sum = x_squares = 0
            weight = weighted_x = 0.0
            for x in range(mask.shape[2]):
                inside = 1 if mask[z, y, x] else 0
                intensity = intensities[z, y, x]
                intensity = intensity if kept[z, y, x] else 0.0
                count += inside
                x_sum += inside * x
                x_squares += inside * x * x
                weight += intensity
                weighted_x += intensity * x
            sums[0, z, y], sums[1, z, y], sums[2, z, y] = count, x_sum, x_squares
            sums[3, z, y], sums[4, z, y] = weight, weighted_x
