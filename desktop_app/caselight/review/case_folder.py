"""A folder of cases as the source of a cohort's image inputs, joined by patient ID."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from caselight.cases.file import SUFFIX, read_case
from caselight.cases.study import case_paths
from caselight.models.contract import Input, Situation
from caselight.models.patients import patient_key
from caselight.models.scoring import Absent
from caselight.review.results import Immediate
from caselight.review.row_cache import Remembering
from caselight.review.scoring import resolve, situation_of
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress


class CaseFolder:
    """A case with no patient ID goes by its file's name. One case is in memory at a time."""

    def __init__(self, folder: Path, progress: Progress = SILENT) -> None:
        paths = case_paths(folder)
        if not paths:
            raise InputError(f"{folder} is not a folder with {SUFFIX} cases.")
        self._known: dict[str, tuple[Path, Situation]] = {}
        for done, path in enumerate(paths):
            progress.update(done / len(paths), "Reading the cases")
            situation = situation_of(read_case(path))
            key = patient_key(situation.patient_id or path.stem)
            if (first := self._known.setdefault(key, (path, situation))[0]) != path:
                raise InputError(f"{first} and {path} are the same patient. Keep one in the study.")

    @classmethod
    def of(cls, cases: Iterable[tuple[Path, Situation]]) -> Self:
        """From cases that have been read already, one for each patient."""
        folder = cls.__new__(cls)
        folder._known = {patient_key(s.patient_id or path.stem): (path, s) for path, s in cases}
        return folder

    def situation(self, patient: str) -> Situation | None:
        found = self._known.get(patient_key(patient))
        return found[1] if found else None

    def values(self, patient: str, inputs: Sequence[Input], progress: Progress) -> Sequence[Any]:
        if not (found := self._known.get(patient_key(patient))):
            return [Absent(reason="no case has this patient's ID")] * len(inputs)
        case, results = read_case(found[0]), Remembering(Immediate(progress))
        return [resolve(case, results, entry) for entry in inputs]
