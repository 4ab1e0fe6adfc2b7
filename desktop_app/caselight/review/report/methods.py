"""Versions and settings: what it takes to get the same numbers again."""

from collections.abc import Iterator
from importlib.metadata import version

from caselight.imaging.series import Series, SuvCorrections
from caselight.imaging.suv import suv_details
from caselight.imaging.volume import Units
from caselight.models.sources import SlideBag
from caselight.registration.result import Metric
from caselight.review.attending import attention_models
from caselight.review.report.blocks import Block, Facts, Heading, Table, Text
from caselight.review.report.subject import Subject
from caselight.review.wording import number_text

_LIBRARIES = ("numpy", "scipy", "SimpleITK", "pydicom", "torch", "typst")
_METRICS = {Metric.MUTUAL_INFORMATION: "mutual information"}
USE = (
    "For research use only. Caselight is not a medical device, and nothing here may be the sole "
    "basis of a diagnosis or a treatment."
)


def methods(subject: Subject) -> Iterator[Block]:
    case = subject.case
    yield Heading("Versions and settings", 1)
    rows = [
        (point.name, series.modality.replace("PT", "PET"), _voxels(series), _how(subject, series))
        for point in case.timeline
        for series in filter(None, (case.anatomy(point), case.pet(point)))
    ]
    if rows:
        yield Table(("Time point", "Image", "Voxel, mm", "Acquisition"), rows, "tttw")
    yield Facts(list(_settings(subject)))
    yield Text(USE)


def _voxels(series: Series) -> str:
    return " × ".join(f"{mm:.3g}" for mm in series.grid.spacing_mm[::-1]) if series.grid else "–"


def _how(subject: Subject, series: Series) -> str:
    facts = [] if subject.is_anonymous else [series.description, series.scanner]
    if series.pet and series.is_dicom:
        details = suv_details(series)
        numbers = details.dose_mbq, details.uptake_minutes, details.weight_kg
        units = "MBq", "min uptake", "kg"
        facts += [f"{number_text(n, 0)} {u}" for n, u in zip(numbers, units, strict=True) if n]
        facts += ["header corrected by the reader"] * (series.corrections != SuvCorrections())
    return ", ".join(filter(None, (series.tracer, *facts, series.units)))


def _settings(subject: Subject) -> Iterator[tuple[str, str]]:
    case = subject.case
    if case.structures:
        yield "Measurements", "On each image's own grid; a voxel counts by its share inside."
    if any(series.units == Units.SUV for series in case.series):
        yield (
            "Uptake",
            "SUV by body weight, in g/mL. SUL by James's lean mass, as in PERCIST. Peak: the "
            "hottest 1 mL sphere. Metabolic volume: at least 41 % of the structure's SUVmax.",
        )
    for point in case.timeline[1:]:
        if alignment := case.alignment(point):
            found = alignment.registration
            spline = (
                f", B-spline with {found.spline.spacing_mm:.3g} mm knots" if found.spline else ""
            )
            yield (
                f"Registering {point.name}",
                f"Rigid{spline}, by {_METRICS.get(found.metric, 'correlation')}.",
            )
    models = [score.model for score in subject.scores if score.prediction]
    if case.slides and not any(model in models for model in attention_models()):
        # It gives the attention map, though no score.
        for model in attention_models()[:1]:
            models.append(model)
            yield "Attention", f"{model.card.title} ({model.id}, {model.version[:12]})."
    sources = (entry.source for model in models for entry in model.inputs)
    for encoder, tiling in {(s.encoder, s.tiling): 0 for s in sources if isinstance(s, SlideBag)}:
        yield "Slides", f"Encoder {encoder}; tiles of {tiling.tile_um:g} µm at {tiling.tile_px} px."
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    yield "Software", f"Caselight {version('caselight')}, with {libraries}."
