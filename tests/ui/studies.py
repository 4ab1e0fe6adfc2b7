"""Small PET/CT exports for the window's tests."""

import numpy as np

from tests.imaging.scanner import PLAIN_FACTOR, make_pet, make_slices, save

SIZE, STEP_MM = 24, 4.0
HOT_MM = (26.0, -18.0, 30.0)
"""Towards the patient's left, front and head."""
HOT_SUV = 8.0
POSITIONS = {
    "head first supine": (1, 0, 0, 0, 1, 0),
    "feet first supine": (-1, 0, 0, 0, 1, 0),
    "head first prone": (-1, 0, 0, 0, -1, 0),
    "feet first prone": (1, 0, 0, 0, -1, 0),
}


def write_study(
    folder, day="20240301", orientation=POSITIONS["head first supine"], pet=None, **tags
):
    """A cube of water about the origin, with a dense, hot block at ``HOT_MM``."""
    across, down = np.reshape(orientation, (2, 3))
    steps = (np.arange(SIZE) - (SIZE - 1) / 2) * STEP_MM
    z, y, x = (axis[..., None] for axis in np.meshgrid(steps, steps, steps, indexing="ij"))
    points = x * across + y * down + z * np.cross(across, down)
    is_hot = np.abs(points - HOT_MM).max(-1) <= STEP_MM
    tags = {
        "positions": points[:, 0, 0],
        "orientation": orientation,
        "PixelSpacing": [STEP_MM, STEP_MM],
        "SeriesDate": day,
        "AcquisitionDate": day,
        "StudyInstanceUID": f"1.2.3.{day}",
        "FrameOfReferenceUID": f"1.2.4.{day}",
    } | tags
    save(make_slices((is_hot * 900).astype(np.int16), **tags), folder / "ct")
    counts = np.where(is_hot, HOT_SUV, 0.5) / PLAIN_FACTOR
    save(make_pet(counts.round().astype(np.int16), **tags | (pet or {})), folder / "pet")
    return folder
