"""Tile features in the HDF5 layouts of CLAM and TRIDENT, one file a slide."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from caselight.pathology.bag import Bag, Tile, Tiling
from caselight.pathology.formats.detection import content_id
from caselight.pathology.slide_file import SlideFile, checked_mpp
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

_MOST_VALUES = 2_000_000_000
_MPP_AT_1X = 10.0


class UnstatedError(InputError):
    """The file can be read once the user has said what it leaves out."""


def write_features(bag: Bag, slide: SlideFile, path: Path) -> None:
    """One slide's rows, in a file that both tools read: CLAM ignores TRIDENT's attributes."""
    if not bag.complete:
        raise InputError(f"{slide.name} is still being encoded.")
    rows = [index for index, tile in enumerate(bag.tiles) if tile.slide == slide.id]
    corners = np.array([(bag.tiles[row].x, bag.tiles[row].y) for row in rows], np.int64)
    tiling, mpp = bag.tiling, slide.known_mpp()
    size = bag.tiles[rows[0]].size if rows else round(tiling.tile_um / mpp)
    with atomic_path(path) as target, h5py.File(target, "w") as file:
        features = file.create_dataset("features", data=bag.features[rows], dtype=np.float32)
        features.attrs.update(name=slide.path.stem, encoder=bag.encoder)
        file.create_dataset("coords", data=corners.reshape(-1, 2)).attrs.update(
            name=slide.path.stem,
            patch_size=tiling.tile_px,
            patch_size_level0=size,
            level0_magnification=_MPP_AT_1X / mpp,
            target_magnification=_MPP_AT_1X / mpp * tiling.tile_px / size,
            level0_width=slide.width,
            level0_height=slide.height,
            overlap=0,
            tile_um=tiling.tile_um,
        )


def read_features(
    path: Path,
    slide: SlideFile | None = None,
    *,
    encoder: str = "",
    tile_size_px: int | None = None,
    mpp: float | None = None,
) -> Bag:
    """A bag from a feature file. Its tiles are on ``slide``, where that is given.

    CLAM's files state neither the encoder nor the tile's size. The size is read from its
    ``patches`` folder beside ``h5_files``; failing that, give ``tile_size_px`` in level-0 pixels.
    """
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if mpp is not None:
        checked_mpp(mpp, path.name)
    try:
        with h5py.File(path, "r") as file:
            features, corners = _tiles(file, path)
            stated = {**_clam_attributes(path), **file["coords"].attrs}
            encoder = _text(file["features"].attrs.get("encoder", encoder))
        size = _level0_size(stated) or tile_size_px
        mpp = mpp or (slide.mpp if slide else None)
        if not mpp and "level0_magnification" in stated:
            mpp = _MPP_AT_1X / float(stated["level0_magnification"])
        if not (encoder and size and mpp):
            absent = {"encoder": encoder, "tile size": size, "microns per pixel": mpp}
            what = " or its ".join(name for name, value in absent.items() if not value)
            raise UnstatedError(f"{path} does not state its {what}. Give that with the file.")
        tiling = Tiling(
            float(stated.get("tile_um", size * mpp)), int(stated.get("patch_size", size))
        )
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read as HDF5 tile features: {error}.") from error
    if slide and len(corners) and (corners.max(0) >= (slide.width, slide.height)).any():
        raise InputError(f"{path} has tiles outside {slide.name}, so it is of another slide.")
    slide_id = slide.id if slide else content_id(path)
    tiles = tuple(Tile(slide_id, x, y, size) for x, y in corners.tolist())
    return Bag(tiles, features, encoder, tiling)


def _tiles(file: Any, path: Path) -> tuple[Any, Any]:
    for name in ("features", "coords"):
        if not isinstance(file.get(name), h5py.Dataset):
            raise InputError(f"{path} has no {name} dataset, so it holds no tile features.")
    features, corners = file["features"], file["coords"]
    if features.size == corners.size == 0:
        return np.empty((0, 0), np.float32), np.empty((0, 2), np.int64)
    if features.ndim != 2 or corners.shape != (len(features), 2):
        raise InputError(
            f"{path} has features of shape {features.shape} and coords of shape {corners.shape}, "
            "not a row of each for every tile."
        )
    if features.size > _MOST_VALUES:
        raise InputError(f"{path} holds more than {_MOST_VALUES:,} values.")
    values = features.astype(np.float32)[()]
    if not np.isfinite(values).all():
        raise InputError(f"{path} has features that are not finite numbers.")
    return values, corners.astype(np.int64)[()]


def _clam_attributes(path: Path) -> dict[str, Any]:
    patches = path.absolute().parent.parent / "patches" / path.name
    if not patches.exists():
        return {}
    with h5py.File(patches, "r") as file:
        return dict(file["coords"].attrs) if "coords" in file else {}


def _level0_size(stated: dict[str, Any]) -> int | None:
    if "patch_size_level0" in stated:
        return int(stated["patch_size_level0"])
    if "patch_size" in stated and "downsample" in stated:
        return int(stated["patch_size"]) * round(float(np.ravel(stated["downsample"])[0]))
    return None


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
