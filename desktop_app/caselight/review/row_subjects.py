"""Which of a case's contours its row describes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from caselight.cases.case import Case
from caselight.cases.records import TimePoint
from caselight.contours.naming import suggests_tumour
from caselight.contours.structure import Presence, Role, Structure
from caselight.models.inputs import input_name
from caselight.review.redaction import name_words, redacted

MOST_BY_NAME = 8
"""At one time point. A planning scan's organs and margins would take minutes."""


@dataclass(frozen=True, slots=True)
class Subject:
    """One tumour over time, and what its columns' names begin with."""

    prefix: str
    drawn: Mapping[TimePoint, Structure]


def row_subjects(case: Case, problems: list[str]) -> list[Subject]:
    """The primary tumour or, since few exports say which that is, each contour that may be."""
    if any(structure.role == Role.PRIMARY for structure in case.structures):
        return [Subject("", _primaries(case, problems))]
    by_name: dict[str, dict[TimePoint, Structure]] = defaultdict(dict)
    secrets = name_words(case)
    for point in case.timeline:
        if not (candidates := _candidates(case, point)):
            problems.append(f"{point.name} has no contour of a tumour.")
        for structure in candidates:
            prefix = _prefix(redacted(structure.name, secrets))
            while point in by_name[prefix]:
                prefix += "other_"
            by_name[prefix][point] = structure
    if by_name:
        problems.append(
            "No contour has the role of primary tumour, which models need. The columns go by the "
            f"contours' names: {', '.join(prefix.removesuffix('_') for prefix in by_name)}."
        )
    return [Subject(prefix, drawn) for prefix, drawn in by_name.items()]


def _primaries(case: Case, problems: list[str]) -> dict[TimePoint, Structure]:
    found = {}
    for point in case.timeline:
        primaries = [s for s in case.structures_at(point) if s.role == Role.PRIMARY]
        drawn = [s for s in primaries if s.presence == Presence.PRESENT]
        assessed = drawn or [s for s in primaries if s.presence == Presence.RESOLVED][:1]
        if len(assessed) == 1:
            found[point] = assessed[0]
        else:
            problems.append(f"{point.name} has {len(assessed) or 'no'} contours as primary tumour.")
    return found


def _candidates(case: Case, point: TimePoint) -> list[Structure]:
    assessed = [s for s in case.structures_at(point) if s.presence != Presence.NOT_ASSESSED]
    likely = [s for s in assessed if s.role.is_lesion or suggests_tumour(s.name)]
    unknown = [s for s in assessed if s.role == Role.OTHER]
    return likely[:MOST_BY_NAME] or (unknown if len(unknown) <= MOST_BY_NAME else [])


def _prefix(name: str) -> str:
    name = input_name(name)
    return f"{name}_" if name[:1].isalpha() else f"label_{name}_"
