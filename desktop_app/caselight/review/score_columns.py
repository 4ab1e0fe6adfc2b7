"""A model's scores as columns of a study's table, and the dates of what they read."""

from collections.abc import Iterable

from caselight.models.column_inputs import score_column
from caselight.models.contract import Input, RiskModel
from caselight.models.discovery import catalogue
from caselight.models.saved import FittedModel
from caselight.models.sources import Marker, Measured, ScoreOf

SCAN_DATE = "scan_date_"


def date_columns(inputs: Iterable[Input]) -> set[str]:
    """The columns that say when the scans and markers behind these inputs were taken."""
    names = set()
    for entry in inputs:
        match entry.source:
            case Measured(phase=phase):
                names.add(SCAN_DATE + phase.lower())
            case Marker(name):
                names.add(f"last_{name}_date")
            case ScoreOf(model):
                inner = (each.inputs for each in catalogue().models if each.id == model)
                names |= date_columns(next(inner, ()))
    return names


def score_columns(
    model: RiskModel, patient_id: str, values: Iterable[tuple[str, float]]
) -> dict[str, float]:
    """The scores of those whom a model was trained on are out-of-fold, or labelled apparent."""
    columns = {score_column(model, name): value for name, value in values}
    if not (columns and patient_id and model.was_trained_on(patient_id)):
        return columns
    columns = {f"{name}_apparent": value for name, value in columns.items()}
    if isinstance(model, FittedModel) and model.saved.roster:
        held_out, _ = model.saved.roster.honest(patient_id, float("nan"))
        columns[score_column(model, "out of fold")] = held_out
    return columns
