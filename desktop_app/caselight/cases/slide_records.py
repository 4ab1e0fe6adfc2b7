"""What readers record on slides. Places are level-0 pixels, so they outlive any tiling."""

from dataclasses import dataclass, field

from caselight.pathology.bag import Tile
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
