"""Heatmaps over their slides as pictures, and a whole attention review as a folder."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from caselight.pathology.annotation_files import write_geojson
from caselight.pathology.bag import Attention, Tile
from caselight.pathology.gallery import highest, lowest
from caselight.pathology.patch_export import (
    is_exported_picture,
    slide_names,
    write_patches,
    write_picture,
    write_tiles,
)
from caselight.pathology.slide_file import SlideFile
from caselight.pathology.slides import open_slide
from caselight.pathology.tags import PatchTag
from caselight.rendering.heatmap import LEGENDS, Heatmap, MapKind, colours_of, heatmap
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

_LONGEST_PX = 2000
_LEGEND_SIZE = (480, 130)


def overlay(thumbnail: Array, slide: SlideFile, shown: Heatmap, opacity: float = 0.55) -> Array:
    """A map blended over a picture of the whole slide."""
    rows, columns = thumbnail.shape[:2]
    down = (np.arange(rows) + 0.5) * slide.height / rows - shown.y
    across = (np.arange(columns) + 0.5) * slide.width / columns - shown.x
    bordered = np.pad(shown.rgba, ((1, 1), (1, 1), (0, 0)))
    for axis, positions in enumerate((down, across)):
        bordered = bordered.take((positions // shown.cell).astype(int) + 1, axis, mode="clip")
    bordered[..., 3] = bordered[..., 3] * opacity
    picture, colours = Image.fromarray(thumbnail), Image.fromarray(bordered)
    picture.paste(colours, mask=colours)
    return np.asarray(picture)


def heatmap_picture(
    thumbnail: Array, slide: SlideFile, attention: Attention, kind: MapKind
) -> Array:
    """The slide under its map, with the legend beneath."""
    mapped = Image.fromarray(overlay(thumbnail, slide, heatmap(attention, slide.id, kind)))
    marks = ["Synthetic"] * slide.synthetic + ["Provisional"] * (not attention.complete)
    legend = _legend(kind, [*marks, "Research use only"])
    size = max(mapped.width, legend.width), mapped.height + legend.height
    page = Image.new("RGB", size, "white")
    page.paste(mapped)
    page.paste(legend, (0, mapped.height))
    return np.asarray(page)


def export_review(
    attention: Attention,
    slides: Sequence[SlideFile],
    folder: Path,
    count: int = 10,
    progress: Progress = SILENT,
) -> None:
    """Both maps of each slide, the highest and lowest patches, their outlines, and ``tiles.csv``.

    Label and macro images are never read.
    """
    galleries = {"top": highest(attention, count), "bottom": lowest(attention, count)}
    patches: dict[Path, Tile] = {
        folder / "patches" / f"{end}-{place:02}.png": patch.tile
        for end, gallery in galleries.items()
        for place, patch in enumerate(gallery, 1)
    }
    names = slide_names(slides)
    maps = [folder / f"{name}.{kind}.png" for name in names.values() for kind in LEGENDS]
    sources = {slide.path.resolve() for slide in slides}
    for target in (*patches, *maps):
        if target.resolve() in sources:
            raise InputError(f"{target} is one of the slides. Choose another folder to write to.")

    for done, slide in enumerate(slides):
        progress.update(0.8 * done / len(slides), "Drawing heatmaps")
        with open_slide(slide) as opened:
            thumbnail = opened.thumbnail(_LONGEST_PX, progress)
        for kind in LEGENDS:
            picture = heatmap_picture(thumbnail, slide, attention, kind)
            write_picture(picture, folder / f"{names[slide.id]}.{kind}.png")
        outlines = [
            PatchTag(tile, path.stem, f"Attention {path.stem.split('-')[0]}").as_region()
            for path, tile in patches.items()
            if tile.slide == slide.id
        ]
        write_geojson(
            outlines, folder / f"{names[slide.id]}.patches.geojson", opened.scanned_origin
        )
    write_patches(patches, slides, progress.part(0.8, 1))
    # Patches do not name their slide, so an earlier run's would pass for this specimen's.
    for end in galleries:
        for path in folder.glob(f"patches/{end}-*.png"):
            if path not in patches and path.resolve() not in sources and is_exported_picture(path):
                path.unlink()
    write_tiles(attention, names, folder / "tiles.csv")


def _legend(kind: MapKind, marks: Sequence[str]) -> Image.Image:
    legend, margin = LEGENDS[kind], 12
    image = Image.new("RGB", _LEGEND_SIZE, "white")
    ramp = colours_of(np.linspace(0, 1, image.width - 2 * margin), kind)
    image.paste(Image.fromarray(np.repeat(ramp[None], 16, axis=0)), (margin, 34))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    right = image.width - margin
    draw.text((margin, 10), legend.title, "black", font)
    draw.text((right, 10), ". ".join(marks), "black", font, anchor="ra")
    draw.text((margin, 54), legend.low, "black", font)
    draw.text((right, 54), legend.high, "black", font, anchor="ra")
    draw.text((margin, 82), textwrap.fill(legend.note, 66), "black", font)
    return image
