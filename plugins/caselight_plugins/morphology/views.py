"""Features of each training patch: as it is, and restained, rescaled, shifted and turned."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from caselight.pathology.encoders import Encoder
from caselight.pathology.network import best_precision, encoding_threads, load_network
from caselight.runtime.arrays import Array
from caselight.runtime.files import atomic_path, own_folder
from caselight.runtime.fingerprint import fingerprint
from caselight_plugins.morphology.patches import ZURICH, LabelledPatch, plain_view, varied_view

_VIEWS_OF_COMMON, _VIEWS_OF_RARE = 3, 6
_CHUNK = 600


@dataclass(frozen=True, slots=True, eq=False)
class Views:
    """A row for each view, with what is known of its patch."""

    features: Array
    patch: Array
    plain: Array
    tumour: Array
    slide: Array
    centre: Array
    grade: Array

    def rows(self, chosen: Array) -> "Views":
        return Views(*(getattr(self, column.name)[chosen] for column in fields(self)))


def encode_views(patches: Sequence[LabelledPatch], encoder: Encoder) -> Views:
    """Tumour and Zurich's patches are the scarce ones, so they get more views."""
    wanted = [
        (index, view)
        for view in range(_VIEWS_OF_RARE)
        for index, patch in enumerate(patches)
        if view < _VIEWS_OF_COMMON or patch.tumour or patch.centre == ZURICH
    ]

    def pixels(index: int, view: int) -> Array:
        if view == 0:
            return plain_view(patches[index], encoder.tiling)
        return varied_view(patches[index], encoder.tiling, np.random.default_rng([index, view]))

    chunks = []
    for start in range(0, len(wanted), _CHUNK):
        print(f"Encoding view {start:,} of {len(wanted):,}", flush=True)
        pictures = np.stack([pixels(*which) for which in wanted[start : start + _CHUNK]])
        chunks.append(_encoded(pictures, encoder))
    patch, view = np.array(wanted).T
    known = [(one.tumour, one.slide, one.centre, one.grade) for one in patches]
    columns = (np.array(column)[patch] for column in zip(*known, strict=True))
    return Views(np.concatenate(chunks), patch, view == 0, *columns)


def _encoded(pictures: Array, encoder: Encoder) -> Array:
    key = fingerprint(pictures, encoder, best_precision())
    kept = own_folder("cache", "morphology-rebuild") / f"{key}.npy"
    if not kept.exists():
        network = load_network(encoder, encoder.tiling.tile_px)
        batches = np.array_split(pictures, -(-len(pictures) // network.batch_size))
        with encoding_threads() as threads, atomic_path(kept) as target:
            np.save(target, np.concatenate(list(threads.map(network, batches))))
    return np.asarray(np.load(kept))
