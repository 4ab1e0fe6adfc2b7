"""A study's cases as compact rows. A file that has not changed is not read again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from pathlib import Path

import numpy as np

from caselight.cases.file import read_case
from caselight.cases.study import case_paths
from caselight.models.contract import Situation
from caselight.models.discovery import catalogue
from caselight.review.case_row import Group, RowSettings, Value, case_row
from caselight.review.redaction import stand_in_id
from caselight.review.results import Immediate
from caselight.review.scoring import situation_of
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

_RECORD_ONLY = RowSettings(measurements=False, radiomics=False, slides=False, models=())


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    group: Group
    columns: tuple[str, ...]
    values: Array
    scanned: date | None


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """A case that cannot be read has no ``patient_id``, and one problem."""

    path: Path
    stamp: tuple[object, ...]
    patient_id: str = ""
    situation: Situation = field(default_factory=Situation)
    clinical: Mapping[str, Value] = field(default_factory=dict)
    blocks: tuple[Block, ...] = ()
    problems: tuple[str, ...] = ()
    is_measured: bool = True


def read_members(
    folder: Path, known: dict[Path, Member], progress: Progress = SILENT
) -> Iterator[list[Member]]:
    """Every case, first with its record alone and then again as each is measured.

    ``known`` keeps what has been read, for the next call.
    """
    models = tuple(model.id for model in catalogue().models)
    members: dict[Path, Member] = {}
    for done, path in enumerate(paths := case_paths(folder)):
        progress.update(0.1 * done / len(paths), "Reading the cases")
        stamp = (*file_stamp(path), models)
        if (member := known.get(path)) is None or member.stamp[:-1] != stamp[:-1]:
            member = known[path] = _member(path, stamp, _RECORD_ONLY, progress.part(0, 0))
        elif member.stamp != stamp:
            member = replace(member, stamp=stamp, is_measured=False)
        members[path] = member
    yield list(members.values())
    waiting = [member for member in members.values() if not member.is_measured]
    for done, member in enumerate(waiting):
        progress.update(0.1 + 0.9 * done / len(waiting), f"Measuring {done + 1} of {len(waiting)}")
        quiet = Progress(cancelled=progress.cancelled)
        members[member.path] = known[member.path] = _member(member.path, member.stamp, None, quiet)
        yield list(members.values())


def file_stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size


def _member(
    path: Path, stamp: tuple[object, ...], settings: RowSettings | None, progress: Progress
) -> Member:
    try:
        case = read_case(path)
    except InputError as error:
        return Member(path, stamp, problems=(str(error),))
    row = case_row(case, Immediate(progress), settings)
    clinical, *others = row.parts
    blocks = tuple(
        Block(p.group, _shared(tuple(p.values)), np.array([*p.values.values()], float), p.scanned)
        for p in others
        if p.values
    )
    patient_id, situation = row.patient_id or stand_in_id(case, path.stem), situation_of(case)
    return Member(
        path, stamp, patient_id, situation, clinical.values, blocks, row.problems, settings is None
    )


@lru_cache(1024)
def _shared(columns: tuple[str, ...]) -> tuple[str, ...]:
    """One copy of the names for all the cases."""
    return columns
