"""Scoring values that belong to no case."""

from caselight.api.arguments import AnyPath, as_path, warn_of
from caselight.models.discovery import find_model
from caselight.models.marker_tables import read_history
from caselight.models.scoring import Score
from caselight.models.typed import score_values, with_course


def score(model: AnyPath, /, psa_history: AnyPath | None = None, **inputs: object) -> Score:
    """One model, by its ID or its file, on inputs written as ``caselight score --set`` takes them.

    ``psa_history`` is a table with ``psa``, and ``date`` or ``years`` since treatment.
    """
    found, history = find_model(str(model)), None
    if psa_history is not None:
        from caselight.tables.reading import read_table

        history = read_history(read_table(as_path(psa_history), having=["psa"]))
        warn_of(history.notes)
    typed = {name: str(value) for name, value in inputs.items() if value is not None}
    return score_values(found, with_course(found, typed, history))
