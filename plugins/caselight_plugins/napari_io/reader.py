"""Whatever slides, scans and structures some paths hold, as napari layers."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from caselight.contours.exchange import read_structures
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.index import StructureFile, index_paths
from caselight.imaging.loading import load_series
from caselight.imaging.pairing import pair_studies
from caselight.imaging.series import Series
from caselight.pathology.slides import find_slides
from caselight.rendering.napari_layers import (
    LayerData,
    shown,
    slide_layer,
    structure_layers,
    volume_layer,
)
from caselight.runtime.errors import InputError

_SEGMENTATION = ".seg.nrrd"
_opened: dict[str, Grid] = {}
"""The grids of the series read so far, by UID, for contours that are opened afterwards."""


def get_reader(
    path: str | Sequence[str],
) -> Callable[[str | Sequence[str]], list[LayerData]] | None:
    is_ours = all(each.exists() and each.suffix != ".zarr" for each in _paths(path))
    return read if is_ours else None


def read(path: str | Sequence[str]) -> list[LayerData]:
    """What is skipped or assumed becomes a warning, which napari shows."""
    paths, notes = _paths(path), list[str]()
    segmentations = [each for each in paths if each.name.lower().endswith(_SEGMENTATION)]
    index = index_paths(each for each in paths if each not in segmentations)
    people = [series.patient for series in index.series if series.is_dicom]
    if not all(people[0].is_same_person(other) for other in people[1:]):
        raise InputError(f"{paths[0]} holds several patients. Open one at a time.")
    layers, seen = _scans(index.series, notes)
    for file in index.structure_files:
        try:
            for structure in _structures(file, notes):
                is_here = seen is None or structure.region.grid.shares_frame(seen)
                layers += [shown(layer, is_here) for layer in structure_layers([structure])]
        except InputError as error:
            notes.append(str(error))
    for each in segmentations:
        layers += structure_layers(read_structures(each, Grid((1, 1, 1)), on_note=notes.append))
    slides, passed_over = find_slides(index.others, named=paths)
    if slides and layers:
        notes.append("The slides were left out, since they share no space with the scans.")
    elif slides:
        layers = [shown(slide_layer(slide), slide is slides[0]) for slide in slides]
    notes += [f"{each.path.name}: {each.reason}" for each in index.skipped]
    if not layers:
        notes += [f"{file.name}: {reason}" for file, reason in passed_over]
        raise InputError(" ".join([f"Nothing in {paths[0]} can be opened.", *notes[:1]]))
    for note in notes:
        warnings.warn(note, stacklevel=1)
    return layers


def _paths(path: str | Sequence[str]) -> list[Path]:
    return [Path(each) for each in ([path] if isinstance(path, str | Path) else path)]


def _scans(found: Sequence[Series], notes: list[str]) -> tuple[list[LayerData], Grid | None]:
    """Anatomy beneath PET, and the grid on show. All but the first study's pair start hidden."""
    leads = [s for study in pair_studies(found)[:1] for s in (study.ct, study.pet) if s]
    layers, seen = [], None
    for series in sorted(found, key=lambda series: series.modality == "PT"):
        try:
            volume = load_series(series)
        except InputError as error:
            notes.append(str(error))
            continue
        _opened[series.uid] = volume.grid
        notes += filter(None, (*series.notes, series.no_suv_reason))
        # PETs are blended by adding, so an uncorrected one would read as uptake.
        if is_shown := series in leads or not (leads and series.is_dicom):
            seen = seen or volume.grid
        layers.append(shown(volume_layer(volume, series.label), is_shown))
    return layers, seen


def _structures(file: StructureFile, notes: list[str]) -> list[Structure]:
    known = dict(_opened)
    if known.keys().isdisjoint(file.referenced_series_uids) and file.path.parent.is_dir():
        known |= {s.uid: s.grid for s in index_paths([file.path.parent]).series if s.grid}
    named = [uid for uid in known if uid.partition("#")[0] in file.referenced_series_uids]
    frame = file.frame_of_reference
    in_frame = [uid for uid, grid in known.items() if frame and grid.frame_of_reference == frame]
    if not (uid := next(iter(named + in_frame), "")):
        raise InputError(f"Open the images that {file.path.name} was drawn on first.")
    with file.on_disk() as local:
        return read_structures(local, known[uid], uid, known_grids=known, on_note=notes.append)
