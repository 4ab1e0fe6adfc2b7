"""Two stages: each tile's evidence from the patch labels, then attention from mixed bags."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from caselight.pathology.mil import attend
from caselight.pathology.mil_training import FOLDS, Weights, assign_folds, descend, initial_weights
from caselight.runtime.arrays import Array
from caselight_plugins.morphology.views import Views

_TUMOUR_WEIGHT = 3.0
_RIDGE, _INVARIANCE = 2000.0, 10.0
_CENTRE_SHARE = 0.5
_TUMOUR_PREVALENCE = 0.2
"""Evidence is calibrated as if this share of all tiles were tumour."""
_GATE_PENALTY = 0.05
_STEPS, _BAGS_PER_STEP, _TILES_PER_BAG = 150, 16, 48


def fit(views: Views, random: np.random.Generator) -> dict[str, Array]:
    weights = initial_weights(views.features, random)
    standard = (views.features - weights["centre"]) / weights["scale"]
    weights["head"][:, 0], weights["bias"][0] = _evidence_head(standard, views, random)

    def loss(trained: Weights) -> torch.Tensor:
        # Every other bag is benign; the rest run from one tumour tile to nothing else.
        counts = np.rint(_TILES_PER_BAG ** random.random(_BAGS_PER_STEP)).astype(int)
        counts[::2] = 0
        rows = np.stack([mixed_bag(views, _TILES_PER_BAG, count, random) for count in counts])
        fixed = {name: trained[name].detach() for name in ("head", "bias")}
        outputs = attend(trained | fixed, torch.from_numpy(views.features[rows]), torch)[0]
        has_tumour = torch.tensor(counts > 0).float()
        # Left free, the gate learns the training slides and ranks unseen patches worse.
        restraint = _GATE_PENALTY * trained["weigh"].square().sum()
        return functional.binary_cross_entropy_with_logits(outputs, has_tumour) + restraint

    return descend(weights, loss, _STEPS)


def mixed_bag(views: Views, size: int, tumour_count: int, random: np.random.Generator) -> Array:
    """Rows of one benign slide, and of a cancer slide from the same centre.

    Radboud has no benign slides here, so its tumour goes into benign bags of other centres.
    """
    cancer = random.choice(np.flatnonzero(views.tumour))
    same_centre = ~views.tumour & (views.centre == views.centre[cancer])
    benign = random.choice(np.flatnonzero(same_centre if same_centre.any() else ~views.tumour))

    def like(row: int, count: int) -> Array:
        alike = np.flatnonzero(
            (views.slide == views.slide[row]) & (views.tumour == views.tumour[row])
        )
        return np.resize(random.permutation(alike), count)

    return np.concatenate([like(cancer, tumour_count), like(benign, size - tumour_count)])


def _evidence_head(
    standard: Array, views: Views, random: np.random.Generator
) -> tuple[Array, float]:
    """Ridge regression on each patch's mean view, penalised for differing between its views.

    The penalty removes the directions that stain and scale move along. Its output becomes log odds
    by a logistic fit to predictions for slides that were left out.
    """
    _, first, patch, counts = np.unique(
        views.patch, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.zeros((len(counts), standard.shape[1]), np.float32)
    np.add.at(means, patch, standard)
    means /= counts[:, None]
    differences = (standard - means[patch]) / np.sqrt(counts[patch, None], dtype=np.float32)
    tumour = views.tumour[first]
    weight = np.where(tumour, _TUMOUR_WEIGHT, 1).astype(np.float32)
    target = _within_centres(np.where(tumour, 1.0, -1.0), views.centre[first], weight)
    means = _within_centres(means, views.centre[first], weight)
    weighted = means * weight[:, None]
    fold = assign_folds(views.slide[first].tolist(), tumour.tolist(), random)
    squares, products = [], []
    for index in range(FOLDS):
        rows, spread = fold == index, differences[fold[patch] == index]
        squares.append(weighted[rows].T @ means[rows] + _INVARIANCE * (spread.T @ spread))
        products.append(weighted[rows].T @ target[rows])
    square, product = sum(squares) + _RIDGE * np.eye(means.shape[1]), sum(products)

    unseen = np.empty(len(standard))
    for index in range(FOLDS):
        rows = fold[patch] == index
        direction = np.linalg.solve(square - squares[index], product - products[index])
        unseen[rows] = standard[rows] @ direction
    prior = np.where(
        tumour, _TUMOUR_PREVALENCE / tumour.mean(), (1 - _TUMOUR_PREVALENCE) / (1 - tumour.mean())
    )
    calibration = LogisticRegression().fit(unseen[:, None], views.tumour, (prior / counts)[patch])
    return np.linalg.solve(square, product) * calibration.coef_[0], calibration.intercept_[0]


def _within_centres(values: Array, centre: Array, weight: Array) -> Array:
    """Less a share of each centre's mean.

    Nearly every benign patch is from Karolinska, so looking foreign would otherwise count as
    evidence of cancer. The rest stays, because Radboud's patches are tumour and nothing else.
    """
    adjusted = values.copy()
    for name in np.unique(centre):
        rows = centre == name
        adjusted[rows] -= _CENTRE_SHARE * np.average(values[rows], 0, weight[rows])
    return adjusted
