"""Tiles as a table, and patches as pictures."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from PIL import Image, PngImagePlugin

from caselight.pathology.bag import Attention, Tile
from caselight.pathology.slide_file import EXPORT_MARK, SlideFile
from caselight.pathology.slides import Slide, open_slide
from caselight.runtime.arrays import Array
from caselight.runtime.files import atomic_path
from caselight.runtime.parallel import thread_map
from caselight.runtime.progress import SILENT, Progress


def slide_names(slides: Sequence[SlideFile]) -> dict[str, str]:
    """File names by slide ID. Slides that share a name are numbered in the order given."""
    names: dict[str, str] = {}
    taken = set()
    for slide in {slide.id: slide for slide in slides}.values():
        name, number = slide.name, 1
        while name.casefold() in taken:
            number += 1
            name = f"{slide.path.stem} ({number}){slide.path.suffix}"
        taken.add(name.casefold())
        names[slide.id] = name
    return names


def tile_row(tile: Tile, names: Mapping[str, str]) -> dict[str, str | int]:
    return {"slide": names[tile.slide], "x": tile.x, "y": tile.y, "size": tile.size}


def write_tiles(attention: Attention, names: Mapping[str, str], path: Path) -> None:
    """Every scored tile with its attention and evidence, as CSV or Excel. See ``slide_names``."""
    import pandas as pd

    from caselight.tables.writing import write_table

    table = pd.DataFrame([tile_row(tile, names) for tile in attention.tiles])
    write_table(table.assign(attention=attention.attention, evidence=attention.evidence), path)


def write_patches(
    patches: Mapping[Path, Tile], slides: Sequence[SlideFile], progress: Progress = SILENT
) -> None:
    """Each tile at full resolution, in display colours."""
    written = count()

    def write(slide: Slide, path: Path) -> None:
        progress.update(next(written) / len(patches), "Writing patches")
        tile = patches[path]
        write_picture(slide.read(tile.x, tile.y, tile.size, tile.size), path)

    files = {slide.id: slide for slide in slides}
    for slide_id in dict.fromkeys(tile.slide for tile in patches.values()):
        with open_slide(files[slide_id]) as slide:
            paths = [path for path, tile in patches.items() if tile.slide == slide_id]
            thread_map(partial(write, slide), paths)


def is_exported_picture(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as picture:
        return bool(picture.info.get("Software") == EXPORT_MARK)
    return False


def write_picture(pixels: Array, path: Path) -> None:
    """A PNG, marked so that it is never taken for a slide when its folder is opened."""
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", EXPORT_MARK)
    with atomic_path(path) as target:
        Image.fromarray(pixels).save(target, "PNG", compress_level=1, pnginfo=mark)
