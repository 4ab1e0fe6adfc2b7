"""The PSA timeline, and each score with its inputs and provenance."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from caselight.models.contract import Input, Prediction, Provenance
from caselight.models.fields import FIELDS
from caselight.models.inputs import shown
from caselight.models.markers import PSA_UNIT, series_of
from caselight.models.scoring import Score
from caselight.rendering.figures import figure_bytes
from caselight.review.report.anonymity import LEFT_OUT
from caselight.review.report.blocks import (
    Beside,
    Block,
    Drawing,
    Facts,
    Finding,
    Heading,
    Table,
    Text,
)
from caselight.review.report.subject import Subject
from caselight.review.timeline import kinetics_rows, psa_models, psa_plot
from caselight.review.wording import date_text

_DOUBTFUL = (Provenance.DERIVED, Provenance.SIMULATED)
_PLOT_MM = 112


def psa(subject: Subject) -> Iterator[Block]:
    case = subject.case
    scores = [s for model in psa_models() for s in subject.scores if s.model.id == model.id]
    if plot := psa_plot(case, scores):
        yield Heading("PSA", 1)
        key = re.sub(" {2,}", "\n", plot.caption) + "\nDashed: the level of failure"
        drawing = Drawing(figure_bytes(replace(plot, caption=""), "svg", _PLOT_MM, 0.5))
        yield Beside([drawing], [Facts(kinetics_rows(case)), Text(key, "small")], 0.6)
        readings = series_of(case.clinical).readings
        yield Heading(f"Values, {PSA_UNIT}")
        yield Facts([(date_text(reading.taken), reading.text) for reading in readings], 5)


def scores(subject: Subject) -> Iterator[Block]:
    yield Heading("Scores", 1)
    if (
        not any(score.prediction for score in subject.scores)
        and not subject.case.clinical.diagnosis
    ):
        yield Text("The case has no diagnosis yet, so no model scores it.")
        return
    if not subject.scores:
        yield Text("No installed model is for this case.")
    for question, group in groupby(subject.scores, lambda score: score.model.card.question):
        if found := [_finding(subject, s, s.prediction) for s in group if s.prediction]:
            yield Heading(question or "Other models")
            yield from found
    if rest := [
        (s.model.card.title, _why_not(subject, s)) for s in subject.scores if not s.prediction
    ]:
        yield Heading("Not scored")
        yield Table((), rest, "tw")


def _finding(subject: Subject, score: Score, prediction: Prediction) -> Finding:
    model, card = score.model, score.model.card
    parts = "; ".join(f"{part.label}: {part.text}" for part in prediction.parts)
    detail = [prediction.detail, parts and f"{parts}."]
    detail += ["Apparent: the model was trained on this patient."] * score.apparent
    given = (entry for entry in model.inputs if score.inputs.get(entry.name) is not None)
    inputs = "; ".join(f"{e.label}: {_value(subject, e, score.inputs[e.name])}" for e in given)
    told = {"Source": card.source, "Cohort": card.cohort, "Endpoint": card.endpoint}
    told |= {"Performance": card.performance, "Limits": card.limits}
    if subject.is_anonymous and card.provenance is Provenance.YOUR_COHORT:
        # They name the user's files, and so perhaps a hospital.
        told |= {"Source": LEFT_OUT, "Cohort": ""}
    pairs = {"Inputs": inputs, **told, "Version": f"{model.id}, {model.version[:12]}"}
    return Finding(
        card.title,
        prediction.headline,
        " ".join(filter(None, detail)),
        card.provenance.badge,
        card.provenance in _DOUBTFUL,
        prediction.fraction,
        prediction.threshold,
        [(heading, text) for heading, text in pairs.items() if text],
    )


def _value(subject: Subject, entry: Input, value: object) -> str:
    return LEFT_OUT if subject.is_anonymous and _is_free_text(entry, value) else shown(entry, value)


def _why_not(subject: Subject, score: Score) -> str:
    """A value that is out of range is quoted in the reason."""
    typed = (_is_free_text(entry, score.inputs.get(entry.name)) for entry in score.model.inputs)
    return (
        str(score.status).replace("_", " ") if subject.is_anonymous and any(typed) else score.reason
    )


def _is_free_text(entry: Input, value: object) -> bool:
    """A choice of the user's own model, such as a hospital."""
    return isinstance(value, str) and getattr(entry.source, "field", "") not in FIELDS
