"""Training and test rows: stratified, and never parting the rows of one patient."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    train: Array
    test: Array
    repeat: int = 0


def holdout(
    strata: Array, test_share: float = 0.3, patients: Array | None = None, seed: int = 0
) -> Split:
    """``strata`` is a label per row, usually the status; ``patients`` is an ID per row."""
    patient, stratum = _patients(strata, patients)
    quota = np.floor(np.arange(len(stratum) + 1) * test_share + 0.5)
    tested = np.isin(patient, _dealt(stratum, np.random.default_rng(seed))[np.diff(quota) > 0])
    if tested.all() or not tested.any():
        raise InputError(f"{len(stratum)} patients are too few to set {test_share:.0%} aside.")
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


def k_fold(
    strata: Array, folds: int = 10, repeats: int = 1, patients: Array | None = None, seed: int = 0
) -> list[Split]:
    patient, stratum = _patients(strata, patients)
    if not 2 <= folds <= len(stratum):
        raise InputError(f"{len(stratum)} patients cannot be split into {folds} folds.")
    random, splits = np.random.default_rng(seed), []
    for repeat in range(repeats):
        fold = (np.argsort(_dealt(stratum, random)) % folds)[patient]
        splits += [
            Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k), repeat)
            for k in range(folds)
        ]
    return splits


def leave_one_out(
    strata: Array, patients: Array | None = None, seed: int = 0, rebalance: bool = True
) -> list[Split]:
    """Leaving out an event lowers the training event rate, and so that patient's own prediction:
    a model with no features would score an AUC of 0. ``rebalance`` also sets aside one random
    patient of each other stratum, so that every training set has the same mix.
    """
    patient, stratum = _patients(strata, patients)
    random = np.random.default_rng(seed)
    members = [np.flatnonzero(stratum == each) for each in np.unique(stratum)] if rebalance else []
    splits = []
    for tested, own in enumerate(stratum):
        aside = [random.choice(m) for m in members if stratum[m[0]] != own and len(m) > 1]
        train = np.flatnonzero(~np.isin(patient, [tested, *aside]))
        splits.append(Split(train, np.flatnonzero(patient == tested)))
    return splits


def _patients(strata: Array, patients: Array | None) -> tuple[Array, Array]:
    """Each row's patient, and each patient's stratum: the last in order among its rows."""
    patient = np.arange(len(strata))
    if patients is not None:
        patient = np.unique(patients, return_inverse=True)[1]
    stratum = np.zeros(patient.max(initial=-1) + 1, dtype=int)
    np.maximum.at(stratum, patient, np.unique(strata, return_inverse=True)[1])
    return patient, stratum


def _dealt(stratum: Array, random: np.random.Generator) -> Array:
    """Patients stratum by stratum, shuffled within each, ready to be dealt out in turn."""
    return np.lexsort((random.random(len(stratum)), stratum))
