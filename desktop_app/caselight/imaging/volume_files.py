"""NIfTI, NRRD and MetaImage files, which hold one volume and no units."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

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

# A file's grid, and a function that reads its voxels.
_Opened: TypeAlias = tuple[Grid, Callable[[], Array]]

_NIFTI = (".nii", ".nii.gz")
_ITK_READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_WRITABLE = (*_NIFTI, ".nrrd", ".mha")
_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", re.MULTILINE)


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith((*_NIFTI, *_ITK_READERS))


def describe_volume_file(path: Path) -> Series:
    """Its UID is made from its content, so that it can be found again under any name."""
    paths = [path, *_data_files(path)]
    with _opened(path) as (grid, _):
        root = archive_of(path) or (path if len(paths) == 1 else path.parent)
    names = [Path(os.path.relpath(each, root)).as_posix() for each in paths]
    files = tuple(SourceFile(name, *size_and_checksum(root / name)) for name in names)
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
    with _opened(path) as (grid, read):
        return read().reshape(grid.shape), grid


def write_volume(volume: Volume, path: Path) -> None:
    """NRRD and MetaImage keep a sheared grid. NIfTI readers do not, so it is squared first."""
    import imagecodecs
    import SimpleITK as sitk

    from caselight.imaging.itk import to_itk
    from caselight.imaging.resampling import resample

    suffix = next((each for each in _WRITABLE if path.name.endswith(each)), None)
    if suffix is None:
        raise InputError(f"{path} must end in {', '.join(_WRITABLE[:-1])} or {_WRITABLE[-1]}.")
    if suffix in _NIFTI and not volume.grid.is_orthogonal:
        is_labels = volume.voxels.dtype.kind in "bu" or (
            volume.voxels.dtype.kind == "i" and volume.units != Units.HU and not volume.modality
        )
        volume = resample(volume, _squared(volume.grid), nearest=is_labels)
    with atomic_path(path) as scratch:
        try:
            image = to_itk(volume.voxels, volume.grid)
            plain = scratch.with_name(scratch.name.removesuffix(".gz"))
            sitk.WriteImage(image, str(plain), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"{path} cannot be written.") from error
        if plain != scratch:
            # By libdeflate, which is three times as fast as ITK's zlib.
            scratch.write_bytes(imagecodecs.gzip_encode(plain.read_bytes(), level=1))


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
    return [path.parent / os.fsdecode(named[1])] if named and named[1] != b"LOCAL" else []


@contextmanager
def _opened(path: Path) -> Iterator[_Opened]:
    open_file = _open_nifti if path.name.lower().endswith(_NIFTI) else _open_with_itk
    with reading(path), on_disk(path, *_data_files(path)) as local:
        local.open("rb").close()  # A file that is missing or forbidden is not a damaged one.
        try:
            yield open_file(local)
        except InputError as cause:
            raise InputError(f"{path} cannot be opened. {cause}") from cause
        except (RuntimeError, ValueError, OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path} is truncated, damaged or not an image.") from error


def _open_nifti(path: Path) -> _Opened:
    """ITK would read a truncated NIfTI as zeros, and drop the shear from its sform."""
    import nibabel

    try:
        image: Any = nibabel.load(path, mmap=False)
    except (nibabel.filebasedimages.ImageFileError, nibabel.spatialimages.HeaderDataError) as error:
        raise ValueError(error) from error
    header = image.header
    shape = _shape(image.shape, is_scalar=header.get_data_dtype().kind in "uif")
    if header["sform_code"] or header["qform_code"]:
        affine = _RAS_TO_LPS @ image.affine
    else:
        affine = np.diag([*header.get_zooms()[:3], 1.0])
    affine[:3] *= _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    grid = Grid.from_affine(shape, affine[:, [2, 1, 0, 3]])

    def read() -> Array:
        voxels = np.asarray(image.dataobj).T
        return np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("="))

    return grid, read


def _open_with_itk(path: Path) -> _Opened:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO(_ITK_READERS.get(path.suffix.lower(), ""))
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    shape = _shape(reader.GetSize(), is_scalar=reader.GetNumberOfComponents() == 1)
    direction = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))
    affine = np.eye(4)
    affine[:3, :3] = (direction * reader.GetSpacing())[:3, 2::-1]
    affine[:3, 3] = reader.GetOrigin()[:3]
    return Grid.from_affine(shape, affine), lambda: sitk.GetArrayFromImage(reader.Execute())


def _shape(size: tuple[int, ...], is_scalar: bool) -> tuple[int, ...]:
    """(z, y, x) from a file's (x, y, z, …), whose further dimensions must be of size one."""
    if not is_scalar or len(size) < 3 or max(size[3:], default=1) > 1:
        raise InputError("It is not one three-dimensional image with one value per voxel.")
    if problem := size_problem(size):
        raise InputError(f"It is too large: {problem}.")
    return size[2::-1]
