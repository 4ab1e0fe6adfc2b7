"""Scores as the command line prints them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from caselight.cli.output import print_table

if TYPE_CHECKING:
    from caselight.models.scoring import Score


def score_document(score: "Score") -> dict[str, object]:
    prediction = score.prediction
    return {
        "model": score.model.id,
        "status": score.status,
        "values": score.values,
        "missing": score.missing,
        "reason": score.reason or None,
        "headline": prediction.headline if prediction else None,
        "detail": prediction.detail if prediction else None,
        "provenance": score.model.card.provenance,
        "apparent": score.apparent,
        "version": score.model.version,
        "inputs": {k: v for k, v in score.inputs.items() if isinstance(v, int | float | str)},
        "contributions": {part.input: part.amount for part in score.explanation.contributions},
        "attributions": [asdict(each) for each in score.explanation.attributions],
    }


def print_scores(scores: Sequence["Score"]) -> None:
    rows = []
    for score in scores:
        result, said = score.status.replace("_", " "), [score.reason]
        if score.missing:
            said.append(f"Set {', '.join(score.missing)}.")
        if prediction := score.prediction:
            result = prediction.headline
            said = [prediction.detail, *(f"{p.label}: {p.text}" for p in prediction.parts)]
        if score.apparent:
            said.append("Apparent: the model was trained on this patient.")
        rows.append((score.model.id, result, "\n".join(said), score.model.card.provenance.badge))
    print_table(("Model", "Result", "Detail", "Provenance"), rows)
