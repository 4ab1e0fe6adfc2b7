"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON document instead of a table.")]
Image = Annotated[
    Path, Argument(help="A DICOM folder or file, or a NIfTI, NRRD or MetaImage file.")
]
SeriesUid = Annotated[
    str | None, Option("--series", metavar="UID", help="The series, where there are several.")
]
StatedUnits = Annotated[
    str | None,
    Option("--units", metavar="HU|SUVbw|Bq/ml", help="The units of a file that states none."),
]
MASK = Option("--mask", help="An RTSTRUCT, a SEG or a label map on any grid.")
Mask = Annotated[Path, MASK]
StructureName = Annotated[
    str | None, Option("--structure", metavar="NAME", help="One of the mask's structures.")
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
