"""IBSI's morphological features."""

import math

import numpy as np

from caselight.radiomics.diameter import longest_distance
from caselight.radiomics.enclosures import (
    box_sides,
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
    area, volume = mesh_area_and_volume(sample)
    hull = convex_hull(sample)
    vertices, image_axes = hull.vertices, sample.voxel.frame
    centre, weighted_centre, radii, principal_axes = _moments(sample)
    least, minor, major = radii.tolist()
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    smallest_ellipsoid = smallest_ellipsoid_radii(vertices)
    enclosures = {
        "aabb": _box(box_sides(vertices, image_axes)),
        "ombb": _box(smallest_box_sides(vertices, [image_axes, principal_axes])),
        "aee": (ellipsoid_volume(radii), ellipsoid_area(radii)) if least else (0, 0),
        "mvee": (ellipsoid_volume(smallest_ellipsoid), ellipsoid_area(smallest_ellipsoid)),
        "conv_hull": (hull.volume_mm3, hull.area_mm2),
    }
    return {
        "morph_volume": volume,
        "morph_vol_approx": sample.region.voxel_count * sample.voxel.volume_mm3,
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


def _box(sides: list[float]) -> tuple[float, float]:
    a, b, c = sides
    return a * b * c, 2 * (a * b + b * c + c * a)


def _with_intensity(sample: Sample, volume: float, shift: Array) -> Results:
    try:
        mean = sample.distribution.mean
    except UndefinedError as error:
        return dict.fromkeys(("morph_com", "morph_integ_int"), str(error))
    distance = math.hypot(*shift @ sample.voxel.steps_mm)
    return {
        "morph_com": distance if math.isfinite(distance) else "The intensities add up to zero.",
        "morph_integ_int": mean * volume,
    }


def _moments(sample: Sample) -> tuple[Array, Array, Array, Array]:
    """The plain and weighted centres as indices; the semi-axes in mm, rising, and their axes."""
    _, rows, columns = sample.bordered_mask.shape
    products, weighted = np.zeros((4, 4)), np.zeros(4)
    _sum_products(sample.spans.view(np.int64), rows, columns, products)
    kept_spans = sample.kept_spans.view(np.int64)
    _sum_weighted(kept_spans, rows, columns, sample.kept_intensities, weighted)
    voxels = products[3, 3]
    centre, weighted_centre = products[3, :3] / voxels, weighted[:3] / (weighted[3] or math.nan)
    covariance = (products[:3, :3] - voxels * (centre[:, None] * centre)) / max(voxels - 1, 1)
    steps = sample.voxel.steps_mm
    variances, axes = np.linalg.eigh(steps.T @ covariance @ steps)
    variances[variances < 1e-10 * variances[-1]] = 0
    return centre, weighted_centre, 2 * np.sqrt(variances), axes.T


@kernel()
def _sum_products(spans: Array, rows: int, columns: int, products: Array) -> None:
    """Sum the outer product of (z, y, x, 1) with itself over the voxels."""
    for span in range(len(spans)):
        z, y, x, length = _locate(spans, span, rows, columns)
        middle = (float(z), float(y), x + (length - 1) / 2, 1.0)
        for i in range(4):
            for j in range(4):
                products[i, j] += length * middle[i] * middle[j]
        products[2, 2] += (length**3 - length) / 12


@kernel(fastmath={"reassoc"})
def _sum_weighted(spans: Array, rows: int, columns: int, intensities: Array, sums: Array) -> None:
    """Sum (z, y, x, 1) over the voxels, each times its intensity."""
    done = 0
    for span in range(len(spans)):
        z, y, x, length = _locate(spans, span, rows, columns)
        row, weight, weighted_x = intensities[done:], 0.0, 0.0
        for k in range(length):
            weight += row[k]
            weighted_x += row[k] * (x + k)
        sums[0] += weight * z
        sums[1] += weight * y
        sums[2] += weighted_x
        sums[3] += weight
        done += length


@kernel()
def _locate(spans: Array, span: int, rows: int, columns: int) -> tuple[int, int, int, int]:
    """A span's first voxel, as an index of the mask without its border, and its length."""
    row, x = divmod(spans[span, 0], columns)
    z, y = divmod(row, rows)
    return z - 1, y - 1, x - 1, spans[span, 1] - spans[span, 0]
