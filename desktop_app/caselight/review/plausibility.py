"""Ratings and overrides across cases, against the bar for taking a model into use."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from caselight.cases.file import SUFFIX, read_case
from caselight.cases.judgements import JudgedScore
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

OVERALL_BAR, SUBGROUP_BAR = 0.8, 0.7
_PLAUSIBLE = 4


@dataclass(frozen=True, slots=True)
class Share:
    """Of a group's rated explanations, how many were rated 4 or 5."""

    group: str
    rated: int
    plausible: int
    bar: float

    @property
    def passes(self) -> bool:
        return self.rated > 0 and self.plausible / self.rated >= self.bar

    def __str__(self) -> str:
        if not self.rated:
            return f"{self.group}: none rated"
        return (
            f"{self.group}: {self.plausible} of {self.rated} rated 4 or 5 "
            f"({100 * self.plausible // self.rated} %; the bar is {100 * self.bar:.0f} %)"
        )


@dataclass(frozen=True, slots=True)
class Plausibility:
    """Of one version of one model."""

    model: str
    version: str
    overall: Share
    subgroups: tuple[Share, ...]
    overrides: int
    recorded_silently: int

    @property
    def meets_bar(self) -> bool:
        return all(share.passes for share in (self.overall, *self.subgroups))

    def lines(self) -> list[str]:
        verdict = "meets the bar" if self.meets_bar else "does not meet the bar"
        return [
            f"{self.model} (version {self.version[:8]}) {verdict}.",
            *(f"  {share}" for share in (self.overall, *self.subgroups)),
            f"  Overridden: {self.overrides}. Recorded in silent mode: {self.recorded_silently}.",
        ]


def judged_in(
    paths: Sequence[Path], progress: Progress = SILENT
) -> dict[Path, tuple[JudgedScore, ...]]:
    """From cases and folders of cases, each case once."""
    files: list[Path] = []
    for path in paths:
        if not (found := sorted(path.rglob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]):
            raise InputError(f"{path} has no {SUFFIX} cases.")
        files += (each.resolve() for each in found)
    judged = {}
    for done, path in enumerate(files):
        progress.update(done / len(files), "Reading the cases")
        judged[path] = read_case(path).judged_scores
    return judged


def summarise(judged: Iterable[JudgedScore]) -> list[Plausibility]:
    by_model = defaultdict(list)
    for each in judged:
        by_model[each.model, each.version].append(each)
    return [_summary(*model, records) for model, records in sorted(by_model.items())]


def record_row(judged: JudgedScore) -> dict[str, object]:
    named = ("model", "version", "recorded", "reader", "rating", "override_risk", "reason")
    own = {name: getattr(judged, name) for name in named} | {"silent": not judged.reader}
    return {**own, **judged.values, **judged.subgroups, "explanation": judged.explanation}


def _summary(model: str, version: str, records: Sequence[JudgedScore]) -> Plausibility:
    rated = [(record.subgroups, record.rating >= _PLAUSIBLE) for record in records if record.rating]
    groups = defaultdict(list)
    for subgroups, is_plausible in rated:
        for kind, level in subgroups.items():
            groups[f"{kind.capitalize()} {level}"].append(is_plausible)
    return Plausibility(
        model,
        version,
        Share("All", len(rated), sum(is_plausible for _, is_plausible in rated), OVERALL_BAR),
        tuple(
            Share(name, len(own), sum(own), SUBGROUP_BAR) for name, own in sorted(groups.items())
        ),
        sum(record.override_risk is not None for record in records),
        sum(not record.reader for record in records),
    )
