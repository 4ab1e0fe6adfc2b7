"""Random fields that tile without a seam."""

import numpy as np
from numpy.typing import ArrayLike

from caselight.runtime.arrays import Array


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], sigma: ArrayLike) -> Array:
    """Float32 noise of unit variance, blurred by ``sigma`` pixels along each axis."""
    spectrum = np.fft.rfftn(rng.standard_normal(shape, np.float32))
    frequencies = [*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1])]
    for frequency, width in zip(
        np.ix_(*frequencies), np.broadcast_to(sigma, len(shape)), strict=True
    ):
        spectrum *= np.exp(-2 * (np.pi * width * frequency) ** 2).astype(np.float32)
    noise = np.fft.irfftn(spectrum, shape, range(len(shape)))
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)
