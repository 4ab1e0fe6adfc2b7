"""One synthetic PET/CT: from a description of the day to files and true contours."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Vector
from caselight.review.synthetic.anatomy import body_parts
from caselight.review.synthetic.dicom_series import write_ct, write_pet
from caselight.review.synthetic.examination import FDG, Examination
from caselight.review.synthetic.posture import Posture
from caselight.review.synthetic.scanner import CT_STEP, PET_STEP, Phantom, scan_grid
from caselight.review.synthetic.shapes import Part
from caselight.review.synthetic.tissues import TISSUES
from caselight.runtime.progress import Progress


class Outline(NamedTuple):
    """A structure to contour, and the tissues that it is made of."""

    name: str
    role: Role
    colour: tuple[int, int, int]
    tissues: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Study:
    exam: Examination
    lesions: tuple[Part, ...]
    tumour_suv: float
    node_suv: float
    """These two are true concentrations. The scanner's blur lowers what a small lesion shows."""
    posture: Posture
    centre_mm: Vector
    bladder_scale: float

    def write(
        self, folder: Path, outlines: tuple[Outline, ...], progress: Progress
    ) -> tuple[Structure, ...]:
        exam = self.exam
        progress.update(0, f"Making the synthetic PET/CT of {exam.started:%Y-%m-%d}")
        rng = np.random.default_rng(exam.started.toordinal())
        phantom = Phantom([*body_parts(self.bladder_scale, rng), *self.lesions], self.posture)
        ct_grid, pet_grid = (
            scan_grid(step, self.centre_mm, exam.uid("frame")) for step in (CT_STEP, PET_STEP)
        )
        folder /= f"{exam.started:%Y-%m-%d}"
        progress.update(0.3)
        write_ct(folder / "CT", exam, phantom.ct(rng), ct_grid)
        progress.update(0.7)
        write_pet(folder / "PET", exam, phantom.pet(self._suv_by_tissue(), rng), pet_grid)
        return tuple(
            Structure(
                name,
                phantom.region(tissues, ct_grid),
                role,
                colour,
                id=f"synthetic-{name}-{exam.started:%Y%m%d}",
                lesion_id=f"synthetic-{name}",
            )
            for name, role, colour, tissues in outlines
        )

    def _suv_by_tissue(self) -> dict[str, float]:
        is_fdg = self.exam.tracer == FDG
        suv = {name: each.fdg_suv if is_fdg else each.psma_suv for name, each in TISSUES.items()}
        suv["tumour"] *= self.tumour_suv
        suv["tumour core"] *= self.tumour_suv
        suv["node"] *= self.node_suv
        return suv
