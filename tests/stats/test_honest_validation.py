import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pytest import approx
from scipy.stats import norm

from caselight.stats.accuracy import auc
from caselight.stats.cross_validation import cross_validate
from caselight.stats.learners import Selected, learn_forward_bayes, learn_forward_logistic
from caselight.stats.naive_bayes import KernelBayes
from caselight.stats.outcome import Outcome
from caselight.stats.roster import Roster
from caselight.stats.selection import screen
from caselight.stats.splits import holdout, k_fold, leave_one_out

LEARNERS = [learn_forward_logistic, learn_forward_bayes]
SEVENTEEN = Outcome(np.repeat([0, 1], [13, 4]))


@pytest.mark.parametrize("learn", LEARNERS)
def test_selection_over_500_noise_features_on_17_patients_reports_chance(learn):
    apparent, honest = [], []
    for seed in range(12):
        x = np.random.default_rng(seed).normal(size=(17, 500))
        apparent.append(auc(learn(x, SEVENTEEN)(x), SEVENTEEN).value)
        held_out = cross_validate(learn, x, SEVENTEEN, leave_one_out(SEVENTEEN.status))
        honest.append(held_out.auc(SEVENTEEN).value)
    assert np.mean(apparent) > 0.99
    assert np.mean(honest) == approx(0.5, abs=0.12)


@pytest.mark.parametrize("learn", LEARNERS)
def test_real_features_are_found_among_noise(learn):
    random = np.random.default_rng(0)
    outcome, x = Outcome(random.random(150) < 0.4), random.normal(size=(150, 30))
    x[:, [7, 21]] += outcome.status[:, None] * [2, -1.5]
    x[:, 3], x[:, 4], x[0, 5] = 1, 2 * x[:, 7], np.nan
    model = learn(x, outcome)
    assert set(model.columns[:2]) in ({7, 21}, {4, 21})
    splits = k_fold(outcome.status, folds=5, repeats=2)
    assert cross_validate(learn, x, outcome, splits).auc(outcome).value > 0.9
    stored = TypeAdapter(Selected)
    assert stored.validate_json(stored.dump_json(model))(x) == approx(model(x))


@pytest.mark.parametrize("learn", LEARNERS)
def test_leave_one_out_does_not_punish_a_model_that_knows_nothing(learn):
    held_out = cross_validate(learn, np.ones((17, 3)), SEVENTEEN, leave_one_out(SEVENTEEN.status))
    assert held_out.auc(SEVENTEEN).value == 0.5


def test_kernel_bayes_follows_bayes_rule_and_ignores_a_missing_value():
    x, y = np.array([0.0, 1, 2, 5, 6]), np.array([0, 0, 0, 1, 1])
    joint = [
        (y == c).mean() * norm.pdf(3, x[y == c], x.std() / np.sqrt((y == c).sum())).mean()
        for c in (0, 1)
    ]
    risks = KernelBayes(x[:, None], y).risk(np.array([[3], [np.nan]]))
    assert risks == approx([joint[1] / sum(joint), 0.4])


def test_left_out_evidence_comes_from_the_other_rows_only():
    x, y = np.array([0.0, 1, np.nan, 3, 2, 6, 7]), np.array([0, 0, 0, 0, 1, 1, 1])
    width = np.nanstd(x) / np.sqrt(3)
    expected = np.log(norm.pdf(2, [6, 7], width).mean() / norm.pdf(2, [0, 1, 3], width).mean())
    evidence = KernelBayes(x[:, None], y).left_out_evidence()[:, 0]
    assert evidence[[4, 2]] == approx([expected, 0], abs=1e-5)


def test_screening_controls_false_discoveries():
    random = np.random.default_rng(0)
    y, x = np.repeat([0, 1], 50), random.normal(size=(100, 200))
    x[:, 0] += 1.5 * y
    x[:, 1] = 3
    found = screen(x, y)
    assert (found.p < 0.05).sum() > 5
    assert np.flatnonzero(found.q < 0.05).tolist() == [0]
    assert np.isnan(found.p[1])


@given(st.integers(0, 10_000))
def test_no_split_parts_a_patient_and_each_repeat_tests_everyone_once(seed):
    random = np.random.default_rng(seed)
    patients = random.integers(0, 25, 70)
    status = (patients % 3 == 0).astype(int)
    folds, singles = k_fold(status, 5, 2, patients, seed), leave_one_out(status, patients, seed)
    for split in (*folds, *singles, holdout(status, 0.3, patients, seed)):
        assert not set(patients[split.train]) & set(patients[split.test])
    for splits in (folds[:5], folds[5:], singles):
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(70))


def test_splits_keep_the_event_rate():
    status = np.repeat([0, 1], [80, 20])
    assert {status[split.test].sum() for split in k_fold(status, 10, 3)} == {2}
    assert np.bincount(status[holdout(status).test]).tolist() == [24, 6]


def test_a_locked_model_knows_its_training_patients_without_naming_them():
    stored = TypeAdapter(Roster).dump_json(Roster.of(["Smith-007", "0042"], [0.3, np.nan]))
    roster = TypeAdapter(Roster).validate_json(stored)
    assert b"mith" not in stored
    assert roster.honest("smith-007", 0.9) == (0.3, "out-of-fold")
    assert roster.honest("42", 0.9) == (0.9, "apparent")
    assert roster.honest("43", 0.9) == (0.9, "new")
