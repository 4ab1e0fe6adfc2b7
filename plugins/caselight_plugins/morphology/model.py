"""The morphology score as a plugin. Its card quotes the figures that ``rebuild`` measured."""

import json
from functools import cached_property
from pathlib import Path

from caselight.models.attention import KIND, QUESTION, SlideModel, slides_input
from caselight.models.contract import Card, Provenance
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Tiling
from caselight.pathology.mil import AttentionModel, load_attention_model
from caselight_plugins.morphology.training import AttentionTraining

MODEL_FILE = Path(__file__).with_name("morphology.json")


class Morphology(SlideModel, AttentionTraining):
    id = KIND
    meaning = "Likeness to prostate adenocarcinoma on a scale of 0 to 1"
    diagnoses = ("prostate",)

    def __init__(self) -> None:
        stated = json.loads(MODEL_FILE.read_bytes())
        bag = SlideBag(stated["encoder"], Tiling(**stated["tiling"]))
        self.inputs = (slides_input(bag),)
        self.version = stated["version"]
        self.card = _card(stated["measured"])

    @cached_property
    def network(self) -> AttentionModel:
        return load_attention_model(MODEL_FILE)


def _card(measured: dict[str, float]) -> Card:
    return Card(
        title="Morphology score",
        question=QUESTION,
        provenance=Provenance.PUBLIC_DATA,
        source=(
            "Gated attention (Ilse et al. 2018) over DINOv2-small features, trained by Caselight "
            "on patches from the PANDA challenge (Bulten et al., Nature Medicine 2022; selected "
            "and labelled by Michele Damian) and from Arvaniti et al. (Scientific Reports 2018)."
        ),
        cohort=(
            "{patches:,} patches of {slides} needle biopsies from Karolinska and Radboud "
            "({cancer_slides} with Gleason 3+3 or 4+4 cancer), and {zurich_patches} "
            "tissue-microarray patches from Zurich (benign and Gleason 3 to 5)."
        ).format(**measured),
        endpoint=(
            "Trained to find glands of Gleason pattern 3, 4 or 5 among benign glands and stroma. "
            "It was not trained on outcome, and does not give a grade."
        ),
        performance=(
            "Five-fold cross-validation by slide. Slide AUC {slide_auc:.2f} "
            "(Karolinska alone {slide_auc_karolinska:.2f}); patch AUC {patch_auc:.2f} "
            "(Karolinska alone {patch_auc_karolinska:.2f}, or {varied_auc_karolinska:.2f} "
            "restained and rescaled). With tumour mixed into benign "
            "Karolinska bags at one patch in ten, bag AUC {mixed_auc_karolinska:.2f}. "
            "On Zurich's patches, when trained without them, patch AUC {zurich_auc:.2f}, "
            "and {zurich_benign_over_half:.0%} of the benign ones had evidence over 0.5. "
            "The score was over 0.5 for {cancer_slides_over_half:.0%} of cancer slides and "
            "{benign_slides_over_half:.0%} of benign ones."
        ).format(**measured),
        licence=(
            "CC BY-NC-SA 4.0 (morphology.safetensors): non-commercial use only, because PANDA is."
        ),
        limits=(
            "Not a diagnosis and not a prognosis. The slides' bags are pure, which is easier than "
            "a real slide, and every Radboud slide is cancer, so Karolinska alone is the fairer "
            "figure. PANDA names no patients, so one patient may be on both sides of a split, and "
            "its patch labels come from machine-made masks. The features and the training "
            "settings were chosen on the same folds. Benign tissue from other laboratories "
            "scores higher than Karolinska's. Untested on prostatectomies, frozen "
            "sections, treated tissue and mimics such as atrophy or PIN."
        ),
    )
