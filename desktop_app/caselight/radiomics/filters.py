"""Laplacian-of-Gaussian and separable wavelet filters, as IBSI 2 defines them."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations, product

import numpy as np
import pywt
from scipy.ndimage import convolve1d

from caselight.radiomics.settings import Filter, LaplacianOfGaussian, Padding, Wavelet
from caselight.runtime.arrays import Array

_MODES = {"mirror": "reflect", "nearest": "nearest", "periodic": "wrap", "zero": "constant"}


def respond(voxels: Array, spacing_mm: Sequence[float], chosen: Filter) -> Array:
    """The response map of a (z, y, x) image."""
    voxels = voxels.astype(np.float32, copy=False)
    if isinstance(chosen, Wavelet):
        return _wavelet(voxels, chosen)
    return _laplacian_of_gaussian(voxels, spacing_mm, chosen)


def filter_reach(shape: Sequence[int], spacing_mm: Sequence[float], chosen: Filter) -> Array:
    """How many voxels away along each axis the image still changes the response."""
    if chosen.padding == "periodic":
        return np.array(shape)
    if isinstance(chosen, Wavelet):
        reach = sum(len(_taps(chosen, "L", level + 1)) // 2 for level in range(chosen.level))
        return np.array([reach if len(chosen.bands) == 3 else 0, reach, reach])
    return _gaussian_reach(spacing_mm, chosen)


def _laplacian_of_gaussian(
    voxels: Array, spacing_mm: Sequence[float], chosen: LaplacianOfGaussian
) -> Array:
    """In voxel units, as IBSI has it. Unequal voxels take their geometric mean as the unit."""
    axes = range(chosen.by_slice, 3)
    unit_mm = np.prod([spacing_mm[axis] for axis in axes]) ** (1 / len(axes))
    reach = _gaussian_reach(spacing_mm, chosen)
    smooth, curved = {}, {}
    for axis in axes:
        step = spacing_mm[axis] / chosen.sigma_mm
        squares = (np.arange(-reach[axis], reach[axis] + 1) * step) ** 2
        smooth[axis] = np.exp(-squares / 2) * step / np.sqrt(2 * np.pi)
        curved[axis] = smooth[axis] * (squares - 1) * (unit_mm / chosen.sigma_mm) ** 2
    terms = (_separable(voxels, smooth | {axis: curved[axis]}, chosen.padding) for axis in axes)
    return np.asarray(sum(terms))


def _gaussian_reach(spacing_mm: Sequence[float], chosen: LaplacianOfGaussian) -> Array:
    voxels = (chosen.cutoff_sigmas * chosen.sigma_mm / np.array(spacing_mm) + 0.5).astype(int)
    return np.asarray(voxels * (not chosen.by_slice, 1, 1))


def _wavelet(voxels: Array, chosen: Wavelet) -> Array:
    """Rotation invariance is the mean over every right-angle rotation of the filter."""
    count = len(chosen.bands)
    upright = [(tuple(range(count)), (1,) * count)]
    rotations = [
        (order, signs)
        for order, signs in product(permutations(range(count)), product((1, -1), repeat=count))
        if np.linalg.det(np.eye(count)[list(order)] * signs) > 0
    ]
    turns = rotations if chosen.rotation_invariant else upright
    # Equal bands make many rotations the same filter.
    distinct = Counter((tuple(chosen.bands[k] for k in order), signs) for order, signs in turns)
    total = np.zeros_like(voxels)
    for (bands, signs), repeats in distinct.items():
        response = voxels
        for level in range(1, chosen.level + 1):
            taps = {
                2 - k: _taps(chosen, band if level == chosen.level else "L", level)[::sign]
                for k, (band, sign) in enumerate(zip(bands, signs, strict=True))
            }
            response = _separable(response, taps, chosen.padding)
        total += response * (repeats / len(turns))
    return total


def _taps(chosen: Wavelet, band: str, level: int) -> Array:
    """The à trous filter of a level, with a zero appended where its length would be even."""
    wavelet = pywt.Wavelet(chosen.wavelet)
    taps = wavelet.dec_lo if band == "L" else wavelet.dec_hi
    spread = np.zeros(len(taps) * 2 ** (level - 1) | 1)
    spread[:: 2 ** (level - 1)][: len(taps)] = taps
    return spread


def _separable(voxels: Array, taps: dict[int, Array], padding: Padding) -> Array:
    for axis, weights in taps.items():
        voxels = convolve1d(voxels, weights, axis, mode=_MODES[padding])
    return voxels
