"""Where to look to see a region."""

import numpy as np

from caselight.contours.region import Region
from caselight.imaging.geometry import Vector, as_vector


def middle_of(region: Region) -> Vector:
    """The centroid, unless that lies outside, as between two nodes or in a ring."""
    centroid = region.centroid_mm
    if region.holds(centroid):
        return centroid
    z = int(np.argmax([np.count_nonzero(sheet) for sheet in region.mask]))
    inside = np.argwhere(region.mask[z])
    y, x = inside[((inside - inside.mean(0)) ** 2).sum(1).argmin()]
    return as_vector(region.mask_grid.to_patient((z, y, x)))
