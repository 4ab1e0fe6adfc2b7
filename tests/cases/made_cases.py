"""Small cases, and random edits to them."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.brush import stroke
from caselight.contours.edits import subtract, union
from caselight.contours.region import Region
from caselight.contours.structure import Role, Structure
from caselight.imaging.geometry import Grid
from caselight.imaging.series import Patient

GRID = Grid((20, 48, 40), (3.0, 1.1, 0.9), (-20.0, 5.0, 300.0), frame_of_reference="1.2.4")


def small_case():
    point = TimePoint("Pre", datetime(2024, 3, 1, 11), id="pre")
    return Case(Patient("007", "Müller^Åsa"), time_points=(point,))


def random_edit(case, random):
    """A stroke, an erasure, a new structure, a deletion, a rename or a clinical value."""
    kind = random.integers(6) if case.structures else 0
    if kind == 0:
        name = f"S{random.integers(1000)}"
        ids = {"id": f"{random.integers(2**60):x}", "lesion_id": name}
        return case.put(Structure(name, Region.empty(GRID), Role.NODE, time_point_id="pre", **ids))
    chosen = case.structures[random.integers(len(case.structures))]
    if kind == 1:
        return case.remove(chosen)
    if kind == 2:
        return case.put(replace(chosen, name=f"'; 腫瘍 {random.integers(100)}"))
    if kind == 3:
        return replace(case, clinical=case.clinical.with_value("psa", random.uniform(0, 50)))
    ends = GRID.to_patient(random.uniform(0, 1, (2, 3)) * np.array(GRID.shape))
    swept = stroke(GRID, *ends, radius_mm=random.uniform(1, 9))
    return case.put(
        replace(chosen, region=(union if kind == 4 else subtract)(chosen.region, swept))
    )


def with_value(case, name, value):
    return replace(case, clinical=case.clinical.with_value(name, value))
