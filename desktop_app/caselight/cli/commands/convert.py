import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from caselight.cli.options import MASK, AsJson, Image, SeriesUid, StatedUnits, StructureName
from caselight.cli.output import print_json, terminal_progress
from caselight.runtime.errors import InputError
from caselight.runtime.files import protect_sources
from caselight.runtime.progress import Progress


class DicomFormat(StrEnum):
    RTSTRUCT = "rtstruct"
    SEG = "seg"


def command(
    image: Image,
    out: Annotated[Path, Option("--out", metavar="F", help="The file to write.")],
    mask: Annotated[Path | None, MASK] = None,
    dicom_format: Annotated[
        DicomFormat | None,
        Option("--format", case_sensitive=False, help="Write DICOM instead of a label map."),
    ] = None,
    structure: StructureName = None,
    series: SeriesUid = None,
    units: StatedUnits = None,
    as_json: AsJson = False,
) -> None:
    """Write an image as NIfTI or NRRD in HU or SUVbw or, with --mask, structures on its grid.

    Of the label maps, only .seg.nrrd keeps names, colours and overlaps.

    Example: caselight convert ct/ --mask labels.nii.gz --out rtstruct.dcm --format rtstruct
    """
    with terminal_progress("Converting") as progress:
        if mask is not None:
            written = _convert_mask(image, mask, out, dicom_format, structure, series, progress)
        elif dicom_format or structure:
            raise InputError("--format and --structure apply to structures. Give --mask as well.")
        else:
            written = _convert_image(image, out, series, units, progress)
    details, notes = written
    for note in notes:
        print(note, file=sys.stderr)
    if as_json:
        print_json({"path": out, **details, "notes": notes})
    else:
        print(f"Wrote {out}")


def _convert_image(
    image: Path, out: Path, series_uid: str | None, units: str | None, progress: Progress
) -> tuple[dict[str, object], list[str]]:
    from caselight.imaging.loading import find_series, load_series
    from caselight.imaging.volume import Units
    from caselight.imaging.volume_files import write_volume

    series = find_series(image, series_uid, units, progress.part(0, 0.3))
    protect_sources(out, [image, *series.paths])
    if series.no_suv_reason and not units:
        # The file would carry no units, and be taken for SUV.
        own = series.units if series.units == Units.BQ_PER_ML else Units.UNKNOWN
        raise InputError(f"{image}: {series.no_suv_reason} --units {own} writes its own values.")
    volume = load_series(series, progress.part(0.3, 1))
    write_volume(volume, out)
    return {"units": volume.units}, list(series.notes)


def _convert_mask(
    image: Path,
    mask: Path,
    out: Path,
    dicom_format: DicomFormat | None,
    structure: str | None,
    series_uid: str | None,
    progress: Progress,
) -> tuple[dict[str, object], list[str]]:
    from caselight.contours.exchange import write_label_map, write_rtstruct, write_seg
    from caselight.contours.masked_image import open_masked_image
    from caselight.imaging.loading import slice_headers
    from caselight.imaging.volume_files import is_volume_file

    if is_volume_file(out) == bool(dicom_format):
        raise InputError(
            f"{out}: a label map ends in .nii.gz, .nrrd, .seg.nrrd or .mha. A DICOM file has "
            "another name, and needs --format rtstruct or --format seg."
        )
    opened = open_masked_image(image, mask, series_uid, None, structure, progress.part(0, 0.5))
    protect_sources(out, [image, *opened.series.paths, opened.mask_path])
    if dicom_format:
        write = write_seg if dicom_format is DicomFormat.SEG else write_rtstruct
        headers = slice_headers(opened.series)
        notes = write(out, opened.structures, opened.grid, headers, progress.part(0.5, 1))
    else:
        notes = write_label_map(out, opened.structures, opened.grid)
    return {"structures": [each.name for each in opened.structures]}, [*opened.notes, *notes]
