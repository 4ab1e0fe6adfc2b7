"""What every installed model promises, whoever wrote it."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caselight.models.contract import Provenance, Situation
from caselight.models.discovery import catalogue
from caselight.models.field_kinds import Kind
from caselight.models.fields import FIELDS, TREATMENTS
from caselight.models.inputs import field_of
from caselight.models.scoring import Absent, Status, evaluate, score_model
from caselight.models.sources import Clinical, Marker, SlideBag
from caselight.models.typed import score_values
from caselight.pathology.bag import Bag, Tile

MODELS = catalogue().models
EVERY_MODEL = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.id)
DINOV2_FEATURES = 3 * 384


def bag(source, seed):
    features = np.random.default_rng(seed).normal(0, 0.3, (4, DINOV2_FEATURES)).astype("f4")
    return Bag(tuple(Tile("s", x, 0, 1) for x in range(4)), features, source.encoder, source.tiling)


def covered_values(entry):
    field = field_of(entry)
    if isinstance(entry.source, SlideBag):
        return st.integers(0, 9).map(lambda seed: bag(entry.source, seed))
    if field.kind is Kind.FLAG:
        return st.booleans()
    if entry.choices:
        return st.sampled_from(entry.choices)
    if field.words:
        return st.sampled_from(sorted(set(field.words.values())))
    low, high = entry.valid or (0, 100)
    if field.kind is Kind.NUMBER:
        return st.floats(low, high)
    return st.integers(int(low), int(high)).map(float)


def fitting_situation(model):
    diagnosis = next(iter(model.diagnoses), "other")
    courses = [(), *((kind,) for kind in TREATMENTS)]
    situations = (Situation(diagnosis, frozenset(c), synthetic=True, course=c) for c in courses)
    return next(situation for situation in situations if not model.why_not(situation))


def test_the_bundled_plugins_load():
    assert not catalogue().failures
    imaging = {"morphology", "post-prostatectomy", "psma-nodes", "serial-pet"}
    assert imaging | {"mskcc-nodes", "tendulkar"} <= {model.id for model in MODELS}


@EVERY_MODEL
def test_the_card_is_whole_and_the_inputs_are_declared(model):
    assert model.card.title and model.card.question
    assert all(text.strip() for _, text in model.card.rows())
    assert len({entry.name for entry in model.inputs}) == len(model.inputs) > 0
    for entry in model.inputs:
        if isinstance(entry.source, Clinical):
            assert entry.unit == FIELDS[entry.source.field].unit


@EVERY_MODEL
def test_with_nothing_given_it_names_what_is_missing(model):
    score = score_model(model, fitting_situation(model), lambda _: Absent())
    assert (score.status, score.prediction) == (Status.MISSING, None)
    assert score.missing and score.reason


@EVERY_MODEL
def test_it_resolves_nothing_for_a_case_that_it_does_not_fit(model):
    def resolve(entry):
        pytest.fail(f"{entry.name} was resolved")

    if model.diagnoses:
        assert (
            score_model(model, Situation("lung", synthetic=True), resolve).status
            == "not_applicable"
        )
        assert score_model(model, Situation(synthetic=True), resolve).missing == ("diagnosis",)
    if model.card.provenance is Provenance.SIMULATED:
        assert "simulated" in score_model(model, Situation("prostate"), resolve).reason
        assert "simulated" in score_values(model, {}).reason


@pytest.mark.parametrize(
    "model",
    [model for model in MODELS if not any(isinstance(e.source, Marker) for e in model.inputs)],
    ids=lambda model: model.id,
)
@settings(max_examples=15)
@given(data=st.data())
def test_any_covered_values_give_a_steady_score_or_a_reason(model, data):
    values = data.draw(st.fixed_dictionaries({e.name: covered_values(e) for e in model.inputs}))
    score = evaluate(model, values)
    assert score.status is not Status.FAILED, score.reason
    assert score.prediction == evaluate(model, values).prediction
    if prediction := score.prediction:
        assert prediction.headline and 0 <= prediction.values.get("risk", 0) <= 1
        assert 0 <= (prediction.fraction or 0) <= 1
        for part in score.explanation.contributions:
            assert part.input in values and math.isfinite(part.amount)
    else:
        assert score.reason
    for entry in model.inputs:
        if entry.valid:
            beyond = values | {entry.name: entry.valid[1] + 1}
            refused = score_model(model, fitting_situation(model), lambda e, v=beyond: v[e.name])
            assert (refused.status, refused.values) == (Status.NOT_APPLICABLE, {})


def test_scoring_a_nomogram_loads_no_heavy_library():
    script = (
        "import sys; from caselight.models.discovery import find_model;"
        "from caselight.models.typed import score_values;"
        "assert score_values(find_model('roach'), {'psa': 6, 'biopsy_grade_group': 1}).values;"
        "print(*{'torch', 'pandas', 'scipy', 'numba', 'SimpleITK', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
