"""From findings to a case: time points in date order, with their contours and slides."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from caselight.cases.case import Case
from caselight.cases.file import SUFFIX, read_case
from caselight.cases.records import Alignment, CaseSlide, Landmark, TimePoint
from caselight.imaging.pairing import PairedStudy, pair_studies
from caselight.imaging.series import Series, corrected, with_units
from caselight.pathology.slide_file import SlideFile
from caselight.review.findings import Findings
from caselight.runtime.errors import InputError
from caselight.runtime.files import numbered_paths, own_folder

_UNNAMED = re.compile(r"(Scan \d+)?")


def with_findings(case: Case, found: Findings) -> Case:
    """The case with these series and slides. Those it already has keep what was recorded.

    A part of a series never takes the place of the whole.
    """
    if found.patients and case.patient is None:
        case = replace(case, patient=found.patients[0])
    series = {known.uid: known for known in case.series}
    for new in found.series:
        known = series.get(new.uid)
        if known is None:
            series[new.uid] = new
        elif not (new.problem or (known.grid and len(new.planes) < len(known.planes))):
            series[new.uid] = _as_known(new, known)
            case = _without_outdated_alignments(case, new, known)
    for study in pair_studies(series.values()):
        case = _with_study(case, study)
    for number, point in enumerate(case.timeline, 1):
        if _UNNAMED.fullmatch(point.name):
            case = case.put(replace(point, name=f"Scan {number}"))
    for file in found.slides:
        case = case.put(_moved(case.slide(file.id) or CaseSlide(file), file))
    return case


def with_sources(case: Case, found: Findings, accept_changes: bool = False) -> Case:
    """The case with its series and slides where they were found again, by UID. Nothing is added."""
    pairs = [
        (new, known) for new in found.series if new.grid and (known := case.series_with(new.uid))
    ]
    if stranger := next((n for n, k in pairs if not n.patient.is_same_person(k.patient)), None):
        raise InputError(f"{stranger.label} in that folder is of another patient.")
    same = [
        (new, known)
        for new, known in pairs
        if accept_changes or new.content_hash == known.content_hash
    ]
    slides = [_moved(slide, file) for file in found.slides if (slide := case.slide(file.id))]
    if not (same or slides):
        held = (
            "holds this case's series, but with other contents"
            if pairs
            else "holds none of this case's images"
        )
        raise InputError(f"That folder {held}.")
    for new, known in same:
        case = _without_outdated_alignments(case, new, known)
    return case.put(*(_as_known(new, known) for new, known in same), *slides)


def with_names(case: Case, names: Sequence[str]) -> Case:
    """Name the time points, in date order."""
    if len(names) != len(case.timeline):
        raise InputError(
            f"{len(names)} names ({', '.join(names)}) do not fit {len(case.timeline)} time points."
        )
    return case.put(*(replace(p, name=n) for p, n in zip(case.timeline, names, strict=True)))


def without_time_point(case: Case, point: TimePoint) -> Case:
    links: list[Alignment | Landmark] = [*case.alignments, *case.landmarks]
    alignments = (link for link in links if point.id in (link.fixed_id, link.moving_id))
    series = (series for series in case.series if series.uid in point.series_uids)
    return case.remove(point, *case.structures_at(point), *alignments, *series)


def earlier_case(found: Findings) -> Path | None:
    """The case in the user's documents that already holds these images.

    Dropping a folder a second time so leads back to the work done on it.
    """
    wanted = {series.uid for series in found.series} | {slide.id for slide in found.slides}
    for path in takewhile(Path.exists, _candidate_paths(found)):
        try:
            case = read_case(path)
        except InputError:
            continue
        held = {series.uid for series in case.series} | {slide.id for slide in case.slides}
        others = [p for p in found.patients if case.patient and not p.is_same_person(case.patient)]
        if wanted & held and not others:
            return path
    return None


def new_case_path(found: Findings) -> Path:
    return next(path for path in _candidate_paths(found) if not path.exists())


def _candidate_paths(found: Findings) -> Iterator[Path]:
    names = [patient.id for patient in found.patients]
    names += [series.paths[0].name.partition(".")[0] for series in found.series if series.paths]
    names += [slide.path.stem for slide in found.slides]
    return numbered_paths(own_folder("documents"), next(filter(None, names), "Case"), SUFFIX)


def _moved(slide: CaseSlide, file: SlideFile) -> CaseSlide:
    return replace(slide, file=replace(slide.file, path=file.path))


def _without_outdated_alignments(case: Case, new: Series, known: Series) -> Case:
    if new.content_hash == known.content_hash:
        return case
    return case.remove(*(a for a in case.alignments if known.uid in a.series_uids))


def _as_known(new: Series, known: Series) -> Series:
    new = replace(new, tracer=known.tracer or new.tracer)
    if not new.is_dicom:
        new = replace(with_units(new, known.units), modality=known.modality)
    return corrected(new, known.corrections) if new.pet else new


def _with_study(case: Case, study: PairedStudy) -> Case:
    members = [series for series in (study.ct, study.pet, *study.others) if series]
    uids = [series.uid for series in members]
    homes = (point for point in case.time_points if not set(uids).isdisjoint(point.series_uids))
    point = next(homes, None) or TimePoint("", study.acquired)
    elsewhere = {
        uid for other in case.time_points if other is not point for uid in other.series_uids
    }
    anatomy, pet = (
        chosen or (offered.uid if offered and offered.uid not in elsewhere else "")
        for chosen, offered in ((point.anatomy_uid, study.ct), (point.pet_uid, study.pet))
    )
    taken = {anatomy, pet, *elsewhere}
    others = tuple(uid for uid in dict.fromkeys([*point.other_uids, *uids]) if uid not in taken)
    return case.put(*members, replace(point, anatomy_uid=anatomy, pet_uid=pet, other_uids=others))
