"""Lesions from a PET by threshold: one from a click, or all at once. All are 26-connected."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from caselight.contours.edits import box_region
from caselight.contours.mapping import onto_grid
from caselight.contours.region import Region
from caselight.imaging.geometry import Box, Index, as_index
from caselight.imaging.volume import Units, Volume
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

_NEIGHBOURS = np.ones((3, 3, 3), bool)
# A bump is part of a hotter one unless uptake falls below this share of it on the way there.
_SHOULDER = 0.7
_SPLIT_REACH_MM = 100.0
_FIRST_REACH_VOXELS = 16


@dataclass(frozen=True, slots=True)
class Threshold:
    """A fixed SUV or, if ``relative``, a fraction of the lesion's own maximum."""

    value: float
    relative: bool = False

    def __post_init__(self) -> None:
        if self.relative and not 0 < self.value <= 1:
            raise InputError(f"A threshold of {self.value:.0%} is not between 0 and 100%.")
        if not self.value > 0:
            raise InputError(f"A threshold of SUV {self.value:g} is not above 0.")


def grow_lesion(
    pet: Volume, seed_mm: ArrayLike, threshold: Threshold, inside: Box | Region | None = None
) -> Region:
    """The lesion under a click. It is empty if nothing there reaches the threshold."""
    if not threshold.relative:
        require_suv(pet)
    field = _Field.of(pet, inside)
    seed = pet.grid.voxel_at(seed_mm)
    if seed is None or not field.at(seed) > -np.inf:
        return Region.empty(pet.grid)
    if threshold.relative:
        return field.lesion_at_fraction(field.climb(seed), threshold.value)
    if field.at(seed) < threshold.value:
        seed = field.climb(seed)
    return field.connected(seed, threshold.value)


def find_lesions(
    pet: Volume,
    suv: float,
    min_volume_ml: float = 0.0,
    inside: Box | Region | None = None,
    progress: Progress = SILENT,
) -> list[Region]:
    """Every connected part at or above an SUV, hottest first. Normal organs are among them."""
    from caselight.contours.cleanup import parts

    require_suv(pet)
    field = _Field.of(pet, inside)
    hot = Region.from_mask(pet.grid, field.values >= Threshold(suv).value, field.start)
    progress.update(0.3, "Finding lesions")
    lesions = [part for part in parts(hot) if part.volume_ml >= min_volume_ml]
    progress.update(0.9)
    return sorted(lesions, key=lambda lesion: -field.at(field.hottest(lesion)))


def require_suv(pet: Volume) -> None:
    if pet.units != Units.SUV:
        raise InputError(f"The image's units are {pet.units}, and this needs a PET in SUVbw.")


@dataclass(frozen=True, eq=False)
class _Field:
    """The PET from ``start`` on, with minus infinity wherever a lesion may not grow."""

    pet: Volume
    start: Array
    values: Array

    @classmethod
    def of(cls, pet: Volume, inside: Box | Region | None) -> "_Field":
        if inside is None:
            return cls(pet, np.zeros(3, int), pet.voxels)
        grid = pet.grid
        allowed = box_region(grid, inside) if isinstance(inside, Box) else onto_grid(inside, grid)
        values = np.where(allowed.mask, pet.voxels[allowed.window], np.float32(-np.inf))
        return cls(pet, np.array(allowed.start), values)

    def at(self, voxel: Index) -> float:
        local = voxel - self.start
        held = ((local >= 0) & (local < self.values.shape)).all()
        return float(self.values[tuple(local)]) if held else -np.inf

    def around(self, voxel: Index, reach: ArrayLike) -> tuple[Array, Array]:
        """Where the box within reach of a voxel begins, and its values."""
        local = voxel - self.start
        low = np.maximum(local - np.asarray(reach), 0)
        return low + self.start, self.values[tuple(map(slice, low, local + np.asarray(reach) + 1))]

    def hottest(self, region: Region) -> Index:
        values = np.where(region.mask, self.pet.voxels[region.window], -np.inf)
        return as_index(np.add(region.start, np.unravel_index(values.argmax(), values.shape)))

    def climb(self, voxel: Index) -> Index:
        while True:
            start, values = self.around(voxel, 1)
            best = as_index(start + np.unravel_index(np.nanargmax(values), values.shape))
            if self.at(best) <= self.at(voxel):
                return voxel
            voxel = best

    def connected(self, voxel: Index, level: float) -> Region:
        """Labels a box around the voxel, and widens it only where the part reaches its sides."""
        from scipy.ndimage import label

        if not self.at(voxel) >= level > 0:
            return Region.empty(self.pet.grid)
        reach = np.full(3, _FIRST_REACH_VOXELS)
        while True:
            start, values = self.around(voxel, reach)
            labels, _ = label(values >= level, _NEIGHBOURS)
            part = Region.from_mask(self.pet.grid, labels == labels[tuple(voxel - start)], start)
            first = np.subtract(part.start, voxel)
            cut = (first == -reach) | (first + part.mask.shape - 1 == reach)
            if not cut.any():
                return part
            reach[cut] *= 3

    def lesion_at_fraction(self, summit: Index, fraction: float) -> Region:
        """Follows shoulders and lobes up to the lesion's maximum, but not into a hot neighbour."""
        if self.at(summit) <= 0:
            return Region.empty(self.pet.grid)
        summit = self._highest_beyond_shoulders(summit)
        lesion = self.connected(summit, fraction * self.at(summit))
        hottest = self.hottest(lesion)
        if self.at(hottest) <= self.at(summit):
            return lesion
        whole = self.connected(summit, fraction * self.at(hottest))
        if whole.within(hottest, (1, 1, 1)).any():
            return whole
        return self._split_at_valley(lesion, summit)

    def _highest_beyond_shoulders(self, summit: Index) -> Index:
        while True:
            higher = self.hottest(self.connected(summit, _SHOULDER * self.at(summit)))
            if self.at(higher) <= self.at(summit):
                return summit
            summit = higher

    def _split_at_valley(self, joined: Region, summit: Index) -> Region:
        from skimage.segmentation import watershed

        reach = np.ceil(_SPLIT_REACH_MM / np.array(self.pet.grid.spacing_mm)).astype(int)
        start, values = self.around(summit, reach)
        mask = joined.within(start, values.shape)
        markers = 2 * (mask & (values > self.at(summit))).astype(np.int8)
        markers[tuple(summit - start)] = 1
        basins = watershed(np.where(mask, -values, 0), markers, connectivity=3, mask=mask)
        return Region.from_mask(self.pet.grid, basins == 1, start)
