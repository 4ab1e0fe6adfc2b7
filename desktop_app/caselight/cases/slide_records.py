"""What readers record on slides. Places are level-0 pixels, so they outlive any tiling."""

from dataclasses import dataclass, field
from pathlib import Path

from caselight.pathology.bag import Tile, Tiling
from caselight.pathology.regions import SlideRegion
from caselight.pathology.tags import PatchTag
from caselight.runtime.identity import new_id


@dataclass(frozen=True, slots=True)
class ReaderTag(PatchTag):
    """A reader has one on each patch, so that no reader's call replaces another's."""

    @property
    def id(self) -> str:
        tile = self.tile
        return f"{tile.slide}/{tile.x}/{tile.y}/{tile.size}/{self.reader}"


@dataclass(frozen=True, slots=True)
class ReaderGrade:
    """A reader has one for each specimen, whereas the clinical record has room for only one."""

    specimen: str
    reader: str
    grade: str
    """A Gleason score such as "4+3", or a grade group such as "3"."""
    is_recorded: bool = False
    """The clinical record took its grade from this one."""

    @property
    def id(self) -> str:
        return repr((self.specimen, self.reader))


@dataclass(frozen=True, slots=True)
class ScoreSeen:
    """The score on screen when a reader overruled the tiles that made it."""

    model: str
    version: str
    headline: str
    tiles: int
    provisional: bool = False


@dataclass(frozen=True, slots=True)
class Exclusion:
    """Tissue that no model may read."""

    area: Tile | SlideRegion
    reason: str
    reader: str = ""
    score_before: ScoreSeen | None = None
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True)
class Inclusion:
    """An area to encode although tissue detection left it out. An exclusion overrules it."""

    area: SlideRegion
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True)
class ImportedFeatures:
    """An HDF5 file that stands in for encoding a slide with this encoder and tiling."""

    slide: str
    encoder: str
    tiling: Tiling
    path: Path
    content_id: str
    tile_size_px: int | None = None
    """For a file that does not state it."""

    @property
    def id(self) -> str:
        return f"{self.slide}/{self.encoder}/{self.tiling.tile_um}/{self.tiling.tile_px}"
