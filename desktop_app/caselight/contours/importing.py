"""What the three readers share: the image that a mask is read for, and how findings are told."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from caselight.contours.mapping import require_same_frame
from caselight.contours.naming import default_colour, guess_role
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.runtime.progress import Progress

ROLE_PREFIX = "Role: "


@dataclass(frozen=True, slots=True)
class Import:
    path: Path
    grid: Grid
    series_uid: str
    known_grids: Mapping[str, Grid]
    on_note: Callable[[str], None]
    progress: Progress

    def check_frame(self, frame_of_reference: str) -> None:
        require_same_frame(frame_of_reference, self.grid.frame_of_reference, str(self.path))

    def drawn_on(self, series_uids: Collection[str]) -> Grid | None:
        """The grid of the series that the file refers to, where that is at hand."""
        if self.series_uid in series_uids:
            return self.grid
        return next((self.known_grids[uid] for uid in series_uids if uid in self.known_grids), None)

    def note(self, name: str, finding: str) -> None:
        self.on_note(f"{self.path.name}: “{name}” {finding}.")


def imported_structure(
    number: int,
    name: str,
    region: Region,
    colour: tuple[int, int, int] | None = None,
    description: str = "",
    roi_type: str = "",
) -> Structure:
    """A role that Caselight wrote into the description comes before any guess from the name."""
    stated = {f"{ROLE_PREFIX}{role}": role for role in Role}.get(description)
    role = stated or guess_role(name, roi_type)
    return Structure(name, region, role, colour or default_colour(number))
