"""The texture matrices of a region. Each is built once, whichever definitions read it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from caselight.radiomics import counting
from caselight.radiomics.binning import EDGE_SLACK, Binning
from caselight.radiomics.preparation import Sample
from caselight.radiomics.settings import MOST_GREY_LEVELS
from caselight.runtime.arrays import Array

_DIRECTIONS = [step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
_DEPENDENCES = np.arange(28.0)


@dataclass(frozen=True, eq=False)
class PairSummary:
    """A co-occurrence matrix, as shares."""

    by_level: Array
    by_difference: Array
    by_sum: Array
    largest: float
    energy: float
    entropy: float
    itk_entropy: float

    @classmethod
    def of_each(cls, matrices: Iterable[Array]) -> list["PairSummary"]:
        """A matrix with no pairs is left out."""
        summaries = []
        for pairs in matrices:
            levels = len(pairs) - 1
            margins = np.zeros(levels), np.zeros(levels), np.zeros(2 * levels - 1)
            summaries.append(cls(*margins, *counting.summarise_pairs(pairs, *margins)))
        return [each for each in summaries if each.largest]


@dataclass(frozen=True, eq=False)
class SizeMatrices:
    """Counts as (matrix, level, size). ``most`` is the total if each voxel counted once."""

    counts: Array
    sizes: Array
    most: int

    def merged(self) -> "SizeMatrices":
        counts = self.counts.sum(0, np.uint32, keepdims=True)
        return SizeMatrices(counts, self.sizes, self.most * len(self.counts))


@dataclass(frozen=True, eq=False)
class _Walk:
    pairs: Array
    longer: Array
    longest: int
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
    def directions(self) -> list[tuple[int, ...]]:
        """One (z, y, x) step of each opposite pair."""
        return _DIRECTIONS[:4] if self.in_plane else _DIRECTIONS

    @cached_property
    def pairs(self) -> list[PairSummary]:
        return PairSummary.of_each(self._walk.pairs)

    @property
    def merged_pairs(self) -> list[PairSummary]:
        return PairSummary.of_each([self._walk.pairs.sum(0, np.uint32)])

    @cached_property
    def runs(self) -> SizeMatrices:
        walk = self._walk
        counts = np.empty((*walk.longer.shape[:2], walk.longest), np.uint32)
        counting.count_lengths(walk.longer, walk.pairs[0].sum(1), counts)
        return SizeMatrices(counts, np.arange(1.0, walk.longest + 1), self._voxel_count)

    @property
    def zone_sizes(self) -> SizeMatrices:
        return self._tally(self._zones[0], self._zones[1])

    @property
    def zone_distances(self) -> SizeMatrices:
        return self._tally(self._zones[0], self._zones[2])

    @property
    def dependence(self) -> SizeMatrices:
        return SizeMatrices(self._neighbourhoods[1][None], _DEPENDENCES, self._voxel_count)

    @property
    def tone_differences(self) -> Array:
        """Two rows, by level: the voxels that have neighbours, and their summed differences."""
        return self._neighbourhoods[0]

    @cached_property
    def _neighbourhoods(self) -> tuple[Array, Array]:
        rows = self.level_count + 1
        tones, dependence = np.zeros((2, rows)), np.zeros((rows, len(_DEPENDENCES)), np.uint32)
        reach = (0,) if self.in_plane else (-1, 0, 1)
        firsts = np.array(self._offsets(product(reach, (-1, 0, 1), (-1,))))
        flat, packed = self.levels.ravel(), np.empty(self.levels.shape[2], np.uint32)
        counting.count_neighbourhoods(self.spans, flat, firsts, packed, tones, dependence)
        return tones, dependence

    @cached_property
    def _voxel_count(self) -> int:
        return int((self.spans[:, 1] - self.spans[:, 0]).sum())

    def _offsets(self, steps: Iterable[tuple[int, ...]]) -> list[int]:
        _, rows, columns = self.levels.shape
        return [(z * rows + y) * columns + x for z, y, x in steps]

    @cached_property
    def _walk(self) -> _Walk:
        """Visit each pair of neighbours once. Equal ones link into runs and zones."""
        flat, rows, offsets = (
            self.levels.ravel(),
            self.level_count + 1,
            self._offsets(self.directions),
        )
        pairs = np.zeros((len(offsets), rows, rows), np.uint32)
        longer = np.zeros((len(offsets), rows, max(self.levels.shape)), np.uint32)
        parents, longest = np.arange(flat.size, dtype=np.uint32), 1
        room = np.empty(self._voxel_count, np.uint32)
        for k, offset in enumerate(offsets):
            links = room[: counting.count_pairs(self.spans, flat, flat[offset:], pairs[k], room)]
            recent = np.zeros((2 ** offset.bit_length(), 2), np.uint32)
            longest = max(longest, counting.count_runs(links, offset, flat, recent, longer[k]))
            counting.join_links(self._needed(links, self.directions[k], offset), offset, parents)
        return _Walk(pairs, longer, longest, parents)

    def _needed(self, links: Array, step: tuple[int, ...], offset: int) -> Array:
        """In a smooth image most links join voxels that other links have joined, or will."""
        if offset == 1:
            return links
        stride = self.levels[0].size if step[0] else self.levels.shape[2]
        # A straight link is implied by the one beside it, and a diagonal one by either way round.
        detour = (-1, offset - 1, 2) if offset == stride else (stride, offset - stride, 1)
        return links[: counting.drop_implied_links(links, self.levels.ravel(), *detour)]

    @cached_property
    def _zones(self) -> list[Array]:
        """Each zone's level, size and least depth."""
        levels, sizes = (np.empty(self._voxel_count, kind) for kind in (np.uint16, np.uint32))
        flat, parents, depths = self.levels.ravel(), self._walk.parents, self._depths().ravel()
        found = counting.measure_zones(self.spans, flat, parents, depths, levels, sizes)
        return [levels[:found], sizes[:found], depths[:found]]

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
        return SizeMatrices(counts[None], found * 1.0, self._voxel_count)
