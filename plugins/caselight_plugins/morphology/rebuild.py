"""Train the morphology model again, and measure the figures on its card.

    python -m caselight_plugins.morphology.rebuild DATA

DATA holds ``panda_patch_bags`` and ``arvaniti_patches``; docs/slides.md says where they come from.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
from caselight.pathology.mil import AttentionModel, attend, logistic
from caselight.pathology.mil_training import FOLDS, assign_folds
from caselight.runtime.arrays import Array
from caselight.runtime.fingerprint import fingerprint
from caselight_plugins.morphology.fitting import fit, mixed_bag
from caselight_plugins.morphology.model import MODEL_FILE
from caselight_plugins.morphology.patches import ZURICH, read_patches
from caselight_plugins.morphology.views import Views, encode_views

_MIXED_BAGS_PER_FOLD, _MIXED_TILES, _MIXED_TUMOUR_TILES = 200, 30, 3


def rebuild(data: Path, target: Path) -> dict[str, float]:
    encoder, random = find_encoder(DEFAULT_ENCODER), np.random.default_rng(0)
    views = encode_views(read_patches(data), encoder)
    measured = cross_validate(views, random)
    weights = fit(views, random)
    about = {"version": fingerprint(weights)[:12], "measured": measured}
    AttentionModel(encoder.id, encoder.tiling, weights).save(target, about)
    return measured


def cross_validate(views: Views, random: np.random.Generator) -> dict[str, float]:
    """By slide, on plain views. Zurich cannot be split, so it is tested once, as a whole."""
    zurich, karolinska = views.centre == ZURICH, views.centre == "karolinska"
    fold = np.full(len(zurich), -1)
    strata = np.char.add(views.centre, views.grade)[~zurich].tolist()
    fold[~zurich] = assign_folds(views.slide[~zurich].tolist(), strata, random)
    evidence = np.zeros(len(fold))
    slides, mixed, attention_aucs = [], [], []
    for index in range(-1, FOLDS):
        print(f"Validating {index + 2} of {FOLDS + 1}", flush=True)
        weights, unseen = fit(views.rows(fold != index), random), fold == index
        evidence[unseen] = logistic(attend(weights, views.features[unseen])[2])
        if index < 0:
            continue
        unseen &= views.plain
        for slide in np.unique(views.slide[unseen]):
            bag = views.rows(unseen & (views.slide == slide))
            score = logistic(attend(weights, bag.features)[0])
            slides.append((bag.tumour[0], score, bag.centre[0] == "karolinska"))
        bag = views.rows(unseen & karolinska)
        mixed += _mixed_results(weights, bag, random)
        # Attention is relative, so it is compared only within a fold.
        attention_aucs.append(_auc(bag.tumour, attend(weights, bag.features)[1]))

    cancer, score, from_karolinska = (np.array(column) for column in zip(*slides, strict=True))
    has_tumour, mixed_score, top_is_tumour = np.array(mixed).T
    panda, varied = views.plain & ~zurich, ~views.plain & karolinska

    def patch_auc(rows: Array) -> float:
        return _auc(views.tumour[rows & views.plain], evidence[rows & views.plain])

    return {
        "patches": int(panda.sum()),
        "slides": len(slides),
        "cancer_slides": int(cancer.sum()),
        "zurich_patches": int((views.plain & zurich).sum()),
        "slide_auc": _auc(cancer, score),
        "slide_auc_karolinska": _auc(cancer[from_karolinska], score[from_karolinska]),
        "patch_auc": patch_auc(panda),
        "patch_auc_karolinska": patch_auc(karolinska),
        "varied_auc_karolinska": _auc(views.tumour[varied], evidence[varied]),
        "attention_auc_karolinska": _mean(np.array(attention_aucs)),
        "zurich_auc": patch_auc(zurich),
        "zurich_benign_over_half": _mean(evidence[views.plain & zurich & ~views.tumour] > 0.5),
        "mixed_auc_karolinska": _auc(has_tumour, mixed_score),
        "mixed_top_is_tumour": _mean(top_is_tumour[has_tumour == 1]),
        "benign_patches_over_half": _mean(evidence[panda & ~views.tumour] > 0.5),
        "tumour_patches_over_half": _mean(evidence[panda & views.tumour] > 0.5),
        "benign_slides_over_half": _mean(score[~cancer] > 0.5),
        "cancer_slides_over_half": _mean(score[cancer] > 0.5),
    }


def _mixed_results(
    weights: dict[str, Array], unseen: Views, random: np.random.Generator
) -> list[tuple[bool, float, bool]]:
    """For each bag: whether it has tumour, its output, and whether its top tile is tumour."""
    results = []
    for has_tumour in [False, True] * (_MIXED_BAGS_PER_FOLD // 2):
        rows = mixed_bag(unseen, _MIXED_TILES, _MIXED_TUMOUR_TILES * has_tumour, random)
        output, attention, _ = attend(weights, unseen.features[rows])
        results.append((has_tumour, output, unseen.tumour[rows[attention.argmax()]]))
    return results


def _auc(truth: Array, score: Array) -> float:
    return round(float(roc_auc_score(truth, score)), 3)


def _mean(values: Array) -> float:
    return round(float(values.mean()), 3)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=MODEL_FILE, help="the model's JSON file")
    options = parser.parse_args(arguments)
    for name, value in rebuild(options.data, options.out).items():
        print(f"{name}: {value}")


if __name__ == "__main__":
    main()
