"""Grids, masks and DICOM series for the tests of contours and uptake."""

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from caselight.contours.region import Region
from caselight.imaging.geometry import AXIAL_AXES, Grid, as_vector
from caselight.imaging.loading import find_series, slice_headers
from tests.imaging.scanner import make_slices, save

CT = Grid((40, 80, 80), (3.0, 1.0, 1.0), (-40.0, -40.0, -60.0))
PET = Grid((30, 24, 24), (4.1, 4.7, 4.7), (-55.0, -53.0, -61.0))
AXIAL, CORONAL, SAGITTAL = (0, 0, 1), (0, 1, 0), (1, 0, 0)


def turned(degrees, shape=(40, 60, 60), spacing_mm=(2.5, 1.5, 1.2), tilt=0.0):
    """A grid centred on the origin. ``tilt`` shears it, as a tilted gantry does."""
    axes = np.array(AXIAL_AXES)
    axes[0] = 0, np.sin(tilt), np.cos(tilt)
    axes = tuple(map(as_vector, Rotation.from_euler("xyz", degrees, degrees=True).apply(axes)))
    origin = -np.array(Grid(shape, spacing_mm, axes=axes).centre_mm)
    return Grid(shape, spacing_mm, as_vector(origin), axes)


def grids(shape=(40, 60, 60), spacing=(0.8, 4.0)):
    angles = st.sampled_from([0, 0, 90, 180]) | st.integers(-180, 180)
    size = st.floats(*spacing).map(lambda mm: round(mm, 3))
    return st.builds(
        turned,
        st.tuples(angles, angles, angles),
        st.just(shape),
        st.tuples(size, size, size),
        st.sampled_from([0.0, 0.0, 0.3]),
    )


seeds = st.integers(0, 2**31)


def centres_mm(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))


def ball(grid, centre_mm=(0.2, 0.3, 0.4), radius_mm=12):
    return Region.from_mask(
        grid, np.linalg.norm(centres_mm(grid) - centre_mm, axis=-1) <= radius_mm
    )


def block(grid, start, shape):
    return Region.from_mask(grid, np.ones(shape, bool), start)


def speckle(grid, seed):
    """Holes, islands, diagonal contacts, lone voxels and empty slices."""
    random = np.random.default_rng(seed)
    density = random.choice([0, 0.05, 0.5, 0.7, 0.9], (grid.shape[0], 1, 1))
    mask = random.random(grid.shape) < density
    mask[tuple(random.integers(grid.shape))] = True
    return Region.from_mask(grid, mask)


def slices_on(grid, voxels=None, make=make_slices, **tags):
    return make(
        np.zeros(grid.shape, np.int16) if voxels is None else voxels,
        positions=grid.to_patient([(z, 0, 0) for z in range(grid.shape[0])]),
        orientation=(*grid.axes[2], *grid.axes[1]),
        PixelSpacing=list(grid.spacing_mm[1:]),
        **tags,
    )


def series_on(grid, folder, voxels=None, **tags):
    """The series as Caselight reads it back, and its headers."""
    series = find_series(save(slices_on(grid, voxels, **tags), folder))
    return series, slice_headers(series)
