"""A pelvis given as a function of position, so that a scan of it has an exactly known truth."""

from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume

TUMOUR_MM = np.array([5.0, 35.0, -20.0])
BLADDER_MM = np.array([0.0, -30.0, 15.0])
FAR_MM = np.array([240.0, -310.0, 620.0])


def centred_grid(shape=(56, 88, 112), spacing_mm=(3.0, 2.4, 2.4), centre_mm=(0, 0, 0), **options):
    grid = Grid(shape, spacing_mm, **options)
    return Grid(shape, spacing_mm, tuple(np.subtract(centre_mm, grid.centre_mm)), **options)


def centres_mm(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))


def distance_mm(points, centre):
    return np.linalg.norm(points - centre, axis=-1)


@cache
def _texture(person):
    smooth = ndimage.gaussian_filter(np.random.default_rng(person).normal(size=(96,) * 3), 1.8)
    return smooth / smooth.std()


def pelvis_hu(points, person=0, tumour_mm=18, bladder_mm=22):
    x, y, z = np.moveaxis(points, -1, 0)
    texture = ndimage.map_coordinates(_texture(person), np.stack([x, y, z]) / 3.5 + 48, order=1)
    radius = np.hypot(x / 115, y / 85) + 0.04 * np.sin(z / 40 + person)

    def paint(hu, value, depth):
        return hu + (value - hu) * np.clip(depth + 0.5, 0, 1)

    hu = paint(-100.0, 45, np.minimum(texture * 2.5, (0.9 - radius) * 30))
    for side in (-1, 1):
        hip = distance_mm(points, (side * 68, 5, -25 + 20 * person))
        hu = paint(hu, 600, (21 - hip) / 3)
    hu = paint(hu, 450, np.minimum((13 - np.hypot(x, y - 62)) / 3, 2 * np.sin(z / 5) + 1))
    hu = paint(hu, 5, (bladder_mm - distance_mm(points, BLADDER_MM)) / 3)
    hu = paint(hu, 75, (tumour_mm - distance_mm(points, TUMOUR_MM)) / 3)
    return paint(hu, -1000, (radius - 1) * 35)


def to_patient_at_rest(points, degrees=(2, -3, 4), bend_mm=4.0):
    """From the follow-up's frame, whose origin is far away, to the baseline's."""
    local = Rotation.from_rotvec(degrees, degrees=True).apply((points - FAR_MM).reshape(-1, 3))
    local += bend_mm * np.sin(local[:, [1, 2, 0]] / (38, 45, 52) + (1, 2, 3))
    return local.reshape(points.shape)


def scan(hu, grid, seed):
    """As from a NIfTI file: no units and no modality."""
    return Volume((hu + np.random.default_rng(seed).normal(0, 12, hu.shape)).astype(np.int16), grid)


@cache
def baseline():
    return scan(pelvis_hu(centres_mm(centred_grid())), centred_grid(), 1)


@cache
def follow_up(grid=None, degrees=(2, -3, 4), bend_mm=4.0, **anatomy):
    grid = grid or centred_grid(centre_mm=FAR_MM)
    at_rest = to_patient_at_rest(centres_mm(grid), degrees, bend_mm)
    return scan(pelvis_hu(at_rest, **anatomy), grid, 2)


def true_pairs(**motion):
    """Points well inside the body in the baseline, and where they lie in the follow-up."""
    moving = FAR_MM + np.random.default_rng(0).uniform(-1, 1, (600, 3)) * (75, 50, 65)
    return to_patient_at_rest(moving, **motion), moving


def errors_mm(registration, where=lambda points: slice(None), **motion):
    fixed, moving = true_pairs(**motion)
    return distance_mm(registration.to_moving(fixed), moving)[where(fixed)]
