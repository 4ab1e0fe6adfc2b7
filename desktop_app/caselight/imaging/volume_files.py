"""NIfTI, NRRD and MetaImage files, which hold one volume and no units."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from caselight.imaging.geometry import Grid
from caselight.imaging.limits import size_problem
from caselight.imaging.series import Series, SourceFile
from caselight.imaging.sources import Sources, archive_of, checksum, on_disk, reading
from caselight.imaging.volume import Units, Volume
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path
from caselight.runtime.fingerprint import fingerprint

_READERS = {
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_WRITABLE = (".nii", ".nii.gz", ".nrrd", ".mha")
_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", re.MULTILINE)


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith(tuple(_READERS))


def describe_volume_file(path: Path) -> Series:
    """Its UID is made from its content, so that it can be found again under any name."""
    paths = [path, *_data_files(path)]
    with on_disk(*paths) as local, _itk_errors(path):
        grid = _grid(path, _reader(local))
    root = archive_of(path) or (path if len(paths) == 1 else path.parent)
    files = tuple(
        SourceFile(each.relative_to(root).as_posix(), *size_and_checksum(each)) for each in paths
    )
    uid = f"2.25.{int(fingerprint([file[1:3] for file in files]), 16)}"
    return Series(uid, root, description=path.name, grid=grid, files=files)


def size_and_checksum(path: Path) -> tuple[int, int]:
    size = crc32 = 0
    with Sources() as sources, reading(path), sources.open(path) as file:
        while chunk := file.read(1 << 20):
            size, crc32 = size + len(chunk), checksum(chunk, crc32)
    return size, crc32


def read_voxels(path: Path) -> tuple[Array, Grid]:
    """The values in the file's own type, and their grid."""
    import SimpleITK as sitk

    with on_disk(path, *_data_files(path)) as local, _itk_errors(path):
        reader = _reader(local)
        grid = _grid(path, reader)
        return sitk.GetArrayFromImage(reader.Execute()).reshape(grid.shape), grid


def write_volume(volume: Volume, path: Path) -> None:
    """NRRD and MetaImage keep a sheared grid. NIfTI readers do not, so it is squared first."""
    import SimpleITK as sitk

    from caselight.imaging.itk import to_itk
    from caselight.imaging.resampling import resample

    suffix = next((each for each in _WRITABLE if path.name.endswith(each)), None)
    if suffix is None:
        raise InputError(f"{path} must end in {', '.join(_WRITABLE[:-1])} or {_WRITABLE[-1]}.")
    if suffix.startswith(".nii") and not volume.grid.is_orthogonal:
        is_labels = volume.voxels.dtype.kind != "f" and volume.units != Units.HU
        volume = resample(volume, _squared(volume.grid), nearest=is_labels and not volume.modality)
    with atomic_path(path) as scratch:
        try:
            image = to_itk(volume.voxels, volume.grid)
            sitk.WriteImage(image, str(scratch), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"{path} cannot be written.") from error


def _squared(grid: Grid) -> Grid:
    """The right-angled grid that holds this one, with the same slice planes and pixel size."""
    depth, down, across = grid.affine[:3, :3].T
    down = down - across * (down @ across) / (across @ across)
    normal = np.cross(across, down)
    affine = grid.affine.copy()
    affine[:3, 0], affine[:3, 1] = normal * (depth @ normal) / (normal @ normal), down
    square = Grid.from_affine(grid.shape, affine, grid.frame_of_reference)
    corners = square.to_index(grid.corners_mm)
    first, last = np.floor(corners.min(0) + 0.501), np.ceil(corners.max(0) - 0.501)
    return square.crop(first, last - first + 1)


def _data_files(path: Path) -> list[Path]:
    """The file that holds the voxels of a detached header."""
    if path.suffix.lower() not in (".mhd", ".nhdr"):
        return []
    with Sources() as sources, reading(path), sources.open(path) as file:
        named = _DATA_FILE.search(file.read(1 << 16))
    return [path.parent / named[1].decode()] if named and named[1] != b"LOCAL" else []


def _reader(path: Path) -> Any:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO(next(io for end, io in _READERS.items() if path.name.lower().endswith(end)))
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _grid(path: Path, reader: Any) -> Grid:
    size, dimensions = reader.GetSize(), reader.GetDimension()
    if reader.GetNumberOfComponents() != 1 or dimensions < 3 or max(size[3:], default=1) > 1:
        raise InputError(f"{path} is not a single three-dimensional image of one value per voxel.")
    if problem := size_problem(size):
        raise InputError(f"{path} cannot be opened: {problem}.")
    direction = np.reshape(reader.GetDirection(), (dimensions, dimensions))
    affine = np.eye(4)
    affine[:3, :3] = (direction * reader.GetSpacing())[:3, 2::-1]
    affine[:3, 3] = reader.GetOrigin()[:3]
    return Grid.from_affine(size[2::-1], affine)


@contextmanager
def _itk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(f"{path} is truncated, damaged or not an image.") from error
