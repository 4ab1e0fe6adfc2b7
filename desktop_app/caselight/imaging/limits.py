"""The most that Caselight reads. Each is far above a clinical study."""

import math

MAX_FILES = 500_000
MAX_VOXELS = 2**31
MAX_FILE_BYTES = 8 * 2**30
MAX_UNZIPPED_BYTES = 64 * 2**30


def size_problem(shape: tuple[int, ...]) -> str:
    """Why an image of this shape is refused, or nothing."""
    if math.prod(shape) <= MAX_VOXELS:
        return ""
    return f"its {' × '.join(map(str, shape))} voxels are past the limit of {MAX_VOXELS:,}"
