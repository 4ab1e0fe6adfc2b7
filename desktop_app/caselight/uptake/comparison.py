"""Whether two scans can be compared, and the form in which every set of criteria answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from math import nan

from caselight.contours.structure import Presence
from caselight.uptake.scan import Lesion, Scan

_ONE_INJECTION = timedelta(hours=1)


class Category(StrEnum):
    CMR = "CMR"
    PMR = "PMR"
    SMD = "SMD"
    PMD = "PMD"
    CR = "CR"
    PR = "PR"
    SD = "SD"
    PD = "PD"

    @property
    def label(self) -> str:
        course = {"CR": "Complete", "PR": "Partial", "SD": "Stable", "PD": "Progressive"}
        metabolic = " metabolic" if "M" in self else ""
        outcome = "response" if self.endswith("R") else "disease"
        return f"{course[self[0] + self[-1]]}{metabolic} {outcome}"


@dataclass(frozen=True, slots=True)
class Check:
    """A required check that has not passed withholds the category. None means not known."""

    name: str
    passed: bool | None
    detail: str
    required: bool = True


@dataclass(frozen=True, slots=True)
class Figure:
    """One number behind a category, on both scans."""

    label: str
    unit: str
    baseline: float
    follow_up: float

    @property
    def change(self) -> float:
        # Rounded, so that a change of exactly a limit does not miss it by a float's last digit.
        return round(self.follow_up - self.baseline, 9)

    @property
    def relative_change(self) -> float:
        return round(self.follow_up / self.baseline - 1, 9) if self.baseline > 0 else nan

    @property
    def percent_text(self) -> str:
        """With a decimal, so that a change just short of a limit does not read as the limit."""
        return f"{100 * self.relative_change:+z.1f} %".replace("-", "−")


@dataclass(frozen=True, slots=True)
class Response:
    """``reason`` says what decided the category or, where there is none, what to do about it.

    ``applies`` is false where the criteria are not for this tracer.
    """

    criteria: str
    category: Category | None
    reason: str
    figures: tuple[Figure, ...] = ()
    checks: tuple[Check, ...] = ()
    applies: bool = True


@dataclass(frozen=True, slots=True)
class Comparison:
    """``between`` holds the scans between the two, on which a lesion may have been confirmed."""

    baseline: Scan
    follow_up: Scan
    between: Sequence[Scan] = ()

    @property
    def scans(self) -> tuple[Scan, Scan]:
        return self.baseline, self.follow_up

    @property
    def new_lesions(self) -> list[Lesion]:
        return [lesion for lesion in self.follow_up.present if lesion.lesion_id in self._new_ids]

    def later(self, lesion: Lesion) -> list[Lesion]:
        """What a baseline lesion has become: nothing if resolved, several if it was split."""
        return [each for each in self.follow_up.present if each.lesion_id == lesion.lesion_id]

    def checks(self) -> list[Check]:
        """Those that all criteria share."""
        problems = list(dict.fromkeys(self._lesion_problems()))
        unapproved = [each for scan in self.scans for each in scan.present if not each.approved]
        approval = f"Not yet approved: {names(unapproved)}." if unapproved else "All are approved."
        scanners = [scan.scanner for scan in self.scans]
        return [
            self._same_tracer(),
            self._separate_injections(),
            Check("Every lesion assessed", not problems, " ".join(problems) or "All are assessed."),
            Check("Contours approved", not unapproved, approval, required=False),
            Check(
                "Same scanner model",
                scanners[0] == scanners[1] if all(scanners) else None,
                " and ".join(scanner or "not stated" for scanner in scanners) + ".",
                required=False,
            ),
        ]

    def uptake_times_agree(self, required: bool) -> Check:
        name = "Uptake times within 15 min"
        first, second = (scan.details.uptake_minutes for scan in self.scans)
        if first is None or second is None:
            return Check(name, None, "An uptake time is unknown: enter the injection.", required)
        detail = f"The uptake times are {first:.0f} and {second:.0f} min."
        return Check(name, abs(first - second) <= 15, detail, required)

    @property
    def _new_ids(self) -> set[str]:
        later = (lesion for scan in (*self.between, self.follow_up) for lesion in scan.lesions)
        return _ids(each for each in later if each.confirmed_new) - _ids(self.baseline.present)

    def _same_tracer(self) -> Check:
        first, second = (scan.tracer for scan in self.scans)
        if not first or not second:
            return Check("Same tracer", None, "A scan does not state its tracer.")
        detail = (
            f"Both are {first}." if first == second else f"The tracers are {first} and {second}."
        )
        return Check("Same tracer", first == second, detail)

    def _separate_injections(self) -> Check:
        name = "Separate injections"
        first, second = (scan.details.injected_at for scan in self.scans)
        apart = _ONE_INJECTION
        if not (first and second):
            (first, second), apart = (scan.acquired for scan in self.scans), timedelta(days=1)
        if not (first and second):
            return Check(name, None, "The scans have no dates. Enter each injection time.")
        if abs(second - first) < apart:
            return Check(name, False, "Both scans follow one injection, so the change is uptake.")
        if second < first:
            return Check(name, False, "The follow-up is older than the baseline.")
        return Check(name, True, f"They are {(second - first) / timedelta(days=1):.0f} days apart.")

    def _lesion_problems(self) -> Iterator[str]:
        before, new = _ids(self.baseline.present), self._new_ids
        if not before:
            yield "No contour at baseline has the role of primary tumour, node or metastasis."
        assessed = [x for x in self.follow_up.lesions if x.presence is not Presence.NOT_ASSESSED]
        earlier = (lesion for scan in (self.baseline, *self.between) for lesion in scan.present)
        undrawn = [x for x in earlier if x.lesion_id in (before | new) - _ids(assessed)]
        undrawn += [x for x in self.follow_up.lesions if x.presence is Presence.NOT_ASSESSED]
        if undrawn:
            yield f"Draw or mark as resolved on the follow-up: {names(undrawn)}."
        if extra := [x for x in self.follow_up.present if x.lesion_id not in before | new]:
            yield f"Confirm as new, or draw at baseline: {names(extra)}."
        drawn = [lesion for scan in self.scans for lesion in scan.present]
        if carried := [each for each in drawn if each.propagated and not each.approved]:
            yield f"Redraw or approve what was carried from another time point: {names(carried)}."
        if outside := [each for each in drawn if not each.uptake.volume_ml]:
            yield f"Outside the PET: {names(outside)}."


def withheld(checks: Iterable[Check]) -> str:
    """Why there can be no category, or nothing."""
    failed = (check.detail for check in checks if check.required and not check.passed)
    return " ".join(dict.fromkeys(failed))


def names(lesions: Iterable[Lesion]) -> str:
    return ", ".join(dict.fromkeys(lesion.name for lesion in lesions))


def _ids(lesions: Iterable[Lesion]) -> set[str]:
    return {lesion.lesion_id for lesion in lesions}
