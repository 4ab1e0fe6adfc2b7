"""Small MIRAX and Leica slides, laid out as OpenSlide reads those formats.

Each shows ``pixels`` at ``ORIGIN`` on a larger glass slide, with a green photograph of that slide.
"""

import io
import struct
from configparser import ConfigParser

import numpy as np
import tifffile
from PIL import Image

MPP, ORIGIN, SIZE = 0.25, (256, 128), (1024, 512)
PHOTOGRAPH = np.full((32, 64, 3), (0, 200, 0), np.uint8)
_FIELD = 64
_LEVELS = 2


def write_scn(path, pixels, light="brightfield"):
    """A TIFF whose description places each image on the glass, in nanometres."""

    def image(corner, size, pages):
        (x, y), (width, height) = np.multiply([corner, size], 1000 * MPP).astype(int)
        dimensions = "".join(
            f'<dimension sizeX="{page.shape[1]}" sizeY="{page.shape[0]}" r="{level}" ifd="{at}"/>'
            for level, (at, page) in enumerate(pages.items())
        )
        return (
            f"<image><pixels>{dimensions}</pixels>"
            f'<view sizeX="{width}" sizeY="{height}" offsetX="{x}" offsetY="{y}"/>'
            "<scanSettings><objectiveSettings><objective>40</objective></objectiveSettings>"
            "<illuminationSettings><illuminationSource>"
            f"{light if any(corner) else 'brightfield'}"
            "</illuminationSource></illuminationSettings></scanSettings></image>"
        )

    pages = [PHOTOGRAPH, pixels, np.asarray(Image.fromarray(pixels).reduce(2))]
    description = (
        '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="{SIZE[0] * 1000 * MPP:.0f}" sizeY="{SIZE[1] * 1000 * MPP:.0f}">'
        f"{image((0, 0), SIZE, {0: pages[0]})}"
        f"{image(ORIGIN, pixels.shape[1::-1], {1: pages[1], 2: pages[2]})}"
        "</collection></scn>"
    )
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for page, mpp in zip(pages, (16 * MPP, MPP, 2 * MPP), strict=True):
            scale = {"resolution": (1e4 / mpp,) * 2, "resolutionunit": 3}
            tiff.write(page, tile=(64, 64), description=description, metadata=None, **scale)
    return path


def write_mrxs(path, pixels):
    """A preview picture, and a folder with the settings, an index and the stored pictures."""
    glass = Image.new("RGB", SIZE, "white")
    glass.paste(Image.fromarray(pixels), ORIGIN)
    data, across = io.BytesIO(), SIZE[0] // _FIELD

    def stored(picture, kind):
        start = data.tell()
        picture.save(data, kind)
        return start, data.tell() - start, 0

    def fields(level):
        side = _FIELD << level
        for y in range(ORIGIN[1], ORIGIN[1] + pixels.shape[0], side):
            for x in range(ORIGIN[0], ORIGIN[0] + pixels.shape[1], side):
                field = glass.crop((x, y, x + side, y + side)).reduce(1 << level)
                yield (y // _FIELD * across + x // _FIELD, *stored(field, "PNG"))

    photographs = [[(0, 0, *stored(Image.fromarray(PHOTOGRAPH), "JPEG"))] for _ in range(2)]
    levels = [list(fields(level)) for level in range(_LEVELS)]
    folder = path.with_suffix("")
    folder.mkdir()
    (folder / "Index.dat").write_bytes(_index(b"01.02made", levels, photographs))
    (folder / "Data0000.dat").write_bytes(data.getvalue())
    settings = ConfigParser()
    settings.optionxform = str.upper
    settings.read_dict(_mirax_settings())
    with (folder / "Slidedat.ini").open("w") as file:
        settings.write(file)
    Image.fromarray(PHOTOGRAPH).save(path, "JPEG")
    return path


def _index(head, levels, photographs):
    """Two tables of pointers. Each leads to an empty page, and from there to a page of entries."""
    tables = len(head) + 8
    at, pointers, pages = tables + 4 * len(levels + photographs), [], []
    for entries in levels + photographs:
        pointers.append(at)
        page = [0, at + 8, len(entries), 0, *np.ravel(entries)]
        pages += page
        at += 4 * len(page)
    numbers = [tables, tables + 4 * len(levels), *pointers, *pages]
    return head + struct.pack(f"<{len(numbers)}i", *numbers)


def _mirax_settings():
    layers = {"HIER_COUNT": 1, "HIER_0_NAME": "Slide zoom level", "HIER_0_COUNT": _LEVELS}
    layers |= {"NONHIER_COUNT": 1, "NONHIER_0_NAME": "Scan data layer", "NONHIER_0_COUNT": 2}
    sections = {}
    for level in range(_LEVELS):
        layers[f"HIER_0_VAL_{level}_SECTION"] = f"LEVEL_{level}"
        sections[f"LEVEL_{level}"] = {
            "IMAGE_CONCAT_FACTOR": int(level > 0),
            "IMAGE_FORMAT": "PNG",
            "IMAGE_FILL_COLOR_BGR": 0xFFFFFF,
            **dict.fromkeys(("OVERLAP_X", "OVERLAP_Y"), 0),
            **dict.fromkeys(("MICROMETER_PER_PIXEL_X", "MICROMETER_PER_PIXEL_Y"), MPP * 2**level),
            **dict.fromkeys(("DIGITIZER_WIDTH", "DIGITIZER_HEIGHT"), _FIELD),
        }
    for number, name in enumerate(("Thumbnail", "Barcode")):
        layers[f"NONHIER_0_VAL_{number}"] = f"ScanDataLayer_Slide{name}"
        layers[f"NONHIER_0_VAL_{number}_SECTION"] = name
        sections[name] = {f"{name}_IMAGE_TYPE": "JPEG"}
    general = {"SLIDE_VERSION": "01.03", "SLIDE_ID": "made", "OBJECTIVE_MAGNIFICATION": 40}
    general |= {"IMAGENUMBER_X": SIZE[0] // _FIELD, "IMAGENUMBER_Y": SIZE[1] // _FIELD}
    return sections | {
        "GENERAL": general,
        "HIERARCHICAL": layers | {"INDEXFILE": "Index.dat"},
        "DATAFILE": {"FILE_COUNT": 1, "FILE_0": "Data0000.dat"},
    }
