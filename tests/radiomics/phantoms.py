from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from caselight.contours.region import Region
from caselight.imaging.geometry import Grid
from caselight.imaging.volume import Volume
from caselight.radiomics.extraction import extract
from caselight.radiomics.settings import PRESETS


def scan(image, mask=None, spacing_mm=(1.0, 1.0, 1.0), units="unknown"):
    image = np.asarray(image, np.float32)
    grid = Grid(image.shape, spacing_mm)
    mask = np.ones(image.shape, bool) if mask is None else mask
    return Volume(image, grid, units), Region.from_mask(grid, mask)


def features(image, mask=None, preset="generic", spacing_mm=(1.0, 1.0, 1.0), **changes):
    return extract(*scan(image, mask, spacing_mm), replace(PRESETS[preset], **changes))


def ellipsoid(shape, radii):
    axes = zip(np.indices(shape), shape, radii, strict=True)
    return sum(((at - (size - 1) / 2) / radius) ** 2 for at, size, radius in axes) < 1


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(100, 30, shape)


@st.composite
def scatter(draw, most=6):
    """Levels 1 to 4 and a mask that may have holes, islands and flat sides."""
    shape = draw(st.tuples(*[st.integers(1, most)] * 3))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    mask = random.random(shape) < draw(st.sampled_from([0.15, 0.5, 0.9, 1.0]))
    mask.flat[random.integers(mask.size)] = True
    return random.integers(1, 5, shape), mask


spacings = st.tuples(*[st.sampled_from([0.7, 1.0, 3.27])] * 3)
