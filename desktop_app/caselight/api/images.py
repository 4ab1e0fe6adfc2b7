"""Images and structures outside any case."""

from caselight.api.arguments import AnyPath, as_path, new_path, warn_of
from caselight.contours.structure import Structure
from caselight.imaging.loading import find_series, load_series
from caselight.imaging.volume import Units, Volume
from caselight.imaging.volume_files import write_volume
from caselight.runtime.errors import InputError


def load_image(path: AnyPath, *, series: str | None = None, units: str | None = None) -> Volume:
    """A DICOM folder or file in HU or SUVbw, or a NIfTI, NRRD or MetaImage file.

    ``series`` is a UID, where there are several. ``units`` is for a file that states none.
    """
    found = find_series(as_path(path), series, units)
    warn_of((*found.notes, found.no_suv_reason))
    return load_series(found)


def save_image(volume: Volume, path: AnyPath) -> None:
    """Write a new NIfTI, NRRD or MetaImage file."""
    write_volume(volume, new_path(path))


def load_structures(mask: AnyPath, image: AnyPath, *, series: str | None = None) -> list[Structure]:
    """The structures of an RTSTRUCT, a SEG or a label map, for use on the image at that path."""
    from caselight.contours.masked_image import open_masked_image

    opened = open_masked_image(as_path(image), as_path(mask), series)
    warn_of(opened.notes)
    return opened.structures


def measure(structure: Structure, *images: Volume) -> dict[str, float]:
    """Volume and diameters; with a CT its density, and with a PET its uptake."""
    from caselight.contours.mapping import occupancy
    from caselight.uptake.measurements import quantities_of

    by_units, region = {image.units: image for image in images}, structure.region
    if len(by_units) < len(images) or by_units.keys() - {Units.HU, Units.SUV}:
        raise InputError(
            "Measure on at most one image in HU and one in SUVbw, not on "
            f"{' and '.join(image.units for image in images)}. load_image takes units=."
        )
    for image in images:
        if (inside_ml := occupancy(region, image.grid).volume_ml) < 0.99 * region.volume_ml:
            share = inside_ml / region.volume_ml
            warn_of([f"Only {share:.0%} of “{structure.name}” lies in the {image.units} image."])
    return quantities_of(region, by_units.get(Units.HU), by_units.get(Units.SUV))
