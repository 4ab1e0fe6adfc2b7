"""Many features of each patient, drawn as two."""

from dataclasses import dataclass

import numpy as np

from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError

PCA, TSNE = "PCA", "t-SNE"
MOST_FOR_TSNE = 3000


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    points: Array
    """(patients, 2), and NaN for a patient with too few features."""
    axes: tuple[str, str]
    feature_count: int


def embed(features: Array, method: str = PCA) -> Embedding:
    """Of the features that vary and that half the patients have, each in its own SDs.

    A patient needs half of those. Their gaps take the mean, which pulls them nowhere.
    """
    from sklearn import decomposition, manifold
    from threadpoolctl import threadpool_limits

    known = np.isfinite(features)
    features = np.where(known, features, np.nan)[:, 2 * known.sum(0) >= max(known.any(1).sum(), 1)]
    rows = 2 * np.isfinite(features).sum(1) >= max(features.shape[1], 1)
    if rows.sum() < 3:
        raise InputError("An embedding needs three patients who have these features.")
    features = features[rows]
    centre, spread = np.nanmean(features, 0), np.nanstd(features, 0)
    varies = spread > 1e-9 * np.abs(centre)
    if varies.sum() < 2:
        raise InputError("An embedding needs two features that differ between patients.")
    scaled = np.nan_to_num((features - centre)[:, varies] / spread[varies]).astype(np.float32)
    points = np.full((len(rows), 2), np.nan)
    pca = decomposition.PCA(2 if method == PCA else min(50, *scaled.shape), random_state=0)
    if method == PCA:
        points[rows] = pca.fit_transform(scaled)
        first, second = pca.explained_variance_ratio_
        axes = f"Component 1 ({first:.0%})", f"Component 2 ({second:.0%})"
    elif len(scaled) > MOST_FOR_TSNE:
        raise InputError(f"t-SNE takes up to {MOST_FOR_TSNE:,} patients. Choose PCA.")
    else:
        tsne = manifold.TSNE(perplexity=min(30, (len(scaled) - 1) / 3), random_state=0)
        # Its threads wait on each other at every step, which crawls on a busy machine.
        with threadpool_limits(1, "openmp"):
            points[rows] = tsne.fit_transform(pca.fit_transform(scaled))
        axes = "t-SNE 1", "t-SNE 2"
    return Embedding(points, axes, int(varies.sum()))
