"""Label maps. A ``.seg.nrrd``, as in 3D Slicer, adds names, colours and overlapping layers."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from caselight.contours.cleanup import labelled_regions
from caselight.contours.importing import ROLE_PREFIX, Import, imported_structure
from caselight.contours.mapping import adopted
from caselight.contours.region import Region
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Grid, as_index
from caselight.imaging.itk import grid_of, to_itk
from caselight.imaging.limits import size_problem
from caselight.imaging.volume import Volume
from caselight.imaging.volume_files import read_voxels, write_volume
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

MAX_LABELS = 2000
_LAYERED_SUFFIX = ".seg.nrrd"
_MAX_LABEL = 2**24


def read_label_map(job: Import) -> list[Structure]:
    if job.path.name.lower().endswith(_LAYERED_SUFFIX):
        return _read_layered(job)
    voxels, grid = read_voxels(job.path)
    return [
        imported_structure(number, str(label), region)
        for number, (label, region) in enumerate(_regions(voxels, grid, job))
    ]


def write_labels(path: Path, structures: Sequence[Structure], grid: Grid) -> None:
    """The structures lie on ``grid`` already."""
    labels = _labels(structures)
    layers = [np.zeros(grid.shape, np.min_scalar_type(max(labels)))]
    placed = []
    for structure, label in zip(structures, labels, strict=True):
        window, mask = structure.region.window, structure.region.mask
        free = (number for number, layer in enumerate(layers) if not layer[window][mask].any())
        layer = next(free, len(layers))
        if layer and not path.name.endswith(_LAYERED_SUFFIX):
            other = structures[labels.index(layers[0][window][mask].max())]
            raise InputError(
                f"“{other.name}” and “{structure.name}” overlap, and {path.name} holds one label "
                f"per voxel. Write them one at a time, or to a {_LAYERED_SUFFIX}, SEG or RTSTRUCT."
            )
        if layer == len(layers):
            layers.append(np.zeros_like(layers[0]))
        layers[layer][window][mask] = label
        placed.append((structure, label, layer))
    if path.name.endswith(_LAYERED_SUFFIX):
        _write_layered(path, layers, placed, grid)
    else:
        write_volume(Volume(layers[0], grid), path)


def _labels(structures: Sequence[Structure]) -> list[int]:
    """Structures that came from a label map keep their integers. Others count from 1."""
    own = [int(s.name) if s.name.isdecimal() and len(s.name) < 8 else 0 for s in structures]
    free = (label for label in count(1) if label not in own)
    return [label if label and label not in own[:n] else next(free) for n, label in enumerate(own)]


def _regions(voxels: Array, grid: Grid, job: Import) -> Iterator[tuple[int, Region]]:
    drawn = Region.from_mask(grid, (voxels > 0) | (voxels < 0))  # NaN is background.
    if drawn.is_empty:
        return
    values = voxels[drawn.window][drawn.mask]
    # A stored scale factor can leave whole numbers a hair off.
    whole = np.rint(values) if values.dtype.kind == "f" else values
    if not (np.abs(whole - values).max() < 1e-3 and 0 <= whole.min() <= whole.max() <= _MAX_LABEL):
        raise InputError(
            f"{job.path} is not a label map: its values, from {values.min():g} to "
            f"{values.max():g}, are not all whole numbers from 0 to {_MAX_LABEL}."
        )
    labels = np.zeros(drawn.mask.shape, np.min_scalar_type(int(whole.max())))
    labels[drawn.mask] = whole
    if (found := np.count_nonzero(np.bincount(labels[drawn.mask]))) > MAX_LABELS:
        raise InputError(f"{job.path} has {found} labels; at most {MAX_LABELS} are read.")
    for done, (label, region) in enumerate(labelled_regions(grid, labels, drawn.start)):
        job.progress.update(done / found, "Reading labels")
        yield label, adopted(region, job.grid)


def _read_layered(job: Import) -> list[Structure]:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(job.path))
    try:
        reader.ReadImageInformation()
        if problem := size_problem(reader.GetSize()):
            raise InputError(f"{job.path} cannot be opened: {problem}.")
        image = reader.Execute()
    except RuntimeError as error:
        raise InputError(f"{job.path} is truncated, damaged or not a label map.") from error
    grid = grid_of(image)
    layers = np.moveaxis(sitk.GetArrayViewFromImage(image).reshape(*grid.shape, -1), -1, 0)
    header = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    regions = [dict(_regions(layer, grid, job)) for layer in layers]
    structures: list[Structure] = []
    for number in range(sum(key.endswith("_ID") and key.startswith("Segment") for key in header)):
        stated = {key.removeprefix(f"Segment{number}_"): value for key, value in header.items()}
        # Older files give every segment a layer of its own, and say nothing of it.
        layer, label = int(stated.get("Layer", number)), int(stated.get("LabelValue", 1))
        name = stated.get("Name") or str(label)
        if (region := regions[layer].pop(label, None)) is None:
            job.note(name, "is empty")
            continue
        shares = np.array(stated.get("Color", "").split(), float)
        colour = as_index(np.round(255 * shares.clip(0, 1))) if len(shares) == 3 else None
        description = stated.get("Description", "")
        structures.append(imported_structure(number, name, region, colour, description))
    for label, region in (unnamed for layer in regions for unnamed in layer.items()):
        structures.append(imported_structure(len(structures), str(label), region))
    return structures


def _write_layered(
    path: Path, layers: list[Array], placed: list[tuple[Structure, int, int]], grid: Grid
) -> None:
    images = [to_itk(layer, grid) for layer in layers]
    image = sitk.Compose(images) if len(images) > 1 else images[0]
    image.SetMetaData("Segmentation_MasterRepresentation", "Binary labelmap")
    for number, (structure, label, layer) in enumerate(placed):
        spans = structure.region.window[::-1]
        for key, value in {
            "ID": f"Segment_{number + 1}",
            "Name": " ".join(structure.name.split()),
            "Description": f"{ROLE_PREFIX}{structure.role}",
            "Color": " ".join(f"{share / 255:.6g}" for share in structure.colour),
            "LabelValue": str(label),
            "Layer": str(layer),
            "Extent": " ".join(f"{span.start} {span.stop - 1}" for span in spans),
        }.items():
            image.SetMetaData(f"Segment{number}_{key}", value)
    with atomic_path(path) as scratch:
        try:
            sitk.WriteImage(image, str(scratch), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"{path} cannot be written.") from error
