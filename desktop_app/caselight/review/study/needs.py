"""What a model needs from a study's table, for the forms that map its columns."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from caselight.models.contract import Input, RiskModel
from caselight.models.discovery import find_model
from caselight.models.fields import FIELDS
from caselight.models.sources import Clinical, Marker, Measured, ScoreOf, SlideBag
from caselight.models.training import Trainable
from caselight.review.results import Task
from caselight.review.study.members import file_stamp
from caselight.runtime.progress import Progress
from caselight.tables.reading import read_table

LONG_TABLE_INPUTS = {"psa_history": "PSA, in the long table", "years": "Time, in the long table"}
_TITLES = {
    "logistic": "Logistic regression",
    "cox": "Cox or Fine–Gray",
    "serial-pet": "Serial radiomics, with feature selection",
    "morphology": "Slide attention, on a yes or no",
    "morphology-grade": "Slide attention, on a grade",
    "morphology-survival": "Slide attention, on time to event",
}


def all_inputs(inputs: Iterable[Input]) -> Iterator[Input]:
    """With those of any model whose score is one of them."""
    for entry in inputs:
        yield entry
        if isinstance(entry.source, ScoreOf):
            yield from all_inputs(find_model(entry.source.model).inputs)


def title_of(trainable: Trainable) -> str:
    own = trainable.card.title if isinstance(trainable, RiskModel) else trainable.id
    return _TITLES.get(trainable.id, own)


def takes_covariates(trainable: Trainable) -> bool:
    return trainable.terms_to_type is not None and not isinstance(trainable, RiskModel)


def reads_long_tables(trainable: Trainable) -> bool:
    """It follows a marker, or scans, over time."""
    sources = [entry.source for entry in getattr(trainable, "inputs", ())]
    phases = {source.phase for source in sources if isinstance(source, Measured)}
    return len(phases) > 1 or any(isinstance(source, Marker) for source in sources)


def mappable(model: RiskModel | Trainable, to_fit: bool = False) -> dict[str, str]:
    """The label of each input that a column can give, by its name."""
    inputs = list(all_inputs(model.inputs)) if isinstance(model, RiskModel) else []
    if not (to_fit and isinstance(model, Trainable)):
        tabular = (entry for entry in inputs if not isinstance(entry.source, SlideBag | Marker))
        return {entry.name: entry.label + " (optional)" * entry.optional for entry in tabular}
    labels = {entry.name: entry.label for entry in inputs} | LONG_TABLE_INPUTS
    series = [entry.name for entry in inputs if isinstance(entry.source, Marker)]
    typed = [entry.name for entry in inputs if isinstance(entry.source, Clinical)]
    return {
        name: labels.get(name) or _label(name) for name in (*series, *model.other_inputs, *typed)
    }


def _label(name: str) -> str:
    return FIELDS[name].label if name in FIELDS else name.replace("_", " ").capitalize()


def long_columns_task(paths: tuple[Path, ...]) -> Task[list[str]]:
    def read(_: Progress) -> list[str]:
        return list(dict.fromkeys(name for path in paths for name in read_table(path).columns))

    return Task("Reading the long tables", ("headings", paths, [*map(file_stamp, paths)]), read)
