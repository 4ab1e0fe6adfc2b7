"""The case as the rows of a tree."""

from dataclasses import dataclass

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.structure import Presence, Structure
from caselight.imaging.series import Series
from caselight.imaging.volume import Units
from caselight.review.following import unassessed_lesions
from caselight.review.fusing import fused_pet
from caselight.review.structuring import lesion_here, unconfirmed_lesions
from caselight.review.wording import date_text
from caselight.runtime.errors import MissingError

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
    stored, unconfirmed = case.structures_at(point), unconfirmed_lesions(case, point)
    held = {structure.lesion_id for structure in stored}
    missing = (s.lesion_id for s in unassessed_lesions(case, point) if s.lesion_id not in held)
    undrawn = filter(None, (lesion_here(case, point, lesion_id) for lesion_id in missing))
    children = (
        *(_series_row(series) for series in (case.anatomy(point), case.pet(point)) if series),
        *_fused_row(case, point),
        *(_structure_row(s.id, s, s.lesion_id in unconfirmed) for s in stored),
        *(_structure_row(undrawn_key(point, s.lesion_id), s) for s in undrawn),
    )
    tip = "Double-click to rename. Models know Pre, Mid and Post."
    return Row(point.id, point.name, date_text(point.acquired), point, tip, children=children)


def undrawn_key(point: TimePoint, lesion_id: str) -> str:
    """A lesion that is not assessed has a row before it has a structure."""
    return f"{point.id}/{lesion_id}"


def _fused_row(case: Case, point: TimePoint) -> list[Row]:
    source = case.time_point(point.fused_id)
    if source is None or case.pet(point):
        return []
    try:
        fused_pet(case, point)
    except MissingError as missing:
        return [
            Row(
                f"{point.id}/PET", f"PET of {source.name}", "to register", point, str(missing), True
            )
        ]
    return [Row(f"{point.id}/PET", f"PET of {source.name}", "fused", point)]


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


def _structure_row(key: str, structure: Structure, is_unconfirmed: bool = False) -> Row:
    is_drawn = structure.presence == Presence.PRESENT
    detail = f"{structure.region.volume_ml:.1f} mL" if is_drawn else structure.presence
    states = {
        "a copy from another scan": structure.propagated,
        "on no earlier scan": is_unconfirmed,
        "confirmed as new": structure.confirmed_new,
        "approved": structure.approved,
        "locked": structure.locked,
    }
    facts = structure.role, *(state for state, holds in states.items() if holds)
    tip = f"{structure.name}: {', '.join(facts)}"
    marks = {
        " (copy)": structure.propagated,
        " (new?)": is_unconfirmed,
        " (new)": structure.confirmed_new,
        " ✓": structure.approved,
    }
    text = structure.name + "".join(mark for mark, holds in marks.items() if holds)
    is_open = structure.propagated or structure.presence == Presence.NOT_ASSESSED
    return Row(key, text, detail, structure, tip, is_open or is_unconfirmed)


def _slide_row(slide: CaseSlide) -> Row:
    detail = slide.stain if slide.confirmed else "to confirm"
    tip = f"{slide.file.name}\n{slide.specimen}, {slide.stain}"
    return Row(slide.id, slide.name, detail, slide, tip, is_warning=not slide.confirmed)
