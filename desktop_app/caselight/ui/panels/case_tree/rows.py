"""The case as the rows of a tree."""

from dataclasses import dataclass

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.structure import Presence, Structure
from caselight.imaging.series import Series
from caselight.imaging.volume import Units
from caselight.ui.wording import date_text

Subject = TimePoint | Series | Structure | CaseSlide | None


@dataclass(frozen=True, slots=True)
class Row:
    key: str
    text: str
    detail: str = ""
    subject: Subject = None
    tip: str = ""
    is_warning: bool = False
    children: tuple["Row", ...] = ()


def rows_of(case: Case) -> list[Row]:
    rows = [_time_point_row(case, point) for point in case.timeline]
    if case.slides:
        rows.append(Row("slides", "Slides", children=tuple(map(_slide_row, case.slides))))
    return rows


def _time_point_row(case: Case, point: TimePoint) -> Row:
    children = (
        *(_series_row(series) for series in (case.anatomy(point), case.pet(point)) if series),
        *map(_structure_row, case.structures_at(point)),
    )
    tip = "Double-click to rename. Models know Pre, Mid and Post."
    return Row(point.id, point.name, date_text(point.acquired), point, tip, children=children)


def _series_row(series: Series) -> Row:
    is_pet = series.modality == "PT"
    text = f"PET {series.tracer}".strip() if is_pet else series.modality or "Image"
    remarks = [*series.notes, *filter(None, [series.no_suv_reason])]
    units = (
        "SUV"
        if series.units == Units.SUV
        else ""
        if series.units == Units.UNKNOWN
        else series.units
    )
    tip = "\n".join([series.label, *remarks, "Double-click for details."])
    return Row(series.uid, text, units, series, tip, is_warning=bool(remarks))


def _structure_row(structure: Structure) -> Row:
    is_drawn = structure.presence == Presence.PRESENT
    detail = f"{structure.region.volume_ml:.1f} mL" if is_drawn else structure.presence
    states = {
        "propagated": structure.propagated,
        "approved": structure.approved,
        "locked": structure.locked,
    }
    tip = ", ".join([structure.role, *(state for state, holds in states.items() if holds)])
    text = structure.name + " (propagated)" * structure.propagated + " ✓" * structure.approved
    return Row(structure.id, text, detail, structure, tip)


def _slide_row(slide: CaseSlide) -> Row:
    detail = slide.stain if slide.confirmed else "to confirm"
    tip = f"{slide.file.name}\n{slide.specimen}, {slide.stain}"
    return Row(slide.id, slide.name, detail, slide, tip, is_warning=not slide.confirmed)
