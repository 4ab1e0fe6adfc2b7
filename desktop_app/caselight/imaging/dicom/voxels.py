"""Reading a DICOM series' slices into one array, in its units."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count

import numpy as np

from caselight.imaging.dicom.pixels import frame_reader
from caselight.imaging.geometry import Grid
from caselight.imaging.series import Series
from caselight.imaging.sources import SourceChangedError, Sources, checksum, reading
from caselight.imaging.suv import suv_details
from caselight.imaging.volume import Units, empty_value
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.parallel import thread_map
from caselight.runtime.progress import Progress

_INT16 = np.iinfo(np.int16)
_SLICES_PER_TASK = 8


class _PastInt16Error(Exception):
    pass


def read_series(series: Series, grid: Grid, progress: Progress) -> Array:
    is_whole = (
        series.modality != "PT"
        and all(encoding.kind != "f" for encoding in series.encodings)
        and all(plane.slope % 1 == plane.intercept % 1 == 0 for plane in series.planes)
    )
    with Sources() as sources:
        try:
            return _read(series, grid, sources, np.int16 if is_whole else np.float32, progress)
        except _PastInt16Error:
            return _read(series, grid, sources, np.float32, progress)


def checked_bytes(series: Series, number: int, sources: Sources) -> bytes:
    """One of the series' files, if it still is what was indexed."""
    file = series.files[number]
    path = series.root / file.name
    with reading(path), sources.open(path) as stream:
        data = stream.read()
    if (len(data), checksum(data)) != (file.size, file.crc32):
        raise SourceChangedError(path)
    return data


def _read(
    series: Series, grid: Grid, sources: Sources, dtype: type[np.generic], progress: Progress
) -> Array:
    planes = series.planes
    positions = np.array([plane.position for plane in planes])
    is_on_grid = not (positions % 1).any()
    voxels = np.empty(grid.shape, dtype)
    acquired = voxels if is_on_grid else np.empty((len(planes), *grid.shape[1:]), dtype)
    slots = positions.astype(int) if is_on_grid else np.arange(len(planes))
    factors = _unit_factors(series)
    done = count(1)

    def reader_of(file: int) -> Callable[[int], Array]:
        source = series.files[file]
        data = checked_bytes(series, file, sources)
        with _decoding(series, file):
            encoding = series.encodings[source.encoding]
            return frame_reader(data, source.pixel_start, encoding, grid.shape[1:])

    def place(numbers: Sequence[int], reader: Callable[[int], Array] | None = None) -> None:
        for number in numbers:
            plane, factor = planes[number], factors[number]
            with _decoding(series, plane.file):
                stored = (reader or reader_of(plane.file))(plane.frame)
            target = acquired[slots[number]]
            _rescale(stored, plane.slope * factor, plane.intercept * factor, target)
            progress.update(next(done) / len(planes), f"Reading {series.modality}")

    by_file: dict[int, list[int]] = defaultdict(list)
    for number, plane in enumerate(planes):
        by_file[plane.file].append(number)
    thread_map(place, _tasks([numbers[0] for numbers in by_file.values() if len(numbers) == 1]))
    for file, numbers in by_file.items():
        if len(numbers) > 1:
            thread_map(partial(place, reader=reader_of(file)), _tasks(numbers))
    _fill_between(voxels, acquired, slots, positions)
    voxels[list(series.empty_slices)] = empty_value(series.units)
    return voxels


def _tasks(numbers: list[int]) -> list[list[int]]:
    return [numbers[at : at + _SLICES_PER_TASK] for at in range(0, len(numbers), _SLICES_PER_TASK)]


def _unit_factors(series: Series) -> Sequence[float]:
    if series.units != Units.SUV:
        return [1.0] * len(series.planes)
    details = suv_details(series)
    if details.factor is None:
        raise InputError(details.no_suv_reason)
    return details.slice_factors or [details.factor] * len(series.planes)


def _rescale(stored: Array, slope: float, intercept: float, target: Array) -> None:
    if target.dtype == np.float32:
        np.multiply(stored, np.float32(slope), out=target, casting="same_kind")
        if intercept:
            target += np.float32(intercept)
        if stored.dtype.kind == "f":
            target[np.isinf(target)] = np.nan
        return
    extremes = [int(value) * slope + intercept for value in (stored.min(), stored.max())]
    if not all(_INT16.min <= value <= _INT16.max for value in (*extremes, slope, intercept)):
        raise _PastInt16Error
    # The result is known to fit, so wrapping on the way there does no harm.
    np.multiply(stored, np.int16(slope), out=target, dtype=np.int16, casting="unsafe")
    target += np.int16(intercept)


def _fill_between(voxels: Array, acquired: Array, slots: Array, positions: Array) -> None:
    """Linear interpolation for each grid slice that was not acquired as it is."""
    for z in range(len(voxels)):
        after = min(int(np.searchsorted(positions, z)), len(positions) - 1)
        if positions[after] <= z:
            if acquired is not voxels:
                voxels[z] = acquired[slots[after]]
            continue
        share = np.float32((positions[after] - z) / (positions[after] - positions[after - 1]))
        mixed = share * acquired[slots[after - 1]] + (1 - share) * acquired[slots[after]]
        voxels[z] = mixed if voxels.dtype.kind == "f" else np.rint(mixed)


@contextmanager
def _decoding(series: Series, file: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, struct.error) as error:
        raise InputError(f"{series.paths[file]} is damaged: {error}.") from error
