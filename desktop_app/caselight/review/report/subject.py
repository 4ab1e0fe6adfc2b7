"""The case being reported on, with the results that its sections share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from caselight.cases.case import Case
from caselight.cases.records import CaseSlide, TimePoint
from caselight.contours.naming import suggests_tumour
from caselight.contours.structure import Presence, Role, Structure
from caselight.models.scoring import Score
from caselight.models.wording import QUESTIONS
from caselight.review.report.blocks import Block, Text
from caselight.review.results import Result, Results, Task
from caselight.review.scoring import score_case
from caselight.review.wording import date_text
from caselight.runtime.errors import CaselightError, InputError, MissingError, UnavailableError
from caselight.runtime.progress import Progress

_ROLES = (Role.PRIMARY, Role.NODE, Role.METASTASIS, Role.PROSTATE, Role.OTHER, Role.REFERENCE)


class ReportResults:
    """Tries each thing once. For an anonymous report, it drops the messages that name files."""

    def __init__(self, is_anonymous: bool, results: Results) -> None:
        self.is_anonymous = is_anonymous
        self._results = results
        self._errors: dict[str, CaselightError] = {}

    def get(self, task: Task[Result]) -> Result:
        if task.fingerprint not in self._errors:
            try:
                return self._results.get(task)
            except CaselightError as error:
                self._errors[task.fingerprint] = self.printable(error)
        raise self._errors[task.fingerprint]

    def printable(self, error: CaselightError) -> CaselightError:
        if not self.is_anonymous or isinstance(error, MissingError):
            return error
        if isinstance(error, UnavailableError):
            return UnavailableError("The slide encoder is not installed, or is damaged.")
        return InputError("Its files cannot be found, read or used. The named report says why.")


@dataclass(frozen=True)
class Subject:
    case: Case
    results: ReportResults
    progress: Progress

    @property
    def is_anonymous(self) -> bool:
        return self.results.is_anonymous

    @cached_property
    def scores(self) -> list[Score]:
        """Of the models that are for this kind of case, in the Risk panel's order."""

        def place(score: Score) -> int:
            question = score.model.card.question
            return QUESTIONS.index(question if question in QUESTIONS else "")

        return sorted((s for s in score_case(self.case, self.results) if s.fits), key=place)

    @cached_property
    def structures(self) -> list[Structure]:
        """Each lesion or organ as it was first drawn: by role, and the largest lesions first."""
        first: dict[str, Structure] = {}
        for point in self.case.timeline:
            for structure in self.case.structures_at(point):
                if structure.presence == Presence.PRESENT:
                    first.setdefault(structure.lesion_id, structure)
        return sorted(
            first.values(),
            key=lambda s: (_ROLES.index(s.role), -s.region.volume_ml * s.role.is_lesion),
        )

    @cached_property
    def lesions(self) -> list[Structure]:
        """By role or, since few exports state one, by name."""
        named = (s for s in self.structures if s.role is Role.OTHER and suggests_tumour(s.name))
        return [s for s in self.structures if s.role.is_lesion] or sorted(
            named, key=lambda structure: -structure.region.volume_ml
        )

    @property
    def main_structure(self) -> Structure | None:
        """A lesion or the prostate; failing those, a named target or the smallest structure."""
        if self.lesions:
            return self.lesions[0]
        for structure in self.structures:
            is_target = structure.name.upper().startswith(("GTV", "CTV", "ITV", "PTV"))
            if is_target or structure.role is Role.PROSTATE:
                return structure
        others = (structure for structure in self.structures if structure.role is Role.OTHER)
        return min(others, key=lambda structure: structure.region.volume_ml, default=None)

    def attempt(self, what: str, make: Callable[[], Iterable[Block]]) -> list[Block]:
        """The blocks or, from where they cannot be made, the reason."""
        blocks: list[Block] = []
        try:
            for block in make():
                blocks += [block]
        except CaselightError as error:
            blocks.append(Text(f"{what}: {self.results.printable(error)}", "warning"))
        return blocks

    def slide_name(self, slide: CaseSlide) -> str:
        return f"Slide {self.case.slides.index(slide) + 1}" if self.is_anonymous else slide.name


def visit_title(point: TimePoint) -> str:
    return " · ".join(filter(None, (point.name, date_text(point.acquired))))
