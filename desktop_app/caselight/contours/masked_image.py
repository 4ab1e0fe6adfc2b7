"""An image and the structures to use on it, from their paths: what IMAGE --mask MASK means."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from caselight.contours.exchange import mask_references, read_structures
from caselight.contours.mapping import occupancy
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.index import index_paths
from caselight.imaging.loading import find_series
from caselight.imaging.series import Series
from caselight.imaging.sources import on_disk
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class MaskedImage:
    """``load_series(series)`` gives the voxels. At least one structure lies in the image."""

    series: Series
    grid: Grid
    mask_path: Path
    structures: list[Structure]
    notes: list[str]


def open_masked_image(
    image: Path,
    mask: Path,
    series_uid: str | None = None,
    units: str | None = None,
    structure_name: str | None = None,
    progress: Progress = SILENT,
) -> MaskedImage:
    series = find_series(image, series_uid, units, progress.part(0, 0.5))
    assert series.grid is not None
    mask = _mask_file(mask)
    notes: list[str] = []
    with on_disk(mask) as local:
        structures = read_structures(
            local,
            series.grid,
            series.uid if series.is_dicom else "",
            known_grids=_neighbours(image, local) if series_uid else {},
            on_note=notes.append,
            progress=progress.part(0.5, 1),
        )
    if not structures:
        raise InputError(" ".join([f"{mask} holds no structure in {image}.", *notes]))
    if structure_name is not None:
        structures = _named(structures, structure_name, mask)
        notes = [note for note in notes if "“" not in note or f"“{structures[0].name}”" in note]
    if all(occupancy(each.region, series.grid).is_empty for each in structures):
        raise InputError(f"{mask} lies outside {image}. Was it drawn on another image?")
    return MaskedImage(series, series.grid, mask, structures, notes)


def _mask_file(path: Path) -> Path:
    """A folder that holds one mask stands for it, as a folder of slices does for an image."""
    if not path.is_dir():
        return path
    index = index_paths([path])
    found = [each.path for each in index.structure_files] or [
        each.paths[0] for each in index.series if not each.is_dicom
    ]
    if len(found) != 1:
        raise InputError(f"{path} holds {len(found)} mask files. Give the path of one.")
    return found[0]


def _neighbours(image: Path, mask: Path) -> dict[str, Grid]:
    """The grids of the other series in the image's folder, if the mask may refer to one."""
    if not mask_references(mask):
        return {}
    return {each.uid: each.grid for each in index_paths([image]).series if each.grid}


def _named(structures: Sequence[Structure], name: str, mask: Path) -> list[Structure]:
    loosely = [each for each in structures if each.name.casefold() == name.strip().casefold()]
    if found := [each for each in structures if each.name == name] or loosely:
        return found
    names = ", ".join(f"“{each.name}”" for each in structures)
    raise InputError(f"{mask} has no structure “{name}” with any voxels. It has {names}.")
