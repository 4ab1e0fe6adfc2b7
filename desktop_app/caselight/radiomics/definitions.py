"""Every feature's name and meaning. The entries themselves are in ``definitions.tsv``."""

import csv
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Literal, TypeAlias, get_args

from caselight.runtime.errors import InputError

Aggregation: TypeAlias = Literal["2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb", "3D_avg", "3D_comb"]
FILTER_SEPARATOR = "__"


class Family(StrEnum):
    MORPHOLOGY = "morphology"
    AUTOCORRELATION = "autocorrelation"
    LOCAL_INTENSITY = "local_intensity"
    STATISTICS = "statistics"
    HISTOGRAM = "histogram"
    IVH = "ivh"
    GLCM = "glcm"
    GLRLM = "glrlm"
    GLSZM = "glszm"
    GLDZM = "gldzm"
    NGTDM = "ngtdm"
    NGLDM = "ngldm"
    ITK_SHAPE = "itk_shape"
    ITK_INTENSITY = "itk_intensity"
    ITK_GLCM = "itk_glcm"
    ITK_GLRLM = "itk_glrlm"
    IMAGE_DIAGNOSTICS = "image_diagnostics"
    MASK_DIAGNOSTICS = "mask_diagnostics"

    @property
    def label(self) -> str:
        return _FAMILY_LABELS[self]


_FAMILY_LABELS = {
    Family.MORPHOLOGY: "Morphology",
    Family.AUTOCORRELATION: "Spatial autocorrelation",
    Family.LOCAL_INTENSITY: "Local intensity",
    Family.STATISTICS: "Intensity statistics",
    Family.HISTOGRAM: "Intensity histogram",
    Family.IVH: "Intensity-volume histogram",
    Family.GLCM: "Co-occurrence (GLCM)",
    Family.GLRLM: "Run length (GLRLM)",
    Family.GLSZM: "Size zone (GLSZM)",
    Family.GLDZM: "Distance zone (GLDZM)",
    Family.NGTDM: "Grey tone difference (NGTDM)",
    Family.NGLDM: "Grey level dependence (NGLDM)",
    Family.ITK_SHAPE: "Geometry (ITK)",
    Family.ITK_INTENSITY: "Intensity (ITK)",
    Family.ITK_GLCM: "Co-occurrence (ITK)",
    Family.ITK_GLRLM: "Run length (ITK)",
    Family.IMAGE_DIAGNOSTICS: "Image diagnostics",
    Family.MASK_DIAGNOSTICS: "Mask diagnostics",
}
ITK_FAMILIES = tuple(family for family in Family if family.startswith("itk_"))
DIAGNOSTIC_FAMILIES = (Family.IMAGE_DIAGNOSTICS, Family.MASK_DIAGNOSTICS)
IBSI_FAMILIES = tuple(f for f in Family if f not in ITK_FAMILIES + DIAGNOSTIC_FAMILIES)
UNFILTERED_FAMILIES = (Family.MORPHOLOGY, Family.ITK_SHAPE, *DIAGNOSTIC_FAMILIES)

# A suffix's words in a label, and its sentence in a definition.
_SUFFIXES = {
    "2D_avg": ("2D, averaged", "Averaged over slices and their 4 directions."),
    "2D_comb": ("2D, slice-merged", "Directions merged in each slice, then averaged over slices."),
    "2_5D_avg": ("2.5D, direction-merged", "Slices merged, then averaged over 4 directions."),
    "2_5D_comb": ("2.5D, merged", "From one matrix of all slices and their 4 directions."),
    "3D_avg": ("3D, averaged", "Averaged over 13 directions."),
    "3D_comb": ("3D, merged", "From one matrix of all 13 directions."),
    "2D": ("2D", "Averaged over slices."),
    "2_5D": ("2.5D", "From the slices' matrices, merged."),
    "3D": ("3D", "From the whole volume."),
    "mean": ("mean", "The mean over 13 directions."),
    "sd": ("SD", "The standard deviation over 13 directions."),
    **dict.fromkeys(("init_img", "init_roi"), ("initial", "Before interpolation.")),
    **dict.fromkeys(("interp_img", "interp_roi"), ("interpolated", "After interpolation.")),
    "reseg_roi": ("re-segmented", "After re-segmentation."),
}


@dataclass(frozen=True, slots=True)
class Definition:
    """``family`` is a heading to show. An empty ``unit`` or ``ibsi_id`` means there is none."""

    label: str
    family: str
    definition: str
    unit: str
    ibsi_id: str


def describe(name: str, image_units: str = "image units") -> Definition:
    """A feature by its name in ``Features.values``, such as ``cm_joint_entr_3D_comb``."""
    filter_name, _, feature = name.rpartition(FILTER_SEPARATOR)
    if feature not in _definitions():
        raise InputError(f"There is no radiomics feature '{name}'.")
    found, _ = _definitions()[feature]
    if filter_name:
        found, image_units = replace(found, family=f"{found.family}, {filter_name}"), "response"
    return replace(found, unit=found.unit.format(I=image_units))


def variant_of(name: str) -> str:
    """The words that end a feature's label in brackets, such as "3D, merged", if it has any."""
    return _definitions()[name.rpartition(FILTER_SEPARATOR)[2]][1]


@cache
def tags(family: Family) -> tuple[str, ...]:
    """A family's features before any suffix, in the standard's order."""
    return tuple(row["tag"] for row in _rows() if row["family"] == family)


@cache
def suffixed_tags(family: Family, suffix: str) -> tuple[str, ...]:
    return tuple(f"{tag}_{suffix}" for tag in tags(family))


@cache
def suffixes(family: Family, aggregations: tuple[Aggregation, ...]) -> tuple[str, ...]:
    """The ways in which a family's matrices are aggregated, or the steps that it describes."""
    if family == Family.IMAGE_DIAGNOSTICS:
        return "init_img", "interp_img"
    if family == Family.MASK_DIAGNOSTICS:
        return "init_roi", "interp_roi", "reseg_roi"
    if family in (Family.GLCM, Family.GLRLM):
        return tuple(dict.fromkeys(aggregations))
    if family in (Family.GLSZM, Family.GLDZM, Family.NGTDM, Family.NGLDM):
        return tuple(dict.fromkeys(each.rpartition("_")[0] for each in aggregations))
    return ("mean", "sd") if family in (Family.ITK_GLCM, Family.ITK_GLRLM) else ()


@cache
def family_features(family: Family, aggregations: tuple[Aggregation, ...]) -> tuple[str, ...]:
    endings = suffixes(family, aggregations)
    return tuple(name for each in endings for name in suffixed_tags(family, each)) or tags(family)


@cache
def _rows() -> list[dict[str, str]]:
    text = files("caselight.radiomics").joinpath("definitions.tsv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


@cache
def _definitions() -> dict[str, tuple[Definition, str]]:
    found = {}
    for row in _rows():
        family = Family(row["family"])
        plain = Definition(
            row["label"], family.label, row["definition"], row["unit"], row["ibsi_id"]
        )
        endings = suffixes(family, get_args(Aggregation))
        for suffix in endings:
            words, sentence = _SUFFIXES[suffix]
            label, definition = f"{plain.label} ({words})", f"{plain.definition} {sentence}"
            found[f"{row['tag']}_{suffix}"] = (
                replace(plain, label=label, definition=definition),
                words,
            )
        if not endings:
            found[row["tag"]] = plain, ""
    return found
