"""Lesions from a PET by threshold: one from a click, or all at once. All are 26-connected."""

from collections.abc import Callable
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
# A bump outside a lesion is on its rim if it lies this near the maximum.
_RIM_MM = 50.0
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

    def connected(self, voxel: Index, level: float, ceiling: float = np.inf) -> Region:
        """What joins a voxel at a level. It may stop short once it holds more than ``ceiling``."""
        from scipy.ndimage import label

        def part(values: Array, local: Index) -> Array:
            labels, _ = label(values >= level, _NEIGHBOURS)
            return np.asarray(labels == labels[local])

        if not self.at(voxel) >= level > 0:
            return Region.empty(self.pet.grid)
        return self._in_widening_box(voxel, part, ceiling)

    def lesion_at_fraction(self, summit: Index, fraction: float) -> Region:
        """Follows shoulders and lobes up to the lesion's maximum, but not into a hot neighbour."""
        if self.at(summit) <= 0:
            return Region.empty(self.pet.grid)
        lesion = self._around_highest(self._highest_beyond_shoulders(summit), fraction)
        clicked_mm, hottest_mm = self.pet.grid.to_patient([summit, self.hottest(lesion)])
        if lesion.holds(clicked_mm) or np.linalg.norm(hottest_mm - clicked_mm) <= _RIM_MM:
            return lesion
        # From a faint lesion, a chain of shoulders along a vessel can lead to another one.
        return self._basin(summit, fraction * self.at(summit))

    def _around_highest(self, summit: Index, fraction: float) -> Region:
        lesion = self.connected(summit, fraction * self.at(summit), self.at(summit) / fraction)
        hottest = self.hottest(lesion)
        if self.at(hottest) <= self.at(summit):
            return lesion
        whole = self.connected(summit, fraction * self.at(hottest))
        if whole.within(hottest, (1, 1, 1)).any():
            return whole
        return self._basin(summit, fraction * self.at(summit))

    def _highest_beyond_shoulders(self, summit: Index) -> Index:
        while True:
            height = self.at(summit)
            higher = self.hottest(self.connected(summit, _SHOULDER * height, height))
            if self.at(higher) <= height:
                return summit
            summit = higher

    def _basin(self, summit: Index, level: float) -> Region:
        """What joins a summit at a level, as far as the valley between it and anything hotter."""
        from skimage.segmentation import watershed

        def basin(values: Array, local: Index) -> Array:
            mask = values >= level
            markers = 2 * (values > values[local]).astype(np.int8)
            markers[local] = 1
            depths = np.where(mask, -values, 0)
            return np.asarray(watershed(depths, markers, connectivity=3, mask=mask) == 1)

        return self._in_widening_box(summit, basin)

    def _in_widening_box(
        self, voxel: Index, pick: Callable[[Array, Index], Array], ceiling: float = np.inf
    ) -> Region:
        """The box widens only where the result reaches its sides, so cost follows the lesion."""
        reach = np.full(3, _FIRST_REACH_VOXELS)
        while True:
            start, values = self.around(voxel, reach)
            found = Region.from_mask(self.pet.grid, pick(values, as_index(voxel - start)), start)
            first = np.subtract(found.start, voxel)
            cut = (first == -reach) | (first + found.mask.shape - 1 == reach)
            if not cut.any() or (ceiling < np.inf and self.at(self.hottest(found)) > ceiling):
                return found
            reach[cut] *= 2
