"""What a case remembers of a slide."""

from dataclasses import dataclass
from pathlib import Path

from caselight.runtime.errors import InputError

SYNTHETIC_MARK = "Caselight synthetic"
EXPORT_MARK = "Caselight export"
PLAUSIBLE_MPP = (0.05, 10.0)
"""Microns per pixel that a microscope gives. A printer's 72 dpi is 353."""


@dataclass(frozen=True, slots=True)
class SlideFile:
    """``id`` hashes the content. State a missing scale with ``replace(slide_file, mpp=…)``."""

    id: str
    path: Path
    width: int
    height: int
    mpp: float | None
    synthetic: bool = False

    @property
    def name(self) -> str:
        return self.path.name

    def known_mpp(self) -> float:
        """The scale, for work that cannot go on without one."""
        if self.mpp is None:
            raise InputError(
                f"{self.name} does not state its scale. Give its microns per pixel "
                "(--mpp on the command line): about 0.5 for a 20× scan, 0.25 for 40×."
            )
        return checked_mpp(self.mpp, self.name)


def checked_mpp(mpp: float, file_name: str) -> float:
    if not is_plausible_mpp(mpp):
        raise InputError(
            f"{mpp:g} microns per pixel is not a microscope's scale for {file_name}. "
            f"Give a value from {PLAUSIBLE_MPP[0]:g} to {PLAUSIBLE_MPP[1]:g}."
        )
    return mpp


def is_plausible_mpp(mpp: float) -> bool:
    return PLAUSIBLE_MPP[0] <= mpp <= PLAUSIBLE_MPP[1]
