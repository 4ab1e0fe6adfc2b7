"""The compiled loops that count texture.

Images here are flat and have a border of zeros, so a neighbour is an offset and needs no bounds
check. Level 0 is outside the region. ``spans`` holds the start and stop of each unbroken stretch
of the region along x. Positions are unsigned, which spares Numba its test for negative indices;
it compiles an unsigned ``range`` poorly, hence the ``while`` loops.
"""

import math

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.parallel import kernel


@kernel(error_model="numpy")
def assign_levels(
    spans: Array, intensities: Array, start: float, width: float, count: int, levels: Array
) -> None:
    """``intensities`` holds the spans' voxels, one after another."""
    done = 0
    for span in range(len(spans)):
        source, target = intensities[done:], levels[spans[span, 0] : spans[span, 1]]
        for x in range(len(target)):
            steps = (source[x] - start) / width
            steps = steps if steps > 0 else 0.0
            steps = steps if steps < count - 1 else count - 1.0
            target[x] = np.int32(steps) + 1
        done += len(target)


@kernel()
def count_pairs(spans: Array, levels: Array, ahead: Array, pairs: Array, links: Array) -> int:
    """Count each voxel's level with the next one's, and list the voxels where the two are equal."""
    found = np.uint64(0)
    for span in range(len(spans)):
        position, stop = spans[span, 0], spans[span, 1]
        while position < stop:
            level, neighbour = levels[position], ahead[position]
            pairs[level, neighbour] += 1
            # Always writing, and moving on only for a link, avoids an unpredictable branch.
            links[found] = position
            found += np.uint64(level == neighbour)
            position += np.uint64(1)
    return int(found)


@kernel()
def count_runs(links: Array, offset: int, levels: Array, recent: Array, longer: Array) -> int:
    """Count in ``longer[level, n]`` the runs of more than n voxels, and give the longest's length.

    ``recent`` is a ring, longer than the offset, of where each open run has got to and in how many
    steps. Its length is a power of two.
    """
    ring, most_steps = np.uint32(len(recent) - 1), np.uint32(0)
    for k in range(len(links)):
        here, there = links[k], np.uint32(links[k] + offset)
        steps = np.uint32(1 + recent[here & ring, 1] * (recent[here & ring, 0] == here))
        recent[there & ring, 0], recent[there & ring, 1] = there, steps
        longer[levels[here], steps] += 1
        most_steps = max(most_steps, steps)
    return int(most_steps) + 1


@kernel()
def count_lengths(longer: Array, voxels: Array, counts: Array) -> None:
    """Fill ``counts[direction, level, n]`` with the runs of exactly n + 1 voxels."""
    for direction in range(counts.shape[0]):
        for level in range(counts.shape[1]):
            alone = np.int64(voxels[level])
            for n in range(1, counts.shape[2]):
                runs = longer[direction, level, n] - longer[direction, level, n + 1]
                counts[direction, level, n] = runs
                alone -= np.int64(runs) * (n + 1)
            counts[direction, level, 0] = alone


@kernel()
def drop_implied_links(links: Array, levels: Array, one: int, other: int, enough: int) -> int:
    """Keep, at the front, the links with fewer than ``enough`` equals at the two offsets."""
    kept = np.uint64(0)
    for k in range(len(links)):
        here, level = links[k], levels[links[k]]
        equals = (levels[np.uint32(here + one)] == level) + (
            levels[np.uint32(here + other)] == level
        )
        links[kept] = here
        kept += np.uint64(equals < enough)
    return int(kept)


@kernel()
def join_links(links: Array, offset: int, parents: Array) -> None:
    """Union-find. A parent never comes after its child."""
    for k in range(len(links)):
        here, there = links[k], np.uint32(links[k] + offset)
        # Two steps nearly always reach the root, so the loop's branch is predictable.
        one, other = parents[parents[here]], parents[parents[there]]
        while (parents[one] != one) | (parents[other] != other):
            parents[one], parents[other] = parents[parents[one]], parents[parents[other]]
            one, other = parents[one], parents[other]
        root = min(one, other)
        parents[one] = parents[other] = parents[here] = parents[there] = root


@kernel()
def measure_zones(
    spans: Array, levels: Array, parents: Array, depths: Array, zone_levels: Array, sizes: Array
) -> int:
    """Fill in each zone's level and size, and turn ``parents`` into zone numbers.

    Each zone's least depth goes at the front of ``depths``, which has been read by then.
    """
    found = np.uint32(0)
    for span in range(len(spans)):
        position, stop = spans[span, 0], spans[span, 1]
        while position < stop:
            parent, depth = parents[position], depths[position]
            zone_levels[found], sizes[found], depths[found] = levels[position], 0, depth
            # A first voxel is its own parent, so it reads back the new number.
            parents[position] = found
            zone = parents[parent]
            parents[position] = zone
            found = np.uint32(found + (parent == position))
            sizes[zone] += 1
            depths[zone] = min(depths[zone], depth)
            position += np.uint64(1)
    return int(found)


@kernel()
def measure_row_depths(spans: Array, depths: Array) -> None:
    """Steps along x to the nearest voxel outside."""
    for span in range(len(spans)):
        row = depths[spans[span, 0] : spans[span, 1]]
        for x in range(len(row)):
            row[x] = min(x + 1, len(row) - x)


@kernel()
def spread_depths(depths: Array) -> None:
    """Limit each depth to one more than its neighbours' along the middle of three axes."""
    for block in range(depths.shape[0]):
        last = depths.shape[1] - 1
        for step in range(2 * last):
            row = step + 1 if step < last else 2 * last - step - 1
            target, source = depths[block, row], depths[block, row - 1 if step < last else row + 1]
            for x in range(len(target)):
                target[x] = min(target[x], np.uint16(source[x] + 1))


@kernel(error_model="numpy")
def count_neighbourhoods(
    spans: Array, levels: Array, rows: Array, packed: Array, tones: Array, dependence: Array
) -> None:
    """``rows`` holds the offset of each row's first neighbour, and ``packed`` is room for a span.

    ``tones`` gets each level's voxels that have a neighbour, and their summed distance from the
    neighbours' mean. ``dependence[level, n]`` gets the voxels with n equals, themselves included.
    """
    for span in range(len(spans)):
        start, width = np.int64(spans[span, 0]), np.int64(spans[span, 1] - spans[span, 0])
        own = levels[start:]
        # One sum holds three: the equals in 5 bits, the voxels in 5, and the levels above.
        for x in range(width):
            packed[x] = 0
        for row in range(len(rows)):
            around = levels[start + rows[row] :]
            for x in range(width):
                total = np.uint32(0)
                for dx in range(3):
                    near = around[x + dx]
                    total = np.uint32(total + 1024 * near + 32 * (near > 0) + (near == own[x]))
                packed[x] += total
        for x in range(width):
            level, count = own[x], packed[x] >> 5 & 31
            dependence[level, np.uint32(packed[x] & 31)] += 1
            if count > 1:
                tones[0, level] += 1
                tones[1, level] += abs(count * level - (packed[x] >> 10)) / (count - 1)


@kernel()
def tally(levels: Array, sizes: Array, columns: Array, counts: Array) -> None:
    for k in range(len(levels)):
        counts[levels[k], columns[sizes[k]]] += 1


@kernel()
def mark(sizes: Array, occurs: Array) -> None:
    for k in range(len(sizes)):
        occurs[sizes[k]] = True


@kernel(error_model="numpy")
def summarise_pairs(
    pairs: Array, by_level: Array, by_difference: Array, by_sum: Array
) -> tuple[float, float, float, float]:
    """Add up the shares of a co-occurrence matrix, made symmetric, with levels counted from 0.

    Gives the largest share, the energy, the entropy, and the entropy as ITK cuts it off.
    """
    size, total = len(by_level), 0
    for i in range(size):
        for j in range(size):
            total += pairs[i + 1, j + 1]
    largest = energy = entropy = cut_entropy = 0.0
    for i in range(size):
        for j in range(i + 1):
            count = pairs[i + 1, j + 1] + pairs[j + 1, i + 1]
            if count == 0:
                continue
            share = count / (2 * total)
            both = share if i == j else 2 * share
            by_level[i] += both / 2
            by_level[j] += both / 2
            by_difference[i - j] += both
            by_sum[i + j] += both
            bits = -both * math.log2(share)
            largest = share if share > largest else largest
            energy += both * share
            entropy += bits
            cut_entropy += bits if share > 0.0001 else 0.0
    return largest, energy, entropy, cut_entropy
