"""Caselight: review a cancer case in one window, or from Python with the names below.

Each is imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "api.arguments": ("CaselightWarning",),
    "api.cases": (
        "attend",
        "build_case",
        "case_values",
        "open_case",
        "save_case",
        "score_case",
        "write_report",
    ),
    "api.images": ("load_image", "load_structures", "measure", "save_image"),
    "api.scores": ("score",),
    "api.statistics": ("regress", "validate"),
    "cases.case": ("Case",),
    "contours.region": ("Region",),
    "contours.structure": ("Role", "Structure"),
    "imaging.geometry": ("Box", "Grid"),
    "imaging.volume": ("Volume",),
    "radiomics.table": ("feature_table",),
    "registration.register": ("register",),
    "registration.result": ("RegistrationSettings",),
    "registration.warping": ("region_to_moving", "volume_to_fixed"),
    "runtime.errors": ("CaselightError", "InputError"),
}

if TYPE_CHECKING:
    from caselight.api.arguments import CaselightWarning
    from caselight.api.cases import (
        attend,
        build_case,
        case_values,
        open_case,
        save_case,
        score_case,
        write_report,
    )
    from caselight.api.images import load_image, load_structures, measure, save_image
    from caselight.api.scores import score
    from caselight.api.statistics import regress, validate
    from caselight.cases.case import Case
    from caselight.contours.region import Region
    from caselight.contours.structure import Role, Structure
    from caselight.imaging.geometry import Box, Grid
    from caselight.imaging.volume import Volume
    from caselight.radiomics.table import feature_table
    from caselight.registration.register import register
    from caselight.registration.result import RegistrationSettings
    from caselight.registration.warping import region_to_moving, volume_to_fixed
    from caselight.runtime.errors import CaselightError, InputError
else:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "Box",
    "Case",
    "CaselightError",
    "CaselightWarning",
    "Grid",
    "InputError",
    "Region",
    "RegistrationSettings",
    "Role",
    "Structure",
    "Volume",
    "attend",
    "build_case",
    "case_values",
    "feature_table",
    "load_image",
    "load_structures",
    "measure",
    "open_case",
    "region_to_moving",
    "register",
    "regress",
    "save_case",
    "save_image",
    "score",
    "score_case",
    "validate",
    "volume_to_fixed",
    "write_report",
]
