import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from caselight.cli.options import AsJson, Image, Mask, SeriesUid, StatedUnits, StructureName
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError

_PRESETS = "ct, pet, generic, itk, ibsi-phantom, ibsi-a … ibsi-e. Without it, the units choose."


def command(
    image: Image,
    mask: Mask,
    preset: Annotated[str | None, Option(metavar="NAME", help=_PRESETS)] = None,
    settings_file: Annotated[
        Path | None, Option("--settings", metavar="F", help="Custom settings, as JSON or TOML.")
    ] = None,
    bins: Annotated[int | None, Option(metavar="N", help="N fixed bins, no resampling.")] = None,
    noise: Annotated[
        bool, Option("--noise", help="Add how far each feature moves with a 1 mm contour error.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="F", help="Write a .csv, .tsv or .xlsx table.")
    ] = None,
    structure: StructureName = None,
    series: SeriesUid = None,
    units: StatedUnits = None,
    as_json: AsJson = False,
) -> None:
    """Compute radiomic features for each structure.

    Example: caselight radiomics ct/ --mask rtstruct.dcm --preset ct --noise --out features.xlsx
    """
    from caselight.contours.masked_image import open_masked_image
    from caselight.imaging.loading import load_series
    from caselight.radiomics.settings import preset_for, preset_named, read_settings
    from caselight.radiomics.table import (
        StructureFeatures,
        as_table,
        cut_off_notes,
        export_table,
        measure_structures,
        table_rows,
    )

    if preset and settings_file:
        raise InputError("Give --preset or --settings. A settings file can name its own preset.")
    if out and out.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{out} must end in .csv, .tsv or .xlsx.")
    stated = read_settings(settings_file) if settings_file else preset and preset_named(preset)
    with terminal_progress("Computing features") as progress:
        opened = open_masked_image(image, mask, series, units, structure, progress.part(0, 0.2))
        volume = load_series(opened.series, progress.part(0.2, 0.4))
        settings = stated or preset_for(volume.units)
        if bins is not None:
            settings = settings.with_fixed_bins(bins)
        measured = measure_structures(
            volume, opened.structures, settings, noise, progress.part(0.4, 1)
        )
    notes = [n for n in (*opened.series.notes, *opened.notes, opened.series.no_suv_reason) if n]
    notes += cut_off_notes(volume, opened.structures)
    for note in notes:
        print(note, file=sys.stderr)
    if out:
        export_table(as_table(measured, settings, volume.units, notes), out)

    def document(each: StructureFeatures) -> dict[str, object]:
        found = {"features": each.features.values, "reasons": each.features.reasons}
        return {"name": each.name, **found, **({"contour_noise": each.noise} if noise else {})}

    if as_json:
        structures = [document(each) for each in measured]
        print_json({"settings": asdict(settings), "structures": structures, "notes": notes})
    elif out:
        print(f"Wrote {out}")
    else:
        keys = ["feature", "label", "value", *["contour_noise"] * noise, "unit", "reason"]
        header = [key.replace("_", " ").capitalize() for key in keys]
        for one in measured:
            rows = ([row[key] for key in keys] for row in table_rows([one], volume.units))
            print_table(header, rows, f"{one.name} ({settings.name})")
