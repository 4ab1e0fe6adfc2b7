import sys
from dataclasses import asdict

from caselight.cli.options import AsJson, Image, Mask, SeriesUid, StatedUnits, StructureName
from caselight.cli.output import print_json, print_table, terminal_progress

_INTENSITY_COLUMNS = {
    "units": "Units",
    "min": "Min",
    "mean": "Mean",
    "median": "Median",
    "max": "Max",
}
_QUANTITY_COLUMNS = ("suv_peak", "metabolic_volume_ml", "longest_diameter_mm")


def command(
    image: Image,
    mask: Mask,
    structure: StructureName = None,
    series: SeriesUid = None,
    units: StatedUnits = None,
    as_json: AsJson = False,
) -> None:
    """Measure each structure's volume, diameters and intensity, and on a PET its uptake.

    Example: caselight measure pet/ --mask rtstruct.dcm --structure GTVp
    """
    from caselight.contours.diameters import diameters
    from caselight.contours.masked_image import open_masked_image
    from caselight.imaging.loading import load_series
    from caselight.imaging.volume import Units
    from caselight.uptake.measurements import QUANTITIES, intensity_in, uptake_in

    with terminal_progress("Measuring") as progress:
        opened = open_masked_image(image, mask, series, units, structure, progress.part(0, 0.4))
        volume = load_series(opened.series, progress.part(0.4, 1))
    is_suv = volume.units == Units.SUV
    rows, notes = [], [*opened.series.notes, *opened.notes]
    if opened.series.no_suv_reason:
        notes.append(opened.series.no_suv_reason)
    for each in opened.structures:
        inside, whole_ml = intensity_in(each.region, volume), each.region.volume_ml
        uptake = asdict(uptake_in(each.region, volume)) if is_suv else {}
        rows.append(
            {"name": each.name, **asdict(inside), **uptake, **asdict(diameters(each.region))}
            | {"volume_ml": whole_ml, "volume_in_image_ml": inside.volume_ml}
        )
        if inside.volume_ml < 0.99 * whole_ml:
            notes.append(
                f"{1 - inside.volume_ml / whole_ml:.0%} of “{each.name}” is off the image."
            )
    for note in notes:
        print(note, file=sys.stderr)
    if as_json:
        return print_json({"structures": rows, "notes": notes})
    columns = {"name": "Structure", "volume_ml": "Volume, mL", **_INTENSITY_COLUMNS} | {
        name: f"{QUANTITIES[name].label}, {QUANTITIES[name].unit}"
        for name in _QUANTITY_COLUMNS
        if name in rows[0]
    }
    return print_table(list(columns.values()), ([row[key] for key in columns] for row in rows))
