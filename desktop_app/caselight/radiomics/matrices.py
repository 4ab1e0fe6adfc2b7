"""The texture matrices of a region. Each is built once, whichever definitions read it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from caselight.radiomics import counting
from caselight.radiomics.binning import EDGE_SLACK, Binning
from caselight.radiomics.preparation import Sample
from caselight.radiomics.settings import MOST_GREY_LEVELS
from caselight.runtime.arrays import Array

_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


@dataclass(frozen=True, eq=False)
class PairSummary:
    """Co-occurrence matrices, one to a row, as shares. A matrix with no pairs is all zeros."""

    by_level: Array
    by_difference: Array
    by_sum: Array
    largest: Array
    energy: Array
    entropy: Array
    itk_entropy: Array

    @classmethod
    def of(cls, pairs: Array) -> "PairSummary":
        levels = pairs.shape[1] - 1
        margins, scalars = np.zeros((3, len(pairs), 2 * levels - 1)), np.zeros((4, len(pairs)))
        counting.summarise_pairs(pairs, margins, scalars)
        return cls(margins[0, :, :levels], margins[1, :, :levels], margins[2], *scalars)


@dataclass(frozen=True, eq=False)
class SizeMatrices:
    """Counts as (matrix, level, size). ``most`` is the total if each voxel counted once."""

    counts: Array
    sizes: Array
    most: int

    def merged(self) -> "SizeMatrices":
        return SizeMatrices(self.counts.sum(0)[None], self.sizes, self.most * len(self.counts))


@dataclass(frozen=True, eq=False)
class _Walk:
    pairs: Array
    longer: Array
    parents: Array


@dataclass(frozen=True, eq=False)
class Matrices:
    """``levels`` has a border of zeros along the axes in use.

    ``spans`` cover its other voxels, and ``mask_spans`` those of the morphological mask.
    ``in_plane`` joins voxels only within their slice, which merges the slices' matrices.
    """

    levels: Array
    spans: Array
    mask_spans: Array
    level_count: int
    in_plane: bool = False

    @classmethod
    def of(cls, sample: Sample) -> "Matrices":
        bins = Binning.over(sample, sample.settings.bins, MOST_GREY_LEVELS)
        levels = np.zeros(sample.bordered_mask.shape, np.uint16)
        start = bins.start - EDGE_SLACK * bins.width
        spans, intensities = sample.kept_spans, sample.kept_intensities
        counting.assign_levels(spans, intensities, start, bins.width, bins.count, levels.ravel())
        return cls(levels, spans, sample.spans, bins.count)

    def merged_slices(self) -> "Matrices":
        return replace(self, in_plane=True)

    def slices(self) -> Iterator["Matrices"]:
        parts = self._by_slice(self.spans), self._by_slice(self.mask_spans)
        for levels, spans, mask_spans in zip(self.levels, *parts, strict=True):
            if len(spans):
                yield Matrices(levels[None], spans, mask_spans, self.level_count, in_plane=True)

    def _by_slice(self, spans: Array) -> list[Array]:
        slices, positions = np.divmod(spans, self.levels[0].size)
        return np.split(positions, slices[:, 0].searchsorted(range(1, len(self.levels))))

    @property
    def directions(self) -> Array:
        """One (z, y, x) step of each opposite pair."""
        return _DIRECTIONS[:4] if self.in_plane else _DIRECTIONS

    @cached_property
    def pairs(self) -> PairSummary:
        return PairSummary.of(self._walk.pairs)

    @property
    def merged_pairs(self) -> PairSummary:
        return PairSummary.of(self._walk.pairs.sum(0, np.uint32)[None])

    @cached_property
    def runs(self) -> SizeMatrices:
        longest = 1 + np.count_nonzero(self._walk.longer.sum(0, np.uint32).any(0))
        longer = self._walk.longer[:, 1:, : longest + 1].astype(float)
        # Every voxel begins a run, unless it continues one.
        longer[:, :, 0] = self._walk.pairs[0, 1:].sum(1) - longer.sum(2)
        counts = longer[:, :, :-1] - longer[:, :, 1:]
        return SizeMatrices(counts, np.arange(1.0, longest + 1), self._voxel_count)

    @property
    def zone_sizes(self) -> SizeMatrices:
        return self._tally(self._zones[0], self._zones[1])

    @property
    def zone_distances(self) -> SizeMatrices:
        return self._tally(self._zones[0], self._zones[2])

    @property
    def dependence(self) -> SizeMatrices:
        counts = self._neighbourhoods[1][None, 1:, 1:]
        return SizeMatrices(counts * 1.0, np.arange(1.0, 28), int(counts.sum()))

    @property
    def tone_differences(self) -> Array:
        """For each level: its voxels that have neighbours, and their summed differences."""
        return self._neighbourhoods[0][1:]

    @cached_property
    def _neighbourhoods(self) -> tuple[Array, Array]:
        rows = self.level_count + 1
        tones, dependence = np.zeros((rows, 2)), np.zeros((rows, 28), np.uint32)
        reach = (0,) if self.in_plane else (-1, 0, 1)
        firsts = self._offsets(np.array(list(product(reach, (-1, 0, 1), (-1,)))))
        flat, packed = self.levels.ravel(), np.empty(self.levels.shape[2], np.uint32)
        counting.count_neighbourhoods(self.spans, flat, firsts, packed, tones, dependence)
        return tones, dependence

    @cached_property
    def _voxel_count(self) -> int:
        return int((self.spans[:, 1] - self.spans[:, 0]).sum())

    def _offsets(self, steps: Array) -> Array:
        return np.asarray(steps @ self.levels.strides // self.levels.itemsize)

    @cached_property
    def _walk(self) -> _Walk:
        """Visit each pair of neighbours once. Equal ones link into runs and zones."""
        flat, rows, count = self.levels.ravel(), self.level_count + 1, len(self.directions)
        walk = _Walk(
            pairs=np.zeros((count, rows, rows), np.uint32),
            longer=np.zeros((count, rows, max(self.levels.shape)), np.uint32),
            parents=np.arange(flat.size, dtype=np.uint32),
        )
        links, offsets = np.empty(self._voxel_count, np.uint32), self._offsets(self.directions)
        for offset, pairs, longer in zip(offsets.tolist(), walk.pairs, walk.longer, strict=True):
            found = counting.count_pairs(self.spans, flat, flat[offset:], pairs, links)
            recent = np.zeros((2 ** offset.bit_length(), 2), np.uint32)
            counting.count_runs(links[:found], offset, flat, recent, longer)
            counting.join_links(links[:found], offset, walk.parents)
        return walk

    @cached_property
    def _zones(self) -> list[Array]:
        """Each zone's level, size and least depth."""
        room = self._voxel_count
        zones = np.empty(room, np.uint16), np.empty(room, np.uint32), np.empty(room, np.uint16)
        flat, depths = self.levels.ravel(), self._depths().ravel()
        found = counting.measure_zones(self.spans, flat, self._walk.parents, depths, zones)
        return [column[:found] for column in zones]

    def _depths(self) -> Array:
        """City-block steps to the outside of the morphological mask."""
        slices, rows, columns = self.levels.shape
        depths = np.zeros(self.levels.shape, np.uint16)
        counting.measure_row_depths(self.mask_spans, depths.ravel())
        counting.spread_depths(depths)
        if not self.in_plane:
            counting.spread_depths(depths.reshape(1, slices, rows * columns))
        return depths

    def _tally(self, levels: Array, sizes: Array) -> SizeMatrices:
        """One column for each size that occurs, since a zone can be as large as the region."""
        occurs = np.zeros(sizes.max() + 1, bool)
        counting.mark(sizes, occurs)
        found = occurs.nonzero()[0]
        columns = np.zeros(len(occurs), np.uint32)
        columns[found] = np.arange(len(found))
        counts = np.zeros((self.level_count + 1, len(found)), np.uint32)
        counting.tally(levels, sizes, columns, counts)
        return SizeMatrices(counts[None, 1:] * 1.0, found * 1.0, self._voxel_count)
