"""Features as a table: one call from an image and its structures, and the export."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from caselight.contours.mapping import occupancy
from caselight.contours.structure import Structure
from caselight.imaging.volume import Volume
from caselight.radiomics.definitions import describe
from caselight.radiomics.extraction import extract
from caselight.radiomics.features import Features
from caselight.radiomics.settings import RadiomicsSettings, preset_for, preset_named, read_settings
from caselight.runtime.progress import SILENT, Progress

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, slots=True)
class StructureFeatures:
    name: str
    features: Features
    noise: Mapping[str, float] | None = None


def feature_table(
    image: Volume | Path | str,
    structure: Structure | Sequence[Structure] | Path | str,
    settings: RadiomicsSettings | Path | str | None = None,
    *,
    noise: bool = False,
    progress: Progress = SILENT,
) -> "DataFrame":
    """A row for each feature of each structure. A mask file gives all of its structures.

    ``settings`` may be a preset's name or a file. Without it, the image's units choose a preset.
    """
    from caselight.contours.exchange import read_structures
    from caselight.imaging.loading import find_series, load_series

    series_uid, notes = "", []
    if not isinstance(image, Volume):
        series = find_series(Path(image))
        image, notes = load_series(series), list(series.notes)
        series_uid = series.uid if series.is_dicom else ""
    if isinstance(structure, Path | str):
        structure = read_structures(Path(structure), image.grid, series_uid, on_note=notes.append)
    structures = [structure] if isinstance(structure, Structure) else structure
    if isinstance(settings, Path | str):
        is_file = isinstance(settings, Path) or Path(settings).suffix
        settings = read_settings(Path(settings)) if is_file else preset_named(str(settings))
    settings = settings or preset_for(image.units)
    measured = measure_structures(image, structures, settings, noise, progress)
    return as_table(measured, settings, image.units, notes + cut_off_notes(image, structures))


def cut_off_notes(volume: Volume, structures: Sequence[Structure]) -> list[str]:
    """Features describe only the part of a structure that was scanned."""
    drawn = (each for each in structures if not each.region.is_empty)
    shares = (
        (s.name, occupancy(s.region, volume.grid).volume_ml / s.region.volume_ml) for s in drawn
    )
    return [
        f"Only {part:.0%} of “{name}” lies in the image." for name, part in shares if part < 0.99
    ]


def measure_structures(
    volume: Volume,
    structures: Sequence[Structure],
    settings: RadiomicsSettings,
    noise: bool = False,
    progress: Progress = SILENT,
) -> list[StructureFeatures]:
    measured = []
    for done, each in enumerate(structures):
        part = progress.part(done / len(structures), (done + 1) / len(structures))
        features = extract(volume, each.region, settings, part.part(0, 0.1 if noise else 1))
        moves = None
        if noise:
            from caselight.radiomics.noise import contour_noise

            moves = contour_noise(volume, each.region, settings, part.part(0.1, 1))
        measured.append(StructureFeatures(each.name, features, moves))
    return measured


def as_table(
    measured: Sequence[StructureFeatures],
    settings: RadiomicsSettings,
    image_units: str,
    notes: Sequence[str] = (),
) -> "DataFrame":
    """The table's ``attrs`` hold the notes that an export carries."""
    from pandas import DataFrame

    table = DataFrame(table_rows(measured, image_units))
    table.attrs = provenance(settings) | {"Image units": str(image_units)}
    if notes:
        table.attrs["Notes on the input"] = " ".join(notes)
    return table


def table_rows(measured: Sequence[StructureFeatures], image_units: str) -> list[dict[str, object]]:
    units = "image units" if image_units == "unknown" else image_units
    return [
        {"structure": each.name, "feature": name, "value": value}
        | ({} if each.noise is None else {"contour_noise": each.noise[name]})
        | {"reason": each.features.reasons.get(name, ""), **asdict(describe(name, units))}
        for each in measured
        for name, value in each.features.values.items()
    ]


def provenance(settings: RadiomicsSettings) -> dict[str, str]:
    """Notes for any export of features. Saved as a file, the settings' text can be read back."""
    return {
        "Caselight version": version("caselight"),
        "Radiomics settings": json.dumps(asdict(settings), ensure_ascii=False),
    }


def export_table(table: "DataFrame", path: Path | str) -> None:
    """Write a table of features as CSV, TSV or Excel, with its settings and the version."""
    from caselight.tables.writing import write_table

    write_table(table, Path(path), table.attrs)
