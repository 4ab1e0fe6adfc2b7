from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx
from statsmodels.duration.hazard_regression import PHReg

from caselight.models.attention import FittedSlideModel, saved_training
from caselight.models.scoring import score_model
from caselight.pathology.bag import Tiling
from caselight.pathology.mil import AttentionModel, load_attention_model
from caselight.pathology.mil_training import LabelledBag, cox_loss, initial_weights, train
from caselight.runtime.errors import InputError
from tests.pathology.made_slides import TILING, bag_of

WIDTH, TILES = 24, 40


def planted(patient, severity, random):
    """Noise, but for the first four tiles: they are marked, and they carry the severity."""
    features = random.normal(size=(TILES, WIDTH))
    features[:4, 0] += 4
    features[:4, 1] += 3 * severity
    return bag_of(features, f"{patient}-{random.integers(1 << 30)}")


@pytest.fixture(scope="module")
def survivors():
    random = np.random.default_rng(0)
    cohort = []
    for patient, severity in enumerate(random.normal(size=150)):
        event, censoring = random.exponential([np.exp(-1.5 * severity), 3])
        bag = planted(patient, severity, random)
        cohort.append(LabelledBag(str(patient), bag, event < censoring, min(event, censoring)))
    return cohort


def test_survival_training_recovers_a_planted_signal(survivors):
    trained = train(survivors, "survival")
    # The true log hazard itself reaches a concordance of about 0.8.
    assert trained.validation.low > 0.6
    pooled = [trained.model.pool(one.bag) for one in survivors]
    assert np.mean([one.attention[:4].sum() for one in pooled]) > 3 * 4 / TILES
    assert np.median([one.score for one in pooled]) == approx(0.5, abs=0.01)


def test_survival_training_finds_nothing_in_shuffled_outcomes(survivors):
    order = np.random.default_rng(1).permutation(len(survivors))
    shuffled = [replace(survivors[i], bag=one.bag) for i, one in zip(order, survivors, strict=True)]
    found = train(shuffled, "survival").validation
    assert found.low < 0.5 < found.high


@pytest.mark.parametrize(("task", "levels"), [("class", 2), ("grade", 4)])
def test_classes_and_grades_are_learnt_with_each_patient_in_one_fold(task, levels):
    random = np.random.default_rng(2)
    cohort = [
        LabelledBag(str(patient), planted(patient, patient % levels, random), patient % levels)
        for patient in range(40)
        for _ in range(2)
    ]
    trained = train(cohort, task)
    assert trained.validation.value > 0.85
    assert np.array_equal(trained.fold[::2], trained.fold[1::2])
    assert np.bincount(trained.fold).tolist() == [16] * 5


def test_a_slide_that_was_trained_on_is_marked_though_no_patient_is_named(survivors):
    trained = FittedSlideModel(saved_training(train(survivors[:30], "survival"), "Relapse", False))
    seen, new = (score_model(trained, None, lambda _, n=n: survivors[n].bag) for n in (0, 30))
    assert (seen.apparent, new.apparent) == (True, False)


def test_the_cox_loss_is_the_partial_likelihood():
    random = np.random.default_rng(3)
    hazard, time, event = random.normal(size=30), random.integers(1, 9, 30), random.random(30) < 0.6
    expected = -PHReg(time, hazard[:, None], event, ties="breslow").loglike(np.ones(1))
    loss = cox_loss(*map(torch.tensor, (hazard, time, event)))
    assert float(loss) * event.sum() == approx(expected)


def test_a_cohort_that_would_mislead_is_refused(survivors):
    first, *rest = survivors
    for cohort, cause in [
        ([replace(first, bag=rest[0].bag), *rest], "share a slide"),
        ([replace(first, bag=replace(first.bag, encoder="other")), *rest], "different encoders"),
        ([replace(first, time=None), *rest], "follow-up time"),
        (survivors[:4], "at least 5 patients"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(cohort, "survival")


@pytest.fixture
def model():
    random = np.random.default_rng(4)
    weights = initial_weights(random.normal(1, 2, (50, WIDTH)), random)
    for name in ("head", "weigh", "bias"):
        weights[name] += random.normal(0, 0.3, weights[name].shape)
    return AttentionModel("made", TILING, weights)


def test_pooling_is_the_published_gated_attention(model, survivors):
    bag, w = survivors[0].bag, model.weights | {"lean": np.zeros(1)}
    h = (bag.features - w["centre"]) / w["scale"]
    a = np.exp((np.tanh(h @ w["tanh"]) / (1 + np.exp(-h @ w["gate"]))) @ w["weigh"])
    a /= a.sum()
    pooled = replace(model, weights=w).pool(bag)
    assert pooled.attention == approx(a, rel=1e-4)
    assert pooled.score == approx(1 / (1 + np.exp(-(a @ h @ w["head"] + w["bias"])[0])), rel=1e-4)


def test_a_saved_model_scores_the_same(model, survivors, tmp_path):
    model.save(tmp_path / "m.json")
    bag = survivors[0].bag
    assert load_attention_model(tmp_path / "m.json").pool(bag).score == model.pool(bag).score
    (tmp_path / "m.safetensors").write_bytes(b"short")
    with pytest.raises(InputError, match="not an attention model"):
        load_attention_model(tmp_path / "m.json")


@pytest.mark.parametrize("change", [{"encoder": "phikon"}, {"tiling": Tiling(112, 56)}])
def test_a_model_refuses_another_encoder_or_scale(model, survivors, change):
    with pytest.raises(InputError, match="This model reads"):
        model.pool(replace(survivors[0].bag, **change))
