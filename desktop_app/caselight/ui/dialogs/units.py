"""Asks what the numbers of a NIfTI, NRRD or MetaImage file are."""

from PySide6.QtWidgets import QWidget

from caselight.imaging.series import Series
from caselight.imaging.volume import Units
from caselight.ui.dialogs.choices import choose_one

_KINDS = {
    "CT, in Hounsfield units": Units.HU,
    "PET, in SUV by body weight": Units.SUV,
    "PET, in Bq/ml": Units.BQ_PER_ML,
    "MR or another image, with no standard units": Units.UNKNOWN,
}


def ask_units(parent: QWidget, series: Series) -> Units | None:
    question = f"{series.paths[0].name} does not say what its numbers are. It is:"
    chosen = choose_one(parent, question, list(_KINDS))
    return None if chosen is None else list(_KINDS.values())[chosen]
